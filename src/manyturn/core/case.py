"""What a conversation is about."""

from msgspec import Struct

from manyturn.core.score import Score


class Case(Struct, frozen=True, kw_only=True):
    """Suites add their own fields. The run stores every case, so fields must fit in JSON."""

    id: str
    task: str

    def unscored(self, cause: str) -> list[Score]:
        """One blank for each score that the case is due.

        A case that is scored turn by turn, or that bundles several tests, overrides this, so that
        what is missing from a report is counted in the same unit as what is there.
        """
        return [Score(task=self.task, case=self.id, value=None, reason=cause)]


class AbsentCase(Case, frozen=True, kw_only=True):
    """Stands for a case that an imported log names and does not hold."""

    absent: bool = True
