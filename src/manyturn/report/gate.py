"""Whether a run is good enough to release on."""

from collections.abc import Iterable, Iterator
from enum import IntEnum
from statistics import fmean
from typing import NamedTuple

from manyturn.core.case import Score
from manyturn.core.job import Job
from manyturn.core.plugins import wrap_plugin_errors
from manyturn.core.table import collect
from manyturn.core.text import count, shorten
from manyturn.engine.definition import agent_key
from manyturn.graders.checks.conduct import NO_CALLS
from manyturn.report.phrases import at_turn
from manyturn.stats.intervals import undecided_range
from manyturn.store.reader import Reader
from manyturn.suites.registry import suite_of

_ROUNDING = 1e-9


class GateResult(IntEnum):
    """The outcome of a gate. Each value is its exit status."""

    PASSED = 0
    FAILED = 1
    UNDECIDED = 3


class Gate(NamedTuple):
    outcome: GateResult
    findings: list[str]

    def __str__(self) -> str:
        words = {GateResult.PASSED: "passed", GateResult.FAILED: "FAILED"}
        word = words.get(self.outcome, "cannot be decided")
        return "\n- ".join([f"The gate {word}.", *self.findings])


@wrap_plugin_errors()
def judge_run(store: Reader, fail_under: float, allow_unscored: float) -> Gate:
    results = [(state.job, score) for state, scores in store.scored_jobs() for score in scores]
    # A baseline cannot fail a release, since its message may be generated, and not the author's.
    is_under_test = suite_of(store).is_under_test
    over_turns = [(job, score) for job, score in results if is_under_test(job.setting)]
    critical, means = _critical_failures(over_turns), _means(over_turns)
    low = {place for place, mean in means.items() if mean < fail_under - _ROUNDING}
    figures = [
        f"{agent} scores {mean:.1%} in {setting}, "
        f"{'under' if (agent, setting) in low else 'against'} a bar of {fail_under:.1%}."
        for (agent, setting), mean in means.items()
    ]
    doubts = list(_doubts(results, allow_unscored))
    ranges = _undecided_ranges(over_turns)
    figures += (
        f"Depending on the scores that rules cannot decide, {agent} scores between {least:.1%} "
        f"and {most:.1%} in {setting}."
        for (agent, setting), (least, most) in ranges.items()
    )
    # Rules often decide only the failures, so a mean without the undecided is no proof of a fail.
    liftable = {place for place in low & ranges.keys() if ranges[place][1] > fail_under - _ROUNDING}
    if not (means or doubts):
        doubts = ["No multi-turn setting was scored, so there is nothing to hold to the bar."]
    # A mean that lacks scores could still move either way. A critical failure cannot.
    if critical or (low - liftable and not doubts):
        outcome = GateResult.FAILED
    else:
        outcome = GateResult.UNDECIDED if doubts or liftable else GateResult.PASSED
    silent = {job.agent or "" for job, score in over_turns if passed_for_lack_of_calls(score)}
    return Gate(outcome, [*critical, *doubts, *unfailable_tool_checks(store, silent), *figures])


def passed_for_lack_of_calls(score: Score) -> bool:
    """Whether the score rests on a check of tool calls, in turns that had none at all."""
    return NO_CALLS in score.reason


def unfailable_tool_checks(store: Reader, agents: Iterable[str]) -> Iterator[str]:
    """A warning for each of these agents, which passed such a check, that never reported a call."""
    for agent in sorted(agents):
        # We see every call of a provider's model, whose identity has sampling parameters.
        is_model = "temperature" in store.definition().get(agent_key(agent), {})
        if store.has_tool_calls(agent) or (is_model and store.offers_tools()):
            continue
        cure = "Offer it `tools`." if is_model else "Have it report its `tool_calls`."
        yield (
            f"{agent} never reported a tool call in this run, so its checks on tool calls cannot "
            f"fail, and prove nothing. {cure}"
        )


def _means(results: list[tuple[Job, Score]]) -> dict[tuple[str | None, str], float]:
    values = collect(
        ((job.agent, job.setting), score.value) for job, score in results if score.value is not None
    )
    return {place: fmean(scores) for place, scores in values.items()}


def _undecided_ranges(
    results: list[tuple[Job, Score]],
) -> dict[tuple[str | None, str], tuple[float, float]]:
    ranges = {}
    cells = collect(((job.agent, job.setting), score) for job, score in results)
    for place, scores in cells.items():
        values = [score.value for score in scores if score.value is not None]
        if values and (undecided := sum(score.undecided for score in scores)):
            ranges[place] = undecided_range(sum(values), len(values), undecided)
    return ranges


def _critical_failures(results: list[tuple[Job, Score]]) -> list[str]:
    failed = {
        (job.agent, score.case): f"{job.agent} fails the critical {score.case} in "
        f"{at_turn(job.setting, score.turn)}: {shorten(score.reason, 200)}"
        for job, score in results
        if score.critical and score.failed
    }
    return list(failed.values())


def _doubts(results: list[tuple[Job, Score]], allowed: float) -> Iterator[str]:
    """Findings about missing scores, by agent and setting so that the rest cannot mask one."""
    cells = collect(((job.agent, job.setting), score) for job, score in results)
    for (agent, setting), scores in cells.items():
        missing = [score for score in scores if score.value is None]
        if any(score.critical for score in missing):
            yield f"{agent} has a critical score missing in {setting}."
        elif len(missing) / len(scores) > allowed + _ROUNDING:
            yield (
                f"{agent} lacks {count(len(missing), 'score')} of {len(scores):,} in {setting}. "
                "--allow-unscored SHARE would accept some."
            )
