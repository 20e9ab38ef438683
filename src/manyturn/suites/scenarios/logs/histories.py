"""Makes chats of model calls, whose inputs repeat what came before."""

import itertools
import operator
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from manyturn.files.streams import LeftOut
from manyturn.suites.scenarios.logs.chats import Excerpt, combined
from manyturn.suites.scenarios.logs.messages import LoggedMessage

SIDE_CALL = "it is no part of the chat itself, as for a title or a subagent."

_RECENT_THREADS = 8
"""A call is compared with this many of the latest threads, and with the first."""

_Key = tuple[str, int]


def _key(message: LoggedMessage) -> _Key:
    """What a message shares with its copies, which may lose the text that came with a call."""
    if message.calls:
        return "call", hash(tuple(call.key() for call in message.calls))
    return message.role, 0 if message.role == "tool" else hash(" ".join(message.text.split()))


def _last_user(keys: Sequence[_Key]) -> _Key | None:
    return next((key for key in reversed(keys) if key[0] == "user"), None)


def _has_history(keys: Sequence[_Key]) -> bool:
    """Whether a user's message follows a reply to an earlier one."""
    roles = "".join(role[0] for role, _ in keys)
    return "a" in roles[roles.find("u") : roles.rfind("u")] if "u" in roles else False


@dataclass
class Thread:
    """Calls that continue one another, and their messages with each said once."""

    calls: list[Excerpt] = field(default_factory=list)
    messages: list[LoggedMessage] = field(default_factory=list)
    keys: list[_Key] = field(default_factory=list)
    sent: list[_Key] = field(default_factory=list)
    """The last call's input. Its output begins at `reply_at`."""
    reply_at: int = 0
    replaced: int = 0
    """How many messages a retry or an edit took the place of."""

    def overlap(self, call: Excerpt, keys: list[_Key]) -> tuple[int, int] | None:
        """How many of the thread's messages are kept, and where the call's new ones begin.

        It is None if the call does not continue this thread.
        """
        own, asked = self.keys, keys[: call.asked]
        same = sum(itertools.takewhile(bool, map(operator.eq, own, keys)))  # How many open alike.
        if call.follows or not (own and _last_user(asked)):
            return len(own), 0
        if len(own) <= min(same, len(asked)):
            return len(own), len(own)
        # The history was trimmed, or its copy has no tool calls or no retrieved context.
        if own[-1] in asked[same:]:
            return len(own), len(asked) - asked[::-1].index(own[-1])
        shares_a_reply = any(role != "user" for role, _ in keys[: min(same, len(asked))])
        same_system = call.system() == self.calls[-1].system()
        if shares_a_reply and not same_system and same < len(own) - 1:
            return None
        if asked == self.sent and same_system and (_has_history(asked) or not call.is_turn):
            return self.reply_at, len(asked)  # A retry.
        if shares_a_reply:
            return (len(own), same) if same == len(keys) else (same, same)
        if _has_history(asked) and (same or same_system):  # The copies were rewritten.
            roles = [role for role, _ in asked]
            last = len(roles) - roles[::-1].index("user")
            return len(own), last - roles[:last][::-1].index("assistant")
        return None

    def add(self, call: Excerpt, keys: list[_Key], kept: int, new: int) -> None:
        self.replaced += len(self.keys) - kept
        self.messages[kept:], self.keys[kept:] = call.spoken()[new:], keys[new:]
        self.calls.append(call)
        self.sent = keys[: call.asked]
        self.reply_at = len(self.keys) - len(keys) + len(self.sent)

    def users(self) -> list[str]:
        return [message.text for message in self.messages if message.role == "user"]


def threads_of(calls: Sequence[Excerpt], *, apart: bool) -> list[Thread]:
    """A call that repeats nothing starts a thread if `apart`, and otherwise holds what is new."""
    threads: list[Thread] = []
    for call in calls:
        keys = list(map(_key, call.spoken()))
        candidates = [*reversed(threads[-_RECENT_THREADS:]), *threads[:1]]
        fits = ((thread, thread.overlap(call, keys)) for thread in candidates)
        thread, overlap = next((fit for fit in fits if fit[1]), (None, None))
        if not thread and (apart or not threads):
            threads.append(Thread())
        thread = thread or threads[-1]
        thread.add(call, keys, *overlap or (len(thread.keys), 0))
    return threads


def as_chat(threads: Sequence[Thread], main: Thread, left_out: LeftOut) -> Excerpt:
    """The main thread, with any others that have its system prompt."""
    system = main.calls[0].system()
    kept = [
        thread
        for thread in threads
        if thread is main or (system and thread.calls[0].system() == system)
    ]
    calls = [call for thread in kept for call in thread.calls]
    at = calls[0].origin
    side_calls = sum(len(thread.calls) for thread in threads) - len(calls)
    left_out.add("model call", SIDE_CALL, side_calls, at)
    replaced = sum(thread.replaced for thread in kept)
    left_out.add("message", "a retry or an edit replaced it.", replaced, at)
    messages = [message for thread in kept for message in thread.messages]
    return combined(calls, [LoggedMessage("system", system), *messages])


def merged(calls: Sequence[Excerpt], left_out: LeftOut) -> Excerpt:
    """The chat that these calls, which are all of one conversation, add up to."""
    resent = any(_has_history(list(map(_key, call.spoken()[: call.asked]))) for call in calls)
    threads = threads_of(calls, apart=resent)
    return as_chat(threads, max(threads, key=lambda thread: len(thread.users())), left_out)


class Chains:
    """Tells which chat a call with no conversation id belongs to, by the history that it sends."""

    def __init__(self) -> None:
        self._by_id: dict[str, int] = {}
        self._ends: dict[int, list[tuple[int, int]]] = {}
        """By the hash of a history, each chat that ended with it, and its number of calls then."""
        self._inputs: dict[int, int] = {}
        self._lengths: list[int] = []

    def chat_of(self, call: Excerpt) -> int:
        keys = list(map(_key, call.spoken()))
        hashes = list(_hashes(keys))
        asked = len(keys) if call.asked is None else call.asked
        sent = hash(tuple(keys[:asked]))
        replies = [at for at in range(asked) if keys[at][0] in ("assistant", "call")]
        last = replies[-1] if replies else 0
        chat = self._by_id.get(call.follows)
        if chat is None:
            chat = self._continued(end[kind] for kind in (0, 1) for end in hashes[last:asked][::-1])
        # Two chats may open alike, so only a call that has a history can be a retry.
        if chat is None and _last_user(keys[:last]) and sent in self._inputs:
            chat = self._inputs[sent]
            self._lengths[chat] -= 1  # The reply to either attempt may be continued.
        if chat is None:  # The log may lack the calls in between.
            chat = self._continued(whole for whole, _ in hashes[:last][::-1])
        if chat is None:
            chat = len(self._lengths)
            self._lengths.append(0)
        self._lengths[chat] += 1
        self._inputs[sent] = chat
        if call.id:
            self._by_id[call.id] = chat
        for end in hashes[-1] if hashes else ():
            self._ends.setdefault(end, []).append((chat, self._lengths[chat]))
        return chat

    def _continued(self, hashes: Iterable[int]) -> int | None:
        """The first chat whose latest call ended with one of these histories."""
        for hashed in hashes:
            waiting = self._ends.get(hashed, [])
            while waiting:
                chat, length = waiting.pop()
                if length == self._lengths[chat]:
                    return chat
            self._ends.pop(hashed, None)
        return None


def _hashes(keys: Sequence[_Key]) -> Iterator[tuple[int, int]]:
    """For each message, a hash of all words up to it, and one of just its own exchange."""
    said, user = 0, None
    for key in keys:
        hashed = hash((said, key))
        said = hashed if key[0] in ("user", "assistant") else said
        yield hashed, hash((user, key, None if key[0] == "assistant" else hashed))
        user = key if key[0] == "user" else user
