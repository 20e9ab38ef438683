"""Care at the door for users' own code, whose slips must never become scores or be stored."""

import contextlib
import logging
import sysconfig
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

import msgspec

from manyturn.core.errors import Fault, ManyturnError, describe
from manyturn.core.secrets import without_secrets

log = logging.getLogger("manyturn")

T = TypeVar("T")

_OURS = str(Path(__file__).parents[1])


def conforming(value: object, kind: type[T], what: str) -> T:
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
def blaming(who: str, kind: type[ManyturnError]) -> Iterator[None]:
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
