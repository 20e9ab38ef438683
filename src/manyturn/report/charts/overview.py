"""A run's charts, gaps first. A chart that would have no data is left out."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple, Protocol

from msgspec.structs import replace

from manyturn.core.table import Style, collect
from manyturn.core.tokens import by_size
from manyturn.diagnosis.blame import MemoryFinding
from manyturn.diagnosis.experiments import AGAIN
from manyturn.diagnosis.findings import Finding
from manyturn.report.charts import forms
from manyturn.report.charts.canvas import WIDTH, Canvas
from manyturn.report.charts.forms import ChartSelection, Link, Point
from manyturn.report.figures import Gap, Headline, Row
from manyturn.report.phrases import some_of
from manyturn.report.scores import ScoreTable, Selection
from manyturn.report.snapshot import RunSnapshot
from manyturn.stats.intervals import clustered, mean_interval
from manyturn.store.reader import Entry

_MOST_SERIES, _MOST_ROWS, _FEWEST_FOR_A_LINE = 6, 60, 5
_AMOUNTS = {"gradual": "shard count", "interleaved": "span, the tokens that a test is spread over"}
_GAP_NOTE = (
    "In percentage points, on the same cases. Left of 0 is a loss. A bar is the range that the "
    "true change very likely lies in (95% interval), and a grey one may be chance."
)


class Drawing(Protocol):
    def __call__(self, link: Link, width: int = WIDTH) -> Canvas: ...


class Chart(NamedTuple):
    name: str
    title: str
    note: str
    draw: Drawing


def charts(snapshot: RunSnapshot) -> Iterator[Chart]:
    summary, scores = snapshot.summary, snapshot.scores
    scored = [row for row in summary.rows if row.mean is not None]
    title = f"Change in score from {scores.baseline}"
    if len({gap.task for gap in summary.gaps}) > 1:
        overall = _grouped(_overall_gaps(summary.headlines))
        yield _rows("overall", f"{title}, over all tasks", _GAP_NOTE, overall, "points")
        title += ", by task"
    yield from _by_amount(scores)
    if gaps := _grouped(
        _gap(_place(gap), gap.difference, gap.low, gap.high) for gap in summary.gaps
    ):
        yield _rows("gaps", title, _GAP_NOTE, gaps, "points")
    yield from _policies(snapshot)
    yield from _along(scores, "turn", snapshot.description.turn, lambda entry: entry.unit.turn)
    yield from _along(scores, "shards", "the case's number of shards", lambda entry: entry.shards)
    if means := _grouped(_score(row, scores.baseline) for row in scored):
        yield _rows("scores", "Scores", "A bar is a 95% interval.", means, "percent")
    if spreads := _grouped(_spread(row) for row in scored if row.aptitude is not None):
        note = (
            "A bar runs from a case's worse repeats (10th percentile) to its better ones (90th). "
            "Its right end is the score at best (aptitude), and its length the spread "
            "(unreliability)."
        )
        yield _rows("reliability", "How much repeats of a case differ", note, spreads, "percent")


def diagnosis_chart(finding: Finding | MemoryFinding) -> Chart | None:
    if isinstance(finding, MemoryFinding):
        return None
    failures = ChartSelection(agent=finding.agent, task=finding.task)
    points = [
        Point(
            row.change,
            row.effect,
            row.low,
            row.high,
            replace(failures, experiment=row.name),
            "good" if row.cures else "muted",
        )
        for row in finding.experiments
        if row.name != AGAIN and not (row.effect is None or row.low is None or row.high is None)
    ]
    note = (
        f"Each row changes one thing in the conversations that {finding.agent} failed, and plays "
        "them again. A bar is the gain in points, with its 95% interval. Green means that it cures "
        "most of the loss. The baseline shows how much there is to win back. A fresh message "
        "starts a new conversation, and the last message follows the earlier turns."
    )
    title = f"What cures the failures in {finding.task}"
    return _rows("diagnosis", title, note, {"": points}, "points") if points else None


def _rows(
    name: str, title: str, note: str, groups: Mapping[str, Sequence[Point]], style: Style
) -> Chart:
    values = sorted((point.value, id(point)) for group in groups.values() for point in group)
    if len(values) > _MOST_ROWS:
        lowest = {identity for _, identity in values[:_MOST_ROWS]}
        kept = ((key, point) for key in groups for point in groups[key] if id(point) in lowest)
        groups = collect(kept)
        note += f" The lowest {_MOST_ROWS} of {len(values):,} rows are drawn. The tables have all."
    return Chart(name, title, note, partial(forms.rows, title, groups, style))


def _grouped(points: Iterable[Point]) -> dict[str, list[Point]]:
    """The points by heading. The last of agent, setting and task that varies labels the rows."""
    placed = [(_names(point.leads_to), point) for point in points]
    orders = (by_size(place[at] for place, _ in placed) for at in range(3))
    ranks = [{name: rank for rank, name in enumerate(order)} for order in orders]
    placed.sort(key=lambda pair: [ranks[at][pair[0][at]] for at in range(3)])
    varying = [at for at in range(3) if len(ranks[at]) > 1] or [1]
    groups = defaultdict(list)
    for place, point in placed:
        *heading, label = (place[at] for at in varying)
        groups[" · ".join(heading)].append(point._replace(label=label))
    return groups


def _names(place: Selection) -> tuple[str, str, str]:
    return place.agent or "", place.setting or "", place.task or ""


def _place(row: Row | Gap) -> Selection:
    return Selection(agent=row.agent, task=row.task, setting=row.setting)


def _gap(place: Selection, change: float, low: float, high: float) -> Point:
    tone = "bad" if high < 0 else "good" if low > 0 else "muted"
    return Point("", change, low, high, place, tone)


def _overall_gaps(headlines: Iterable[Headline]) -> Iterator[Point]:
    for headline in headlines:
        if headline.gap:
            yield _gap(Selection(agent=headline.agent, setting=headline.setting), *headline.gap)


def _score(row: Row, baseline: str) -> Point:
    tone = "muted" if row.setting == baseline else "s0"
    return Point("", row.mean or 0, row.low or 0, row.high or 0, _place(row), tone)


def _spread(row: Row) -> Point:
    best = row.aptitude or 0
    return Point("", row.mean or 0, best - (row.unreliability or 0), best, _place(row))


def _mean(label: str, entries: Sequence[Entry], leads_to: Selection) -> Point:
    values = ((entry.unit.cluster, entry.value or 0.0) for entry in entries)
    return Point(label, *mean_interval(clustered(values)), leads_to)


def _along(
    scores: ScoreTable, name: str, words: str, step_of: Callable[[Entry], int | None]
) -> Iterator[Chart]:
    """The chart of scores against `name`, a field of `Selection`, if that varies enough."""
    cells: dict[tuple[str, str], dict[int, list[Entry]]] = defaultdict(lambda: defaultdict(list))
    for entry in scores.entries:
        plotted = name == "shards" or entry.setting != scores.baseline  # A baseline has no turns.
        scored = entry.value is not None and "gradual" not in entry.setting
        if plotted and scored and (step := step_of(entry)):
            cells[entry.agent, entry.setting][step].append(entry)
    series = {
        scores.name_of(agent, setting): [
            _mean(
                str(step), own, replace(Selection(agent=agent, setting=setting), **{name: step})
            )._replace(is_thin=len(own) < _FEWEST_FOR_A_LINE)
            for step, own in sorted(cells[agent, setting].items())
        ]
        for agent in by_size(scores.agents)
        for setting in by_size(scores.settings)
        if (agent, setting) in cells
    }
    if all(sum(not point.is_thin for point in points) < 2 for points in series.values()):
        return
    steps = sorted({int(point.label) for points in series.values() for point in points})
    note = (
        "The cases can differ from point to point, so a slope may come from easier or harder ones."
    )
    if any(point.is_thin for points in series.values() for point in points):
        note += f" A hollow point has under {_FEWEST_FOR_A_LINE} scores, and the line skips it."
    yield from _lines(f"by-{name}", f"Score by {words}", note, series, list(map(str, steps)))


def _by_amount(scores: ScoreTable) -> Iterator[Chart]:
    """A chart for each family of settings such as `interleaved@32k`, starting at the baseline."""
    families: dict[str, dict[str, str]] = defaultdict(dict)
    for setting in scores.settings:
        family, _, amount = setting.partition("@")
        if amount[:1].isdigit():
            families[family][setting] = amount
    for family, amounts in families.items():
        steps = {scores.baseline: scores.baseline}
        steps |= {setting: amounts[setting] for setting in by_size(amounts)}
        series = {agent: _on_the_same_cases(scores, agent, steps) for agent in scores.agents}
        title = f"Score by {_AMOUNTS.get(family, f'amount of {family}')}"
        drawn = {agent: points for agent, points in series.items() if len(points) > 1}
        note = "Every point counts the same cases." + _left_out(scores, steps)
        if lacking := [agent for agent in series if agent not in drawn]:
            note += f" Not drawn, for lack of such cases: {', '.join(lacking)}."
        yield from _lines(f"by-{family}", title, note, drawn, [*steps.values()])


def _left_out(scores: ScoreTable, settings: Collection[str]) -> str:
    """A sentence on the cases that lack a score in some of these settings, if there are any."""
    scored = (entry for entry in scores.entries if entry.value is not None)
    cases = collect(((one.agent, one.setting), (one.task, one.pairs_on)) for one in scored)
    tasks: set[str] = set()
    for agent in scores.agents:
        if own := [set(cases[agent, name]) for name in settings if (agent, name) in cases]:
            tasks |= {task for task, _ in set.union(*own) - set.intersection(*own)}
    if not tasks:
        return ""
    return (
        f" That leaves out the cases of {some_of(sorted(tasks))} that have no score at some "
        "point, so these figures can differ from those in the summary."
    )


def _on_the_same_cases(scores: ScoreTable, agent: str, steps: Mapping[str, str]) -> list[Point]:
    scored = []
    for setting, label in steps.items():
        wanted = Selection(agent=agent, setting=setting)
        if entries := [entry for entry in scores.select(wanted) if entry.value is not None]:
            scored.append((label, entries, wanted))
    units = [{(entry.task, entry.pairs_on) for entry in entries} for _, entries, _ in scored]
    shared = set.intersection(*units) if units else set()
    return [
        _mean(label, [entry for entry in entries if (entry.task, entry.pairs_on) in shared], wanted)
        for label, entries, wanted in scored
        if shared
    ]


def _lines(
    name: str, title: str, note: str, series: Mapping[str, Sequence[Point]], steps: Sequence[str]
) -> Iterator[Chart]:
    shown = dict(list(series.items())[:_MOST_SERIES])
    if len(shown) < len(series):
        note += f" The first {len(shown)} of {len(series)} lines are drawn."
    if shown:
        yield Chart(name, title, note, partial(forms.lines, title, shown, steps))


def _policies(snapshot: RunSnapshot) -> Iterator[Chart]:
    tables = (analysis.table for analysis in snapshot.summary.analyses)
    for table in (table for table in tables if table.name == "policies"):
        rows = [row for row in table.rows if row["gain"] is not None]
        costs = ("cost", "tokens", "seconds")
        measure = next((cost for cost in costs if all(row[cost] is not None for row in rows)), None)
        several = len({row["setting"] for row in rows}) > 1
        points = [
            Point(
                row["policy"] + f" · {row['setting']}" * several,
                row["gain"],
                row["gain_interval"][0],
                row["gain_interval"][1],
                Selection(agent=f"{row['model']}+{row['policy']}", setting=row["setting"]),
                across=row[measure],
            )
            for row in rows
            if measure
        ]
        if points:
            across = f"Change in {measure} for each conversation"
            note = (
                f"The points that each policy gains over showing {rows[0]['model']} the whole "
                "history. Higher is better, and further left is cheaper."
            )
            title = "Policies: gain against cost"
            yield Chart("policies", title, note, partial(forms.scatter, title, points, across))
