"""The demo's conversations on the embedded engine, on two Ray replicas, and on `transformers`."""

import json
import subprocess
import sys
import tempfile
import time

from rig import HERE, RIVALS

import manyturn

NAME, CAP = "HuggingFaceTB/SmolLM2-135M-Instruct", 500
DEMO = {
    "tasks": "record",
    "options": {"difficulty": 2},
    "limit": int(sys.argv[1]) if sys.argv[1:] else 30,
    "temperature": 0,
    "max_tokens": CAP,
}


def embedded(out, **more):
    run = manyturn.run("sharded", model=f"local/{NAME}", out=out, **DEMO | more)
    return json.loads(run.report().to_json())["spending"][0]["output_tokens"]


def transformers(out):
    command, counts = [RIVALS / "python", HERE / "transformers_agent.py", NAME, CAP, "float32"], []
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(map(str, command), **pipes) as rival:

        def agent(messages):
            print(json.dumps(messages), file=rival.stdin, flush=True)
            text, tokens = json.loads(rival.stdout.readline())
            counts.append(tokens)
            return text

        assert manyturn.run("sharded", agent=agent, concurrency=1, out=out, **DEMO).complete
    return sum(counts)


print("| Engine | Seconds | Tokens written | A second |\n|---|--:|--:|--:|")
for title, play in {
    "Embedded": embedded,
    "Embedded, on 2 Ray workers": lambda out: embedded(out, engine="ray", workers=2),
    "`transformers`, float32": transformers,
}.items():
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        tokens, seconds = play(folder), time.perf_counter() - began
    print(f"| {title} | {seconds:.0f} | {tokens:,} | {tokens / seconds:.0f} |", flush=True)
