"""A file of questions as the material of a command that makes cases."""

import logging
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from manyturn.authoring.outcome import CaseGenerator
from manyturn.core.errors import InputError
from manyturn.core.text import count
from manyturn.suites.questions import sources
from manyturn.suites.questions.options import ReadingOptions
from manyturn.suites.questions.question import Question

log = logging.getLogger("manyturn")

M = TypeVar("M")


class FromQuestions(CaseGenerator[Question, M]):
    case_type = Question
    options: ReadingOptions

    def files(self) -> list[Path]:
        return sources.data_files(self.config.data)

    def read(self) -> list[Question]:
        questions = sources.read_questions(self.files(), self.options)
        return sources.first_seeds(questions, self.config.limit)

    def with_facts(self) -> list[Question]:
        """Those that have something to tell piece by piece."""
        asked = [it for it in self.read() if not it.two_way]
        told = [replace(it, context=it.context or "\n".join(it.facts)) for it in asked]
        if not (usable := [it for it in told if it.context]):
            raise InputError(
                f"No question in {self.config.data[0]} has facts to tell apart. Give each a "
                "`context`, or sentences before the one that asks."
            )
        if left_out := len(told) - len(usable):
            log.warning("Left out: %s with no facts to tell.", count(left_out, "question"))
        return usable
