"""Corrections: for a lost conversation, a right reply to put in the place of the one that failed.

A conversation is lost if one of its scores falls short of its baseline's.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from msgspec.structs import replace

from manyturn.core.case import Case, Score
from manyturn.core.errors import Fault
from manyturn.core.messages import Flag, Message, Reply
from manyturn.core.table import group_by
from manyturn.core.transcript import Transcript, Turn
from manyturn.diagnosis.base import read_conversation
from manyturn.diagnosis.failures import Pairing, PlayedScore, groups
from manyturn.engine import suite_calls
from manyturn.engine.recorder import lacks_helper
from manyturn.engine.suite import Suite
from manyturn.store.reader import Reader

_BASELINE = "the baseline"


class Correction(NamedTuple):
    lost: PlayedScore
    turn: int
    """The index of the turn whose reply failed."""
    failed: Turn
    right: Turn
    """That turn with the right reply."""
    source: str
    """Where the reply comes from: the baseline, an experiment or the gold."""


@dataclass
class Corrections:
    by_job: dict[str, Correction] = field(default_factory=dict)
    uncorrected: int = 0
    """The lost conversations for which no right reply was found."""
    later_failures: int = 0
    """Scores that also fall short, in conversations that have a correction."""
    unfit_baselines: set[str] = field(default_factory=set)
    """The jobs of baselines that passed, but whose reply fails another check over turns."""

    def sources(self) -> Counter[str]:
        return Counter(correction.source for correction in self.by_job.values())


class _Candidate(NamedTuple):
    source: str
    turn: Turn
    earlier: Sequence[Turn]
    """The turns before it, in the conversation that it comes from."""


class _NoHelpers:
    """An `Ask` with no model, so that finding corrections costs nothing."""

    def has(self, role: str) -> bool:
        return False

    async def __call__(self, role: str, messages: Sequence[Message], **options: Any) -> Reply:
        raise Fault(lacks_helper(role))


async def find_corrections(suite: Suite[Any], store: Reader) -> Corrections:
    """For each lost conversation, its first failure that has a right reply."""
    paired = groups(store, lambda job: suite.is_under_test(job.setting))
    failures = [pairing for group in paired for pairing in group.failures()]
    found = Corrections()
    for job, pairings in group_by(failures, lambda pairing: pairing.tested.job.id).items():
        conversation = _LostConversation(suite, store, pairings[0].tested)
        order = {score.key: place for place, score in enumerate(conversation.scores)}
        for pairing in sorted(pairings, key=lambda pairing: order[pairing.tested.score.key]):
            if correction := await conversation.correct(pairing):
                found.by_job[job] = correction
                found.later_failures += len(pairings) - 1
                break
        else:
            found.uncorrected += 1
        found.unfit_baselines |= conversation.unfit_baselines
    return found


def last_judged(suite: Suite[Any], case: Case, transcript: Transcript, score: Score) -> int | None:
    """The index of the last turn whose reply a score grades, if the suite can tell."""
    focus = suite.focus(case, transcript, score)
    return max(focus.judged, default=None) if focus else None


class _LostConversation:
    def __init__(self, suite: Suite[Any], store: Reader, lost: PlayedScore) -> None:
        self._suite, self._store = suite, store
        self._case, self._transcript = self._read(lost)
        self.scores = store.scores(lost.job.id)
        self.unfit_baselines: set[str] = set()

    async def correct(self, pairing: Pairing) -> Correction | None:
        """Only the last judged turn is replaced. Before it, the user has not told everything."""
        lost, turns = pairing.tested, self._transcript.turns
        focus = self._suite.focus(self._case, self._transcript, lost.score)
        if Flag.OVERFLOW in lost.score.flags or not (focus and focus.judged):
            return None
        index = max(focus.judged)
        for candidate in self._candidates(pairing, index):
            right = turns[index].with_reply_of(candidate.turn)
            # A call that changed the state would not do the same in another state.
            writes = _changes([right]) and _changes(candidate.earlier) != _changes(turns[:index])
            if writes or right.all_rounds() == turns[index].all_rounds():
                continue
            value = await self._grade_in_place(lost.score, index, right)
            # If only a judge can tell, the reply's own full score stands for a single turn.
            if not (value == 1 or (value is None and len(focus.judged) == 1)):
                continue
            if not await self._fails_another_score(lost.score, index, right):
                return Correction(lost, index, turns[index], right, candidate.source)
            if candidate.source == _BASELINE:
                self.unfit_baselines.add(pairing.baseline.job.id)
        return None

    async def _fails_another_score(self, lost: Score, index: int, right: Turn) -> bool:
        """Whether another score that grades this turn falls short, as an `overall` check may."""
        for score in self.scores:
            focus = self._suite.focus(self._case, self._transcript, score)
            if score.key == lost.key or not (focus and index in focus.judged):
                continue
            if await self._grade_in_place(score, index, right) not in (1, None):
                return True
        return False

    def _candidates(self, pairing: Pairing, index: int) -> Iterator[_Candidate]:
        """The replies that got a full score elsewhere, and then the gold."""
        lost, baseline = pairing
        if baseline.value == 1:
            case, transcript = self._read(baseline)
            if (at := last_judged(self._suite, case, transcript, baseline.score)) is not None:
                yield _Candidate(_BASELINE, transcript.turns[at], transcript.turns[:at])
        for job, score in self._store.experiments_on(lost.job.id):
            if score.value == 1 and score.key == lost.score.key:
                *earlier, last = self._store.transcript(job.id).turns
                yield _Candidate("an experiment", last, earlier)
        *earlier, failed = self._transcript.turns[: index + 1]
        gold = self._suite.gold_reply(self._case, earlier, failed.gold)
        if gold and not self._suite.gold_calls(self._case, earlier):
            yield _Candidate("the gold", Turn(user=failed.user, reply=gold), earlier)

    async def _grade_in_place(self, score: Score, index: int, right: Turn) -> float | None:
        turns = self._transcript.turns
        edited = replace(self._transcript, turns=(*turns[:index], right, *turns[index + 1 :]))
        try:
            scores = await suite_calls.grade(
                self._suite, self._case, edited, _NoHelpers(), only=score
            )
        except Fault:
            return None
        return scores[0].value if scores else 0.0

    def _read(self, played: PlayedScore) -> tuple[Case, Transcript]:
        return read_conversation(self._suite, self._store, played.job.id, played.job.case)


def _changes(turns: Sequence[Turn]) -> list[str]:
    return [call.changes for turn in turns for call in turn.tool_calls if call.changes]
