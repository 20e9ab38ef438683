"""The suite's own tables: totals, skills, score against span, and the distances achieved."""

from collections.abc import Callable, Iterable, Sequence
from statistics import fmean, median, pstdev
from typing import Any

from manyturn.core.case import Score
from manyturn.core.job import Job
from manyturn.core.messages import Flag
from manyturn.core.table import SETTING, Column, Table, collect, interval_column
from manyturn.stats.intervals import Interval, difference_interval, mean_interval
from manyturn.suites.memory.options import ISOLATED, span_of
from manyturn.suites.memory.scenarios import BENCHMARK
from manyturn.suites.memory.scenarios.chapterbreak import ChapterBreak

BySetting = dict[str, list[Score]]

_MEAN = (Column("mean", "Score", "percent"), interval_column("percent"))


def tables(results: Iterable[tuple[Job, Score]]) -> list[Table]:
    found = collect((job.setting, score) for job, score in results if score.value is not None)
    scored = {setting: found[setting] for setting in sorted(found, key=_shortest_first)}
    parts = (_totals, _spans, _skills, _distances, _hard_to_read, _published_costs)
    return [part(scored) for part in parts]


def _totals(scored: BySetting) -> Table:
    rows = []
    for setting, scores in scored.items():
        counted = [score for score in scores if score.task in BENCHMARK]
        if tasks := _values(counted, lambda score: score.task).values():
            total, scale = sum(map(fmean, tasks)), len(tasks)
            mean, low, high = _interval(counted)
            ends = (max(0, total + scale * (low - mean)), min(scale, total + scale * (high - mean)))
            row = {"setting": setting, "total": total, "out_of": scale, "interval": ends}
            rows.append(row | {"deviation": sum(map(pstdev, tasks))})
    columns = (
        SETTING,
        Column("total", "Total", "fine"),
        Column("out_of", "Out of", "count"),
        interval_column("fine"),
        Column("deviation", "Paper's ±", "fine"),
    )
    note = "The sum of Benchmark 3's scenario scores. The ± sums their standard deviations."
    return Table("totals", "The paper's total", columns, rows, note, paper=True)


def _spans(scored: BySetting) -> Table:
    """Scores by span, on the tests that all settings share, since a short span leaves some out."""
    cases = [{score.case for score in scores} for scores in scored.values()]
    common = set.intersection(*cases) if cases else set()
    before = _values(scored.get(ISOLATED, []), lambda score: score.case)
    rows = []
    for setting, scores in scored.items() if common else ():
        shared = [score for score in scores if score.case in common]
        row: dict[str, Any] = {"setting": setting, "gap": None, "gap_interval": None}
        if before and setting != ISOLATED:
            after = _values(shared, lambda score: score.case)
            gap = difference_interval([fmean(after[case]) - fmean(before[case])] for case in after)
            row |= {"gap": gap.estimate, "gap_interval": (gap.low, gap.high)}
        rows.append(row | _mean(shared))
    # These gaps are only in the JSON. A report shows one gap, on all the tests that a span has.
    note = f"The span is how far a test is spread. Every row has the same {len(common):,} tests."
    return Table("spans", "Score against span", (SETTING, *_MEAN), rows, note, paper=True)


def _skills(scored: BySetting) -> Table:
    skills = sorted({score.details["skill"] for scores in scored.values() for score in scores})
    rows = []
    for skill in skills:
        by_setting = {
            setting: [score for score in scores if score.details["skill"] == skill]
            for setting, scores in scored.items()
        }
        tasks = {score.task for scores in by_setting.values() for score in scores}
        for setting, scores in by_setting.items():
            if scores:
                left_out = ", ".join(sorted(tasks - {score.task for score in scores}))
                row = {"skill": skill, "setting": setting, "left_out": left_out}
                rows.append(row | _mean(scores))
    columns = [Column("skill", "Skill"), SETTING, *_MEAN]
    note = "Each task tests one of these skills."
    if any(row["left_out"] for row in rows):
        columns.append(Column("left_out", "Leaves out"))
        note += " A row that leaves out a task cannot be compared with one that has it."
    return Table("skills", "Scores by skill", columns, rows, note)


def _distances(scored: BySetting) -> Table:
    rows = []
    for setting, scores in scored.items():
        measured = [
            score.details
            for score in scores
            if score.task != ChapterBreak.name
            and "distance" in score.details
            and not score.details.get("ended_early")
        ]
        if (span := span_of(setting)) and measured:
            distances = [details["distance"] for details in measured]
            rows.append(
                {
                    "setting": setting,
                    "least": min(distances),
                    "median": median(distances),
                    "most": max(distances),
                    "overran": sum(distance > span for distance in distances),
                    "out_of_view": sum(details["out_of_view"] for details in measured),
                }
            )
    columns = [Column(key, key.capitalize(), "count") for key in ("least", "median", "most")]
    note = (
        "The least, median and most tokens from a test's first message to its last question. That "
        "leaves out tests that ended early, and chapterbreak, which is read out with no pause."
    )
    if any(row["overran"] for row in rows):
        columns.append(Column("overran", "Asked late", "count"))
        note += (
            " Asked late counts the tests whose last question came after their span had passed, "
            "as when other tests' turns held it up. They are scored like the rest."
        )
    if any(row["out_of_view"] for row in rows):
        columns.append(Column("out_of_view", "Start dropped", "count"))
        note += (
            " Start dropped counts the tests whose first message the history policy no longer "
            "showed."
        )
    return Table(
        "distances", "How far the tests were spread", (SETTING, *columns), rows, note, detail=True
    )


def _hard_to_read(scored: BySetting) -> Table:
    rows = [
        {"setting": setting, **counts}
        for setting, scores in scored.items()
        if any((counts := _count_hard_to_read(scores)).values())
    ]
    columns = (
        SETTING,
        Column("unsettled", "Unsure", "count"),
        Column("judged", "Judged", "count"),
        Column("misshapen", "Wrong format", "count"),
    )
    note = (
        "Unsure counts the tests with a reply that the grading rules were unsure of, and so "
        "failed. Judged counts those where a judge model decided instead. A wrong format does not "
        "lower a score."
    )
    return Table("readings", "Unsure scores and wrong formats", columns, rows, note)


def _published_costs(scored: BySetting) -> Table:
    runs = {
        (setting, *spent)
        for setting, scores in scored.items()
        for score in scores
        if (spent := score.details.get("published_run"))
    }
    columns = (
        SETTING,
        Column("tokens", "Tokens", "count"),
        Column("cost", "Cost", "dollars"),
        Column("seconds", "Seconds", "count"),
    )
    keys = [column.key for column in columns]
    rows = [dict(zip(keys, run, strict=True)) for run in sorted(runs)]
    return Table("published_costs", "Cost and time, as published", columns, rows, paper=True)


def _mean(scores: Iterable[Score]) -> dict[str, Any]:
    mean, low, high = _interval(scores)
    return {"mean": mean, "interval": (low, high)}


def _interval(scores: Iterable[Score]) -> Interval:
    return mean_interval(_values(scores, lambda score: score.case).values())


def _count_hard_to_read(scores: Sequence[Score]) -> dict[str, int]:
    # Scores from release 0.1 have "unsettled" in their details, and not the flag.
    marks = [{"unsettled": Flag.UNSURE in score.flags} | score.details for score in scores]
    names = ("unsettled", "judged", "misshapen")
    return {name: sum(bool(own.get(name)) for own in marks) for name in names}


def _values(scores: Iterable[Score], key: Callable[[Score], str]) -> dict[str, list[float]]:
    return collect((key(score), score.value) for score in scores if score.value is not None)


def _shortest_first(setting: str) -> tuple[bool, int]:
    return setting != ISOLATED, span_of(setting) or 0
