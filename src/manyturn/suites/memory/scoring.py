"""A plan for the score of each test in a conversation."""

import itertools
from collections import defaultdict
from typing import Any

from manyturn.core.case import Score, Verdict
from manyturn.core.config import Rules
from manyturn.core.messages import Flag
from manyturn.core.text import shorten
from manyturn.core.transcript import Transcript
from manyturn.engine.scoring import ScorePlan
from manyturn.engine.suite import Focus
from manyturn.graders.checks.base import CheckContext
from manyturn.suites.memory.scenario import Hearing, Scenario
from manyturn.suites.memory.scheduler import EndNotes, turn_tokens
from manyturn.suites.memory.script import MemoryTest


class PlayedTests:
    """A transcript, indexed by the turns of each test."""

    def __init__(self, transcript: Transcript) -> None:
        self._turns = turns = transcript.turns
        self._overflowed = transcript.overflowed
        self._offsets = list(itertools.accumulate(map(turn_tokens, turns), initial=0))
        self._ends = {
            test: at for at, turn in enumerate(turns) for test in turn.read_notes(EndNotes).ended
        }
        self._own: dict[str | None, list[int]] = defaultdict(list)
        for at, turn in enumerate(turns):
            self._own[turn.case].append(at)

    def plan(self, test: MemoryTest, scenario: Scenario, rules: Rules) -> ScorePlan:
        end = self._ends.get(test.id, len(self._turns))
        span, asked = range(min(self._own[test.id], default=end), end), self._asked(test)
        graded = focus.judged if (focus := self.focus(test, scenario)) else asked
        cut_short = self._overflowed and test.id not in self._ends

        async def check(context: CheckContext) -> Verdict:
            if not asked:
                return Verdict(None, "The test asked no question.")
            shown = dict(zip(graded, context.turns, strict=True))
            hearing = Hearing(
                questions=[shown[at] for at in asked],
                conversation=[shown.get(at, self._turns[at]) for at in span],
                earlier=self._turns[: span.start],
                cut_short=cut_short,
                paper=rules == "paper",
                ask=context.ask,
                statements=[line.text for line in test.script.lines if line.kind == "fact"],
            )
            return await scenario.check(test.script, hearing)

        history_dropped = any(Flag.HISTORY_DROPPED in self._turns[at].flags for at in span)
        score = Score(
            task=test.task,
            case=test.id,
            value=None,
            grader=f"{test.task}/{rules}",
            version=scenario.version,
            answer=shorten(self._turns[asked[-1]].reply, 300) if asked else None,
            flags=(Flag.HISTORY_DROPPED,) * history_dropped,
            details={"skill": scenario.skill, **({} if cut_short else self.measure(test))},
        )
        turns = [self._turns[at] for at in graded]
        return ScorePlan(turns, [check], score, partial_credit=True, to_the_end=cut_short)

    def focus(self, test: MemoryTest, scenario: Scenario) -> Focus | None:
        if scenario.judges is None or not (asked := self._asked(test)):
            return None
        told = [at for at in self._own[test.id] if at not in asked]
        if scenario.judges == "replies":
            asked += range(asked[-1] + 1, self._ends.get(test.id, len(self._turns)))
        return Focus(asked, told)

    def measure(self, test: MemoryTest) -> dict[str, Any]:
        """The tokens from the first line to the last question, and whether the line was in view."""
        if not (asked := self._asked(test)):
            return {}
        first, last = self._own[test.id][0], asked[-1]
        return {
            "distance": self._offsets[last] - self._offsets[first],
            "out_of_view": self._turns[last].engine_notes.dropped > first,
        }

    def _asked(self, test: MemoryTest) -> list[int]:
        return [at for at in self._own[test.id] if self._turns[at].kind == "question"]
