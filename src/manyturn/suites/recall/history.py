"""The suite's case: one history, with the questions that are asked about it."""

from collections.abc import Sequence

from msgspec import Struct

from manyturn.core.case import Case, Score
from manyturn.core.memory import Entry

EVIDENCE, HISTORY = "evidence", "history"

# The keys of a score's details, from which the report's tables are made.
UNANSWERABLE, FAULTY, DECLINED = "unanswerable", "faulty_key", "declined"
OFFICIAL_F1, VENDORS_F1, EVIDENCE_RECALL = "official_f1", "vendors_f1", "evidence_recall"
ADD_SECONDS, SEARCH_SECONDS = "add_seconds", "search_seconds"


class Question(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: str
    task: str
    text: str
    answer: str | None
    """None if the history does not hold one, so that the right reply declines."""
    evidence: tuple[str, ...] = ()
    """The ids of the turns that hold the answer or, if there is none, that mislead."""
    trap: str = ""
    """The wrong answer that an unanswerable question invites."""
    time: str = ""
    """When it is asked."""
    rubric: str = ""
    """What the judge should pass beyond the answer itself. No rule then fails a reply."""
    exact: bool = False
    """The answer has no other wording, so a reply without it needs no judge."""
    fault: str = ""
    """What an audit of the data found wrong with the answer."""


class History(Case, frozen=True, kw_only=True):
    task: str = "recall"
    turns: Sequence[Entry]
    questions: Sequence[Question]

    def unscored(self, cause: str) -> list[Score]:
        return [self.blank(question, cause) for question in self.questions]

    def blank(self, question: Question, cause: str = "") -> Score:
        marks = {UNANSWERABLE: question.answer is None, FAULTY: bool(question.fault)}
        return Score(
            task=question.task,
            case=question.id,
            value=None,
            reason=cause,
            cluster=self.id,
            details={name: True for name, holds in marks.items() if holds},
        )

    def question(self, name: str) -> Question:
        return next(question for question in self.questions if question.id == name)

    def places(self) -> dict[str, int]:
        """Each turn's index, by its id."""
        return {turn.id: at for at, turn in enumerate(self.turns)}
