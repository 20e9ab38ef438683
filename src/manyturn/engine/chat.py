"""`Chat`, through which a suite talks to the agent."""

import contextlib
import functools
import inspect
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from random import Random
from typing import Any, Concatenate, ParamSpec, TypeAlias, TypeVar, get_args

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from manyturn.agents.participants import Agent
from manyturn.agents.policies.base import Exchange, View, sections
from manyturn.agents.policies.stored import memory_section
from manyturn.core.config import Config
from manyturn.core.errors import Fault, suggest
from manyturn.core.hashing import seeded
from manyturn.core.job import DECISION, Job
from manyturn.core.memory import Entry
from manyturn.core.messages import Flag, Reply, Request, Tool, ToolCall
from manyturn.core.model import Ask
from manyturn.core.plugins import validate
from manyturn.core.transcript import EngineNotes, Kind, Round, Transcript, Turn, rounds_of
from manyturn.engine import queries
from manyturn.engine.journal import Journal
from manyturn.engine.recorder import Recorder
from manyturn.engine.toolbox import AgentCalls, Toolbox

P = ParamSpec("P")
T = TypeVar("T")

Notes: TypeAlias = Struct | Mapping[str, Any]

MAX_TURNS = 100_000
_KINDS = get_args(Kind)
_NO_NOTES = EngineNotes()


class Overflowed(Exception):
    """The history no longer fits the agent's context, which ends the conversation."""


def _must_be_awaited(
    method: Callable[Concatenate["Chat", P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate["Chat", P], Coroutine[Any, Any, T]]:
    """Makes a forgotten `await` an error. It would otherwise drop a turn in silence."""

    @functools.wraps(method)
    def call(chat: "Chat", /, *args: P.args, **kwargs: P.kwargs) -> Coroutine[Any, Any, T]:
        chat.require_idle()
        chat._latest_call = coroutine = method(chat, *args, **kwargs)
        return coroutine

    return call


class Chat:
    """One conversation. A reply is in the store before `say` returns it."""

    setting: str
    random: Random
    """Seeded by the run, case and repeat, so every agent and setting gets the same draws."""
    time: float
    """Virtual seconds since the conversation began."""
    ask: Ask
    """Calls a helper model."""

    def __init__(
        self,
        job: Job,
        agent: Agent | None,
        config: Config,
        recorder: Recorder,
        journal: Journal,
        *,
        new_session: Callable[[], Awaitable[None]],
        toolbox: Toolbox,
        variables: Callable[[Sequence[Turn]], Mapping[str, str]],
        gold_reply: Callable[[Sequence[Turn], str | None], str | None],
        gold_calls: Callable[[Sequence[Turn]], Sequence[ToolCall]],
        gold_history: bool,
    ) -> None:
        """With `gold_history`, the agent is shown each turn's gold reply in place of its own."""
        self.setting, self.time, self.ask = job.setting, 0.0, recorder
        self.random = seeded(config.seed, job.case, job.repeat)
        self._job, self._agent, self._recorder, self._journal = job, agent, recorder, journal
        self._new_session, self._toolbox, self._variables = new_session, toolbox, variables
        self._gold_history, self._max_tool_rounds = gold_history, config.max_tool_rounds
        self._gold_reply = gold_reply if agent and agent.model.sees_gold else None
        self._gold_calls = gold_calls
        assert config.temperature is not None and config.max_tokens is not None
        self._sampling = Request(
            messages=(),
            temperature=config.temperature,
            max_tokens=config.max_tokens,
            # An agent with its own history must never be asked again with more room.
            reasoning_tokens=(config.reasoning_tokens or 0) if agent and agent.forkable else 0,
        )
        self._prompter = agent.prompter(self._sampling) if agent else None
        self._system: str | None = None
        self._turns: list[Turn] = []
        self._afresh = False
        self._latest_call: Coroutine[Any, Any, Any] | None = None

    @property
    def turns(self) -> Sequence[Turn]:
        return self._turns

    @property
    def tools(self) -> Sequence[Tool]:
        """The tools of the conversation's environment."""
        return self._toolbox.tools

    @_must_be_awaited
    async def instruct(self, system: str, *, needed: bool = False) -> None:
        """Sets the system message, before anything is said.

        Some bots take no system message. For them, a `needed` one goes before the first message.
        """
        if self._system or self._turns:
            raise ValueError("the system message must come first, and only once")
        if system:
            _require_text(system, "instruction")
            self._system = system
            self._sampling = replace(self._sampling, needs_system=needed)
            await self._journal.put_system(self._job.id, system)

    @_must_be_awaited
    async def say(
        self,
        text: str,
        *,
        kind: Kind = "question",
        case: str | None = None,
        gold: str | None = None,
        notes: Notes | None = None,
        example: str | None = None,
        tools: Sequence[Tool] = (),
    ) -> Reply:
        """Sends the user's next message, runs the tools that the agent calls, and gives the reply.

        `case` is for a conversation that holds several cases. `example` is the reply to assume
        when the run is estimated. `tools` are offered beside those of the suite's environment.
        """
        if self._gold_history and self._agent and not self._agent.forkable:
            raise Fault(f"{self._agent.label} keeps its own history, so it cannot have a gold one.")
        _require_text(text, kind)
        toolbox, own_calls = self._toolbox, None
        request = replace(
            self._sampling,
            time=self.time,
            example=example,
            tools=(*toolbox.tools, *tools),
            needs_tools=toolbox.is_needed,
            variables=self._variables(self._turns),
        )
        if request.tools and self._agent and self._agent.model.runs_tools:
            own_calls = AgentCalls(toolbox, tools, self._max_tool_rounds)
        if self._gold_reply:
            request = replace(request, gold=self._gold_reply(self._turns, gold))
            request = replace(request, gold_calls=self._gold_calls(self._turns))
        answered: list[Round] = []
        replies: list[Reply] = []
        view = None
        while True:
            reply, view = await self._prompt(text, request, answered, view, own_calls)
            replies.append(reply)
            if not _awaits_results(reply) or len(answered) == self._max_tool_rounds:
                break
            calls = [await toolbox.answer(call, tools) for call in reply.tool_calls]
            answered.append(Round(reply.reasoning, reply.text, tuple(calls), reply.echo))
            # A provider's signature of its reasoning holds only while the prompt stays the same.
            view = view if reply.echo else None
        if own_calls and reply.replayed:
            await toolbox.replay(reply.tool_calls)

        turn = Turn(user=text, reply="", kind=kind, case=case, gold=gold, notes=_as_json(notes))
        turn = _with_replies(turn, answered, replies)
        if view.recalled:
            turn = replace(turn, notes=turn.notes | _as_json(EngineNotes(recalled=view.recalled)))
        await self._append(turn, answered, view.dropped, reply.echo)
        if Flag.OVERFLOW in reply.flags:
            raise Overflowed
        return replace(reply, text=turn.reply, tool_calls=turn.tool_calls, flags=turn.flags)

    @_must_be_awaited
    async def insert(
        self,
        text: str,
        reply: str,
        *,
        kind: Kind = "question",
        case: str | None = None,
        notes: Notes | None = None,
    ) -> None:
        """Puts a turn into the history without calling the agent."""
        _require_text(text, kind)
        _require_text(reply, kind)
        await self.adopt(Turn(user=text, reply=reply, kind=kind, case=case), notes)

    async def adopt(self, turn: Turn, notes: Notes | None = None) -> None:
        """`insert` for a whole turn, such as one from another conversation with its tool calls."""
        if self._agent and not self._agent.forkable:
            raise Fault(f"{self._agent.label} keeps its own history, so no turn can be inserted.")
        inserted = replace(turn, inserted=True, gold=None, notes=_as_json(notes))
        await self._toolbox.replay(turn.tool_calls)
        await self._append(inserted, turn.all_rounds()[:-1])

    async def offer(self, text: str, reply: str, *, kind: Kind, notes: Notes | None = None) -> None:
        """Inserts a turn whose reply does not matter. An agent with its own history is asked it."""
        if self._agent and self._agent.forkable:
            await self.insert(text, reply, kind=kind, notes=notes)
        else:
            await self.say(text, kind=kind, notes=notes, example=reply)

    @_must_be_awaited
    async def store(self, entries: Sequence[Entry]) -> None:
        """Gives the agent's policy one session of a past history. Call it for each, in order.

        It makes no call to the agent and adds no turn. A memory system gets one `add` for it,
        when a search first needs that. An agent that keeps its own history is told the session
        instead, in a turn of the kind `fact`.
        """
        entries = validate(entries, tuple[Entry, ...], "What `chat.store` was given")
        if self._prompter and self._agent and self._agent.forkable:
            self._prompter.store(entries)
        elif entries:
            self._latest_call = None
            await self.say(queries.as_told(entries), kind="fact", example="Noted.")

    @_must_be_awaited
    async def query(
        self,
        text: str,
        *,
        search_for: str | None = None,
        entries: Sequence[Entry] | None = None,
        case: str | None = None,
        gold: str | None = None,
        notes: Notes | None = None,
        example: str | None = None,
    ) -> Turn:
        """Asks a question that is not remembered, in one call to the agent, and gives its turn.

        The prompt is the system message, then what the policy gives of the stored history, then
        `text`. A memory system is searched for `search_for`, or else for `text`. With `entries`,
        the prompt holds just those, and the policy is not asked.

        `turn.engine_notes.recalled` says what was shown. An overflow or a fault ends only this
        turn. After a fault, such as a search that raised, the turn is flagged `unanswered`: any
        `ScorePlan` of it is unscored, and the next run asks it again.

        An agent that keeps its own history cannot be made to forget a question, and its turn has
        no `recalled`. With `entries`, it starts over and gets them in the message.
        """
        _require_text(text, "question")
        if not (self._prompter and self._agent and self._agent.forkable):
            self._latest_call = None
            if entries is not None:
                await self.start_over()
                text = sections(memory_section(map(str, entries)), text)
            with contextlib.suppress(Overflowed):
                await self.say(text, case=case, gold=gold, notes=notes, example=example)
            return self._turns[-1]
        request = replace(
            self._sampling,
            time=self.time,
            example=example,
            variables=self._variables(self._turns),
            gold=self._gold_reply(self._turns, gold) if self._gold_reply else None,
        )
        asked = queries.Query(text, text if search_for is None else search_for, entries)
        reply, own = await asked.send(self._prompter, self._recorder, request, self._system_shown())
        notes = _as_json(notes) | _as_json(own)
        turn = Turn(user=text, reply="", case=case, gold=gold, notes=notes)
        await self._append(_with_replies(turn, (), [reply]), (), remember=False)
        return self._turns[-1]

    async def start_over(self) -> None:
        """Makes the agent forget the turns so far. They stay in the transcript."""
        if self._prompter:
            await self._prompter.close()
        await self._new_session()
        self._prompter = self._agent.prompter(self._sampling) if self._agent else None
        self._afresh = True

    def wait(self, seconds: float) -> None:
        """Moves the virtual clock on."""
        self.time += seconds

    async def decide(self, about: object, compute: Callable[[], Awaitable[T]], kind: type[T]) -> T:
        """Computes a value that steers play, once. A resumed run gets the recorded value.

        `about` is JSON data that holds all that the value depends on, and `kind` is its type.
        """
        return await self._recorder.effect(DECISION, about, compute, kind)

    def require_tool_calls(self, tools: Sequence[Tool] = ()) -> None:
        """Leaves the conversation unscored if the agent's tool calls cannot be seen.

        `tools` are those that `say` will offer. Calls of these and of the environment's are seen.
        """
        if self._agent and not self._agent.model.reports_tools:
            if self._agent.model.runs_tools and (tools or self._toolbox.tools):
                return
            cure = "Add `tool_calls` to its file, and use a new --out."
            raise Fault(f"This checks tool calls, and {self._agent.label} reports none. {cure}")

    def require_idle(self) -> None:
        """Raises `Fault` if the latest `say`, `instruct` or `insert` was not awaited to its end."""
        call = self._latest_call
        if call and inspect.getcoroutinestate(call) != inspect.CORO_CLOSED:
            raise Fault("A call to `chat` lacks its `await`. Each must end before the next.")

    async def aclose(self) -> None:
        """Closes the policy, and discards a call never awaited, about which Python would warn."""
        if self._latest_call:
            self._latest_call.close()
        if self._prompter:
            await self._prompter.close()

    def transcript(self, stop: str | None = None) -> Transcript:
        turns = tuple(self._turns)
        return Transcript(setting=self.setting, system=self._system, turns=turns, stop=stop)

    def _system_shown(self) -> str | None:
        """The suite's system message, then the agent's own, which stays out of the transcript.

        That way no judge is swayed by the agent's prompt.
        """
        own = self._agent.system if self._agent else None
        return sections(self._system or "", own) if own else self._system

    async def _prompt(
        self,
        text: str,
        request: Request,
        answered: Sequence[Round],
        view: View | None,
        own_calls: AgentCalls | None,
    ) -> tuple[Reply, View]:
        """The agent's next response, and what it was shown: `view`, or else the policy's choice."""
        if self._agent is None or self._prompter is None:
            raise ValueError("this job has no agent to talk to")
        system = self._system_shown()
        while True:
            view = view or await self._prompter.show(system, text, self.time, self._recorder)
            shown = replace(request, messages=[*view.messages, *map(Round.message, answered)])
            reply = await self._recorder.send("agent", shown, own_calls)
            # An agent that has run its tools would run them twice if it were asked again.
            may_retry = Flag.OVERFLOW in reply.flags and not (own_calls and reply.tool_calls)
            if not (may_retry and self._prompter.shrink(view)):
                return reply, view
            view = None

    async def _append(
        self,
        turn: Turn,
        answered: Sequence[Round],
        dropped: int = 0,
        echo: str = "",
        *,
        remember: bool = True,
    ) -> None:
        """Adds a turn to the transcript, and to the history with its `answered` tool rounds."""
        gold = turn.gold if self._gold_history else None
        notes, own = turn.notes, await self._toolbox.end_turn()
        own = replace(own, dropped=dropped, history="gold" if gold else None, afresh=self._afresh)
        if own != _NO_NOTES:
            notes, self._afresh = notes | _as_json(own), False
        case = None if turn.kind == "filler" else turn.case or self._job.case
        turn = replace(turn, case=case, time=self.time, notes=notes)
        self._turns.append(turn)
        if self._prompter and remember:
            rounds = tuple(map(Round.message, answered))
            own_echo = "" if gold or Flag.TOOL_LIMIT in turn.flags else echo
            # Only with an environment: runs of version 0.1 have none, and sized their prompts
            # without tool calls. Counting those would change the requests that they must replay.
            counts_calls = bool(self._toolbox.tools)
            text = gold or turn.last_text
            exchange = Exchange(turn.user, text, rounds, own_echo, counts_calls=counts_calls)
            self._prompter.remember(exchange, turn.time)
        self._recorder.turn = len(self._turns)
        await self._journal.put_turn(self._job.id, len(self._turns), turn)
        if len(self._turns) > MAX_TURNS:
            raise Fault(f"The conversation passed {MAX_TURNS:,} turns, the limit.")


def _awaits_results(reply: Reply) -> bool:
    return any(call.result is None for call in reply.tool_calls)


def _with_replies(turn: Turn, answered: Sequence[Round], replies: Sequence[Reply]) -> Turn:
    """The turn with the agent's responses in it. `answered` holds all of them but the last."""
    last = replies[-1]
    flags = [flag for reply in replies for flag in reply.flags]
    if _awaits_results(last):
        turn = turn.with_rounds([*answered, Round(last.reasoning, last.text, last.tool_calls)])
        flags.append(Flag.TOOL_LIMIT)
    else:
        turn = turn.with_rounds([*answered, *rounds_of(last.text, last.tool_calls, last.reasoning)])
    kept = (
        flag for flag in dict.fromkeys(flags) if flag is not Flag.EMPTY or not turn.reply.strip()
    )
    return replace(turn, flags=tuple(kept), latency=sum(reply.latency for reply in replies))


def _as_json(notes: Notes | None) -> dict[str, Any]:
    return dict(msgspec.to_builtins(notes) if isinstance(notes, Struct) else notes or {})


def _require_text(text: object, kind: str) -> None:
    """Refuses a message or kind that the store could write, and then not read back."""
    if not isinstance(text, str):
        raise TypeError(f"a message must be text, not {type(text).__name__}")
    if kind not in _KINDS:
        raise ValueError(f"a turn's kind cannot be {kind!r}. {suggest(str(kind), _KINDS)}")
