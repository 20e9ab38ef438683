"""A run as training data, in the conversational forms that TRL reads."""

import logging
from collections.abc import Iterator, Sequence
from typing import Any

from manyturn.core.case import Case, Score
from manyturn.core.job import Job
from manyturn.core.messages import Message, Tool, openai_format
from manyturn.core.text import count
from manyturn.core.transcript import Round, Transcript, Turn
from manyturn.diagnosis.corrections import Correction, Corrections, last_judged
from manyturn.engine.suite import Suite
from manyturn.environments.session import EnvironmentSpec, Session
from manyturn.models.dialects.base import arguments_of, function_tool
from manyturn.store.reader import Reader

log = logging.getLogger("manyturn")

Json = dict[str, Any]


class TrainingData:
    def __init__(self, suite: Suite[Any], store: Reader, corrections: Corrections) -> None:
        self._suite, self._store, self._corrections = suite, store, corrections
        self._environment_tools: dict[tuple[type, str], Sequence[Tool]] = {}
        self._shortened = 0
        """How many of the corrected prompts lack part of the history."""
        self._broken_calls = 0
        """How many tool calls have arguments that are not a JSON object."""

    def preferences(self) -> Iterator[Json]:
        for state, _ in self._store.scored_jobs():
            if correction := self._corrections.by_job.get(state.job.id):
                rejected = self._as_trl(_responses(correction.failed))
                yield self._corrected(correction) | {"rejected": rejected}
        self._log_totals()

    def examples(self, *, only_corrected: bool) -> Iterator[Json]:
        """The lost conversations with their right replies, and those that passed."""
        unfit = self._corrections.unfit_baselines
        for state, scores in self._store.scored_jobs():
            if correction := self._corrections.by_job.get(state.job.id):
                pair = self._corrected(correction)
                yield {"messages": pair.pop("prompt") + pair.pop("chosen")} | pair
            elif only_corrected or state.job.id in unfit:
                continue
            elif all(score.value == 1 for score in scores):
                yield self._passed(state.job, scores)
        if unfit and not only_corrected:
            log.warning(
                "Left out: %s whose reply fails another check when it is given over turns.",
                count(len(unfit), "baseline"),
            )
        self._log_totals()

    def _corrected(self, correction: Correction) -> Json:
        job, score = correction.lost
        transcript = self._store.transcript(job.id)
        notes = correction.failed.engine_notes
        self._shortened += bool(notes.dropped or notes.recalled)
        return {
            "prompt": self._as_trl(self._prompt(job, transcript, correction.turn)),
            "chosen": self._as_trl(_responses(correction.right)),
            **self._tools(self._case(job), transcript, score),
        }

    def _passed(self, job: Job, scores: Sequence[Score]) -> Json:
        """The conversation up to its last graded reply. Nothing shows that a later one is right."""
        transcript, case = self._store.transcript(job.id), self._case(job)
        judged = (last_judged(self._suite, case, transcript, score) for score in scores if case)
        index = max((at for at in judged if at is not None), default=len(transcript.turns) - 1)
        messages = [*self._prompt(job, transcript, index), *_responses(transcript.turns[index])]
        return {"messages": self._as_trl(messages), **self._tools(case, transcript, scores[-1])}

    def _case(self, job: Job) -> Case | None:
        """None if an imported log does not hold it."""
        stored = self._store.case(job.case)
        return None if stored.get("absent") else self._suite.restore(stored)

    def _as_trl(self, messages: Sequence[Message]) -> list[Json]:
        """OpenAI's form, but chat templates take a call's arguments as an object."""
        written = openai_format(messages)
        calls = (call for message in messages for call in message.tool_calls)
        entries = (entry for message in written for entry in message.get("tool_calls", ()))
        for call, entry in zip(calls, entries, strict=True):
            entry["function"]["arguments"] = arguments = arguments_of(call)
            self._broken_calls += not arguments and bool(call.arguments.strip("{} \n"))
        return written

    def _prompt(self, job: Job, transcript: Transcript, index: int) -> list[Message]:
        """What the model was sent in a turn, after its policy. A log has only the history."""
        steps = self._store.replayable(job.id)
        sent = [step_id for step_id, step in steps if step.role == "agent" and step.turn == index]
        history = Transcript(
            setting=transcript.setting,
            system=transcript.system,
            turns=transcript.turns[: index + 1],
        )
        messages = self._store.request(sent[-1]) if sent else history.messages()
        while messages[-1].role == "assistant":  # These are part of the reply.
            messages.pop()
        return messages

    def _tools(self, case: Case | None, transcript: Transcript, score: Score) -> Json:
        if not case:
            return {}
        focus, spec = self._suite.focus(case, transcript, score), self._suite.environment(case)
        tools = [*(self._tools_of(spec) if spec else ()), *(focus.tools if focus else ())]
        return {"tools": list(map(function_tool, tools))} if tools else {}

    def _tools_of(self, spec: EnvironmentSpec) -> Sequence[Tool]:
        key = (spec.kind, repr(spec.options))
        if key not in self._environment_tools:
            self._environment_tools[key] = _list_tools(spec)
        return self._environment_tools[key]

    def _log_totals(self) -> None:
        found = self._corrections
        sources = ", ".join(f"{number:,} from {name}" for name, number in found.sources().items())
        if sources:
            log.info("Corrected %s: %s.", count(len(found.by_job), "lost conversation"), sources)
        elif not any(state.job.setting == self._suite.baseline for state in self._store.jobs()):
            log.warning(
                "No conversation is corrected, since the run has no baseline to compare with. "
                "Play it again with %s among its --settings.",
                self._suite.baseline,
            )
        elif not found.uncorrected:
            log.warning("No conversation scored lower than its baseline, so none is corrected.")
        if found.uncorrected:
            log.warning(
                "Left out: %s for which no right reply is known. `manyturn diagnose` may find "
                "some.",
                count(found.uncorrected, "lost conversation"),
            )
        if found.later_failures:
            log.info(
                "Each conversation is corrected once. Left out: %s in those conversations.",
                count(found.later_failures, "other failure"),
            )
        if self._broken_calls:
            log.warning(
                "The arguments of %s are not a JSON object, and are written as {}.",
                count(self._broken_calls, "tool call"),
            )
        if self._shortened:
            log.warning(
                "In %s, the policy showed only part of the history. The right reply may state "
                "facts that the prompt lacks.",
                count(self._shortened, "corrected conversation"),
            )


def _list_tools(spec: EnvironmentSpec) -> Sequence[Tool]:
    if spec.kind.is_external():
        log.warning(
            "The tools of %s are left out, since listing them would set up its real data.",
            spec.kind.__name__,
        )
        return ()
    session = Session(spec)
    try:
        session.open()
        return session.tools
    finally:
        session.close()


def _responses(turn: Turn) -> list[Message]:
    return list(map(Round.message, turn.all_rounds()))
