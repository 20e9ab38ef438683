"""Turns chat logs into cases to score as they stand, or into a file of scenarios to play."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import asdict, replace

from manyturn.core.case import Logged, Score
from manyturn.core.config import Options
from manyturn.core.errors import InputError
from manyturn.core.hashing import digest
from manyturn.core.job import Job, Purpose
from manyturn.core.messages import Flag
from manyturn.core.transcript import RatingNotes, Transcript, Turn
from manyturn.engine.scoring import status_of
from manyturn.engine.suite import Imported
from manyturn.files.shapes import Place
from manyturn.files.yaml import read_yaml
from manyturn.graders.checks.registry import JUDGE, NamedCheck, read_checks
from manyturn.store.writer import Writer
from manyturn.suites.scenarios.logs.chats import Log, without_reasoning
from manyturn.suites.scenarios.records import raw_value
from manyturn.suites.scenarios.scenario import MULTI, TASK, ScenarioCase, ScenarioStep, StepNotes
from manyturn.suites.scenarios.writing import format_scenarios, logged_tools

NEW, UPDATED, SAME = "new", "updated", "same"

_MOST_COMPARED = 20
_CRITERION = "The reply serves the user's latest message, and honours all that was said before."
_SCOPES = ("every_turn", "overall")


class _WrittenChecks(Options, frozen=True, kw_only=True):
    every_turn: Any = None
    overall: Any = None
    strip_reasoning: bool = False


class Checklist(NamedTuple):
    """The checks for every logged conversation."""

    every_turn: tuple[NamedCheck, ...] = (NamedCheck(JUDGE, _CRITERION),)
    overall: tuple[NamedCheck, ...] = ()
    strip_reasoning: bool = False


def read_checklist(path: Path) -> Checklist:
    document, origin = read_yaml(path)
    at = Place(origin)
    strip = at.convert(document, _WrittenChecks).strip_reasoning
    every_turn, overall = (read_checks(raw_value(document, key), at / key) for key in _SCOPES)
    if every_turn or overall:
        return Checklist(every_turn, overall, strip)
    if not strip:
        raise at.error("it holds no check. List some under `every_turn` or `overall`.")
    return Checklist(strip_reasoning=True)


def as_played(log: Log, checks: Checklist) -> tuple[ScenarioCase, Transcript]:
    # A log's own id need not be unique, so the case's id also tells who said what.
    name = f"{log.about.id} {digest(log.agent, log.system, _chat_text(log.turns)).hex()[:8]}"
    log = log.without_reasoning() if checks.strip_reasoning else log
    scenario = ScenarioCase(
        id=name,
        name=name,
        family=name,
        task=TASK,
        steps=tuple(ScenarioStep(user=turn.user, each=checks.every_turn) for turn in log.turns),
        overall=checks.overall if log.turns else (),
        tools=tuple(log.tools),
        metadata=log.metadata,
        log=log.about,
    )
    turns = tuple(
        replace(turn, case=name, notes=turn.notes | asdict(StepNotes(n)))
        for n, turn in enumerate(log.turns, 1)
    )
    return scenario, Transcript(setting=MULTI, system=log.system or None, turns=turns)


def _chat_text(turns: Iterable[Turn]) -> str:
    """All that was said and called, as a text that only gets longer when the chat goes on."""
    parts = []
    for turn in turns:
        parts.append(f"\0{turn.user}")
        for response in turn.all_rounds():
            parts += [response.text] * bool(response.text.strip())
            parts += ["\1".join(call.key()) for call in response.tool_calls]
    return "\n\n".join(parts) + "\n\n" * bool(parts)


class StoredChats:
    """A run's chats. One that is imported again, unchanged or longer, replaces its old copy."""

    def __init__(self, store: Writer) -> None:
        self._store = store
        self._by_name: dict[tuple[str | None, str], list[str]] = defaultdict(list)
        for job in (state.job for state in store.jobs() if state.job.purpose is Purpose.RUN):
            self._by_name[job.agent, job.case.rpartition(" ")[0]].append(job.id)

    def put(self, chat: Imported) -> tuple[str, Job]:
        """Stores a graded chat. Returns whether it was `NEW`, `UPDATED` or the `SAME`."""
        namesakes = self._by_name[chat.agent, chat.case.id.rpartition(" ")[0]]
        for job_id in (chat.job, *reversed(namesakes[-_MOST_COMPARED:])):
            if (state := self._store.job(job_id)) and (outcome := self._update(state.job, chat)):
                return outcome, state.job
        job = Job(id=chat.job, agent=chat.agent, case=chat.case.id, setting=MULTI)
        namesakes.append(job.id)
        self._store.put_cases([chat.case])
        self._store.add_played(job, chat.transcript, [])
        self._store.settle(job.id, status_of(chat.scores), chat.scores)
        return NEW, job

    def _update(self, job: Job, chat: Imported) -> str | None:
        """Updates a stored chat, or gives None if `chat` is another. Ids stay, for its labels."""
        store, name, stored = self._store, job.case, self._store.transcript(job.id)
        turns = tuple(replace(turn, case=name) for turn in chat.transcript.turns)
        before, now = _chat_text(stored.turns), _chat_text(turns)
        if before != now:  # One of them may have been imported with `strip_reasoning`.
            before = _chat_text(map(without_reasoning, stored.turns))
            now = _chat_text(map(without_reasoning, turns))
        if not now.startswith(before):
            return SAME if before.startswith(now) else None
        assert isinstance(chat.case, ScenarioCase)
        case = replace(chat.case, id=name, name=name, family=name)
        old_case = msgspec.convert(store.case(name), ScenarioCase)
        scores = [replace(score, case=name, cluster=name) for score in chat.scores]
        old_scores = store.scores(job.id)
        is_unchanged = _grading_digest(case, turns) == _grading_digest(old_case, stored.turns)
        if is_unchanged and _needs_judge(scores):
            scores = old_scores  # A rescore may have paid a judge for them.
        transcript = replace(chat.transcript, turns=turns)
        if digest(case, transcript, scores) == digest(old_case, stored, old_scores):
            return SAME
        store.put_cases([case])
        store.put_transcript(job.id, transcript)
        store.settle(job.id, status_of(scores), scores)
        return UPDATED


def _grading_digest(case: ScenarioCase, turns: Sequence[Turn]) -> bytes:
    """A digest of all that a chat's scores depend on."""
    return digest(
        case.steps, case.overall, [(turn.user, turn.reply, turn.tool_calls) for turn in turns]
    )


def _needs_judge(scores: Sequence[Score]) -> bool:
    return any(score.value is None or Flag.UNSURE in score.flags for score in scores)


def write_scenarios(chats: Iterable[Imported], checks: Checklist, path: Path) -> int:
    """Writes graded chats as scenarios, and returns how many."""
    written = [_record(chat, checks) for chat in chats]
    if len({record["id"] for record in written}) < len(written):
        for number, record in enumerate(written, 1):
            record["id"] += f"-{number}"
    try:
        text = format_scenarios(written, path)
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another --out.") from None
    return len(written)


def _record(chat: Imported, checks: Checklist) -> dict[str, Any]:
    case, turns = chat.case, chat.transcript.turns
    assert isinstance(case, ScenarioCase) and case.log
    record: dict[str, Any] = {"id": case.log.id, "system": chat.transcript.system}
    record |= logged_tools(case.tools, turns)
    for key, listed in zip(_SCOPES, (checks.every_turn, checks.overall), strict=True):
        record[key] = [{check.name: check.value} for check in listed]
    golds = gold_replies(turns, chat.scores, case.log)
    record["turns"] = [
        {"user": turn.user} | ({"gold": gold} if gold else {})
        for turn, gold in zip(turns, golds, strict=True)
    ]
    return {key: value for key, value in record.items() if value}


def gold_replies(turns: Sequence[Turn], scores: Sequence[Score], log: Logged) -> list[str]:
    """Each reply, or "" for one that failed. If the chat failed as a whole, any may be to blame."""
    failed = {score.turn for score in scores if score.failed}
    of_replies = enumerate((turn.read_notes(RatingNotes).rating for turn in turns), 1)
    ratings = [(None, log.rating), *of_replies]
    failed |= {number for number, rating in ratings if rating is not None and rating < 0.5}
    return ["" if failed & {None, n} else turn.reply for n, turn in enumerate(turns, 1)]
