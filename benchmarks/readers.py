"""How well the rule readers agree with the verdicts in real logs. It needs MANYTURN_SAMPLES."""

import os
import sys
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.logs import settled_by_rules, verdict_agreement
from support.reenactment import calls_by_role

SAMPLES = Path(os.environ["MANYTURN_SAMPLES"], "sharded")
DEVELOPED_ON = ("claude-3-haiku", "llama-3.1-8b")


def logs(task: str, developed_on: bool) -> list[Path]:
    files = sorted((SAMPLES / "logs").glob(f"{task}_*"))
    return [
        file for file in files if any(name in file.name for name in DEVELOPED_ON) == developed_on
    ]


for title, developed_on in (("Developed on", True), ("Held out", False)):
    found = verdict_agreement(logs("math", developed_on), SAMPLES / "instructions/math.json")
    print(
        f"{title}: math verdicts agree on {found.agreed} of {found.compared} attempts "
        f"({found.agreed / found.compared:.1%}); the last number gives "
        f"{found.last_number_agreed / found.compared:.1%}. Left out: {found.empty} empty "
        f"extractions, {found.format_only} failures on format alone."
    )
    for task in ("math", "actions"):
        rules = settled_by_rules(logs(task, developed_on), SAMPLES / f"instructions/{task}.json")
        print(
            f"{title}: rules settle {rules.settled} of {rules.turns} {task} turns "
            f"({rules.settled / rules.turns:.1%}), agreeing {rules.same_type / rules.settled:.1%} "
            f"on attempt or not and {rules.same_credit / rules.settled:.1%} on credit. "
            f"Left out: {rules.left_out} faults of the log."
        )

calls: Counter[str] = Counter()
for log in logs("math", developed_on=False):
    calls += calls_by_role(log, SAMPLES / "instructions/math.json")
print(f"Held out, with a helper: {calls.total() / calls['agent']:.2f} calls a turn, {dict(calls)}")
