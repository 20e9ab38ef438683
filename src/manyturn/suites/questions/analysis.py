"""The suite's own tables: each mode beside its seeds, trivial baselines, and order bias."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean
from typing import Any

from manyturn.core.case import Score
from manyturn.core.job import Job
from manyturn.core.table import SETTING, TASK, Column, Table, collect, interval_column
from manyturn.graders.answers.check import STATED
from manyturn.stats.intervals import mean_interval
from manyturn.suites.questions.question import ORIGINAL

_Cells = dict[tuple[str, str], list[Score]]
_PLACE = (TASK, SETTING)


def tables(results: Iterable[tuple[Job, Score]]) -> Iterator[Table]:
    scored = ((job, score) for job, score in results if score.value is not None)
    cells = collect(((score.task, job.setting), score) for job, score in scored)
    yield Table(
        "paired",
        "Rewritten questions beside their originals",
        (
            *_PLACE,
            Column("seeds", "Questions", "count"),
            Column("without", "Not rewritten", "count"),
            Column("before", "Original", "percent"),
            Column("after", "Rewritten", "percent"),
        ),
        list(_paired(cells)),
        "A question whose rewrite was rejected or never made is left out of both scores.",
    )
    yield _guessing(cells)
    yield Table(
        "order",
        "Order bias",
        (
            *_PLACE,
            Column("both", "Right both ways", "percent"),
            Column("first", "Chose A", "percent"),
            interval_column("percent"),
            Column("reading", ""),
        ),
        [row for place, scores in cells.items() if (row := _order_row(*place, scores))],
        "Each item is asked in both orders, so a model with no bias chooses A half the time.",
    )


def _by_seed(scores: Sequence[Score]) -> dict[str | None, float]:
    values = collect((score.twin, score.value or 0.0) for score in scores)
    return {seed: fmean(repeats) for seed, repeats in values.items()}


def _paired(cells: _Cells) -> Iterator[dict[str, Any]]:
    for (task, setting), scores in cells.items():
        before, after = _by_seed(cells.get((task, ORIGINAL), [])), _by_seed(scores)
        if setting != ORIGINAL and (seeds := before.keys() & after.keys()):
            yield {
                "task": task,
                "setting": setting,
                "seeds": len(seeds),
                "without": len(before) - len(seeds),
                "before": fmean(before[seed] for seed in seeds),
                "after": fmean(after[seed] for seed in seeds),
            }


def _guessing(cells: _Cells) -> Table:
    rows = [_guessing_row(*place, scores) for place, scores in cells.items()]
    meanings = {
        Column("majority", "Majority answer", "percent"): "is the score for always giving the most "
        "common answer",
        Column("longer", "Longer option", "percent"): "is the score for always picking the longer "
        "of two",
        Column("unparsed", "No answer found", "count"): "counts replies that gave none",
    }
    shown = [column for column in meanings if any(row[column.key] is not None for row in rows)]
    note = " ".join(f"{column.heading} {meanings[column]}." for column in shown)
    columns = (*_PLACE, Column("mean", "Score", "percent"), *shown)
    return Table("trivial", "The score beside what guessing would get", columns, rows, note)


def _guessing_row(task: str, setting: str, scores: Sequence[Score]) -> dict[str, Any]:
    keys = Counter(score.details["key"] for score in scores if "key" in score.details)
    longer = [score.details["longer"] for score in scores if "longer" in score.details]
    return {
        "task": task,
        "setting": setting,
        "mean": fmean(score.value or 0.0 for score in scores),
        "majority": max(keys.values()) / keys.total() if keys else None,
        "longer": fmean(longer) if longer else None,
        "unparsed": sum(score.details[STATED].count(None) for score in scores),
    }


def _order_row(task: str, setting: str, scores: Sequence[Score]) -> dict[str, Any] | None:
    firsts: dict[str, list[float]] = defaultdict(list)
    for score in scores:
        if "longer" in score.details:
            firsts[score.case] += [float(pick == "A") for pick in score.details[STATED] if pick]
    if not any(firsts.values()):
        return None
    first, low, high = mean_interval(firsts.values())
    return {
        "task": task,
        "setting": setting,
        "both": fmean(score.value == 1 for score in scores),
        "first": first,
        "interval": (low, high),
        "reading": "favours A" if low > 0.5 else "favours B" if high < 0.5 else "",
    }
