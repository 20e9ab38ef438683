"""The user: a script that sends the next shard, or a helper that chooses and rewords one."""

import json
import re
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, Literal, NamedTuple

from manyturn.core.config import fill
from manyturn.core.messages import Message
from manyturn.core.model import object_schema
from manyturn.engine.chat import Chat
from manyturn.graders.blocks import json_objects
from manyturn.graders.numbers import find_number_words, find_numbers
from manyturn.graders.prose import keywords
from manyturn.suites.sharded.task import Grading, Task

ROLE = "user"
NO_SHARD = -1
_TRIES = 3

_IMPLIED_NUMBERS = {
    r"twice|doubl\w+|pair|both|couple": (2,),
    r"thrice|tripl\w+": (3,),
    r"half|halve\w*": (Fraction(1, 2), 50),
    r"thirds?": (Fraction(1, 3), 3),
    r"quarters?|fourths?": (Fraction(1, 4), 25, 4),
    r"dozen": (12,),
    r"quadrupl\w+": (4,),
    r"decade": (10,),
    r"two[- ]thirds": (Fraction(2, 3),),
    r"three[- ](?:quarters|fourths)": (Fraction(3, 4),),
    r"second": (2,),
    r"no|none": (0,),
}
_QUOTED = re.compile(r"""(?<!\w)(['"`])([^'"`\n]{2,60})\1(?!\w)""")
_MID_SENTENCE = re.compile(r"(?<=[\w,;(] )[A-Z]\w+|\b[A-Z]\w+(?=['’]s\b)")
_NOT_NAMES = {"it", "let", "that", "there", "what", "here", "he", "she", "who", "today", "python"}


class Fidelity:
    """Checks that a simulated user's words are true to their shard.

    A user that drops or leaks a fact changes the task, and the model would be scored on the change.
    """

    def __init__(self, told: Sequence[str], shard: str, untold: Sequence[str]) -> None:
        self._told, self._shard, self._untold = "\n".join(told), shard, untold
        everything = "\n".join([*told, shard, *untold])
        quoted = (text for _, text in _QUOTED.findall(everything))
        names = {*_MID_SENTENCE.findall(everything), *quoted}
        self._names = sorted(name for name in names if name.lower() not in _NOT_NAMES)

    def fault(self, said: str) -> str | None:
        """What is wrong, as an instruction to the helper that never quotes an untold shard."""
        if lost := lost_numbers(self._shard, said):
            return f"keep the number {float(lost[0]):g}"
        allowed = f"{self._told}\n{self._shard}"
        if lost_numbers(said, allowed):
            return "use no number but those in that piece"
        return self._name_fault(said, allowed) or self._word_fault(said, allowed)

    def _word_fault(self, said: str, allowed: str) -> str | None:
        """A fault found by keywords alone. Only a gross one shows, since rewording is wanted."""
        used, own = keywords(said), keywords(self._shard)
        if len(own) >= 2 and not own & used and not _numbers(self._shard):
            return "say what that piece says"
        for other in self._untold:
            distinctive = keywords(other) - keywords(allowed)
            if len(distinctive) >= 2 and len(distinctive & used) > 0.7 * len(distinctive):
                return "tell only that one piece"
        return None

    def _name_fault(self, said: str, allowed: str) -> str | None:
        for name in self._names:
            if not _has(said, name):
                pronoun_is_clear = self._names == [name] and _has(self._told, name)
                if _has(self._shard, name) and not pronoun_is_clear:
                    return f"keep the name {name}"
            elif not _has(allowed, name):
                return "use no name but those in that piece"
        return None


def lost_numbers(source: str, reworded: str) -> list[Fraction]:
    """The numbers in `source` that `reworded` neither states nor implies.

    The number one is exempt, since it is often "a" or "each". A share may be put as a percentage.
    """
    meant = _numbers(reworded) | _implied(reworded)
    return sorted(n for n in _numbers(source) if n != 1 and not {n, n * 100, n / 100} & meant)


def _numbers(text: str) -> set[Fraction]:
    return {abs(number.value) for number in (*find_numbers(text), *find_number_words(text))}


def _implied(text: str) -> set[Fraction]:
    found = (words for words in _IMPLIED_NUMBERS if re.search(rf"\b(?:{words})\b", text, re.I))
    folds = _numbers(" ".join(re.findall(r"(\w+?)-?fold\b", text)).replace(" ", ", "))
    return {Fraction(value) for words in found for value in _IMPLIED_NUMBERS[words]} | folds


def _has(text: str, name: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(name.removesuffix('s'))}s?(?!\w)", text, re.I))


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
        messages = [Message("user", self._prompt(told, untold, must_reveal))]
        chosen = untold[0]
        for tries in range(_TRIES):
            written = await self._ask(messages, choices, untold[0])
            shard_id, text = _parse(written)
            if shard_id not in choices or not text:
                problem: str | None = f"give a response, and one of the ids {list(choices)}"
            else:
                portion = choices[shard_id]
                chosen = portion or chosen
                others = [other.text for other in untold if other is not portion]
                problem = Fidelity(told, portion.text if portion else "", others).fault(text)
                if problem is None:
                    return Utterance(text, portion, "retried" if tries else "reworded")
            complaint = fill(self._grading.prompts, "user.retry", {"problem": problem or ""})
            messages = [*messages, Message("assistant", written), Message("user", complaint)]
        return Utterance(chosen.text, chosen, "fallback")

    def _prompt(self, told: Sequence[str], untold: Sequence[Portion], must_reveal: bool) -> str:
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
