"""The three things that `--agent` can name: a bot's file, a Python object, or a person."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from manyturn.agents import human
from manyturn.agents.python import PythonModel
from manyturn.core.errors import InputError
from manyturn.core.model import Model
from manyturn.files.code import load_object


def is_bot_file(spec: str) -> bool:
    return spec.lower().endswith((".yaml", ".yml", ".json"))


def label_of(spec: str) -> str:
    """It leaves out a file's folder, so that it is the same from anywhere."""
    if is_bot_file(spec):
        return Path(spec).stem
    location, _, name = spec.rpartition(":")
    return f"{Path(location).stem}:{name}" if location.endswith(".py") else spec


def open_agent(spec: str, callables: Mapping[str, Callable[..., Any]]) -> Model:
    """`callables` holds the agents that were passed as objects, and so need no import."""
    if spec == human.NAME:
        return human.Human()
    if is_bot_file(spec):
        from manyturn.agents.http.bot import HttpBot  # YAML and JMESPath are slow to import.

        return HttpBot(Path(spec), label_of(spec))
    target = callables[spec] if spec in callables else load_object(spec)
    if not callable(target):
        raise InputError(f"{spec} is a {type(target).__name__}. Name a function or a class.")
    return PythonModel(label_of(spec), target)
