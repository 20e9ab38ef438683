"""The built-in tasks by name, and `register_task` to add one."""

from typing import TypeVar

from manyturn.core.errors import InputError
from manyturn.suites.sharded.task import Task
from manyturn.suites.sharded.tasks.actions import Actions
from manyturn.suites.sharded.tasks.code import Code
from manyturn.suites.sharded.tasks.database import Database
from manyturn.suites.sharded.tasks.math import Math
from manyturn.suites.sharded.tasks.question import QuestionTask
from manyturn.suites.sharded.tasks.record import RecordTask
from manyturn.suites.sharded.tasks.summary import SummaryTask
from manyturn.suites.sharded.tasks.writing import Data2Text, Translation

T = TypeVar("T", bound=type[Task])

_BUILT_IN = (
    Math,
    RecordTask,
    Code,
    Database,
    Actions,
    Data2Text,
    SummaryTask,
    Translation,
    QuestionTask,
)
TASKS: dict[str, type[Task]] = {task.name: task for task in _BUILT_IN}


def register_task(task: T) -> T:
    """Makes a task of your own known by its `name`. It works as a class decorator."""
    name = getattr(task, "name", "")
    if not name or name != name.lower() or TASKS.get(name) in _BUILT_IN:
        raise InputError(f"{task.__name__} needs a `name` of its own, in lower case.")
    if missing := {"system", "full", "concat"} - set(getattr(task, "prompts", ())):
        raise InputError(f"{task.__name__} needs `prompts` for: {', '.join(sorted(missing))}.")
    TASKS[name] = task
    return task
