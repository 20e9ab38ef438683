"""Records each effect of one job in the journal, or replays it from there."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from manyturn.core.errors import Fault
from manyturn.core.hashing import digest, digest_of
from manyturn.core.job import Step, as_pieces, extends
from manyturn.core.messages import Flag, Message, Reply, Request, Usage
from manyturn.core.model import Model
from manyturn.core.plugins import validate
from manyturn.engine.journal import Journal
from manyturn.engine.meter import Meter

T = TypeVar("T")


class RollingHash:
    """Hashes a list of messages, reading only those that were added since the last one."""

    def __init__(self) -> None:
        self._messages: Sequence[Message] = ()
        self._state = hashlib.blake2b(digest_size=16)

    def of(self, messages: tuple[Message, ...]) -> bytes:
        if not extends(messages, self._messages):
            self._messages, self._state = (), hashlib.blake2b(digest_size=16)
        for message in messages[len(self._messages) :]:
            self._state.update(digest_of(message))
        self._messages = messages
        return self._state.digest()


@dataclass
class _LatestCall:
    """What the next call in the same role is compared with."""

    hash: RollingHash = field(default_factory=RollingHash)
    step: int | None = None
    messages: tuple[Message, ...] = ()
    usage: Usage | None = None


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

    async def send(self, role: str, request: Request) -> Reply:
        if not self.has(role):
            raise Fault(f"This needs a model in the role {role!r}. Name one with --helper.")
        model, latest = self._models[role], self._latest[role]
        messages = tuple(request.messages)
        request = model.tune(request)
        sampling = (
            request.temperature,
            request.max_tokens,
            request.schema,
            request.time,
            request.tools,
        )
        fingerprint = digest(model.identity, latest.hash.of(messages), sampling)

        if found := self._replay(role, fingerprint):
            step_id, step = found
        else:
            entropy = digest(self._seed, self._job, fingerprint, self._asked[role, fingerprint])
            seed = int.from_bytes(entropy[:4]) >> 1
            grows = 0 < len(latest.messages) < len(messages) and extends(messages, latest.messages)
            live = replace(request, messages=messages, seed=seed, grows=grows)
            reply = await self._meter.call(model, live)
            if grows and _history_was_dropped(latest.usage, reply.usage):
                reply = replace(reply, flags=(*reply.flags, Flag.HISTORY_DROPPED))
            step = Step(
                role=role,
                turn=self.turn,
                fingerprint=fingerprint,
                model=model.label,
                base=latest.step,
                pieces=as_pieces(messages, latest.messages),
                reply=reply,
            )
            step_id = await self._journal.record(self._job, step)
        assert step.reply is not None
        latest.step, latest.messages, latest.usage = step_id, messages, step.reply.usage
        return replace(step.reply, replayed=True) if found else step.reply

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


def _history_was_dropped(before: Usage | None, now: Usage | None) -> bool:
    """Whether the server cut the history in silence, which looks like a forgetful model."""
    return bool(before and now and now.input <= before.input)
