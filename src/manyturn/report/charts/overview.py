"""The charts that a run has something for. The gap comes first."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from msgspec import convert

from manyturn.core.table import Style
from manyturn.core.tokens import parse_size
from manyturn.diagnosis.experiments import AGAIN
from manyturn.diagnosis.findings import Finding
from manyturn.report.charts import forms
from manyturn.report.charts.canvas import Canvas
from manyturn.report.charts.forms import Link, Point
from manyturn.report.figures import Gap, Row
from manyturn.report.scores import ScoreTable, Selection
from manyturn.report.snapshot import RunSnapshot
from manyturn.stats.intervals import clustered, mean_interval
from manyturn.store.reader import Entry

_MOST_SERIES, _FEWEST_FOR_A_POINT = 6, 5
_AMOUNTS = {"gradual": "shard count", "interleaved": "span"}


class Chart(NamedTuple):
    name: str
    title: str
    note: str
    draw: Callable[[Link], Canvas]


def charts(snapshot: RunSnapshot) -> Iterator[Chart]:
    summary, catalog = snapshot.summary, snapshot.catalog
    scored = [row for row in summary.rows if row.mean is not None]
    if gaps := _grouped((it, _gap(it)) for it in summary.gaps):
        note = "In points, paired by case. A bar is a 95% interval, and grey is within noise."
        yield _rows("gaps", f"Gap from {catalog.baseline}", note, gaps, "points")
    yield from _policies(snapshot)
    yield from _by_amount(catalog)
    yield from _along(catalog, "turn", "turn", lambda it: it.unit.turn)
    yield from _along(catalog, "shards", "the case's number of shards", lambda it: it.shards)
    if means := _grouped((it, _score(it, catalog.baseline)) for it in scored):
        yield _rows("scores", "Scores", "A bar is a 95% interval.", means, "percent")
    if spreads := _grouped((it, _spread(it)) for it in scored if it.aptitude is not None):
        note = (
            "A bar runs from a case's worse repeats (10th percentile) to its better ones (90th). "
            "Its right end is aptitude, and its length unreliability."
        )
        yield _rows("reliability", "Aptitude and unreliability", note, spreads, "percent")


def diagnosis_chart(finding: Finding) -> Chart | None:
    lost = Selection(agent=finding.agent, task=finding.task, outcome="lost")
    points = [
        Point(it.change, it.effect, it.low, it.high, lost, "good" if it.cures else "muted")
        for it in finding.experiments
        if it.name != AGAIN and not (it.effect is None or it.low is None or it.high is None)
    ]
    note = f"In points, against {finding.agent}'s failures played again unchanged. Green cures."
    title = f"What cures {finding.task}"
    return _rows("diagnosis", title, note, {"": points}, "points") if points else None


def _rows(
    name: str, title: str, note: str, groups: Mapping[str, Sequence[Point]], style: Style
) -> Chart:
    return Chart(name, title, note, partial(forms.rows, title, groups, style))


def _grouped(points: Iterable[tuple[Row | Gap, Point]]) -> dict[str, list[Point]]:
    """Of agent, setting and task, the last that varies labels the rows. The others head them."""
    placed = [((it.agent, it.setting, it.task), point) for it, point in points]
    varying = [at for at in range(3) if len({place[at] for place, _ in placed}) > 1] or [1]
    groups = defaultdict(list)
    for place, point in placed:
        *heading, label = (place[at] for at in varying)
        groups[" · ".join(heading)].append(point._replace(label=label))
    return groups


def _place(it: Row | Gap) -> Selection:
    return Selection(agent=it.agent, task=it.task, setting=it.setting)


def _gap(gap: Gap) -> Point:
    tone = "bad" if gap.high < 0 else "good" if gap.low > 0 else "muted"
    return Point("", gap.difference, gap.low, gap.high, _place(gap), tone)


def _score(row: Row, baseline: str) -> Point:
    tone = "muted" if row.setting == baseline else "s0"
    return Point("", row.mean or 0, row.low or 0, row.high or 0, _place(row), tone)


def _spread(row: Row) -> Point:
    best = row.aptitude or 0
    return Point("", row.mean or 0, best - (row.unreliability or 0), best, _place(row))


def _mean(label: str, entries: Sequence[Entry], leads_to: Selection) -> Point:
    values = (((it.task, it.unit.cluster), it.value or 0.0) for it in entries)
    return Point(label, *mean_interval(clustered(values)), leads_to)


def _along(
    catalog: ScoreTable, name: str, words: str, step_of: Callable[[Entry], int | None]
) -> Iterator[Chart]:
    cells: dict[tuple[str, str], dict[int, list[Entry]]] = defaultdict(lambda: defaultdict(list))
    for it in catalog.entries:
        plotted = name == "shards" or it.setting != catalog.baseline  # A twin has no turns.
        scored = it.value is not None and "gradual" not in it.setting
        if plotted and scored and (step := step_of(it)):
            cells[it.agent, it.setting][step].append(it)
    series = {
        catalog.name_of(agent, setting): [
            _mean(
                str(step), own, convert({"agent": agent, "setting": setting, name: step}, Selection)
            )
            for step, own in sorted(steps.items())
            if len(own) >= _FEWEST_FOR_A_POINT
        ]
        for (agent, setting), steps in cells.items()
    }
    series = {label: points for label, points in series.items() if len(points) > 1}
    steps = sorted({int(it.label) for points in series.values() for it in points})
    note = "Each point has cases of its own, so a slope may be a change of cases."
    yield from _lines(f"by-{name}", f"Score by {words}", note, series, list(map(str, steps)))


def _by_amount(catalog: ScoreTable) -> Iterator[Chart]:
    """For settings such as `interleaved@32k`, beside the baseline."""
    families = defaultdict(list)
    for setting in catalog.settings:
        family, _, amount = setting.partition("@")
        if amount[:1].isdigit():
            families[family].append(setting)
    for family, settings in families.items():
        settings.sort(key=lambda it: parse_size(it.partition("@")[2]))
        steps = {catalog.baseline: catalog.baseline} | {it: it.partition("@")[2] for it in settings}
        series = {agent: _on_the_same_cases(catalog, agent, steps) for agent in catalog.agents}
        title = f"Score by {_AMOUNTS.get(family, f'amount of {family}')}"
        drawn = {agent: points for agent, points in series.items() if len(points) > 1}
        yield from _lines(
            f"by-{family}", title, "On the cases that every point has.", drawn, [*steps.values()]
        )


def _on_the_same_cases(catalog: ScoreTable, agent: str, steps: Mapping[str, str]) -> list[Point]:
    wanted = {setting: Selection(agent=agent, setting=setting) for setting in steps}
    scored = {
        k: [it for it in catalog.select(v) if it.value is not None] for k, v in wanted.items()
    }
    units = [{(it.task, it.pairs_on) for it in entries} for entries in scored.values() if entries]
    shared = set.intersection(*units) if units else set()
    return [
        _mean(
            steps[setting],
            [it for it in entries if (it.task, it.pairs_on) in shared],
            wanted[setting],
        )
        for setting, entries in scored.items()
        if entries and shared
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
    tables = (it.table for it in snapshot.summary.analyses if it.table.name == "policies")
    for table in tables:
        rows = [row for row in table.rows if row["gain"] is not None]
        costs = ("cost", "tokens", "seconds")
        measure = next((it for it in costs if all(row[it] is not None for row in rows)), None)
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
            note = f"In points over the policy all, for {rows[0]['model']}."
            title = "Policies: gain against cost"
            yield Chart("policies", title, note, partial(forms.scatter, title, points, across))
