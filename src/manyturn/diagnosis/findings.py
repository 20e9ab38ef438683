"""From the experiments on a group's failures to one cause."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from statistics import fmean

import msgspec
from msgspec import Struct

from manyturn.core.job import Purpose
from manyturn.diagnosis.experiments import (
    AGAIN,
    BASELINE,
    CONCAT,
    EXPERIMENTS,
    NEUTRAL_REPLIES,
    ONE_MESSAGE,
    REPEAT_FACTS,
    WITHOUT_FILLER,
    Cause,
    after,
)
from manyturn.diagnosis.failures import Group
from manyturn.diagnosis.suite import ECHOED, FROM_THE_START, GOLDEN, FailedCase
from manyturn.stats.intervals import Interval, clustered, difference_interval
from manyturn.store.reader import Reader


@dataclass
class Evidence:
    trial: FailedCase
    values: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    """By experiment. One that does not apply is absent, and one not yet scored is empty."""
    from_the_start: int = 0
    echoes: int = 0
    golden: bool = False

    def mean(self, experiment: str) -> float | None:
        return fmean(values) if (values := self.values.get(experiment)) else None

    def bisect(self) -> int | str | None:
        """The turn after which one message with everything no longer rescues the conversation.

        Or else the experiment that it takes to know more, or None if there is no such turn.
        """
        cuts = self.trial.cuts
        low, high = 0, len(cuts) - 1
        if not self._recovers(CONCAT) or self._recovers(ONE_MESSAGE) is not False:
            return None
        if self._recovers(AGAIN):  # It fails only now and then, so bisection would follow its luck.
            return None
        while high - low > 1:
            middle = (low + high) // 2
            if (recovers := self._recovers(after(cuts[middle]))) is None:
                return after(cuts[middle])
            low, high = (middle, high) if recovers else (low, middle)
        return cuts[high]

    def _recovers(self, experiment: str) -> bool | None:
        ends = (it.score.value or 0.0 for it in (self.trial.failure, self.trial.baseline))
        mean = self.mean(experiment)
        return None if mean is None else mean >= fmean(ends)


def gather(store: Reader) -> dict[str, Evidence]:
    """By the trial's id."""
    found: dict[str, Evidence] = {}
    for state, (score,) in store.scored_jobs(Purpose.EXPERIMENT):
        name = state.job.case
        if name not in found:
            found[name] = Evidence(msgspec.convert(store.case(name), FailedCase))
        found[name].values[state.job.setting] += [] if score.value is None else [score.value]
        found[name].from_the_start += score.details.get(FROM_THE_START, 0)
        found[name].echoes += score.details.get(ECHOED, 0)
        found[name].golden |= score.details.get(GOLDEN, False)
    return found


MOST = 0.5
"""The share of the loss that a cure must win back."""
_FEWEST_PLAYS = 20
"""Of each control, before a loss that is not seen again may be called noise."""
_SLIGHT = 0.15
_AS_WELL = 0.8
"""The share of one cure's effect at which another counts as its equal."""
NOT_PLAYED = "not played"


class Effect(Struct, frozen=True, kw_only=True):
    """One experiment against `again`, the unchanged control. The figures are None if not run."""

    name: str
    change: str
    cause: Cause | None
    failures: int = 0
    mean: float | None = None
    effect: float | None = None
    low: float | None = None
    high: float | None = None
    recovered: float | None = None
    """The effect as a share of the baseline's, which is the loss."""
    cures: bool = False
    skipped: str | None = None

    @property
    def seems_to_cure(self) -> bool:
        return bool(self.cause) and (self.recovered or 0) >= MOST


class TurningPoint(Struct, frozen=True):
    conversation: str
    case: str
    turn: int
    """Up to the turn before, one message with everything still rescues it."""
    turns: int


class Finding(Struct, frozen=True, kw_only=True):
    agent: str
    task: str
    cause: Cause
    suspect: Cause | None
    """Where the cause is unclear, the first one whose experiment seems to cure."""
    pairs: int
    failures: int
    reversals: int
    """Pairs in which the baseline is the one that failed."""
    overflows: int
    diagnosed: int
    echoes: int
    """Failures in which it copies an earlier reply, even one that is put in place of its own."""
    alone: bool
    """The finding is about one conversation."""
    stateful: bool
    settings: list[str]
    example: str
    """The id of one failed conversation."""
    experiments: list[Effect]
    turning_points: list[TurningPoint]


def conclude(group: Group, evidence: Sequence[Evidence], alone: bool = False) -> Finding:
    """With `alone`, the finding is about one conversation, so its repeats are the sample."""
    whole = [it for it in evidence if None not in (it.mean(AGAIN), it.mean(BASELINE))]
    effects = list(_effects(whole, alone))
    seeming = [it for it in effects if it.seems_to_cure]
    cause = _cause(group, whole, {it.name: it for it in effects}, alone) if whole else "unclear"
    failures = group.failures()
    return Finding(
        agent=group.agent,
        task=group.task,
        cause=cause,
        suspect=_blamed(seeming, whole) if seeming and cause == "unclear" else None,
        pairs=len(group.pairs),
        failures=len(failures),
        reversals=group.reversals(),
        overflows=group.overflows(),
        diagnosed=len(whole),
        echoes=_echoes(whole),
        alone=alone,
        stateful=any(not it.trial.forkable for it in evidence),
        settings=list(dict.fromkeys(it.tested.job.setting for it in failures)),
        example=failures[0].tested.job.id,
        experiments=effects,
        turning_points=[
            TurningPoint(
                it.trial.failure.job, it.trial.failure.score.case, turn, it.trial.cuts[-1] + 1
            )
            for it in whole
            if isinstance(turn := it.bisect(), int)
        ],
    )


def _cause(
    group: Group, evidence: Sequence[Evidence], effects: dict[str, Effect], alone: bool
) -> Cause:
    loss = effects[BASELINE]
    assert loss.effect is not None and loss.low is not None
    gap = group.gap()
    # A model at temperature 0 repeats even its luck, which then shows only in the reversals.
    if not alone and gap.high >= 0 and group.reversals() >= max(2, len(group.failures()) / 2):
        return "noise"
    if loss.low <= 0:
        seen = fmean(
            (it.trial.baseline.score.value or 0) - (it.trial.failure.score.value or 0)
            for it in evidence
        )
        plays = sum(len(it.values[AGAIN]) for it in evidence)
        faded = loss.effect < (_SLIGHT if gap.high < 0 and not alone else MOST) * seen
        # Too few cases to speak for the task may still be failures that plainly come back.
        by_play = _difference(evidence, BASELINE, AGAIN, alone=True)
        gone = faded and plays >= _FEWEST_PLAYS and by_play and by_play.low <= 0
        return "noise" if gone else "unclear"
    if any(_is_wanting(name, evidence) for name in effects):
        return "unclear"
    if cures := [it for it in effects.values() if it.cures]:
        # What only a new session cures may be the bot's own replies, which could not be tried.
        untold = cures[0].name == CONCAT and not evidence[0].trial.forkable
        return "unclear" if untold else _blamed(cures, evidence)
    shortfall = _difference(evidence, BASELINE, CONCAT, alone)
    tried = [it.recovered or 0 for it in effects.values() if it.cause]
    return "wording" if shortfall and shortfall.low > 0 and max(tried) < MOST else "unclear"


def _blamed(cures: Sequence[Effect], evidence: Sequence[Evidence]) -> Cause:
    """The first cure's cause, unless the others show that it cured for another reason."""
    first = cures[0]
    equals = {it.name for it in cures if (it.effect or 0) >= _AS_WELL * (first.effect or 0)}
    # Removing filler also brings the facts near, and so do gold replies, which restate them. If
    # near facts do as well with nothing else changed, their distance was the trouble.
    golden = first.name == NEUTRAL_REPLIES and 2 * sum(it.golden for it in evidence) > len(evidence)
    if (golden or first.name == WITHOUT_FILLER) and equals >= {REPEAT_FACTS, ONE_MESSAGE}:
        return "forgetting"
    if first.name == CONCAT and (
        2 * _echoes(evidence) >= len(evidence) or not evidence[0].trial.forkable
    ):
        return "own-mistakes"
    return first.cause or "unclear"


def _echoes(evidence: Sequence[Evidence]) -> int:
    return sum(2 * it.echoes > len(it.values.get(NEUTRAL_REPLIES, ())) for it in evidence)


def _is_wanting(name: str, evidence: Sequence[Evidence]) -> bool:
    """With most of an experiment unscored, its cause is neither shown nor ruled out."""
    planned = [it.values[name] for it in evidence if name in it.values]
    return 2 * sum(map(bool, planned)) < len(planned)


def _effects(evidence: Sequence[Evidence], alone: bool) -> Iterator[Effect]:
    loss = _difference(evidence, BASELINE, AGAIN, alone)
    for name, (change, cause, _) in EXPERIMENTS.items():
        means = [mean for it in evidence if (mean := it.mean(name)) is not None]
        effect = _difference(evidence, name, AGAIN, alone) if means else None
        if not (effect and loss):
            yield Effect(name=name, change=change, cause=cause, skipped=_why_not(name, evidence))
            continue
        recovered = effect.estimate / loss.estimate if loss.estimate > 0 else None
        yield Effect(
            name=name,
            change=change,
            cause=cause,
            failures=len(means),
            mean=fmean(means),
            effect=effect.estimate,
            low=None if name == AGAIN else effect.low,
            high=None if name == AGAIN else effect.high,
            recovered=recovered,
            cures=bool(cause) and effect.low > 0 and (recovered or 0) >= MOST,
        )


def _difference(
    evidence: Sequence[Evidence], name: str, control: str, alone: bool
) -> Interval | None:
    """Where an experiment has nothing to change, it is the conversation played again."""
    differences: list[tuple[object, float]] = []
    for it in evidence:
        new, old = (it.values.get(side, it.values[AGAIN]) for side in (name, control))
        if alone:
            plays = enumerate(zip(new, old, strict=False))
            differences += (((it.trial.id, at), a - b) for at, (a, b) in plays)
        elif new and old:
            differences.append((it.trial.failure.score.unit.cluster, fmean(new) - fmean(old)))
    return difference_interval(clustered(differences)) if differences else None


def _why_not(name: str, evidence: Sequence[Evidence]) -> str:
    if not evidence or any(name in it.values for it in evidence):
        return NOT_PLAYED
    if name == NEUTRAL_REPLIES and not evidence[0].trial.forkable:
        return "the agent keeps its own history"
    return "nothing to change"
