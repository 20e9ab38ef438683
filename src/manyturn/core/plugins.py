"""Code from other packages: finding it, validating what it returns, and wrapping its exceptions."""

import contextlib
import functools
import importlib.util
import logging
import sysconfig
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec

from manyturn.core.errors import Fault, InputError, ManyturnError, describe
from manyturn.core.machine import without_secrets

log = logging.getLogger("manyturn")

T = TypeVar("T")
Group = Literal["suites", "graders", "policies", "providers"]

_OURS = str(Path(__file__).parents[1])
_MODULES = {
    "local": ("xllamacpp", "gguf", "huggingface_hub"),
    "bleu": ("sacrebleu",),
    "providers": ("any_llm",),
    "ray": ("ray",),
    "embed": ("onnxruntime", "tokenizers", "huggingface_hub"),
}


def require_extra(extra: str, wanted_by: str) -> None:
    if not all(map(importlib.util.find_spec, _MODULES[extra])):
        # pip adds it to the manyturn that is installed, wherever that came from.
        raise InputError(f"{wanted_by} needs an extra. Run: pip install 'manyturn[{extra}]'")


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
    except Exception as error:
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
    frames = [
        frame for frame in traceback.extract_tb(error.__traceback__) if _is_theirs(frame.filename)
    ]
    own = [
        frame for frame in frames if frame.filename == frames[0].filename
    ]  # Not the libraries it calls.
    place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return without_secrets(describe(error)) + place


@contextlib.contextmanager
def wrap_errors(who: str, kind: type[ManyturnError]) -> Iterator[None]:
    """Raises any exception from a plugin's code as a `kind`, which names the plugin."""
    try:
        yield
    except ManyturnError:
        raise
    except Exception as error:
        log.debug("%s failed", who, exc_info=True)
        raise kind(f"{who} raised {describe_with_place(error)}.") from None


def _is_theirs(file: str) -> bool:
    standard = file.startswith(sysconfig.get_path("stdlib")) and "-packages" not in file
    return not (standard or file.startswith(_OURS))
