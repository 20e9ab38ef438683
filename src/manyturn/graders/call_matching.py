"""Whether function calls are the ones expected, by the rules of the Berkeley leaderboard."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct

from manyturn.core.text import count, shorten
from manyturn.graders.calls import Call

Accepted = Mapping[str, Sequence[Any]]
"""Each parameter's accepted values. An empty string among them means that it may be left out."""

_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int,),
    "float": (float, int),
    "number": (float, int),
    "boolean": (bool,),
    "array": (list,),
    "tuple": (list, tuple),
    "dict": (dict,),
    "object": (dict,),
}


class Parameters(Struct, frozen=True):
    properties: dict[str, dict[str, Any]] = {}
    required: list[str] = []


class Function(Struct, frozen=True):
    name: str
    parameters: Parameters


def mismatch(calls: Sequence[Call], expected: Sequence[tuple[Function, Accepted]]) -> str | None:
    """Why the calls cannot be paired one to one with those expected, or None if they can."""
    if len(calls) != len(expected):
        return f"It makes {count(len(calls), 'call')}, and should make {len(expected)}."
    problems = [[_problem(call, *wanted) for call in calls] for wanted in expected]
    paired: dict[int, int] = {}

    def pair(wanted: int, tried: set[int]) -> bool:
        """Taking the first fit could use up the only call that fits a later one."""
        for call, problem in enumerate(problems[wanted]):
            if problem is None and call not in tried:
                tried.add(call)
                if call not in paired or pair(paired[call], tried):
                    paired[call] = wanted
                    return True
        return False

    if not (unpaired := [wanted for wanted in range(len(expected)) if not pair(wanted, set())]):
        return None
    spare = next(call for call in range(len(calls)) if call not in paired)
    return f"In call {spare + 1}, {problems[unpaired[0]][spare]}."


def _problem(call: Call, function: Function, accepted: Accepted) -> str | None:
    if call.name != function.name:
        return f"{shorten(call.name, 60)} should be {function.name}"
    needed = [*function.parameters.required, *(k for k, v in accepted.items() if "" not in v)]
    if missing := [name for name in needed if name not in call.arguments]:
        return f"{missing[0]} is missing"
    for name, value in call.arguments.items():
        if name not in function.parameters.properties or name not in accepted:
            return f"{shorten(name, 60)} should not be there"
        if not _typed(value, function.parameters.properties[name], accepted[name]):
            return f"{name} has the wrong type"
        if not any(_same(value, option) for option in accepted[name]):
            return f"{name} is {shorten(repr(value), 60)}, and should be {accepted[name][0]!r}"
    return None


def _typed(value: Any, schema: Mapping[str, Any], accepted: Sequence[Any]) -> bool:
    """The schema's type, or that of an accepted value, one level into lists."""
    declared = _TYPES.get(str(schema.get("type")), (type(value),))
    if type(value) not in (*declared, *(type(option) for option in accepted if option != "")):
        return False
    if not isinstance(value, list | tuple) or not isinstance(items := schema.get("items"), dict):
        return True
    inner = [item for option in accepted if isinstance(option, list) for item in option]
    return all(_typed(item, {"type": items.get("type")}, inner) for item in value)


def _same(value: Any, option: Any) -> bool:
    if isinstance(value, str) and isinstance(option, str):
        return _plain(value) == _plain(option)
    if isinstance(value, list | tuple):
        if option == "":  # An empty list is a way to leave a parameter out.
            return not value
        return (
            isinstance(option, list)
            and len(value) == len(option)
            and all(map(_same, value, option))
        )
    if isinstance(value, dict) and isinstance(option, dict):
        choices = {key: it if isinstance(it, list) else [it] for key, it in option.items()}
        present = all(key in value or "" in it for key, it in choices.items())
        return present and all(
            any(_same(item, it) for it in choices.get(key, ())) for key, item in value.items()
        )
    return bool(value == option) and isinstance(value, bool) == isinstance(option, bool)


def _plain(text: str) -> str:
    return re.sub(r"[ ,./\-_*^]", "", text).lower().replace("'", '"')
