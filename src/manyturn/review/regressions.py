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
    """It ends on the last judged turn. Turns that have no bearing on that become filler."""
    *earlier, last = transcript.turns[: max(focus.judged) + 1]
    turns: list[dict[str, Any]] = [
        {"user": it.user}
        if it.kind != "filler" and last.case in (None, it.case)
        else {"user": it.user, "kind": "filler", "gold": it.reply or "OK."}
        for it in earlier
    ]
    turns.append({"user": last.user, "expect": list(expect)})
    tools = [
        {
            "name": it.name,
            "description": it.description,
            "parameters": it.schema(),
            "result": it.result,
        }
        for it in focus.tools
    ]
    stem = f"{re.sub(r'[^A-Za-z0-9]+', '-', name).strip('-')[:60]}-{digest(turns).hex()[:6]}"
    fields = {"id": stem, "system": transcript.system, "tools": tools, "turns": turns}
    record = {key: value for key, value in fields.items() if value}
    to_scenarios(record, Place(Origin()))
    path = folder / FOLDER / f"{stem}.yaml"
    if not path.exists():  # It may have been edited since.
        text = yaml.safe_dump(
            {"scenarios": [record]}, allow_unicode=True, sort_keys=False, width=100
        )
        write_text(path, text)
    return path
