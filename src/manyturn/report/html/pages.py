"""The HTML report, the overview that it shares with the viewer, and safe Markdown rendering."""

import html
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from importlib import resources
from itertools import islice
from typing import Any, NamedTuple

import jinja2
from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name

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
from manyturn.report.method import outline_method
from manyturn.report.outline import glossary, outline
from manyturn.report.reading import read
from manyturn.report.review import outline_review
from manyturn.report.scores import ScoreTable, Selection, verdict_of
from manyturn.report.shrink import outline_shrunk
from manyturn.report.snapshot import RunSnapshot
from manyturn.store.reader import Entry, Reader

_SAMPLES = 5
_GRID_CASES, _GRID_REPEATS, _GRIDS = 50, 20, 20
_LONGEST_RENDERED, _LONGEST_COLOURED = 100_000, 10_000
_COLOURED = "python py sql json javascript js typescript ts bash sh yaml java c cpp go rust".split()
_BARE_CODE = re.compile(r'\s*(?:\{\s*"|\[\s*[{"]|\[\w+[\w.]*\(|def \w+\(|SELECT )')
# Markdown would take the signs of 2*3*4, x**2 and __init__ for emphasis, and so change them.
_SIGNS = re.compile(r"(?<=[\w)])(?:\*(?=[\w($.])|\*\*(?=[\d(]))|\b__[a-z]+__\b")
_HIDE, _RESTORE = str.maketrans("*_", "\x01\x02"), str.maketrans("\x01\x02", "*_")
_TAG, _DIGITS = re.compile(r'<li value="(\d+)">|<[^>]*>'), re.compile(r"\d+")
_CODE = re.compile(r"(?<!`)`([^`\n]+)`(?!`)")
_PLAIN = Markup('<p class="plain">{}</p>')


def markdown(text: str) -> Markup:
    """Markdown as HTML that can run and load nothing. Tags, links and images stay as text."""
    shown = printable(text)
    if len(shown) > _LONGEST_RENDERED:
        return _PLAIN.format(shown)
    if _BARE_CODE.match(shown) and "```" not in shown:  # Markdown would drop its indentation.
        return Markup("<pre>{}</pre>").format(shown)
    guarded = _SIGNS.sub(lambda sign: sign[0].translate(_HIDE), shown)
    rendered = _PARSER.render(guarded).translate(_RESTORE)
    visible = html.unescape(_TAG.sub(lambda tag: f"{tag[1]}. " if tag[1] else "", rendered))
    # A table drops the cells that it has no heading for, and a fence the words on its line.
    is_faithful = _DIGITS.findall(visible) == _DIGITS.findall(shown)
    return Markup(rendered) if is_faithful else _PLAIN.format(shown)


def with_code(text: str) -> Markup:
    """Plain text in which `this` is shown as code."""
    return Markup(_CODE.sub(r"<code>\1</code>", html.escape(printable(text))))


def fold_middle(text: str, kept: int) -> tuple[str, str, str]:
    """A text's start, middle and end, cut between words. A short text is all start."""
    if len(text) < 3 * kept:
        return text, "", ""
    cuts = ((text.rfind(" ", at - 40, at), at) for at in (kept, len(text) - kept // 2))
    start, end = (space + 1 or at for space, at in cuts)
    return text[:start], text[start:end], text[end:]


def _coloured(code: str, language: str, attributes: str) -> str:
    if language.lower() not in _COLOURED or len(code) > _LONGEST_COLOURED:
        return ""
    lexer = get_lexer_by_name(language)
    return highlight(code.translate(_RESTORE), lexer, HtmlFormatter(nowrap=True, classprefix="c-"))


def _tag(text: str) -> Callable[..., str]:
    return lambda *_: text


def _item(renderer: Any, tokens: Sequence[Token], at: int, *_: Any) -> str:
    """A list item's tag, with the number that was written, so that a browser cannot renumber it."""
    return f'<li value="{tokens[at].info}">' if tokens[at].info else "<li>"


_PARSER = (
    MarkdownIt("commonmark", {"html": False, "breaks": True, "highlight": _coloured})
    .enable("table")
    # Escapes and entities stay too, since a backslash is more often LaTeX's or a path's.
    .disable(["link", "image", "autolink", "reference", "entity", "escape", "lheading", "code"])
)
# A reply's headings are not the page's, and a cell's alignment would be an inline style.
for _rule, _text in {
    "heading_open": '<p class="heading">',
    "heading_close": "</p>",
    "th_open": "<th>",
    "td_open": "<td>",
}.items():
    _PARSER.add_render_rule(_rule, _tag(_text))
_PARSER.add_render_rule("list_item_open", _item)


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
        [
            read(snapshot, store, side.job, side.place)
            for side in (entry, scores.twin(entry))
            if side
        ]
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
