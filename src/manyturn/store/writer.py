"""`Writer`, which changes a run's store. No change is permanent before `commit`."""

import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from operator import attrgetter
from typing import Any

import msgspec
from msgspec.structs import replace

from manyturn.core.case import Case, Score
from manyturn.core.config import Config
from manyturn.core.hashing import digest_of
from manyturn.core.job import DECISION, FIX_JOB, FIX_RESULT, Job, Purpose, Status, Step
from manyturn.core.messages import Message
from manyturn.core.transcript import Transcript, Turn
from manyturn.core.version import __version__
from manyturn.store.reader import Reader

_REMEMBERED_MESSAGES = 4096
_job_columns = attrgetter("id", "case", "setting", "agent", "repeat", "purpose", "parent", "fork")


class Writer(Reader):
    def __init__(self, database: sqlite3.Connection) -> None:
        super().__init__(database)
        self._message_ids: dict[Message, int] = {}

    def commit(self) -> None:
        self._db.commit()

    def add_launch(self, action: str, config: Config, data: Mapping[str, str]) -> None:
        started = datetime.now(UTC).isoformat(timespec="seconds")
        self._db.execute(
            "INSERT INTO launches (action, started, version, config, data) VALUES (?, ?, ?, ?, ?)",
            [action, started, __version__, _json(config), _json(data)],
        )

    def define(self, definition: Mapping[str, Any]) -> None:
        self._db.execute("DELETE FROM definition")
        rows = [(name, _json(value)) for name, value in definition.items()]
        self._db.executemany("INSERT INTO definition VALUES (?, ?)", rows)

    def put_cases(self, cases: Iterable[Case]) -> None:
        rows = ((case.id, case.stored_digest(), _json(case)) for case in cases)
        self._db.executemany("INSERT OR REPLACE INTO cases VALUES (?, ?, ?)", rows)

    def add_job(self, job: Job, blanks: Sequence[Score]) -> None:
        self._db.execute(
            """INSERT INTO jobs (id, case_id, setting, agent, repeat, purpose, parent, fork)
               VALUES (?, ?, ?, ?, ?, ?, ?, ?)""",
            _job_columns(job),
        )
        self._put_scores(job.id, blanks)

    def add_played(self, job: Job, transcript: Transcript, scores: Sequence[Score]) -> None:
        """Stores a conversation that was played outside this run."""
        self.add_job(job, scores)
        self.put_transcript(job.id, transcript)

    def put_transcript(self, job_id: str, transcript: Transcript) -> None:
        if transcript.system:
            self.put_system(job_id, transcript.system)
        for number, turn in enumerate(transcript.turns, 1):
            self.put_turn(job_id, number, turn)
        self.end_play(job_id, transcript)

    def repurpose(self, job_id: str, purpose: Purpose) -> None:
        self._db.execute("UPDATE jobs SET purpose = ? WHERE id = ?", [purpose, job_id])

    def put_edits(self, case_id: str, experiment: str, edits: Sequence[object]) -> None:
        """Stores an experiment's edits, unless it has some already, which its jobs have played."""
        self._db.execute(
            "INSERT OR IGNORE INTO experiments VALUES (?, ?, ?)",
            [case_id, experiment, _json(edits)],
        )

    def ungrade_experiments(self) -> None:
        """Clears the experiments' scores, so the next diagnosis regrades by the current rules."""
        played = "SELECT id FROM jobs WHERE purpose = ? AND status = ?"
        chosen = [Purpose.EXPERIMENT, Status.DONE]
        self._db.execute(f"UPDATE scores SET value = NULL WHERE job IN ({played})", chosen)
        self._db.execute(
            f"UPDATE jobs SET status = ? WHERE id IN ({played})", [Status.UNGRADED, *chosen]
        )
        self._db.execute("DELETE FROM steps WHERE job = ? AND role = ?", [FIX_JOB, FIX_RESULT])

    def clear_ledger(self) -> None:
        """Empties the totals of a scratch copy, so that only later calls are counted."""
        self._db.execute("DELETE FROM ledger")

    def forget_agent(self, agent: str | None) -> None:
        """Drops the jobs of an agent that never replied."""
        for table in ("scores", "steps"):
            self._db.execute(
                f"DELETE FROM {table} WHERE job IN (SELECT id FROM jobs WHERE agent IS ?)", [agent]
            )
        self._db.execute("DELETE FROM jobs WHERE agent IS ?", [agent])
        self._db.execute("DELETE FROM cases WHERE id NOT IN (SELECT case_id FROM jobs)")

    def add_step(self, job_id: str, step: Step) -> int:
        request = reply = None
        detail = _json(step.result)
        if step.reply:
            request = _json(
                [self._intern(part) if isinstance(part, Message) else part for part in step.pieces]
            )
            reply = self._intern(Message("assistant", step.reply.text))
            detail = _without(step.reply, "text")
        head = (job_id, step.role, step.turn, step.fingerprint, step.model, step.base)
        cursor = self._db.execute(
            """INSERT INTO steps (job, role, turn, fingerprint, model, base, request, reply, detail)
               VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)""",
            (*head, request, reply, detail),
        )
        assert cursor.lastrowid is not None
        return cursor.lastrowid

    def put_system(self, job_id: str, text: str) -> None:
        system = self._intern(Message("system", text))
        self._db.execute("UPDATE jobs SET system = ? WHERE id = ?", [system, job_id])

    def put_turn(self, job_id: str, number: int, turn: Turn) -> None:
        user = self._intern(Message("user", turn.user))
        reply = self._intern(Message("assistant", turn.last_text))
        rounds, derived = None, ["user", "reply"]
        if turn.rounds:
            rounds = _json([*turn.rounds[:-1], replace(turn.rounds[-1], text="")])
            derived += "rounds", "tool_calls"
        self._db.execute(
            "INSERT OR REPLACE INTO turns VALUES (?, ?, ?, ?, ?, ?)",
            [job_id, number, user, reply, _without(turn, *derived), rounds],
        )

    def end_play(self, job_id: str, transcript: Transcript) -> None:
        self._db.execute(
            "DELETE FROM turns WHERE job = ? AND number > ?", [job_id, len(transcript.turns)]
        )
        self._db.execute(
            "UPDATE jobs SET status = ?, stop = ? WHERE id = ?",
            [Status.UNGRADED, transcript.stop, job_id],
        )

    def settle(
        self, job_id: str, status: Status, scores: Sequence[Score], fault: str | None = None
    ) -> None:
        self._db.execute(
            "UPDATE jobs SET status = ?, fault = ? WHERE id = ?", [status, fault, job_id]
        )
        if status is Status.STALE:  # Or replay would stop on the same verdict again.
            self._db.execute("DELETE FROM steps WHERE job = ? AND role = ?", [job_id, DECISION])
        self._db.execute("DELETE FROM scores WHERE job = ? AND value IS NULL", [job_id])
        self._db.execute(
            """UPDATE scores SET replaced_in = (SELECT max(id) FROM launches)
               WHERE job = ? AND replaced_in IS NULL""",
            [job_id],
        )
        self._put_scores(job_id, scores)

    def abandon(self, job_id: str) -> None:
        """Moves what a job has recorded to a job of its own, so that it can start afresh."""
        (earlier,) = self._db.execute(
            "SELECT count(*) FROM jobs WHERE id > ? AND id < ?", [f"{job_id}-", f"{job_id}."]
        ).fetchone()
        kept = f"{job_id}-{earlier + 1}"
        self._db.execute(
            """INSERT INTO jobs SELECT ?, case_id, setting, agent, repeat,
               CASE purpose WHEN ? THEN purpose ELSE ? END,  -- Its cost stays a diagnosis's.
               parent, fork, status, fault, stop, system FROM jobs WHERE id = ?""",
            [kept, Purpose.EXPERIMENT, Purpose.ABANDONED, job_id],
        )
        for table in ("steps", "turns"):
            self._db.execute(f"UPDATE {table} SET job = ? WHERE job = ?", [kept, job_id])

    def _put_scores(self, job_id: str, scores: Sequence[Score]) -> None:
        rows = [
            (job_id, score.task, score.case, score.value, _without(score, "task", "case", "value"))
            for score in scores
        ]
        self._db.executemany("INSERT INTO scores VALUES (?, ?, ?, ?, ?, NULL)", rows)

    def _intern(self, message: Message) -> int:
        if known := self._message_ids.get(message):
            return known
        key = digest_of(message)
        calls = _json(message.tool_calls) if message.tool_calls else None
        cursor = self._db.execute(
            "INSERT OR IGNORE INTO messages VALUES (NULL, ?, ?, ?, ?)",
            [key, message.role, message.content, calls],
        )
        found = cursor.lastrowid
        if not cursor.rowcount:
            query = "SELECT id FROM messages WHERE digest = ?"
            (found,) = self._db.execute(query, [key]).fetchone()
        assert found is not None
        if len(self._message_ids) >= _REMEMBERED_MESSAGES:
            self._message_ids.clear()
        self._message_ids[message] = found
        return found


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _without(record: msgspec.Struct, *columns: str) -> str:
    """The JSON for a record's fields that have no column of their own."""
    fields = msgspec.to_builtins(record)
    for name in columns:
        fields.pop(name, None)
    return _json(fields)
