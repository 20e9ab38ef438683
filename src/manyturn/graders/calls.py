"""Function calls in a reply: parsed, never run, and matched by the Berkeley leaderboard's rules."""

import ast
import operator
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from msgspec import Struct

from manyturn.core.text import count, shorten
from manyturn.graders.blocks import closing_bracket, most_tries, parse_python

_TAIL = 50_000
_MOST_CALLS = 300

_OPENS_CALL = re.compile(r"(?<![\w.])(?!print\()[A-Za-z_][\w.]{0,200}\(")
_ONLY_SEPARATES = re.compile(r"(?:[\s,;`*\-\[\]]|\d+\.|#[^\n]*\n)*")
_BLANK = re.compile(r"=\s*(?:\.\.\.|…|<\w[^>]*>|\?)\s*[,)]")
_JSON_WORDS = {"true": True, "false": False, "null": None}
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
_OPERATORS: dict[type[ast.operator], Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}


Accepted = Mapping[str, Sequence[Any]]
"""Each parameter's accepted values. An empty string among them means that it may be left out."""


class Variable(str):
    """A bare name, such as a data set's. It fits only a parameter that may be of any type."""


class FunctionCall(NamedTuple):
    name: str
    arguments: dict[str, Any]


class Parameters(Struct, frozen=True):
    properties: dict[str, dict[str, Any]] = {}
    required: list[str] = []


class Function(Struct, frozen=True):
    name: str
    parameters: Parameters


class _CallSpan(NamedTuple):
    text: str
    start: int
    end: int


def find_calls(reply: str, known: Collection[str]) -> str | None:
    """The calls that a reply settles on, as one bracketed list.

    That is its last list, templates aside. Calls that come one by one through prose are pooled.
    """
    text = reply[-_TAIL:]
    runs: list[list[_CallSpan]] = []
    for call in _written_calls(text, known):
        if runs and _continues(text[runs[-1][-1].end : call.start]):
            runs[-1].append(call)
        else:
            runs.append([call])
    runs = [run for run in runs if not any(_BLANK.search(call.text) for call in run)] or runs
    lists = [run for run in runs if text[: run[0].start].rstrip().endswith("[")]
    if any(len(run) > 1 for run in lists) or len(runs) == 1:
        chosen = [call.text for call in (lists or runs)[-1]]
    else:
        chosen = list(dict.fromkeys(call.text for run in runs for call in run))
    return f"[{', '.join(chosen)}]" if chosen else None


def parse_calls(text: str, *, as_the_paper: bool = False) -> list[FunctionCall]:
    """The calls in a list. Raises `ValueError` unless all are calls with literal arguments."""
    inner = re.sub(r"^```\w*|```$", "", text.strip()).strip("` \n")
    tree = parse_python(f"[{inner.removeprefix('[').removesuffix(']')}]", "eval")
    assert isinstance(tree, ast.Expression)
    calls = []
    for node in tree.body.elts if isinstance(tree.body, ast.List) else [tree.body]:
        if not isinstance(node, ast.Call):
            raise ValueError("it is not a list of calls")
        try:
            arguments = {str(arg.arg): _value(arg.value, as_the_paper) for arg in node.keywords}
            calls.append(FunctionCall(ast.unparse(node.func), arguments))
        except (TypeError, ArithmeticError, RecursionError) as error:
            raise ValueError("an argument is not a plain value") from error
    return calls


def _written_calls(text: str, known: Collection[str]) -> Iterator[_CallSpan]:
    """Each call with keyword arguments, or known name in a list. "f(x)" in prose is neither."""
    at = unclosed = 0
    for _ in range(_MOST_CALLS):
        if unclosed > most_tries(text) // 2 or not (opening := _OPENS_CALL.search(text, at)):
            return
        end = closing_bracket(text, opening.end() - 1)
        unclosed += end is None
        keywords = re.search(r"[(,]\s*\w+\s*=", text[opening.end() - 1 : end or 0])
        listed = text[: opening.start()].rstrip()[-1:] in "[,"
        if end and (keywords or (listed and opening[0][:-1] in known)):
            yield _CallSpan(text[opening.start() : end], opening.start(), end)
            at = end
        else:
            at = opening.end()


def _continues(between: str) -> bool:
    return len(between) < 200 and bool(_ONLY_SEPARATES.fullmatch(between))


def _value(node: ast.expr, as_the_paper: bool) -> Any:
    match node:
        case ast.Name(id=word) if as_the_paper:
            return word
        case ast.Name(id=word):
            return _JSON_WORDS.get(word, Variable(word))
        case ast.List(elts=items):
            return [_value(item, as_the_paper) for item in items]
        case ast.Tuple(elts=items):
            return tuple(_value(item, as_the_paper) for item in items)
        case ast.Dict(keys=keys, values=values):
            pairs = zip(keys, values, strict=True)
            return {_value(k, as_the_paper): _value(v, as_the_paper) for k, v in pairs if k}
        case ast.BinOp(left=left, op=sign, right=right) if (
            as_the_paper and type(sign) in _OPERATORS
        ):
            # Adding 0 refuses a text or a list, which `*` could make huge.
            return _OPERATORS[type(sign)](*(_value(side, True) + 0 for side in (left, right)))
    try:
        return ast.literal_eval(node)
    except ValueError:
        raise ValueError(f"{ast.unparse(node)[:40]} is not a plain value") from None


def mismatch(
    calls: Sequence[FunctionCall], expected: Sequence[tuple[Function, Accepted]]
) -> str | None:
    """Why the calls cannot be paired one to one with those expected, or None if they can."""
    if len(calls) != len(expected):
        return f"It makes {count(len(calls), 'call')}, and should make {len(expected)}."
    problems = [[_problem(call, *wanted) for call in calls] for wanted in expected]
    paired: dict[int, int] = {}

    def pair(wanted: int, tried: set[int]) -> bool:
        """Finds a call for `wanted`, re-pairing others, since the first fit may be needed later."""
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


def _problem(call: FunctionCall, function: Function, accepted: Accepted) -> str | None:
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
        if not _among(value, accepted[name]):
            return f"{name} is {shorten(repr(value), 60)}, and should be {accepted[name][0]!r}"
    return None


def _typed(value: Any, schema: Mapping[str, Any], accepted: Sequence[Any]) -> bool:
    """Whether the value has the schema's type or an accepted value's, one level into lists."""
    declared = _TYPES.get(str(schema.get("type")), (type(value),))
    if type(value) not in (*declared, *(type(option) for option in accepted if option != "")):
        return False
    if not isinstance(value, list | tuple) or not isinstance(items := schema.get("items"), dict):
        return True
    inner = [item for option in accepted if isinstance(option, list) for item in option]
    return all(_typed(item, {"type": items.get("type")}, inner) for item in value)


def _among(value: Any, accepted: Sequence[Any]) -> bool:
    return any(_same(value, option) for option in accepted)


def _same(value: Any, option: Any) -> bool:
    if isinstance(value, str) and isinstance(option, str):
        return _plain(value) == _plain(option)
    if isinstance(value, list | tuple):
        if option == "":  # An empty list is a way to leave a parameter out.
            return not value
        same_length = isinstance(option, list) and len(value) == len(option)
        return same_length and all(map(_same, value, option))
    if isinstance(value, dict) and isinstance(option, dict):
        choices = {key: item if isinstance(item, list) else [item] for key, item in option.items()}
        present = all(key in value or "" in accepted for key, accepted in choices.items())
        return present and all(_among(item, choices.get(key, ())) for key, item in value.items())
    return bool(value == option) and isinstance(value, bool) == isinstance(option, bool)


def _plain(text: str) -> str:
    return re.sub(r"[ ,./\-_*^]", "", text).lower().replace("'", '"')
