"""Times manyturn beside a bare aiohttp loop, as whole processes, against an instant server."""

import compileall
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

HERE = Path(__file__).parent
CONVERSATIONS, TURNS, CONCURRENCY, ROUNDS = 250, 8, "64", 7


def write_cases(path: Path) -> None:
    def case(number: int) -> dict[str, object]:
        texts = [
            f"Crate {turn} of lot {number} holds {turn + number} apples." for turn in range(TURNS)
        ]
        shards = [{"shard_id": turn, "shard": text} for turn, text in enumerate(texts, 1)]
        return {
            "task_id": str(number),
            "task": "math",
            "question": "?",
            "answer": "1",
            "shards": shards,
        }

    path.write_text(json.dumps([case(number) for number in range(CONVERSATIONS)]))


def seconds(arguments: list[str], folder: str) -> float:
    began = time.perf_counter()
    subprocess.run([sys.executable, *arguments], cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - began


def main() -> None:
    compileall.compile_dir(HERE.parent / "src", quiet=1)  # As an installer would have.
    serve = [sys.executable, str(HERE / "instant_server.py")]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(serve, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server,
    ):
        assert server.stdout
        url = f"http://127.0.0.1:{int(server.stdout.readline())}/v1"
        write_cases(Path(folder, "cases.json"))
        bare = [str(HERE.resolve() / "bare_loop.py"), url, "cases.json", CONCURRENCY]
        ours = ["-m", "manyturn", "run", "sharded", "--settings", "sharded", "--data", "cases.json"]
        ours += ["--model", "openai/gpt-4o-mini", "--base-url", url, "--concurrency", CONCURRENCY]
        # Turn about, so that a noisy moment falls on both.
        rounds = [(seconds(bare, folder), seconds(ours, folder)) for _ in range(ROUNDS)]
    floor, taken = (median(times) for times in zip(*rounds, strict=True))
    print(f"{CONVERSATIONS} conversations × {TURNS} turns, median of {ROUNDS} runs")
    print(f"bare aiohttp  {floor:.2f} s")
    print(f"manyturn      {taken:.2f} s, {taken / floor:.2f} times as long")


main()
