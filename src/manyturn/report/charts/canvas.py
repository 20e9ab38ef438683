"""A plot area with leather's scales and axes, and marks that can be links."""

import textwrap
import xml.etree.ElementTree as ET
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import leather

from manyturn.core.text import printable

WIDTH, NARROW = 560, 320
"""A chart is drawn at each width, since labels would be too small to read if it were shrunk."""
LETTER = 7.0
"""The approximate width of one letter of a label."""
_LINE = 18

_SERIES_COLOURS = ("#2563eb", "#c2410c", "#0f7b5f", "#9333ea", "#a16207", "#0e7490")
# Colours are attributes, so an SVG file needs no style sheet. A page overrides them by class.
_TONES = {
    "ink": "#1c2430",
    "muted": "#5c6675",
    "grid": "#e4e7ec",
    "zero": "#98a1ae",
    "good": "#0f7b5f",
    "bad": "#c2410c",
    "mid": "#a16207",
    **{f"s{number}": colour for number, colour in enumerate(_SERIES_COLOURS)},
}


class Axis(NamedTuple):
    low: float
    high: float
    ticks: Mapping[float, str]


def series_tone(number: int) -> str:
    return f"s{number % len(_SERIES_COLOURS)}"


def round_axis(low: float, high: float, format_tick: Callable[[float], str]) -> Axis:
    """An axis that covers `low` to `high`, and starts and ends on round ticks."""
    ticks = [float(tick) for tick in leather.Linear(_exact(low), _exact(high)).ticks()]
    step = ticks[1] - ticks[0]
    ticks = [ticks[0] - step] * (ticks[0] > low) + ticks + [ticks[-1] + step] * (ticks[-1] < high)
    return Axis(ticks[0], ticks[-1], {tick: format_tick(tick) for tick in ticks})


class Canvas:
    def __init__(
        self,
        title: str,
        x: Axis,
        y: Axis,
        margins: tuple[float, float, float, float],
        height: float,
        width: float = WIDTH,
    ) -> None:
        """`margins` go clockwise from the top, and `height` is the plot area's."""
        top, right, bottom, left = margins
        self.width, self.height, self.left = width - left - right, height, left
        self._scales = [leather.Linear(_exact(axis.low), _exact(axis.high)) for axis in (x, y)]
        self._extent = (width, round(top + height + bottom))
        self._root = _add(
            None,
            "svg",
            xmlns="http://www.w3.org/2000/svg",
            viewBox="0 0 {} {}".format(*self._extent),
            role="group",
            aria_label=title,
            font_family="system-ui, Helvetica, Arial, sans-serif",
            font_size=12,
        )
        self.area = _add(self._root, "g", transform=f"translate({left:.0f} {top:.0f})")
        for axis, scale, side in zip((x, y), self._scales, ("bottom", "left"), strict=True):
            if axis.ticks:
                self._draw_axis(axis, scale, side)

    def at(self, x: float, y: float) -> tuple[float, float]:
        across, down = self._scales
        return (
            float(across.project(_exact(x), 0, _exact(self.width))),
            float(down.project(_exact(y), _exact(self.height), 0)),
        )

    def mark(self, about: str, link: str | None) -> ET.Element:
        """A group for one datum's shapes, which a screen reader hears as `about`."""
        naming = {"href": link} if link else {"role": "img"}
        group = _add(self.area, "a" if link else "g", aria_label=about, **naming)
        _add(group, "title").text = printable(about)
        return group

    def text(
        self, on: ET.Element, x: float, y: float, text: str, tone: str = "muted", **rest: Any
    ) -> None:
        label = _add(on, "text", x=x, y=y, dy="0.35em", **_paint("fill", tone), **rest)
        label.text = printable(text)

    def line(
        self,
        on: ET.Element,
        points: Sequence[tuple[float, float]],
        tone: str,
        width: float = 2,
        **rest: Any,
    ) -> None:
        path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
        stroke = {"stroke_width": width, "stroke_linecap": "round", "stroke_linejoin": "round"}
        _add(on, "polyline", points=path, fill="none", **stroke, **_paint("stroke", tone), **rest)

    def dot(self, on: ET.Element, x: float, y: float, tone: str, radius: float = 4.5) -> None:
        _add(on, "circle", cx=x, cy=y, r=radius, **_paint("fill", tone))

    def ring(self, on: ET.Element, x: float, y: float, tone: str, radius: float) -> None:
        outline = {"fill": "none", "stroke_width": 1.5, **_paint("stroke", tone)}
        _add(on, "circle", cx=x, cy=y, r=radius, **outline)

    def target(self, on: ET.Element, x: float, y: float, width: float, height: float) -> None:
        """Adds an invisible rectangle, so that a small mark is easy to point at."""
        unseen = {"rx": 4, "fill_opacity": 0, "class": "target"}
        _add(on, "rect", x=x, y=y, width=width, height=height, **unseen)

    def caption(self, title: str, note: str) -> None:
        """Adds the title and note above the plot, for an SVG file. A page has its own headings."""
        width, height = self._extent
        lines = [(line, 600) for line in textwrap.wrap(title, int(width / LETTER))]
        lines += [(line, 400) for line in textwrap.wrap(note, int(width / LETTER))]
        top = _LINE * (len(lines) + 1)
        self._root.set("viewBox", f"{-_LINE / 2} {-top} {width + _LINE} {top + height}")
        for number, (line, weight) in enumerate(lines, 1):
            self.text(self._root, 0, _LINE * (number - 0.3) - top, line, "ink", font_weight=weight)

    def svg(self) -> str:
        return ET.tostring(self._root, encoding="unicode")

    def _draw_axis(self, axis: Axis, scale: Any, side: str) -> None:
        labels = {_exact(value): label for value, label in axis.ticks.items()}
        drawn = leather.Axis(list(labels), lambda value, *_: printable(labels[value]))
        group = drawn.to_svg(_exact(self.width), _exact(self.height), scale, side)
        group.set("aria-hidden", "true")
        for line in group.iter("line"):
            is_zero = line.get("stroke") == leather.theme.zero_color
            line.attrib |= _paint("stroke", "zero" if is_zero else "grid")
        for text in group.iter("text"):
            placing = {name: value for name, value in text.attrib.items() if "font" not in name}
            text.attrib = placing | _paint("fill", "muted")
        self.area.append(group)


def _paint(part: str, tone: str) -> dict[str, Any]:
    return {part: _TONES[tone], "class": f"{part}-{tone}"}


def _add(parent: ET.Element | None, tag: str, **attributes: Any) -> ET.Element:
    texts = {name.replace("_", "-"): _as_text(value) for name, value in attributes.items()}
    return ET.Element(tag, texts) if parent is None else ET.SubElement(parent, tag, texts)


def _as_text(value: object) -> str:
    return f"{value:.2f}" if isinstance(value, float) else printable(str(value))


def _exact(value: float) -> Decimal:
    return Decimal(f"{value:.4f}")
