"""Interleaves tests in one conversation, and fills the gaps between their lines."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from msgspec import Struct

from manyturn.core.hashing import seeded
from manyturn.core.tokens import count_tokens
from manyturn.core.transcript import Turn
from manyturn.engine.chat import Chat
from manyturn.suites import filler
from manyturn.suites.memory.scenario import Scenario
from manyturn.suites.memory.script import Line, MemoryTest, Wait

OPENING = (
    "This is a test of your memory. I will tell you many things, on many subjects, and ask about "
    "some of them much later. Keep every reply as short as you can."
)

_SECONDS_A_TURN = 5
_CALLBACK_FILLER = 100
"""The tokens in a turn of filler, while a test waits for its callback."""


class EndNotes(Struct, frozen=True, omit_defaults=True):
    ended: list[str] = []
    """The tests that ended just before this turn."""


@dataclass(frozen=True)
class SchedulerConfig:
    scenario_of: Callable[[MemoryTest], Scenario]
    incompatible: Sequence[Sequence[str]]
    trivia: filler.Trivia
    longest_filler: int
    answer_filler: bool
    seed: int


class Scheduler:
    def __init__(self, chat: Chat, span: int | None, config: SchedulerConfig) -> None:
        """With no span, a test waits only for time and for callbacks, never for tokens."""
        self.chat, self.span, self.config = chat, span, config
        self.tokens = 0
        self._waiting: list[_RunningTest] = []
        self._ended: list[str] = []

    async def play(self, tests: Sequence[MemoryTest]) -> None:
        if self.span:
            await self.chat.say(OPENING, kind="filler")
            self._count_last_turn()
        # A test that never waits would hold up all the others, so it goes before they begin.
        unstarted = sorted(tests, key=lambda test: any(line.wait for line in test.script.lines))
        while unstarted or self._waiting:
            if ready := [running for running in self._waiting if running.ready]:
                await self._advance(min(ready, key=lambda running: running.due_tokens))
            elif test := next(filter(self._may_start, unstarted), None):
                unstarted.remove(test)
                self._waiting.append(_RunningTest(test, self))
                await self._advance(self._waiting[-1])
            elif times := self._future_due_times():
                self.chat.wait(min(times) - self.chat.time + 1)
            else:
                await self._send_filler()

    async def say(self, test: MemoryTest, line: Line) -> str:
        reply = await self.chat.say(
            line.text,
            kind=line.kind,
            case=test.id,
            gold=line.gold,
            notes=self._take_notes(),
            example=line.gold,
        )
        self._count_last_turn()
        return reply.text

    def _future_due_times(self) -> list[float]:
        return [running.due_time for running in self._waiting if running.due_time > self.chat.time]

    def _may_start(self, test: MemoryTest) -> bool:
        groups = (group for group in self.config.incompatible if test.task in group)
        incompatible = {test.task}.union(*groups)
        under_way = sum(running.test.task in incompatible for running in self._waiting)
        return under_way < self.config.scenario_of(test).at_once

    async def _advance(self, running: "_RunningTest") -> None:
        if await running.resume():
            return
        self._waiting.remove(running)
        self._ended.append(running.test.id)
        if self.span and (reset := running.test.script.reset):
            await self.say(running.test, Line(reset, "instruction"))

    async def _send_filler(self) -> None:
        has_callback = any(running.callback for running in self._waiting)
        needs = (
            _CALLBACK_FILLER if running.callback else running.due_tokens - self.tokens
            for running in self._waiting
        )
        size = min(self.config.longest_filler, *needs)
        text, reply = filler.compose(self.config.trivia, self.chat.random, size)
        if has_callback or self.config.answer_filler:
            await self.chat.say(text, kind="filler", notes=self._take_notes(), example=reply)
        else:
            await self.chat.offer(text, reply, kind="filler", notes=self._take_notes())
        self._count_last_turn()

    def _take_notes(self) -> EndNotes:
        ended, self._ended = self._ended, []
        return EndNotes(ended)

    def _count_last_turn(self) -> None:
        self.tokens += turn_tokens(self.chat.turns[-1])
        self.chat.wait(_SECONDS_A_TURN)


class _RunningTest:
    """A test that has begun, which is also the `Scene` that its scenario is given."""

    def __init__(self, test: MemoryTest, scheduler: Scheduler) -> None:
        self.test, self._scheduler = test, scheduler
        self.random = seeded(scheduler.config.seed, test.id)
        self.due_tokens = self._began = scheduler.tokens
        self.due_time = 0.0
        self.callback: Callable[[], bool] | None = None
        self._pauses = scheduler.config.scenario_of(test).play(test.script, self)

    @property
    def time(self) -> float:
        return self._scheduler.chat.time

    @property
    def turns(self) -> Sequence[Turn]:
        return self._scheduler.chat.turns

    @property
    def ready(self) -> bool:
        due = self._scheduler.tokens >= self.due_tokens and self.time >= self.due_time
        return due and (self.callback is None or self.callback())

    async def say(self, line: Line) -> str:
        return await self._scheduler.say(self.test, line)

    async def resume(self) -> bool:
        """Plays until it has to wait, and says whether there is more to come."""
        async for pause in self._pauses:
            self.callback, wait = (None, pause) if isinstance(pause, Wait) else (pause, Wait())
            self.due_time = self.time + wait.seconds
            self.due_tokens = now = self._scheduler.tokens
            if span := self._scheduler.span:
                mark = self._began + math.ceil(round(span * wait.share, 6))
                self.due_tokens = max(mark, now + wait.tokens)
            if not self.ready:
                return True
        return False


def turn_tokens(turn: Turn) -> int:
    return count_tokens(turn.user) + count_tokens(turn.reply)
