"""Grading without playing: the options of a rescore, and replies that were collected elsewhere."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from manyturn.api.configure import Setup, configure, for_grading
from manyturn.core.case import Score
from manyturn.core.config import LAUNCH_KEYS, Config
from manyturn.core.errors import InputError, suggest
from manyturn.core.messages import make_reply
from manyturn.core.threads import block_on
from manyturn.core.transcript import Transcript, Turn
from manyturn.engine import suite_calls
from manyturn.engine.imports import is_imported
from manyturn.engine.runner import grade_only
from manyturn.files.shapes import Origin, convert, normalise, normalise_key
from manyturn.store import database
from manyturn.store.reader import Reader
from manyturn.suites.registry import find_suite

_MAY_CHANGE = ("rules", "data", "helper", "helpers", "base_url", "options", "plugins", *LAUNCH_KEYS)


def for_rescoring(folder: Path, options: Mapping[str, Any]) -> Setup:
    if other := [name for name in options if name not in _MAY_CHANGE]:
        raise InputError(f"A rescore cannot change {other[0]!r}, only {', '.join(_MAY_CHANGE)}.")
    with database.reading(folder) as connection:
        store = Reader(connection)
        config, imported = store.config(), is_imported(store)
    configure(folder, {"plugins": options.get("plugins")})  # One may hold the suite itself.
    suite = find_suite(config.suite)
    changes = {name: value for name, value in options.items() if value is not None}
    if changes.get("data") and not imported:
        raise InputError(f"{folder} holds its own cases, so a rescore needs no --data. Drop it.")
    for name in changes.get("options") or {}:
        if normalise_key(name) not in suite.free_options:
            raise InputError(f"A rescore cannot change the option {name!r}. Start a new run.")
    if clash := set(changes.get("helpers") or {}) & set(suite.playing_roles):
        raise InputError(f"A rescore cannot change the helper {clash.pop()!r}, which only plays.")
    # The new helper and address are for the grading roles alone.
    base_url, helper = changes.pop("base_url", None), changes.pop("helper", None)
    named = {role: helper for role in suite.grading_roles if helper} | changes.get("helpers", {})
    panels = normalise({"helpers": named}, Config)["helpers"]
    changes["helpers"] = {
        role: [_at(base_url, model) for model in panel] for role, panel in panels.items()
    }
    return for_grading(folder, changes)


def _at(base_url: str | None, model: str | dict[str, Any]) -> dict[str, Any]:
    return {"base_url": base_url} | ({"name": model} if isinstance(model, str) else model)


class _Submission(Struct, frozen=True):
    case: str
    reply: str | None


def grade(suite: str, replies: Iterable[Mapping[str, Any]], /, **options: Any) -> list[Score]:
    """One score for each `{"case": …, "reply": …}`, as the reply to a single message."""
    records = [(dict(reply), Origin(record=n)) for n, reply in enumerate(replies, 1)]
    return grade_records(suite, records, options)


def grade_records(
    suite_name: str, records: Sequence[tuple[dict[str, Any], Origin]], options: Mapping[str, Any]
) -> list[Score]:
    suite, participants = for_grading(suite_name, options)
    cases = {case.id: case for case in suite.lone_cases(suite_calls.load(suite))}
    conversations = []
    for record, origin in records:
        submission = convert(record, _Submission, origin)
        if submission.case not in cases:
            hint = suggest(submission.case, cases)
            raise origin.error(f"the data has no case {submission.case!r}. {hint}")
        reply = make_reply(submission.reply or "")
        turn = Turn(user="", reply=reply.text, case=submission.case, flags=reply.flags)
        conversations.append(
            (cases[submission.case], Transcript(setting=suite.baseline, turns=(turn,)))
        )
    return list(map(_as_one, block_on(grade_only(suite, participants, conversations))))


def _as_one(scores: Sequence[Score]) -> Score:
    """The mean of one reply's scores, as an export gives for a conversation."""
    if len(scores) == 1 or any(score.value is None for score in scores):
        return min(scores, key=lambda score: score.value is not None)
    mean = fmean(score.value or 0.0 for score in scores)
    reasons = " ".join(score.reason for score in scores)
    return replace(scores[-1], value=mean, reason=reasons.strip(), turn=None)
