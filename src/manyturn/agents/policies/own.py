"""A user's own policy: what kind it is, how it is called, and how an edit to it is noticed."""

import copy
import functools
import inspect
import json
import logging
from collections.abc import Callable
from pathlib import Path
from types import CodeType
from typing import Any

from manyturn.core.errors import Fault, InputError
from manyturn.core.hashing import digest
from manyturn.core.plugins import describe_with_place
from manyturn.core.text import shorten
from manyturn.core.threads import CallOutcome
from manyturn.core.timing import TimedCalls
from manyturn.files.text import sha256

log = logging.getLogger("manyturn")

_METHODS = {"add": ("turns",), "search": ("query", "k")}


class TimedOut(Fault):
    """A call of a user's policy passed its time limit."""


class PolicyCalls:
    """Calls a user's policy, and raises `Fault` if it raises or takes too long."""

    def __init__(self, name: str, timeout: float, is_async: bool) -> None:
        """An async policy is also made and closed on the event loop, and any other in a thread."""
        self._name, self._timeout, self._is_async = name, timeout, is_async
        self._calls = TimedCalls(timeout)

    async def run(self, method: str, call: Callable[[], Any]) -> CallOutcome[Any]:
        who = f"`{method}` of {self._name}" if method else f"The policy {self._name}"
        try:
            outcome = await self._calls.run(call, on_the_loop=self._is_async)
        except TimeoutError:
            self._calls.close()  # Its thread may never come back, so later calls get another.
            self._calls = TimedCalls(self._timeout)
            raise TimedOut(
                f"{who} did not return within {self._timeout:g} s. "
                "If it needs longer, give the policy the option timeout=SECONDS."
            ) from None
        if (error := outcome.error) is not None:
            log.debug("%s failed", who, exc_info=error)
            raise Fault(f"{who} raised {shorten(describe_with_place(error), 400).rstrip('.')}.")
        return outcome

    def close(self) -> None:
        self._calls.close()


def maker_of(target: Any, name: str) -> Callable[[], Any] | None:
    """What makes the memory system for one history, or None for a function on messages."""
    kind = target.func if isinstance(target, functools.partial) else target
    if inspect.isclass(kind) or any(hasattr(kind, method) for method in _METHODS):
        _require_methods(kind, name)
        if not inspect.isclass(kind):
            return _copier(target, name)
        if not _accepts(target):
            raise InputError(
                f"{name} is made with no arguments. Give each of its parameters a default."
            )
        return target  # type: ignore[no-any-return]
    if callable(target) and _accepts(target, "messages"):
        return None
    if callable(target) and _accepts(target):
        return target  # type: ignore[no-any-return]
    raise InputError(
        f"{name} is no policy. Name a class with `add` and `search`, or a function of (messages)."
    )


def _require_methods(kind: Any, name: str) -> None:
    for method, parameters in _METHODS.items():
        found = getattr(kind, method, None)
        unbound = inspect.isclass(kind) and inspect.isfunction(
            inspect.getattr_static(kind, method, None)
        )
        if not (callable(found) and _accepts(found, *["self"] * unbound, *parameters)):
            raise InputError(f"{name} needs the method {method}(self, {', '.join(parameters)}).")


def _accepts(function: Callable[..., Any], *arguments: str) -> bool:
    try:
        inspect.signature(function).bind(*arguments)
    except TypeError:
        return False
    except ValueError:  # Compiled code may have no signature.
        pass
    return True


def _copier(system: Any, name: str) -> Callable[[], Any]:
    """Each history gets a copy of an instance, so that none can find another's turns."""
    try:
        copy.deepcopy(system)
    except Exception as error:
        raise InputError(
            f"Each history needs its own {name}, and this one cannot be copied ({error}). "
            "Pass its class, or a function with no parameters that makes one."
        ) from None
    return functools.partial(copy.deepcopy, system)


def identity_of(target: Any, version: str | None) -> dict[str, str]:
    """What must stay the same within a run: its code, its settings and any `version`."""
    inner, settings = target, {}
    if isinstance(target, functools.partial):
        inner, settings = target.func, dict(enumerate(target.args)) | target.keywords
    if hasattr(inner, "search") and not inspect.isclass(inner):
        settings = getattr(inner, "__dict__", {})
    # The settings are hashed, since one may be a key. An empty store is no setting.
    written = {str(name): _setting(value) for name, value in settings.items()}
    known = {name: value for name, value in written.items() if value not in ("[]", "{}")}
    identity = {
        "code": _code_digest(_code_of(target))[:16],
        "settings": known and digest(known).hex()[:16],
        "version": version or getattr(inner, "version", None),
    }
    return {name: str(value) for name, value in identity.items() if value}


def file_of(target: Any) -> str | None:
    """The file that another process must load to know the policy, unless it is in a package."""
    module = inspect.getmodule(_code_of(target))
    file = Path(getattr(module, "__file__", None) or "")
    return str(file) if module and file.name == f"{module.__name__}.py" else None


def _code_of(target: Any) -> Any:
    """The function or class behind a partial, a method or an instance."""
    inner = target.func if isinstance(target, functools.partial) else target
    inner = inspect.unwrap(getattr(inner, "__self__", inner))
    return inner if inspect.isfunction(inner) or inspect.isclass(inner) else type(inner)


def _setting(value: object) -> str:
    try:
        return json.dumps(value, sort_keys=True, default=lambda other: type(other).__name__)
    except (TypeError, ValueError):
        return type(value).__name__


def _code_digest(code: Any) -> str:
    """A hash of its file. Code from a notebook has none, so its compiled form is hashed."""
    file = getattr(inspect.getmodule(code), "__file__", None)
    if file and Path(file).is_file():
        return sha256(Path(file))
    members = vars(code).values() if inspect.isclass(code) else [code]
    return digest([_compiled(each.__code__) for each in members if inspect.isfunction(each)]).hex()


def _compiled(constant: object) -> object:
    if isinstance(constant, CodeType):
        return constant.co_code, constant.co_names, list(map(_compiled, constant.co_consts))
    return sorted(map(repr, constant)) if isinstance(constant, frozenset) else repr(constant)
