"""Records each effect of one job in the journal, or replays it from there."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from manyturn.core.errors import Fault
from manyturn.core.hashing import digest, digest_of
from manyturn.core.job import Step, as_pieces, extends
from manyturn.core.messages import (
    REASONING_TOKENS,
    Flag,
    Message,
    Reply,
    Request,
    Usage,
    ended_below,
)
from manyturn.core.model import Model
from manyturn.core.plugins import validate
from manyturn.core.text import lazy_pattern
from manyturn.engine.journal import Journal
from manyturn.engine.meter import Meter
from manyturn.engine.toolbox import AgentCalls

T = TypeVar("T")

_UNDER_TEST = ("agent", "policy")
_IDEOGRAPH = lazy_pattern("[\u3040-\u9fff\uac00-\ud7af]")
_TOLERANCE = 200
"""The tokens that a server's count may be short by, before a prompt counts as cut."""


class _LatestCall:
    """The latest call in one role. Only what the next call adds to its messages has to be read."""

    def __init__(self) -> None:
        self.step: int | None = None
        self.messages: tuple[Message, ...] = ()
        self.usage: Usage | None = None
        self.hash = hashlib.blake2b(digest_size=16)
        self._request = Request(messages=())
        self._fewest_tokens = 0

    def compare(self, request: Request) -> Request:
        """The next request, with `grows` and `edited` set. `hash` is then that of its messages."""
        messages, before = tuple(request.messages), self._request
        known = len(before.messages) if extends(messages, before.messages) else 0
        if not known:
            self.hash, self._fewest_tokens = hashlib.blake2b(digest_size=16), 0
        for message in messages[known:]:
            self.hash.update(digest_of(message))
            self._fewest_tokens += _fewest_tokens(message.content)
        changed = before.messages and (not known or request.tools != before.tools)
        # Tool calls anywhere but in the reply to the latest call were made in another history.
        borrowed = any(message.tool_calls for message in messages[known + 1 :])
        edited = bool(before.edited or changed or borrowed)
        grows = 0 < known < len(messages)
        self._request = replace(request, messages=messages, grows=grows, edited=edited)
        return self._request

    def shows_cut_prompt(self, request: Request, usage: Usage) -> bool:
        """Whether the server cut the prompt in silence, which looks like a forgetful model."""
        if usage.input < self._fewest_tokens - _TOLERANCE:
            return True
        # A server may rightly stop counting the reasoning that went back with a tool call.
        comparable = request.grows and self.messages and not self.messages[-1].echo
        return bool(comparable and self.usage and usage.input <= self.usage.input)


class Recorder:
    """The one way out of a job: to models, tools and a user's policy. It implements `Effects`.

    The nth time that a role makes a given request, it gets the nth reply recorded for exactly that
    request. So a changed request is never answered from the journal, a retry or a second sample is
    a call of its own, and a role that is added later shifts nothing.
    """

    def __init__(
        self,
        job: str,
        seed: int,
        models: Mapping[str, Model],
        journal: Journal,
        meter: Meter,
        recorded: Sequence[tuple[int, Step]],
    ) -> None:
        self.turn = 0
        self._job, self._seed, self._models = job, seed, models
        self._journal, self._meter = journal, meter
        self._latest: dict[str, _LatestCall] = defaultdict(_LatestCall)
        self._asked: Counter[tuple[str, bytes]] = Counter()
        self._recorded: dict[tuple[str, bytes], list[tuple[int, Step]]] = defaultdict(list)
        for step_id, step in recorded:
            self._recorded[step.role, step.fingerprint].append((step_id, step))

    def has(self, role: str) -> bool:
        return role in self._models

    async def __call__(
        self,
        role: str,
        messages: Sequence[Message],
        *,
        temperature: float = 0.0,
        max_tokens: int = 1000,
        schema: dict[str, Any] | None = None,
        example: str | None = None,
    ) -> Reply:
        request = Request(
            messages=messages,
            temperature=temperature,
            max_tokens=max_tokens,
            schema=schema,
            example=example,
        )
        return await self.send(role, request)

    async def send(self, role: str, request: Request, own_calls: AgentCalls | None = None) -> Reply:
        """The recorded reply, or else a live one. It is recorded along with its `own_calls`."""
        if not self.has(role):
            raise Fault(lacks_helper(role))
        model, latest = self._models[role], self._latest[role]
        request = latest.compare(model.tune(request))
        sampling = (request.temperature, request.max_tokens, request.schema, request.time)
        fingerprint = digest(model.identity, latest.hash.digest(), (*sampling, request.tools))
        needs_room = False
        while True:
            found = self._replay(role, fingerprint)
            step_id, step = found or await self._call(
                role, fingerprint, request, needs_room, own_calls
            )
            reply = step.reply
            assert reply is not None
            is_needed = role in _UNDER_TEST and reply.lost_to_cap
            # A resumed run asks again for a reply that was lost, since it may now have more room.
            if not (reply.superseded or (found and is_needed)):
                break
            needs_room = True
        latest.step, latest.usage = step_id, reply.usage
        latest.messages = tuple(request.messages)
        if reply.lost_to_cap and not found:
            self._meter.failed(model, fault := _cap_fault(role, model, request))
            if is_needed:
                raise fault
        return replace(reply, replayed=True) if found else reply

    async def _call(
        self,
        role: str,
        fingerprint: bytes,
        request: Request,
        needs_room: bool,
        own_calls: AgentCalls | None,
    ) -> tuple[int, Step]:
        """Makes a live call, and records it."""
        model, latest = self._models[role], self._latest[role]
        entropy = digest(self._seed, self._job, fingerprint, self._asked[role, fingerprint])
        has_room = needs_room or model.reasons or model.label in self._meter.reasoners
        cap = request.max_tokens + request.reasoning_tokens * has_room
        live = replace(request, seed=int.from_bytes(entropy[:4]) >> 1, max_tokens=cap)
        if own_calls:
            live = replace(live, run_tool=own_calls.run)
            reply = await own_calls.collect(self._meter.call(model, live))
        else:
            reply = await self._meter.call(model, live)
        # A user's own agent may shorten its history as it likes.
        if reply.usage and not model.mutable and latest.shows_cut_prompt(request, reply.usage):
            reply = replace(reply, flags=(*reply.flags, Flag.HISTORY_DROPPED))
        if request.reasoning_tokens and not has_room and Flag.TRUNCATED in reply.flags:
            cut_thought = reply.shows_reasoning and not ended_below(cap, reply)
            reply = replace(reply, superseded=cut_thought or reply.lost_to_cap)
        step = Step(
            role=role,
            turn=self.turn,
            fingerprint=fingerprint,
            model=model.label,
            base=latest.step,
            pieces=as_pieces(tuple(request.messages), latest.messages),
            reply=reply,
        )
        return await self._journal.record(self._job, step), step

    async def effect(
        self, role: str, about: object, run: Callable[[], Awaitable[T]], kind: type[T]
    ) -> T:
        fingerprint = digest(about)
        if found := self._replay(role, fingerprint):
            return msgspec.convert(found[1].result, kind)
        result = validate(await run(), kind, f"The {role}'s result")
        step = Step(role=role, turn=self.turn, fingerprint=fingerprint, result=result)
        await self._journal.record(self._job, step)
        return result

    def _replay(self, role: str, fingerprint: bytes) -> tuple[int, Step] | None:
        key = (role, fingerprint)
        earlier = self._asked[key]
        self._asked[key] += 1
        matches = self._recorded.get(key, ())
        return matches[earlier] if earlier < len(matches) else None


def lacks_helper(role: str) -> str:
    """The reason on the scores of a conversation that asked a helper which the run lacks."""
    return f"This needs a model in the role {role!r}. Name one with --helper."


def _fewest_tokens(text: str) -> int:
    """A count of tokens that no usual tokenizer falls below."""
    ideographs = 0 if text.isascii() else len(_IDEOGRAPH.findall(text))
    return max(min(len(text.split()), len(text) // 4), ideographs // 2)


def _cap_fault(role: str, model: Model, request: Request) -> Fault:
    cap = model.cap(replace(request, max_tokens=request.max_tokens + request.reasoning_tokens))
    more = max(REASONING_TOKENS, 2 * cap)
    takes_the_runs = model.tune(replace(request, reasoning_tokens=more)).reasoning_tokens == more
    cure = f"Give that model `reasoning_tokens: {more}` in a run file, and run it again"
    if role == "agent" and takes_the_runs:
        cure = f"Run it again with --reasoning-tokens {more}"
    return Fault(f"{model.label} used up its cap of {cap:,} tokens before it answered. {cure}.")
