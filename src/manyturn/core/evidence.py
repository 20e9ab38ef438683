"""Whether a text holds a turn of a stored history. Evidence recall and `diagnose` both ask it."""

import functools
import re
from collections.abc import Iterator, Sequence
from statistics import fmean

from manyturn.core.memory import CLOCK, Entry, Recalled

_UNSPACED = "\u2e80"
"""Scripts from this character on, such as Chinese, have no spaces between words."""


class TurnFinder:
    """Finds a history's turns in texts, by their words.

    Where several turns have those words, the line must show which it is, by speaker or time.
    """

    def __init__(self, history: Sequence[Entry]) -> None:
        self._history = history
        self._places: dict[str, list[int]] = {}

    def recall(self, evidence: Sequence[Entry], recalled: Recalled) -> float:
        """The share of the evidence turns that the prompt held."""

        def is_shown(entry: Entry) -> bool:
            as_they_are = (
                str(self._history[at])
                for start, stop in recalled.spans
                for at in self._turns_with(_flat(entry.text))
                if start <= at < stop
            )
            return any(self.holds(text, entry) for text in (*as_they_are, *recalled.texts))

        return fmean(map(is_shown, evidence))

    def holds(self, text: str, entry: Entry) -> bool:
        words, flat = _flat(entry.text), _flat(text)
        if words not in flat:
            return False
        if is_whole_in(text, entry):
            return True
        others = [self._history[at] for at in self._turns_with(words)]
        longer = {_flat(other.text) for other in others} - {words}
        taken = [range(at, at + len(each)) for each in longer for at in _occurrences(each, flat)]
        return any(
            all(_tells_apart(rest, entry, other) for other in others)
            for at, rest in _lines_with(words, text)
            if not any(at in span for span in taken)
        )

    def _turns_with(self, words: str) -> list[int]:
        if words not in self._places:
            holders = (at for at, text in enumerate(self._texts) if words in text)
            self._places[words] = [at for at in holders if _has(self._texts[at], words)]
        return self._places[words]

    @functools.cached_property
    def _texts(self) -> list[str]:
        return [_flat(entry.text) for entry in self._history]


def is_whole_in(text: str, entry: Entry) -> bool:
    """Whether a line of the text has the turn's words, speaker and time, and no other word."""
    for _, rest in _lines_with(_flat(entry.text), text):
        time, speaker = _time_as_in(rest, entry), _flat(entry.speaker)
        others = rest.replace(time, "", 1).replace(speaker, "", 1)
        if time in rest and speaker in rest and not any(map(str.isalnum, others)):
            return True
    return False


def _tells_apart(rest: str, entry: Entry, other: Entry) -> bool:
    """Whether what stands beside the words shows that they are the entry's, and not the other's."""
    times = _time_as_in(rest, entry), _time_as_in(rest, other)
    labels = [(_flat(entry.speaker), _flat(other.speaker)), times]
    differing = [own for own, rival in labels if own != rival]
    is_only_words = not rest.strip() and _flat(other.text) != _flat(entry.text)
    return is_only_words or not differing or any(own and _has(rest, own) for own in differing)


def _time_as_in(line: str, entry: Entry) -> str:
    """The entry's time, without the time of day if the line gives none."""
    gives_clock = re.search(r"\d:\d\d", line)
    return _flat(entry.time if gives_clock else CLOCK.sub("", entry.time) or entry.time)


def _lines_with(words: str, text: str) -> Iterator[tuple[int, str]]:
    """Where the words are in the flattened text, each time with the rest of their line."""
    lines = "\n".join(filter(None, map(_flat, text.splitlines())))
    for at in _occurrences(words, lines.replace("\n", " ")):
        before, after = lines[lines.rfind("\n", 0, at) + 1 : at], lines[at + len(words) :]
        yield at, " ".join((before, after.partition("\n")[0]))


def _has(text: str, words: str) -> bool:
    return next(_occurrences(words, text), None) is not None


def _occurrences(words: str, text: str) -> Iterator[int]:
    """Each place of the words, except within a longer word, as "Yes" is in "Yesterday"."""
    at = -1
    while (at := text.find(words, at + 1)) >= 0:
        edges = (text[edge - 1 : edge + 1] for edge in (at, at + len(words)) if edge)
        if not any(len(pair) == 2 and pair.isalnum() and max(pair) < _UNSPACED for pair in edges):
            yield at


def _flat(text: str) -> str:
    return " ".join(text.split())
