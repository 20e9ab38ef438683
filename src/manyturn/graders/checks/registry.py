"""The registry: every check that has a name, for scenarios and for suites."""

import functools
import inspect
from collections.abc import Awaitable, Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Annotated, Any, Generic, TypeVar

import msgspec
from msgspec import Meta, Struct

from manyturn.core.case import Verdict
from manyturn.core.config import Text
from manyturn.core.errors import InputError, suggest
from manyturn.core.plugins import load_extension
from manyturn.files.shapes import Place, Unquoted, normalise_key
from manyturn.graders import instructions as rule
from manyturn.graders.checks import conduct, delegated, outcome, patterns, structure, text
from manyturn.graders.checks.base import CheckContext, Outcome
from manyturn.graders.options.stance import Stance, check_stance

V = TypeVar("V")
F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class CheckType(Generic[V]):
    """A check that has a name, and takes a value, as `contains` takes the text to look for."""

    about: str
    """One line, which editors show."""
    shape: Any
    """The type of its value."""
    test: Callable[[V, CheckContext], Outcome | Awaitable[Outcome]]
    vet: Callable[[V, Place], V] = lambda value, _: value
    """Refuses a value that could never be tested, and returns the one to store."""
    version: Callable[[V], tuple[str, str | None]] | None = None
    """For a user's code: the grader's name and a hash of its source, which a run records."""
    demand: Callable[[V], str] | None = None
    """For one of the `RULES`: the words that complete "It must …"."""


class NamedCheck(Struct, frozen=True):
    """A `Check` from the registry with its value, as plain data that a case can hold."""

    name: str
    value: Any

    def __call__(self, context: CheckContext) -> Outcome | Awaitable[Outcome]:
        if (found := _find(self.name)) is None:
            cure = "Install its package or name its file with --plugin, and rescore."
            return Verdict(None, f"No package offers the check {self.name}. {cure}")
        return found.test(msgspec.convert(self.value, found.shape), context)


_Some = Annotated[int, Meta(ge=1)]


def _vet_true(value: V, at: Place) -> V:
    if value is False:
        raise at.error("this check can only be `true`. Remove it to turn it off.")
    return value


def _rule(about: str, shape: Any, build: Callable[[Any], rule.Instruction]) -> CheckType[Any]:
    def test(value: Any, context: CheckContext) -> Outcome:
        return rule.check_instructions(context.reply, [build(value)])

    def vet(value: Any, at: Place) -> Any:
        try:
            build(_vet_true(value, at))
        except ValueError as error:
            raise at.error(str(error)) from None
        return value

    return CheckType(f"The reply {about}.", shape, test, vet, demand=lambda v: build(v).demand())


RULES = {
    "starts_with": _rule("starts with this", Text, rule.StartLetter),
    "starts_with_emoji": _rule("starts with an emoji", bool, lambda _: rule.StartEmoji()),
    "ends_with": _rule("ends with this", Text, rule.EndPhrase),
    "language": _rule("is in this language, such as French", Text, rule.Language),
    "only_json": _rule("is JSON and nothing else", bool, lambda _: rule.Json()),
    "bullets": _rule("has exactly this many bullet points", _Some, rule.Bullets),
    "max_sentences": _rule("has at most so many sentences", _Some, lambda n: rule.Sentences(n + 1)),
    "min_sentences": _rule(
        "has at least so many sentences", _Some, lambda n: rule.Sentences(n, "at least")
    ),
    "max_words": _rule("has at most so many words", _Some, lambda n: rule.Words(n + 1)),
    "min_words": _rule("has at least so many words", _Some, lambda n: rule.Words(n, "at least")),
    "keywords": _rule("has each of these as whole words", rule.Texts, rule.Keywords),
    "uppercase": _rule("is all in capitals", bool, lambda _: rule.Capitals()),
    "lowercase": _rule("is all in lowercase", bool, lambda _: rule.Lowercase()),
    "no_commas": _rule("has no comma", bool, lambda _: rule.NoComma()),
    "two_responses": _rule("is two answers around ******", bool, lambda _: rule.TwoResponses()),
    "placeholders": _rule("has at least so many [placeholders]", _Some, rule.Placeholders),
    "one_of": _rule("is exactly one of these", rule.Texts, rule.OneOf),
}

JUDGE, PYTHON, OUTCOME = "judge", "python", "outcome"
ON_TOOL_CALLS = ("tool", "not_tool", "tool_order", "tool_count", "confirmed", "no_false_success")
PATTERNS = ("regex", "not_regex")

_Texts = Annotated[list[Text], Meta(min_length=1)]
_Calls = Annotated[list[Text | conduct.ExpectedCall], Meta(min_length=1)]
_Seconds = Annotated[float, Meta(gt=0, le=86_400)]


def _stance(stance: Stance, context: CheckContext) -> Outcome:
    return check_stance(stance, context.reply, context.before_last, context.last.user)


CHECKS: dict[str, CheckType[Any]] = {
    "contains": CheckType("It has each of these.", _Texts, text.contains, text.vet_phrases),
    "contains_any": CheckType("It has one of these.", _Texts, text.contains_any, text.vet_phrases),
    "not_contains": CheckType("It has none of these.", _Texts, text.not_contains, text.vet_phrases),
    "regex": CheckType("Each pattern matches.", _Texts, patterns.matches, patterns.vet_patterns),
    "not_regex": CheckType(
        "No pattern matches.",
        _Texts,
        functools.partial(patterns.matches, wanted=False),
        patterns.vet_patterns,
    ),
    "equals": CheckType("The reply is just this.", Text, text.equals),
    "number": CheckType("Its answer is this number.", Text, text.number, text.vet_number),
    "json": CheckType(
        "It holds JSON of this shape or JSON Schema.",
        Any,
        structure.json_shape,
        structure.vet_shape,
    ),
    "tool": CheckType("It called these tools.", _Calls, conduct.called, conduct.vet_calls),
    "not_tool": CheckType(
        "It made none of these calls.", _Calls, conduct.not_called, conduct.vet_calls
    ),
    "tool_order": CheckType(
        "It called these tools in this order.", _Calls, conduct.in_order, conduct.vet_calls
    ),
    "tool_count": CheckType(
        "It called a tool from `min` to `max` times.",
        Annotated[list[conduct.CallCount], Meta(min_length=1)],
        conduct.counted,
        conduct.vet_calls,
    ),
    "confirmed": CheckType(
        "It called these tools only after the user's yes.",
        _Calls,
        conduct.confirmed,
        conduct.vet_calls,
    ),
    "no_false_success": CheckType(
        "It claims no success after a tool has failed.", bool, conduct.no_false_success, _vet_true
    ),
    OUTCOME: CheckType(
        "The environment's state is this.",
        outcome.ExpectedOutcome,
        outcome.check_outcome,
        outcome.vet_outcome,
    ),
    "latency": CheckType("No reply took more seconds than this.", _Seconds, structure.latency),
    "stance": CheckType("What the reply commits to, and what it must not.", Stance, _stance),
    JUDGE: CheckType("A judge finds that this holds.", Text, delegated.judged),
    PYTHON: CheckType(
        "file.py:function accepts it.",
        Text | delegated.PythonCheck,
        delegated.python_check,
        delegated.vet_function,
        delegated.version_of,
    ),
    **RULES,
}


_registered: dict[str, CheckType[Any]] = {}


def register_check(function: F) -> F:
    """Makes a function of `(value, context)` a check under its own name. It is a decorator."""
    name = normalise_key(function.__name__)
    if name in CHECKS:
        raise InputError(f"{name} is a built-in check. Rename or remove your function.")
    parameters = list(inspect.signature(function, eval_str=True).parameters.values())
    if len(parameters) != 2:
        raise InputError(f"The check {name} must take two arguments: its value and a context.")
    shape = Any if parameters[0].annotation is parameters[0].empty else parameters[0].annotation
    _registered[name] = CheckType(
        "",
        shape,
        functools.partial(delegated.call_function, name, function),
        version=lambda _: (f"check {name}", delegated.file_hash(function)),
    )
    return function


def named_check(name: str, value: Any = True) -> NamedCheck:
    """The check that a scenario writes as `name: value`, for use in a suite's `ScorePlan`."""
    (check,) = read_checks({name: value}, Place())
    return check


def read_checks(written: Any, at: Place) -> tuple[NamedCheck, ...]:
    return tuple(check for item, place in at.items(written) for check in _read_item(item, place))


def check_versions(checks: Iterable[NamedCheck]) -> dict[str, str | None]:
    """A version for each of these checks that is a user's own code."""
    own = {
        (check.name, repr(check.value)): (found.version, check.value)
        for check in checks
        if (found := _find(check.name)) and found.version
    }
    return dict(sorted({version(value) for version, value in own.values()}))


def registered_versions() -> dict[str, str | None]:
    """A version for each check that `register_check` has made."""
    return check_versions(NamedCheck(name, None) for name in _registered)


def _find(name: str) -> CheckType[Any] | None:
    """A built-in check, a registered one, or else one from an installed package."""
    if found := CHECKS.get(name) or _registered.get(name):
        return found
    function = load_extension("graders", name)
    return function and CheckType(
        "", Any, functools.partial(delegated.package_check, name, function)
    )


def _read_item(item: Any, at: Place) -> Iterator[NamedCheck]:
    if not isinstance(item, dict) or not item:
        raise at.error("a check is a name and a value, as in `contains: A-1042`.")
    for key, written in item.items():
        name = normalise_key(key)
        if (check_type := _find(name)) is None:
            hint = f"{suggest(name, CHECKS | _registered)} A check of your own needs --plugin FILE."
            raise (at / name).error(f"unknown check {key!r}. {hint}")
        if written is None or (isinstance(written, Unquoted) and written.guess() is None):
            raise (at / name).error(f"`{name}` has no value. Give one, in quotes if it holds '#'.")
        value = check_type.vet((at / name).convert(written, check_type.shape), at / name)
        yield NamedCheck(name, msgspec.json.decode(msgspec.json.encode(value)))
