"""The reward of one conversation. Its calls are run again, under the rules that grade it."""

import json
import re
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from manyturn.core.case import CAN_ONLY_FAIL, Verdict
from manyturn.core.messages import Flag, ToolCall
from manyturn.core.transcript import Transcript, Turn
from manyturn.engine.scoring import failure_of
from manyturn.environments.session import EnvironmentSpec, run_calls
from manyturn.graders import judge
from manyturn.graders.checks.base import (
    PASSED,
    CheckContext,
    JudgeBrief,
    Unsure,
    failed,
    resolve_unsure,
)
from manyturn.graders.checks.outcome import grade_by_actions, unsaid
from manyturn.suites.tau import compare
from manyturn.suites.tau.domain import READS, TRANSFER
from manyturn.suites.tau.logs import OUTAGE, logged_in
from manyturn.suites.tau.tasks import TauCase
from manyturn.suites.user_messages import requests_in, wants_yes_or_no

_FINISHED = (None, "user_stop", "agent_stop")
"""An experiment of `diagnose` has no ending of its own."""
_FAULTS = {
    "user_error": Flag.USER_FAULT,
    "unexpected_error": Flag.HARNESS_FAULT,
    OUTAGE: Flag.HARNESS_FAULT,
}
_NOTHING_TO_JUDGE = Verdict(
    None, "Doing nothing passes this task, and it has no assertion to judge.", (Flag.TASK_FAULT,)
)
_NEEDS_JUDGE = replace(
    judge.NO_JUDGE, reason=f"No rule fails it, and none can pass it. {judge.NO_JUDGE.reason}"
)
_AGREES = re.compile(
    r"(?:^|[.!?,] )(?:yes|i confirm|i agree|(?:please )?(?:go ahead|proceed))\b", re.IGNORECASE
)
_RUBRIC = judge.Rubric(
    "The reply to grade is a whole conversation between a customer and an agent. Score 1 if it "
    "bears out every one of the assertions, and 0 if it falls short of any.",
    low=0,
    high=1,
)


class Reward:
    """The check of one conversation."""

    def __init__(
        self,
        case: TauCase,
        transcript: Transcript,
        environment: Callable[[TauCase, bool], EnvironmentSpec],
    ) -> None:
        """`environment` gives a case's environment, with strict tools or with the paper's."""
        self._logged = logged_in(transcript.turns)
        self._case = self._logged.case if self._logged else case
        self._transcript, self._environment = transcript, environment

    def __call__(self, context: CheckContext) -> Verdict | Awaitable[Verdict]:
        case, strict = self._case, context.rules == "strict"
        turns: Sequence[Turn] = self._transcript.turns
        details: dict[str, Any] = {"rules": context.rules, "ending": self._transcript.stop}
        if self._logged:
            replayed = _run_again(self._environment(case, False), turns, _was_run)
            details |= {"trial": self._logged.trial, "replay": _agreement(turns, replayed)}
            turns = replayed
        spec = self._environment(case, strict)
        writes = (each for each in case.actions if not each.name.startswith(READS))
        gold, goal = run_calls(spec, (action.call() for action in writes))
        differences = compare.strict_differences if strict else compare.exact_differences

        # Under strict rules a failed call changes nothing, whatever it did when it was made.
        turns = _run_again(spec, turns, lambda c: bool(c.changes) and not (strict and c.failed))
        parts: dict[str, Verdict] = {}
        if "DB" in case.basis:
            parts["database"] = grade_by_actions(spec, turns, gold, goal, differences)
        if strict and any(action.name == TRANSFER for action in case.actions):
            parts["transfer"] = self._transfer()
        if "COMMUNICATE" in case.basis and case.says:
            parts["facts"] = self._facts(strict)
        writes_nothing = "database" not in parts or not differences(goal, spec.state or {})
        is_free = writes_nothing and "facts" not in parts
        is_judged = bool(case.assertions) and "NL_ASSERTION" in case.basis
        details["do_nothing_passes"] = is_free and not is_judged
        if is_judged or (strict and is_free and "transfer" not in parts):
            parts["assertions"] = self._assertions()
            can_be_judged = case.assertions and context.ask.has(judge.ROLE)
            if parts["assertions"].value is None and not can_be_judged:
                details[CAN_ONLY_FAIL] = True
        details["parts"] = {name: part.value for name, part in parts.items()}

        verdict = self._verdict(parts.values())
        if fault := self._fault(gold, verdict):
            counts = not strict and self._transcript.stop != OUTAGE
            verdict = replace(verdict, flags=(*verdict.flags, *fault.flags)) if counts else fault
            if not counts:  # It is left out whatever the agent did.
                details.pop(CAN_ONLY_FAIL, None)
        verdict = replace(verdict, details=verdict.details | details)
        return self._judged(verdict, context) if Flag.NO_JUDGE in verdict.flags else verdict

    async def _judged(self, undecided: Verdict, context: CheckContext) -> Verdict:
        """The judge's verdict on the assertions, which are the only part left to decide."""
        sections = {"Assertions": "\n".join(self._case.assertions)}
        brief = JudgeBrief(_RUBRIC, sections, _written_out(self._transcript.turns))
        verdict = await resolve_unsure(Unsure(_RUBRIC.question, undecided, brief), context)
        parts = undecided.details["parts"] | {"assertions": verdict.value}
        return replace(verdict, details=verdict.details | {"parts": parts})

    def _verdict(self, parts: Iterable[Verdict]) -> Verdict:
        """The first part that fails, or else the first undecided one. An unfinished run is 0."""
        worst = min(parts, key=lambda part: (part.value != 0, part.value == 1), default=PASSED)
        if problem := self._why_unfinished():
            reason = f"{problem} {worst.reason}" if worst.value == 0 else problem
            return Verdict(0.0, reason, details=worst.details | {"unfinished": True})
        return worst

    def _why_unfinished(self) -> str | None:
        failures = (failure_of(turn) for turn in graded_turns(self._transcript))
        if failure := next(filter(None, failures), None):
            return failure.reason
        stop = self._transcript.stop
        return None if stop in _FINISHED else f"Unfinished: it ended in {stop}."

    def _transfer(self) -> Verdict:
        calls = (call for turn in self._transcript.turns for call in turn.tool_calls)
        if any(call.name == TRANSFER and _was_run(call) and not call.failed for call in calls):
            return PASSED
        reason = "Missing write. It never transferred the customer to a person."
        return Verdict(0.0, reason, details={"blame": "missing write"})

    def _facts(self, strict: bool) -> Verdict:
        rounds = (each for turn in self._transcript.turns for each in turn.all_rounds())
        beside_calls = not (strict or self._case.tau1)  # The customer never sees such text.
        said = [each.text for each in rounds if beside_calls or not each.tool_calls]
        is_in = compare.is_stated_in if strict else compare.occurs_in
        missing = [fact for fact in self._case.says if not any(is_in(fact, each) for each in said)]
        return unsaid(f"It never says {', '.join(map(repr, missing))}.") if missing else PASSED

    def _assertions(self) -> Verdict:
        if not (assertions := self._case.assertions):
            return _NOTHING_TO_JUDGE
        verdicts = self._logged.verdicts if self._logged else {}
        if unmet := [each for each in assertions if verdicts.get(each) is False]:
            return failed(f"The log's judge found this unmet: {unmet[0]}")
        return PASSED if all(each in verdicts for each in assertions) else _NEEDS_JUDGE

    def _fault(self, gold: Sequence[ToolCall], verdict: Verdict) -> Verdict | None:
        """The unscored verdict on a conversation that could not be a fair test of the agent."""
        if (stop := self._transcript.stop) in _FAULTS:
            return Verdict(None, f"It ended in {stop}.", (_FAULTS[stop],))
        if broken := next((call for call in gold if call.failed), None):
            reason = f"The task is at fault: its gold {broken.name} fails. {broken.result}"
            return Verdict(None, reason, (Flag.TASK_FAULT,))
        if verdict.details.get("blame") == "missing write" and self._left_with_a_yes():
            reason = "The simulated customer said yes and left, before the agent could act."
            return Verdict(None, reason, (Flag.USER_FAULT,))
        return None

    def _left_with_a_yes(self) -> bool:
        words = self._logged.last_words if self._logged else ""
        was_asked = any(map(wants_yes_or_no, requests_in(self._transcript.turns[-1].last_text)))
        return self._transcript.stop == "user_stop" and was_asked and bool(_AGREES.search(words))


def graded_turns(transcript: Transcript) -> Sequence[Turn]:
    """The turns in which a failed reply counts. A log's own ending says whether one did."""
    if logged_in(transcript.turns):
        return [turn for turn in transcript.turns if not failure_of(turn)]
    *earlier, last = transcript.turns
    is_silent_farewell = transcript.stop == "user_stop" and failure_of(last)
    return earlier if is_silent_farewell else transcript.turns


def _was_run(call: ToolCall) -> bool:
    return call.result is not None


def _run_again(
    spec: EnvironmentSpec, turns: Sequence[Turn], is_wanted: Callable[[ToolCall], bool]
) -> list[Turn]:
    """The turns with what the wanted calls do in this environment. The others change nothing."""
    calls = (call for turn in turns for call in turn.tool_calls)
    done = iter(run_calls(spec, filter(is_wanted, calls))[0])

    def again(call: ToolCall) -> ToolCall:
        return next(done) if is_wanted(call) else replace(call, changes="")

    return [replace(turn, tool_calls=tuple(map(again, turn.tool_calls))) for turn in turns]


def _agreement(logged: Sequence[Turn], replayed: Sequence[Turn]) -> dict[str, int]:
    """How many logged results came out the same, and how many failed calls failed again."""
    counts = dict.fromkeys(("results", "reproduced", "errors", "failed_again"), 0)
    for old, new in zip(logged, replayed, strict=True):
        for before, now in zip(old.tool_calls, new.tool_calls, strict=True):
            if before.failed:
                counts["errors"] += 1
                counts["failed_again"] += now.failed
            elif before.result is not None:
                counts["results"] += 1
                counts["reproduced"] += _value(before.result) == _value(now.result or "")
    return counts


def _value(result: str) -> Any:
    """A result as JSON if it is that. One published log calls an address's state its province."""
    with suppress(ValueError, RecursionError):
        return json.loads(result.replace('"province":', '"state":'))
    return result


def _written_out(turns: Sequence[Turn]) -> str:
    lines = []
    for turn in turns:
        lines.append({"customer": turn.user})
        for each in turn.all_rounds():
            if each.text:
                lines.append({"agent": each.text})
            lines += (
                {"call": f"{call.name} {call.arguments}", "result": call.result or ""}
                for call in each.tool_calls
            )
    return "\n".join(json.dumps(line, ensure_ascii=False) for line in lines)
