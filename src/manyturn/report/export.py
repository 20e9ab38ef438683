"""A run as one plain object for each conversation, or one row for each score."""

from collections.abc import Iterator
from statistics import fmean
from typing import Any

import msgspec
from msgspec.structs import asdict

from manyturn.core.case import Score
from manyturn.core.job import Job, Purpose
from manyturn.core.messages import openai_format
from manyturn.core.transcript import Turn
from manyturn.files.tables import to_csv
from manyturn.store.reader import Reader

SCORE_COLUMNS = "conversation agent task case turn setting repeat score answer reason flags".split()


def conversations(store: Reader, *, only_failed: bool = False) -> Iterator[dict[str, Any]]:
    suite = store.config().suite
    for state in store.jobs():
        job = state.job
        scores, logged = store.scores(job.id), store.logged(job.case)
        if job.purpose is not Purpose.RUN or not (scores or logged):
            continue
        if only_failed and not any(score.failed for score in scores):
            continue
        transcript = store.transcript(job.id)
        values = [score.value for score in scores if score.value is not None]
        yield {
            "id": job.id,
            "agent": job.agent,
            "suite": suite,
            "task": _only({score.task for score in scores}),
            "case": _only({score.case for score in scores}),
            "setting": job.setting,
            "repeat": job.repeat,
            "status": state.status.value,
            "stop": transcript.stop,
            "score": fmean(values) if values else None,
            "scores": _plain(scores),
            "messages": openai_format(transcript.messages()),
            "turns": _plain(list(map(_annotations, transcript.turns))),
            "metadata": store.metadata(job.case),
            "log": logged and asdict(logged),
        }


def _annotations(turn: Turn) -> dict[str, Any]:
    """A turn's fields, without the user's text and the reply, which `messages` holds."""
    rounds = turn.all_rounds() if turn.tool_calls else turn.rounds
    shown = ("reasoning", "text", "tool_calls")
    fields = asdict(turn) | {
        "rounds": [{key: getattr(each, key) for key in shown} for each in rounds]
    }
    return {name: value for name, value in fields.items() if name not in ("user", "reply")}


def score_rows(store: Reader) -> Iterator[tuple[object, ...]]:
    """A row of `SCORE_COLUMNS` for each score."""
    return (_row(state.job, score) for state, scores in store.scored_jobs() for score in scores)


def scores_to_csv(store: Reader) -> str:
    return to_csv(SCORE_COLUMNS, score_rows(store))


def _row(job: Job, score: Score) -> tuple[object, ...]:
    place = (job.id, job.agent, score.task, score.case, score.turn, job.setting, job.repeat)
    return (*place, score.value, score.answer, score.reason, " ".join(score.flags))


def _plain(value: object) -> Any:
    return msgspec.json.decode(msgspec.json.encode(value))


def _only(names: set[str]) -> str | None:
    return names.pop() if len(names) == 1 else None
