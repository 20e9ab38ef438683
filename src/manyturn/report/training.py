"""A run as training data, in the conversational forms that TRL reads."""

import logging
from collections.abc import Iterator, Sequence
from typing import Any

from manyturn.core.case import Case, Score
from manyturn.core.job import Job
from manyturn.core.messages import Message, Tool, openai_format
from manyturn.core.text import count
from manyturn.core.transcript import Round, Transcript, Turn
from manyturn.diagnosis.corrections import Correction, Corrections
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

    def preferences(self) -> Iterator[Json]:
        for state, _ in self._store.scored_jobs():
            if correction := self._corrections.by_job.get(state.job.id):
                yield self._preference(correction)
        self._log_totals()

    def examples(self, *, only_corrected: bool) -> Iterator[Json]:
        """The lost conversations with their right replies, and those that passed."""
        for state, scores in self._store.scored_jobs():
            if correction := self._corrections.by_job.get(state.job.id):
                pair = self._preference(correction)
                del pair["rejected"]
                yield {"messages": pair.pop("prompt") + pair.pop("chosen")} | pair
            elif not only_corrected and all(score.value == 1 for score in scores):
                yield self._passed(state.job, scores[-1])
        self._log_totals()

    def _preference(self, correction: Correction) -> Json:
        job, score = correction.lost
        transcript = self._store.transcript(job.id)
        failed = transcript.turns[correction.turn]
        self._shortened += bool(failed.engine_notes.dropped or failed.engine_notes.recalled)
        return {
            "prompt": _as_trl(self._prompt(job, transcript, correction.turn)),
            "chosen": _as_trl(_responses(correction.right)),
            "rejected": _as_trl(_responses(failed)),
            **self._tools(job, transcript, score),
        }

    def _passed(self, job: Job, score: Score) -> Json:
        transcript = self._store.transcript(job.id)
        prompt = self._prompt(job, transcript, len(transcript.turns) - 1)
        messages = _as_trl([*prompt, *_responses(transcript.turns[-1])])
        return {"messages": messages, **self._tools(job, transcript, score)}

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

    def _tools(self, job: Job, transcript: Transcript, score: Score) -> Json:
        stored = self._store.case(job.case)
        if stored.get("absent"):
            return {}
        case: Case = self._suite.restore(stored)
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


def _as_trl(messages: Sequence[Message]) -> list[Json]:
    """OpenAI's form, but chat templates take a call's arguments as an object."""
    written = openai_format(messages)
    calls = (call for message in messages for call in message.tool_calls)
    entries = (entry for message in written for entry in message.get("tool_calls", ()))
    for call, entry in zip(calls, entries, strict=True):
        entry["function"]["arguments"] = arguments_of(call)
    return written
