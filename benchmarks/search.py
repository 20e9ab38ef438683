"""The built-in `search`: the evidence that it puts in a prompt, and its cost as a history grows.

python benchmarks/search.py [LOCOMO_FILE]
"""

import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import fmean

import manyturn

TUNED_ON = ("conv-26", "conv-41", "conv-42")
AGENT = 'def reply(messages):\n    return "OK."\n'


def evidence(data: str, policy: str) -> None:
    """The mean share of a question's evidence turns whose text is in its prompt."""
    with tempfile.TemporaryDirectory() as folder:
        options = {"data": data, "settings": "history", "policy": policy, "out": folder}
        run = manyturn.run("recall", agent=lambda messages: "OK.", **options)
        shares = defaultdict(list)
        for conversation in run.conversations():
            for score in conversation["scores"]:
                half = "tuned on" if score["cluster"] in TUNED_ON else "not tuned on"
                if (share := score.get("details", {}).get("evidence_recall")) is not None:
                    for group in ("all", half, score["cluster"], score["task"]):
                        shares[group].append(share)
    for group, values in sorted(shares.items()):
        print(f"{policy:14}{group:14}{len(values):5} questions {100 * fmean(values):6.1f}%")


def cost(length: str) -> float:
    """Prints the CPU time, peak memory and store size of 1,000 questions, and gives the first."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "instant.py").write_text(AGENT)
        sizes = f"--option length={length} --option questions=1000 --option histories=1"
        command = f"run recall --agent instant:reply --settings history --policy search:2k {sizes}"
        whole = [sys.executable, "-m", "manyturn", *command.split(), "--out", "run"]
        quiet = subprocess.DEVNULL
        with subprocess.Popen(whole, cwd=folder, stdout=quiet, stderr=quiet) as run:
            _, status, used = os.wait4(run.pid, 0)
        assert status == 0, "the run failed"
        stored = sum(file.stat().st_size for file in Path(folder, "run").iterdir())
    peak = used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    cpu = used.ru_utime + used.ru_stime
    print(f"{length:>5}{cpu:8.1f} s of CPU{peak:7.0f} MiB{stored / 2**20:7.0f} MiB stored")
    return cpu


short, long = cost("100k"), cost("1m")
print(f"Ten times the history takes {long / short:.1f} times as long.")
for file in sys.argv[1:]:
    evidence(file, "search:2k")
    evidence(file, "retrieval:2k")
