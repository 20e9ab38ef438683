"""The CPU time that every check and task grader takes on adversarial replies of 1 MB.

Name some graders to time only those: `python benchmarks/long_replies.py check/json sharded/`.
It exits with 1 if any takes over a second.
"""

import functools
import json
import multiprocessing
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import manyturn
from manyturn.api.grading import for_grading
from manyturn.core.transcript import Turn
from manyturn.graders.checks.base import CheckContext
from manyturn.graders.checks.registry import CHECKS, JUDGE, PYTHON, named_check
from manyturn.suites.sharded.tasks import TASKS

SIZE = 1_000_000
LIMIT_SECONDS = 1
GIVE_UP_SECONDS = 5

UNITS = {
    "prose": "The answer is not Paris, but it may be 12 or 13 on Monday. ",
    "footnotes": "see [1] see [2] ",
    "digits": "9",
    "numbers": "12,50 1 234 ",
    "sums": "$12 + 3 = 15, ",
    "spaces": " ",
    "lines": "- a\n",
    "one word": "a",
    "marks": "*_\"'",
    "brackets": "[{(",
    "unclosed": "f(a=[" + "()" * 2000,
    "objects": '{"a": 1} ',
    "open strings": '["\\"',
    "fences": "```sql\nSELECT a FROM (\n",
    "code": "def f(x):\n    return f(a=\n",
    "chinese": "一共是3万元，",
    "accents": "\u0301\u0316",
}
REPLIES = {name: f"So {unit * (SIZE // len(unit.encode()))} 7." for name, unit in UNITS.items()}
REPLIES["one array"] = json.dumps([{"a": number} for number in range(SIZE // 14)])

SCHEMA = {"type": "array", "items": {"type": "object", "required": ["a"]}, "uniqueItems": True}
VALUES = {
    "contains": ["12", "Paris"],
    "contains_any": ["30 days", "1250"],
    "not_contains": "sorry",
    "regex": r"A-\d{4}",
    "not_regex": r"\bsorry\b",
    "equals": "yes",
    "number": "12",
    "json": [{"a": "integer"}],
    "tool": "lookup",
    "not_tool": "lookup",
    "latency": 1,
    "stance": {"picks": "Paris", "over": ["Monday"]},
    "starts_with": "Hi",
    "ends_with": "Goodbye",
    "language": "French",
    "keywords": ["refund", "Paris"],
    "one_of": ["yes", "no"],
}
KEYS = {
    "number": {"answer": "12"},
    "numbers": {"answer": "12 cans and 13 jars", "type": "numbers"},
    "yes-no": {"answer": "yes"},
    "kinship": {"answer": "aunt"},
    "choice": {"answer": "Paris", "choices": ["Paris", "Lyon"]},
    "choices": {"answer": "A, C", "choices": ["Paris", "Lyon", "Nice"]},
    "time": {"answer": "8:30 PM"},
    "text": {"answer": "Paris"},
}

Grader = Callable[[str], object]


def check(name: str, value: object, reply: str) -> object:
    turn = Turn(user="How many are there?", reply=reply)
    return named_check(name, value)(CheckContext(turns=[turn], ask=None))


def grade(suite: str, case: str, options: dict[str, object], reply: str) -> object:
    return manyturn.grade(suite, [{"case": case, "reply": reply}], **options)


def graders(folder: Path) -> Iterator[tuple[str, Grader]]:
    for name, kind in CHECKS.items():
        if name not in (JUDGE, PYTHON):
            value = VALUES.get(name, True if kind.shape is bool else 3)
            yield f"check/{name}", functools.partial(check, name, value)
    yield "check/json schema", functools.partial(check, "json", SCHEMA)
    for name, key in KEYS.items():
        (file := folder / f"{name}.jsonl").write_text(
            json.dumps({"id": "q", "question": "?"} | key)
        )
        yield f"questions/{name}", functools.partial(grade, "questions", "q", {"data": file})
    generated = [name for name in TASKS if name not in ("question", "data2text", "translation")]
    for name in ("sharded", "dialogues", "memory", "scenarios"):
        options: dict[str, object] = {"limit": 1, "tasks": generated if name == "sharded" else []}
        suite, _ = for_grading(name, options)
        first = {case.task: case.id for case in reversed(list(suite.lone_cases(suite.load())))}
        for task, case in sorted(first.items()):
            yield f"{name}/{task}", functools.partial(grade, name, case, options | {"tasks": task})


def seconds(grader: Grader, reply: str) -> float:
    began = time.process_time()
    grader(reply)
    return time.process_time() - began


def measure(grader: Grader, names: list[str], results: multiprocessing.SimpleQueue) -> None:
    """Times each reply, less what a short one takes. The system ends a grader that runs away."""
    grader("So it is 7.")
    overhead = seconds(grader, "So it is 8.")
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for name in names:
        allowed = int(time.process_time()) + GIVE_UP_SECONDS + 1
        resource.setrlimit(resource.RLIMIT_CPU, (allowed, resource.RLIM_INFINITY))
        results.put(max(0, seconds(grader, REPLIES[name]) - overhead))


def timings(grader: Grader) -> dict[str, float]:
    context = multiprocessing.get_context("fork")
    found: dict[str, float] = {}
    while left := [name for name in REPLIES if name not in found]:
        results = context.SimpleQueue()
        process = context.Process(target=measure, args=(grader, left, results))
        process.start()
        process.join()
        if process.exitcode == 1:
            sys.exit("A grader raised the error above.")
        for name in left:
            found[name] = float("inf") if results.empty() else results.get()
            if found[name] == float("inf"):
                break
    return found


def shown(taken: float) -> str:
    return f"over {GIVE_UP_SECONDS} s" if taken == float("inf") else f"{taken:.2f} s"


too_slow = False
with tempfile.TemporaryDirectory() as scratch:
    for title, grader in graders(Path(scratch)):
        if title.startswith(tuple(sys.argv[1:] or [""])):
            ranked = sorted(timings(grader).items(), key=lambda timing: -timing[1])
            slow = [timing for timing in ranked if timing[1] > LIMIT_SECONDS]
            too_slow |= bool(slow)
            worst = ", ".join(f"{shown(taken)} on {name}" for name, taken in slow or ranked[:1])
            print(f"{title:32}{'SLOW ' * bool(slow)}{worst}", flush=True)
sys.exit(too_slow)
