"""The suite: the user's own scenarios, or else the probes."""

import json
import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated

import msgspec

from manyturn.core.case import Score
from manyturn.core.config import Config, Options
from manyturn.core.errors import InputError
from manyturn.core.job import Job
from manyturn.core.table import Table
from manyturn.core.text import count
from manyturn.core.transcript import Transcript
from manyturn.engine.chat import Chat
from manyturn.engine.scoring import ScorePlan
from manyturn.engine.suite import Focus, Guide, Suite
from manyturn.graders import judge
from manyturn.graders.checks.registry import PYTHON, check_versions
from manyturn.suites.scenarios import analysis, scoring, settings, sources, user
from manyturn.suites.scenarios.conversation import Conversation
from manyturn.suites.scenarios.probes import PROBES
from manyturn.suites.scenarios.prompts import PROMPTS
from manyturn.suites.scenarios.scenario import Scenario, step_of
from manyturn.suites.scenarios.settings import MULTI, SINGLE

log = logging.getLogger("manyturn")


class ScenariosOptions(Options, frozen=True, kw_only=True):
    distance: Annotated[int, msgspec.Meta(ge=0, le=200)] = 2
    """Irrelevant turns between what a probe plants and what it asks."""


class Scenarios(Suite[Scenario]):
    name = "scenarios"
    case_type = Scenario
    settings = settings.SETTINGS
    default_settings = (SINGLE, MULTI)
    baseline = SINGLE
    selects_cases, tracks_code = True, False
    options: ScenariosOptions
    options_type = ScenariosOptions
    playing_roles = (user.ROLE,)
    grading_roles = (judge.ROLE,)

    def default_prompts(self) -> Mapping[str, str]:
        return PROMPTS

    def task_names(self) -> Sequence[str] | None:
        return None if self.config.data else list(PROBES)

    def expand(self, setting: str) -> list[str]:
        return [settings.label(setting)]

    def files(self) -> list[Path]:
        return sources.data_files(self.config.data)

    def load(self) -> list[Scenario]:
        if not self.config.data:
            return sources.generate_probes(self.config, self.options.distance)
        cases = sources.read_scenarios(self.config)
        self._require_user(cases)
        return cases

    def arrange(self, cases: Sequence[Scenario], setting: str) -> Iterable[Scenario]:
        if setting != SINGLE:
            return cases
        twins = {case.id: list(settings.twins(case)) for case in cases}
        if lacking := [name for name, found in twins.items() if not found]:
            log.info(
                "The baseline leaves out %s, such as %s: a simulated user needs a `single`.",
                count(len(lacking), "scenario"),
                lacking[0],
            )
        return [twin for found in twins.values() for twin in found]

    def grader_versions(self, cases: Sequence[Scenario]) -> Mapping[str, str | None]:
        checks = (check for case in cases for check in case.checks())
        return {"scenarios": scoring.VERSION, **check_versions(checks)}

    async def play(self, case: Scenario, chat: Chat) -> str | None:
        conversation = Conversation(case, chat, self.prompts)
        if chat.setting != SINGLE:
            return await conversation.turn_by_turn()
        await conversation.in_one_message()
        return None

    def plan_scores(self, case: Scenario, transcript: Transcript) -> list[ScorePlan]:
        return scoring.plan_scores(case, transcript)

    def focus(self, case: Scenario, transcript: Transcript, score: Score) -> Focus | None:
        turns = enumerate(transcript.turns)
        steps = {at: step_of(turn) for at, turn in turns if turn.kind != "filler"}
        whole = score.turn is None or transcript.setting == SINGLE
        return Focus([at for at in steps if whole or steps[at] == score.turn], [*steps], case.tools)

    def guide(self, case: Scenario, transcript: Transcript, score: Score) -> Guide:
        step = case.steps[score.turn - 1] if score.turn else None
        checks = (*step.checks, *step.each) if step else case.overall
        expected = "\n".join(
            f"{it.name}: {json.dumps(it.value, ensure_ascii=False)}" for it in checks
        )
        written = [{it.name: it.value} for it in checks if it.name != PYTHON]
        return Guide(expected, "Does the reply meet what is expected?", checks=written)

    @classmethod
    def analyse(cls, config: Config, results: Iterable[tuple[Job, Score]]) -> Iterable[Table]:
        return analysis.tables(results)

    def _require_user(self, cases: Sequence[Scenario]) -> None:
        config = self.config
        plays = (config.models or config.agents) and set(config.settings) != {SINGLE}
        simulated = [case.id for case in cases if any(step.simulate for step in case.steps)]
        if plays and simulated and not (config.helper or config.helpers.get(user.ROLE)):
            raise InputError(
                f"The scenario {simulated[0]!r} has a simulated user. "
                "Name a model to play it, as with --helper openai/gpt-4o."
            )
