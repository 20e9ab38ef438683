"""A user's Python object, named as `module:name` or `file.py:name`."""

import functools
import importlib
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from manyturn.core.errors import InputError, describe, suggest
from manyturn.core.machine import without_secrets
from manyturn.core.plugins import is_interruption


def load_object(spec: str) -> Any:
    location, _, name = spec.rpartition(":")
    if not location or not name:
        raise InputError(
            f"{spec!r} does not name a Python object. Write module:name, as in bot:reply."
        )
    module = load_module(location)
    try:
        return functools.reduce(getattr, name.split("."), module)
    except AttributeError:
        public = [key for key, value in vars(module).items() if callable(value) and key[0] != "_"]
        raise InputError(f"{location} has no {name!r}. {suggest(name, public)}") from None


def locate(spec: str, named_in: Path | None) -> str:
    """The name with a full path, if it has a file. That is first looked for beside `named_in`."""
    location, _, name = spec.rpartition(":")
    if not location.endswith(".py"):
        return spec
    beside = (named_in or Path()).parent / location
    return f"{(beside if beside.is_file() else Path(location)).resolve()}:{name}"


def short_name(spec: str) -> str:
    """An object's name without its file's folder, so that it is the same on any machine."""
    location, _, name = spec.rpartition(":")
    return f"{Path(location).stem}:{name}" if location.endswith(".py") else spec


def load_module(location: str) -> ModuleType:
    folder, name = Path.cwd(), location
    if location.endswith(".py"):
        path = Path(location).resolve()
        if not path.is_file():
            raise InputError(f"{location} does not exist. Check the path.")
        folder, name = path.parent, path.stem
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    if name not in sys.modules:
        importlib.invalidate_caches()
    try:
        module = importlib.import_module(name)
    except BaseException as error:
        if is_interruption(error):
            raise
        if isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}."):
            cure = "Run from the folder that holds it, or give its path: folder/file.py."
            raise InputError(f"There is no Python module {name!r}. {cure}") from None
        problem = without_secrets(describe(error))
        raise InputError(f"Importing {location} failed{_line(error)}: {problem}") from None
    if location.endswith(".py") and Path(module.__file__ or "").resolve() != path:
        raise InputError(f"{location} has the name of a module that is already loaded. Rename it.")
    return module


def _line(error: BaseException) -> str:
    """The words " at line N", for the line of the user's module that failed, if it is known."""
    trace = error.__traceback__
    while trace and trace.tb_frame.f_code.co_name != "<module>":
        trace = trace.tb_next
    return f" at line {trace.tb_lineno}" if trace else ""
