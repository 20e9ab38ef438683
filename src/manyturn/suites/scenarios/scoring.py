"""From a transcript to a score for each turn that has checks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from manyturn.core.case import Score
from manyturn.core.messages import Flag
from manyturn.core.model import Ask
from manyturn.core.text import shorten
from manyturn.core.transcript import Transcript, Turn
from manyturn.graders.verdict import OVERFLOWED, Verdict, own_failure, to_score
from manyturn.suites.scenarios.checks import JUDGE, apply
from manyturn.suites.scenarios.checks.base import Evidence
from manyturn.suites.scenarios.scenario import STEP, Check, Scenario
from manyturn.suites.scenarios.settings import SINGLE

VERSION = "2"

_Trial = tuple[Check, Evidence]


@dataclass(frozen=True)
class Scoring:
    scenario: Scenario
    transcript: Transcript
    ask: Ask
    prompts: Mapping[str, str]

    async def score(self, blank: Score) -> Score:
        earlier, turns = self._split(blank.turn)
        cut_short = self.transcript.stop == Flag.OVERFLOW and not (blank.turn and turns)
        failures = filter(None, (own_failure(turn, may_call_tools=True) for turn in turns))
        failure = OVERFLOWED if cut_short else next(failures, None)
        return to_score(
            failure or await _verdict(self._trials(blank.turn, earlier, turns)),
            blank,
            grader="checks",
            version=VERSION,
            flags=(flag for turn in turns for flag in turn.flags),
            answer=shorten(turns[-1].reply, 200) if turns and blank.turn else None,
        )

    def _split(self, number: int | None) -> tuple[Sequence[Turn], Sequence[Turn]]:
        """The turns before a step, and its own. What a stress setting added is in neither."""
        if self.transcript.setting == SINGLE:
            return (), self.transcript.turns
        own = [turn for turn in self.transcript.turns if STEP in turn.notes]
        if number is None:
            return (), [turn for turn in own if turn.kind != "filler"]
        earlier = [turn for turn in own if turn.notes[STEP] < number]
        return earlier, [turn for turn in own if turn.notes[STEP] == number]

    def _trials(
        self, number: int | None, earlier: Sequence[Turn], turns: Sequence[Turn]
    ) -> list[_Trial]:
        whole = Evidence(turns, earlier, self.transcript.system, self.ask, self.prompts)
        if number is None:
            return [(check, whole) for check in self.scenario.overall]
        step = self.scenario.steps[number - 1]
        each = [(check, seen) for seen in whole.one_by_one() for check in step.each]
        return [*((check, whole) for check in step.checks), *each]


async def _verdict(trials: Sequence[_Trial]) -> Verdict:
    """The worst of them. A failed rule settles it, so no judge is needed or paid."""
    verdicts = [await apply(*trial) for trial in trials if trial[0].name != JUDGE]
    for trial in trials:
        if trial[0].name == JUDGE and all(it.value != 0 for it in verdicts):
            verdicts.append(await apply(*trial))
    values = [it.value for it in verdicts if it.value is not None]
    unscored = [it for it in verdicts if it.value is None]
    if unscored and 0 not in values:
        return min(unscored, key=lambda it: Flag.NO_JUDGE in it.flags)
    worst = [it for it in verdicts if it.value == min(values)]
    reason = " ".join(dict.fromkeys(it.reason for it in worst if it.reason))
    return replace(worst[-1], reason=reason or "It passes its checks.")
