"""`Reader`, with the queries that read a run's store."""

import itertools
import re
import sys
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from manyturn.core.case import Logged, Score, Unit
from manyturn.core.config import Config
from manyturn.core.errors import InputError
from manyturn.core.job import Job, Purpose, Status, Step
from manyturn.core.messages import Message, Reply, ToolCall
from manyturn.core.transcript import Round, Transcript, Turn
from manyturn.store.ledger import IS_TRIAL, Ledger

_decode = msgspec.json.decode
_decode_score = msgspec.json.Decoder(Score).decode
_JOB = (
    "j.id, j.case_id, j.setting, j.agent, j.repeat, j.purpose, j.parent, j.fork, j.status, j.fault"
)
_INDEX = """
SELECT j.id, coalesce(j.agent, ''), j.setting, j.repeat, s.task, s.case_id, s.value,
  json_extract(s.detail, '$.turn'), json_extract(s.detail, '$.cluster'),
  json_extract(s.detail, '$.twin'), json_extract(s.detail, '$.details.shards'),
  json_array_length(s.detail, '$.flags') > 0
FROM jobs j JOIN scores s ON s.job = j.id
WHERE j.purpose = ?1 AND s.replaced_in IS NULL
  AND (?2 IS NULL OR j.id IN (SELECT value FROM json_each(?2))) ORDER BY j.rowid, s.rowid
"""
_TURNS = """
SELECT u.content, r.content, annotations, rounds FROM turns
JOIN messages u ON u.id = user JOIN messages r ON r.id = reply WHERE job = ?
"""


class Entry(NamedTuple):
    """A score as one light row, for filtering and drawing without its details."""

    job: str
    place: int
    """The score's index among its job's scores."""
    agent: str
    task: str
    setting: str
    repeat: int
    unit: Unit
    pairs_on: Unit | str
    value: float | None
    shards: int | None
    flagged: bool


class Mention(NamedTuple):
    """The turns of one conversation and case that hold a text."""

    job: str
    case: str | None
    first: int
    """The number of the first such turn, from 1."""
    turns: int


class Launch(Struct, frozen=True):
    action: str
    started: str
    version: str
    config: Config
    data: dict[str, str]


class Outcomes(Struct, frozen=True):
    """Counts of whole conversations."""

    agent: str
    setting: str
    conversations: int
    failed: int
    """Those with any score below 1."""
    unscored: int
    """Those with no such score, and some that are still missing."""
    unanswered: int
    """Logged chats in which the user got no reply, so that nothing is graded."""


class JobState(Struct, frozen=True):
    job: Job
    status: Status
    fault: str | None


class Reader(Ledger):
    def launches(self) -> list[Launch]:
        rows = self._db.execute(
            "SELECT action, started, version, config, data FROM launches ORDER BY id"
        )
        return [
            Launch(action, started, version, _decode(config, type=Config), _decode(data))
            for action, started, version, config, data in rows
        ]

    def config(self) -> Config:
        """The configuration of the latest launch."""
        if not (launches := self.launches()):
            raise InputError("That run never started. Run its command again.")
        return launches[-1].config

    def definition(self) -> dict[str, Any]:
        rows = self._db.execute("SELECT name, value FROM definition")
        return {name: _decode(value) for name, value in rows}

    def case_digests(self) -> dict[str, bytes]:
        return dict(self._db.execute("SELECT id, digest FROM cases"))

    def case(self, case_id: str) -> dict[str, Any]:
        (body,) = self._db.execute("SELECT body FROM cases WHERE id = ?", [case_id]).fetchone()
        return _decode(body, type=dict[str, Any])

    def metadata(self, case_id: str) -> dict[str, Any]:
        """The `metadata` field of a case of any suite, such as an imported chat's."""
        return self._field(case_id, "metadata")

    def logged(self, case_id: str) -> Logged | None:
        """What an imported chat's log holds besides its turns and metadata."""
        try:
            return msgspec.convert(self._field(case_id, "log"), Logged)
        except msgspec.ValidationError:  # It has none, or its suite means something else by it.
            return None

    def _field(self, case_id: str, name: str) -> dict[str, Any]:
        query = """SELECT json_extract(body, ?1) FROM cases
                   WHERE id = ?2 AND json_type(body, ?1) = 'object'"""
        (found,) = self._db.execute(query, [f"$.{name}", case_id]).fetchone() or ["{}"]
        return _decode(found, type=dict[str, Any])

    def outcomes(self) -> list[Outcomes]:
        """How many conversations failed, for each agent and setting."""
        rows = self._db.execute(
            """SELECT agent, setting, count(*), total(low < 1),
                 total(blank AND coalesce(low, 1) = 1), total(NOT scores)
               FROM (SELECT coalesce(agent, '') AS agent, setting, j.rowid AS place,
                       min(value) AS low, count(s.job) AS scores,
                       count(s.job) > count(value) AS blank
                     FROM jobs j LEFT JOIN scores s ON s.job = j.id AND replaced_in IS NULL
                     WHERE purpose = ? GROUP BY j.rowid)
               GROUP BY agent, setting ORDER BY min(place)""",
            [Purpose.RUN],
        )
        return [Outcomes(agent, setting, *map(int, counts)) for agent, setting, *counts in rows]

    def jobs(self, experiments: bool = False) -> Iterator[JobState]:
        """The run's own jobs. With `experiments`, also those of its diagnoses."""
        query = f"SELECT {_JOB} FROM jobs j WHERE ? OR purpose != ? ORDER BY rowid"
        return map(_job_state, self._db.execute(query, [experiments, Purpose.EXPERIMENT]))

    def is_complete(self, purpose: Purpose = Purpose.RUN) -> bool:
        query = f"""SELECT 1 FROM jobs j WHERE purpose = ? AND status != ? AND NOT {IS_TRIAL}
                   AND EXISTS (SELECT 1 FROM scores WHERE job = j.id)"""
        return not self._db.execute(query, [purpose, Status.DONE]).fetchone()

    def has_scores(self) -> bool:
        query = "SELECT 1 FROM scores WHERE value IS NOT NULL AND replaced_in IS NULL"
        return bool(self._db.execute(query).fetchone())

    def abandoned(self) -> int:
        query = "SELECT count(*) FROM jobs WHERE purpose = ?"
        return int(self._db.execute(query, [Purpose.ABANDONED]).fetchone()[0])

    def agents(self) -> list[str]:
        query = "SELECT agent FROM jobs WHERE purpose = ? GROUP BY agent ORDER BY min(rowid)"
        return [agent or "" for (agent,) in self._db.execute(query, [Purpose.RUN])]

    def scored_jobs(
        self, purpose: Purpose = Purpose.RUN, agent: str | None = None
    ) -> Iterator[tuple[JobState, list[Score]]]:
        """The jobs that were played for the run, each with its current scores."""
        rows = self._db.execute(
            f"""SELECT {_JOB}, s.task, s.case_id, s.value, s.detail
                FROM jobs j CROSS JOIN scores s ON s.job = j.id
                WHERE j.purpose = ?1 AND (?2 IS NULL OR coalesce(j.agent, '') = ?2)
                  AND NOT {IS_TRIAL}
                  AND s.replaced_in IS NULL ORDER BY j.rowid, s.rowid""",
            [purpose, agent],
        )
        for job, group in itertools.groupby(rows, key=lambda row: row[:-4]):
            yield _job_state(job), [_score(*row[-4:]) for row in group]

    def index(self, jobs: Iterable[str] | None = None) -> list[Entry]:
        """The scores of the run, or of just these jobs."""
        entries: list[Entry] = []
        chosen = None if jobs is None else msgspec.json.encode(list(jobs)).decode()
        for row in self._db.execute(_INDEX, [Purpose.RUN, chosen]):
            job, agent, setting, repeat, task, case, value, turn, cluster, twin, shards, flags = row
            place = entries[-1].place + 1 if entries and entries[-1].job == job else 0
            job, agent, task, setting, case = map(sys.intern, (job, agent, task, setting, case))
            unit = Unit(sys.intern(cluster or case), case, turn)
            which = (job, place, agent, task, setting, repeat, unit, twin or unit)
            entries.append(Entry(*which, value, shards, bool(flags)))
        return entries

    def job(self, job_id: str) -> JobState | None:
        row = self._db.execute(f"SELECT {_JOB} FROM jobs j WHERE id = ?", [job_id]).fetchone()
        return _job_state(row) if row else None

    def scores(self, job_id: str) -> list[Score]:
        rows = self._db.execute(
            """SELECT task, case_id, value, detail FROM scores
               WHERE job = ? AND replaced_in IS NULL ORDER BY rowid""",
            [job_id],
        )
        return [_score(*row) for row in rows]

    def edits(self, case_id: str, experiment: str) -> str:
        """What an experiment changes in a failed conversation, as JSON."""
        query = "SELECT edits FROM experiments WHERE case_id = ? AND name = ?"
        return str(self._db.execute(query, [case_id, experiment]).fetchone()[0])

    def experiments_on(self, job_id: str) -> list[tuple[Job, Score]]:
        query = f"""SELECT {_JOB} FROM jobs j
                    WHERE purpose = ? AND parent = ? AND NOT {IS_TRIAL} ORDER BY rowid"""
        states = map(_job_state, self._db.execute(query, [Purpose.EXPERIMENT, job_id]).fetchall())
        return [(state.job, score) for state in states for score in self.scores(state.job.id)]

    def turns_saying(self, text: str) -> list[Mention]:
        """Where the text occurs, in any letter case: in messages, reasoning or tool calls."""
        if text.isascii():
            test, pattern = r"LIKE ?1 ESCAPE '\'", "%" + re.sub(r"[%_\\]", r"\\\g<0>", text) + "%"
        else:  # LIKE is several times faster, and knows the case of ASCII letters only.
            test, pattern = "GLOB ?1", "*" + "".join(map(_in_either_case, text)) + "*"
        rows = self._db.execute(
            f"""WITH saying AS (SELECT id FROM messages WHERE content {test})
                SELECT job, json_extract(annotations, '$.case') AS own, min(number), count(*)
                FROM turns WHERE +user IN saying OR +reply IN saying
                  OR (rounds IS NOT NULL OR instr(annotations, '"tool_calls":')) AND EXISTS (
                    SELECT 1 FROM json_tree(coalesce(rounds, annotations)) WHERE atom {test}
                    AND key IN ('text', 'reasoning', 'name', 'arguments', 'result'))
                GROUP BY job, own""",
            [pattern],
        )
        return list(itertools.starmap(Mention, rows))

    def logged_ratings(self) -> list[tuple[str, int | None, float]]:
        """The job, turn and value of each rating in imported chats. A whole chat's has no turn."""
        rows = self._db.execute(
            """SELECT job, number, json_extract(annotations, '$.notes.rating') AS rating
               FROM turns WHERE instr(annotations, '"rating":') AND rating IS NOT NULL
               UNION ALL SELECT j.id, NULL, json_extract(body, '$.log.rating') AS rating
               FROM jobs j JOIN cases c ON c.id = case_id WHERE rating IS NOT NULL"""
        )
        return rows.fetchall()

    def progress(self) -> tuple[int, int]:
        """How many of the run's conversations were played to their end, and how many it has."""
        query = "SELECT total(status IN (?, ?)), count(*) FROM jobs WHERE purpose = ?"
        ended = [Status.DONE, Status.UNGRADED]
        played, planned = self._db.execute(query, [*ended, Purpose.RUN]).fetchone()
        return int(played), planned

    def turn(self, job_id: str, number: int) -> Turn | None:
        """One turn of a conversation, counted from 1."""
        row = self._db.execute(f"{_TURNS} AND number = ?", [job_id, number]).fetchone()
        return _turn(*row) if row else None

    def text_digest(self, job_id: str) -> str | None:
        """A digest of the conversation, if the run holds it."""
        return self.transcript(job_id).text_digest() if self.job(job_id) else None

    def transcript(self, job_id: str) -> Transcript:
        setting, stop, system = self._db.execute(
            """SELECT setting, stop, content FROM jobs LEFT JOIN messages m ON m.id = system
               WHERE jobs.id = ?""",
            [job_id],
        ).fetchone()
        rows = self._db.execute(f"{_TURNS} ORDER BY number", [job_id])
        turns = tuple(itertools.starmap(_turn, rows))
        return Transcript(setting=setting, system=system, turns=turns, stop=stop)

    def steps(self, job_id: str) -> list[tuple[int, Step]]:
        """The job's own steps with their ids, in order. `request` gives what a step sent."""
        rows = self._db.execute(
            """SELECT s.id, s.role, turn, fingerprint, model, content, detail
               FROM steps s LEFT JOIN messages m ON m.id = reply WHERE job = ? ORDER BY s.id""",
            [job_id],
        )
        steps = []
        for step_id, role, turn, fingerprint, model, text, detail in rows:
            reply = _merge(Reply, detail, text=text) if model else None
            result = None if model else _decode(detail)
            step = Step(
                role=role,
                turn=turn,
                fingerprint=fingerprint,
                model=model,
                reply=reply,
                result=result,
            )
            steps.append((step_id, step))
        return steps

    def replayable(self, job_id: str) -> list[tuple[int, Step]]:
        """The steps that a job inherits from before its fork, then its own."""
        parent, fork = self._db.execute(
            "SELECT parent, fork FROM jobs WHERE id = ?", [job_id]
        ).fetchone()
        inherited = self.replayable(parent) if parent else []
        kept = [(key, step) for key, step in inherited if fork is None or step.turn < fork]
        return kept + self.steps(job_id)

    def request(self, step_id: int) -> list[Message]:
        """The messages that a model was really shown."""
        chain = []
        link: int | None = step_id
        while link is not None:
            query = "SELECT base, request FROM steps WHERE id = ?"
            link, pieces = self._db.execute(query, [link]).fetchone() or (None, None)
            chain.append(_decode(pieces or "[]"))
        ids: list[int] = []
        for pieces in reversed(chain):
            parts = ([piece] if isinstance(piece, int) else ids[slice(*piece)] for piece in pieces)
            ids = list(itertools.chain.from_iterable(parts))
        query = "SELECT role, content, coalesce(tool_calls, '[]') FROM messages WHERE id = ?"
        rows = (self._db.execute(query, [message_id]).fetchone() for message_id in ids)
        return [
            Message(role, text, _decode(calls, type=tuple[ToolCall, ...]))
            for role, text, calls in rows
        ]

    def has_tool_calls(self, agent: str) -> bool:
        """Whether any turn of the agent holds a tool call."""
        # Within a JSON string these quotes would be escaped, so no text can match.
        query = """SELECT 1 FROM jobs j JOIN turns ON job = j.id WHERE coalesce(agent, '') = ?
                   AND (instr(rounds, '"name":') OR instr(annotations, '"tool_calls":'))"""
        return bool(self._db.execute(query, [agent]).fetchone())

    def offers_tools(self) -> bool:
        """Whether any case has a list of `tools` for the agent."""
        query = "SELECT 1 FROM cases WHERE json_array_length(body, '$.tools')"
        return bool(self._db.execute(query).fetchone())

    def agents_with_steps(self, *roles: str) -> set[str | None]:
        """The agents for which the journal holds a step in one of these roles."""
        rows = self._db.execute(
            """SELECT DISTINCT agent FROM jobs j WHERE EXISTS (SELECT 1 FROM steps
               WHERE job = j.id AND role IN (SELECT value FROM json_each(?)))""",
            [msgspec.json.encode(roles).decode()],
        )
        return {agent for (agent,) in rows}

    def agents_with_turns(self) -> set[str | None]:
        """The agents that the run holds anything for, which can no longer be redefined."""
        rows = self._db.execute(
            """SELECT DISTINCT agent FROM jobs j
               WHERE EXISTS (SELECT 1 FROM steps WHERE job = j.id AND model IS NOT NULL)
               OR EXISTS (SELECT 1 FROM turns WHERE job = j.id)"""
        )
        return {agent for (agent,) in rows}


def _in_either_case(letter: str) -> str:
    """A GLOB pattern for one character."""
    forms = {form for form in (letter, letter.lower(), letter.upper()) if len(form) == 1}
    return f"[{''.join(forms)}]" if len(forms) > 1 or letter in "*?[" else letter


def _job_state(row: tuple[Any, ...]) -> JobState:
    job_id, case, setting, agent, repeat, purpose, parent, fork, status, fault = row
    job = Job(
        id=job_id,
        case=case,
        setting=setting,
        agent=agent,
        repeat=repeat,
        purpose=Purpose(purpose),
        parent=parent,
        fork=fork,
    )
    return JobState(job, Status(status), fault)


def _turn(user: str, last_text: str, annotations: str, rounds: str | None) -> Turn:
    turn: Turn = _merge(Turn, annotations, user=user, reply=last_text)
    if rounds is None:
        return turn
    *earlier, last = _decode(rounds, type=list[Round])
    return turn.with_rounds([*earlier, replace(last, text=last_text)])


def _score(task: str, case: str, value: float | None, detail: str) -> Score:
    # Decoding straight into the record takes half the time that `_merge` does.
    blank = _decode_score(f'{{"task":"","case":"","value":null,{detail[1:]}')
    # A report keeps these for every score.
    cluster = blank.cluster and sys.intern(blank.cluster)
    return replace(blank, task=task, case=sys.intern(case), value=value, cluster=cluster)


def _merge(kind: type[Any], detail: str, **columns: object) -> Any:
    """A record from the fields that have their own columns, and the JSON that holds the rest."""
    return msgspec.convert(_decode(detail) | columns, kind)
