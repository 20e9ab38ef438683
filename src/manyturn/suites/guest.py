"""A user's own suite, held to what the built-in ones keep to by themselves."""

import contextlib
import functools
import inspect
from collections import Counter
from collections.abc import Callable, Coroutine, Sequence
from pathlib import Path
from typing import Any, cast

from msgspec.structs import replace

from manyturn.core.case import Case, Score
from manyturn.core.config import Config
from manyturn.core.errors import Fault, InputError, RunStopped
from manyturn.core.hashing import digest
from manyturn.core.messages import Flag
from manyturn.core.model import Ask
from manyturn.core.plugins import validate, wrap_errors
from manyturn.core.transcript import Transcript
from manyturn.engine.chat import Chat
from manyturn.engine.suite import Suite
from manyturn.graders import judge
from manyturn.graders.verdict import OVERFLOWED
from manyturn.suites.choosing import chosen


@functools.cache
def as_guest(kind: Any) -> type[Suite[Any]]:
    """Raises `InputError` if the class is not a whole suite."""
    if problem := _problem_with(kind):
        raise InputError(f"The suite {getattr(kind, '__name__', kind)} {problem}.")
    own = {"guest": kind, "__module__": kind.__module__}
    defaults = {"default_settings": getattr(kind, "default_settings", kind.settings)}
    return type(kind.__name__, (_Guest, kind), own | defaults)


def _problem_with(kind: Any) -> str | None:
    if not (isinstance(kind, type) and issubclass(kind, Suite)):
        return "must be a subclass of Suite"
    needed = ["name", "settings", "baseline", *["case_type"] * (kind.restore is Suite.restore)]
    if missing := [*(it for it in needed if not hasattr(kind, it)), *kind.__abstractmethods__]:
        return f"needs `{missing[0]}`"
    for name in ("load", "play", "grade"):
        if inspect.iscoroutinefunction(getattr(kind, name)) == (name == "load"):
            return f"needs `{'def' if name == 'load' else 'async def'} {name}`"
    if isinstance(kind.settings, str) or isinstance(getattr(kind, "default_settings", ()), str):
        return 'needs lists of settings. A tuple of one has a comma, as in ("calm",)'
    if capitalised := [it for it in (kind.name, *kind.settings) if it != it.lower()]:
        return f"needs {capitalised[0]!r} in lower case"
    return None if kind.baseline in kind.settings else "needs its `baseline` among its `settings`"


class _Guest(Suite[Any]):
    guest: Any
    """The class as its author wrote it, which comes after this one among the bases."""

    def __init__(self, config: Config) -> None:
        with wrap_errors(f"The suite {self.name}", InputError):
            super().__init__(config)

    def files(self) -> list[Path]:
        return [path for path in map(Path, self.config.data) if path.is_file()]

    def load(self) -> list[Case]:
        if absent := [path for path in self.config.data if not Path(path).exists()]:
            raise InputError(f"{absent[0]} does not exist. Check the path.")
        with wrap_errors(f"`load` of {self.name}", InputError):
            cases = [self._storable(case) for case in self.guest.load(self) or ()]
        if not cases:
            raise InputError(f"`load` of {self.name} gave no cases. Return a list of them.")
        if twice := [name for name, times in Counter(it.id for it in cases).items() if times > 1]:
            raise InputError(f"Two cases of {self.name} have the id {twice[0]!r}. Rename one.")
        return chosen(cases, self.config)

    def definition(self, cases: Sequence[Case]) -> dict[str, Any]:
        grading = (getattr(self, "version", None), _source(self.guest.grade))
        return super().definition(cases) | {
            f"code of {self.name}.play": digest(_source(self.guest.play)).hex()[:12],
            f"grader {self.name}": digest(grading).hex()[:12],
        }

    async def play(self, case: Case, chat: Chat) -> str | None:
        with contextlib.closing(_OneAtATime(chat)) as watched:
            stop = await self.guest.play(self, case, cast(Chat, watched))
            watched.require_awaited()
        if not chat.turns:
            raise Fault(f"`play` of {self.name} said nothing. Call `await chat.say(text)`.")
        return stop if isinstance(stop, str) else None

    async def grade(self, case: Case, transcript: Transcript, ask: Ask) -> list[Score]:
        if transcript.stop != Flag.OVERFLOW:
            scores = await self._scores(case, transcript, ask)
        else:
            # They are graded for their names alone, which pair them with the baseline's.
            try:
                scores = await self._scores(case, transcript, ask)
            except RunStopped:
                raise
            except Exception:  # Its author counted on a whole conversation.
                scores = case.unscored("")
            scores = [replace(it, value=0.0, reason=OVERFLOWED.reason) for it in scores]
        unjudged = judge.ROLE in self.grading_roles and not ask.has(judge.ROLE)

        def flags(score: Score) -> tuple[Flag, ...]:
            waits = [Flag.NO_JUDGE] * (unjudged and score.value is None)
            return tuple(sorted({*score.flags, *transcript.flags(), *waits}))

        return [replace(it, flags=flags(it)) for it in scores]

    async def _scores(self, case: Case, transcript: Transcript, ask: Ask) -> list[Score]:
        given = await self.guest.grade(self, case, transcript, ask)
        listed = [given] if isinstance(given, Score) else given
        if not (isinstance(listed, list | tuple) and listed):
            raise Fault(f"`grade` of {self.name} must return a list of `Score`.")
        scores = [validate(_numeric(it), Score, f"A `Score` of {self.name}") for it in listed]
        if len({(it.task, it.case, it.turn) for it in scores}) < len(scores):
            raise Fault(f"Two scores of {self.name} are alike. Give each its own `task` or `turn`.")
        return scores

    def _storable(self, case: object) -> Case:
        if not isinstance(case, Case):
            raise InputError(f"`load` of {self.name} gave a {type(case).__name__}. Give `Case`s.")
        what = f"The case {case.id!r} of {self.name}"
        try:
            restored: Case = self.restore(validate(case, dict[str, Any], what))
        except (Fault, ValueError) as error:
            raise InputError(f"{what} does not fit its `case_type`: {error}") from None
        if type(restored) is not type(case):
            raise InputError(f"{what} is a {type(case).__name__}. Name that as `case_type`.")
        return restored


class _OneAtATime:
    """A chat that notices a missing `await`, which would otherwise drop a turn without a word."""

    def __init__(self, chat: Chat) -> None:
        self._chat = chat
        self._latest: Coroutine[Any, Any, Any] | None = None

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._chat, name)
        is_turn = name in ("say", "instruct", "insert")
        return functools.partial(self._call, member) if is_turn else member

    def require_awaited(self) -> None:
        if self._latest and inspect.getcoroutinestate(self._latest) != inspect.CORO_CLOSED:
            raise Fault("A call to `chat` lacks its `await`. Each must end before the next.")

    def close(self) -> None:
        if self._latest:
            self._latest.close()

    def _call(self, method: Callable[..., Any], *arguments: Any, **keys: Any) -> Any:
        self.require_awaited()
        self._latest = method(*arguments, **keys)
        return self._latest


def _numeric(score: object) -> object:
    """True, a fraction and NumPy's numbers are all plainly meant."""
    if isinstance(score, Score) and score.value is not None:
        return replace(score, value=float(score.value))
    return score


def _source(function: Callable[..., Any]) -> str | None:
    try:
        return inspect.getsource(function)
    except OSError:  # It was typed at a prompt.
        return None
