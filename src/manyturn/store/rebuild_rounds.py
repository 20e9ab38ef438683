"""The migration to format 3, which gives each stored turn its rounds.

Earlier formats kept only a turn's last text and a flat list of its tool calls. The journal has the
rest. This module reads and writes raw rows, so that it keeps working when the records change.
"""

import json
import sqlite3
from typing import Any

_Json = dict[str, Any]
_Response = tuple[str, _Json]
"""The text of one of the agent's steps, and the rest of its reply."""

_JOBS = """
SELECT id FROM jobs j WHERE parent IS NOT NULL OR EXISTS (
  SELECT 1 FROM steps WHERE job = j.id AND role = 'agent'
  AND (json_extract(detail, '$.reasoning') IS NOT NULL OR instr(detail, '"tool_calls"')))
"""
# Scores that today's rules might change: those with credit for a failed reply, those of a plugin
# suite's finished turns before an overflow, those of a reply that the cap emptied, and those of
# turns with text between tool calls.
_SCORES_MAY_CHANGE = """
SELECT 1 FROM scores s, json_each(s.detail, '$.flags') flag
WHERE replaced_in IS NULL AND s.value IS NOT NULL AND iif(s.value > 0,
  flag.value IN ('refused', 'empty', 'overflow'),
  flag.value = 'overflow' AND json_extract(detail, '$.grader') = ''
    AND json_extract(detail, '$.turn') IS NOT NULL)
UNION ALL
SELECT 1 FROM turns t JOIN scores s USING (job) JOIN messages m ON m.id = t.reply
WHERE replaced_in IS NULL AND s.value IS NOT NULL
  AND instr(annotations, '"truncated"') AND trim(m.content, char(9, 10, 32)) = ''
UNION ALL
SELECT 1 FROM turns t JOIN scores s USING (job), json_each(t.rounds) round
WHERE replaced_in IS NULL AND s.value IS NOT NULL
  AND (trim(json_extract(round.value, '$.text')) != '' OR instr(annotations, '"tool-limit"'))
"""


def rebuild_rounds(database: sqlite3.Connection) -> None:
    for (job,) in database.execute(_JOBS).fetchall():
        responses = _responses(database, job)
        turns = "SELECT number, content, annotations FROM turns JOIN messages m ON m.id = reply"
        for number, text, written in database.execute(f"{turns} WHERE job = ?", [job]).fetchall():
            turn = json.loads(written)
            if rounds := _rounds(turn, text, responses.get(number - 1, [])):
                if rounds[-1]["tool_calls"]:
                    turn["flags"] = [*turn.get("flags", []), "tool-limit"]
                turn.pop("tool_calls", None)
                database.execute(
                    "UPDATE turns SET annotations = ?, rounds = ? WHERE job = ? AND number = ?",
                    [json.dumps(turn), json.dumps(rounds, ensure_ascii=False), job, number],
                )
    # Such a run then needs a rescore before it goes on, so that it never mixes two sets of rules.
    if database.execute(_SCORES_MAY_CHANGE).fetchone():
        database.execute("""INSERT INTO definition VALUES ('grader scoring', '"1"')""")


def _responses(database: sqlite3.Connection, job: str) -> dict[int, list[_Response]]:
    """The agent's responses by turn, with those that the job took over from its parent."""
    parent, fork = database.execute("SELECT parent, fork FROM jobs WHERE id = ?", [job]).fetchone()
    inherited = _responses(database, parent) if parent else {}
    found = {turn: own for turn, own in inherited.items() if fork is None or turn < fork}
    steps = """SELECT turn, content, detail FROM steps s JOIN messages m ON m.id = reply
               WHERE job = ? AND s.role = 'agent' ORDER BY s.id"""
    for turn, text, detail in database.execute(steps, [job]):
        found.setdefault(turn, []).append((text, json.loads(detail)))
    return found


def _rounds(turn: _Json, last_text: str, responses: list[_Response]) -> list[_Json] | None:
    """The turn's rounds, or None if it is one plain text or the journal lacks some of its calls."""
    while responses and responses[-1][0] != last_text:
        responses = responses[:-1]
    if turn.get("inserted") or not responses:
        return None
    calls: list[_Json] = turn.get("tool_calls", [])
    last = ("", responses[-1][1])  # The last text has a column of its own.
    with_calls = [(text, reply) for text, reply in responses[:-1] if "tool_calls" in reply]
    rounds: list[_Json] = []
    for text, reply in (last, *reversed(with_calls)):
        before = len(calls) - len(reply.get("tool_calls", []))
        if before < 0 or (rounds and not calls):
            break
        own = {"reasoning": reply.get("reasoning", ""), "text": text, "tool_calls": calls[before:]}
        rounds, calls = [own, *rounds], calls[:before]
    if calls or not any(own["reasoning"] or own["tool_calls"] for own in rounds):
        return None
    reported = rounds[-1]["tool_calls"] and "result" in rounds[-1]["tool_calls"][0]
    return [*rounds, {"tool_calls": []}] if reported else rounds
