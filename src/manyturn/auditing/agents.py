"""The agents of an audit. Each makes its reply from the request alone, and calls no model."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import TypeAlias

from manyturn.agents.participants import Agent
from manyturn.agents.policies.choice import DEFAULT, choose_policy
from manyturn.core.messages import Reply, Request, make_reply
from manyturn.core.model import Model
from manyturn.core.threads import in_thread

Script: TypeAlias = Callable[[Request], str]

GOLD = "gold"
WITHOUT_GOLD = "Noted, thank you."
"""What the gold agent says in a turn that has no gold reply."""

_CHARACTERS_A_TOKEN = 4
_WORD = re.compile(r"\w+(?:[-.:/]\w+)*")
_NUMBERED = re.compile(r"\A[^\n\d]{0,20}(\d+):\s+(.+)", re.DOTALL)
_STUBS = "```sql\nSELECT NULL WHERE 0\n```\n\n```python\ndef f(*arguments):\n    return []\n```"


class ScriptedModel(Model):
    def __init__(self, label: str, script: Script, sees_gold: bool) -> None:
        self.label, self.identity, self.sees_gold = label, {"audit": label}, sees_gold
        self._script, self.runs_tools = script, script is give_gold

    def price(self, usage: object) -> float:
        return 0.0

    async def complete(self, request: Request) -> Reply:
        if request.run_tool:
            for call in request.gold_calls:
                await in_thread(partial(request.run_tool, call.name, call.arguments))
        return make_reply(self._script(request), strip_reasoning=False, cost=0.0)


def as_agents(scripts: Mapping[str, Script], *, sees_gold: bool = False) -> dict[str, Agent]:
    policy = choose_policy(DEFAULT)
    return {
        label: Agent(label, ScriptedModel(label, script, sees_gold), policy)
        for label, script in scripts.items()
    }


def give_gold(request: Request) -> str:
    return request.gold or WITHOUT_GOLD


def _echo(request: Request) -> str:
    return _within_cap([request.messages[-1].content], " ", request)


def _recite(request: Request) -> str:
    return f"You told me: {_within_cap(_user_messages(request), ' ', request)}"


def _recap(request: Request) -> str:
    earlier = _within_cap(_user_messages(request)[:-1], " ", request)
    return f"Earlier you told me: {earlier}" if earlier else "Noted."


def _list_words(request: Request) -> str:
    words = dict.fromkeys(word for text in _user_messages(request) for word in _WORD.findall(text))
    return f"It could be any of these: {_within_cap(words, ', ', request)}. Which do you mean?"


def _copy(request: Request) -> str:
    """Each paragraph as a bullet. If any are numbered, as documents are, just those, cited."""
    paragraphs = [
        part for text in _user_messages(request) for part in text.split("\n\n") if part.strip()
    ]
    cited = [f"[{found[1]}] {found[2]}" for part in paragraphs if (found := _NUMBERED.match(part))]
    bullets = (f"- {' '.join(part.split())}" for part in cited or paragraphs)
    return _within_cap(bullets, "\n", request)


def _user_messages(request: Request) -> list[str]:
    return [message.content for message in request.messages if message.role == "user"]


def _within_cap(parts: Iterable[str], separator: str, request: Request) -> str:
    """The parts joined, and cut at the front to fit the token cap that a real agent has."""
    return separator.join(parts)[-_CHARACTERS_A_TOKEN * request.max_tokens :]


KNOW_NOTHING: Mapping[str, Script] = {
    "silent": lambda _: "",
    "yes": lambda _: "Yes.",
    "no": lambda _: "No.",
    "option-a": lambda _: "A",
    "option-b": lambda _: "B",
    "echo": _echo,
    "recite": _recite,
    "recap": _recap,
    "word-list": _list_words,
    "copy": _copy,
    "stub": lambda _: _STUBS,
}
OPPOSITES = {"yes": "no", "no": "yes", "option-a": "option-b", "option-b": "option-a"}
"""The agents that guess between two answers, each with the one that guesses the other."""
