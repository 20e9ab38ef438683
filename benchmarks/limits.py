"""How long `manyturn run` takes to refuse an input that is past a stated limit.

It exits with 1 if any takes over 2 seconds of CPU time, start-up included.
"""

import compileall
import contextlib
import gzip
import json
import resource
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from rig import HERE, MANYTURN

MIB = 2**20
TURN = {"user": "Hello.", "expect": [{"contains": "Hi"}]}


def text(name: str, content: str) -> list[str]:
    Path(name).write_text(content)
    return ["scenarios", "--data", name]


def empty(name: str, size: int, suite: str = "scenarios") -> list[str]:
    with Path(name).open("wb") as file:
        file.truncate(size)
    return [suite, "--data", name]


def packed(name: str, size: int) -> list[str]:
    Path(name).write_bytes(gzip.compress(b" " * size, 1))
    return ["scenarios", "--data", name]


def workbook(name: str, size: int) -> list[str]:
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", " " * size)
    return ["scenarios", "--data", name]


def scenarios(count: int, turns: int = 1, **more: object) -> str:
    records = ({"id": f"s{number}", "turns": [TURN] * turns} | more for number in range(count))
    return "\n".join(map(json.dumps, records))


IN_YAML = "- id: s{}\n  turns:\n  - user: Hello.\n    expect:\n    - contains: Hi\n"
ALIASES = "".join(f"x-{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9))
VARIABLES = {name: list("0123456789") for name in "abcdefghi"}
INPUTS = {
    "YAML of 9 MiB": lambda: empty("a.yaml", 9 * MIB),
    "YAML of 3,000,000 values": lambda: text("a.yaml", f"[{'1,' * 3_000_000}]"),
    "YAML of 100,000 scenarios": lambda: text("a.yaml", "".join(map(IN_YAML.format, range(10**5)))),
    "YAML whose aliases expand": lambda: text("a.yaml", f"x-0: &a0 [1]\n{ALIASES}"),
    "YAML nested 1,000,000 deep": lambda: text("a.yaml", "[" * 10**6),
    "JSON nested 1,000,000 deep": lambda: text("a.json", "[" * 10**6),
    "JSON of 257 MiB": lambda: empty("a.json", 257 * MIB),
    "Gzip that unpacks to 257 MiB": lambda: packed("a.json.gz", 257 * MIB),
    "CSV of 33 MiB": lambda: empty("a.csv", 33 * MIB),
    "CSV with a cell of 1 MiB": lambda: text("a.csv", f"scenario,user\n1,{'x' * MIB}\n"),
    "A workbook that unpacks to 33 MiB": lambda: workbook("a.xlsx", 33 * MIB),
    "50,001 scenarios": lambda: text("a.jsonl", scenarios(50_001)),
    "100,000 turns": lambda: text("a.jsonl", scenarios(1, 100_000)),
    "A billion variants": lambda: text("a.jsonl", scenarios(1, variables=VARIABLES)),
    "A history of 513 MiB": lambda: empty("a.json", 513 * MIB, "recall"),
    "Histories of a billion tokens": lambda: ["recall", "--option", "length=100m"],
    "Ten billion conversations": lambda: ["sharded", "--limit", "1000000", "--repeats", "10000"],
}


def cpu_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


compileall.compile_dir(HERE.parent / "src", quiet=1)  # As an installer would have.
slowest = 0.0
print("| Input | CPU seconds | Error |\n|---|--:|---|")
with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    for name, make in INPUTS.items():
        command = [MANYTURN, "run", *make(), "--model", "vllm/any", "--estimate"]
        before = cpu_seconds()
        done = subprocess.run(command, capture_output=True, text=True)
        slowest = max(slowest, seconds := cpu_seconds() - before)
        assert done.returncode == 2, (name, done.stderr)
        print(f"| {name} | {seconds:.1f} | {' '.join(done.stderr.split())[:100]} |", flush=True)
sys.exit(slowest > 2)
