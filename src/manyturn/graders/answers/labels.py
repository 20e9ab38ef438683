"""Tells when a number is of something else than was asked for: gallons for liters, dogs for cats.

A number's **label** is the unit or the noun that goes with it. The expected label is the key's, or
else the one in the question's "how many …". A number with no label conflicts with nothing.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, takewhile
from typing import NamedTuple

from manyturn.graders import prose
from manyturn.graders.answers import terms, units
from manyturn.graders.answers.conclusion import last_sentences
from manyturn.graders.answers.terms import Word
from manyturn.graders.answers.units import Unit
from manyturn.graders.numbers import Number, find_number_words, find_numbers
from manyturn.graders.prose import Status, phrases

_REACH = 80
"""How many characters after a number may hold its label."""
_MOST_WORDS = 4
_MOST_MENTIONS = 20
_SHORTEST_CLIPPING = 4

_ASKS_A_COUNT = phrases(
    r"\bhow many(?: (?:more|fewer|less|of|the|his|her|their)\b)*",
    r"\b(?:the|total|average) number of",
)
_ASKS_A_UNIT = phrases(r"(?:[,(] ?|\b(?:answer|expressed|measured) |^)in(?= )")
_ENDS_A_LABEL = terms.FUNCTION_WORDS | set(
    "or but not if than then when while because since after before during until per each every "
    "can could should must may might left right now today too altogether overall apiece "
    "plus minus x into over under out up down off about between among across through within "
    "without against towards besides always sometimes perhaps afterwards yes thanks only just "
    "again already yet here away back anymore instead indeed "
    "remains equals means makes gives seems represents comes goes works gets needs".split()
)
_NO_NOUN = re.compile(r"\w{2,}(?:ed|ly|ing)|more|less|fewer|extra|total|\w")
_IRREGULAR_PLURALS = {
    "children": "child",
    "kids": "child",
    "kid": "child",
    "men": "man",
    "women": "woman",
    "teeth": "tooth",
    "mice": "mouse",
    "geese": "goose",
    "oxen": "ox",
    **{
        f"{noun[:-1]}ves": noun for noun in "loaf leaf half calf shelf wolf scarf thief elf".split()
    },
    **{f"{noun[:-2]}ves": noun for noun in ("knife", "wife", "life")},
    **{noun: noun for noun in "people sheep fish deer cattle dice aircraft".split()},
}
# Any other noun may stand for one of these.
_GENERAL = frozenset(
    "people persons person individuals things thing items item objects units unit pieces piece "
    "ones others times kinds types animals animal pets pet creatures".split()
)


class Label(NamedTuple):
    written: str
    """The words after the number, as the text has them."""
    unit: Unit | None
    nouns: frozenset[str]
    """The stems of a counted noun and the words that describe it: "black cats"."""
    per: Unit | None
    """The unit that it is a rate of."""


def conflict(key: str, stated: str, question: str) -> bool:
    """Whether the answer has one of the key's numbers only as a number of something else."""
    numbers = {number.value: number for number in islice(_numbers_in(key), _MOST_MENTIONS)}
    asked = question if len(numbers) == 1 else ""
    for number in numbers.values():
        expected = [each for own in _labels_of(number, key) for each in _expected(own, asked)]
        if _any_agree(_labels_of(number, stated), expected) is False:
            return True
    return False


def is_of_something_else(
    number: Number, label: Label, key: Label, question: str, reply: str
) -> bool:
    """Whether a reply's final number, which is the key's, has a label that is not the expected one.

    If the reply never names what is expected, a bare "Answer: 3" has the labels of the earlier 3s
    that bear on the question.
    """
    expected = _expected(key, question)
    if (agrees := _any_agree([label], expected)) is not None:
        return not agrees
    if not any(wanted.unit or wanted.nouns for wanted in expected) or _is_mentioned(
        expected, reply
    ):
        return False
    topic = terms.content(terms.plain_words(question))
    kinds = {wanted.unit.kind for wanted in expected if wanted.unit}
    earlier = (
        found
        for sentence in last_sentences(reply)
        for found in _labels_of(number, sentence)
        if (found.unit and found.unit.kind in kinds)
        or topic & terms.content(terms.plain_words(sentence))
    )
    return _any_agree(islice(earlier, _MOST_MENTIONS), expected) is False


def final_label(number: Number, sentence: str, question: str) -> Label:
    """The label of a reply's final number. Of "3 dogs and 3 cats", it is the one asked for."""
    own, asked = label_of(number, sentence), _asked_for(question)
    if own.unit or _any_agree([own], asked) is not False:
        return own
    others = (
        label_of(other, sentence)
        for other in _mentions(number, sentence)
        if prose.status(sentence, other.start, other.end) is Status.ASSERTED
    )
    return next((label for label in others if _any_agree([label], asked)), own)


def worth_stating(label: Label, question: str) -> bool:
    """Whether the label belongs in the answer: a unit, a rate, or a noun that was not asked for."""
    return bool(label.unit or label.per) or _any_agree([label], _asked_for(question)) is False


def label_of(number: Number, text: str) -> Label:
    sign = text[max(0, number.start - 1) : number.start] + number.text
    return _read(text[number.end : number.end + _REACH], units.of_sign(sign), number.value == 1)


def _asked_for(question: str) -> list[Label]:
    """What the question counts: cats in "How many cats?", and hours in "How long, in hours?"."""
    counts, measures = (
        [_read(question[cue.end() :][:_REACH]) for cue in pattern.finditer(question)]
        for pattern in (_ASKS_A_COUNT, _ASKS_A_UNIT)
    )
    # "How many hours a day" may be answered for each night, or for each working day.
    return [label._replace(per=None) for label in counts + [m for m in measures if m.unit]]


def _expected(key: Label, question: str) -> list[Label]:
    """The labels that a right answer may have."""
    if key.unit:
        return [key]
    asked = [label._replace(per=key.per) for label in _asked_for(question)]
    return [key, *asked] if key.nouns or not asked else asked


def _labels_of(number: Number, text: str) -> list[Label]:
    return [label_of(found, text) for found in _mentions(number, text)]


def _mentions(number: Number, text: str) -> Iterator[Number]:
    """Each place in the text that has the number's value."""
    same = (found for found in _numbers_in(text) if found.value == number.value)
    return islice(same, _MOST_MENTIONS)


def _numbers_in(text: str) -> Iterator[Number]:
    """The numbers in digits or words, apart from "one", which is more often a pronoun."""
    worded = (number for number in find_number_words(text) if number.text.lower() != "one")
    return chain(find_numbers(text), worded)


def _any_agree(given: Iterable[Label], expected: Sequence[Label]) -> bool | None:
    """Whether any given label is an expected one, or None if there is nothing to compare."""
    outcomes = {_agree(label, wanted) for label in given for wanted in expected} - {None}
    return any(outcomes) if outcomes else None


def _is_mentioned(expected: Sequence[Label], text: str) -> bool:
    """Whether the text names what is expected anywhere, with a number or without."""
    words = terms.plain_words(text)
    stems, named = set(map(_stem, words)), {units.UNITS.get(word.plain) for word in words} - {None}
    return any(label.nouns & stems or label.unit in named for label in expected)


def may_convert(given: Label, wanted: Label) -> bool:
    """Whether different numbers with these labels could be one quantity, by no known factor."""
    pairs = [(given.unit, wanted.unit), (given.per, wanted.per)]
    differing = [(one, other) for one, other in pairs if one and other and one != other]
    if not all(one.kind == other.kind for one, other in differing):
        return False
    is_converted = differing == pairs[:1] and units.are_converted(*differing[0])
    return bool(differing) and not is_converted


def _agree(given: Label, wanted: Label) -> bool | None:
    if given.per and wanted.per and given.per != wanted.per:
        return False
    if given.unit and wanted.unit:
        return units.are_alike(given.unit, wanted.unit)
    if not (given.unit or given.nouns) or not (wanted.unit or wanted.nouns):
        return None
    if any(_is_same_noun(one, other) for one in given.nouns for other in wanted.nouns):
        return True
    is_general = (_is_general(label) for label in (given, wanted))
    return None if any(is_general) else False


def _is_general(label: Label) -> bool:
    return label.written.rpartition(" ")[2].lower() in _GENERAL


def _is_same_noun(one: str, other: str) -> bool:
    """Whether the stems are equal, or one is short for the other, as "photo" and "pkg" are."""
    short, long = sorted((one, other), key=len)
    if not re.search("[aeiouy]", short):
        return bool(re.match(".*".join(map(re.escape, short.removesuffix("s") or short)), long))
    ends = long.startswith(short) or long.endswith(short)  # A cupcake is a cake.
    return short == long or (ends and len(short) >= _SHORTEST_CLIPPING)


def _read(after: str, signed: Unit | None = None, singular: bool = False) -> Label:
    """The label at the start of `after`. `signed` is the unit of the number's own sign, if any."""
    after = re.sub(r"[^\S\n]+", " ", re.sub(r"^\}\$?|\*+", "", after))
    unit, per, end = units.read(after)
    if signed and not unit:
        per, end = units.read_rate(after, 0)
        return Label(after[:end], signed, frozenset(), per)
    noun = _noun(after, singular)
    if noun and not unit:
        per, end = units.read_rate(after, noun[-1].end)
    return Label(after[:end], unit, frozenset(map(_stem, noun)), per)


def _noun(after: str, singular: bool) -> list[Word]:
    """The words up to the counted noun, which is known by its plural, as in "black cats"."""

    def goes_on(word: Word) -> bool:
        joined = word.before in (" ", "-") and word.written.isalpha()
        return joined and word.plain not in _ENDS_A_LABEL

    words = terms.words_of(after)
    run = list(takewhile(goes_on, words[:_MOST_WORDS]))
    last = next((at for at, word in enumerate(run) if _is_plural(word)), None)
    if last is None:
        return run if singular and run and not _NO_NOUN.fullmatch(run[-1].plain) else []
    # The first plural may only describe the noun, as in "sports cars".
    more = list(takewhile(_is_plural, run[last + 1 :]))
    return run[: last + 1] + more


def _is_plural(word: Word) -> bool:
    regular = re.search(r"\w[^\Wsu]s$", word.plain) and not word.plain.endswith("sis")
    return bool(regular) or word.plain in _IRREGULAR_PLURALS


def _stem(word: Word) -> str:
    return _IRREGULAR_PLURALS.get(word.plain, word.stem)
