"""From `window:8k,timestamped` to a policy."""

import inspect
import logging
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from manyturn.agents.policies.base import All, Nothing, Policy, Window
from manyturn.agents.policies.keywords import KeywordSearch
from manyturn.agents.policies.memory import (
    DEFAULT_ROOM,
    Paged,
    Retrieval,
    RollingSummary,
    WithProfile,
    WithScratchpad,
)
from manyturn.agents.policies.mitigations import IN_THE_MESSAGE, MITIGATIONS
from manyturn.agents.policies.own import PolicyCalls, file_of, identity_of, maker_of
from manyturn.agents.policies.rewriting import Mitigating, PluginPolicy, Rewriting
from manyturn.agents.policies.search import DEFAULT_EMBEDDER, Bm25, Dense, Embedder, Index
from manyturn.agents.policies.systems import DEFAULT_SIZE, Searching
from manyturn.core.errors import InputError, unknown
from manyturn.core.model import Model
from manyturn.core.plugins import extensions, load_extension
from manyturn.core.timing import DEFAULT_LIMIT, time_limit
from manyturn.core.tokens import format_size, parse_size
from manyturn.files.code import load_object, short_name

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
_SEARCH = "search"
_BUILT_IN = (*_UNSIZED, *_SIZED, *_SEARCHING, _SEARCH)
_CONSOLIDATE = "consolidate"
_SMALLEST = 100
_FEWEST_TEXTS, _TOKENS_A_TEXT = 10, 20
_MARGIN = 0.9
"""A model's own tokenizer may count more than ours."""
_OBJECT = re.compile(
    r"(?P<source>(?:.+?\.py|[\w.]+):(?!timestamped$)(?!\d)[\w.<>]+)(?::(?P<options>.*))?"
)
_PLAIN_URL = re.compile(r"\w+://[^\s@?#/][^\s@?#]*")
_COUNT = re.compile(r"[1-9][0-9]{0,5}")
_SECONDS = re.compile(r"[0-9]{1,6}(\.[0-9]+)?")


@dataclass(frozen=True)
class PolicyChoice:
    """A policy with its options. `open` makes the `Policy` for one conversation."""

    name: str = DEFAULT
    size: int | None = None
    timestamped: bool = False
    embedder: Embedder | None = None
    by_model: bool = False
    """For `consolidate`: the agent's model rewrites the request."""
    k: int | None = None
    """How many texts a memory system is asked for."""
    version: str | None = None
    timeout: float | None = None
    make: Callable[[], Any] | None = None
    """Makes the memory system for one history, if the policy is one."""
    function: Callable[..., Any] | None = None
    """The user's function on messages, if the policy is one."""
    identity: dict[str, str] | None = None
    """What a user's policy must keep within a run. It is empty if nothing would show an edit."""
    file: str | None = None
    """What a cluster's worker must load first."""
    is_async: bool = False
    warned: set[str] = field(default_factory=set, compare=False)

    @property
    def label(self) -> str:
        """Its name with its options, in one standard spelling."""
        options = [
            format_size(self.size) if self.size else "",
            f"k={self.k}" if self.k else "",
            "model" * self.by_model,
            "timestamped" * self.timestamped,
            f"dense={self.embedder.name}" if self.embedder else "",
        ]
        written = ",".join(filter(None, options)).removesuffix(f"={DEFAULT_EMBEDDER}")
        return f"{self.name}{',' if is_url(self.name) else ':'}{written}" if written else self.name

    @property
    def is_own(self) -> bool:
        """Whether it is the user's, and not built in."""
        return self.name not in _BUILT_IN

    @property
    def sized(self) -> bool:
        return self.name in _SIZED or self.name in _SEARCHING or self.make is not None

    def open(self) -> Policy:
        calls = partial(PolicyCalls, self.name, self.timeout or DEFAULT_LIMIT, self.is_async)
        if self.make:
            k = self.k or max(_FEWEST_TEXTS, (self.size or DEFAULT_SIZE) // _TOKENS_A_TEXT)
            return Searching(self.name, self.make, k, calls(), self.warned)
        if self.function:
            return PluginPolicy(self.name, self.function, calls())
        if self.name in _SEARCHING:
            return _SEARCHING[self.name](Dense(self.embedder) if self.embedder else Bm25())
        return Rewriting() if self.by_model else (_UNSIZED | _SIZED)[self.name]()

    def for_estimate(self) -> "PolicyChoice":
        """The policy with `search` in place of a memory system, whose calls may cost money."""
        return replace(self, make=KeywordSearch, is_async=False) if self.make else self

    def suits(self, model: Model) -> bool:
        """False for an agent that keeps its own history, unless the policy only adds to it."""
        return not model.stateful or self.name in (DEFAULT, *IN_THE_MESSAGE)

    def check(self, model: Model) -> None:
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
        usual = DEFAULT_SIZE if self.make else DEFAULT_ROOM
        wanted = self.size or (None if self.name == "window" else usual)
        return min(filter(None, (wanted, free)), default=None)


def choose_policy(spec: str, objects: Mapping[str, Any] | None = None) -> PolicyChoice:
    """The policy, ready to open. `objects` holds those that were passed, and so need no import."""
    source, _ = split_policy(spec)
    if is_url(source):
        from manyturn.agents.policies.remote import RemoteMemory  # aiohttp is slow to import.

        choice = read_policy(spec)
        make = partial(RemoteMemory, source, choice.timeout or DEFAULT_LIMIT)
        version = {"version": choice.version} if choice.version else {}
        return replace(choice, make=make, identity=version, is_async=True)
    if source in _BUILT_IN:
        return replace(read_policy(spec), make=KeywordSearch if source == _SEARCH else None)
    if ":" in source:
        target = objects[source] if objects and source in objects else load_object(source)
    elif (target := load_extension("policies", source)) is None:
        if source.endswith(".py"):
            raise InputError(f"Name the class or function too, as in {spec}:Mine.")
        raise unknown("policy", source, [*_BUILT_IN, *extensions("policies")])
    choice = read_policy(spec)
    maker = maker_of(target, choice.name)
    inner = target.func if isinstance(target, partial) else target
    if not maker and (choice.size or choice.k):
        raise InputError(f"The policy {choice.name} is a function, so it takes no size and no k.")
    return replace(
        choice,
        make=maker,
        function=None if maker else target,
        timeout=choice.timeout or time_limit(inner, choice.name),
        identity=identity_of(target, choice.version),
        file=file_of(target),
        is_async=all(
            inspect.iscoroutinefunction(getattr(inner, name, inner)) for name in ("add", "search")
        ),
    )


def is_url(spec: str) -> bool:
    return spec.lower().startswith(("http://", "https://"))


def split_policy(spec: str) -> tuple[str, str]:
    """A policy's name, `file.py:Class` or address, and the options after it."""
    if is_url(spec):
        url, _, options = spec.partition(",")
        if not _PLAIN_URL.fullmatch(url):  # It is stored, so it must hold no key.
            raise InputError(
                "A memory system's address is like http://localhost:8000/memory, with no password "
                "or query. Put a key in MANYTURN_MEMORY_KEY."
            )
        return url.rstrip("/"), options
    name, _, options = spec.partition(":")
    name = name.strip().lower().replace("_", "-")
    own = None if name in _BUILT_IN else _OBJECT.fullmatch(spec)
    return (own["source"], own["options"] or "") if own else (name, options)


def read_policy(spec: str) -> PolicyChoice:
    """Parses a policy's name. Its code need not be there, so its runs can be read anywhere."""
    source, options = split_policy(spec)
    choice = PolicyChoice(source if is_url(source) else short_name(source))
    for option in filter(None, map(str.strip, options.split(","))):
        choice = _with_option(choice, option)
    return choice


def _with_option(choice: PolicyChoice, option: str) -> PolicyChoice:
    key, _, value = option.partition("=")
    is_own = choice.is_own
    may_search = is_own or choice.name == _SEARCH
    takes = {
        "a size such as 8k": choice.sized or may_search,
        "k=N": may_search,
        "timeout=SECONDS": is_own,
        "version=TEXT": is_own,
        "dense": choice.name in _SEARCHING,
        "model": choice.name == _CONSOLIDATE,
        "timestamped": True,
    }
    match key.lower():
        case "timestamped" if not value:
            return replace(choice, timestamped=True)
        case "model" if takes["model"] and not value:
            return replace(choice, by_model=True)
        case "dense" if takes["dense"]:
            return replace(choice, embedder=Embedder(value or DEFAULT_EMBEDDER))
        case "k" if may_search and _COUNT.fullmatch(value):
            return replace(choice, k=int(value))
        case "timeout" if is_own and _SECONDS.fullmatch(value) and float(value):
            return replace(choice, timeout=float(value))
        case "version" if is_own and value:
            return replace(choice, version=value)
        case _ if option[0].isdigit() and takes["a size such as 8k"]:
            if (size := parse_size(option)) < _SMALLEST:
                raise InputError(f"A policy's size is in tokens, and at least {_SMALLEST}. Try 8k.")
            return replace(choice, size=size)
    listed = ", ".join(name for name, taken in takes.items() if taken)
    raise InputError(f"The policy {choice.name} has no option {option!r}. It takes: {listed}.")
