"""The store's format, as the migrations that build it.

A released migration never changes. To change the format, append one, and add a small stored run
of the outgoing format to the tests.
"""

import sqlite3
from collections.abc import Callable

from manyturn.store.rebuild_rounds import rebuild_rounds

APPLICATION_ID = int.from_bytes(b"mtrn")

_FIRST = """
-- Each time that the run was started, extended or rescored.
CREATE TABLE launches (
    id INTEGER PRIMARY KEY,
    action TEXT NOT NULL,
    started TEXT NOT NULL,
    version TEXT NOT NULL,
    config TEXT NOT NULL,
    data TEXT NOT NULL  -- {path: sha256}
);

-- All that must stay the same for the run's scores to belong together.
CREATE TABLE definition (name TEXT PRIMARY KEY, value TEXT NOT NULL);

CREATE TABLE cases (id TEXT PRIMARY KEY, digest BLOB NOT NULL, body TEXT NOT NULL);

-- Steps and turns refer to these, so a text is stored once however often it is sent.
CREATE TABLE messages (
    id INTEGER PRIMARY KEY,
    digest BLOB NOT NULL UNIQUE,
    role TEXT NOT NULL,
    content TEXT NOT NULL,
    tool_calls TEXT
);

CREATE TABLE jobs (
    id TEXT PRIMARY KEY,
    case_id TEXT NOT NULL REFERENCES cases,
    setting TEXT NOT NULL,
    agent TEXT,
    repeat INTEGER NOT NULL,
    purpose TEXT NOT NULL,
    parent TEXT,
    fork INTEGER,
    status TEXT NOT NULL DEFAULT 'pending',
    fault TEXT,
    stop TEXT,
    system INTEGER REFERENCES messages
);

-- The journal. A model's step is never changed or removed.
CREATE TABLE steps (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    job TEXT NOT NULL REFERENCES jobs,
    role TEXT NOT NULL,
    turn INTEGER NOT NULL,
    fingerprint BLOB NOT NULL,
    model TEXT,  -- null for any other effect
    base INTEGER REFERENCES steps,
    request TEXT,  -- message ids, and [start, stop] slices of the base step's request
    reply INTEGER REFERENCES messages,
    detail TEXT NOT NULL  -- the rest of the reply (usage, cost, latency, …), or the effect's result
);
CREATE INDEX steps_by_job ON steps (job);

CREATE TABLE turns (
    job TEXT NOT NULL REFERENCES jobs,
    number INTEGER NOT NULL,
    user INTEGER NOT NULL REFERENCES messages,
    reply INTEGER NOT NULL REFERENCES messages,
    annotations TEXT NOT NULL,
    PRIMARY KEY (job, number)
) WITHOUT ROWID;

CREATE TABLE scores (
    job TEXT NOT NULL REFERENCES jobs,
    task TEXT NOT NULL,
    case_id TEXT NOT NULL,
    value REAL,  -- null for unscored
    detail TEXT NOT NULL,
    replaced_in INTEGER REFERENCES launches  -- null while the score is current
);
CREATE INDEX scores_by_job ON scores (job);
"""

# Adds the steps that `{which}` chooses to the ledger. Seeds and schemas vary, and are left out.
_ENTER = """
INSERT INTO ledger
SELECT purpose = 'experiment', coalesce(agent, ''), setting, model, role,
  coalesce(json_extract(detail, '$.served_by'), ''),
  coalesce(json_remove(json_extract(detail, '$.sent'), '$.seed', '$.options.seed',
    '$.response_format.json_schema', '$.output_config.format.schema', '$.format'), '{{}}'),
  1,
  json_extract(detail, '$.usage') IS NULL,
  coalesce(json_extract(detail, '$.usage.input'), 0),
  coalesce(json_extract(detail, '$.usage.cached'), 0),
  coalesce(json_extract(detail, '$.usage.output'), 0),
  json_extract(detail, '$.cost') IS NULL,
  coalesce(json_extract(detail, '$.cost'), 0),
  coalesce(json_extract(detail, '$.saved'), 0),
  coalesce(json_extract(detail, '$.latency'), 0),
  coalesce(json_extract(detail, '$.retries'), 0),
  coalesce(instr(json_extract(detail, '$.flags'), 'truncated') > 0, 0)
FROM steps JOIN jobs ON jobs.id = job WHERE model IS NOT NULL AND {which}
ON CONFLICT (experiment, agent, setting, model, role, served_by, sent) DO UPDATE SET
  calls = calls + 1, uncounted = uncounted + excluded.uncounted, input = input + excluded.input,
  cached = cached + excluded.cached, output = output + excluded.output,
  unpriced = unpriced + excluded.unpriced, cost = cost + excluded.cost,
  saved = saved + excluded.saved, seconds = seconds + excluded.seconds,
  retries = retries + excluded.retries, truncated = truncated + excluded.truncated
"""

_LEDGER = f"""
-- Running totals of the models' steps, so that no report or budget has to read them all.
CREATE TABLE ledger (
    experiment INTEGER NOT NULL,
    agent TEXT NOT NULL,
    setting TEXT NOT NULL,
    model TEXT NOT NULL,
    role TEXT NOT NULL,
    served_by TEXT NOT NULL,
    sent TEXT NOT NULL,
    calls INTEGER NOT NULL,
    uncounted INTEGER NOT NULL,  -- calls that came with no token counts
    input INTEGER NOT NULL,
    cached INTEGER NOT NULL,
    output INTEGER NOT NULL,
    unpriced INTEGER NOT NULL,
    cost REAL NOT NULL,
    saved REAL NOT NULL,
    seconds REAL NOT NULL,
    retries INTEGER NOT NULL,
    truncated INTEGER NOT NULL,
    UNIQUE (experiment, agent, setting, model, role, served_by, sent)
);
{_ENTER.format(which="true")};
CREATE TRIGGER enter_step AFTER INSERT ON steps
BEGIN {_ENTER.format(which="steps.id = NEW.id")}; END
"""


def _third(database: sqlite3.Connection) -> None:
    # A JSON list of the turn's rounds, or null for one plain text. The last one's text is `reply`.
    database.execute("ALTER TABLE turns ADD COLUMN rounds TEXT")
    # What each experiment of a diagnosis changes in a recorded conversation, as a JSON list.
    database.execute(
        """CREATE TABLE experiments (
               case_id TEXT NOT NULL REFERENCES cases, name TEXT NOT NULL, edits TEXT NOT NULL,
               PRIMARY KEY (case_id, name))"""
    )
    # Bots and Python agents, whose identities have a version, were stored as costing nothing.
    database.execute(
        """UPDATE ledger SET unpriced = calls WHERE cost = 0 AND uncounted = calls AND model IN (
               SELECT json_extract(value, '$.name') FROM definition
               WHERE name LIKE 'agent %' AND json_type(value, '$.version') IS NOT NULL)"""
    )
    rebuild_rounds(database)


MIGRATIONS: list[str | Callable[[sqlite3.Connection], None]] = [_FIRST, _LEDGER, _third]


def format_of(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def migrate(database: sqlite3.Connection) -> None:
    """Upgrades the store. Each migration is one transaction, so an interruption undoes it."""
    for done in range(format_of(database), len(MIGRATIONS)):
        migration = MIGRATIONS[done]
        database.executescript(f"BEGIN; {'' if callable(migration) else migration};")
        if callable(migration):
            migration(database)
        database.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        database.execute(f"PRAGMA user_version = {done + 1}")
        database.commit()
