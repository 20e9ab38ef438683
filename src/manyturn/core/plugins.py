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


Kind = Literal["suites", "graders", "policies", "providers"]


@functools.cache
def extensions(kind: Kind) -> dict[str, Any]:
    """By name, and not yet loaded. This reads every package's metadata, so try built-ins first."""
    from importlib.metadata import entry_points

    joint = "-" if kind == "policies" else "_"  # As the built-in ones of that kind are spelt.
    points = entry_points(group=f"manyturn.{kind}")
    return {it.name.lower().replace("_", joint): it for it in points}


@functools.cache
def load_extension(kind: Kind, name: str) -> Any:
    """None if no package offers that name."""
    if (point := extensions(kind).get(name)) is None:
        return None
    try:
        return point.load()
    except Exception as error:
        raise InputError(
            f"{point.value}, which offers {name!r}, cannot be loaded: {describe(error)}. "
            "Mend or uninstall its package."
        ) from None


log = logging.getLogger("manyturn")

T = TypeVar("T")

_OURS = str(Path(__file__).parents[1])


def validate(value: object, kind: type[T], what: str) -> T:
    """As the store would give it back. A record's own constructor checks no types."""
    try:
        return msgspec.json.decode(msgspec.json.encode(value), type=kind)
    except (msgspec.MsgspecError, TypeError, ValueError, RecursionError) as error:
        raise Fault(f"{what} is not valid: {str(error).replace('`$.', '`')}.") from None


def describe_with_place(error: BaseException) -> str:
    """With the line at which the user's own code was."""
    frames = [it for it in traceback.extract_tb(error.__traceback__) if _is_theirs(it.filename)]
    own = [it for it in frames if it.filename == frames[0].filename]  # Not the libraries it calls.
    place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return without_secrets(describe(error)) + place


@contextlib.contextmanager
def wrap_errors(who: str, kind: type[ManyturnError]) -> Iterator[None]:
    """Whatever the code inside lets slip is raised as `kind`."""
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
