"""`manyturn init`"""

import json
import shlex
from importlib.resources import files
from pathlib import Path
from typing import Annotated

from typer import Argument

from manyturn.core.errors import InputError

# Where a file goes, if not under its own name. A packaged test or dotfile would confuse tools.
_PLACES = {
    "workflow.yml": ".github/workflows/manyturn.yml",
    "bot.py.txt": "bot.py",
    "test_bot.py.txt": "test_bot.py",
}


def init(
    folder: Annotated[Path, Argument(metavar="[DIR]", help="Where to write it.")] = Path(),
) -> None:
    """Write a starter folder: a small bot, its scenarios, a run file, a test and a workflow."""
    from manyturn.suites.scenarios.schema import scenario_schema

    starter = files("manyturn.cli") / "starter"
    texts = {
        _PLACES.get(it.name, it.name): it.read_text(encoding="utf-8") for it in starter.iterdir()
    }
    texts["scenarios.schema.json"] = json.dumps(scenario_schema(), indent=2) + "\n"
    if taken := sorted(name for name in texts if (folder / name).exists()):
        raise InputError(
            f"{folder / taken[0]} exists already. Name a new folder: manyturn init evals"
        )
    try:
        for name, text in sorted(texts.items()):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, encoding="utf-8")
            print(f"Wrote {folder / name}")
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Name another.") from None
    print(f"\nTry it: manyturn run {shlex.quote(str(folder / 'run.yaml'))}")
