"""A report's blocks in order, before they are rendered for a terminal, Markdown or HTML."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from msgspec.structs import asdict

from manyturn.core.description import Description
from manyturn.core.table import SETTING, TASK, Column, Table, interval_column
from manyturn.core.text import count
from manyturn.core.tokens import by_size
from manyturn.report.blocks import Block, Heading, Note, Text, with_interval
from manyturn.report.costs import spending_notes
from manyturn.report.example import outline_example
from manyturn.report.figures import ALL_TASKS, Gap, Headline, Row
from manyturn.report.opening import Opening, outline_opening
from manyturn.report.review import outline_review
from manyturn.report.summary import Latency, Summary
from manyturn.store.ledger import Effort
from manyturn.store.reader import Outcomes

_INTERVAL = "The 95% interval is the range that the true figure very likely lies in."
_GAP = (
    "Gap is the change from the score in {baseline}, in percentage points, on the cases that were "
    "scored in both. Below 0 is a loss. A gap is within noise, which means that it may be chance, "
    "if its 95% confidence interval includes 0."
)
_TOO_FEW = "too few cases"


def outline_report(
    summary: Summary, opening: Opening, brief: bool = False, paper: bool = False
) -> Iterator[Block]:
    """The whole report. `brief` leaves out the finer tables, and `paper` adds the paper's."""
    yield from outline_opening(opening)
    if summary.example:
        yield from outline_example(summary.example)
    yield from glossary(summary)
    yield from outline(summary, brief, paper=paper)


def outline(
    summary: Summary, brief: bool = False, reviewed: bool = True, paper: bool = False
) -> Iterator[Block]:
    """The tables of a report, and the notes on cost and time."""
    wants_paper = paper or summary.follows_a_paper
    analyses = [each for each in summary.analyses if wants_paper or not each.table.paper]
    agents = list(dict.fromkeys(row.agent for row in summary.rows))
    if shared := [analysis.table for analysis in analyses if analysis.agent is None]:
        yield Heading("The agents side by side" if len(agents) > 1 else "Overall figures")
        yield from (table for table in shared if not (brief and table.detail))
    # With several agents, the tables that compare them are enough for a brief report.
    only_shared = brief and shared and len(agents) > 1
    for agent in () if only_shared else agents:
        yield Heading(f"Figures for {agent}")
        own = [each for each in summary.outcomes if each.agent == agent]
        yield from (Text(_outcomes(each, named=len(own) > 1)) for each in own)
        rows = [row for row in summary.rows if row.agent == agent]
        if gaps := [gap for gap in summary.gaps if gap.agent == agent]:
            pooled = (each for each in summary.headlines if each.agent == agent)
            yield _gaps(gaps, pooled if len({gap.task for gap in gaps}) > 1 else ())
        if doubtful := [gap for gap in gaps if gap.unsure]:
            yield _unsure_gaps(doubtful)
        yield _scores(rows, summary.description)
        tables = (analysis.table for analysis in analyses if analysis.agent == agent)
        yield from (table for table in tables if not (brief and table.detail))
        efforts = [effort for effort in summary.efforts if effort.agent == agent]
        if efforts and not brief:
            yield _efforts(efforts)
    if summary.review and reviewed:
        yield from outline_review(summary.review)
    if judges := summary.judges:
        rated = count(judges.scores, "score")
        yield Note(
            f"The judges were unanimous on {judges.unanimous:.0%} of {rated}, "
            f"and {100 * judges.spread:.1f} points apart on average."
        )
    yield from spending_notes(summary.spending)
    for latency in () if only_shared else summary.latencies:
        yield Note(_latency(latency, named=len(summary.latencies) > 1))
    if summary.restarts:
        attempts = count(summary.restarts, "attempt")
        yield Note(f"{attempts} abandoned, and begun again in a new session.")
    if len(analyses) < len(summary.analyses) and not brief:
        name = summary.description.paper or "that this suite follows"
        yield Note(f"`manyturn report --paper` adds tables in the form of the paper {name}.")


def glossary(summary: Summary) -> Iterator[Block]:
    """What the names of the run's settings and tasks mean, where the suite says."""
    words, baseline = summary.description, summary.baseline
    settings = by_size(row.setting for row in summary.rows)
    rows = [
        {
            "name": f"{name} (baseline)" if name == baseline and len(settings) > 1 else name,
            "meaning": words.setting(name).removeprefix("when "),
        }
        for name in settings
    ]
    tasks = dict.fromkeys(row.task for row in summary.rows)
    asked = [{"name": task, "meaning": words.task(task)} for task in tasks if words.task(task)]
    if (rows and words.settings) or asked:
        yield Heading("What the names below mean")
    if rows and words.settings:
        note = f"A setting is a way to present a {words.case}."
        if len(rows) > 1 and baseline in settings:
            note += " The others are compared with the baseline."
        columns = (Column("name", "Setting"), Column("meaning", "Meaning"))
        yield Table("settings", "", columns, rows, note)
    if asked:
        yield Table(
            "tasks", "", (Column("name", "Task"), Column("meaning", "The agent must")), asked
        )


def _outcomes(counts: Outcomes, named: bool) -> str:
    graded = counts.conversations - counts.unscored - counts.unanswered
    parts = []
    if graded:
        share = f"{counts.failed / graded:.0%}"
        parts.append(f"{counts.failed:,} of {count(graded, 'conversation')} failed ({share}).")
    if counts.unscored:
        parts.append(f"No verdict yet on {count(counts.unscored, 'conversation')}.")
    if counts.unanswered:
        parts.append(f"The user got no reply in {count(counts.unanswered, 'conversation')}.")
    return f"{counts.setting}: " * named + " ".join(parts)


def _gaps(gaps: Sequence[Gap], pooled: Iterable[Headline]) -> Table:
    columns = (
        TASK,
        SETTING,
        Column("difference", "Gap", "points"),
        interval_column("points"),
        Column("cases", "Cases", "count"),
        Column("reading", "Verdict"),
    )
    rows: list[dict[str, Any]] = [
        {"task": ALL_TASKS, "setting": each.setting, "cases": each.cases}
        | {"difference": each.gap.estimate, "interval": each.gap[1:]}
        for each in pooled
        if each.gap
    ]
    rows += map(with_interval, gaps)
    rows = [row | {"reading": _reading(*row["interval"])} for row in rows]
    baseline = gaps[0].baseline
    title = f"Gap from {baseline}, in points"
    note = _GAP.format(baseline=baseline)
    if any(row["reading"] == _TOO_FEW for row in rows):
        note += " With too few cases, the interval is over 100 points wide, and settles nothing."
    return Table("gaps", title, columns, rows, note)


def _unsure_gaps(gaps: Sequence[Gap]) -> Table:
    columns = (
        TASK,
        SETTING,
        Column("unsure", "Unsure scores", "count"),
        Column("difference", "Gap", "points"),
        Column("unsure_range", "Could be", "points"),
    )
    note = (
        "The grading rules could not tell whether these replies were right. The range shows what "
        "the gap could be, if a judge passed or failed each of them."
    )
    return Table("unsure", "How much unsure scores matter", columns, [*map(asdict, gaps)], note)


def _reading(low: float, high: float) -> str:
    if high < 0 or low > 0:
        return "worse" if high < 0 else "better"
    return _TOO_FEW if high - low > 1 else "within noise"


def _scores(rows: Sequence[Row], description: Description) -> Table:
    columns = [TASK, SETTING, Column("mean", "Score", "percent"), interval_column("percent")]
    notes = [description.scoring, _INTERVAL]
    if any(row.aptitude is not None for row in rows):
        ks = {row.k for row in rows if row.k}
        k = min(ks) if len(ks) == 1 else "k"
        columns += (
            Column("aptitude", "At best", "percent"),
            Column("unreliability", "Spread", "percent"),
            Column("pass_k", f"pass^{k}", "percent"),
        )
        notes.append(
            "At best (aptitude) is the 90th percentile of a case's repeats, averaged over cases. "
            "Spread (unreliability) is the 90th percentile less the 10th, so 0% is steady. "
            f"pass^{k} is the chance that {k} repeats of a case all pass."
        )
    columns.append(Column("scored", "Scored", "count"))
    notes.append("Scored is the number of scores in the mean.")
    if any(row.unscored for row in rows):
        columns.append(Column("unscored", "Unscored", "count"))
        notes.append("Unscored ones could not be played or graded, and never count as 0.")
    if any(row.truncated for row in rows):
        columns.append(Column("truncated", "Truncated", "count"))
        notes.append("Truncated ones had a reply cut off at the limit on tokens.")
    return Table(
        "scores", "Scores", columns, list(map(with_interval, rows)), " ".join(notes).strip()
    )


def _efforts(efforts: Sequence[Effort]) -> Table:
    columns = (
        SETTING,
        Column("calls", "Calls", "count"),
        Column("cost", "Cost", "dollars"),
        Column("seconds", "Seconds", "decimal"),
        Column("p50", "p50", "fine"),
        Column("p95", "p95", "fine"),
    )
    note = (
        "Seconds are for all calls together. Half of the turns took at most p50 seconds, and 95% "
        "at most p95. A dash means that it is not known."
    )
    by_setting = {effort.setting: asdict(effort) for effort in efforts}
    rows = [by_setting[setting] for setting in by_size(by_setting)]
    return Table("efforts", "The agent's cost and time", columns, rows, note)


def _latency(latency: Latency, named: bool) -> str:
    whose = f"Latency of {latency.agent}" if named else "Latency"
    figures = f"p50 {latency.p50:.2f} s, p95 {latency.p95:.2f} s"
    return f"{whose}: {figures}, over {count(latency.turns, 'turn')}."
