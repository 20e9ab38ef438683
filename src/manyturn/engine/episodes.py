"""An episode: one job that is played step by step, with its caller as the agent."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from manyturn.agents.participants import Agent, Participants
from manyturn.core.case import Case, Score
from manyturn.core.job import Job, Status, Step
from manyturn.core.messages import Reply, Request, Usage
from manyturn.core.model import Model
from manyturn.core.transcript import Transcript, Turn
from manyturn.engine.job_runner import JobResult, JobRunner
from manyturn.engine.meter import Meter
from manyturn.engine.suite import Suite


class Caller(Model):
    """A model that waits until the episode's caller gives each reply."""

    label = "caller"

    def __init__(self) -> None:
        self.identity = {"name": self.label}
        self.requests: asyncio.Queue[Request | None] = asyncio.Queue()
        """None follows the last request."""
        self.replies: asyncio.Queue[Reply] = asyncio.Queue()

    def price(self, usage: Usage) -> float:
        return 0.0

    async def complete(self, request: Request) -> Reply:
        self.requests.put_nowait(request)
        return await self.replies.get()


class Episode:
    """It begins to play when it is made, which must be inside an event loop."""

    def __init__(
        self, suite: Suite[Any], participants: Participants, meter: Meter, job: Job, case: Case
    ) -> None:
        self._caller, self._journal = Caller(), _MemoryJournal(job.setting)
        agent: Agent = replace(participants.agents[job.agent or ""], model=self._caller)
        own = Participants({agent.label: agent}, participants.helpers)
        runner = JobRunner(suite, own, self._journal, meter)
        self._playing = asyncio.create_task(runner.run_job(job, case, Status.PENDING))
        self._playing.add_done_callback(lambda _: self._caller.requests.put_nowait(None))

    @property
    def transcript(self) -> Transcript:
        """The whole conversation, once it has been played to its end."""
        return self._journal.played

    async def advance(self, reply: Reply | None = None) -> Request | JobResult:
        """Gives the reply to the latest request, and waits for the next one or for the scores."""
        if reply:
            self._caller.replies.put_nowait(reply)
        return await self._caller.requests.get() or self._playing.result()

    def cancel(self) -> None:
        self._playing.cancel()

    async def close(self) -> None:
        """Cancels the episode, and waits until its environment and policy are closed."""
        self.cancel()
        await asyncio.wait([self._playing])


class _MemoryJournal:
    """A `Journal` for one job, with no store. Grading replays its steps, as it does in a run."""

    def __init__(self, setting: str) -> None:
        self.played = Transcript(setting=setting)
        self._steps: list[tuple[int, Step]] = []

    async def replayable(self, job: str) -> list[tuple[int, Step]]:
        return list(self._steps)

    async def transcript(self, job: str) -> Transcript:
        return self.played

    async def record(self, job: str, step: Step) -> int:
        self._steps.append((len(self._steps) + 1, step))
        return len(self._steps)

    async def put_system(self, job: str, text: str) -> None:
        pass

    async def put_turn(self, job: str, number: int, turn: Turn) -> None:
        pass

    async def end_play(self, job: str, transcript: Transcript) -> None:
        self.played = transcript

    async def abandon(self, job: str) -> None:
        self._steps.clear()

    async def settle(
        self, job: str, status: Status, scores: Sequence[Score], fault: str | None
    ) -> None:
        pass
