"""The kinds of chart: rows of intervals, lines, a scatter, and a timeline of tests."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from manyturn.core.table import Style, collect
from manyturn.core.text import shorten
from manyturn.core.tokens import count_tokens
from manyturn.report.blocks import cell
from manyturn.report.charts.canvas import (
    LETTER,
    NARROW,
    WIDTH,
    Axis,
    Canvas,
    round_axis,
    series_tone,
)
from manyturn.report.reading import ConversationView
from manyturn.report.scores import Selection, verdict_of

Link = Callable[[Selection], str | None]

_ROW, _TIMELINE_ROW, _TIMELINE_WIDTH = 24, 15, 1100
_VERDICT_TONES = {"passed": "good", "failed": "bad", "partial": "mid"}
_LONGEST_LABEL = 34
_SHARES = Axis(0, 1, {quarter / 4: f"{quarter * 25}%" for quarter in range(5)})


class ChartSelection(Selection, frozen=True, kw_only=True, omit_defaults=True):
    experiment: str | None = None
    """Only the failures on which a diagnosis played this experiment."""


class Point(NamedTuple):
    label: str
    value: float
    low: float
    high: float
    leads_to: Selection
    tone: str = "s0"
    across: float = 0.0
    """The x value, in a scatter plot."""
    is_thin: bool = False
    """Few scores lie behind it."""

    def about(self, style: Style, within: str = "") -> str:
        figures = f"{cell(self.value, style)} ({cell((self.low, self.high), style)})"
        return f"{', '.join(filter(None, (within, self.label)))}: {figures}"


def rows(
    title: str, groups: Mapping[str, Sequence[Point]], style: Style, link: Link, width: int = WIDTH
) -> Canvas:
    """A row with a dot and a bar for each point, under headings if there are several groups.

    In a narrow chart, each label stands above its bar.
    """
    points = [point for group in groups.values() for point in group]
    headed, stacked = len(groups) > 1, width == NARROW
    row = _ROW * (1.5 if stacked else 1)
    left = 16 + LETTER * max(len(shorten(point.label, _LONGEST_LABEL)) for point in points)
    left, right = (16, 20) if stacked else (left, 62)
    axis = _SHARES if style == "percent" else _around_zero(points)
    height = row * len(points) + _ROW * len(groups) * headed
    canvas = Canvas(title, axis, Axis(0, 1, {}), (2, right, 26, left), height, width)
    top = 0.0
    for name, group in groups.items():
        if headed:
            heading = shorten(name, int(width / LETTER))
            canvas.text(canvas.area, -left, top + _ROW / 2 + 2, heading, "ink", font_weight=600)
            top += _ROW
        for point in group:
            mark = canvas.mark(point.about(style, name * headed), link(point.leads_to))
            low, middle, high = (canvas.at(x, 0)[0] for x in (point.low, point.value, point.high))
            text_y, y = top + _ROW / 2, top + row - (8 if stacked else _ROW / 2)
            canvas.target(mark, -left, top, width, row)
            label, figure = shorten(point.label, _LONGEST_LABEL), cell(point.value, style)
            anchor = "start" if stacked else "end"
            canvas.text(mark, -12, text_y, label, "ink", text_anchor=anchor)
            canvas.line(mark, [(low, y), (high, y)], point.tone, 3, stroke_opacity=0.45)
            canvas.dot(mark, middle, y, point.tone)
            canvas.text(mark, canvas.width + right - 4, text_y, figure, "ink", text_anchor="end")
            top += row
    return canvas


def lines(
    title: str,
    series: Mapping[str, Sequence[Point]],
    steps: Sequence[str],
    link: Link,
    width: int = WIDTH,
) -> Canvas:
    """A line of shares for each series. `steps` are the x axis, and each point's label is one."""
    room = (width - 52) / (LETTER * (1 + max(map(len, steps))))
    sparse = steps[:: math.ceil(len(steps) / max(1, room))]
    places = {step: number for number, step in enumerate(steps, 1)}
    across = Axis(0.5, len(steps) + 0.5, {places[step]: step for step in sparse})
    legend = 18 * len(series) * (len(series) > 1)
    margins = (10, 8, 28 + legend + 6 * bool(legend), 44)
    canvas = Canvas(title, across, _SHARES, margins, 170, width)
    for number, (name, points) in enumerate(series.items()):
        tone, shift = series_tone(number), 4 * (number - (len(series) - 1) / 2)
        xs = [canvas.at(places[point.label], 0)[0] + shift for point in points]
        ys = [canvas.at(1, point.value)[1] for point in points]
        placed = list(zip(points, xs, ys, strict=True))
        canvas.line(canvas.area, [(x, y) for point, x, y in placed if not point.is_thin], tone)
        for point, x, middle in placed:
            low, high = (canvas.at(1, y)[1] for y in (point.low, point.high))
            about = point.about("percent", name) + ", from few scores" * point.is_thin
            mark = canvas.mark(about, link(point.leads_to))
            canvas.target(mark, x - 10, middle - 10, 20, 20)
            canvas.line(mark, [(x, low), (x, high)], tone, 2, stroke_opacity=0.35)
            (canvas.ring if point.is_thin else canvas.dot)(mark, x, middle, tone, 4)
        if legend:
            y = canvas.height + 40 + 18 * number
            canvas.dot(canvas.area, 4, y, tone, 4)
            canvas.text(canvas.area, 14, y, shorten(name, int((width - 58) / LETTER)), "ink")
    return canvas


def scatter(
    title: str, points: Sequence[Point], across: str, link: Link, width: int = WIDTH
) -> Canvas:
    """A plot of gains in points against a change in per cent. Colliding labels are moved apart."""
    spread = [0, 0.1, *(point.across for point in points)]
    x = round_axis(min(spread), max(spread), lambda change: cell(change, "change"))
    x = x._replace(ticks=dict(list(x.ticks.items())[:: 2 if width == NARROW else 1]))
    canvas = Canvas(title, x, _around_zero(points), (10, 110, 44, 44), 190, width)
    canvas.text(canvas.area, width / 2 - 44, canvas.height + 36, across, text_anchor="middle")
    taken: list[tuple[float, float]] = []
    for point in sorted(points, key=lambda point: -point.value):
        left, middle = canvas.at(point.across, point.value)
        low, high = (canvas.at(point.across, y)[1] for y in (point.low, point.high))
        about = f"{point.about('points')}, at {cell(point.across, 'change')}"
        mark = canvas.mark(about, link(point.leads_to))
        near = [y + 13 for other, y in taken if abs(other - left) < 100]
        taken.append((left, max([middle, *near])))
        canvas.target(mark, left - 10, middle - 10, 20, 20)
        canvas.line(mark, [(left, low), (left, high)], point.tone, 2, stroke_opacity=0.35)
        canvas.dot(mark, left, middle, point.tone)
        canvas.text(mark, left + 9, taken[-1][1], shorten(point.label, 18), "ink")
    return canvas


def _around_zero(points: Sequence[Point]) -> Axis:
    ends = [-0.05, 0.05, *(end for point in points for end in (point.low, point.high))]
    low, high = min(ends), max(ends)
    step = next(size for size in (0.05, 0.1, 0.25, 0.5) if (high - low) / size <= 6)
    ticks = [n * step for n in range(math.floor(low / step), math.ceil(high / step) + 1)]
    labels = {tick: f"{100 * tick:+.0f}" if tick else "0" for tick in ticks}
    return Axis(ticks[0], ticks[-1], labels)


def timeline(view: ConversationView, link: Callable[[int, int], str]) -> Callable[[int], Canvas]:
    """A row for each test of a long conversation, along its tokens, to be drawn at some width.

    `link` takes a score's place and a turn's number.
    """
    turns = view.transcript.turns
    sizes = (count_tokens(turn.user) + count_tokens(turn.reply) for turn in turns)
    return partial(_timeline, view, list(itertools.accumulate(sizes, initial=0)), link)


def _timeline(
    view: ConversationView, offsets: Sequence[int], link: Callable[[int, int], str], width: int
) -> Canvas:
    turns, is_narrow = view.transcript.turns, width == NARROW
    width, longest = (NARROW, 22) if is_narrow else (_TIMELINE_WIDTH, 32)
    by_case = collect((turn.case, at) for at, turn in enumerate(turns))
    tests = [
        (by_case[score.case], place, score)
        for place, score in enumerate(view.scores)
        if score.case in by_case
    ]
    left = 12 + LETTER * max((len(shorten(score.case, longest)) for *_, score in tests), default=0)
    end, height = max(10, offsets[-1]), _TIMELINE_ROW * len(tests) + 1
    ticks = round_axis(0, end, lambda tokens: f"{tokens / 1000:g}k" if tokens else "0").ticks
    within = [(at, label) for at, label in ticks.items() if at <= offsets[-1]]
    axis = Axis(0, end, dict(within[:: 2 if is_narrow else 1]))
    canvas = Canvas("Timeline", axis, Axis(0, 1, {}), (2, 46, 26, left), height, width)
    for row, (indices, place, score) in enumerate(sorted(tests, key=lambda test: test[:2])):
        y, tone = _TIMELINE_ROW * (row + 0.5), _VERDICT_TONES.get(verdict_of(score.value), "muted")
        xs = {at: canvas.at(offsets[at], 0)[0] for at in indices}
        result = cell(score.value, "share")
        mark = canvas.mark(f"{score.case}: {result}", link(place, indices[0] + 1))
        mark.attrib |= {"aria-current": "true"} if place == view.place else {}
        canvas.target(mark, -left, y - _TIMELINE_ROW / 2, width, _TIMELINE_ROW)
        canvas.text(mark, -10, y, shorten(score.case, longest), "ink", text_anchor="end")
        canvas.line(mark, [(xs[indices[0]], y), (xs[indices[-1]], y)], tone, 2, stroke_opacity=0.35)
        for at in sorted(indices, key=lambda at: turns[at].kind == "question"):
            asks = turns[at].kind == "question"
            canvas.dot(mark, xs[at], y, tone if asks else "muted", 4.5 if asks else 2.5)
        canvas.text(mark, canvas.width + 44, y, result, tone, text_anchor="end")
    return canvas
