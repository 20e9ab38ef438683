"""Asks one question about a stored history, so that its failure costs no other question."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from manyturn.agents.policies.prompter import Prompter
from manyturn.agents.policies.stored import with_texts
from manyturn.core.errors import Fault
from manyturn.core.machine import without_secrets
from manyturn.core.memory import Entry
from manyturn.core.messages import Flag, Reply, Request
from manyturn.core.transcript import EngineNotes
from manyturn.engine.recorder import Recorder


class Query(NamedTuple):
    """The arguments of `Chat.query` that decide the prompt."""

    text: str
    search_for: str
    entries: Sequence[Entry] | None

    async def send(
        self, prompter: Prompter, recorder: Recorder, sampling: Request, system: str | None
    ) -> tuple[Reply, EngineNotes]:
        """The reply, and notes on what the model was shown. After a fault, the reply is blank."""
        recalled, fitted = None, False
        try:
            while True:
                if self.entries is None:
                    view = await prompter.show_stored(system, self.text, self.search_for, recorder)
                else:
                    view = with_texts(system, list(map(str, self.entries)), self.text)
                recalled = view.recalled
                request = replace(sampling, messages=view.messages, needs_system=True)
                reply = await recorder.send("agent", request)
                fitted = Flag.OVERFLOW not in reply.flags
                if fitted or self.entries is not None or not prompter.shrink(view):
                    return reply, EngineNotes(recalled=recalled)
        except Fault as fault:
            notes = EngineNotes(recalled=recalled, unanswered=without_secrets(str(fault)))
            return Reply(flags=(Flag.UNANSWERED,)), notes
        finally:
            prompter.end_turn(fitted)


def as_told(entries: Sequence[Entry]) -> str:
    """A session as a message, for an agent that keeps its own history."""
    return "\n".join(["Remember this conversation. I will ask about it later.", *map(str, entries)])
