"""A summary as bullets, and the documents that they cite."""

import re
from collections.abc import Set

MOST_WORDS = 300

_MOST_BULLETS = 300
_CITATION = re.compile(r"\[((?:[\d, ]|doc(?:ument)?s?\.?){1,200})\]", re.ASCII | re.IGNORECASE)


def bullets_of(summary: str) -> list[str]:
    """Its lines. Past the word limit each is cut in proportion, so that length gains nothing."""
    lines = [words for line in summary.splitlines() if (words := line.split())][:_MOST_BULLETS]
    kept = min(1.0, MOST_WORDS / max(1, sum(map(len, lines))))
    return [" ".join(words[: max(1, int(len(words) * kept))]) for words in lines]


def citations_in(bullet: str) -> set[int]:
    """From `[1][4]`, `[1, 4]` or `[Document 4]`."""
    return {int(it) for group in _CITATION.findall(bullet) for it in re.findall(r"\d+", group)}


def f1(given: Set[int], expected: Set[int]) -> float:
    return 2 * len(given & expected) / (len(given) + len(expected)) if given else 0.0
