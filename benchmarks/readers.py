"""How well the rule readers agree with the verdicts in real logs. It needs MANYTURN_SAMPLES."""

import os
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.logs import verdict_agreement

SAMPLES = Path(os.environ["MANYTURN_SAMPLES"], "sharded")
DEVELOPED_ON = ("claude-3-haiku", "llama-3.1-8b")


def logs(task: str, developed_on: bool) -> list[Path]:
    files = sorted((SAMPLES / "logs").glob(f"{task}_*"))
    return [it for it in files if any(name in it.name for name in DEVELOPED_ON) == developed_on]


for title, developed_on in (("Developed on", True), ("Held out", False)):
    found = verdict_agreement(logs("math", developed_on), SAMPLES / "instructions/math.json")
    print(
        f"{title}: math verdicts agree on {found.agreed} of {found.compared} attempts "
        f"({found.agreed / found.compared:.1%}); the last number gives "
        f"{found.last_number_agreed / found.compared:.1%}. Left out: {found.empty} empty "
        f"extractions, {found.format_only} failures on format alone."
    )
