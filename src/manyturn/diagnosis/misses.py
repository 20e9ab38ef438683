"""A question about a stored history that was missed, and the experiments on it, as a suite."""

import functools
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from manyturn.agents.policies.search import Bm25
from manyturn.core.case import Case, Score, Verdict
from manyturn.core.evidence import TurnFinder, is_whole_in
from manyturn.core.hashing import digest
from manyturn.core.memory import Entry, Recalled
from manyturn.core.messages import Flag
from manyturn.core.transcript import Transcript, Turn
from manyturn.diagnosis.base import DiagnosisSuite
from manyturn.diagnosis.experiments import AGAIN
from manyturn.diagnosis.failures import PlayedScore
from manyturn.engine import suite_calls
from manyturn.engine.chat import Chat
from manyturn.engine.scoring import ScorePlan
from manyturn.engine.suite import Suite
from manyturn.graders.checks.base import CheckContext
from manyturn.store.reader import Reader

RETURNED, STORED = "returned", "stored"
"""Experiments: the model is shown only the returned, or stored, texts most like the evidence."""

_CLOSEST = 4
"""How many texts stand for an evidence turn that no text holds whole."""
_CACHED_CONVERSATIONS = 16


class MissedCase(Case, frozen=True, kw_only=True):
    job: str
    history: str
    """The id of the case that the job played."""
    score: Score
    turn: int
    said: str
    """The `turn_digest` of the question's turn."""
    question: str
    reply: str
    evidence: list[Entry]
    stored: list[str] | None
    """The stored texts that are most like the evidence. None if there is no `memories()`."""
    returned: list[str] | None
    """The same of the texts in the prompt. None if the agent keeps its own history."""
    in_prompt: bool = False
    """Its evidence recall is 100%."""
    why_unlisted: str = ""
    """Why `stored` is None, and what to do about that."""

    def shown_in(self, experiment: str) -> list[str] | None:
        return self.stored if experiment == STORED else self.returned

    def is_whole_in(self, experiment: str) -> bool:
        """Whether its texts hold each evidence turn with its speaker and time, word for word."""
        texts = self.shown_in(experiment) or ()
        return all(any(is_whole_in(text, entry) for text in texts) for entry in self.evidence)

    def experiments(self) -> list[str]:
        """The experiments worth playing. One with all the evidence would repeat the baseline."""
        unsettled = [] if self.is_whole_in(RETURNED) else [RETURNED, STORED]
        useful = (name for name in unsettled if self.shown_in(name) and not self.is_whole_in(name))
        return [AGAIN, *useful]


def turn_digest(turn: Turn) -> str:
    """Changes if the question is played again with another result."""
    recalled = turn.engine_notes.recalled or Recalled()
    return digest(turn.user, turn.reply, recalled.texts, recalled.spans).hex()[:20]


class _Line(Entry, frozen=True, kw_only=True):
    """A text that goes into the prompt as it is."""

    def __str__(self) -> str:
        return self.text


class MissSuite(DiagnosisSuite[MissedCase]):
    """Asks a missed question again with other texts. It never calls the memory system."""

    case_type = MissedCase
    settings = (AGAIN, RETURNED, STORED)
    baseline = AGAIN

    def __init__(self, suite: Suite[Any], store: Reader) -> None:
        super().__init__(suite, store, _CACHED_CONVERSATIONS)
        self._indexes: dict[tuple[str, ...], Bm25] = {}
        self._latest: tuple[str, TurnFinder] | None = None

    async def missed_case(self, missed: PlayedScore) -> MissedCase | None:
        """The miss as a case, or None if it has no evidence, or overflowed the context."""
        job, score = missed
        case, transcript = self._original(job.id, job.case)
        source = self._suite.stored_evidence(case, score)
        focus = self._suite.focus(case, transcript, score)
        if not (source and focus and focus.judged) or Flag.OVERFLOW in score.flags:
            return None
        index = focus.judged[-1]
        turn, memories = transcript.turns[index], transcript.memories(index)
        shown, evidence = _shown(turn, source.history), source.evidence
        finder, recalled = self._finder(job.id, source.history), turn.engine_notes.recalled
        return MissedCase(
            id=f"miss {digest(job.id, score.key, turn_digest(turn)).hex()[:20]}",
            task=score.task,
            job=job.id,
            history=job.case,
            score=replace(score, flags=(), answer=None, details={}),
            turn=index,
            said=turn_digest(turn),
            question=turn.user,
            reply=turn.reply,
            evidence=list(evidence),
            stored=None if memories is None else await self._closest(memories, evidence, finder),
            returned=None if shown is None else await self._closest(shown, evidence, finder),
            in_prompt=bool(recalled and evidence and finder.recall(evidence, recalled) == 1),
            why_unlisted=_why_unlisted(turn) if memories is None else "",
        )

    def _finder(self, job: str, history: Sequence[Entry]) -> TurnFinder:
        if self._latest is None or self._latest[0] != job:
            self._latest = job, TurnFinder(history)
        return self._latest[1]

    async def _closest(
        self, texts: Sequence[str], evidence: Sequence[Entry], finder: TurnFinder
    ) -> list[str]:
        """For each evidence turn, the text that has it whole, or else the few most like it."""
        chosen: set[int] = set()
        for entry in evidence:
            holders = [at for at, text in enumerate(texts) if finder.holds(text, entry)]
            whole = next((at for at in holders if is_whole_in(texts[at], entry)), None)
            if whole is not None:
                chosen.add(whole)
            elif len(texts) <= _CLOSEST:
                chosen.update(range(len(texts)))
            else:
                index = await self._index(texts)
                chosen.update(holders[:1], await index.rank(entry.text, _CLOSEST))
        return [texts[at] for at in sorted(chosen)]

    async def _index(self, texts: Sequence[str]) -> Bm25:
        if (key := tuple(texts)) not in self._indexes:
            await self._indexes.setdefault(key, Bm25()).add(texts)
        return self._indexes[key]

    async def play(self, case: MissedCase, chat: Chat) -> None:
        original, transcript = self._original(case.job, case.history)
        source = self._suite.stored_evidence(original, case.score)
        assert source
        texts = case.shown_in(chat.setting)
        if chat.setting == AGAIN:
            texts = _shown(transcript.turns[case.turn], source.history)
        await chat.instruct(transcript.system or "", needed=True)
        # What an agent with its own memory recalled cannot be shown again, but the evidence can.
        lines = [_Line(id="", speaker="", text=text) for text in texts or ()]
        await chat.query(case.question, entries=case.evidence if texts is None else lines)

    def plan_scores(self, case: MissedCase, transcript: Transcript) -> list[ScorePlan]:
        grade = functools.partial(self._grade_in_place, case)
        return [ScorePlan(transcript.turns[-1:], [grade], case.score)]

    async def _grade_in_place(self, case: MissedCase, context: CheckContext) -> Verdict:
        """The run's own suite grades the recorded conversation, with the new reply put in."""
        original, recorded = self._original(case.job, case.history)
        turns = list(recorded.turns)
        turns[case.turn] = replace(context.last, case=turns[case.turn].case)
        edited = replace(recorded, turns=tuple(turns))
        (score,) = await suite_calls.grade(self._suite, original, edited, context.ask, case.score)
        return Verdict(score.value, score.reason, score.flags, {}, score.answer)


def _shown(turn: Turn, history: Sequence[Entry]) -> list[str] | None:
    """The texts that the turn's prompt held."""
    if (recalled := turn.engine_notes.recalled) is None:
        return None
    return [
        *recalled.texts,
        *(str(entry) for span in recalled.spans for entry in history[slice(*span)]),
    ]


def _why_unlisted(turn: Turn) -> str:
    if (recalled := turn.engine_notes.recalled) is None:
        return ""
    if recalled.search_seconds is None:
        return (
            "This policy has no separate steps of storing and searching, so look at what it "
            "leaves out of the prompt."
        )
    return (
        "What was stored cannot be seen: either `memories()` failed, which the run warned of, or "
        "the system has no such method."
    )
