"""One module for each task."""

from manyturn.suites.sharded.task import Task
from manyturn.suites.sharded.tasks.math import Math
from manyturn.suites.sharded.tasks.record import Record

TASKS: dict[str, type[Task]] = {task.name: task for task in (Math, Record)}
