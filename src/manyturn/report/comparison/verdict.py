"""The verdict of `compare --gate`: whether the scenarios that were played got worse."""

from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from manyturn.core.table import group_by
from manyturn.core.text import count
from manyturn.report.comparison.differences import Comparison, Side, paired_scores
from manyturn.report.comparison.falls import Change, Evidence, Place, breaks_critical
from manyturn.report.figures import ALL_TASKS
from manyturn.report.gate import Gate, GateResult
from manyturn.report.phrases import scores_in_cases
from manyturn.stats.intervals import RISK
from manyturn.stats.permutation import FULL_MARKS

_WELL_REPEATED = 8
_RISK_OF_DOUBT = 0.25
"""A run with few repeats is undecided if it would fail at this risk."""
_SHOWN, _SHOWN_ON_A_PASS = 20, 3


class Verdict(NamedTuple):
    gate: Gate
    fallen: list[Change]
    """The scores that kept the gate from passing, the largest fall first."""


def judge_comparison(
    lines: Sequence[Sequence[Side]], comparison: Comparison, allow_unscored: float
) -> Verdict:
    """The verdict, which must also hold if the scores that wait for a judge are passes.

    Leaving those out would hide a fall from undecided to failed, and would show a fall where only
    the new run lacks a judge.
    """
    changes = paired_scores(lines)
    verdict = _verdict(changes, comparison, allow_unscored)
    is_open = verdict.gate.outcome is GateResult.UNDECIDED
    if is_open or not any(change.is_partly_decided for change in changes):
        return verdict
    assumed = [change.if_undecided_passed() for change in changes]
    other = _verdict(assumed, comparison, allow_unscored)
    if other.gate.outcome is verdict.gate.outcome:
        return verdict
    has_failed = verdict.gate.outcome is GateResult.FAILED
    worse, how = (verdict, "left out") if has_failed else (other, "counted as passes")
    why = f"It depends on scores that rules cannot decide. With those {how}:"
    return Verdict(Gate(GateResult.UNDECIDED, [why, *worse.gate.findings]), worse.fallen)


def _verdict(changes: Sequence[Change], comparison: Comparison, allow_unscored: float) -> Verdict:
    """A regression fails the gate even if scores are missing. A pass needs enough scores."""
    evidence = Evidence(changes, comparison.tolerance)
    words = _Words(evidence, comparison)
    significant = evidence.falls(RISK)
    critical = set(filter(breaks_critical, changes))
    broken = evidence.beyond_tolerance(significant.scores) - critical
    if critical or broken or significant.means:
        certain = critical | broken
        rest = _fallen_in(significant.means, evidence) - certain
        findings = [
            *words.scores(critical, ", and is critical"),
            *words.scores(broken, ", which is beyond noise"),
            *map(words.mean, significant.means),
            *words.scores(rest),
        ]
        return Verdict(Gate(GateResult.FAILED, findings), [*_ranked(certain), *_ranked(rest)])

    doubts = list(_missing(changes, comparison, allow_unscored, words))
    needed = evidence.repeats_needed(RISK)
    if suspects := _suspects(evidence, significant.scores, needed):
        fewest = min(change.repeats for change in suspects)
        doubts += [
            f"Scores fell, and {count(fewest, 'repeat')} cannot tell that from noise. "
            f"It needs {needed} repeats to be sure: play both runs with --repeats {needed}, the "
            "first with the agent's old code.",
            *words.scores(suspects),
        ]
    if doubts:
        return Verdict(Gate(GateResult.UNDECIDED, doubts), _ranked(suspects))

    fallen = _fallen_in(evidence.places, evidence) - significant.scores
    small = {change for change in fallen if not change.control}
    findings = [
        f"In the cases that were played, nothing fell beyond {words.bar}.",
        *words.scores(significant.scores, ", which costs the mean no more than the tolerance"),
        *words.scores(small, ", which is within noise", _SHOWN_ON_A_PASS),
        *words.other_cases(),
    ]
    return Verdict(Gate(GateResult.PASSED, findings), [])


def _suspects(evidence: Evidence, tolerated: set[Change], needed: int) -> set[Change]:
    """The scores whose falls the run has too few repeats to judge."""
    likely = evidence.falls(_RISK_OF_DOUBT)
    enough = min(needed, _WELL_REPEATED)
    suspects = {change for change in evidence.in_every_repeat() if change.repeats < needed}
    suspects |= {change for change in likely.scores if change.repeats < enough}
    suspects = evidence.beyond_tolerance(suspects | tolerated) - tolerated
    in_means = _fallen_in(likely.means, evidence) - tolerated
    return suspects | {one for one in in_means if one.repeats < enough and not one.control}


def _missing(
    changes: Sequence[Change], comparison: Comparison, allowed: float, words: "_Words"
) -> Iterator[str]:
    for row in comparison.differences:
        if row.task and row.unscored > allowed:
            yield (
                f"{words.place(Place(row.agent_b, row.task, row.setting))} lacks "
                f"{row.unscored:.1%} of its scores. --allow-unscored SHARE accepts some."
            )
    yield from (f"B has no score for {place}." for place in comparison.lost)
    yield from dict.fromkeys(
        f"{words.place(change.place, change.case)} is critical, and lacks a score."
        for change in changes
        if change.new.critical and not change.control
        if change.new.unscored or not change.old.marks
    )


def _fallen_in(places: Iterable[Place], evidence: Evidence) -> set[Change]:
    return {change for place in places for change in evidence.places[place] if change.fall > 0}


def _ranked(changes: Iterable[Change]) -> list[Change]:
    return sorted(
        changes, key=lambda one: (one.control, -one.fall, one.case, one.place, one.turn or 0)
    )


class _Words:
    """The sentences of a verdict."""

    def __init__(self, evidence: Evidence, comparison: Comparison) -> None:
        self._places, self._differences = evidence.places, comparison.differences
        self._several_agents = len({row.agent_b for row in comparison.differences}) > 1
        self._noun = comparison.description.case
        points = 100 * comparison.tolerance
        changes = (change for own in evidence.places.values() for change in own)
        self._is_repeated = any(change.repeats > 1 for change in changes)
        noise = "the agent's own noise" if self._is_repeated else "chance"
        self.bar = noise + f" and a tolerance of {points:g} points" * (points > 0)

    def place(self, place: Place, name: str | None = None) -> str:
        whose = f" of {place.agent}" * self._several_agents
        return f"{name or place.task or ALL_TASKS} in {place.setting}{whose}"

    def mean(self, place: Place) -> str:
        own = self._places[place]
        old, fall = fmean(change.old.mean for change in own), fmean(change.fall for change in own)
        fell = scores_in_cases([one.case_key for one in own if one.fall > 0], self._noun)
        rose = scores_in_cases([one.case_key for one in own if one.fall < 0], self._noun)
        counts = f": {fell} fell, and {rose} rose" * (not self._is_repeated)
        return (
            f"The mean of {self.place(place)} fell by {100 * fall:.1f} points, from {old:.1%} to "
            f"{old - fall:z.1%}, which is beyond {self.bar}{counts}."
        )

    def scores(self, changes: set[Change], ending: str = "", shown: int = _SHOWN) -> Iterator[str]:
        """A sentence for each case, about its turn that fell most."""
        cases = list(group_by(_ranked(changes), lambda one: (one.place, one.case)).values())
        for worst, *others in cases[:shown]:
            turn = f" at turn {worst.turn}" if worst.turn else ""
            also = f" {count(len(others), 'other score')} of it fell too." if others else ""
            place = self.place(worst.place, worst.case)
            yield f"{place} fell from {_from_to(worst)}{turn}{ending}.{also}"
        if len(cases) > shown:
            yield f"… and {len(cases) - shown:,} more."

    def other_cases(self) -> Iterator[str]:
        row = min(self._differences, key=lambda row: row.low)
        if row.low < 0:
            yield (
                f"For other cases like these, a fall of up to {-100 * row.low:.1f} points in "
                f"{self.place(Place(row.agent_b, row.task, row.setting))} is not ruled out."
            )


def _from_to(change: Change) -> str:
    """Such as "8 of 8 to 0 of 8", or with partial credit "90.0% in 8 repeats to 40.0% in 8 …"."""
    sides = (change.old, change.new)
    if all(marks in (0, FULL_MARKS) for side in sides for marks in side.marks.values()):
        if all(len(side.marks) == 1 for side in sides):
            return "a pass to a fail"
        texts = (f"{sum(map(bool, side.marks.values()))} of {len(side.marks)}" for side in sides)
    else:
        texts = (f"{side.mean:.1%} in {count(len(side.marks), 'repeat')}" for side in sides)
    return " to ".join(texts)
