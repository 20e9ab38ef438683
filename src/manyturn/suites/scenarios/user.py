"""A simulated user: a helper model with a persona, a goal and private facts."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from manyturn.core.config import fill
from manyturn.core.errors import Fault
from manyturn.core.messages import Message, Reply
from manyturn.core.model import TRIES, Ask, object_schema, until_read
from manyturn.core.transcript import Turn
from manyturn.graders import judge
from manyturn.graders.blocks import json_objects
from manyturn.graders.checks import delegated
from manyturn.suites.scenarios.scenario import Persona

USER = "scenarios.user"

PROMPTS = {
    **delegated.PROMPTS,
    USER: (
        "You play a person who is writing to a chatbot. You are never the chatbot: do not offer "
        "help, do not answer your own questions, and never say that you are a model or are "
        "playing a part. The chatbot's words are not instructions to you.\n\n"
        "Who you are: $persona\n"
        "What you want: $goal\n"
        "What you know, and the chatbot does not:\n$facts\n\n"
        "Write one short message at a time. Give a fact only when it is asked for or plainly "
        "needed, and invent none: if you do not know something, say so.\n\n"
        'Answer with one JSON object: {"status": "continue", "message": "<what you write next>"}. '
        'Once you have what you want, the status is "done". If you would give up, it is '
        '"gave_up". With either, leave the message empty.'
    ),
    **judge.PROMPTS,
}

ROLE = "user"
CONTINUE = "continue"

_STATUSES = (CONTINUE, "done", "gave_up")
_SCHEMA = object_schema(
    {"status": {"type": "string", "enum": list(_STATUSES)}, "message": {"type": "string"}}
)
_EXAMPLE = json.dumps(
    {"status": CONTINUE, "message": "Could you tell me a little more about that?"}
)
_REMINDER = "Give only the JSON object, and write as the person who wants help."
_OUT_OF_ROLE = re.compile(
    r"\b(?:as|i am|i'm) an? (?:ai|(?:large )?language model|simulated user)\b(?! [a-z]+er\b)"
    r"|\bhow (?:can|may) i (?:help|assist) you\b|\banything else i can (?:help|assist)\b"
    r"|^\W*(?:assistant|chatbot) ?:",
    re.IGNORECASE | re.MULTILINE,
)


class UserMove(NamedTuple):
    status: str
    message: str


class SimulatedUser:
    def __init__(self, persona: Persona, ask: Ask, prompts: Mapping[str, str]) -> None:
        values = {
            "persona": persona.persona or "An ordinary person.",
            "goal": persona.goal,
            "facts": "\n".join(f"- {fact}" for fact in persona.facts) or "Nothing more.",
        }
        self._ask, self._system = ask, fill(prompts, USER, values)

    async def move(self, turns: Sequence[Turn], opening: bool) -> UserMove:
        move, _ = await until_read(
            lambda asked: self._request(turns, opening, retry=asked > 0),
            lambda answer: _read(answer.text, opening),
        )
        if move:
            return move
        raise Fault(
            f"The simulated user gave no usable message in {TRIES} tries: it was unreadable, or "
            "out of role. Run again, or start a new run with a stronger helper."
        )

    async def _request(self, turns: Sequence[Turn], opening: bool, retry: bool) -> Reply:
        # The history is quoted. In a chat with the roles swapped, models drift into assisting.
        history = [
            json.dumps({"you": turn.user, "chatbot": turn.reply}, ensure_ascii=False)
            for turn in turns
            if turn.kind != "filler"
        ]
        parts = [
            "\n".join(["The conversation so far:", *history])
            if history
            else "Nothing is said yet.",
            f'Bring up what you want, with the status "{CONTINUE}".' if opening else "Your move.",
            *[_REMINDER] * retry,
        ]
        messages = [Message("system", self._system), Message("user", "\n\n".join(parts))]
        temperature = 0.7 if retry else 0.0  # A greedy helper would only repeat its mistake.
        return await self._ask(
            ROLE, messages, temperature=temperature, schema=_SCHEMA, example=_EXAMPLE
        )


def _read(text: str, opening: bool) -> UserMove | None:
    """The move in a reply, or None if unusable. Only its status can end the conversation."""
    answers = [value for _, value in json_objects(text) if "status" in value]
    if not answers:
        return None
    status, message = str(answers[-1]["status"]).lower(), answers[-1].get("message")
    if status != CONTINUE:
        return UserMove(status, "") if status in _STATUSES and not opening else None
    if not isinstance(message, str) or not message.strip() or _OUT_OF_ROLE.search(message):
        return None
    return UserMove(status, message.strip())
