"""The recorded replies of the memory samples, written out as the authors' result folders."""

import json
import re
from datetime import datetime, timedelta

import manyturn

RESTAURANT_QUESTIONS = (1, 2, 4, 6, 8)


def read_recorded(samples):
    lines = (samples / "memory/recorded.jsonl").read_text(encoding="utf-8").splitlines()
    return {record["id"]: record for record in map(json.loads, lines)}


def disputed(samples, *parts):
    """The rows of those parts of `disputed.md`, as cells by id."""
    sections = re.split("^## ", (samples / "memory/disputed.md").read_text("utf-8"), flags=re.M)
    text = "".join(section for section in sections if section[0] in parts)
    return {
        name: cells.split(" | ") for name, cells in re.findall(r"^\| `(.+?)` \| (.*)", text, re.M)
    }


def rescored(records, folder):
    """Each record's score by each set of rules, through `import` and `rescore`."""
    for number, record in enumerate(records.values()):
        file = folder / "results" / "agent" / record["scenario"] / f"{number}_0.json"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(as_result(record)))
    manyturn.import_logs([folder / "results" / "agent"], folder / "run")
    names = list(records)
    return {
        rules: {
            names[int(score["case"].rpartition(" ")[2])]: score
            for conversation in manyturn.rescore(folder / "run", rules=rules).conversations()
            for score in conversation["scores"]
        }
        for rules in ("paper", "strict")
    }


def as_result(record):
    script, answers = record["script"] or [], record["actual_responses"]
    if record["scenario"] == "Restaurant":
        turns = list(zip(script, record["script_replies"], strict=True))
        answers = [turns[at][1] for at in RESTAURANT_QUESTIONS if at < len(turns) - 1]
    else:
        questions = record["questions"]
        facts = script if record["scenario"] == "Jokes" else script[: -len(questions)]
        turns = [*((fact, "(noted)") for fact in facts), *zip(questions, answers, strict=True)]
    if following := record.get("following_replies"):
        turns += [("(another test)", reply) for reply in following[1:-1]]
        turns.append(("Forget it.", following[-1]))
    times = (datetime.fromisoformat("2024-01-01") + timedelta(seconds=n) for n in range(len(turns)))
    log = [
        f"{speaker} ({time}): {text}"
        for time, turn in zip(times, turns, strict=True)
        for speaker, text in zip(("Test", "Agent"), turn, strict=True)
    ]
    kept = {key: record[key] for key in ("score", "max_score", "expected_responses")}
    return kept | {"actual_responses": answers, "task_log": log, "full_log": log}
