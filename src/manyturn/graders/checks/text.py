"""Checks on a reply's words and numbers."""

import functools
import math
import re
import unicodedata
from collections.abc import Collection, Sequence
from typing import Any

from manyturn.core.case import Verdict
from manyturn.files.shapes import Place
from manyturn.graders.checks.base import PASSED, CheckContext, failed
from manyturn.graders.final_number import final_number
from manyturn.graders.numbers import find_numbers, parse_number, same_number

REGEX_SECONDS = 1.0
MOST_REPEATS = 100_000
TOO_SLOW = (TimeoutError, MemoryError)
PLACEHOLDER = re.compile(r"\{\{ *([^\W\d][\w-]*) *\}\}")

_TYPOGRAPHY = str.maketrans("‘’“”‐‑‒–—−", "''\"\"------", "\u00ad\u200b\u2060\ufeff")
_EMPHASIS = re.compile(
    r"\*\*(?=\S)([^*\n]{1,500})\*\*|(?<![\w*])(\*|__?)(?=\w)([^*_\n]{1,500})\2(?!\w)"
)
_DECORATION = " *_`\"'"
_REPEAT = re.compile(r"(\))?\{(\d{1,18})")


def plain(text: str) -> str:
    """The text without differences a reader ignores: case, spacing, emphasis and typography."""
    text = unicodedata.normalize("NFKC", _EMPHASIS.sub(r"\1\3", text)).translate(_TYPOGRAPHY)
    return " ".join(text.casefold().split())


def contains(phrases: Sequence[str], context: CheckContext) -> Verdict:
    missing = [phrase for phrase in phrases if not _said(phrase, context)]
    return failed(f"It does not contain {_quoted(missing, 'or')}.") if missing else PASSED


def contains_any(phrases: Sequence[str], context: CheckContext) -> Verdict:
    if any(_said(phrase, context) for phrase in phrases):
        return PASSED
    return failed(f"It does not contain {_quoted(phrases, 'or')}.")


def not_contains(phrases: Sequence[str], context: CheckContext) -> Verdict:
    found = [phrase for phrase in phrases if _said(phrase, context, within_numbers=True)]
    return failed(f"It contains {_quoted(found, 'and')}, and must not.") if found else PASSED


def equals(text: str, context: CheckContext) -> Verdict:
    return PASSED if _bare(context.reply) == _bare(text) else failed(f'It is not just "{text}".')


def number(written: str, context: CheckContext) -> Verdict:
    expected = parse_number(written)
    if expected is None:  # It came from an earlier reply.
        return Verdict(None, f"{written!r} is not a number. Make its group match only the number.")
    facts = "\n".join(turn.user for turn in context.before_last if turn.kind != "filler")
    conclusion = final_number(context.reply, context.last.user, facts)
    if conclusion is None:
        return failed(f"It gives no number, and should give {written}.")
    if conclusion.hedged:
        return failed(f"It offers several numbers, and should give {written}.")
    if not same_number(conclusion.number.value, expected):
        return failed(f"It gives {conclusion.number.text}, and should give {written}.")
    return PASSED


def matches(patterns: Sequence[str], context: CheckContext, wanted: bool = True) -> Verdict:
    replies = context.replies
    for pattern in patterns:
        try:
            found = any(search(pattern, reply) for reply in replies)
        except TOO_SLOW:
            reason = f"/{pattern}/ ran for {REGEX_SECONDS:g} s, the limit. Simplify it."
            return Verdict(None, reason)
        if found != wanted:
            return failed(f"It {'matches' if found else 'does not match'} /{pattern}/.")
    return PASSED


def search(pattern: str, reply: str) -> Any:
    """The first match or None. Raises one of `TOO_SLOW` at the time limit."""
    import regex  # Unlike `re`, it can be stopped.

    return regex.search(pattern, reply, timeout=REGEX_SECONDS)


@functools.lru_cache(maxsize=1024)
def group_names(pattern: str) -> Collection[str]:
    import regex

    return tuple(regex.compile(PLACEHOLDER.sub("x", pattern)).groupindex)


def vet_phrases(phrases: list[str], at: Place) -> list[str]:
    if not all(map(plain, phrases)):
        raise at.error("a blank is in every reply. Give the text to look for.")
    return phrases


def vet_number(written: str, at: Place) -> str:
    written = written.strip()
    is_number = [found.text for found in find_numbers(written)] == [written]
    if not (is_number or PLACEHOLDER.fullmatch(written)):
        raise at.error(f"{written!r} is not one number. Write it as 42, -1.5 or 3/4.")
    return written


def vet_patterns(patterns: list[str], at: Place) -> list[str]:
    import regex

    for pattern in patterns:
        if _unrolled(pattern) > MOST_REPEATS:
            raise at.error(
                f"/{pattern}/ repeats over {MOST_REPEATS:,} times, the limit. Use + or *."
            )
        try:
            regex.compile(PLACEHOLDER.sub("x", pattern))
        except (regex.error, RecursionError, ValueError) as error:
            raise at.error(
                f"/{pattern}/ is not a regular expression ({error}). "
                "Put a backslash before a sign that stands for itself."
            ) from None
    return patterns


def _said(phrase: str, context: CheckContext, within_numbers: bool = False) -> bool:
    """Whether a reply has the phrase. Part of a word counts, but 12 is not in 120 or 12.5."""
    if not any(map(str.isalnum, phrase)):  # A search for — or ** means exactly that sign.
        return any(phrase in reply for reply in context.replies)
    wanted, replies = plain(phrase), map(plain, context.replies)
    if within_numbers:
        return any(wanted in reply for reply in replies)
    before = r"(?<!\d)(?<!^-)(?<! -)(?<!\d\.)(?<!\d,(?=\d{3}\b))" * wanted[0].isdigit()
    after = r"(?!\d|\.0*[1-9]|,\d{3}\b)" * wanted[-1].isdigit()
    return any(re.search(before + re.escape(wanted) + after, reply) for reply in replies)


def _bare(text: str) -> str:
    return plain(text).lstrip(_DECORATION).rstrip(f"{_DECORATION}.!") or plain(text)


def _quoted(phrases: Sequence[str], conjunction: str) -> str:
    return f" {conjunction} ".join(f'"{phrase}"' for phrase in phrases)


def _unrolled(pattern: str) -> int:
    """A bound on the repeats that compiling expands, which no timeout covers. Only groups nest."""
    repeats = [(group, int(times) or 1) for group, times in _REPEAT.findall(pattern)]
    longest = max((times for group, times in repeats if not group), default=1)
    return longest * math.prod(times for group, times in repeats if group)
