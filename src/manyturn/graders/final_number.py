"""Finds the one number that a worked reply commits to.

The last number is often not it: "So 4 roommates pay $240 each over 12 months." Each number near the
end is weighed by how its sentence is marked and by the part that it plays there. The expected
answer is never looked at.
"""

import functools
import re
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from manyturn.graders import prose
from manyturn.graders.numbers import Number, find_number_words, find_numbers, untypeset
from manyturn.graders.prose import ASIDE, Sentence, keywords, phrases

# A conclusion is near the end, and these bounds keep a runaway reply cheap to read.
_TAIL = 8000
_SENTENCES = 40
_CANDIDATE_SENTENCES = 7
_NUMBERS_A_SENTENCE = 20

_BOX = phrases(r"(?:\\boxed\s*\{|<answer>)[^{}<]*$", r"^#### ?$")
_BOXED = phrases(r"\\boxed\s*\{", "<answer>")
_TOTALS = phrases(r"\btotal\b")
_COUNTERFACTUAL = phrases(r"\W*if\b[^=]*\b(?:would|could|might)\b[^=]*$")
_RESTATES = phrases(r"\$[\d,.]+[^$]*,? (?:which is|or)(?: about)? \W*$")
_OPERATOR_AFTER = re.compile(r"\)?(?: [a-z]+){0,2} ?(?:[+×÷*/^]|[-x] )\s*[$(]?\d|[a-z]\b ?[+=-]")
_OPERATOR_BEFORE = re.compile(r"(?:[\w)%] ?[+×÷/^]|[\w)%] [-x*]|\d\*) ?\(?$")
_STATES = phrases(
    r"(?:\b(?:is|are|was|were|be|equals?|total of|totals|remains?)|[:=])(?: (?:now|still|indeed"
    r"|about|approximately|around|roughly|exactly|only|just|actually))*[\s*$]*$"
)
_INSISTS = phrases(r"\b(?:is|are|be) (?:indeed|actually|still)[\s*:]*$")
_CIRCUMSTANCE = phrases(
    r"(?:\b(?:in|over|after|before|for|on|per|every|each|at|with|within|during|from|by|among|across"
    r"|between|the|these|those|all|his|her|their|its|day|week|round|year|first|last|of|than)|'s)"
    r"(?: a| an)?[ *]+$"
)
_DENIES = phrases(
    r"(?:\bnot|n't|instead of|rather than)(?: be)?[ *]+$",
    r"\b(?:earlier|previous|first|initial) (?:answer|figure|result) (?:of|was)[ *]+$",
)
_LABELS = phrases(r"(?:st|nd|rd|th)\b", "-[a-z]", r":\d\d")
_EXPLAINS = phrases(
    r"\b(?:because|since|which|as|given|assuming|based on|including|with|leaving|after|if|when"
    r"|or|and)\b"
)
_CLAUSE_BREAK = phrases(r"[,;] ", r"\band\b", r"\bbut\b", r"\bwhile\b")
_ASKED_UNIT = phrases(
    r"\bhow (?:many|much) (?:more |fewer |total )?(\w+)", r"\bnumber of (\w+)", r"\bin (\w+s)\b"
)
_ASKS_MONEY = phrases(r"\b(?:cost|pay|paid|spen[dt]|earn|money|price|charge|profit|save|owe)")
_ROW_OF_GUESSES = re.compile(r"(?<![\d.,])(?:\$?\d[\d.]{0,20}[,;] ){2,30}\$?\d")
_ALTERNATIVE_AFTER = phrases(
    r"\**(?:,? or (?:maybe |perhaps |possibly )?| to | ?– ?|-)\**(?=\$?\d)"
)
_ALTERNATIVE_BEFORE = phrases(
    r"(?<![\d.,/])(\$?\d[\d,.]*%?)\**(?:,? or (?:maybe |perhaps |possibly )?| to | ?– ?|-)\**$",
    r"\bbetween \W*(\d[\d,.]*)[^.]{0,20} and \W*$",
)


class Conclusion(NamedTuple):
    number: Number
    sentence: Sentence
    marked: bool
    """The reply itself marks the sentence as its answer or conclusion."""
    computed: bool
    """The number is the result of a sum that the reply shows."""
    given: bool
    """The user stated the same number, and no sum gives it."""
    on_topic: float
    """The share of the question's keywords that the sentence repeats."""
    hedged: bool
    """The number is one of several on offer, as in "12 or 13"."""
    lead: float
    """How far it outweighs the best number of another value. Under 2 is a close call."""


class _Problem(NamedTuple):
    question: str
    topic: set[str]
    asked_with: set[Fraction]
    given: set[Fraction]
    computed: list[Fraction]


def final_number(reply: str, question: str = "", facts: str = "") -> Conclusion | None:
    """The reply's conclusion. The user's `question` and `facts` tell an answer from a given."""
    text = untypeset(reply[-_TAIL:])
    working = "".join(text.partition("=")[1:])
    results = [number.value for number in find_numbers(working) if _follows_equals(number, working)]
    problem = _Problem(question, *_stated(question, facts), computed=results)
    weighed = sorted(_weigh(text, problem), key=lambda candidate: candidate[0])
    if not weighed:
        return None
    weight, number, sentence = weighed[-1]
    rivals = (score for score, other, _ in weighed if other.value != number.value)
    before = sentence.text[: number.start]
    marked = _BOX.search(before) or prose.ANNOUNCES.search(before) or prose.CONCLUDES.match(before)
    computed = number.value in problem.computed
    return Conclusion(
        number,
        sentence,
        marked=bool(marked),
        computed=computed,
        given=number.value in problem.given and not computed,
        on_topic=_share_of_topic(sentence.text, problem),
        hedged=_is_hedged(number, sentence.text),
        lead=weight - max(rivals, default=weight - 10),
    )


@functools.lru_cache(maxsize=1024)
def _stated(question: str, facts: str) -> tuple[set[str], set[Fraction], set[Fraction]]:
    asked_with, given = ({n.value for n in find_numbers(text)} for text in (question, facts))
    return keywords(question), asked_with, given


def _weigh(text: str, problem: _Problem) -> Iterator[tuple[float, Number, Sentence]]:
    """Each candidate with its weight, in text order, so that the later one wins a tie."""
    terse = len(text.split()) <= 12
    sentences = prose.sentences(text, _SENTENCES)
    numeric = [
        (sentence, numbers[-_NUMBERS_A_SENTENCE:])
        for sentence in sentences
        if (numbers := list(find_numbers(sentence.text)) or _spelt_out(sentence.text, terse))
    ]
    contested = sum(len(numbers) for _, numbers in numeric) > 1
    for index, (sentence, numbers) in enumerate(numeric):
        later = [following.text for following, _ in numeric[index + 1 :]]
        opening = sentence is sentences[0] and _opens_with_answer(sentence.text, numbers, problem)
        if len(later) >= _CANDIDATE_SENTENCES and not (opening or _announces(sentence.text)):
            continue
        base = _sentence_weight(sentence.text, later, problem, opening) if contested else 0
        for number in numbers:
            if not _DENIES.search(sentence.text[: number.start][-30:]):
                bonus = _number_weight(number, numbers, sentence.text, problem) if contested else 0
                yield base + bonus, number, sentence


def _announces(sentence: str) -> bool:
    """Whether the sentence declares an answer, unlike "If she worked more, the answer would be"."""
    marked = prose.ANNOUNCES.search(sentence) or _BOXED.search(sentence)
    return bool(marked) and not prose.SUPPOSES.match(sentence)


def _opens_with_answer(sentence: str, numbers: list[Number], problem: _Problem) -> bool:
    """Whether an opening sentence gives the result in bold, with the working to follow."""
    fresh = [number for number in numbers if number.value not in problem.given]
    bold = len(fresh) == 1 and sentence[: fresh[0].start].count("**") % 2 == 1
    return bold and "=" not in sentence and _share_of_topic(sentence, problem) >= 0.5


def _spelt_out(sentence: str, terse: bool) -> list[Number]:
    """Numbers in words, but only where they are plainly the answer: "one" is also a pronoun."""
    announced = prose.ANNOUNCES.search(sentence)
    if not (announced or terse):
        return []
    after = announced.start() if announced and not terse else -1
    words = (word for word in find_number_words(sentence) if word.start > after)
    return [word for word in words if word.value != 1 or not sentence.startswith(" of", word.end)]


def _sentence_weight(sentence: str, later: list[str], problem: _Problem, opening: bool) -> float:
    """How much a sentence reads like the conclusion."""
    working = [text for text in later if not (ASIDE.match(text) or _COUNTERFACTUAL.match(text))]
    declared = opening or _announces(sentence)
    if declared:
        working = [text for text in working if not prose.SUPPOSES.match(text)]
    corrected = any(map(prose.CORRECTS.match, later))
    signs = (
        (10, declared),
        (5, prose.CONCLUDES.match(sentence)),
        (4, _TOTALS.search(sentence) and "total" in problem.question.lower()),
        (-5, _COUNTERFACTUAL.match(sentence)),
        (-8, prose.is_aside(sentence)),
        (-40, corrected or (declared and any(map(_announces, working)))),
        (-6, any(_announces(text) or prose.CONCLUDES.match(text) for text in working)),
        (-5, not declared and any("=" in text for text in working)),
    )
    distance = min(len(working), 1) if declared else len(working)
    return _total(signs) + 5 * _share_of_topic(sentence, problem) - 3 * distance


def _share_of_topic(sentence: str, problem: _Problem) -> float:
    return len(problem.topic & keywords(sentence)) / max(1, len(problem.topic))


def _number_weight(number: Number, peers: list[Number], sentence: str, problem: _Problem) -> float:
    """How much a number reads like the point of its sentence."""
    before, after = sentence[: number.start], sentence[number.end :]
    near = before[-80:]
    bracketed = before.count("(") > before.count(")")
    clause = _CLAUSE_BREAK.split(before)[-1] + _CLAUSE_BREAK.split(after)[0]
    signs = (
        (25, _BOX.search(near)),
        (3, before.count("**") % 2 == 1 and "**" in after),
        (2, _follows_equals(number, sentence) and "=" not in after and not bracketed),
        (2, _STATES.search(near)),
        (2, _INSISTS.search(near)),
        (1.5, number.value in problem.computed[-1:]),
        (1, number.value in problem.computed),
        (2, _in_asked_unit(number, after, problem.question)),
        (2, problem.topic and problem.topic & keywords(sentence) <= keywords(clause)),
        (-2.5, number.value in problem.given and number.value not in problem.computed[-1:]),
        (-2, number.value in problem.asked_with),
        (-12, "%" in number.text and _asks_for_no_share(problem.question)),
        (-2, _CIRCUMSTANCE.search(near) and not _STATES.search(near)),
        (-4, bracketed),
        (-4, "$" in number.text and _RESTATES.search(near)),
        (-3, _only_explains(number, peers, sentence)),
        (-4, prose.ANNOUNCES.search(after)),
        (-6, _OPERATOR_AFTER.match(after) or _OPERATOR_BEFORE.search(near)),
        (-4, _LABELS.match(after)),
    )
    return _total(signs)


def _total(signs: tuple[tuple[float, object], ...]) -> float:
    return sum(weight for weight, present in signs if present)


def _follows_equals(number: Number, text: str) -> bool:
    return text[max(0, number.start - 8) : number.start].rstrip("* $").endswith("=")


def _in_asked_unit(number: Number, after: str, question: str) -> bool:
    if "%" in number.text or after.startswith(" percent"):
        return "percent" in question.lower()
    if asked := _ASKED_UNIT.search(question):
        unit = asked[asked.lastindex or 0].lower().removesuffix("s")
        if any(word.startswith(unit) for word in re.findall(r"\w+|[.,;]", after[:60].lower())[:2]):
            return True
    return "$" in number.text and bool(_ASKS_MONEY.search(question))


def _asks_for_no_share(question: str) -> bool:
    return bool(re.match(r"\W*how many\b", question, re.IGNORECASE)) and "percent" not in question


def _only_explains(number: Number, peers: list[Number], sentence: str) -> bool:
    """Whether the number only explains an earlier one, as 3 does in "It is 12, as 3 are gone"."""
    announced = prose.ANNOUNCES.search(sentence, 0, number.start)
    start = announced.end() if announced else 0
    earlier = (peer for peer in peers if start <= peer.start < number.start)
    first = next((peer for peer in earlier if _STATES.search(sentence[: peer.start][-80:])), None)
    return first is not None and bool(_EXPLAINS.search(sentence[first.end : number.start]))


def _is_hedged(number: Number, sentence: str) -> bool:
    """Whether the number is one of several offered. Two forms of a value ("0.2 or 20%") are one."""
    if any(row.start() <= number.start < row.end() for row in _ROW_OF_GUESSES.finditer(sentence)):
        return True
    others: list[Number] = []
    if link := _ALTERNATIVE_AFTER.match(sentence, number.end):
        others += list(find_numbers(sentence[link.end() :]))[:1]
    if link := _ALTERNATIVE_BEFORE.search(sentence[: number.start][-80:]):
        others += find_numbers(link[1] or link[2])
    same = (number.value, number.value * 100, number.value / 100)
    return any(all(abs(other.value - form) > abs(form) / 100 for form in same) for other in others)
