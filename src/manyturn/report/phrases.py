"""Figures and names as they are said in a sentence."""

import shlex
from collections.abc import Hashable, Sequence
from pathlib import Path

from manyturn.core.text import count, listed
from manyturn.suites.registry import is_suite

CONFIDENCE = "(95% confidence interval)"
_NAMED = 4
_POLICIES = {
    "window": "shows only the latest turns",
    "none": "shows only the newest message",
    "summary": "shows a rolling summary and the turns since",
    "search": "shows what a keyword search of the history finds",
    "retrieval": "shows the latest turns, and older ones that match the message",
    "retrieval-profile": "shows matching turns and a profile of the user",
    "retrieval-scratchpad": "shows matching turns and the model's own notes",
    "paged": "lets the model keep notes and search older turns",
    "recap": "repeats all that the user has said in the newest message",
    "snowball": "repeats all that the user has said in every message",
    "remind": "repeats the user's standing instructions",
    "ask-first": "tells the model to ask for what is missing",
    "drop-replies": "hides the model's own earlier replies",
    "consolidate": "starts afresh with one message that lists all that the user has said",
}


def percent(share: float) -> str:
    """A share for a sentence, such as "80%" or "6.7%". Only 0 and 1 are ever 0% and 100%."""
    shown = min(max(share, 0.001), 0.999) if 1e-9 < share < 1 - 1e-9 else share
    return f"{100 * shown:z.1f}".removesuffix(".0") + "%"


def points(change: float) -> str:
    """The size of a change for a sentence, such as "73.3 points"."""
    size = f"{100 * abs(change):.1f}".removesuffix(".0")
    return f"{size} point{'s' * (size != '1')}"


def at_turn(name: str, turn: int | None) -> str:
    """Such as "order-5, turn 3". With no turn, it is just the name."""
    return f"{name}, turn {turn}" if turn else name


def scores_in_cases(cases: Sequence[Hashable], noun: str) -> str:
    """Such as "5 scores in 2 scenarios", from the case of each score."""
    scores = count(len(cases), "score")
    return f"{scores} in {count(len(set(cases)), noun)}" if cases else scores


def as_argument(folder: Path | str) -> str:
    """A run's folder as a word of a command, which cannot be taken for a suite's name."""
    return shlex.quote(f"./{folder}" if is_suite(str(folder)) else str(folder))


def change_in_words(change: float) -> str:
    if points(change) == points(0):
        return "no change"
    return f"a {'loss' if change < 0 else 'gain'} of {points(change)}"


def range_in_words(low: float, high: float) -> str:
    """Such as "a loss of 5 to 20 points", or "between a loss of 5 points and a gain of 1 point"."""
    if high < 0 or low > 0:
        near, far = sorted((abs(low), abs(high)))
        return f"a {'loss' if high < 0 else 'gain'} of {points(near).split()[0]} to {points(far)}"
    return f"between {change_in_words(low)} and {change_in_words(high)}"


def some_of(names: Sequence[str]) -> str:
    more = [f"{len(names) - _NAMED + 1:,} more"] if len(names) > _NAMED else []
    return listed([*names[: _NAMED - len(more)], *more])


def what_policies_do(policies: Sequence[str]) -> str:
    """Such as "window:2k shows only the latest turns". It is empty for users' own policies."""
    known = ((policy, _POLICIES.get(policy.partition(":")[0])) for policy in policies)
    return "; ".join(f"{policy} {does}" for policy, does in known if does)
