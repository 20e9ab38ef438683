"""What a report's opening is written from, and which of a run's results it leads with."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from manyturn.agents.policies.choice import read_policy
from manyturn.core.description import Description
from manyturn.core.table import group_by
from manyturn.report.figures import Gap, Headline, Row
from manyturn.store.reader import Outcomes

_MANY_UNSCORED = 0.1


@dataclass(frozen=True, kw_only=True)
class RunFacts:
    folder: Path
    suite: str
    description: Description
    baseline: str
    files: Sequence[str]
    is_generated: bool
    is_imported: bool
    can_diagnose: bool
    complete: bool
    repeats: int
    limit: int | None
    policies: Sequence[str]
    """The labels of the history policies that agents' names end in."""
    headlines: Sequence[Headline]
    rows: Sequence[Row]
    gaps: Sequence[Gap]
    by_turn: Callable[[str, str], Mapping[int, Sequence[float]]]
    """An agent's scores in a setting, by turn."""
    chats: Sequence[Outcomes]
    """For imported chats, how many of each agent's failed."""
    commonest_failure: tuple[str, int] | None
    """The grader's most common reason for a failure in imported chats, and its count."""
    critical: Sequence[str]
    """The critical cases that failed."""
    causes: Mapping[str, int]
    """How many scores are missing for each cause, the most common first."""
    warnings: Sequence[str]

    @cached_property
    def scored(self) -> int:
        return sum(row.scored for row in self.rows)

    @cached_property
    def unscored(self) -> int:
        return sum(self.causes.values())

    @cached_property
    def agents(self) -> list[str]:
        return list(dict.fromkeys(each.agent for each in self.chats or self.headlines))

    @cached_property
    def leads(self) -> list[Headline]:
        """For each agent that has a score, its result in the setting where it did worst."""
        scored = (headline for headline in self.headlines if headline.mean is not None)
        by_agent = group_by(scored, lambda headline: headline.agent)
        return [min(own, key=_worst_first) for own in by_agent.values()]

    @cached_property
    def worst(self) -> Headline | None:
        """The result to open with. A user's own policy comes first, and the floor `none` last."""
        own = tuple(f"+{label}" for label in self.policies if read_policy(label).is_own)

        def order(lead: Headline) -> tuple[object, ...]:
            rank = (not lead.agent.endswith(own), lead.agent.endswith("+none"))
            return not lead.under_test, rank, _worst_first(lead)

        return min(self.leads, key=order, default=None)

    @cached_property
    def at_zero(self) -> list[str]:
        """The agents that scored 0 on everything."""
        earning = {headline.agent for headline in self.headlines if headline.mean}
        return [lead.agent for lead in self.leads if lead.agent not in earning]

    @property
    def lacks_many(self) -> bool:
        """Whether much is unscored, in any one agent's setting, so that others cannot mask it."""
        return any(
            each.unscored >= _MANY_UNSCORED * (each.scored + each.unscored)
            for each in self.headlines
        )


def _worst_first(headline: Headline) -> tuple[bool, bool, float, float]:
    change = headline.gap.estimate if headline.gap else 0.0
    return not headline.under_test, not headline.gap, change, headline.mean or 0.0
