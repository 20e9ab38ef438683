"""How often each grader is wrong on labelled replies. It needs MANYTURN_SAMPLES.

Each reply is graded twice: with no judge, and with a scripted judge that gives the right score.
Name sets to measure only those: `python benchmarks/graded.py open-answers planted-wrong`.
"""

import gzip
import json
import logging
import os
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import manyturn
from manyturn.core.messages import Flag

from support.server import Server

SAMPLES = Path(os.environ["MANYTURN_SAMPLES"])
SETS = ("chatty", "open-answers", "planted-wrong")
TOLERANCE = 0.011
"""Labels give a fraction to two places."""


class Graded(NamedTuple):
    value: float | None
    unsure: bool = False


class Result(NamedTuple):
    row: dict
    alone: Graded
    judged: Graded
    sent: bool


def options_of(row: dict, folder: Path) -> dict:
    """The row's command-line arguments, and its own case if it has one, as options."""
    arguments = row.get("args", [])
    options: dict = {"options": {}}
    for flag, value in zip(arguments[::2], arguments[1::2], strict=True):
        if flag == "--option":
            name, _, setting = value.partition("=")
            options["options"][name] = json.loads(setting)
        elif flag == "--task":
            options["tasks"] = value.split(",")
        else:
            options[flag.removeprefix("--")] = int(value)
    if "record" in row:
        cases = {"scenarios": [row["record"]]} if row["suite"] == "scenarios" else [row["record"]]
        (folder / "cases.json").write_text(json.dumps(cases))
        options["data"] = folder / "cases.json"
    return options


def play(row: dict, options: dict) -> Graded:
    """The score of a conversation in which the agent gives the row's replies."""

    def agent(messages):
        asked = [message["content"] for message in messages if message["role"] == "user"]
        return row["replies"][len(asked) - 1] if asked == row["prompts"][: len(asked)] else "OK."

    only = {"tasks": [row["task"]], "settings": [row["setting"]]}
    run = manyturn.run(row["suite"], agents=agent, **options | only)
    (played,) = (found for found in run.conversations() if found["case"] == row["case"])
    asked = [message["content"] for message in played["messages"] if message["role"] == "user"]
    if asked != row["prompts"]:
        return Graded(None)  # The prompts have changed since the reply was written.
    return Graded(played["score"], any(Flag.UNSURE in score["flags"] for score in played["scores"]))


def grade(row: dict, **judge) -> Graded:
    with tempfile.TemporaryDirectory() as folder:
        options = options_of(row, Path(folder)) | judge
        if row["how"] == "play":
            return play(row, options | {"out": Path(folder, "run")})
        replies = [{"case": row["case"], "reply": row["reply"]}]
        (score,) = manyturn.grade(row["suite"], replies, **options)
    return Graded(score.value, Flag.UNSURE in score.flags)


def measure(row: dict, server: Server) -> Result:
    def judge(call):
        asked = call.body["response_format"]["json_schema"]["schema"]["properties"]
        verdict = {name: field.get("enum", ["Scripted."])[-1] for name, field in asked.items()}
        points = asked["score"]["enum"]
        return json.dumps(verdict | {"score": points[round(row["right"] * (len(points) - 1))]})

    def mind(call):
        # Other cases of the same task are played too, and are no part of the measure.
        about_row.append(row["how"] != "play" or row["reply"].strip()[:40] in call.said[-1])
        return judge(call)

    about_row: list[bool] = []
    server.mind = mind
    judged = grade(row, helpers={"judge": ["openai/judge"]}, base_url=server.url)
    return Result(row, grade(row), judged, any(about_row))


def share(count: int, total: int) -> str:
    return f"{count}/{total} ({count / total:.1%})" if total else "-"


def misgrading(graded: Graded, right: float) -> int:
    """-1 for a false fail, 1 for a false pass, and 0 for a right score or none."""
    off = 0 if graded.value is None else graded.value - right
    return (off > TOLERANCE) - (off < -TOLERANCE)


def table_row(name: str, results: list[Result]) -> str:
    scored = [result for result in results if result.alone.value is not None]
    errors = Counter(misgrading(result.alone, result.row["right"]) for result in scored)
    judged = [result for result in results if result.judged.value is not None]
    wrong = sum(bool(misgrading(result.judged, result.row["right"])) for result in judged)
    cells = (
        name,
        len(results),
        share(errors[-1], sum(result.row["right"] > 0 for result in scored)),
        share(errors[1], sum(result.row["right"] < 1 for result in scored)),
        share(sum(result.alone.unsure for result in scored), len(scored)),
        len(results) - len(scored),
        share(wrong, len(judged)),
        share(sum(result.sent for result in results), len(results)),
    )
    return f"| {' | '.join(map(str, cells))} |"


def report_labelled(name: str) -> None:
    lines = (SAMPLES / f"graded/{name}.jsonl").read_text().split("\n")
    rows = [row for row in map(json.loads, filter(None, lines)) if row["right"] is not None]
    with Server(None) as server:
        results = [measure(row, server) for row in rows]
    graders, systems = defaultdict(list), defaultdict(list)
    for result in results:
        graders[result.row["task"]].append(result)
        if "model" in result.row:
            systems[result.row["model"]].append(result)
    print(f"\n{name}\n")
    print(
        "| Grader | Replies | False fails | False passes | Unsure | Unscored "
        "| Errors with the judge | Sent to the judge |\n|---|--:|--:|--:|--:|--:|--:|--:|"
    )
    for grader, group in [*sorted(graders.items()), ("All", results)]:
        print(table_row(grader, group))
    for system, group in systems.items():
        passed = sum(result.alone.value == 1 for result in group)
        right = sum(result.row["right"] == 1 for result in group)
        print(
            f"\n{system}: the rule passes {share(passed, len(group))}, "
            f"and the labels {share(right, len(group))}."
        )


def report_planted() -> None:
    """The pass rate of answers written to be wrong, with every key graded by the `text` rule."""
    with gzip.open(SAMPLES / "recall/locomo6.json.gz") as file:
        questions = {sample["sample_id"]: sample["qa"] for sample in json.load(file)}
    with gzip.open(SAMPLES / "recall/planted-wrong.jsonl.gz") as file:
        rows = list(map(json.loads, file))
    records, replies = [], []
    for number, row in enumerate(rows):
        asked = questions[row["sample_id"]][row["question_index"]]
        key = {"answer": str(asked["answer"]), "answer_type": "text"}
        records.append({"id": str(number), "question": asked["question"], **key})
        replies.append({"case": str(number), "reply": str(row["answer"])})
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "planted.json").write_text(json.dumps(records))
        scores = manyturn.grade("questions", replies, data=Path(folder, "planted.json"))
    print("\nplanted-wrong\n\n| Kind | Passed | Unscored |\n|---|--:|--:|")
    for kind in ("specific", "vague", "All"):
        pairs = zip(rows, scores, strict=True)
        values = [score.value for row, score in pairs if kind in (row["kind"], "All")]
        print(f"| {kind} | {share(values.count(1), len(values))} | {values.count(None)} |")


if __name__ == "__main__":
    logging.getLogger("manyturn").setLevel(logging.ERROR)
    for chosen in sys.argv[1:] or SETS:
        if chosen not in SETS:
            sys.exit(f"There is no set {chosen!r}. The sets: {', '.join(SETS)}.")
        report_planted() if chosen == "planted-wrong" else report_labelled(chosen)
