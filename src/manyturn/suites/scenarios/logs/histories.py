"""Makes chats of model calls, whose inputs repeat what came before."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from manyturn.files.streams import LeftOut
from manyturn.suites.scenarios.logs.chats import Excerpt, combined
from manyturn.suites.scenarios.logs.messages import LoggedMessage

SIDE_CALL = "it is no part of the chat itself, as for a title or a subagent."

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
        """How many of the thread's messages stand, and where the call's new ones begin."""
        own, asked = self.keys, keys[: call.asked]
        same = next((at for at, (a, b) in enumerate(zip(own, keys, strict=False)) if a != b), None)
        same = min(len(own), len(keys)) if same is None else same
        if call.follows or not (own and _last_user(asked)):
            return len(own), 0
        if len(own) <= min(same, len(asked)):
            return len(own), len(own)
        # The history was trimmed, or its copy has no tool calls or no retrieved context.
        if own[-1] in asked[same:]:
            return len(own), len(asked) - asked[::-1].index(own[-1])
        in_reply = any(role != "user" for role, _ in keys[: min(same, len(asked))])
        alike = call.system() == self.calls[-1].system()
        if in_reply and not alike and same < len(own) - 1:
            return None
        if asked == self.sent and alike and (_has_history(asked) or not call.is_turn):
            return self.reply_at, len(asked)
        if in_reply:
            return (len(own), same) if same == len(keys) else (same, same)
        if _has_history(asked) and (same or alike):  # The copies were rewritten.
            roles = [role for role, _ in asked]
            last = len(roles) - roles[::-1].index("user")
            return len(own), last - roles[:last][::-1].index("assistant")
        return None

    def add(self, call: Excerpt, keys: list[_Key], stand: int, new: int) -> None:
        self.replaced += len(self.keys) - stand
        self.messages[stand:], self.keys[stand:] = call.spoken()[new:], keys[new:]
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
        fits = ((thread, thread.overlap(call, keys)) for thread in threads[:-9:-1] + threads[:1])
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
    left_out.add(
        "model call", SIDE_CALL, sum(len(thread.calls) for thread in threads) - len(calls), at
    )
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
        """By the hash of a history, each chat that ended so, and its step at that time."""
        self._inputs: dict[int, int] = {}
        self._steps: list[int] = []

    def chat_of(self, call: Excerpt) -> int:
        keys = list(map(_key, call.spoken()))
        marks = list(_marks(keys))
        asked = len(keys) if call.asked is None else call.asked
        sent = hash(tuple(keys[:asked]))
        replies = [at for at in range(asked) if keys[at][0] in ("assistant", "call")]
        last = replies[-1] if replies else 0
        chat = self._by_id.get(call.follows)
        if chat is None:
            chat = self._continued(end[kind] for kind in (0, 1) for end in marks[last:asked][::-1])
        # Two chats may open alike, so only a call that has a history can be a retry.
        if chat is None and _last_user(keys[:last]) and sent in self._inputs:
            chat = self._inputs[sent]
            self._steps[chat] -= 1  # The reply to either attempt may be continued.
        if chat is None:  # The log may lack the calls in between.
            chat = self._continued(whole for whole, _ in marks[:last][::-1])
        if chat is None:
            chat = len(self._steps)
            self._steps.append(0)
        self._steps[chat] += 1
        self._inputs[sent] = chat
        if call.id:
            self._by_id[call.id] = chat
        for end in marks[-1] if marks else ():
            self._ends.setdefault(end, []).append((chat, self._steps[chat]))
        return chat

    def _continued(self, marks: Iterable[int]) -> int | None:
        for mark in marks:
            waiting = self._ends.get(mark, [])
            while waiting:
                chat, step = waiting.pop()
                if step == self._steps[chat]:
                    return chat
            self._ends.pop(mark, None)
        return None


def _marks(keys: Sequence[_Key]) -> Iterator[tuple[int, int]]:
    """For each message, a hash of all words up to it, and one of just its own exchange."""
    said, user = 0, None
    for key in keys:
        mark = hash((said, key))
        said = mark if key[0] in ("user", "assistant") else said
        yield mark, hash((user, key, None if key[0] == "assistant" else mark))
        user = key if key[0] == "user" else user
