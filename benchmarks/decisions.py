"""How often `compare --gate` errs, and what `--precision` covers and saves, in simulation."""

import sys
from pathlib import Path
from statistics import fmean

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.designs import gate_fails, stopped_early

trials = range(int(sys.argv[1]) if sys.argv[1:] else 1000)
print("| Settings | Fails with no change | Fails after a drop of 15 |\n|--:|--:|--:|")
for settings in (("sharded",), ("full", "concat", "sharded")):
    rates = (fmean(gate_fails(seed, drop, settings) for seed in trials) for drop in (0, 0.15))
    print(f"| {len(settings)} | {' | '.join(f'{it:.1%}' for it in rates)} |", flush=True)

print(
    "\n| Cases | Precision | Baseline | Gap | Coverage | Calls saved |\n|--:|--:|--:|--:|--:|--:|"
)
DESIGNS = ((300, 0.05, 0.7, 0.6), (300, 0.05, 0.7, 1), (300, 0.1, 0.7, 0.6), (300, 0.1, 0.95, 0.95))
for cases, precision, rate, kept in (*DESIGNS, (100, 0.05, 0.7, 0.6)):
    results = [stopped_early(seed, cases, precision, rate, kept) for seed in trials]
    covered, played = map(fmean, zip(*results, strict=True))
    figures = f"{rate:.0%} | {100 * rate * (kept - 1):+.0f} | {covered:.1%} | {1 - played:.0%}"
    print(f"| {cases} | {precision} | {figures} |", flush=True)
