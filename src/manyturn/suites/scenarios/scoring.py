"""A plan for each of a scenario's scores: one for each turn with checks, and one for `overall`."""

from collections.abc import Sequence

from msgspec.structs import replace

from manyturn.core.case import Score
from manyturn.core.text import shorten
from manyturn.core.transcript import Transcript, Turn
from manyturn.engine.scoring import ScorePlan
from manyturn.graders.checks.base import Check
from manyturn.suites.scenarios.scenario import Scenario, step_of
from manyturn.suites.scenarios.settings import SINGLE

VERSION = "2"


def plan_scores(scenario: Scenario, transcript: Transcript) -> list[ScorePlan]:
    # The turns that a stress setting added have no step, and no check sees them.
    own = [(step, turn) for turn in transcript.turns if (step := step_of(turn))]

    def plan(blank: Score) -> ScorePlan:
        earlier: Sequence[Turn] = ()
        if transcript.setting == SINGLE:
            turns: Sequence[Turn] = transcript.turns
        elif blank.turn is None:
            turns = [turn for _, turn in own if turn.kind != "filler"]
        else:
            earlier = [turn for step, turn in own if step < blank.turn]
            turns = [turn for step, turn in own if step == blank.turn]
        answer = shorten(turns[-1].reply, 200) if turns and blank.turn else None
        score = replace(blank, grader="checks", version=VERSION, answer=answer)
        if blank.turn is None:
            return ScorePlan(turns, scenario.overall, score, to_the_end=True)
        step = scenario.steps[blank.turn - 1]
        each = (_on_turn(index, check) for index in range(len(turns)) for check in step.each)
        return ScorePlan(turns, [*step.checks, *each], score, earlier)

    return list(map(plan, scenario.unscored("")))


def _on_turn(index: int, check: Check) -> Check:
    return lambda context: check(context.at(index))
