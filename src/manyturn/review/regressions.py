"""A failed conversation, kept as a scenario that fails until the fault is mended."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from manyturn.core.hashing import digest
from manyturn.core.transcript import Transcript
from manyturn.engine.suite import Focus
from manyturn.files.shapes import Origin, Place
from manyturn.files.text import write_text
from manyturn.suites.scenarios.records import to_scenarios

FOLDER = "regressions"
CHECKS = ("contains", "number", "equals", "not_contains", "regex", "judge")


def save_regression(
    folder: Path, name: str, transcript: Transcript, focus: Focus, expect: Sequence[dict[str, Any]]
) -> Path:
    """Writes a scenario that ends on the last judged turn. Unrelated turns become filler."""
    *earlier, last = transcript.turns[: max(focus.judged) + 1]
    turns: list[dict[str, Any]] = [
        {"user": turn.user}
        if turn.kind != "filler" and last.case in (None, turn.case)
        else {"user": turn.user, "kind": "filler", "gold": turn.reply or "OK."}
        for turn in earlier
    ]
    turns.append({"user": last.user, "expect": list(expect)})
    tools = [
        {
            "name": tool.name,
            "description": tool.description,
            "parameters": tool.schema(),
            "result": tool.result,
        }
        for tool in focus.tools
    ]
    stem = f"{re.sub(r'[^A-Za-z0-9]+', '-', name).strip('-')[:60]}-{digest(turns).hex()[:6]}"
    fields = {"id": stem, "system": transcript.system, "tools": tools, "turns": turns}
    record = {key: value for key, value in fields.items() if value}
    to_scenarios(record, Place(Origin()))
    path = folder / FOLDER / f"{stem}.yaml"
    if not path.exists():  # It may have been edited since.
        document = {"scenarios": [record]}
        write_text(path, yaml.safe_dump(document, allow_unicode=True, sort_keys=False, width=100))
    return path
