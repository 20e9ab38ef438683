"""What `fix` found, and how the winner's held-out scores are compared with the control's."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

import msgspec
from msgspec import Struct

from manyturn.core.case import Score
from manyturn.core.job import FIX_JOB, FIX_RESULT
from manyturn.core.messages import Reply
from manyturn.core.table import collect, group_by
from manyturn.diagnosis.fix.candidates import ChangeAgent, Skipped
from manyturn.stats.intervals import clustered, difference_interval, share_interval
from manyturn.stats.pairing import Baselines, falls_short
from manyturn.store.ledger import Spending
from manyturn.store.reader import Entry, Reader

MOST_LACKING = 0.2
"""The share of the control's scores that the winner may lack, and still be called a fix."""


class Candidate(Struct, frozen=True, kw_only=True):
    """How one change did in the search. These scores chose the winner, so they flatter it."""

    policy: str
    system: str | None
    conversations: int
    mean: float | None
    unscored: int
    cause: str | None
    """Why the first unscored one has no score."""


class Broken(Struct, frozen=True, kw_only=True):
    """A held-out score that fell short of the control's."""

    case: str
    setting: str
    turn: int | None
    reason: str


class Confirmation(Struct, frozen=True, kw_only=True):
    """The search's winner against the unchanged agent, both played afresh on held-out cases."""

    policy: str
    system: str | None
    gain: float
    low: float
    high: float
    broke: int
    """The cases with a score that fell."""
    cured: int
    """The cases with a score that rose."""
    cases: int
    before: float
    after: float
    recovered: float | None
    """The gain as a share of the gap from the baseline, if that gap is beyond noise."""
    tokens: float | None
    """The relative change in the agent's tokens for a conversation, as `cost` is in its cost."""
    cost: float | None
    lacking: float
    """The share of the control's scores that the winner lacks."""
    broken: list[Broken]
    by_conversation: bool = False
    """Each conversation counts by its lowest score, in `before`, `after` and the gain."""

    @property
    def holds(self) -> bool:
        return self.low > 0 and self.lacking <= MOST_LACKING


class Fix(Struct, frozen=True, kw_only=True):
    best: Confirmation | None
    """The winner, if its gain held up."""
    tried: int
    calls: int
    """The calls of every `fix` on this run so far, helpers included."""
    agent: str
    stateful: bool
    failures: int
    """The run's conversations that have a score below full marks."""
    winner: Confirmation | None
    """The winner, whether or not its gain held up."""
    candidates: list[Candidate]
    skipped: list[Skipped]
    unscored: list[str]
    """The cause of each held-out score that is missing."""
    spending: list[Spending]
    complete: bool


class Played(NamedTuple):
    """One side's held-out trials."""

    scores: Mapping[Entry, Sequence[Score]]
    """For each recorded score, those of its trials that have a value."""
    replies: Sequence[Reply]
    """The agent's replies, and those to its policy."""


class _Outcome(NamedTuple):
    """One score or conversation: under the control, under the winner and in the baseline."""

    cluster: str
    before: float
    after: float
    baseline: float | None


def confirm(
    edit: ChangeAgent,
    control: Played,
    winner: Played,
    baselines: Baselines[Entry],
    by_conversation: bool,
) -> Confirmation | None:
    """The comparison, over the scores that both sides have. None if they share none.

    With `by_conversation`, a conversation counts by its lowest score. The many turns that pass
    either way then do not hide the cure of the one that failed.
    """
    before, after = (
        {entry: fmean(score.value or 0 for score in own) for entry, own in side.items() if own}
        for side in (control.scores, winner.scores)
    )
    if not (shared := [entry for entry in before if entry in after]):
        return None
    units = group_by(shared, lambda entry: entry.job if by_conversation else entry).values()
    outcomes = [
        _Outcome(
            own[0].unit.cluster,
            min(before[entry] for entry in own),
            min(after[entry] for entry in own),
            min((fmean(values) for e in own if (values := baselines.values(e))), default=None),
        )
        for own in units
    ]
    gain = difference_interval(clustered((one.cluster, one.after - one.before) for one in outcomes))
    of_the_gap = collect(
        (one.cluster, (one.after - one.before, one.baseline - one.before))
        for one in outcomes
        if one.baseline is not None
    )
    share = share_interval(list(of_the_gap.values())) if of_the_gap else None
    broken = [
        Broken(
            case=entry.unit.case,
            setting=entry.setting,
            turn=entry.unit.turn,
            reason=min(winner.scores[entry], key=lambda score: score.value or 0).reason,
        )
        for entry in shared
        if falls_short(after[entry], before[entry])
    ]
    old, new = _effort(control.replies), _effort(winner.replies)
    tokens, cost = (b / a - 1 if a and b else None for a, b in zip(old, new, strict=True))
    return Confirmation(
        policy=edit.policy,
        system=edit.system,
        gain=gain.estimate,
        low=gain.low,
        high=gain.high,
        broke=len({one.case for one in broken}),
        cured=len({e.unit.case for e in shared if falls_short(before[e], after[e])}),
        cases=len({entry.unit.case for entry in shared}),
        before=fmean(one.before for one in outcomes),
        after=fmean(one.after for one in outcomes),
        recovered=share.estimate if share else None,
        tokens=tokens,
        cost=cost,
        lacking=1 - len(shared) / len(before),
        broken=broken,
        by_conversation=by_conversation,
    )


def _effort(replies: Sequence[Reply]) -> tuple[float, float]:
    """The tokens and the cost of these replies. Either is 0 if it is unknown."""
    tokens = sum(reply.usage.input + reply.usage.output for reply in replies if reply.usage)
    return tokens, sum(reply.cost or 0 for reply in replies)


def stored_fixes(store: Reader) -> list[Fix]:
    """The latest result for each agent. A rescore clears them."""
    steps = (step for _, step in store.steps(FIX_JOB) if step.role == FIX_RESULT)
    fixes = (msgspec.convert(step.result, Fix) for step in steps)
    return list({fix.agent: fix for fix in fixes}.values())
