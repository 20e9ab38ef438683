"""A reply's sentences, with each number marked as new, known, superseded or incidental."""

import functools
import math
import re
from fractions import Fraction
from itertools import combinations
from typing import NamedTuple

from manyturn.core.text import split_sentences
from manyturn.graders import prose
from manyturn.graders.amounts import roles
from manyturn.graders.numbers import Number, find_number_words, find_numbers, untypeset
from manyturn.graders.prose import Sentence, Status, keywords, phrases

# A conclusion is near the end, and these bounds keep a runaway reply cheap to read.
TAIL = 8000
_NUMBERS_A_SENTENCE = 20
_MOST_OPERANDS = 8
_BOXED = phrases(r"\\boxed\s*\{", "<answer>")
_OPERATOR_AFTER = re.compile(
    r"\)?(?: [a-z]+){0,2} ?(?:[+×÷*/^]|[-x] |times )\s*[$(]?\d|[a-z]\b ?[+=-]"
)
_OPERATOR_BEFORE = re.compile(
    r"(?:[\w)%:] ?[+×÷/^]|[\w)%] [-x*]|\d\*|\b(?i:twice|times|plus|minus|adding|subtracting"
    r"|(?:doubl|tripl|halv)(?:e|ing))(?: the| your)?) ?\(?$"
)
_CLAUSE_BREAK = phrases(r"[,;] ", r"\band\b", r"\bbut\b", r"\bwhile\b")
_USUALLY = phrases(r"\b(?:normally|usually|typically|regularly|older|had|was|were)\b")
_FREE = phrases(r"\bno (?:\w+ )?(?:fee|charge|cost)\b|(?:\b(?:is|are)|['’]s) (?:\w+ly )?free\b")
_NAME = re.compile(r"(?<=[a-z,] )[A-Z]\w+(?![\w-])")
_PRONOUNS = {"it", "that", "you", "your", "he", "she", "they", "answer", "total"}
_ASKS = phrases(r"\b(?:how|what|calculate|find|total)\b")
_WAS = phrases(r"\b(?:was|were|used to \w+|from) $")
_NOW = phrases(r"\b(?:now|today|currently|these days)\b")
_DISOWNS = phrases(
    r"\W*(?:oops|whoops|wait|sorry)\b[^\d.!?]*\b(?:old|wrong|outdated|typo|mistake)\b"
)
CONDITION = phrases(r"\b(?:if|unless|otherwise)\b")
TAKES_AWAY = phrases(r"\b(?:after|remain\w*|left|minus|less|subtract\w*|rest|off|discount\w*)\b")
MAYBE = phrases(r"\b(?:might|may|maybe|perhaps|possibly|could be)\b")


class Problem(NamedTuple):
    """What the conversation asks, and which numbers it has had."""

    wanted: roles.Wanted
    topic: set[str]
    asked_with: set[Fraction]
    """The numbers in the user's last message."""
    given: set[Fraction]
    """The numbers in all the user's messages."""
    known: set[Fraction]
    """Those, and the numbers in earlier replies."""
    computed: list[Fraction]
    """The results of the reply's sums, in order."""

    @property
    def is_calculation(self) -> bool:
        """Whether there are numbers to work with, unlike in "How much is shipping?"."""
        return len(self.given) > 1


class Figure(NamedTuple):
    number: Number
    status: Status
    label: bool
    aside: bool
    """It is not what was asked for: a rate, a bound, a difference, or of another measure."""
    fresh: bool
    """It is asserted, is none of those, and was not known before this reply."""


class Statement(NamedTuple):
    """A sentence that has numbers."""

    sentence: Sentence
    figures: list[Figure]

    @property
    def fresh(self) -> list[Number]:
        return [figure.number for figure in self.figures if figure.fresh]


@functools.lru_cache(maxsize=1024)
def stated_in(
    question: str, facts: str, earlier: str
) -> tuple[roles.Wanted, set[str], set[Fraction], set[Fraction], set[Fraction]]:
    texts = (question, facts, earlier)
    asked_with, given, said = ({n.value for n in find_numbers(untypeset(text))} for text in texts)
    asking = _asking_part(question)
    return roles.wanted_by(asking), keywords(asking), asked_with, given, asked_with | given | said


def _asking_part(message: str) -> str:
    """The sentences that ask, so that facts count alike in this message and in earlier ones."""
    said = split_sentences(message[-TAIL:])
    asks = max((at for at, text in enumerate(said) if _ASKS.search(text)), default=None)
    if asks is None:
        return message[-TAIL:]
    vague = len(keywords(said[asks])) < 2
    return " ".join(said[max(0, asks - vague) :])


def statements_in(sentences: list[Sentence], problem: Problem, terse: bool) -> list[Statement]:
    """Each sentence that has numbers. In a `terse` reply, a number in words always counts."""
    statements = []
    for position, sentence in enumerate(sentences):
        numbers = _numbers_in(sentence.text, terse, position < 2, problem)
        if figures := [_figure(number, sentence, problem) for number in numbers]:
            statements.append(Statement(sentence, figures))
    if not problem.is_calculation:
        statements = _about_the_named_thing(statements, problem.wanted)
    return statements


def _about_the_named_thing(statements: list[Statement], wanted: roles.Wanted) -> list[Statement]:
    """The statements with Basic's price set aside, if the question and another price name Pro."""
    names = set(_NAME.findall(wanted.text))

    def words(figure: Figure, sentence: Sentence) -> set[str]:
        return set(re.findall(r"\w+", clause_of(figure.number, sentence.text)))

    def placed(figure: Figure, sentence: Sentence) -> Figure:
        near = words(figure, sentence)
        elsewhere = not near & names and not _PRONOUNS & set(map(str.lower, near))
        return figure._replace(aside=True, fresh=False) if elsewhere else figure

    named = (
        names & words(f, said.sentence) for said in statements for f in said.figures if f.fresh
    )
    if not (names and any(named)):
        return statements
    return [
        Statement(sentence, [placed(figure, sentence) for figure in figures])
        for sentence, figures in statements
    ]


def _numbers_in(sentence: str, terse: bool, early: bool, problem: Problem) -> list[Number]:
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
    if not digits and problem.wanted.measure == "money" and (free := _FREE.search(sentence)):
        words.append(Number(Fraction(0), "0", *free.span()))
    return sorted(digits + words[:3], key=lambda number: number.start)


def _status(number: Number, sentence: Sentence, problem: Problem) -> Status:
    around = prose.mention(f"{sentence.text}\n{sentence.rest[:400]}", number.start, number.end)
    status = around.status
    changed = _WAS.search(around.before) and _NOW.search(around.tail + sentence.rest[:100])
    contrasted = _USUALLY.search(around.before) and re.search(r"\bbut\b.*\d", around.tail)
    disowned = _DISOWNS.match(sentence.rest) and any(find_numbers(sentence.rest[:400]))
    if status is Status.ASSERTED and (changed or contrasted or disowned):
        return Status.PAST
    # In a calculation, "the original price" is a new result like any other.
    worked_out = problem.is_calculation and number.value not in problem.known
    if status is Status.PAST and worked_out and not around.withdrawn:
        return Status.PAST if _WAS.search(around.before) else Status.ASSERTED
    return status


def _figure(number: Number, sentence: Sentence, problem: Problem) -> Figure:
    text, wanted = sentence.text, problem.wanted
    status = _status(number, sentence, problem)
    label = roles.is_label(number, text, wanted)
    aside = (
        roles.is_side_figure(number, text, wanted)
        or roles.in_other_measure(number, text, wanted)
        or (problem.is_calculation and roles.is_unasked_rate(number, text, wanted))
    )
    known = number.value in problem.known
    fresh = status is Status.ASSERTED and not (label or aside or known or is_operand(number, text))
    return Figure(number, status, label, aside, fresh)


def announces(sentence: str) -> bool:
    """Whether the sentence declares an answer, unlike "If she worked more, the answer would be"."""
    marked = prose.ANNOUNCES.search(sentence) or _BOXED.search(sentence)
    return bool(marked) and not prose.SUPPOSES.match(sentence)


def is_total(value: Fraction, operands: set[Fraction]) -> bool:
    """Whether the value is the sum of a few of the operands, or the product of two."""
    # Whole numbers add many times as fast as fractions, so all are scaled to be whole.
    scale = math.lcm(value.denominator, *(operand.denominator for operand in operands))
    target, *whole = (each.numerator * scale // each.denominator for each in (value, *operands))
    parts = sorted(operand for operand in whole if 0 < operand < target)[-_MOST_OPERANDS:]
    sums = {0}
    for part in parts:
        sums |= {total + part for total in sums if total + part <= target}
    products = (a * b for a, b in combinations(parts, 2))
    return bool(parts) and (target in sums or target * scale in products)


def clause_of(number: Number, sentence: str) -> str:
    before = sentence[max(0, number.start - 300) : number.start]
    after = sentence[number.end : number.end + 300]
    return f"{_CLAUSE_BREAK.split(before)[-1]} {_CLAUSE_BREAK.split(after)[0]}"


def is_bold(number: Number, sentence: str) -> bool:
    return sentence.count("**", 0, number.start) % 2 == 1 and "**" in sentence[number.end :]


def is_operand(number: Number, sentence: str) -> bool:
    before = sentence[max(0, number.start - 80) : number.start]
    return bool(_OPERATOR_AFTER.match(sentence, number.end) or _OPERATOR_BEFORE.search(before))


def _spelt_out(sentence: str, terse: bool) -> list[Number]:
    """Numbers in words, but only where they are plainly the answer: "one" is also a pronoun."""
    announced = prose.ANNOUNCES.search(sentence)
    if not (announced or terse):
        return []
    after = announced.start() if announced and not terse else -1
    words = (word for word in find_number_words(sentence) if word.start > after)
    return [word for word in words if word.value != 1 or not sentence.startswith(" of", word.end)]


def share_of_topic(sentence: str, problem: Problem) -> float:
    return len(problem.topic & keywords(sentence)) / max(1, len(problem.topic))
