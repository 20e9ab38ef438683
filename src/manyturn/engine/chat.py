"""How a benchmark talks to an agent."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from random import Random
from typing import Any, TypeVar, get_args

from msgspec.structs import replace

from manyturn.agents.participants import Agent
from manyturn.core.errors import Fault, suggest
from manyturn.core.job import Job
from manyturn.core.messages import Flag, Message, Reply, Request, Tool, ToolCall
from manyturn.core.model import Ask
from manyturn.core.transcript import Kind, Transcript, Turn
from manyturn.engine.journal import Journal
from manyturn.engine.recorder import Recorder

T = TypeVar("T")

MAX_TURNS = 100_000
MAX_TOOL_ROUNDS = 8
_KINDS = get_args(Kind)


class Overflowed(Exception):
    """The history no longer fits the agent, which ends the conversation."""


class Chat:
    """One conversation. A reply is in the store before `say` returns it."""

    setting: str
    random: Random
    """Seeded by the run, case and repeat, so every agent and setting meets the same draws."""
    time: float
    """Virtual seconds since the conversation began."""
    ask: Ask

    def __init__(
        self,
        job: Job,
        agent: Agent | None,
        recorder: Recorder,
        journal: Journal,
        sampling: Request,
        draws: Random,
        renew_session: Callable[[], Awaitable[None]],
        gold_history: bool = False,
    ) -> None:
        """With `gold_history`, the agent is shown each turn's gold reply in place of its own."""
        self._gold_history, self._renew_session = gold_history, renew_session
        self._afresh = False
        self.setting, self.random, self.time, self.ask = job.setting, draws, 0.0, recorder
        self._job, self._agent, self._recorder, self._journal = job, agent, recorder, journal
        self._sampling = sampling
        self._prompter = agent.prompter(sampling) if agent else None
        self._system: str | None = None
        self._turns: list[Turn] = []

    @property
    def turns(self) -> Sequence[Turn]:
        return self._turns

    def require_tool_calls(self) -> None:
        """For a case that checks them: an agent that cannot report any would pass unseen."""
        if self._agent and not self._agent.model.reports_tools:
            cure = "Add `tool_calls` to its file, and use a new --out."
            raise Fault(f"This checks tool calls, and {self._agent.label} reports none. {cure}")

    async def instruct(self, system: str, *, needed: bool = False) -> None:
        """Sets the system message, before anything is said.

        A bot that takes none has its own. If this one is `needed`, it heads the first message.
        """
        if self._system or self._turns:
            raise ValueError("the system message must come first, and only once")
        if system:
            _require_sound(system, "instruction")
            self._system = system
            self._sampling = replace(self._sampling, needs_system=needed)
            await self._journal.put_system(self._job.id, system)

    async def say(
        self,
        text: str,
        *,
        kind: Kind = "question",
        case: str | None = None,
        gold: str | None = None,
        notes: Mapping[str, Any] | None = None,
        example: str | None = None,
        tools: Sequence[Tool] = (),
    ) -> Reply:
        """Sends the user's next message.

        `case` is for conversations that carry several. `example` is the reply to assume when the
        run is estimated. If the policy left turns out, their count is noted as `dropped`.
        A model's calls to `tools` are answered with their canned results.
        """
        if self._gold_history and self._agent and not self._agent.forkable:
            raise Fault(f"{self._agent.label} keeps its own history, so it cannot have a gold one.")
        _require_sound(text, kind)
        request = replace(self._sampling, time=self.time, example=example, tools=tools)
        rounds: list[Message] = []
        latency = 0.0
        while True:
            reply, dropped = await self._prompt(text, request, rounds)
            latency += reply.latency
            awaits = any(call.result is None for call in reply.tool_calls)
            if not awaits or len(rounds) == MAX_TOOL_ROUNDS:
                break
            rounds.append(Message("assistant", reply.text, _answered(reply.tool_calls, tools)))
        turn = Turn(
            user=text,
            reply=reply.text,
            kind=kind,
            gold=gold,
            tool_calls=(*(call for it in rounds for call in it.tool_calls), *reply.tool_calls),
            latency=latency,
            flags=reply.flags,
        )
        await self._append(
            turn, case, {**(notes or {}), "dropped": dropped} if dropped else notes, rounds
        )
        if Flag.OVERFLOW in reply.flags:
            raise Overflowed
        return reply

    async def insert(
        self,
        text: str,
        reply: str,
        *,
        kind: Kind = "question",
        case: str | None = None,
        notes: Mapping[str, Any] | None = None,
    ) -> None:
        """Puts a turn into the history without calling the agent."""
        _require_sound(text, kind)
        _require_sound(reply, kind)
        await self.adopt(
            Turn(user=text, reply=reply, kind=kind, case=case, notes={**(notes or {})})
        )

    async def adopt(self, turn: Turn) -> None:
        """`insert` for a whole turn, such as one of another conversation with its tool calls."""
        if self._agent and not self._agent.forkable:
            raise Fault(f"{self._agent.label} keeps its own history, so no turn can be inserted.")
        answered = tuple(call for call in turn.tool_calls if call.result is not None)
        rounds = [Message("assistant", "", answered)] if answered else []
        await self._append(replace(turn, inserted=True, gold=None), turn.case, turn.notes, rounds)

    async def offer(
        self, text: str, reply: str, *, kind: Kind, notes: Mapping[str, Any] | None = None
    ) -> None:
        """Inserts a turn whose reply does not matter, or says it if the agent cannot adopt one."""
        if self._agent and self._agent.forkable:
            await self.insert(text, reply, kind=kind, notes=notes)
        else:
            await self.say(text, kind=kind, notes=notes, example=reply)

    async def start_over(self) -> None:
        """From here on the agent knows nothing of the turns so far. The next is noted `afresh`."""
        await self._renew_session()
        self._prompter = self._agent.prompter(self._sampling) if self._agent else None
        self._afresh = True

    def wait(self, seconds: float) -> None:
        self.time += seconds

    async def decide(self, about: object, compute: Callable[[], Awaitable[T]], kind: type[T]) -> T:
        """Journals a verdict that steers play, so that a resumed run takes the same path.

        `about` is plain data that holds all that the verdict depends on.
        """
        return await self._recorder.decide(about, compute, kind)

    def transcript(self, stop: str | None = None) -> Transcript:
        turns = tuple(self._turns)
        return Transcript(setting=self.setting, system=self._system, turns=turns, stop=stop)

    async def _prompt(
        self, text: str, request: Request, rounds: Sequence[Message]
    ) -> tuple[Reply, int]:
        if self._prompter is None:
            raise ValueError("this job has no agent to talk to")
        while True:
            view = await self._prompter.show(self._system, text, self.time, self.ask)
            shown = replace(request, messages=[*view.messages, *rounds])
            reply = await self._recorder.send("agent", shown)
            if Flag.OVERFLOW not in reply.flags or not self._prompter.shrink(view):
                return reply, view.dropped

    async def _append(
        self,
        turn: Turn,
        case: str | None,
        notes: Mapping[str, Any] | None,
        rounds: Sequence[Message] = (),
    ) -> None:
        owner = None if turn.kind == "filler" else case or self._job.case
        gold = turn.gold if self._gold_history else None
        noted = dict(notes or {}) | ({"history": "gold"} if gold else {})
        if self._afresh:
            noted["afresh"], self._afresh = True, False
        turn = replace(turn, case=owner, time=self.time, notes=noted)
        self._turns.append(turn)
        if self._prompter:
            self._prompter.remember(turn.user, gold or turn.reply, turn.time, rounds)
        self._recorder.turn = len(self._turns)
        await self._journal.put_turn(self._job.id, len(self._turns), turn)
        if len(self._turns) > MAX_TURNS:
            raise Fault(f"The conversation passed {MAX_TURNS:,} turns, the limit.")


def _require_sound(text: object, kind: str) -> None:
    """Anything else would be stored, and could not be read back."""
    if not isinstance(text, str):
        raise TypeError(f"a message must be text, not {type(text).__name__}")
    if kind not in _KINDS:
        raise ValueError(f"a turn's kind cannot be {kind!r}. {suggest(str(kind), _KINDS)}")


def _answered(calls: Sequence[ToolCall], tools: Sequence[Tool]) -> tuple[ToolCall, ...]:
    results = {tool.name: tool.result for tool in tools}
    return tuple(replace(it, result=results.get(it.name, "There is no such tool.")) for it in calls)
