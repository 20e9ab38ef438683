"""Finds the one number that a reply commits to.

The last number is often not it: "So 4 roommates pay $240 each over 12 months." A worked solution
ends with its answer, while a chat reply opens with it and then explains. Each number is weighed by
its sentence's place in either layout, and by the part that it plays there. The expected answer is
never looked at.
"""

import functools
import re
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from itertools import combinations
from typing import NamedTuple

from manyturn.graders import number_roles as roles
from manyturn.graders import prose
from manyturn.graders.numbers import Number, find_number_words, find_numbers, untypeset
from manyturn.graders.prose import ASIDE, Sentence, Status, keywords, phrases

# A conclusion is near the end, and these bounds keep a runaway reply cheap to read.
_TAIL = 8000
_SENTENCES = 40
_CANDIDATE_SENTENCES = 7
_NUMBERS_A_SENTENCE = 20
_OPENING_SENTENCES = 4
_MOST_OPERANDS = 12

_CLEAR_LEAD = 1
"""A number that leads another by less is no sure answer."""
_RIVAL_LEAD = 22
"""A number that trails by less could be the answer still."""

_BOX = phrases(r"(?:\\boxed\s*\{|<answer>)[^{}<]*$", r"^#### ?$")
_BOXED = phrases(r"\\boxed\s*\{", "<answer>")
_TOTALS = phrases(r"\btotal\b")
_COUNTERFACTUAL = phrases(r"\W*if\b[^=]*\b(?:would|could|might)\b[^=]*$")
_RESTATES = phrases(r"\$[\d,.]+[^$]*,? (?:which is|or)(?: about)? \W*$")
_OPERATOR_AFTER = re.compile(r"\)?(?: [a-z]+){0,2} ?(?:[+×÷*/^]|[-x] )\s*[$(]?\d|[a-z]\b ?[+=-]")
_OPERATOR_BEFORE = re.compile(
    r"(?:[\w)%] ?[+×÷/^]|[\w)%] [-x*]|\d\*|\b(?i:twice|plus|minus|adding|subtracting"
    r"|(?:doubl|tripl|halv)(?:e|ing))(?: the| your)?) ?\(?$"
)
_STATES = phrases(
    r"(?:\b(?:is|are|was|were|be|equals?|total of|totals|remains?|gives|makes"
    r"|(?:comes|adds up) to|(?:it|that)['’]s)|[:=])(?: (?:now|still|indeed"
    r"|about|approximately|around|roughly|exactly|only|just|actually))*[\s*$]*$"
)
_INSISTS = phrases(r"\b(?:is|are|be) (?:indeed|actually|still)[\s*:]*$")
_CIRCUMSTANCE = phrases(
    r"(?:\b(?:in|over|after|before|for|on|per|every|each|at|with|within|during|from|by|among|across"
    r"|between|the|these|those|all|his|her|their|its|day|week|round|year|first|last|of|than)|'s)"
    r"(?: a| an)?[ *]+$"
)
_LABELS = phrases(r"(?:st|nd|rd|th)\b", "-[a-z]", r":\d\d")
_EXPLAINS = phrases(
    r"\b(?:because|since|which|as|given|assuming|based on|including|with|leaving|after|if|when"
    r"|or|and)\b"
)
_CLAUSE_BREAK = phrases(r"[,;] ", r"\band\b", r"\bbut\b", r"\bwhile\b")
_IN_ALL = phrases(r"\btotal|\bin all\b|\baltogether\b|\ball in\b|\b(?:comes|adds up) to\b")
_FIRST_STEP = phrases(r"\b(?:first|let'?s|let me|step|start\w*|begin|initial\w*|given|we know)\b")
_NEXT_STEP = phrases(r"\b(?:then|finally|now|leav(?:es|ing)|left|makes|brings|gives|final|net)\b")
_TAKES_AWAY = phrases(r"\b(?:after|remain\w*|minus|less|subtract\w*|rest|off|discount\w*)\b")
_EXPLANATION = phrases(
    r"[\W_]*(?:here(?:['’]s| is| are) )?(?:(?:the|a|your|quick|full) )*"
    r"(?:breakdown|recap|how|why|explanation|working|details|math|calculation|steps)\b"
)
_ITEMISES = phrases(r"\**(?: \w+){0,3}\**(?::| ?[—–] | - )")
# "78. We had 39" opens with its answer, and not with a list.
_BARE_OPENING = re.compile(r"\A(\s*(?!1\.)\d\d?\.) (?!(?s:.*)\n\s*\d\d?\. )")
_CONDITION = phrases(r"\b(?:if|unless|otherwise)\b")
_MAYBE = phrases(r"\b(?:might|may|maybe|perhaps|possibly|could be)\b")
# What may state a quantity in a way that is not read.
_UNREAD = phrases(
    r"\b(?:dozen|fortnight|half|quarter|free|none|nothing|no (?:\w+ )?(?:fee|charge|cost)|single"
    r"|couple|pair|an? (?:hundred|thousand|million|hour|day|week|month|year))\b"
)
# Hebrew, Indian scripts, Thai, Chinese, Japanese and Korean go with a decimal point.
_DECIMAL_POINT_SCRIPT = phrases(r"[\u0590-\u05ff\u0900-\u0e7f\u3040-\ud7a3]")
_FOREIGN_DENIAL = phrases(
    r"\b(?:nicht|kein\w*|pas|non?|não|niet|nie|inte|ikke|değil|не|нет|لا|ليس|không|tidak|bukan)\b",
    r"不|没|ない|ません|아니|않|नहीं|ไม่",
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
    doubted: bool
    """The reply says that it does not know whether this is the number, or asks if it is."""
    sure: bool
    """The reply plainly states the number, in a notation that has one meaning there."""
    rivals: tuple[Number, ...]
    """The other numbers that the reply could mean."""
    unread: bool
    """It may give a quantity that is not read here, such as "a dozen", or "2 weeks" for days."""

    def gives(self, is_expected: Callable[[Number], bool]) -> bool | None:
        """Whether the reply's answer is the expected number, or None if a rule cannot tell."""
        if is_expected(self.number):
            return False if self.hedged else self.sure or None
        return None if self.unread or any(map(is_expected, self.rivals)) else False


class _Problem(NamedTuple):
    wanted: roles.Wanted
    topic: set[str]
    asked_with: set[Fraction]
    given: set[Fraction]
    earlier: set[Fraction]
    computed: list[Fraction]


class _Mention(NamedTuple):
    number: Number
    status: Status
    label: bool
    aside: bool
    """It is not what was asked for: a rate, a bound, a difference, or of another measure."""
    fresh: bool
    """It is asserted, is none of those, and was not known before this reply."""


class _Statement(NamedTuple):
    """A sentence that has numbers."""

    sentence: Sentence
    mentions: list[_Mention]

    @property
    def fresh(self) -> list[Number]:
        return [mention.number for mention in self.mentions if mention.fresh]


def final_number(
    reply: str, question: str = "", facts: str = "", earlier: str = ""
) -> Conclusion | None:
    """The reply's conclusion, or None if it has no number that it does not deny.

    The user's `question` and `facts`, and the `earlier` replies, tell an answer from a given.
    """
    text = _BARE_OPENING.sub("\\1\n", untypeset(reply[-_TAIL:]))
    working = "".join(text.partition("=")[1:])
    results = [number.value for number in find_numbers(working) if _follows_equals(number, working)]
    problem = _Problem(*_stated(question, facts, earlier[-_TAIL:]), computed=results)
    weighed = sorted(_weigh(text, problem), key=lambda candidate: candidate[0])
    if not weighed:
        return None
    weight, chosen, sentence = weighed[-1]
    number = chosen.number
    others = [entry for entry in weighed if entry[1].number.value != number.value]
    lead = weight - max((score for score, _, _ in others), default=weight - 10)
    rivals = [
        mention.number
        for score, mention, where in others
        if weight - score < _RIVAL_LEAD and _could_be_meant(mention, where.text, problem)
    ]
    sure = _could_be_meant(chosen, sentence.text, problem) and lead >= _CLEAR_LEAD
    sure &= chosen.status in (Status.ASSERTED, Status.PAST)
    sure &= not (rivals and _MAYBE.search(sentence.text[: number.start]))
    unread = _UNREAD.search(text) or roles.in_other_unit(number, sentence.text, problem.wanted)
    english = prose.readable(text) and prose.readable(question)
    if not english:
        number = _as_written_abroad(number, sentence.text)
    if not english or re.search(r"\d \d", number.text):
        rivals += (number._replace(value=value, text=str(value)) for value in number.others)
        sure &= not number.others or " " in number.text
    if not prose.readable(text):  # Only the arithmetic and the user's own numbers are clues.
        alone = not any(mention.fresh for _, mention, _ in others)
        sure &= (alone or number.value in results[-1:]) and not _FOREIGN_DENIAL.search(text)
        unread = unread or not chosen.fresh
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
        hedged=roles.is_hedged(number, sentence.text),
        lead=lead,
        doubted=chosen.status is Status.DOUBTED,
        sure=sure,
        rivals=(*rivals, *(find_number_words(text) if not marked else ())),
        unread=bool(unread) and not marked,
    )


def may_hold_a_number(reply: str) -> bool:
    """Whether a reply in which `final_number` finds nothing may give one all the same."""
    text = reply[-_TAIL:]
    return not prose.readable(text) or bool(_UNREAD.search(text)) or any(find_number_words(text))


def _could_be_meant(mention: _Mention, sentence: str, problem: _Problem) -> bool:
    superseded = mention.status is Status.PAST and not problem.wanted.may_be_past
    irrelevant = mention.label and problem.wanted.is_quantity
    return not (superseded or irrelevant or roles.is_hedged(mention.number, sentence))


def _as_written_abroad(number: Number, sentence: str) -> Number:
    """The number, knowing that a point or comma before three digits groups them in a price."""
    if " " in number.text or not number.others:
        return number
    if _DECIMAL_POINT_SCRIPT.search(sentence):
        return number._replace(others=())
    if "." in number.text and roles.is_money(number, sentence):
        return number._replace(value=number.others[0], text=number.text.replace(".", ""), others=())
    return number


@functools.lru_cache(maxsize=1024)
def _stated(
    question: str, facts: str, earlier: str
) -> tuple[roles.Wanted, set[str], set[Fraction], set[Fraction], set[Fraction]]:
    texts = (question, facts, earlier)
    asked_with, given, said = ({n.value for n in find_numbers(untypeset(text))} for text in texts)
    return roles.wanted_by(question), keywords(question), asked_with, given, said


def _weigh(text: str, problem: _Problem) -> Iterator[tuple[float, _Mention, Sentence]]:
    """Each candidate with its weight, in text order, so that the later one wins a tie."""
    terse = len(text.split()) <= 12
    sentences = prose.sentences(text, _SENTENCES)
    statements = []
    for position, sentence in enumerate(sentences):
        numbers = _numbers_in(sentence.text, terse, position < 2, problem)
        if mentions := [_mention(number, sentence, problem) for number in numbers]:
            statements.append(_Statement(sentence, mentions))
    contested = sum(len(mentions) for _, mentions in statements) > 1
    first = next((index for index, said in enumerate(statements) if said.fresh), None)
    if first is not None and statements[first].sentence not in sentences[:_OPENING_SENTENCES]:
        first = None
    if first and (first > 1 or _CONDITION.search(statements[first].sentence.text)):
        first = None
    for index, (sentence, mentions) in enumerate(statements):
        later = [following.sentence.text for following in statements[index + 1 :]]
        opening = index == first and _opens_with_answer(statements[index:], problem)
        if len(later) >= _CANDIDATE_SENTENCES and not (opening or _announces(sentence.text)):
            continue
        base = _sentence_weight(sentence.text, later, problem, opening) if contested else 0
        peers = [mention.number for mention in mentions]
        # With nothing to work out, the first figure in the opening sentence is its point.
        fresh = statements[index].fresh if opening and len(problem.given) < 2 else []
        fitting = [n for n in fresh if roles.in_wanted_unit(n, sentence.text, problem.wanted)]
        point = next(iter(fitting or fresh), None)
        for mention in mentions:
            if mention.status is not Status.DENIED:
                weight = _number_weight(mention.number, peers, sentence.text, problem)
                weight += _role_weight(mention, statements, problem)
                weight += 1.5 * (mention.number is point and "=" not in sentence.text)
                yield (base + weight) * contested, mention, sentence


def _numbers_in(sentence: str, terse: bool, early: bool, problem: _Problem) -> list[Number]:
    """The numbers in digits, and those in words that may be the answer."""
    digits = list(find_numbers(sentence))[-_NUMBERS_A_SENTENCE:]
    if not digits and (spelt := _spelt_out(sentence, terse)):
        return spelt[-_NUMBERS_A_SENTENCE:]
    if not early:
        return digits
    unit = problem.wanted.unit
    none = re.finditer(rf"\bno(?= {re.escape(unit)}s\b)", sentence, re.IGNORECASE) if unit else ()
    words = [
        word
        for word in find_number_words(sentence[:300])
        if roles.in_wanted_unit(word, sentence, problem.wanted)
        or (word.value > 9 and not sentence[: word.start].strip("* "))
    ]
    words += (Number(Fraction(0), "0", *found.span()) for found in none)
    return sorted(digits + words[:3], key=lambda number: number.start)


def _mention(number: Number, sentence: Sentence, problem: _Problem) -> _Mention:
    text, wanted = sentence.text, problem.wanted
    status = prose.status(f"{text}\n{sentence.rest[:400]}", number.start, number.end)
    label = roles.is_label(number, text, wanted)
    aside = roles.is_side_figure(number, text, wanted) or roles.in_other_measure(
        number, text, wanted
    )
    known = any(
        number.value in said for said in (problem.given, problem.asked_with, problem.earlier)
    )
    fresh = status is Status.ASSERTED and not (label or aside or known or _is_operand(number, text))
    return _Mention(number, status, label, aside, fresh)


def _announces(sentence: str) -> bool:
    """Whether the sentence declares an answer, unlike "If she worked more, the answer would be"."""
    marked = prose.ANNOUNCES.search(sentence) or _BOXED.search(sentence)
    return bool(marked) and not prose.SUPPOSES.match(sentence)


def _opens_with_answer(statements: Sequence[_Statement], problem: _Problem) -> bool:
    """Whether the first statement gives the result, and the rest only explain or add to it."""
    opening, *rest = statements
    text, fresh = opening.sentence.text, opening.fresh
    values = {number.value for number in fresh}
    bold = any(_is_bold(number, text) for number in fresh)
    on_topic = _share_of_topic(text, problem)
    if _FIRST_STEP.search(text) or prose.is_aside(text) or prose.SUPPOSES.match(text):
        return False
    if bold and len(fresh) == 1 and "=" not in text and on_topic >= 0.5:
        return True
    known = problem.given | problem.asked_with | problem.earlier
    operands = {m.number.value for said in statements for m in said.mentions if not m.label} | known
    explained = any(_is_total(value, operands - values) for value in values)
    plain = bold or len(text.split()) <= 3
    later = [said for said in rest if _says_otherwise(said, values)]
    for said in later:
        other = said.sentence.text
        closer = _share_of_topic(other, problem) > (on_topic if said.fresh else max(on_topic, 0.5))
        totals = said.fresh and len(known) > 1 and _IN_ALL.search(other)
        if (
            _announces(other)
            or (prose.CONCLUDES.match(other) and (said.fresh or not plain))
            or (totals and not _IN_ALL.search(text))
            or (closer and not (plain and explained))
            or (not bold and any(_is_bold(number, other) for number in said.fresh))
        ):
            return False
    adding = [said for said in later if {number.value for number in said.fresh} - values]
    if not adding or ("=" not in text and _EXPLANATION.match(opening.sentence.rest)):
        return True
    added = " ".join(said.sentence.text for said in adding)
    if len(known) < 2:  # With nothing to work out, the first figure is the one that was asked for.
        return not (_NEXT_STEP.search(added) or "=" in added)
    # A later figure must then be a part of the first, and not a step beyond it.
    onward = _NEXT_STEP.search(added) or _TAKES_AWAY.search(added)
    if "=" in text or any(_uses(values, said) for said in adding):
        return False
    if onward and not (plain or _IN_ALL.search(text)):
        return False
    whole, part = max(values), max(number.value for said in adding for number in said.fresh)
    summed = whole - part in operands or _is_total(whole - part, operands)
    return 0 < part < whole and (
        summed or whole / part in (2, 3, *operands) or (bold and explained)
    )


def _says_otherwise(statement: _Statement, values: set[Fraction]) -> bool:
    """Whether the statement gives another number outright, and not as a remark or a supposition."""
    text = statement.sentence.text
    supposed = _CONDITION.search(text) or _MAYBE.search(text)
    remark = prose.is_aside(text) or (supposed and not _announces(text))
    stated = (m for m in statement.mentions if m.status is Status.ASSERTED and not m.label)
    return not remark and any(m.number.value not in values and not m.aside for m in stated)


def _uses(values: set[Fraction], statement: _Statement) -> bool:
    numbers = (mention.number for mention in statement.mentions)
    return any(n.value in values and _is_operand(n, statement.sentence.text) for n in numbers)


def _is_total(value: Fraction, operands: set[Fraction]) -> bool:
    """Whether the value is the sum of a few of the operands, the product of two, or a double."""
    parts = sorted(operand for operand in operands if 0 < operand < value)[-_MOST_OPERANDS:]
    sums = {Fraction(0)}
    for part in parts:
        sums |= {total + part for total in sums if total + part <= value}
    products = (a * b for a, b in combinations([*parts, Fraction(2), Fraction(3)], 2))
    return bool(parts) and (value in sums or value in products)


def _is_bold(number: Number, sentence: str) -> bool:
    return sentence.count("**", 0, number.start) % 2 == 1 and "**" in sentence[number.end :]


def _is_operand(number: Number, sentence: str) -> bool:
    before = sentence[max(0, number.start - 80) : number.start]
    return bool(_OPERATOR_AFTER.match(sentence, number.end) or _OPERATOR_BEFORE.search(before))


def _role_weight(mention: _Mention, statements: Sequence[_Statement], problem: _Problem) -> float:
    """How much a number counts for what it is, wherever it stands."""
    value = mention.number.value
    any_fresh = any(said.fresh for said in statements)
    beside = next(said.mentions for said in statements if any(m is mention for m in said.mentions))
    signs = (
        (-20 if problem.wanted.is_quantity else -10, mention.label),
        (-5, mention.aside),
        (1.5, mention.fresh and _is_total(value, {m.number.value for m in beside})),
        (-3 if problem.wanted.may_be_past else -15, mention.status is Status.PAST),
        (-4, mention.status in (Status.DOUBTED, Status.EXAMPLE)),
        (-2.5, any_fresh and value in problem.earlier - problem.given - set(problem.computed[-1:])),
    )
    return _total(signs)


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
        (4, _TOTALS.search(sentence) and "total" in problem.wanted.text.lower()),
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
        (3, _is_bold(number, sentence)),
        (2, _follows_equals(number, sentence) and "=" not in after and not bracketed),
        (2, _STATES.search(near)),
        (2, _INSISTS.search(near)),
        (1.5, number.value in problem.computed[-1:]),
        (1, number.value in problem.computed),
        (2, roles.in_wanted_unit(number, sentence, problem.wanted)),
        (2, problem.topic and problem.topic & keywords(sentence) <= keywords(clause)),
        (-2.5, number.value in problem.given and number.value not in problem.computed[-1:]),
        (-2, number.value in problem.asked_with),
        (-7, "%" in number.text and problem.wanted.measure == "count"),
        (-2, _CIRCUMSTANCE.search(near) and not _STATES.search(near)),
        (-4, bracketed),
        (-4, "$" in number.text and _RESTATES.search(near)),
        (-3, _only_explains(number, peers, sentence)),
        (-4, prose.ANNOUNCES.search(after)),
        (-6, _is_operand(number, sentence)),
        (-4, _LABELS.match(after)),
    )
    return _total(signs)


def _total(signs: tuple[tuple[float, object], ...]) -> float:
    return sum(weight for weight, present in signs if present)


def _follows_equals(number: Number, text: str) -> bool:
    return text[max(0, number.start - 8) : number.start].rstrip("* $").endswith("=")


def _only_explains(number: Number, peers: list[Number], sentence: str) -> bool:
    """Whether the number only explains an earlier one, as 3 does in "It is 12, as 3 are gone"."""
    heads = (peer for peer in peers if peer.start < number.start and peer.value > number.value)
    if "=" not in sentence and any(_ITEMISES.match(sentence, head.end) for head in heads):
        return True
    announced = prose.ANNOUNCES.search(sentence, 0, number.start)
    start = announced.end() if announced else 0
    earlier = (peer for peer in peers if start <= peer.start < number.start)
    first = next((peer for peer in earlier if _STATES.search(sentence[: peer.start][-80:])), None)
    return first is not None and bool(_EXPLAINS.search(sentence[first.end : number.start]))
