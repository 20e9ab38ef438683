"""`Environment`, the class that a user writes, and how its methods become tools."""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, ClassVar, NamedTuple, TypeVar, cast, get_args, get_origin

import msgspec

from manyturn.core.errors import InputError, describe
from manyturn.core.messages import Tool, ToolCall
from manyturn.environments.state import State, encode_json, private_copy

F = TypeVar("F", bound=Callable[..., Any])

_IS_TOOL = "__manyturn_tool__"


class ToolError(Exception):
    """Raise it in a tool to refuse a call. The agent is told its message, and may try again."""


def tool(method: F = None) -> F:  # type: ignore[assignment]
    """Makes a method of an `Environment` a tool, described by its signature and docstring."""
    if method is None:  # Other frameworks write it with brackets.
        return cast(F, tool)
    setattr(method, _IS_TOOL, True)
    return method


class Environment:
    """Tools, and the state that they work on. Each conversation has an instance of its own.

    Any method may be async. To wrap a real database, override `setup`, `snapshot` and `close`.
    """

    state: State
    """JSON data that starts as the case gives it. It is set after `__init__`, before `setup`."""
    timeout: ClassVar[float] = 600.0
    """The seconds that one method may take."""
    version: ClassVar[str | int | None] = None
    """If it is set, a stored run notices a change to this, and not to the class's source."""

    def __init__(self, state: State | None = None) -> None:
        """`state` is for trying the tools by hand, as in `Shop({…}).cancel_order("A-1")`."""
        if state is not None:
            self.state = private_copy(state)

    def setup(self) -> Any:
        """Gets ready for one conversation."""

    def snapshot(self) -> Any:
        """The state now, as a dict of JSON data."""
        return self.state

    def close(self) -> Any:
        """Undoes `setup`. It is called however the conversation ends."""

    def list_tools(self) -> Any:
        """The `Tool`s to offer. Override this and `call_tool` for tools that are not methods."""
        return declared_tools(type(self))

    def call_tool(self, name: str, arguments: dict[str, Any]) -> Any:
        """The result of one of the listed tools: text, or any JSON data."""
        try:
            typed = _methods(type(self))[name].convert(arguments)
        except msgspec.ValidationError as error:
            raise ToolError(f"Bad arguments. {str(error).replace('`$.', '`')}") from None
        return getattr(self, name)(**msgspec.structs.asdict(typed))

    @classmethod
    def is_external(cls) -> bool:
        """Whether its state lives elsewhere, so that a conversation cannot be resumed midway."""
        return cls.snapshot is not Environment.snapshot


def declared_tools(kind: type[Environment]) -> Sequence[Tool]:
    """The tools of a class's methods. Raises `InputError` for a method that cannot be one."""
    return [method.tool for method in _methods(kind).values()]


def as_received(kind: type[Environment], call: ToolCall) -> ToolCall:
    """The call with the arguments that its method got: "30" may be 30, and defaults are filled."""
    try:
        typed = _methods(kind)[call.name].convert(msgspec.json.decode(call.arguments))
        return msgspec.structs.replace(call, arguments=encode_json(typed).decode())
    except (KeyError, msgspec.DecodeError, RecursionError):  # No method got it.
        return call


class _Method(NamedTuple):
    tool: Tool
    arguments: type[msgspec.Struct]

    def convert(self, given: Any) -> msgspec.Struct:
        return msgspec.convert(given, self.arguments, strict=False, dec_hook=_to_pydantic)


def _methods(kind: type[Environment]) -> Mapping[str, _Method]:
    return _read_methods(kind.__mro__)


@functools.cache
def _read_methods(classes: tuple[type, ...]) -> Mapping[str, _Method]:
    """The tools in the order of their definitions. One that a subclass overrides stays a tool."""
    members = (member for base in reversed(classes) for member in vars(base).items())
    names = dict.fromkeys(name for name, value in members if hasattr(value, _IS_TOOL))
    kind, methods = classes[0], {}
    for name in names:
        try:
            methods[name] = _read_method(name, getattr(kind, name))
        except (TypeError, NameError) as error:
            problem = describe(error).partition(": ")[2]
            raise InputError(f"{kind.__name__}.{name} cannot be a tool: {problem}.") from None
    return methods


def _read_method(name: str, method: Callable[..., Any]) -> _Method:
    if name in vars(Environment):
        raise TypeError("every environment has a method of that name. Rename it")
    _, *parameters = inspect.signature(method, eval_str=True).parameters.values()
    arguments = msgspec.defstruct(
        name, list(map(_field, parameters)), kw_only=True, forbid_unknown_fields=True
    )
    (reference,), parts = msgspec.json.schema_components(
        [arguments], schema_hook=_pydantic_schema, ref_template="{name}"
    )
    schema = _inlined(reference, parts, ())
    return _Method(Tool(name, inspect.getdoc(method) or "", schema), arguments)


def _field(parameter: inspect.Parameter) -> Any:
    if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
        raise TypeError(f"`{parameter}` is not a plain parameter. Name each one")
    kind: Any = Any if parameter.annotation is parameter.empty else parameter.annotation
    if get_origin(kind) is Annotated and isinstance(about := get_args(kind)[1], str):
        kind = Annotated[kind, msgspec.Meta(description=about)]
    if parameter.default is parameter.empty:
        return parameter.name, kind
    return parameter.name, kind, parameter.default


def _inlined(schema: Any, parts: Mapping[str, Any], within: tuple[str, ...]) -> Any:
    """The schema with no `$ref`, which some providers refuse."""
    if isinstance(schema, list):
        return [_inlined(item, parts, within) for item in schema]
    if not isinstance(schema, dict):
        return schema
    parts = {**parts, **schema.get("$defs", {})}
    if name := schema.get("$ref"):
        if name in within:
            raise TypeError(f"the type {name} holds itself. Take a `dict` instead")
        rest = {key: value for key, value in schema.items() if key != "$ref"}
        part = {key: value for key, value in parts[name].items() if key != "title"}
        return _inlined(part | rest, parts, (*within, name))
    if "enum" in schema and all(isinstance(choice, str) for choice in schema["enum"]):
        schema = {"type": "string"} | schema  # Gemini needs the type.
    return {key: _inlined(value, parts, within) for key, value in schema.items() if key != "$defs"}


def _pydantic_schema(kind: Any) -> Any:
    if not hasattr(kind, "model_json_schema"):
        raise TypeError(f"{kind.__name__} is not JSON data. Take text, a number or a dataclass")
    return kind.model_json_schema(ref_template="{model}")


def _to_pydantic(kind: Any, value: Any) -> Any:
    return kind.model_validate(value)
