"""Coverage and width of a score corrected by 100 labels, if a judge passes 15% of failures."""

import sys
from pathlib import Path
from statistics import fmean, median

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.designs import correction

trials = range(int(sys.argv[1]) if sys.argv[1:] else 1000)
print("| Pass rate | Coverage, 1,000 judged | Width | 10,000 | Width |\n|--:|--:|--:|--:|--:|")
for rate in (0.3, 0.5, 0.65, 0.8, 0.9, 0.95):
    cells = []
    for judged in (1000, 10_000):
        covered, widths = zip(*(correction(seed, rate, judged) for seed in trials), strict=True)
        cells += f"{fmean(covered):.1%}", f"{median(widths):.2f}"
    print(f"| {rate:.0%} | {' | '.join(cells)} |", flush=True)
