"""Grades every recorded reply in the samples. `python -m support.verdicts` prints the scores."""

import json
import os
import tempfile
from collections import defaultdict
from pathlib import Path

import manyturn

from support.commands import json_lines, manyturn_command
from support.recorded import read_recorded, rescored


def sharded_logs(samples, folder):
    manyturn.import_logs([samples / "sharded/logs"], folder / "run")
    data = [samples / f"sharded/instructions/{task}.json" for task in ("math", "actions")]
    return {
        rules: _values(manyturn.rescore(folder / "run", rules=rules, data=data))
        for rules in ("strict", "paper")
    }


def memory_replies(samples, folder):
    records = read_recorded(samples)
    graded = rescored(records, folder)
    return {rules: [scores[name]["value"] for name in records] for rules, scores in graded.items()}


def dialogue_replies(samples, folder):
    """The published gold replies, given back by an agent."""
    files = sorted((samples / "dialogues/mt-eval").glob("recollection_*.jsonl"))
    turns = (turn for file in files for row in _read(file) for turn in row["conv"])
    golds = {turn["user"]: turn["sys"] for turn in turns}

    def agent(messages):
        return golds.get(messages[-1]["content"]) or "Of course, and gladly."

    return {
        rules: _values(
            manyturn.run("dialogues", data=files, agent=agent, rules=rules, out=folder / rules)
        )
        for rules in ("strict", "paper")
    }


def labelled_replies(samples, folder):
    found = {}
    for file in sorted((samples / "graded").glob("*.jsonl")):
        rows, batches = _read(file), defaultdict(list)
        for row in rows:
            batches[row["how"], row["suite"], *row.get("args", [])].append(row)
        for (how, suite, *arguments), batch in batches.items():
            with tempfile.TemporaryDirectory(dir=folder) as scratch:
                grade = _grade if how == "grade" else _play
                grade(batch, [suite, *arguments, *_data(batch, Path(scratch))], Path(scratch))
        found[file.stem] = [row["score"] for row in rows]
    return found


SETS = [sharded_logs, memory_replies, dialogue_replies, labelled_replies]


def scores_of(graded_set, samples, folder):
    """Each list holds a score for each reply, in the order of the sample's files."""
    return {
        name: [None if value is None else round(value, 4) for value in values]
        for name, values in graded_set(samples, folder).items()
    }


def _values(run):
    return [score["value"] for chat in run.conversations() for score in chat["scores"]]


def _read(file):
    return [json.loads(line) for line in file.read_text("utf-8").split("\n") if line]


def _data(rows, folder):
    records = {json.dumps(row["record"]) for row in rows if "record" in row}
    (file := folder / "cases.jsonl").write_text("\n".join(sorted(records)))
    return ["--data", file] if records else []


def _grade(rows, arguments, folder):
    given = "".join(json.dumps({"case": row["case"], "reply": row["reply"]}) + "\n" for row in rows)
    graded = json_lines(manyturn_command("grade", *arguments, stdin=given).stdout)
    for row, verdict in zip(rows, graded, strict=True):
        row["score"] = verdict["score"]


SCRIPT = {}


def scripted(messages):
    said = tuple(message["content"] for message in messages if message["role"] == "user")
    return SCRIPT.get(said, "Got it.")


def _play(rows, arguments, folder):
    """Rows share a run, unless they answer the same messages differently."""
    for attempt in range(len(rows)):
        SCRIPT.clear()
        sharing = []
        for row in (row for row in rows if "score" not in row):
            own = {tuple(row["prompts"][: n + 1]): reply for n, reply in enumerate(row["replies"])}
            if all(SCRIPT.get(said, reply) == reply for said, reply in own.items()):
                SCRIPT.update(own)
                sharing.append(row)
        if not sharing:
            return
        out = folder / str(attempt)
        manyturn_command("run", *arguments, "--agent", "support.verdicts:scripted", "--out", out)
        played = {
            (chat["case"], chat["setting"]): chat for chat in manyturn.open_run(out).conversations()
        }
        for row in sharing:
            row["score"] = played[row["case"], row["setting"]]["score"]


if __name__ == "__main__":
    from support import verdicts  # The agent reads that module's `SCRIPT`, and not this one's.

    for graded_set in verdicts.SETS:
        with tempfile.TemporaryDirectory() as scratch:
            scores = scores_of(graded_set, Path(os.environ["MANYTURN_SAMPLES"]), Path(scratch))
        line = json.dumps({"set": graded_set.__name__, "scores": scores}, separators=(",", ":"))
        print(line.replace(".0,", ","))
