"""The engine's calls to a suite. Every result is validated, so a suite's bug is never a score."""

import contextlib
import inspect
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from msgspec.structs import replace

from manyturn.core.case import Case, Score, Verdict
from manyturn.core.config import Config
from manyturn.core.errors import Fault, InputError, RunStopped, unknown
from manyturn.core.messages import Flag
from manyturn.core.model import Ask
from manyturn.core.plugins import ends_the_run, validate, wrap_errors
from manyturn.core.table import group_by
from manyturn.core.transcript import Transcript, Turn
from manyturn.engine.chat import Chat, Overflowed
from manyturn.engine.scoring import ScorePlan, failure_of
from manyturn.engine.suite import Suite, overrides_grade, score_by
from manyturn.files.text import missing_file
from manyturn.graders import judge

C = TypeVar("C", bound=Case)


def require_complete(kind: Any) -> type[Suite[Any]]:
    """Returns the class, or raises `InputError` with what it lacks to be a suite."""
    if problem := _problem_with(kind):
        raise InputError(f"The suite {getattr(kind, '__name__', kind)} {problem}.")
    suite: type[Suite[Any]] = kind
    return suite


def load(suite: Suite[C]) -> list[C]:
    if absent := [path for path in map(Path, suite.config.data) if not path.exists()]:
        raise missing_file(absent[0])
    with wrap_errors(f"`load` of {suite.name}", InputError):
        cases = [_as_stored(suite, case) for case in suite.load() or ()]
    if not cases:
        raise InputError(f"`load` of {suite.name} gave no cases. Return a list of them.")
    if twice := [name for name, times in Counter(case.id for case in cases).items() if times > 1]:
        raise InputError(f"Two cases of {suite.name} have the id {twice[0]!r}. Rename one.")
    return cases if suite.selects_cases else select_cases(cases, suite.config)


def select_cases(cases: Iterable[C], config: Config) -> list[C]:
    """The cases that `--task` and `--limit` leave."""
    by_task = group_by(cases, lambda case: case.task.lower())
    if absent := [task for task in config.tasks if task not in by_task]:
        raise unknown("task", absent[0], by_task)
    return [case for task in config.tasks or by_task for case in by_task[task][: config.limit]]


async def play(suite: Suite[C], case: C, chat: Chat) -> Transcript:
    async with contextlib.aclosing(chat):
        try:
            stop = await suite.play(case, chat)
        except Overflowed:
            stop = Flag.OVERFLOW.value
        chat.require_idle()
    if not chat.turns:
        raise Fault(f"`play` of {suite.name} said nothing. Call `await chat.say(text)`.")
    return chat.transcript(stop if isinstance(stop, str) else None)


async def grade(
    suite: Suite[C], case: C, transcript: Transcript, ask: Ask, only: Score | None = None
) -> list[Score]:
    """The conversation's scores. With `only`, just that one, so no judge is paid for others."""
    if overrides_grade(type(suite)):
        plans = await _plans_from_grade(suite, case, transcript, ask)
    else:
        plans = suite.plan_scores(case, transcript)
        _require_list(plans, ScorePlan, f"`plan_scores` of {suite.name}")
    if only:
        plans = [plan for plan in plans if plan.score is None or plan.score.key == only.key]
    scores = [
        validate(
            await score_by(plan, suite, case, transcript, ask), Score, f"A `Score` of {suite.name}"
        )
        for plan in plans
    ]
    if len({score.key for score in scores}) < len(scores):
        raise Fault(
            f"Two scores of {suite.name} are alike. Give each `Score` its own `task` or `turn`, "
            "as in ScorePlan(turns, checks, Score(task=…, case=case.id, value=None))."
        )
    return scores


async def _plans_from_grade(
    suite: Suite[C], case: C, transcript: Transcript, ask: Ask
) -> Sequence[ScorePlan]:
    """A plan for each score from the suite's own `grade`, so that the same rules apply to it."""
    try:
        given = await suite.grade(case, transcript, ask)
    except (RunStopped, InputError):
        raise
    except Exception as error:
        if ends_the_run(error) or not failure_of(transcript.turns[-1]):
            raise
        given = case.unscored(str(error))  # Its author counted on an answer.
    scores = [given] if isinstance(given, Score) else given
    _require_list(scores, Score, f"`grade` of {suite.name}")
    due = {score.key for score in scores}
    unreached = [blank for blank in case.unscored("") if blank.turn and blank.key not in due]
    lacks_judge = judge.ROLE in suite.grading_roles and not ask.has(judge.ROLE)

    def plan(score: Score) -> ScorePlan:
        waits = (Flag.NO_JUDGE,) * (lacks_judge and score.value is None)
        verdict = Verdict(score.value, score.reason, waits)
        if (turn := _own_turn(score, scores, transcript)) and type(suite).focus is Suite.focus:
            return ScorePlan([turn], [lambda _: verdict], score)
        focus = suite.focus(case, transcript, score)
        turns = [transcript.turns[index] for index in (focus.judged if focus else [-1])]
        flagged = replace(score, flags=(*score.flags, *transcript.flags()))
        return ScorePlan(turns, [lambda _: verdict], flagged, to_the_end=True)

    cut_off = [ScorePlan([], [], blank) for blank in unreached if transcript.overflowed]
    return [*map(plan, scores), *cut_off]


def _own_turn(score: Score, scores: Sequence[Score], transcript: Transcript) -> Turn | None:
    """The turn that a score's number stands for. A suite may count all turns, or only questions."""
    if not isinstance(score.turn, int):
        return None
    numbers = {other.turn for other in scores if other.turn is not None}
    questions = [turn for turn in transcript.turns if turn.kind == "question"]
    counted = questions if numbers == set(range(1, len(questions) + 1)) else transcript.turns
    turn = counted[score.turn - 1] if 1 <= score.turn <= len(counted) else None
    return turn if turn and turn.kind == "question" else None


def _require_list(given: object, kind: type, who: str) -> None:
    listed = isinstance(given, list | tuple) and all(isinstance(item, kind) for item in given)
    if not (listed and given):
        raise Fault(f"{who} must return a list of `{kind.__name__}`.")


def _as_stored(suite: Suite[C], case: object) -> C:
    """The case as the store will give it back, so that play and a later rescore see the same."""
    if not isinstance(case, Case):
        raise InputError(f"`load` of {suite.name} gave a {type(case).__name__}. Give `Case`s.")
    if type(suite).restore is not Suite.restore:  # Then it has no one type to be checked against.
        return case  # type: ignore[return-value]
    what = f"The case {case.id!r} of {suite.name}"
    if type(case) is not suite.case_type:
        raise InputError(f"{what} is a {type(case).__name__}. Name that as `case_type`.")
    try:
        return validate(case, suite.case_type, "it")
    except Fault as error:
        raise InputError(f"{what} does not fit its `case_type`: {error}") from None


def _problem_with(kind: Any) -> str | None:
    if not (isinstance(kind, type) and issubclass(kind, Suite)):
        return "must be a subclass of Suite"
    needed = ["name", "settings", "baseline", *["case_type"] * (kind.restore is Suite.restore)]
    if missing := [
        *(name for name in needed if not hasattr(kind, name)),
        *kind.__abstractmethods__,
    ]:
        return f"needs `{missing[0]}`"
    if not overrides_grade(kind) and kind.plan_scores is Suite.plan_scores:
        return "needs `grade` or `plan_scores`"
    for name in ("load", "plan_scores", "play", "grade", "call_tool"):
        is_async = inspect.iscoroutinefunction(getattr(Suite, name))
        if inspect.iscoroutinefunction(getattr(kind, name)) != is_async:
            return f"needs `{'async def' if is_async else 'def'} {name}`"
    if isinstance(kind.settings, str) or isinstance(kind.default_settings, str):
        return 'needs lists of settings. A tuple of one has a comma, as in ("calm",)'
    if capitalised := [name for name in (kind.name, *kind.settings) if name != name.lower()]:
        return f"needs {capitalised[0]!r} in lower case"
    return None if kind.baseline in kind.settings else "needs its `baseline` among its `settings`"
