"""From a transcript to a score for each test in it."""

import itertools
from collections import defaultdict
from typing import Any

from msgspec.structs import replace

from manyturn.core.case import Score
from manyturn.core.config import Rules
from manyturn.core.errors import Fault
from manyturn.core.messages import Flag
from manyturn.core.model import Ask
from manyturn.core.text import shorten
from manyturn.core.transcript import Transcript
from manyturn.engine.suite import Focus
from manyturn.graders.verdict import OVERFLOWED, Verdict, to_score
from manyturn.suites.memory.hearing import Hearing
from manyturn.suites.memory.scenario import Scenario
from manyturn.suites.memory.scheduler import ENDED, turn_tokens
from manyturn.suites.memory.script import MemoryTest


class Record:
    """A transcript, with where each test stands in it."""

    def __init__(self, transcript: Transcript) -> None:
        self._turns = turns = transcript.turns
        self._overflowed = transcript.stop == Flag.OVERFLOW
        self._offsets = list(itertools.accumulate(map(turn_tokens, turns), initial=0))
        self._ends = {it: at for at, turn in enumerate(turns) for it in turn.notes.get(ENDED, ())}
        self._own: dict[str | None, list[int]] = defaultdict(list)
        for at, turn in enumerate(turns):
            self._own[turn.case].append(at)

    async def score(self, test: MemoryTest, scenario: Scenario, rules: Rules, ask: Ask) -> Score:
        end = self._ends.get(test.id, len(self._turns))
        hearing = Hearing(
            questions=[self._turns[at] for at in self._asked(test)],
            conversation=self._turns[min(self._own[test.id], default=end) : end],
            cut_short=self._overflowed and test.id not in self._ends,
            paper=rules == "paper",
            ask=ask,
        )
        verdict = await _verdict(test, scenario, hearing)
        if hearing.cut_short:
            verdict = replace(verdict, reason=f"{OVERFLOWED.reason} {verdict.reason}".strip())
        details = {"skill": scenario.skill, **({} if hearing.cut_short else self.measure(test))}
        return to_score(
            verdict,
            Score(task=test.task, case=test.id, value=None, details=details),
            grader=f"{test.task}/{rules}",
            version=scenario.version,
            flags=_flags(hearing),
            answer=shorten(hearing.reply, 300) if hearing.questions else None,
        )

    def focus(self, test: MemoryTest, scenario: Scenario) -> Focus | None:
        if scenario.judges is None or not (asked := self._asked(test)):
            return None
        told = [at for at in self._own[test.id] if at not in asked]
        if scenario.judges == "replies":
            asked += range(asked[-1] + 1, self._ends.get(test.id, len(self._turns)))
        return Focus(asked, told)

    def measure(self, test: MemoryTest) -> dict[str, Any]:
        """How far its last question came after its first line, and whether that was in view."""
        if not (asked := self._asked(test)):
            return {}
        first, last = self._own[test.id][0], asked[-1]
        return {
            "distance": self._offsets[last] - self._offsets[first],
            "out_of_view": self._turns[last].notes.get("dropped", 0) > first,
        }

    def _asked(self, test: MemoryTest) -> list[int]:
        return [at for at in self._own[test.id] if self._turns[at].kind == "question"]


async def _verdict(test: MemoryTest, scenario: Scenario, hearing: Hearing) -> Verdict:
    if not hearing.questions:
        return Verdict(0.0) if hearing.cut_short else Verdict(None, "The test asked no question.")
    try:
        return await scenario.check(test.script, hearing)
    except Fault as fault:  # A judge that is down must not cost the other tests their scores.
        return Verdict(None, str(fault))


def _flags(hearing: Hearing) -> set[Flag]:
    flags = {flag for turn in hearing.questions for flag in turn.flags}
    if any(Flag.HISTORY_DROPPED in turn.flags for turn in hearing.conversation):
        flags.add(Flag.HISTORY_DROPPED)
    return flags | {Flag.OVERFLOW} if hearing.cut_short else flags
