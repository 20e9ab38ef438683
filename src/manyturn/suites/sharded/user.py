"""The user: a script that sends the next shard, or a helper that chooses and rewords one."""

import json
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from manyturn.core.config import fill
from manyturn.core.messages import Message
from manyturn.core.model import object_schema
from manyturn.engine.chat import Chat
from manyturn.graders.blocks import json_objects
from manyturn.suites.sharded.fidelity import Fidelity
from manyturn.suites.sharded.task import Grading, Task

ROLE = "user"
NO_SHARD = -1
_TRIES = 3

PROMPTS = {
    "user": """\
You play a busy person who is asking an assistant for help. You write tersely and a little \
carelessly, and you give out what you know one piece at a time.

The conversation so far, as JSON:
$dialogue

What you have already told:
$told

What you have not told yet, by id:
$untold

Write your next message. Choose the one untold piece that fits this moment best, and the most \
basic if several do. Put all of it in your own words, keeping each number and name. Add nothing \
from another piece, invent nothing, repeat nothing, ask nothing, and do not comment on the \
assistant's answer. $shrug

Answer with only this JSON: {"shard_id": <id>, "response": "<your message>"}""",
    "user.may-shrug": "If the assistant's last message only asks something that is vague, or that "
    "no piece answers, shrug it off in a few words and give -1 as the id.",
    "user.must-reveal": "You must tell a piece now, whatever the assistant asked.",
    "user.retry": "That will not do: $problem. Write the JSON again.",
}


class Portion(NamedTuple):
    """One or more shards that are told in a single turn."""

    ids: list[int]
    text: str


class Utterance(NamedTuple):
    text: str
    portion: Portion | None
    how: Literal["scripted", "reworded", "retried", "fallback"]


class User:
    def __init__(self, case: Task, chat: Chat, grading: Grading) -> None:
        self._case, self._chat, self._grading = case, chat, grading
        self._simulated = chat.ask.has(ROLE) and case.answer_form is not None

    async def speak(self, untold: Sequence[Portion], must_reveal: bool) -> Utterance:
        if not (self._simulated and self._chat.turns):
            return Utterance(untold[0].text, untold[0], "scripted")
        choices: dict[int, Portion | None] = {portion.ids[0]: portion for portion in untold}
        if not must_reveal:
            choices[NO_SHARD] = None
        hidden = {number for portion in untold for number in portion.ids}
        told = [shard.text for shard in self._case.shards if shard.id not in hidden]
        messages = [Message("user", self._brief(told, untold, must_reveal))]
        chosen = untold[0]
        for tries in range(_TRIES):
            written = await self._ask(messages, choices, untold[0])
            shard_id, text = _parse(written)
            if shard_id not in choices or not text:
                problem: str | None = f"give a response, and one of the ids {list(choices)}"
            else:
                portion = choices[shard_id]
                chosen = portion or chosen
                others = [it.text for it in untold if it is not portion]
                problem = Fidelity(told, portion.text if portion else "", others).fault(text)
                if problem is None:
                    return Utterance(text, portion, "retried" if tries else "reworded")
            complaint = fill(self._grading.prompts, "user.retry", {"problem": problem or ""})
            messages = [*messages, Message("assistant", written), Message("user", complaint)]
        return Utterance(chosen.text, chosen, "fallback")

    def _brief(self, told: Sequence[str], untold: Sequence[Portion], must_reveal: bool) -> str:
        prompts = self._grading.prompts
        dialogue = [{"you": turn.user, "assistant": turn.reply} for turn in self._chat.turns]
        values = {
            "dialogue": _json(dialogue),
            "told": _json(told),
            "untold": _json({portion.ids[0]: portion.text for portion in untold}),
            "shrug": prompts["user.must-reveal" if must_reveal else "user.may-shrug"],
        }
        return fill(prompts, "user", values)

    async def _ask(self, messages: Sequence[Message], ids: dict[int, Any], likely: Portion) -> str:
        fields = {
            "shard_id": {"type": "integer", "enum": list(ids)},
            "response": {"type": "string"},
        }
        reply = await self._chat.ask(
            ROLE,
            messages,
            temperature=self._grading.options.user_temperature,
            schema=object_schema(fields),
            example=_json({"shard_id": likely.ids[0], "response": likely.text}),
        )
        return reply.text


def _parse(written: str) -> tuple[int | None, str]:
    for _, fields in json_objects(written):
        shard_id, text = str(fields.get("shard_id")), fields.get("response")
        if isinstance(text, str) and shard_id.isascii() and shard_id.removeprefix("-").isdigit():
            return int(shard_id[:18]), text.strip()
    return None, ""


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
