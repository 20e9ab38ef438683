"""The cases that `--task` and `--limit` leave, where the cases themselves name the tasks."""

from collections.abc import Iterable
from typing import TypeVar

from manyturn.core.case import Case
from manyturn.core.config import Config
from manyturn.core.errors import unknown
from manyturn.core.table import group_by

C = TypeVar("C", bound=Case)


def chosen(cases: Iterable[C], config: Config) -> list[C]:
    by_task = group_by(cases, lambda case: case.task.lower())
    if absent := [task for task in config.tasks if task not in by_task]:
        raise unknown("task", absent[0], by_task)
    return [case for task in config.tasks or by_task for case in by_task[task][: config.limit]]
