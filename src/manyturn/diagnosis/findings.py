"""Reads the stored experiments on a group's failures, and concludes on one cause."""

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
from manyturn.diagnosis.suite import ECHOED, FAILURE, FROM_THE_START, GOLDEN, FailedCase
from manyturn.stats.intervals import Interval, clustered, difference_interval
from manyturn.store.reader import Reader

MOST = 0.5
"""The share of the loss that an experiment must win back to count as a cure."""
_FEWEST_PLAYS = 20
"""Plays of each control that are needed before a loss that does not recur is called noise."""
_SLIGHT = 0.15
"""If the run's gap is beyond chance, `noise` needs less than this share of the loss to recur."""
_AS_WELL = 0.8
"""The share of one cure's effect at which another counts as its equal."""
NOT_PLAYED = "not played"


@dataclass
class Evidence:
    """The results of all experiments on one failure."""

    case: FailedCase
    values: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    """Scores by experiment. One that does not apply is absent, and an unscored one is empty."""
    from_the_start: int = 0
    echoes: int = 0
    showed_gold: bool = False

    def mean(self, experiment: str) -> float | None:
        return fmean(values) if (values := self.values.get(experiment)) else None

    def bisect(self) -> int | str | None:
        """The turn after which one message with everything no longer rescues the conversation.

        Until that is known, returns the name of the next experiment. None means no such turn.
        """
        cuts = self.case.cuts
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
        """Whether its mean is at least halfway from the failure's score to the baseline's."""
        ends = (end.score.value or 0.0 for end in (self.case.failure, self.case.baseline))
        mean = self.mean(experiment)
        return None if mean is None else mean >= fmean(ends)


def gather(store: Reader) -> dict[str, Evidence]:
    """The stored evidence, by the id of the failed case."""
    found: dict[str, Evidence] = {}
    for state, (score, *_) in store.scored_jobs(Purpose.EXPERIMENT):
        if not (name := state.job.case).startswith(FAILURE):  # It belongs to another search.
            continue
        if name not in found:
            found[name] = Evidence(msgspec.convert(store.case(name), FailedCase))
        found[name].values[state.job.setting] += [] if score.value is None else [score.value]
        found[name].from_the_start += score.details.get(FROM_THE_START, 0)
        found[name].echoes += score.details.get(ECHOED, 0)
        found[name].showed_gold |= score.details.get(GOLDEN, False)
    return found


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
    """The first turn after which one message with everything no longer rescues the conversation."""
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
    """Failures in which the agent copies an earlier reply, even one put in place of its own."""
    alone: bool
    """The finding is about one conversation."""
    stateful: bool
    imported: bool = False
    settings: list[str]
    example: str
    """The id of one failed conversation."""
    experiments: list[Effect]
    turning_points: list[TurningPoint]


def conclude(group: Group, evidence: Sequence[Evidence], alone: bool = False) -> Finding:
    """A group's finding. With `alone` it is about one conversation, and repeats are the sample."""
    # Only a failure whose two controls are both scored can be compared.
    controlled = [
        tried for tried in evidence if None not in (tried.mean(AGAIN), tried.mean(BASELINE))
    ]
    effects = list(_effects(controlled, alone))
    seeming = [effect for effect in effects if effect.seems_to_cure]
    by_name = {effect.name: effect for effect in effects}
    cause = _cause(group, controlled, by_name, alone) if controlled else "unclear"
    failures = group.failures()
    example = failures[0].tested
    return Finding(
        agent=group.agent,
        task=group.task,
        cause=cause,
        suspect=_blamed(seeming, controlled) if seeming and cause == "unclear" else None,
        pairs=len(group.pairs),
        failures=len(failures),
        reversals=group.reversals(),
        overflows=group.overflows(),
        diagnosed=len(controlled),
        echoes=_echoes(controlled),
        alone=alone,
        stateful=any(not tried.case.forkable for tried in evidence),
        settings=list(dict.fromkeys(pair.tested.job.setting for pair in failures)),
        imported=group.imported,
        example=example.score.unit.cluster if group.imported else example.job.id,
        experiments=effects,
        turning_points=[
            TurningPoint(case.failure.job, case.failure.score.case, turn, case.cuts[-1] + 1)
            for case, turn in ((tried.case, tried.bisect()) for tried in controlled)
            if isinstance(turn, int)
        ],
    )


def _cause(
    group: Group, evidence: Sequence[Evidence], effects: dict[str, Effect], alone: bool
) -> Cause:
    """Rules out chance, and then takes the first cure. `docs/diagnosis.md` lists the steps."""
    loss = effects[BASELINE]
    assert loss.effect is not None and loss.low is not None
    gap = group.gap()
    # At temperature 0 a chance failure recurs in every play, so only reversals show the noise.
    if not alone and gap.high >= 0 and group.reversals() >= max(2, len(group.failures()) / 2):
        return "noise"
    if loss.low <= 0:
        pairs = ((tried.case.baseline.score, tried.case.failure.score) for tried in evidence)
        seen = fmean((baseline.value or 0) - (failure.value or 0) for baseline, failure in pairs)
        plays = sum(len(tried.values[AGAIN]) for tried in evidence)
        faded = loss.effect < (_SLIGHT if gap.high < 0 and not alone else MOST) * seen
        # Failures may plainly recur, even if they are too few to support a claim about the task.
        by_play = _difference(evidence, BASELINE, AGAIN, alone=True)
        gone = faded and plays >= _FEWEST_PLAYS and by_play and by_play.low <= 0
        return "noise" if gone else "unclear"
    if any(_is_mostly_unscored(name, evidence) for name in effects):
        return "unclear"
    if cures := [effect for effect in effects.values() if effect.cures]:
        # If only a new session cures a bot, its own replies may be to blame, which is untested.
        ambiguous = cures[0].name == CONCAT and not evidence[0].case.forkable
        return "unclear" if ambiguous else _blamed(cures, evidence)
    shortfall = _difference(evidence, BASELINE, CONCAT, alone)
    shares = [effect.recovered or 0 for effect in effects.values() if effect.cause]
    return "wording" if shortfall and shortfall.low > 0 and max(shares) < MOST else "unclear"


def _blamed(cures: Sequence[Effect], evidence: Sequence[Evidence]) -> Cause:
    """The first cure's cause, unless the others show that it cured for another reason."""
    first = cures[0]
    equals = {cure.name for cure in cures if (cure.effect or 0) >= _AS_WELL * (first.effect or 0)}
    # Removing filler also brings the facts near, and so do gold replies, which restate them. If
    # near facts do as well with nothing else changed, their distance was the trouble.
    mostly_gold = 2 * sum(tried.showed_gold for tried in evidence) > len(evidence)
    by_gold = first.name == NEUTRAL_REPLIES and mostly_gold
    if (by_gold or first.name == WITHOUT_FILLER) and equals >= {REPEAT_FACTS, ONE_MESSAGE}:
        return "forgetting"
    if first.name == CONCAT and (
        2 * _echoes(evidence) >= len(evidence) or not evidence[0].case.forkable
    ):
        return "own-mistakes"
    return first.cause or "unclear"


def _echoes(evidence: Sequence[Evidence]) -> int:
    """The failures in most of whose plays the agent copied a replaced reply."""
    return sum(2 * tried.echoes > len(tried.values.get(NEUTRAL_REPLIES, ())) for tried in evidence)


def _is_mostly_unscored(name: str, evidence: Sequence[Evidence]) -> bool:
    """Whether most of an experiment is unscored, so its cause is neither shown nor ruled out."""
    planned = [tried.values[name] for tried in evidence if name in tried.values]
    return 2 * sum(map(bool, planned)) < len(planned)


def _effects(evidence: Sequence[Evidence], alone: bool) -> Iterator[Effect]:
    loss = _difference(evidence, BASELINE, AGAIN, alone)
    for name, (change, cause, _) in EXPERIMENTS.items():
        means = [mean for tried in evidence if (mean := tried.mean(name)) is not None]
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
    """An experiment's gain over a control. Where one had nothing to change, `again` stands in."""
    differences: list[tuple[object, float]] = []
    for tried in evidence:
        new, old = (tried.values.get(side, tried.values[AGAIN]) for side in (name, control))
        if alone:
            plays = enumerate(zip(new, old, strict=False))
            differences += (((tried.case.id, at), a - b) for at, (a, b) in plays)
        elif new and old:
            differences.append((tried.case.failure.score.unit.cluster, fmean(new) - fmean(old)))
    return difference_interval(clustered(differences)) if differences else None


def _why_not(name: str, evidence: Sequence[Evidence]) -> str:
    if not evidence or any(name in tried.values for tried in evidence):
        return NOT_PLAYED
    if name == NEUTRAL_REPLIES and not evidence[0].case.forkable:
        return "the agent or a real database keeps its own history"
    return "nothing to change"
