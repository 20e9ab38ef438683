"""How often `compare --gate` errs, and what `--precision` covers and saves, in simulation."""

import sys
from pathlib import Path
from statistics import fmean

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.designs import SETTINGS, Design, gate_on, stopped_early

GATES = {
    "50 cases, 8 repeats": Design(),
    "The same, at a rate of 95%": Design(rate=0.95),
    "6 cases, 8 repeats": Design(cases=6),
    "50 cases, 5 repeats": Design(repeats=(5, 5)),
    "50 cases, 3 repeats": Design(repeats=(3, 3)),
    "100 cases, 1 repeat": Design(cases=100, repeats=(1, 1)),
    "20 cases of 4 checked turns, 8 repeats": Design(cases=20, turns=4),
    "20 cases with partial credit, 8 repeats": Design(cases=20, partial=True),
    "20 cases of 2 turns, 12 repeats then 8, 10% unscored": Design(
        cases=20, turns=2, repeats=(12, 8), unscored=0.1
    ),
    "12 cases in 3 tasks, 3 settings, 2 agents, 8 repeats": Design(
        cases=12, tasks=3, settings=SETTINGS, agents=2
    ),
}

trials = range(int(sys.argv[1]) if sys.argv[1:] else 1000)
fewer = trials[::5]
print("| Design | No change | One case breaks | The mean falls 15 points |\n|:--|--:|--:|--:|")
for name, design in GATES.items():
    shares = []
    for change, seeds in (({}, trials), ({"broken": 1}, fewer), ({"drop": 0.15}, fewer)):
        exits = [gate_on(design, seed, **change).outcome for seed in seeds]
        shares.append(" / ".join(f"{exits.count(status) / len(exits):.1%}" for status in (1, 3)))
    print(f"| {name} | {' | '.join(shares)} |", flush=True)

print(
    "\n| Cases | Precision | Baseline | Gap | Coverage | Calls saved |\n|--:|--:|--:|--:|--:|--:|"
)
DESIGNS = ((300, 0.05, 0.7, 0.6), (300, 0.05, 0.7, 1), (300, 0.1, 0.7, 0.6), (300, 0.1, 0.95, 0.95))
for cases, precision, rate, kept in (*DESIGNS, (100, 0.05, 0.7, 0.6)):
    results = [stopped_early(seed, cases, precision, rate, kept) for seed in trials]
    covered, played = map(fmean, zip(*results, strict=True))
    figures = f"{rate:.0%} | {100 * rate * (kept - 1):+.0f} | {covered:.1%} | {1 - played:.0%}"
    print(f"| {cases} | {precision} | {figures} |", flush=True)
