"""The forms that charts take: rows of intervals, lines, a scatter, and a timeline of tests."""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from manyturn.core.table import Style
from manyturn.core.text import shorten
from manyturn.core.tokens import count_tokens
from manyturn.report.blocks import cell
from manyturn.report.charts.canvas import LETTER, WIDTH, Axis, Canvas, round_axis, series_tone
from manyturn.report.reading import ConversationView
from manyturn.report.scores import Selection, verdict_of

Link = Callable[[Selection], str | None]

_ROW = 24
_LONGEST_LABEL = 34
_SHARES = Axis(0, 1, {it / 4: f"{it * 25}%" for it in range(5)})


class Point(NamedTuple):
    label: str
    value: float
    low: float
    high: float
    leads_to: Selection
    tone: str = "s0"
    across: float = 0.0
    """Its place on the other axis, in a scatter."""

    def about(self, style: Style, within: str = "") -> str:
        figures = f"{cell(self.value, style)} ({cell((self.low, self.high), style)})"
        return f"{', '.join(filter(None, (within, self.label)))}: {figures}"


def rows(title: str, groups: Mapping[str, Sequence[Point]], style: Style, link: Link) -> Canvas:
    """A dot and a bar for each point. Several groups each get a heading."""
    points = [it for group in groups.values() for it in group]
    headed = len(groups) > 1
    count = len(points) + len(groups) * headed
    left = 16 + LETTER * max(len(shorten(it.label, _LONGEST_LABEL)) for it in points)
    axis = _SHARES if style == "percent" else _around_zero(points)
    canvas = Canvas(title, axis, Axis(0, 1, {}), (2, 62, 26, left), count * _ROW)
    y = _ROW / 2
    for name, group in groups.items():
        if headed:
            canvas.text(canvas.area, -left, y + 2, shorten(name, 80), "ink", font_weight=600)
            y += _ROW
        for it in group:
            mark = canvas.mark(it.about(style, name * headed), link(it.leads_to))
            low, middle, high = (canvas.at(value, 0)[0] for value in (it.low, it.value, it.high))
            canvas.target(mark, -left, y - _ROW / 2, WIDTH, _ROW)
            canvas.text(mark, -12, y, shorten(it.label, _LONGEST_LABEL), "ink", text_anchor="end")
            canvas.line(mark, [(low, y), (high, y)], it.tone, 3, stroke_opacity=0.45)
            canvas.dot(mark, middle, y, it.tone)
            canvas.text(mark, canvas.width + 58, y, cell(it.value, style), "ink", text_anchor="end")
            y += _ROW
    return canvas


def lines(
    title: str, series: Mapping[str, Sequence[Point]], steps: Sequence[str], link: Link
) -> Canvas:
    """Shares along named steps, each of which is some point's label."""
    sparse = steps[:: 1 + len(steps) // 16]
    across = Axis(0.5, len(steps) + 0.5, {steps.index(it) + 1: it for it in sparse})
    legend = 18 * len(series) * (len(series) > 1)
    canvas = Canvas(title, across, _SHARES, (10, 8, 28 + legend + 6 * bool(legend), 44), 170)
    for number, (name, points) in enumerate(series.items()):
        tone, shift = series_tone(number), 4 * (number - (len(series) - 1) / 2)
        xs = [canvas.at(steps.index(it.label) + 1, 0)[0] + shift for it in points]
        ys = [[canvas.at(1, value)[1] for value in (it.low, it.value, it.high)] for it in points]
        canvas.line(canvas.area, [(x, y[1]) for x, y in zip(xs, ys, strict=True)], tone)
        for it, x, (low, middle, high) in zip(points, xs, ys, strict=True):
            mark = canvas.mark(it.about("percent", name), link(it.leads_to))
            canvas.target(mark, x - 10, middle - 10, 20, 20)
            canvas.line(mark, [(x, low), (x, high)], tone, 2, stroke_opacity=0.35)
            canvas.dot(mark, x, middle, tone, 4)
        if legend:
            y = canvas.height + 40 + 18 * number
            canvas.dot(canvas.area, 4, y, tone, 4)
            canvas.text(canvas.area, 14, y, shorten(name, 76), "ink")
    return canvas


def scatter(title: str, points: Sequence[Point], across: str, link: Link) -> Canvas:
    """Gains in points against a change in per cent. Labels that would meet are moved apart."""
    spread = [0, 0.1, *(it.across for it in points)]
    x = round_axis(min(spread), max(spread), lambda it: cell(it, "change"))
    canvas = Canvas(title, x, _around_zero(points), (10, 110, 44, 44), 190)
    canvas.text(canvas.area, canvas.width / 2, canvas.height + 36, across, text_anchor="middle")
    taken: list[tuple[float, float]] = []
    for it in sorted(points, key=lambda it: -it.value):
        (left, middle), (_, low), (_, high) = (
            canvas.at(it.across, y) for y in (it.value, it.low, it.high)
        )
        about = f"{it.about('points')}, at {cell(it.across, 'change')}"
        mark = canvas.mark(about, link(it.leads_to))
        near = [y + 13 for other, y in taken if abs(other - left) < 100]
        taken.append((left, max([middle, *near])))
        canvas.target(mark, left - 10, middle - 10, 20, 20)
        canvas.line(mark, [(left, low), (left, high)], it.tone, 2, stroke_opacity=0.35)
        canvas.dot(mark, left, middle, it.tone)
        canvas.text(mark, left + 9, taken[-1][1], shorten(it.label, 18), "ink")
    return canvas


def _around_zero(points: Sequence[Point]) -> Axis:
    ends = [-0.05, 0.05, *(end for it in points for end in (it.low, it.high))]
    low, high = min(ends), max(ends)
    step = next(it for it in (0.05, 0.1, 0.25, 0.5) if (high - low) / it <= 6)
    ticks = [n * step for n in range(math.floor(low / step), math.ceil(high / step) + 1)]
    return Axis(ticks[0], ticks[-1], {it: f"{100 * it:+.0f}" if it else "0" for it in ticks})


_TIMELINE_ROW, _WIDTH = 15, 1200
_TONES = {"passed": "good", "failed": "bad", "partial": "mid"}


def timeline(reading: ConversationView, link: Callable[[int, int], str]) -> str:
    """`link` takes a score's place and a turn's number."""
    turns = reading.transcript.turns
    sizes = (count_tokens(it.user) + count_tokens(it.reply) for it in turns)
    offsets = list(itertools.accumulate(sizes, initial=0))
    own = defaultdict(list)
    for at, turn in enumerate(turns):
        own[turn.case].append(at)
    tests = [(own[it.case], place, it) for place, it in enumerate(reading.scores) if own[it.case]]
    left = 12 + LETTER * max((len(shorten(it.case, 32)) for _, _, it in tests), default=0)
    axis = round_axis(0, max(10, offsets[-1]), lambda it: f"{it / 1000:g}k" if it else "0")
    axis = Axis(
        0, max(10, offsets[-1]), {at: it for at, it in axis.ticks.items() if at <= offsets[-1]}
    )
    canvas = Canvas(
        "Timeline", axis, Axis(0, 1, {}), (2, 50, 26, left), _TIMELINE_ROW * len(tests) + 1, _WIDTH
    )
    for row, (indices, place, score) in enumerate(sorted(tests, key=lambda it: it[:2])):
        y, tone = _TIMELINE_ROW * (row + 0.5), _TONES.get(verdict_of(score.value), "muted")
        xs = [canvas.at(offsets[at], 0)[0] for at in indices]
        result = cell(score.value, "share")
        mark = canvas.mark(f"{score.case}: {result}", link(place, indices[0] + 1))
        chosen = place == reading.place
        mark.attrib |= {"aria-current": "true"} if chosen else {}
        canvas.target(mark, -left, y - _TIMELINE_ROW / 2, _WIDTH, _TIMELINE_ROW)
        canvas.text(mark, -10, y, shorten(score.case, 32), "ink", text_anchor="end")
        canvas.line(mark, [(xs[0], y), (xs[-1], y)], tone, 2, stroke_opacity=0.35)
        for at, x in sorted(
            zip(indices, xs, strict=True), key=lambda it: turns[it[0]].kind == "question"
        ):
            asks = turns[at].kind == "question"
            canvas.dot(mark, x, y, tone if asks else "muted", 4.5 if asks else 2.5)
        canvas.text(mark, canvas.width + 46, y, result, tone, text_anchor="end")
    return canvas.svg()
