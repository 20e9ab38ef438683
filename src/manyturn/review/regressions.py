"""A failed conversation, kept as a scenario that fails until the fault is mended."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from manyturn.core.hashing import digest
from manyturn.core.transcript import Transcript
from manyturn.engine.suite import Focus
from manyturn.files.shapes import Origin, Place
from manyturn.files.text import write_text
from manyturn.suites.scenarios.records import to_scenarios
from manyturn.suites.scenarios.writing import format_scenarios, written_tools, written_turns

FOLDER = "regressions"
CHECKS = ("contains", "number", "equals", "not_contains", "regex", "judge")


def save_regression(
    folder: Path, name: str, transcript: Transcript, focus: Focus, expect: Sequence[dict[str, Any]]
) -> Path:
    """Writes a scenario that ends on the last judged turn. Unrelated turns become filler."""
    turns, tools = written_turns(transcript, focus), written_tools(focus.tools)
    turns[-1]["expect"] = list(expect)
    stem = f"{re.sub(r'[^A-Za-z0-9]+', '-', name).strip('-')[:60]}-{digest(turns).hex()[:6]}"
    fields = {"id": stem, "system": transcript.system, "tools": tools, "turns": turns}
    record = {key: value for key, value in fields.items() if value}
    to_scenarios(record, Place(Origin()))
    path = folder / FOLDER / f"{stem}.yaml"
    if not path.exists():  # It may have been edited since.
        write_text(path, format_scenarios([record], path))
    return path
