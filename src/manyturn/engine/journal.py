"""All that a running job may do to the store. It is async, so it can live in another process."""

import asyncio
import sqlite3
from collections.abc import Callable, Sequence
from typing import ParamSpec, Protocol, TypeVar

from manyturn.core.case import Score
from manyturn.core.job import DECISION, Status, Step
from manyturn.core.transcript import Transcript, Turn
from manyturn.store.writer import Writer

P = ParamSpec("P")
T = TypeVar("T")


class Journal(Protocol):
    async def replayable(self, job: str) -> list[tuple[int, Step]]: ...

    async def transcript(self, job: str) -> Transcript: ...

    async def record(self, job: str, step: Step) -> int:
        """Returns the step's id. Any step but a decision is committed by then."""

    async def put_system(self, job: str, text: str) -> None: ...

    async def put_turn(self, job: str, number: int, turn: Turn) -> None: ...

    async def end_play(self, job: str, transcript: Transcript) -> None: ...

    async def abandon(self, job: str) -> None: ...

    async def settle(
        self, job: str, status: Status, scores: Sequence[Score], fault: str | None
    ) -> None: ...


class LocalJournal:
    """Writes in the event loop itself, since a commit takes less time than a hop to a thread.

    Only an outside effect and the end of a job wait for a commit. The rest can be derived again
    by replay, so it is saved with the next commit.
    """

    def __init__(self, store: Writer) -> None:
        self._store = store
        self._broken: sqlite3.OperationalError | None = None
        self._commits = 0

    async def replayable(self, job: str) -> list[tuple[int, Step]]:
        return self._store.replayable(job)

    async def transcript(self, job: str) -> Transcript:
        return self._store.transcript(job)

    async def record(self, job: str, step: Step) -> int:
        step_id = self._write(self._store.add_step, job, step)
        if step.role != DECISION:
            await self._commit()
        return step_id

    async def put_system(self, job: str, text: str) -> None:
        self._write(self._store.put_system, job, text)

    async def put_turn(self, job: str, number: int, turn: Turn) -> None:
        self._write(self._store.put_turn, job, number, turn)

    async def end_play(self, job: str, transcript: Transcript) -> None:
        self._write(self._store.end_play, job, transcript)
        await self._commit()

    async def abandon(self, job: str) -> None:
        self._write(self._store.abandon, job)

    async def settle(
        self, job: str, status: Status, scores: Sequence[Score], fault: str | None
    ) -> None:
        self._write(self._store.settle, job, status, scores, fault)
        await self._commit()

    async def _commit(self) -> None:
        """Replies that arrive together share one commit: the first to wake makes it for all."""
        before = self._commits
        try:
            await asyncio.sleep(0)
        finally:
            if self._commits == before:
                self._write(self._store.commit)
                self._commits += 1

    def _write(self, change: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        # A failed write undoes other jobs' uncommitted turns too, so none of them may go on.
        if self._broken:
            raise self._broken
        try:
            return change(*args, **kwargs)
        except sqlite3.OperationalError as error:
            self._broken = error
            raise
