"""The scores that differ between two runs, each with the two conversations that show it best."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

from manyturn.report.comparison.differences import Comparison, Side, compare_lines, paired_scores
from manyturn.report.comparison.falls import Change, Repeats
from manyturn.report.comparison.verdict import Verdict, judge_comparison
from manyturn.report.phrases import at_turn, scores_in_cases
from manyturn.report.reading import ConversationView, read
from manyturn.stats.permutation import FULL_MARKS
from manyturn.store.reader import Reader

Direction = Literal["worse", "better", "unscored"]
TITLES: dict[Direction, str] = {
    "worse": "Got worse",
    "unscored": "No longer scored",
    "better": "Got better",
}


class Example(NamedTuple):
    """A change, with the repeat of each run that lies farthest from the other run."""

    change: Change
    old_job: str
    new_job: str

    @property
    def title(self) -> str:
        return at_turn(self.change.case, self.change.turn)

    def read(self, job: str, store: Reader) -> ConversationView | None:
        """One of the two conversations, opened at this score."""
        change = self.change
        own = [
            (score.turn != change.turn, score.value or 0, place)
            for place, score in enumerate(store.scores(job))
            if (score.task, score.case) == (change.place.task, change.case)
        ]
        # If an edit moved the check to another turn, the old run's lowest score stands for it.
        return read(store, job, min(own)[-1]) if own else None


@dataclass(frozen=True)
class RunChanges:
    """All that the comparison page shows. With more than two runs, it is of the latest two."""

    old: Side
    new: Side
    comparison: Comparison
    verdict: Verdict
    examples: dict[Direction, list[Example]]
    """Critical scores come first, then those that keep the gate from passing, then the largest."""
    unchanged: int
    has_several_agents: bool

    @classmethod
    def of(
        cls, lines: Sequence[Sequence[Side]], tolerance: float = 0.0, allow_unscored: float = 0.0
    ) -> Self:
        comparison = compare_lines(lines, tolerance)
        verdict = judge_comparison(lines, comparison, allow_unscored)
        changes = [change for change in paired_scores(lines) if change.old.marks]
        decisive = {id(change.new) for change in verdict.fallen}

        def rank(change: Change) -> tuple[bool, bool, bool, float]:
            size = abs(change.fall) if change.repeats else 0.0
            return not change.new.critical, id(change.new) not in decisive, change.control, -size

        examples: dict[Direction, list[Example]] = {direction: [] for direction in TITLES}
        for change in sorted(changes, key=rank):
            if not change.repeats:
                old = _extreme(change.old, highest=True)
                examples["unscored"].append(Example(change, old, change.new.unscored_job))
            elif change.fall:
                fell = change.fall > 0
                old, new = _extreme(change.old, fell), _extreme(change.new, not fell)
                examples["worse" if fell else "better"].append(Example(change, old, new))
        unchanged = len(changes) - sum(map(len, examples.values()))
        *_, before, after = lines[0]
        return cls(before, after, comparison, verdict, examples, unchanged, len(lines) > 1)

    def extent(self, direction: Direction) -> str:
        """How much changed in this direction, such as "5 scores in 2 scenarios"."""
        cases = [example.change.case_key for example in self.examples[direction]]
        return scores_in_cases(cases, self.comparison.description.case)


def tally(repeats: Repeats) -> str:
    """One score over its repeats, such as "2 of 3 passed", or "85%" with partial credit."""
    marks = list(repeats.marks.values())
    if not marks:
        return "unscored"
    if not set(marks) <= {0, FULL_MARKS}:
        return f"{repeats.mean:.1%}"
    if len(marks) == 1:
        return "passed" if marks[0] else "failed"
    return f"{marks.count(FULL_MARKS)} of {len(marks)} passed"


def _extreme(repeats: Repeats, highest: bool) -> str:
    return (max if highest else min)(repeats.marks, key=repeats.marks.__getitem__)
