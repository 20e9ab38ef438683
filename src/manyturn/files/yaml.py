"""YAML documents, with their lines, and with scalars kept as they were typed."""

import contextlib
from pathlib import Path
from typing import Any

import yaml

from manyturn.core.text import shorten, well_formed
from manyturn.files.records import TOO_DEEP
from manyturn.files.shapes import Origin, Trail, Unquoted, normalise_key
from manyturn.files.text import MAX_DEPTH, read_text

MAX_BYTES = 8 * 2**20
MAX_VALUES = 200_000
_TOO_MANY = f"it expands to over {MAX_VALUES:,} values, the limit."


def read_yaml(path: Path) -> tuple[Any, Origin]:
    text = read_text(path, MAX_BYTES)
    builder = _Builder(path)
    try:
        _check_limits(text, path)
        node = yaml.compose(text, yaml.BaseLoader)
        value = None if node is None else builder.build(node, ())
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        raise Origin(path, mark.line + 1 if mark else None).error(
            f"not valid YAML ({error.problem}). "
            "Indent with spaces, and quote text that holds ':', '#' or a leading bracket."
        ) from None
    except yaml.YAMLError:
        raise Origin(path).error("it holds a control character. Remove it.") from None
    except RecursionError:
        raise Origin(path).error(TOO_DEEP) from None
    return value, Origin(path, lines=builder.lines)


def _check_limits(text: str, path: Path) -> None:
    """Refuses an oversize file before the slow parser reads it.

    libyaml is many times as fast, but it rejects an emoji that is escaped as in JSON. So it
    only counts, and leaves errors of syntax to the parser that is written in Python.
    """
    values = 0.0
    weights = [1.0]  # Of a node in each open collection. A key and its value count 1 together.
    with contextlib.suppress(yaml.YAMLError):
        for event in yaml.parse(text, yaml.CBaseLoader):
            if isinstance(event, yaml.CollectionEndEvent):
                weights.pop()
            elif isinstance(event, yaml.NodeEvent):
                values += weights[-1]
            if isinstance(event, yaml.CollectionStartEvent):
                weights.append(0.5 if isinstance(event, yaml.MappingStartEvent) else 1.0)
            if len(weights) > MAX_DEPTH + 2:
                raise RecursionError
            if values > MAX_VALUES and event.start_mark:
                raise Origin(path, event.start_mark.line + 1).error(_TOO_MANY)


def _lacks_colon(key: yaml.Node, value: yaml.Node) -> bool:
    text = key.end_mark.buffer or ""
    return ":" not in text[key.end_mark.pointer : value.start_mark.pointer]


class _Builder:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._values = 0
        self.lines: dict[Trail, int] = {}

    def build(self, node: yaml.Node, trail: Trail) -> Any:
        self.lines.setdefault(trail, node.start_mark.line + 1)
        self._values += 1
        if len(trail) > MAX_DEPTH:
            raise RecursionError
        if self._values > MAX_VALUES:
            raise self._error(node, _TOO_MANY)
        if isinstance(node, yaml.SequenceNode):
            return [self.build(item, (*trail, index)) for index, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, trail)
        quoted = isinstance(node, yaml.ScalarNode) and node.style
        return well_formed(node.value) if quoted else Unquoted(node.value)

    def _mapping(self, node: yaml.MappingNode, trail: Trail) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self._error(key, "a key must be plain text. Quote text that holds braces.")
            if own and node.flow_style and _lacks_colon(key, value):
                raise self._error(
                    key,
                    f"within braces a comma ends a value, so {shorten(key.value, 60)!r} is cut off "
                    "from the text before it. Put the whole text in quotes.",
                )
            if key.value == "<<":
                merged |= self._merged(value, trail)
            elif key.value in own:
                raise self._error(key, f"the key {key.value!r} appears twice. Remove one.")
            else:
                self.lines[*trail, normalise_key(key.value)] = key.start_mark.line + 1
                own[key.value] = self.build(value, (*trail, normalise_key(key.value)))
        return merged | own

    def _merged(self, node: yaml.Node, trail: Trail) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        for source in node.value if isinstance(node, yaml.SequenceNode) else [node]:
            if not isinstance(source, yaml.MappingNode):
                raise self._error(source, "'<<' takes an alias of a mapping, such as *defaults.")
            merged = self.build(source, trail) | merged
        return merged

    def _error(self, node: yaml.Node, problem: str) -> Exception:
        return Origin(self._path, node.start_mark.line + 1).error(problem)
