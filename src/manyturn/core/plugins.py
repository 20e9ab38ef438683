"""Code from other packages: finding it, validating what it returns, and wrapping its exceptions."""

import asyncio
import contextlib
import functools
import importlib.util
import logging
import shlex
import signal
import sqlite3
import sysconfig
import threading
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec

from manyturn.core.errors import Fault, InputError, ManyturnError, describe, first_of
from manyturn.core.machine import without_secrets

log = logging.getLogger("manyturn")

T = TypeVar("T")
Group = Literal["suites", "graders", "policies", "providers"]

_OURS = str(Path(__file__).parents[1])
_STORE_AND_ENGINE = (str(Path(_OURS, "store")), str(Path(_OURS, "engine")))
_MODULES = {
    "local": ("xllamacpp", "gguf", "huggingface_hub"),
    "bleu": ("sacrebleu",),
    "providers": ("any_llm",),
    "pandas": ("pandas",),
    "ray": ("ray",),
    "mcp": ("mcp",),
    "embed": ("onnxruntime", "tokenizers", "huggingface_hub"),
}


def require_extra(extra: str, wanted_by: str) -> None:
    """Refuses to go on without an optional part, and says how to install it."""
    if all(map(importlib.util.find_spec, _MODULES[extra])):
        return
    from importlib.metadata import requires

    # manyturn is on no package index, so the command names the extra's own packages.
    listed = (line.replace('"', "'").partition(";") for line in requires("manyturn") or [])
    packages = [package for package, _, marker in listed if f"extra == '{extra}'" in marker]
    raise InputError(
        f"{wanted_by} needs the {extra} extra. Run: pip install {shlex.join(packages)}"
    )


@functools.cache
def extensions(kind: Group) -> dict[str, Any]:
    """The installed entry points, by name. Reading them is slow, so try built-in names first."""
    from importlib.metadata import entry_points

    separator = "-" if kind == "policies" else "_"  # The same as in the built-in names.
    points = entry_points(group=f"manyturn.{kind}")
    return {point.name.lower().replace("_", separator): point for point in points}


@functools.cache
def load_extension(kind: Group, name: str) -> Any:
    """What an entry point refers to, or None if no package offers that name."""
    if (point := extensions(kind).get(name)) is None:
        return None
    try:
        return point.load()
    except BaseException as error:
        if is_interruption(error):
            raise
        raise InputError(
            f"{point.value}, which offers {name!r}, cannot be loaded: {describe(error)}. "
            "Mend or uninstall its package."
        ) from None


def validate(value: object, kind: type[T], what: str) -> T:
    """The value as the store would give it back. Raises `Fault` if it does not fit the type."""
    try:
        return msgspec.json.decode(msgspec.json.encode(value), type=kind)
    except (msgspec.MsgspecError, TypeError, ValueError, RecursionError) as error:
        raise Fault(f"{what} is not valid: {str(error).replace('`$.', '`')}.") from None


def describe_with_place(error: BaseException) -> str:
    """One line for an exception, with the file and line in the user's own code."""
    return without_secrets(describe(error)) + _place(error)


def is_interruption(error: BaseException) -> bool:
    """Whether it stands for Ctrl-C or a cancelled task. A user's code can raise the same types."""
    if isinstance(error, KeyboardInterrupt):
        raises = signal.getsignal(signal.SIGINT) is signal.default_int_handler
        return raises and threading.current_thread() is threading.main_thread()
    with contextlib.suppress(RuntimeError):  # No loop is running.
        task = asyncio.current_task()
        return isinstance(error, asyncio.CancelledError) and bool(task and task.cancelling())
    return False


def ends_the_run(error: BaseException) -> bool:
    """Whether it is an interruption or a failure of the store, which pass through a user's code."""
    if isinstance(error, sqlite3.OperationalError):  # The user's code may have a database too.
        return traceback.extract_tb(error.__traceback__)[-1].filename.startswith(_STORE_AND_ENGINE)
    return is_interruption(error)


@contextlib.contextmanager
def wrap_errors(who: str, kind: type[ManyturnError]) -> Iterator[None]:
    """Raises whatever a plugin's code raises or exits with as a `kind`, which names the plugin."""
    try:
        yield
    except BaseException as error:
        if isinstance(error, ManyturnError) or ends_the_run(error):
            raise
        log.debug("%s failed", who, exc_info=True)
        raise kind(f"{who} raised {describe_with_place(error)}.") from None


@contextlib.contextmanager
def wrap_plugin_errors() -> Iterator[None]:
    """`wrap_errors` around our own code, which calls plugins' hooks. Our bugs pass unchanged."""
    try:
        yield
    except BaseException as error:
        if not _place(error):
            raise
        with wrap_errors("Code outside manyturn", InputError):
            raise


def _place(error: BaseException) -> str:
    """The last line in the first of the user's files, and not in a library that it called."""
    # A coroutine turns `StopIteration` into a `RuntimeError`, which lacks the frames before.
    inner = error.__cause__ if isinstance(error.__cause__, StopIteration) else first_of(error)
    if inner is not error and (place := _place(inner)):
        return place
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if _is_theirs(frame.filename)]
    own = [frame for frame in theirs if frame.filename == theirs[0].filename]
    return f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""


def _is_theirs(file: str) -> bool:
    standard = file.startswith(sysconfig.get_path("stdlib")) and "-packages" not in file
    return not (standard or file.startswith((_OURS, "<frozen ")))
