"""Variables, which make many scenarios of one."""

import itertools
import math
import re
from collections.abc import Mapping
from typing import Annotated, Any

from msgspec import Meta

from manyturn.core.errors import suggest
from manyturn.core.text import shorten
from manyturn.files.shapes import Place, normalise_key
from manyturn.graders.checks.registry import PATTERNS

MOST_VARIANTS = 1000

Values = Mapping[str, str]
Lists = dict[str, Annotated[list[str], Meta(min_length=1)]]

_CHECKS = frozenset(("expect", "every_turn", "overall"))
_PLACEHOLDER = re.compile(r"\{\{ *([^\W\d][\w-]*) *\}\}")


def variants(written: Any, at: Place) -> dict[str, Values]:
    """Each set of values, by what it adds to the id.

    A mapping of lists gives every combination, and a list of mappings gives those of each.
    """
    groups = [place.convert(group, Lists) for group, place in at.items(written)]
    total = sum(math.prod(map(len, group.values())) for group in groups)
    if total > MOST_VARIANTS:
        raise at.error(f"that is {total:,} variants, and the limit is {MOST_VARIANTS:,}. Split it.")
    rows = [
        dict(zip(group, values, strict=True))
        for group in groups
        for values in itertools.product(*group.values())
    ]
    if not any(rows):
        return {"": {}}
    labels = [shorten(", ".join(row.values()), 40) for row in rows]
    if len(set(labels)) < len(rows):
        labels = [str(number) for number in range(1, len(rows) + 1)]
    return {f"[{label}]": row for label, row in zip(labels, rows, strict=True)}


def filled(written: Any, values: Values, at: Place) -> Any:
    """In one pass, so that braces in a value stay text. In a pattern, a value matches itself."""
    # With no variables, braces in a message are just text. In a check they are a slip.
    if not values and isinstance(written, str) and _CHECKS.isdisjoint(at.trail):
        return written
    if "{{" not in repr(written):
        return written
    if isinstance(written, dict):
        return {key: filled(it, values, at / normalise_key(key)) for key, it in written.items()}
    if isinstance(written, list):
        return [filled(item, values, place) for item, place in at.items(written)]
    if not isinstance(written, str):
        return written

    def value(found: re.Match[str]) -> str:
        if found[1] not in values:
            cure = suggest(found[1], values) if values else "Add it under `variables`."
            raise at.error(f"there is no variable {found[1]!r}. {cure}")
        in_pattern = any(step in PATTERNS for step in at.trail[-2:])
        return re.escape(values[found[1]]) if in_pattern else values[found[1]]

    return _PLACEHOLDER.sub(value, written) if _PLACEHOLDER.search(written) else written
