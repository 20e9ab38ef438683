"""A user's regular expressions: vetting them, and running them under a time limit."""

import functools
import math
import re
from collections.abc import Collection, Sequence
from typing import Any

from manyturn.core.case import Verdict
from manyturn.files.shapes import Place
from manyturn.graders.checks.base import PASSED, CheckContext, failed

REGEX_SECONDS = 1.0
TOO_SLOW = (TimeoutError, MemoryError)
PLACEHOLDER = re.compile(r"\{\{ *([^\W\d][\w-]*) *\}\}")

_MOST_REPEATS = 100_000
_REPEAT = re.compile(r"(\))?\{(\d{1,18})")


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


def vet_patterns(patterns: list[str], at: Place) -> list[str]:
    import regex

    for pattern in patterns:
        if _unrolled(pattern) > _MOST_REPEATS:
            raise at.error(
                f"/{pattern}/ repeats over {_MOST_REPEATS:,} times, the limit. Use + or *."
            )
        try:
            regex.compile(PLACEHOLDER.sub("x", pattern))
        except (regex.error, RecursionError, ValueError) as error:
            raise at.error(
                f"/{pattern}/ is not a regular expression ({error}). "
                "Put a backslash before a sign that stands for itself."
            ) from None
    return patterns


def _unrolled(pattern: str) -> int:
    """A bound on the repeats that compiling expands, which no timeout covers. Only groups nest."""
    repeats = [(group, int(times) or 1) for group, times in _REPEAT.findall(pattern)]
    longest = max((times for group, times in repeats if not group), default=1)
    return longest * math.prod(times for group, times in repeats if group)
