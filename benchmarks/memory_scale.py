"""CPU, peak memory and store size of the memory suite, as the span grows tenfold."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

SPANS = ("50k", "500k", "5m")
AGENT = """
def reply(messages):
    return "OK."
"""


def measure(span: str, policy: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "instant.py").write_text(AGENT)
        options = f"--task all --settings interleaved --span {span} --policy {policy} --out run"
        command = [sys.executable, "-m", "manyturn", "run", "memory", "--agent", "instant:reply"]
        quiet = subprocess.DEVNULL
        with subprocess.Popen(
            command + options.split(), cwd=folder, stdout=quiet, stderr=quiet
        ) as run:
            _, status, used = os.wait4(run.pid, 0)
        assert status == 0, "the run failed"
        stored = sum(file.stat().st_size for file in Path(folder, "run").iterdir())
    peak = used.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    cpu = used.ru_utime + used.ru_stime
    return f"{policy:14}{span:>5}{cpu:8.1f} s{peak:7.0f} MB{stored / 1e6:8.1f} MB"


print(f"{'policy':14}{'span':>5}{'CPU':>10}{'peak':>10}{'store':>11}")
for policy, spans in (("all", SPANS), ("window:16k", SPANS[:2]), ("retrieval:16k", SPANS[:2])):
    for span in spans:
        print(measure(span, policy), flush=True)
