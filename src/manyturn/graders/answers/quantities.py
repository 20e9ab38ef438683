"""Answers that are numbers or times of day."""

import functools
import re
from fractions import Fraction
from itertools import islice

from manyturn.graders import prose
from manyturn.graders.answers import conclusion, labels, notation, units
from manyturn.graders.answers.closed import offered
from manyturn.graders.answers.conclusion import TAIL, Asked, answer_spans
from manyturn.graders.answers.notation import MeasureUnit, plain_notation, unit_after, unit_of
from manyturn.graders.final_number import Conclusion, final_number
from manyturn.graders.numbers import Number, find_number_words, find_numbers, same_number, untypeset
from manyturn.graders.prose import phrases

_CALCULATOR_NOTE = re.compile(r"<<[^<>]*>>")
_PART_BREAK = re.compile(r";| and |\n")
_NEXT_WORD = re.compile(r" ([a-z]{4})")
_ENOUGH_DIGITS = 3
_CLOSING_CHARACTERS = 400

# A line that is a number and little else: as the answer, or ahead of its explanation.
_BARE = r"[*$ ]*-?[$€£]?\d[\d,./]*%?[*$]*(?: [a-z]+){0,2}[*. ]*$"
_ANSWER_LINE = re.compile(
    rf"^[#* ]*(?:final )?answer[* ]*:{_BARE}|\A{_BARE}(?=\s+[#* ]*(?:explanation|reasoning)\b)",
    re.IGNORECASE | re.MULTILINE,
)
_GOES_ON = phrases(
    r"=|\\boxed|<answer>|####|\b(?:final|correct|but|however|instead)\b",
    r"\banswer\b[* ]*(?::|is\W*\d|(?:would|should|will) be)",
)
_NOTHING = phrases(r"\W*none(?: (?:are |is )?left| at all)?\W*$")
# Text that makes a number part of a formula, a bound or one of two guesses.
_UNSETTLED_BEFORE = phrases(
    r"(?:\\sqrt\{|√\(?|\bsqrt\(|\^\{?|\b(?:more|less|fewer|greater) than |\bbetween )[*$]*$"
)
_UNSETTLED_AFTER = phrases(
    r" ?(?:\\sqrt|√|\\pi\b|π|\^|[²³])| (?:[+×*]) \d[^=]*$",
    r"[^\d(]{0,20}\(or [^()]*\d[^()]*\b(?:if|depending)\b",
)

_ASKS_A_CHANCE = phrases(r"\bwhat(?:['’]s| is| are)? (?:the )?(?:probability|chances?|fraction)\b")
_ASKS_DOZENS = phrases(r"\b(?:many|in|number of) (?:\w+ )?dozens?\b")
_TIME = re.compile(
    r"(?<![\d:.])(?P<hour>[01]?\d|2[0-3])(?:(?:[:.](?P<minute>[0-5]\d))?(?::00)? ?"
    r"(?P<half>[ap](?=\.?m\b)|o['’]clock)(?:\.?m\b)?|:(?P<exact>[0-5]\d)(?::00)?(?![\d:]))"
    r"(?: (?:in the|at) (?P<part>morning|afternoon|evening|night))?|\b(?P<word>noon|midnight)\b",
    re.IGNORECASE,
)


def parts(written: str) -> list[Number]:
    """The result in each part of a key: one in "9 / 40 = 0.225", two in "6 packs and $24"."""
    return [number for number, _ in _measures(written)]


def _measures(written: str) -> list[tuple[Number, MeasureUnit | None]]:
    return [(number, unit_of(number, piece)) for number, piece in _results(written)]


def _results(written: str) -> list[tuple[Number, str]]:
    """The result in each part of a text, and the words that it stands in."""
    text = plain_notation(_CALCULATOR_NOTE.sub("", written))
    results = [piece.rpartition("=")[2] for piece in _PART_BREAK.split(text)]
    in_digits = [(found, piece) for piece in results for found in islice(find_numbers(piece), 1)]
    in_words = [(found, text) for found in islice(find_number_words(text), 1)]
    return in_digits or in_words


def read_number(reply: str, asked: Asked) -> list[str]:
    """The reply's final number, with its unit of measure if it has one."""
    text, found = _read(reply, asked.question, asked.context)
    strongest = next(answer_spans(text), "")
    if _NOTHING.match(strongest):
        return ["0"]
    opens = text.startswith(strongest)  # "Unknown: the price" only sets out the problem.
    if conclusion.abstains(strongest) and not opens and not any(find_numbers(strongest)):
        return []
    if not found or found.hedged:
        return []
    number, sentence = found.number, found.sentence.text
    before = sentence[max(0, number.start - 120) : number.start]
    unsettled = _UNSETTLED_BEFORE.search(before) or _UNSETTLED_AFTER.match(sentence, number.end)
    if unsettled or found.doubted:
        return []
    label = labels.final_label(number, sentence, asked.question)
    stated = label.written if labels.worth_stating(label, asked.question) else ""
    return [number.text + (stated or unit_after(number, sentence))]


def is_unclear(reply: str, asked: Asked, key: str) -> bool:
    """Whether the verdict on the reply's number rests on a close call, or on an unread notation."""
    _, found = _read(reply, asked.question, asked.context)
    if found is None:
        return False
    unit = unit_after(found.number, found.sentence.text)

    def is_key(number: Number) -> bool:
        return same_quantity(number.text + (unit if number is found.number else ""), key)

    return found.gives(is_key) is None


def has_doubtful_label(reply: str, asked: Asked, key: str, *, equal: bool) -> bool:
    """Whether the unit or noun of the reply's number could overturn the verdict on the number.

    For "5 liters", the `equal` number in "5 gallons" may be wrong, and "1.32 gallons" may be right.
    """
    text, found = _read(reply, asked.question, asked.context)
    if found is None or len(results := _results(key)) != 1:
        return False
    given = labels.final_label(found.number, found.sentence.text, asked.question)
    wanted = labels.label_of(*results[0])
    if not equal:
        return labels.may_convert(given, wanted)
    if found.number.value != results[0][0].value and units.are_converted(given.unit, wanted.unit):
        given = given._replace(unit=wanted.unit)
    return labels.is_of_something_else(found.number, given, wanted, asked.question, text)


@functools.lru_cache(maxsize=8)
def _read(reply: str, question: str, context: str) -> tuple[str, Conclusion | None]:
    text = _in_asked_form(plain_notation(conclusion.unretracted(reply)), question)
    return text, final_number(_answer_line(text), question, f"{context} {question}")


def _in_asked_form(text: str, question: str) -> str:
    """The text with a chance of "1 in 4" as 1/4, and "18 dozen" as 216 unless dozens are asked."""
    if _ASKS_A_CHANCE.search(question):
        text = re.sub(r"(?<![\w.,/])(\d{1,9}) (?:in|out of) ([1-9]\d{0,8})\b", r"\1/\2", text)
    return _expand_dozens(text) if question and not _ASKS_DOZENS.search(question) else text


def _expand_dozens(text: str) -> str:
    return re.sub(r"(?<![\w.,/])(\d{1,9}) dozen\b", lambda found: str(12 * int(found[1])), text)


def _answer_line(text: str) -> str:
    """The last answer-only line, or the whole text if there is none or later text revises it."""
    if not (lines := list(_ANSWER_LINE.finditer(text))):
        return text
    rest = text[lines[-1].end() :]
    later = (sentence.text for sentence in prose.sentences(rest, len(rest)))
    revised = any(prose.CORRECTS.match(said) or prose.CONCLUDES.match(said) for said in later)
    return text if revised or _GOES_ON.search(rest) else lines[-1][0]


def same_quantity(stated: str, key: str) -> bool:
    """Whether the two are equal. Units are compared only if both sides have one."""
    if _expand_dozens(key) != key and same_quantity(stated, _expand_dozens(key)):
        return True
    measures = _measures(stated), _measures(key)
    if any(len(side) != 1 for side in measures):
        return False
    ((given, unit),), ((expected, wanted),) = measures
    if unit and wanted and unit != wanted:
        converted = given.value * unit.size / wanted.size
        alike = same_number(converted, expected.value) or _rounds_to(converted, expected)
        return unit.measures == wanted.measures and alike
    return _agree(given, expected)


def read_numbers(reply: str, asked: Asked) -> list[str]:
    """The reply's closing words with all their numbers, for a key that has several parts."""
    blocks = untypeset(reply[-TAIL:]).split("\n\n")
    paragraphs = [block for block in blocks if any(find_numbers(block))]
    closing = " ".join(paragraphs[-1].split())[-_CLOSING_CHARACTERS:] if paragraphs else ""
    declared = conclusion.announced(closing)
    return list(filter(None, [declared if any(find_numbers(declared)) else closing]))


def same_quantities(stated: str, key: str) -> bool:
    """Whether the answer has every part of the key, and none with another part's unit."""
    given, expected = _with_units(stated), _with_units(key)
    units = [unit for _, unit in expected]
    for number, unit in expected:
        labelled = [found for found, other in given if other == unit and units.count(unit) == 1]
        candidates = labelled[-1:] if unit and labelled else [found for found, _ in given]
        if not any(_agree(found, number) for found in candidates):
            return False
    return True


def _with_units(text: str) -> list[tuple[Number, str]]:
    following = ((found, _NEXT_WORD.match(text, found.end)) for found in find_numbers(text))
    return [(number, word[1] if word else "") for number, word in following]


def _agree(given: Number, expected: Number) -> bool:
    """Whether the numbers match. One may be the other as a percentage, or the other rounded."""
    scales = {Fraction(1)}
    if ("%" in given.text) != ("%" in expected.text):
        scales.add(Fraction(1, 100) if "%" in given.text else Fraction(100))
    return any(
        same_number(given.value * scale, expected.value)
        # A key of 12.5 is far more often exact than rounded.
        or (expected.value.denominator > 2 and _rounds_to(given.value * scale, expected))
        or (expected.value.denominator > 1 and _rounds_to(expected.value / scale, given))
        for scale in scales
    )


def _rounds_to(value: Fraction, rounded: Number) -> bool:
    """Whether `value` rounds to `rounded`. Too few digits fail, as a wrong answer could match."""
    digits = re.search(r"([\d,]*)\.(\d*[1-9]0*)", notation.in_english_notation(rounded.text))
    if not digits or len((digits[1] + digits[2]).lstrip("0")) < _ENOUGH_DIGITS:
        return False
    return abs(value - rounded.value) <= Fraction(1, 2 * 10 ** len(digits[2]))


def time_of(written: str) -> str | None:
    """The canonical form of a text that is only a time of day, and otherwise None."""
    found = _TIME.fullmatch(written.strip().rstrip("."))
    return _canonical_time(found) if found else None


def read_time(reply: str, asked: Asked) -> list[str]:
    given = notation.plain_times(f"{asked.context} {asked.question}")
    told = set(map(_canonical_time, _TIME.finditer(given)))
    ending = notation.plain_times(reply[-TAIL:])
    # A time that the question gives is the answer only if the reply announces it or has no other.
    untold = _TIME.sub(lambda time: "…" if _canonical_time(time) in told else time[0], ending)
    declared = conclusion.announced(ending.rstrip().rpartition("\n")[2])
    texts = (ending,) if _TIME.search(declared) or " or " in ending else (untold, ending)
    return next(filter(None, (offered(text, _TIME, _canonical_time) for text in texts)), [])


def same_time(stated: str, key: str) -> bool:
    """Whether the times match. A time without AM or PM matches both."""
    given, expected = time_of(stated), time_of(key)
    return bool(given and expected and (given.startswith(expected) or expected.startswith(given)))


def _canonical_time(found: re.Match[str]) -> str:
    if found["word"]:
        return "12:00 PM" if found["word"].lower() == "noon" else "12:00 AM"
    clock = f"{int(found['hour']) % 12 or 12}:{found['minute'] or found['exact'] or '00'}"
    return f"{clock} {_am_or_pm(found)}".strip()


def _am_or_pm(found: re.Match[str]) -> str:
    """The half of the day in which a time lies, or "" if the text does not say."""
    hour, half, part = int(found["hour"]), found["half"] or "", (found["part"] or "").lower()
    if half.upper() in ("A", "P"):
        return f"{half.upper()}M"
    if hour > 12:
        return "PM"
    if part == "night":  # "11 at night" is PM, and "12 at night" and "2 at night" are AM.
        return "AM" if hour % 12 < 6 else "PM"
    if part:
        return "AM" if part == "morning" else "PM"
    return "AM" if found["hour"].startswith("0") else ""
