"""Coverage and width of the 95% intervals, in a seeded simulation. It takes a few minutes."""

import sys
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.simulation import CASES, grid

DESIGNS = ((1, 0.5), (3, 0.5), (10, 0.1), (10, 0.5), (10, 0.9))

print(
    "| Cases | Repeats | Correlation | Of | Lowest coverage | t's | Median width ÷ t's | Widest |"
)
print("|--:|--:|--:|:--|--:|--:|--:|--:|")
all_ratios = []
for cases in CASES:
    for repeats, correlation in DESIGNS:
        for name, results in zip(
            ("means", "gaps"), grid(cases, repeats, correlation, 10_000), strict=True
        ):
            ours, plain, ratios = zip(*results, strict=True)
            all_ratios += ratios if cases == 100 else ()
            widths = f"{median(ratios):.2f} | {max(ratios):.2f}" if cases == 100 else " | "
            figures = f"{min(ours):.1%} | {min(plain):.1%} | {widths}"
            print(f"| {cases} | {repeats} | {correlation} | {name} | {figures} |", flush=True)
print(f"\nOver every design at 100 cases, the median width is {median(all_ratios):.2f} of t's.")
