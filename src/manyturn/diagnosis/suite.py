"""Experiments as jobs: a suite whose cases are a run's failures, graded by that run's own suite."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from manyturn.core.case import Case, Score
from manyturn.core.hashing import digest
from manyturn.core.job import Job, Purpose, job_id
from manyturn.core.messages import Flag
from manyturn.core.model import Ask
from manyturn.core.transcript import Round, Transcript
from manyturn.diagnosis.experiments import BASELINE, NEUTRAL_REPLIES, Move, Scene, moves_of
from manyturn.diagnosis.failures import Pairing, Played
from manyturn.engine.chat import Chat
from manyturn.engine.suite import Suite
from manyturn.graders.verdict import OVERFLOWED
from manyturn.store.reader import Reader

FROM_THE_START = "from_the_start"
"""In a score's details: the calls that its experiment would take with no turn reused."""
ECHOED = "echoed"
"""In a score's details: the agent copied a reply that was put in the place of its own."""
GOLDEN = "golden"
"""In a score's details: gold replies stood in the place of the agent's own."""
_OF = "of"
_OF_A_REPLY = ("reply", "tool_calls", "rounds", "flags", "latency")
_SCENES_AT_HAND = 64


class Subject(Struct, frozen=True):
    job: str
    case: str
    score: Score


class Trial(Case, frozen=True, kw_only=True):
    agent: str
    forkable: bool
    failure: Subject
    baseline: Subject
    said: str
    """A digest of the failed conversation, which a gate may have played again since."""
    cuts: list[int]

    def subject(self, experiment: str) -> Subject:
        return self.baseline if experiment == BASELINE else self.failure


class Trials(Suite[Trial]):
    name = "diagnosis"
    case_type = Trial
    settings = default_settings = ()
    baseline = BASELINE

    def __init__(self, suite: Suite[Any], store: Reader) -> None:
        self._suite, self._store = suite, store
        super().__init__(suite.config)
        self.grading_roles = suite.grading_roles
        self._recorded = functools.lru_cache(_SCENES_AT_HAND)(self._read)

    def default_prompts(self) -> Mapping[str, str]:
        return self._suite.prompts

    def load(self) -> list[Trial]:
        return []

    def trial(self, pairing: Pairing, forkable: bool) -> Trial | None:
        """None for a conversation that cannot be said again as it stands."""
        failure, baseline = map(_subject, pairing)
        scene = self._scene(failure)
        if not (scene and self._scene(baseline)) or Flag.OVERFLOW in pairing.tested.score.flags:
            return None
        said = scene.transcript.text_digest()
        return Trial(
            id=f"failure {digest(failure.job, failure.score.unit, said).hex()[:20]}",
            task=failure.score.task,
            agent=pairing.tested.job.agent or "",
            forkable=forkable,
            failure=failure,
            baseline=baseline,
            said=said,
            cuts=scene.cuts(),
        )

    def jobs(self, trial: Trial, experiment: str, repeats: int) -> Iterator[Job]:
        """No job, if the experiment would change nothing or the agent does not allow it."""
        subject = trial.subject(experiment)
        scene = self._scene(subject)
        moves = moves_of(experiment, scene) if scene else None
        if scene and moves and (trial.forkable or experiment != NEUTRAL_REPLIES):
            for repeat in range(1, repeats + 1):
                yield Job(
                    id=job_id(trial.agent, trial.id, experiment, repeat),
                    case=trial.id,
                    setting=experiment,
                    agent=trial.agent,
                    repeat=repeat,
                    purpose=Purpose.EXPERIMENT,
                    parent=subject.job,
                    fork=scene.reused(moves) if trial.forkable else 0,
                )

    def shows_gold(self, case: Trial, setting: str) -> bool:
        return case.forkable

    async def play(self, case: Trial, chat: Chat) -> None:
        scene, moves = self._script(case, chat.setting)
        reused = scene.reused(moves)
        await chat.instruct(scene.transcript.system or "", needed=scene.focus.needs_system)
        for at, move in enumerate(moves):
            turn, notes = move.turn, {_OF: move.of}
            chat.time = turn.time
            if move.afresh:
                await chat.start_over()
            if move.live or not case.forkable or (at < reused and not turn.inserted):
                tools = scene.focus.tools if turn.kind != "filler" else ()
                await chat.say(
                    turn.user,
                    kind=turn.kind,
                    case=turn.case,
                    gold=move.shown,
                    notes=notes,
                    tools=tools,
                )
            else:
                kept = turn.with_rounds([Round(text=move.shown)]) if move.shown else turn
                await chat.adopt(kept, notes)

    async def grade(self, case: Trial, transcript: Transcript, ask: Ask) -> list[Score]:
        """The recorded conversation with the new replies in it is what the suite grades."""
        subject = case.subject(transcript.setting)
        original, recorded = self._recorded(subject.job, subject.case)
        turns = list(recorded.turns)
        for new in transcript.turns:
            if (at := new.notes[_OF]) is not None:
                answer = {name: getattr(new, name) for name in _OF_A_REPLY}
                turns[at] = replace(turns[at], **answer)
        if transcript.stop == Flag.OVERFLOW:
            score = replace(subject.score, value=0.0, reason=OVERFLOWED.reason)
        else:
            mended = replace(recorded, turns=tuple(turns))
            score = await self._suite.grade_one(original, mended, ask, subject.score)
        scene, moves = self._script(case, transcript.setting)
        details = {FROM_THE_START: sum(not it.turn.inserted for it in moves)}
        if transcript.setting == NEUTRAL_REPLIES and len(transcript.turns) == len(moves):
            details[ECHOED] = scene.is_echoed(moves, transcript.turns[-1].reply)
            details[GOLDEN] = any(it.turn.gold and not it.turn.inserted for it in moves[:-1])
        return [replace(score, details=details)]

    def _script(self, trial: Trial, experiment: str) -> tuple[Scene, Sequence[Move]]:
        scene = self._scene(trial.subject(experiment))
        assert scene
        return scene, moves_of(experiment, scene) or ()

    def _scene(self, subject: Subject) -> Scene | None:
        case, transcript = self._recorded(subject.job, subject.case)
        focus = self._suite.focus(case, transcript, subject.score)
        return Scene(transcript, focus) if focus and focus.judged else None

    def _read(self, job: str, case: str) -> tuple[Case, Transcript]:
        return self._suite.restore(self._store.case(case)), self._store.transcript(job)


def _subject(played: Played) -> Subject:
    return Subject(played.job.id, played.job.case, replace(played.score, details={}))
