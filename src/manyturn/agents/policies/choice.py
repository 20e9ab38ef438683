"""From `window:8k,timestamped` to a policy."""

import logging
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from manyturn.agents.policies.base import (
    All,
    Exchange,
    History,
    Nothing,
    Policy,
    View,
    Window,
    prompt_tokens,
)
from manyturn.agents.policies.memory import (
    DEFAULT_ROOM,
    Paged,
    Retrieval,
    RollingSummary,
    WithProfile,
    WithScratchpad,
)
from manyturn.agents.policies.mitigations import IN_THE_MESSAGE, MITIGATIONS
from manyturn.agents.policies.rewriting import Mitigating, PluginPolicy, Rewriting
from manyturn.agents.policies.search import DEFAULT_EMBEDDER, Bm25, Dense, Embedder, Index
from manyturn.core.errors import InputError, unknown
from manyturn.core.model import Effects, Model
from manyturn.core.plugins import extensions, load_extension
from manyturn.core.text import stamped
from manyturn.core.tokens import format_size, parse_size

log = logging.getLogger("manyturn")

DEFAULT = "all"

_UNSIZED: dict[str, Callable[[], Policy]] = {
    DEFAULT: All,
    "none": Nothing,
    **{name: partial(Mitigating, function) for name, function in MITIGATIONS.items()},
}
_SIZED: dict[str, Callable[[], Policy]] = {"window": Window, "summary": RollingSummary}
_SEARCHING: dict[str, Callable[[Index], Policy]] = {
    "retrieval": Retrieval,
    "retrieval-profile": WithProfile,
    "retrieval-scratchpad": WithScratchpad,
    "paged": Paged,
}
_BUILT_IN = (*_UNSIZED, *_SIZED, *_SEARCHING)
_CONSOLIDATE = "consolidate"
_SMALLEST = 100
_SHRINK_BY = 0.9
_MARGIN = 0.9
"""A model's own tokenizer may count more than ours."""


@dataclass(frozen=True)
class PolicyChoice:
    name: str = DEFAULT
    size: int | None = None
    timestamped: bool = False
    embedder: Embedder | None = None
    by_model: bool = False

    @property
    def label(self) -> str:
        """Its name with its options, in one standard spelling."""
        options = [
            format_size(self.size) if self.size else "",
            "model" * self.by_model,
            "timestamped" * self.timestamped,
            f"dense={self.embedder.name}" if self.embedder else "",
        ]
        written = ",".join(filter(None, options)).removesuffix(f"={DEFAULT_EMBEDDER}")
        return f"{self.name}:{written}" if written else self.name

    @property
    def sized(self) -> bool:
        return self.name in _SIZED or self.name in _SEARCHING

    def open(self) -> Policy:
        if self.name in _SEARCHING:
            return _SEARCHING[self.name](Dense(self.embedder) if self.embedder else Bm25())
        if self.name not in _BUILT_IN:
            return PluginPolicy(self.name, load_extension("policies", self.name))
        return Rewriting() if self.by_model else (_UNSIZED | _SIZED)[self.name]()

    def check(self, model: Model) -> None:
        if model.stateful and self.name not in (DEFAULT, *IN_THE_MESSAGE):
            raise InputError(
                f"{model.label} keeps its own history, so the policy {self.name} cannot choose "
                "what it sees. Drop --policy, or have the agent take `messages`."
            )
        if self.name == "window" and not (self.size or model.context()):
            log.warning(
                "The context of %s is not known, so its window holds everything until it "
                "overflows. To set a size, write it as window:8k.",
                model.label,
            )

    def room(self, model: Model, reply_tokens: int) -> int | None:
        """The prompt's limit. None leaves it to be found from the model's refusals."""
        if not self.sized:
            return None
        context = model.context()
        free = context and int(_MARGIN * max(context - reply_tokens, context // 2))
        wanted = self.size or (None if self.name == "window" else DEFAULT_ROOM)
        return min(filter(None, (wanted, free)), default=None)


def choose_policy(spec: str) -> PolicyChoice:
    name = read_policy(spec.partition(":")[0]).name
    if name not in _BUILT_IN and not load_extension("policies", name):
        raise unknown("policy", name, [*_BUILT_IN, *extensions("policies")])
    return read_policy(spec)


def read_policy(spec: str) -> PolicyChoice:
    """Parses a policy's name. Its package need not be installed, so its runs can be read."""
    name, _, options = spec.partition(":")
    choice = PolicyChoice(name.strip().lower().replace("_", "-"))
    for option in filter(None, map(str.strip, options.split(","))):
        choice = _with_option(choice, option)
    return choice


def _with_option(choice: PolicyChoice, option: str) -> PolicyChoice:
    key, _, value = option.partition("=")
    if option.lower() == "timestamped":
        return replace(choice, timestamped=True)
    if option.lower() == "model" and choice.name == _CONSOLIDATE:
        return replace(choice, by_model=True)
    if key.lower() == "dense" and choice.name in _SEARCHING:
        return replace(choice, embedder=Embedder(value or DEFAULT_EMBEDDER))
    if option[0].isdigit() and choice.sized:
        if (size := parse_size(option)) < _SMALLEST:
            raise InputError(f"A policy's size is in tokens, and at least {_SMALLEST}. Try 8k.")
        return replace(choice, size=size)
    takes = ["a size such as 8k"] * choice.sized + ["dense"] * (choice.name in _SEARCHING)
    takes += ["model"] * (choice.name == _CONSOLIDATE)
    raise InputError(
        f"The policy {choice.name} has no option {option!r}. "
        f"It takes: {', '.join([*takes, 'timestamped'])}."
    )


class Prompter:
    """Holds one conversation's history, and asks its policy for each prompt."""

    def __init__(self, choice: PolicyChoice, room: int | None) -> None:
        self._choice, self._policy, self._room = choice, choice.open(), room
        self._past: list[Exchange] = []
        self._refused = math.inf
        """The size of the last prompt that overflowed in this turn."""

    async def show(self, system: str | None, text: str, time: float, ask: Effects) -> View:
        history = History(system, self._past, self._worded(text, time), self._room)
        return await self._policy.show(history, ask)

    def remember(self, exchange: Exchange, time: float) -> None:
        if self._choice.timestamped:
            exchange = replace(exchange, user=stamped(exchange.user, time))
        self._past.append(exchange)
        self._refused = math.inf

    def shrink(self, refused: View) -> bool:
        """Lowers the limit after an overflow, and says whether to try again.

        A policy that promises to fit must not lose a conversation because we misjudged the room.
        """
        size = prompt_tokens(refused.messages)
        if not self._choice.sized or size >= self._refused:
            return False
        self._refused = size
        self._room = int(_SHRINK_BY * min(size, self._room or size)) or 1
        return True

    def _worded(self, text: str, time: float) -> str:
        return stamped(text, time) if self._choice.timestamped else text
