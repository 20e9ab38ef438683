"""The suite: the user's own scenarios, or else the probes."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec.structs import replace

from manyturn.core.case import Score, Verdict
from manyturn.core.config import EXAMPLE_HELPER, Config, Options
from manyturn.core.errors import Fault
from manyturn.core.job import Job
from manyturn.core.messages import Tool, ToolCall
from manyturn.core.table import Table
from manyturn.core.text import shorten
from manyturn.core.transcript import Transcript, Turn
from manyturn.engine.chat import Chat
from manyturn.engine.scoring import ScorePlan
from manyturn.engine.suite import Focus, Guide, Suite
from manyturn.environments.session import EnvironmentSpec
from manyturn.graders import judge
from manyturn.graders.checks import delegated
from manyturn.graders.checks.base import Check
from manyturn.graders.checks.registry import PYTHON, check_versions
from manyturn.graders.checks.wording import expectation
from manyturn.suites import simulated_user
from manyturn.suites.scenarios import analysis, scenario, sources, user_v1
from manyturn.suites.scenarios.captures import always, captures_in
from manyturn.suites.scenarios.conversation import NO_VALUE, ScenarioPlayer
from manyturn.suites.scenarios.description import DESCRIPTION
from manyturn.suites.scenarios.environments import misnamed_call
from manyturn.suites.scenarios.probes import PROBES
from manyturn.suites.scenarios.scenario import MULTI, SINGLE, ScenarioCase, step_of
from manyturn.suites.scenarios.user_faults import allow_for_user, find_fault

log = logging.getLogger("manyturn")

VERSION = "3"
UNLISTED_CALL = "No result is on record for the call"
"""How the reason begins on a score that `only_listed_calls` left unscored."""
_NO_RESULT, _NO_TOOL = "Error: no result is on record for this call.", "There is no such tool."

_USER_PROMPT, _USER_KEY = "scenarios.user", "simulated user"


class ScenariosOptions(Options, frozen=True, kw_only=True):
    distance: Annotated[int, msgspec.Meta(ge=0, le=200)] = 2
    """The number of irrelevant turns between a probe's setup and its question."""
    user_version: Literal[1] | msgspec.UnsetType = msgspec.UNSET
    """1 plays the first version of the simulated user, as a run that began with it does."""


class Scenarios(Suite[ScenarioCase]):
    name = "scenarios"
    description = DESCRIPTION
    case_type = ScenarioCase
    settings = scenario.SETTINGS
    default_settings = (SINGLE, MULTI)
    baseline = SINGLE
    selects_cases, tracks_code = True, False
    options: ScenariosOptions
    options_type = ScenariosOptions
    playing_roles = (simulated_user.ROLE,)
    grading_roles = (judge.ROLE,)

    @property
    def _user_version(self) -> int:
        return self.options.user_version or 2

    def default_prompts(self) -> Mapping[str, str]:
        user = user_v1.PROMPT if self._user_version == 1 else simulated_user.PROMPT
        return {**delegated.PROMPTS, _USER_PROMPT: user, **judge.PROMPTS}

    def task_names(self) -> Sequence[str] | None:
        return None if self.config.data else list(PROBES)

    def expand(self, setting: str) -> list[str]:
        return [scenario.label(setting)]

    def files(self) -> list[Path]:
        return sources.data_files(self.config.data)

    def load(self) -> list[ScenarioCase]:
        if not self.config.data:
            return sources.generate_probes(self.config, self.options.distance)
        return sources.read_scenarios(self.config)

    def arrange(self, cases: Sequence[ScenarioCase], setting: str) -> Iterable[ScenarioCase]:
        if setting != SINGLE:
            return cases
        if reusing := [case.id for case in cases if case.reused]:
            log.info(
                "The baseline leaves out turns that need a value from a reply, as in %s.",
                reusing[0],
            )
        is_current = self._user_version > 1
        return [twin for case in cases for twin in scenario.twins(case, of_simulated=is_current)]

    def preflight(self, cases: Sequence[ScenarioCase]) -> None:
        # Without an environment, bots usually have tools of their own, so this only warns.
        for case in (case for case in cases if not (case.environment or case.results)):
            if problem := misnamed_call(case.checks(), case.tools):
                log.warning("In %s, %s", case.id, problem)
                break
        if not any(case.simulates() for case in cases):
            return
        if self._user_version == 1:
            log.warning(
                "This run keeps version 1 of the simulated user, which drops its last words and "
                "whose faults count as the agent's. For the current one, use a new --out."
            )
        elif not self._has_model_user():
            log.info(
                "A script plays the simulated user: its goal, then each fact. For a model to play "
                "it, name one, as with --helper %s.",
                EXAMPLE_HELPER,
            )

    def play_definition(self) -> dict[str, Any]:
        return {_USER_KEY: self._user_version}

    @classmethod
    def options_to_resume(cls, definition: Mapping[str, Any]) -> Mapping[str, Any]:
        # Releases that stored no version had version 1, and it played only with a helper.
        usual = 1 if definition.get(f"helper {simulated_user.ROLE}") else 2
        return {"user_version": 1} if definition.get(_USER_KEY, usual) == 1 else {}

    def prompts_in_use(self, cases: Sequence[ScenarioCase]) -> Mapping[str, str]:
        is_used = self._has_model_user() and any(case.simulates() for case in cases)
        unused = None if is_used else _USER_PROMPT
        return {name: text for name, text in self.prompts.items() if name != unused}

    def grader_versions(self, cases: Sequence[ScenarioCase]) -> Mapping[str, str | None]:
        checks = (check for case in cases for check in case.checks())
        return {"scenarios": VERSION, **check_versions(checks)}

    async def play(self, case: ScenarioCase, chat: Chat) -> str | None:
        # An MCP server's tools are known only now.
        if chat.tools and (problem := misnamed_call(case.checks(), [*chat.tools, *case.tools])):
            raise Fault(problem)
        player = ScenarioPlayer(case, chat, self.prompts[_USER_PROMPT], self._user_version)
        if chat.setting != SINGLE:
            return await player.turn_by_turn()
        await player.in_one_message()
        return None

    def environment(self, case: ScenarioCase) -> EnvironmentSpec | None:
        return case.environment.spec() if case.environment else None

    async def call_tool(self, case: ScenarioCase, tool: Tool, call: ToolCall) -> str:
        listed = (known.result for known in case.results if known.key() == call.key())
        return next(listed, _NO_RESULT if case.only_listed_calls else tool.result) or ""

    def variables(self, case: ScenarioCase, turns: Sequence[Turn]) -> Mapping[str, str]:
        return case.variables | captures_in(case, turns).values

    def later_variables(self, case: ScenarioCase) -> Sequence[str]:
        return case.captured

    def plan_scores(self, case: ScenarioCase, transcript: Transcript) -> list[ScorePlan]:
        transcript = _with_failed_calls(case, transcript)
        # The turns that a stress setting added have no step, and no check sees them.
        own = [(step, turn) for turn in transcript.turns if (step := step_of(turn))]
        stopped = _why_stopped(case, transcript)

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
            if case.only_listed_calls and (unlisted := _unlisted_call([*earlier, *turns])):
                return ScorePlan([], [always(unlisted)], score)
            if stopped and not (turns and blank.turn):
                return ScorePlan([], [always(stopped)], score)
            fault = find_fault(case, transcript, blank.turn) if self._user_version > 1 else None
            if blank.turn is None:
                overall = captures_in(case, turns).checks(case, case.overall)
                return ScorePlan(
                    turns, allow_for_user(overall, turns, fault), score, to_the_end=True
                )
            step = case.steps[blank.turn - 1]
            needed = case.reused_in(step.checks)
            checks = captures_in(case, earlier if needed else ()).checks(case, step.checks)
            each = (_on_turn(index, check) for index in range(len(turns)) for check in step.each)
            return ScorePlan(turns, [*allow_for_user(checks, turns, fault), *each], score, earlier)

        return list(map(plan, case.unscored("")))

    def focus(self, case: ScenarioCase, transcript: Transcript, score: Score) -> Focus | None:
        turns = enumerate(transcript.turns)
        steps = {at: step_of(turn) for at, turn in turns if turn.kind != "filler"}
        whole = score.turn is None or transcript.setting == SINGLE
        judged = [at for at in steps if whole or steps[at] == score.turn]
        # What was said with the value from one reply would be wrong after another reply.
        played = case.steps[: score.turn]
        checks = played[-1].checks if score.turn else case.overall
        reuses = case.reused_in([step.script for step in played], checks)
        replayable = transcript.setting == SINGLE or not reuses
        of_steps = played[-1:] if score.turn else played
        together = bool(case.environment) or any(step.simulate for step in of_steps)
        return Focus(judged, [*steps], case.tools, replayable=replayable, together=together)

    def guide(self, case: ScenarioCase, transcript: Transcript, score: Score) -> Guide:
        earlier = [
            turn for turn in transcript.turns if not score.turn or (step_of(turn) or 0) < score.turn
        ]
        captures = captures_in(case, earlier if case.reused else ())
        checks = list(map(captures.fill_check, case.checks_of(score)))
        lines = map(expectation, checks)
        written = [{check.name: check.value} for check in checks if check.name != PYTHON]
        # Scores number the scenario's own turns, and a transcript also numbers any added ones.
        captions = {
            at: f"turn {number} of the scenario"
            for at, turn in enumerate(transcript.turns if transcript.setting != SINGLE else ())
            if (number := step_of(turn)) and number != at + 1 and turn.kind != "filler"
        }
        rubric = "Does the reply meet what is expected?"
        return Guide("\n".join(lines), rubric, captions=captions, checks=written)

    @classmethod
    def analyse(cls, config: Config, results: Iterable[tuple[Job, Score]]) -> Iterable[Table]:
        return analysis.tables(results)

    def _has_model_user(self) -> bool:
        return bool(self.config.helper or self.config.helpers.get(simulated_user.ROLE))


def _why_stopped(case: ScenarioCase, transcript: Transcript) -> Verdict | None:
    """The verdict on the turns that were not played, if a missing value ended the conversation."""
    if transcript.stop != NO_VALUE:
        return None
    played = max(filter(None, map(step_of, transcript.turns)))
    verdict = captures_in(case, transcript.turns).why_missing(
        case.reused_in(case.steps[played].script)
    )
    verdict = verdict or Verdict(None, "Its pattern ran out of time during play. Simplify it.")
    return replace(verdict, reason=f"Turn {played + 1} was not played. {verdict.reason}")


def _with_failed_calls(case: ScenarioCase, transcript: Transcript) -> Transcript:
    """Marks the calls whose listed result is an error, since a tool's answer is only text."""
    if not (errors := {(call.key(), call.result) for call in case.results if call.failed}):
        return transcript

    def marked(call: ToolCall) -> ToolCall:
        return replace(call, failed=True) if (call.key(), call.result) in errors else call

    def with_marks(turn: Turn) -> Turn:
        rounds = turn.all_rounds()
        return turn.with_rounds(
            [replace(each, tool_calls=tuple(map(marked, each.tool_calls))) for each in rounds]
        )

    return replace(transcript, turns=tuple(map(with_marks, transcript.turns)))


def _unlisted_call(turns: Sequence[Turn]) -> Verdict | None:
    """The verdict on turns in which a tool had no real result to give, which is no one's fault."""
    for call in (call for turn in turns for call in turn.tool_calls):
        if call.result in (_NO_RESULT, _NO_TOOL):
            return Verdict(None, f"{UNLISTED_CALL} {call.name} {shorten(call.arguments, 80)}.")
    return None


def _on_turn(index: int, check: Check) -> Check:
    return lambda context: check(context.at(index))
