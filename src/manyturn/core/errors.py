"""What can go wrong, sorted by what should happen next."""

import contextlib
import difflib
from collections.abc import Iterable


class ManyturnError(Exception):
    """The base of every error that manyturn raises on purpose."""


class InputError(ManyturnError):
    """A file, option or name is wrong. The message says where, and the cure."""


class Fault(ManyturnError):
    """The harness could not finish one conversation, which is left unscored and never counts 0."""


class Restart(Fault):
    """A turn may have reached an agent that keeps its own history, so it cannot be sent again."""


class RunStopped(ManyturnError):
    """The run cannot go on for now, as when a key is refused. It can be resumed."""


class BudgetSpent(RunStopped):
    """No new call may start. Those in flight are paid for, so they are awaited."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest valid name, or else lists them."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    if nearest := difflib.get_close_matches(name.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    names = list(by_folded.values())
    return f"Choose from: {', '.join(names[:30])}{', …' if len(names) > 30 else '.'}"


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    return InputError(f"Unknown {kind} {name!r}. {suggest(name, known)}")


def describe(error: BaseException) -> str:
    """One line for an exception from code that is not ours. A group is named by its first."""
    error = first_of(error)
    if isinstance(error, ManyturnError):
        return str(error)
    with contextlib.suppress(Exception):  # Its `__str__` is not ours either.
        if said := str(error):
            return f"{type(error).__name__}: {said}"
    return type(error).__name__


def first_of(error: BaseException) -> BaseException:
    """The first exception in a group, or else the exception itself."""
    return first_of(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
