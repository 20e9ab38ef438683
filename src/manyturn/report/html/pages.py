"""The HTML report, and the templates and overview that it shares with the viewer."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from importlib import resources
from itertools import islice
from typing import Any, NamedTuple

import jinja2
from markupsafe import Markup

from manyturn.core.table import Table, collect
from manyturn.core.text import count, dollars, printable, shorten
from manyturn.core.tokens import by_size
from manyturn.environments.state import decode_changes, show_value
from manyturn.report.blocks import Block, cell
from manyturn.report.charts.canvas import NARROW, WIDTH, Canvas
from manyturn.report.charts.forms import Link
from manyturn.report.charts.overview import Chart, charts, diagnosis_chart
from manyturn.report.comparison.changes import tally
from manyturn.report.diagnosis import Wording, outline_finding, outline_recurrence
from manyturn.report.fix import outline_fix
from manyturn.report.html.markup import fold_middle, markdown, with_code
from manyturn.report.method import outline_method
from manyturn.report.outline import glossary, outline
from manyturn.report.phrases import at_turn
from manyturn.report.reading import read
from manyturn.report.review import outline_review
from manyturn.report.scores import ScoreTable, Selection, verdict_of
from manyturn.report.shrink import outline_shrunk
from manyturn.report.snapshot import RunSnapshot
from manyturn.store.reader import Entry, Reader

_SAMPLES = 5
_GRID_CASES, _GRID_REPEATS, _GRIDS = 50, 20, 20


class Figure(NamedTuple):
    chart: Chart
    svg: Markup


class Grid(NamedTuple):
    """One task, with a column for each case and a row for each agent, setting and repeat."""

    task: str
    cases: int
    repeats: int
    rows: dict[str, list[list[Entry | None]]]


def templates(*packages: str) -> jinja2.Environment:
    loaders = [jinja2.PackageLoader(package) for package in (*packages, __package__)]
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: (
            value if isinstance(value, Markup) or not isinstance(value, str) else printable(value)
        ),
    )
    environment.filters |= {
        "at_turn": at_turn,
        "by_size": by_size,
        "cell": cell,
        "changes": decode_changes,
        "count": count,
        "dollars": dollars,
        "fold_middle": fold_middle,
        "kind": lambda block: type(block).__name__,
        "markdown": markdown,
        "minute": lambda time: f"{time[:10]} {time[11:16]} UTC",
        "shorten": shorten,
        "state_value": show_value,
        "tally": tally,
        "verdict": verdict_of,
        "with_code": with_code,
    }
    return environment


def style_sheet() -> str:
    return resources.files(__package__).joinpath("style.css").read_text("utf-8")


def at_both_widths(draw: Callable[[int], Canvas]) -> Markup:
    """A chart for a wide column and for a narrow one. The style sheet shows the one that fits."""
    wide, narrow = (Markup(draw(width).svg()) for width in (WIDTH, NARROW))
    return Markup('<div class="wide">{}</div><div class="slim">{}</div>').format(wide, narrow)


def overview(snapshot: RunSnapshot, link: Link) -> dict[str, Any]:
    """The values for the template `overview.html`, except those that depend on human labels."""

    def drawn(chart: Chart | None) -> Figure | None:
        return chart and Figure(chart, at_both_widths(partial(chart.draw, link)))

    folder, wording = str(snapshot.folder), Wording(snapshot.description, snapshot.summary.baseline)
    findings = []
    for finding in snapshot.diagnosis.findings if snapshot.diagnosis else ():
        text = [
            block
            for block in outline_finding(finding, folder, wording)
            if not isinstance(block, Table)
        ]
        misses = [pair for pair in snapshot.misses.items() if pair[0].agent == finding.agent]
        misses.sort(key=lambda pair: pair[1].cause != finding.cause)
        findings.append((text, drawn(diagnosis_chart(finding)), misses))
    return {
        "snapshot": snapshot,
        "glossary": list(glossary(snapshot.summary)),
        "figures": list(map(drawn, charts(snapshot))),
        "findings": findings,
        "sections": _sections(snapshot),
        "grids": list(islice(_grids(snapshot.scores), _GRIDS)),
        "tables": list(outline(snapshot.summary, reviewed=False)),
        "method": list(outline_method(snapshot)),
    }


def _sections(snapshot: RunSnapshot) -> dict[str, list[list[Block]]]:
    """What other commands found, as a card for each outline. An empty section is left out."""
    recurrence = snapshot.diagnosis.recurrence if snapshot.diagnosis else []
    sections: dict[str, Iterable[Iterable[Block]]] = {
        "Failures played again": map(outline_recurrence, recurrence),
        "Shrunk conversations": map(outline_shrunk, snapshot.shrunk),
        "Fixes": map(outline_fix, snapshot.fixes),
    }
    return {
        title: cards for title, outlines in sections.items() if (cards := [*map(list, outlines)])
    }


def to_html(snapshot: RunSnapshot, store: Reader) -> str:
    """The report as one HTML file that opens offline and has no script."""
    scores, review = snapshot.scores, snapshot.summary.review
    samples = [
        [read(store, side.job, side.place) for side in (entry, scores.twin(entry)) if side]
        for entry in _sample_failures(scores)
    ]
    template = templates().get_template("report.html")
    return template.render(
        **overview(snapshot, lambda selection: None),
        review=list(outline_review(review)) if review else [],
        samples=samples,
        style=Markup(style_sheet()),
        links=None,
    )


def _sample_failures(scores: ScoreTable) -> Sequence[Entry]:
    """A few failures, evenly spaced so that they are neither the worst nor all of one task."""
    lost = scores.select(Selection(outcome="lost"))
    failed = lost or scores.select(Selection(outcome="failed"))
    return failed[:: max(1, len(failed) // _SAMPLES)][:_SAMPLES]


def _grids(scores: ScoreTable) -> Iterator[Grid]:
    """Where tasks or cases will be left out, those with a failure come first."""
    failures = [entry for entry in scores.entries if entry.value is not None and entry.value < 1]
    failing = collect((entry.task, entry.pairs_on) for entry in failures)
    tasks = list(scores.tasks)
    if len(tasks) > _GRIDS:
        tasks.sort(key=lambda task: task not in failing)
    for task in tasks:
        entries = scores.select(Selection(task=task))
        cases = list(dict.fromkeys(entry.pairs_on for entry in entries))
        if len(cases) > _GRID_CASES:
            cases = list(dict.fromkeys([*failing.get(task, ()), *cases]))
        cells = {
            (entry.agent, entry.setting, entry.repeat, entry.pairs_on): entry for entry in entries
        }
        repeats = collect(((entry.agent, entry.setting), entry.repeat) for entry in entries)
        rows = {
            scores.name_of(agent, setting): [
                [cells.get((agent, setting, repeat, case)) for case in cases[:_GRID_CASES]]
                for repeat in range(1, min(max(repeats[agent, setting]), _GRID_REPEATS) + 1)
            ]
            for agent in by_size(scores.agents)
            for setting in by_size(scores.settings)
            if (agent, setting) in repeats
        }
        yield Grid(task, len(cases), max(entry.repeat for entry in entries), rows)
