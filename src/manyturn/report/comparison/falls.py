"""Pairs the scores of two runs, and tests which of them fell by more than the agent's own noise.

The scenarios are taken as fixed, so the only noise is that between repeats. The scores of one
conversation are not independent, so every test moves whole conversations between the runs.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

from manyturn.core.case import Score
from manyturn.core.job import Job
from manyturn.core.table import collect, group_by
from manyturn.stats import permutation
from manyturn.stats.permutation import FULL_MARKS, Test, add_up, shuffle, threshold

_ROUNDING = 1e-9


class Place(NamedTuple):
    """What a mean is taken over. A task of None stands for all tasks."""

    agent: str
    task: str | None
    setting: str


@dataclass(slots=True)
class Repeats:
    """One score, such as that of a scenario's third turn, in each repeat of one run."""

    played: str
    """The case whose conversations give the score."""
    critical: bool
    marks: dict[str, int] = field(default_factory=dict)
    """Each scored conversation's value, out of `FULL_MARKS`."""
    unscored: int = 0
    unscored_job: str = ""
    """One of the conversations that lack the score."""
    undecided: tuple[str, ...] = ()
    """The conversations whose score lacks only a judge's verdict."""

    @property
    def mean(self) -> float:
        return fmean(self.marks.values()) / FULL_MARKS


class Scores:
    """A run's scores, by agent, and then by setting, task, case and turn."""

    def __init__(self, is_under_test: Callable[[str], bool]) -> None:
        self.is_under_test = is_under_test
        self.by_agent: dict[str, dict[tuple[str, str, str, int | None], Repeats]] = {}

    def add(self, job: Job, score: Score) -> None:
        own = self.by_agent.setdefault(job.agent or "", {})
        repeats = own.setdefault((job.setting, *score.key), Repeats(job.case, score.critical))
        if score.value is None:
            repeats.unscored += 1
            repeats.unscored_job = job.id
            repeats.undecided += (job.id,) * score.undecided
        else:
            best = FULL_MARKS if score.value == 1 else FULL_MARKS - 1
            repeats.marks[job.id] = min(best, round(score.value * FULL_MARKS))


@dataclass(frozen=True, eq=False)
class Change:
    """One score's repeats in both runs."""

    place: Place
    case: str
    turn: int | None
    old: Repeats
    new: Repeats
    control: bool
    """Whether its setting is one that others are measured against, such as the baseline."""

    @cached_property
    def fall(self) -> float:
        return (fmean(self.old.marks.values()) - fmean(self.new.marks.values())) / FULL_MARKS

    @property
    def case_key(self) -> tuple[str | None, str]:
        """What tells its case from others, since two tasks may use the same name."""
        return self.place.task, self.case

    @property
    def repeats(self) -> int:
        return min(len(self.old.marks), len(self.new.marks))

    @property
    def is_partly_decided(self) -> bool:
        """Whether some of its repeats have a score, while others wait for a judge."""
        return bool(
            (self.old.marks or self.new.marks) and (self.old.undecided or self.new.undecided)
        )

    def if_undecided_passed(self) -> "Change":
        """The change with each undecided repeat as a pass, which sets its failures in scale."""
        if not self.is_partly_decided:
            return self
        old, new = (
            replace(side, marks=side.marks | dict.fromkeys(side.undecided, FULL_MARKS))
            for side in (self.old, self.new)
        )
        return replace(self, old=old, new=new)


def pair_up(old: Scores, new: Scores, agents: tuple[str, str]) -> Iterator[Change]:
    """The scores that both runs were due, whether or not they were scored."""
    before, after = old.by_agent[agents[0]], new.by_agent[agents[1]]
    by_case = collect((key[:3], repeats) for key, repeats in before.items())
    only_controls = not any(new.is_under_test(key[0]) for key in after.keys() & before.keys())
    for key, repeats in after.items():
        setting, task, case, turn = key
        earlier = before.get(key)
        if not earlier and repeats.critical and key[:3] in by_case:
            earlier = _worst(by_case[key[:3]])  # An edit added this check, or moved it.
        if earlier:
            control = not (only_controls or new.is_under_test(setting))
            yield Change(Place(agents[1], task, setting), case, turn, earlier, repeats, control)


def _worst(scores: Sequence[Repeats]) -> Repeats:
    """The lowest score of each conversation."""
    by_conversation = collect(item for repeats in scores for item in repeats.marks.items())
    lowest = {conversation: min(marks) for conversation, marks in by_conversation.items()}
    return Repeats(scores[0].played, scores[0].critical, lowest)


def breaks_critical(change: Change) -> bool:
    """Whether a critical score always passed and now failed, or mostly passed and now never."""
    if change.control or not change.new.critical or not change.repeats:
        return False
    old, new = (
        fmean(marks == FULL_MARKS for marks in side.marks.values())
        for side in (change.old, change.new)
    )
    return (old == 1 and new < 1) or (old > 0.5 and new == 0)


class _Single(NamedTuple):
    """The test of one score, or of all the scores of one conversation."""

    changes: list[Change]
    test: Test
    in_every_repeat: bool
    """Whether each new repeat is below each old one."""


class Falls(NamedTuple):
    """What fell by more than noise."""

    scores: set[Change]
    means: list[Place]


class Evidence:
    """Every test of a comparison: one for each score, conversation, task and setting."""

    def __init__(self, changes: Iterable[Change], tolerance: float) -> None:
        self._tolerance = tolerance
        self.places = group_by((one for one in changes if one.repeats), lambda one: one.place)
        settings = collect((place._replace(task=None), own) for place, own in self.places.items())
        self._singles: list[_Single] = []
        self._most_singles = 0
        for place, tasks in settings.items():
            together = [change for task in tasks for change in task]
            if len(tasks) > 1:
                self.places[place] = together
            if not together[0].control:
                for conversation in _conversations(together):
                    self._add_singles(conversation)
        self._means = {
            place: add_up(shuffle(*_sums(part)) for part in _conversations(own))
            for place, own in self.places.items()
        }

    def _add_singles(self, conversation: list[Change]) -> None:
        """Tests each score too, so that a gain in one turn cannot hide a fall in another."""
        parts = [[change] for change in conversation] + [conversation] * (len(conversation) > 1)
        self._most_singles += len(parts)
        # Turns that pass and fail together give the same test, which is counted once.
        alike = collect((_sums(part), part) for part in parts)
        for (old, new), same in alike.items():
            changes = [change for part in same for change in part]
            self._singles.append(_Single(changes, shuffle(old, new), max(new) < min(old)))

    def falls(self, risk: float) -> Falls:
        """What is significant, with a chance under `risk` of any false alarm.

        Single scores may use half of the risk. The means get all that those cannot use.
        """
        for_singles = threshold((single.test for single in self._singles), risk / 2)
        for_means = threshold(self._means.values(), risk - for_singles.spent)
        fell = (one for one in self._singles if one.test.p_value() < for_singles.p_value)
        means = [
            place
            for place, test in self._means.items()
            if test.p_value(self._tolerance * len(self.places[place])) < for_means.p_value
        ]
        return Falls(_fallen(fell), means)

    def in_every_repeat(self) -> set[Change]:
        """The scores whose new repeats are all below their old ones, significant or not."""
        return _fallen(single for single in self._singles if single.in_every_repeat)

    def repeats_needed(self, risk: float) -> int:
        """The repeats at which `falls` finds all that `in_every_repeat` does."""
        return permutation.repeats_needed(self._most_singles, risk / 2)

    def beyond_tolerance(self, fallen: set[Change]) -> set[Change]:
        """Those of the scores that together cost their task's mean more than the tolerance."""
        return {
            change
            for place, own in group_by(fallen, lambda change: change.place).items()
            if sum(change.fall for change in own) / len(self.places[place])
            > self._tolerance * (1 + _ROUNDING)
            for change in own
        }


def _fallen(singles: Iterable[_Single]) -> set[Change]:
    return {change for single in singles for change in single.changes if change.fall > 0}


def _conversations(changes: Iterable[Change]) -> list[list[Change]]:
    """The scores in groups from the same conversations, in the order of their cases' names."""
    groups = group_by(changes, lambda change: (change.old.played, change.new.played))
    return [groups[played] for played in sorted(groups)]


def _sums(changes: Sequence[Change]) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The sum of these scores in each old conversation, and in each new one.

    Each score is measured from its mean over both runs, so a missing one favours neither run.
    """
    old: dict[str, int] = defaultdict(int)
    new: dict[str, int] = defaultdict(int)
    for change in changes:
        sides: Sequence[Mapping[str, int]] = (change.old.marks, change.new.marks)
        centre = sum(sum(side.values()) for side in sides) // sum(map(len, sides))
        for sums, side in zip((old, new), sides, strict=True):
            for conversation, marks in side.items():
                sums[conversation] += marks - centre
    return tuple(old.values()), tuple(new.values())
