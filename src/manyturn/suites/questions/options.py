"""The suite's own options, under `options` in a run file."""

from msgspec import field

from manyturn.core.config import Options
from manyturn.graders.answers.key import AnswerType


class ReadingOptions(Options, frozen=True, kw_only=True):
    """For every command that reads a file of questions."""

    columns: dict[str, str] = field(default_factory=dict)
    """The file's own name for `question`, `answer`, `context`, `choices` or `id`."""
    answer_type: AnswerType | None = None


class QuestionsOptions(ReadingOptions, frozen=True, kw_only=True):
    worked_examples: bool = False
