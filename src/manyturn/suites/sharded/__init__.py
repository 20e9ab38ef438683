"""Lost in Conversation (Laban et al., 2025): one task, told whole or a shard at a time.

This package exports the names that you need to write a task of your own.
"""

from manyturn.core.case import Verdict
from manyturn.suites.sharded.task import Grading, Reading, Task, attempt_if
from manyturn.suites.sharded.tasks import register_task

__all__ = ["Grading", "Reading", "Task", "Verdict", "attempt_if", "register_task"]
