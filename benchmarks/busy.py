"""The demo's first cases on a quiet machine, and beside two processes that never rest."""

import contextlib
import subprocess
import sys
import tempfile

from rig import MANYTURN, measure

CASES = int(sys.argv[1]) if sys.argv[1:] else 4


def seconds(busy: int) -> float:
    with contextlib.ExitStack() as stack:
        for _ in range(busy):
            process = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: 0"]))
            stack.callback(process.kill)
        out = stack.enter_context(tempfile.TemporaryDirectory())
        return measure(MANYTURN, "demo", "--limit", CASES, "--out", out).seconds


quiet, busy = seconds(0), seconds(2)
print(f"Quiet: {quiet:.0f} s. Busy: {busy:.0f} s, which is {busy / quiet:.1f} times as long.")
