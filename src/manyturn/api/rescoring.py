"""What a rescore may change: how replies are graded, and nothing that shaped them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from manyturn.api.configure import Setup, configure, for_grading
from manyturn.core.config import OF_THE_LAUNCH, Config
from manyturn.core.errors import InputError
from manyturn.engine.imports import is_imported
from manyturn.files.shapes import fold, normalise
from manyturn.store import database
from manyturn.store.reader import Reader
from manyturn.suites.registry import find_suite

_MAY_CHANGE = (
    "rules",
    "data",
    "helper",
    "helpers",
    "base_url",
    "options",
    "plugins",
    *OF_THE_LAUNCH,
)


def for_rescoring(folder: Path, options: Mapping[str, Any]) -> Setup:
    if other := [name for name in options if name not in _MAY_CHANGE]:
        raise InputError(f"A rescore cannot change {other[0]!r}, only {', '.join(_MAY_CHANGE)}.")
    with database.reading(folder) as connection:
        store = Reader(connection)
        config, imported = store.config(), is_imported(store)
    configure(folder, {"plugins": options.get("plugins")})  # One may hold the suite itself.
    suite = find_suite(config.suite)
    changes = {name: value for name, value in options.items() if value is not None}
    if changes.get("data") and not imported:
        raise InputError(f"{folder} holds its own cases, so a rescore needs no --data. Drop it.")
    for name in changes.get("options") or {}:
        if fold(name) not in suite.free_options:
            raise InputError(f"A rescore cannot change the option {name!r}. Start a new run.")
    if clash := set(changes.get("helpers") or {}) & set(suite.playing_roles):
        raise InputError(f"A rescore cannot change the helper {clash.pop()!r}, which only plays.")
    # The new helper and address are for the grading roles alone.
    base_url, helper = changes.pop("base_url", None), changes.pop("helper", None)
    named = {role: helper for role in suite.grading_roles if helper} | changes.get("helpers", {})
    panels = normalise({"helpers": named}, Config)["helpers"]
    changes["helpers"] = {
        role: [_at(base_url, it) for it in panel] for role, panel in panels.items()
    }
    return for_grading(folder, changes)


def _at(base_url: str | None, model: str | dict[str, Any]) -> dict[str, Any]:
    return {"base_url": base_url} | ({"name": model} if isinstance(model, str) else model)
