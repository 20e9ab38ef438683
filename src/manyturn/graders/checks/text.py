"""Checks on a reply's words and numbers."""

import functools
import re
from collections.abc import Iterator, Sequence
from itertools import islice

from manyturn.core.case import Verdict
from manyturn.core.text import folded
from manyturn.files.shapes import Place
from manyturn.graders.checks.base import PASSED, CheckContext, Unsure, failed
from manyturn.graders.checks.patterns import PLACEHOLDER
from manyturn.graders.final_number import final_number, may_hold_a_number
from manyturn.graders.numbers import Number, ascii_digits, find_numbers, parse_number, same_number
from manyturn.graders.prose import phrases as any_of

_TYPOGRAPHY = str.maketrans("‘’“”‐‑‒–—−", "''\"\"------", "\u00ad\u200b\u2060\ufeff")
_EMPHASIS = re.compile(
    r"\*\*(?=\S)([^*\n]{1,500})\*\*|(?<![\w*])(\*|__?)(?=\w)([^*_\n]{1,500})\2(?!\w)"
)
_DECORATION = " *_`\"'«»„‚‹›「」『』¡"
_ENDINGS = ".!。।۔։።"
_SET_ASIDE = any_of(
    r"(?:(?:[,;(-]|\b(?:is|are|was|were|and|but)|'s|'re|^) ?not|\b(?:is|are|was|were)n't"
    r"|\binstead of|\brather than|\bno longer)(?: (?:an?|the|in|on|at))? [\"'$€£]?$"
)
_MOST_PLACES = 1000
_MOST_SCANNED = 50_000
_AROUND = 40


@functools.lru_cache(maxsize=8)  # One reply is searched for several phrases.
def plain(text: str) -> str:
    """The text without differences a reader ignores: case, spacing, emphasis and typography."""
    text = folded(ascii_digits(_EMPHASIS.sub(r"\1\3", text)), "NFKC")
    return " ".join(text.translate(_TYPOGRAPHY).split())


def contains(phrases: Sequence[str], context: CheckContext) -> Verdict | Unsure:
    said = {phrase: _said(phrase, context) for phrase in phrases}
    if missing := [phrase for phrase in said if said[phrase] is False]:
        return failed(f"It does not contain {_quoted(missing, 'or')}.")
    unclear = [phrase for phrase in said if said[phrase] is None]
    return Unsure(_quoted(unclear, "and")) if unclear else PASSED


def contains_any(phrases: Sequence[str], context: CheckContext) -> Verdict | Unsure:
    said = [_said(phrase, context) for phrase in phrases]
    if any(said):
        return PASSED
    wanted = _quoted(phrases, "or")
    return Unsure(wanted) if None in said else failed(f"It does not contain {wanted}.")


def not_contains(phrases: Sequence[str], context: CheckContext) -> Verdict:
    found = [phrase for phrase in phrases if _is_anywhere(phrase, context)]
    return failed(f"It contains {_quoted(found, 'and')}, and must not.") if found else PASSED


def equals(text: str, context: CheckContext) -> Verdict:
    return PASSED if _bare(context.reply) == _bare(text) else failed(f'It is not just "{text}".')


def number(written: str, context: CheckContext) -> Verdict | Unsure:
    expected = parse_number(written)
    if expected is None:  # It came from an earlier reply.
        return Verdict(None, f"{written!r} is not a number. Make its group match only the number.")
    before = [turn for turn in context.before_last if turn.kind != "filler"]
    facts = "\n".join(turn.user for turn in (*before, context.last))
    earlier = "\n".join(turn.reply for turn in before)
    found = final_number(context.reply, context.last.user, facts, earlier)
    if found is None:
        right, given = (None if may_hold_a_number(context.reply) else False), "gives no number"
    else:
        right = found.gives(lambda stated: same_number(stated.value, expected))
        given = "offers several numbers" if found.hedged else f"gives {found.number.text}"
    if right is None or (not right and _is_in_pieces(written, context.reply)):
        return Unsure(f"{written} as its answer")
    return PASSED if right else failed(f"It {given}, and should give {written}.")


def vet_phrases(phrases: list[str], at: Place) -> list[str]:
    if not all(map(plain, phrases)):
        raise at.error("a blank is in every reply. Give the text to look for.")
    return phrases


def vet_number(written: str, at: Place) -> str:
    written = ascii_digits(written.strip())
    is_number = [found.text for found in find_numbers(written)] == [written]
    if not (is_number or PLACEHOLDER.fullmatch(written)):
        raise at.error(f"{written!r} is not one number. Write it as 42, -1.5 or 3/4.")
    return written


def _is_in_pieces(written: str, reply: str) -> bool:
    """Whether a number's digits occur with other signs between them, as 19.99 does in "19€99"."""
    digits = re.findall(r"\d", written)
    pattern = r"(?<!\d)" + r"\D{0,13}".join(digits) + r"0?(?!\d)"
    places = re.findall(pattern, reply[-_MOST_SCANNED:])
    return any(
        parse_number(place) != parse_number(written) and not place.isdigit() for place in places
    )


def _is_anywhere(phrase: str, context: CheckContext) -> bool:
    if not any(map(str.isalnum, phrase)):  # A search for — or ** means exactly that sign.
        return any(phrase in reply for reply in context.replies)
    return any(plain(phrase) in plain(reply) for reply in context.replies)


def _said(phrase: str, context: CheckContext) -> bool | None:
    """Whether a reply has the phrase, or None if it has it only denied or in another notation."""
    if not any(map(str.isalnum, phrase)):
        return _is_anywhere(phrase, context)
    unclear = False
    for reply in context.replies:
        for said in _places(plain(phrase), plain(reply)):
            if said:
                return True
            unclear |= said is None
    return None if unclear else False


def _places(wanted: str, reply: str) -> Iterator[bool | None]:
    """For each place that may hold the phrase, whether it does. 12 is not in 120 or 12,50."""
    before = r"(?<!\d)(?<!^-)(?<! -)(?<!\d\.)" * wanted[0].isdecimal()
    after = r"(?!\d|\.0*[1-9])" * wanted[-1].isdecimal()
    for count, found in enumerate(re.finditer(before + re.escape(wanted) + after, reply)):
        if count == _MOST_PLACES:
            yield None
            return
        start = max(0, found.start() - _AROUND)
        near = reply[start : found.end() + _AROUND]
        whole = _cuts_no_number(near, found.start() - start, found.end() - start)
        yield None if whole and _SET_ASIDE.search(reply[start : found.start()]) else whole
    yield from _in_another_notation(wanted, reply)


def _cuts_no_number(text: str, start: int, end: int) -> bool | None:
    """Whether the span's ends are outside numbers. None for "2 500", which may be two numbers."""
    for found in find_numbers(text):
        outside = text[found.start : start] + text[end : found.end]
        overlaps = found.start < end and start < found.end
        if overlaps and "/" not in found.text and re.search(r"\d|[\u4e00-\ud7a3]", outside):
            inside = parse_number(text[max(start, found.start) : min(end, found.end)])
            if inside is None or inside != abs(found.value):  # 12 is in 12.00.
                return None if " " in found.text and inside in found.others else False
    return True


def _in_another_notation(wanted: str, reply: str) -> Iterator[bool | None]:
    """Yields True for 1250 written as "1,250", and None for 12.5 written as "12,50".

    A phrase that has its own marks may be there to test for just those marks.
    """
    numbers = list(islice(find_numbers(wanted), 2))
    if len(numbers) != 1 or re.match(r"\W*0\d", numbers[0].text):
        return
    (sought,) = numbers
    if len(reply) > _MOST_SCANNED:
        yield None
        return
    opening, closing = wanted[: sought.start], wanted[sought.end :]
    for found in find_numbers(reply):
        placed = reply.endswith(opening, 0, found.start) and reply.startswith(closing, found.end)
        if placed and _signs(sought) <= _signs(found) and sought.text not in found.text:
            if sought.value == found.value:
                marked = re.search(r"\d\D+\d", sought.text) or re.match(r"\W*0", found.text)
                denied = _SET_ASIDE.search(reply[max(0, found.start - _AROUND) : found.start])
                yield None if marked or denied else True
            elif sought.value in found.others and "." in found.text:
                yield None


def _signs(number: Number) -> set[str]:
    return set(number.text) & set("$€£%")


def _bare(text: str) -> str:
    return plain(text).lstrip(_DECORATION).rstrip(_DECORATION + _ENDINGS) or plain(text)


def _quoted(phrases: Sequence[str], conjunction: str) -> str:
    return f" {conjunction} ".join(f'"{phrase}"' for phrase in phrases)
