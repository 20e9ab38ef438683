"""The tests of one long conversation, each as a row along its tokens."""

import itertools
from collections import defaultdict
from collections.abc import Callable

from manyturn.core.text import shorten
from manyturn.core.tokens import count_tokens
from manyturn.report.blocks import cell
from manyturn.report.charts.canvas import LETTER, Axis, Canvas, round_axis
from manyturn.report.reading import Reading
from manyturn.report.scores import verdict_of

_ROW, _WIDTH = 15, 1200
_TONES = {"passed": "good", "failed": "bad", "partial": "mid"}


def timeline(reading: Reading, link: Callable[[int, int], str]) -> str:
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
        "Timeline", axis, Axis(0, 1, {}), (2, 50, 26, left), _ROW * len(tests) + 1, _WIDTH
    )
    for row, (indices, place, score) in enumerate(sorted(tests, key=lambda it: it[:2])):
        y, tone = _ROW * (row + 0.5), _TONES.get(verdict_of(score.value), "muted")
        xs = [canvas.at(offsets[at], 0)[0] for at in indices]
        result = cell(score.value, "share")
        mark = canvas.mark(f"{score.case}: {result}", link(place, indices[0] + 1))
        chosen = place == reading.place
        mark.attrib |= {"aria-current": "true"} if chosen else {}
        canvas.target(mark, -left, y - _ROW / 2, _WIDTH, _ROW)
        canvas.text(mark, -10, y, shorten(score.case, 32), "ink", text_anchor="end")
        canvas.line(mark, [(xs[0], y), (xs[-1], y)], tone, 2, stroke_opacity=0.35)
        for at, x in sorted(
            zip(indices, xs, strict=True), key=lambda it: turns[it[0]].kind == "question"
        ):
            asks = turns[at].kind == "question"
            canvas.dot(mark, x, y, tone if asks else "muted", 4.5 if asks else 2.5)
        canvas.text(mark, canvas.width + 46, y, result, tone, text_anchor="end")
    return canvas.svg()
