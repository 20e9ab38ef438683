"""A scenario's `environment`, `state` and `fail`: as they are written, and as a case holds them."""

import inspect
from pathlib import Path
from typing import Any

from msgspec import Struct

from manyturn.core.errors import InputError, suggest
from manyturn.environments.environment import Environment, declared_tools
from manyturn.environments.session import EnvironmentSpec, ToolFailure
from manyturn.environments.state import State, StateFile
from manyturn.files.code import load_object, locate
from manyturn.files.shapes import Place
from manyturn.files.text import missing_file, sha256


class ScenarioEnvironment(Struct, frozen=True, kw_only=True, omit_defaults=True):
    source: str
    """The class, as `file.py:Name` or `module:Name`."""
    state: State | None = None
    state_file: StateFile | None = None
    failures: tuple[ToolFailure, ...] = ()

    def spec(self) -> EnvironmentSpec:
        state = self.state_file.read() if self.state_file else self.state
        return EnvironmentSpec(load_object(self.source), state, self.failures)


def read_environment(source: Any, state: Any, fail: Any, at: Place) -> ScenarioEnvironment | None:
    """The environment of the scenario at this place, from its three keys."""
    if source is None:
        if given := [key for key, value in (("state", state), ("fail", fail)) if value is not None]:
            raise (at / given[0]).error(f"`{given[0]}` needs an `environment`, as in shop.py:Shop.")
        return None
    place = at / "environment"
    located = locate(place.convert(source, str), at.origin.path)
    try:
        _require_environment(load_object(located))
    except InputError as error:
        raise place.error(str(error)) from None
    is_file = isinstance(state, str)
    environment = ScenarioEnvironment(
        source=located,
        state=None if is_file or state is None else (at / "state").convert(state, State),
        state_file=_state_file(state, at / "state") if is_file else None,
        failures=tuple(_failure(*item) for item in (at / "fail").items(fail)),
    )
    for failure in environment.failures:
        require_tool(environment, failure.tool, at / "fail")
    return environment


def require_tool(environment: ScenarioEnvironment, name: str, at: Place) -> None:
    """Refuses the name of a tool that the environment lacks, if its class tells that."""
    kind = load_object(environment.source)
    known = [tool.name for tool in declared_tools(kind)]
    if kind.list_tools is Environment.list_tools and name not in known:
        raise at.error(f"{kind.__name__} has no tool {name!r}. {suggest(name, known)}")


def _require_environment(kind: Any) -> None:
    if not (isinstance(kind, type) and issubclass(kind, Environment)):
        raise InputError("this must name a subclass of `manyturn.extend.Environment`.")
    try:
        inspect.signature(kind).bind()
    except TypeError:
        raise InputError(
            f"`__init__` of {kind.__name__} must need no argument. Use `self.state` in `setup`."
        ) from None
    has_own_tools = kind.list_tools is not Environment.list_tools
    if not (declared_tools(kind) or has_own_tools or kind.is_external()):
        raise InputError(f"{kind.__name__} has no tool. Put @tool above each method that is one.")


def _state_file(written: str, at: Place) -> StateFile:
    path = ((at.origin.path or Path()).parent / Path(written).expanduser()).resolve()
    if not path.is_file():
        raise at.error(str(missing_file(path)))
    file = StateFile(str(path), sha256(path))
    file.read()
    return file


def _failure(written: Any, at: Place) -> ToolFailure:
    return at.convert({"tool": written} if isinstance(written, str) else written, ToolFailure)
