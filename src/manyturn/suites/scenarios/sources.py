"""Where a run's scenarios come from: the user's files, or else the probes."""

import contextlib
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from manyturn.core.config import Config
from manyturn.core.errors import InputError, suggest
from manyturn.core.hashing import seeded
from manyturn.engine.suite_calls import select_cases
from manyturn.files import records, tables
from manyturn.files.shapes import Place, normalise_key
from manyturn.files.text import expand
from manyturn.suites.scenarios.probes import PROBES
from manyturn.suites.scenarios.records import raw_value, to_scenarios
from manyturn.suites.scenarios.scenario import ScenarioCase
from manyturn.suites.scenarios.sheets import read_sheet

MOST_SCENARIOS = 50_000
PROBES_PER_TASK = 10

_YAML = (".yaml", ".yml")
_SUFFIXES = (*_YAML, *records.SUFFIXES, *tables.SUFFIXES)
_SMALL_JSON = 2**18
_TOO_MANY = f"that is over {MOST_SCENARIOS:,} scenarios, the limit. Split them."

Found = Iterator[tuple[Any, Place]]


def data_files(data: Iterable[str]) -> list[Path]:
    """The files to read. In a folder, editors' schemas and workbooks' lock files are skipped."""
    return [
        file
        for path in map(Path, data)
        for file in expand(path, _SUFFIXES)
        if file == path or not (file.name.startswith("~$") or file.name.endswith("schema.json"))
    ]


def read_scenarios(config: Config) -> list[ScenarioCase]:
    found: dict[str, tuple[ScenarioCase, Place]] = {}
    for file in dict.fromkeys(data_files(config.data)):
        # Counting first is quicker than validating all that come before the limit.
        listed = list(itertools.islice(_records(file), MOST_SCENARIOS + 1))
        if len(listed) > MOST_SCENARIOS:
            raise listed[-1][1].error(_TOO_MANY)
        for record, at in listed:
            for scenario in to_scenarios(record, at):
                if scenario.id in found:
                    where = found[scenario.id][1]
                    raise at.error(f"the id {scenario.id!r} is also at {where}. Rename one.")
                found[scenario.id] = scenario, at
            if len(found) > MOST_SCENARIOS:
                raise at.error(_TOO_MANY)
    if not found:
        raise InputError(
            f"{', '.join(config.data)} holds no scenario. Write one under `scenarios`."
        )
    return select_cases([scenario for scenario, _ in found.values()], config)


def generate_probes(config: Config, distance: int) -> list[ScenarioCase]:
    numbers = range(1, (config.limit or PROBES_PER_TASK) + 1)
    return [
        scenario
        for task, number in itertools.product(config.tasks or PROBES, numbers)
        for record in [PROBES[task](seeded(config.seed, task, number), distance)]
        for scenario in to_scenarios(record | {"id": f"{task}-{number}", "task": task}, Place())
    ]


def _records(path: Path) -> Found:
    if tables.is_table(path):
        yield from read_sheet(path)
    elif path.name.lower().removesuffix(".gz").endswith(records.SUFFIXES):
        for record, at in _json_documents(path):
            yield from _in_document(record, at)
    else:
        yield from _in_document(*_as_yaml(path))


def _as_yaml(path: Path) -> tuple[Any, Place]:
    from manyturn.files.yaml import read_yaml  # Slow to import.

    document, origin = read_yaml(path)
    return document, Place(origin)


def _json_documents(path: Path) -> Found:
    found = records.each_record(path)
    # JSON's parser forgets where inner values are. YAML's does not, but it is slow.
    is_json = ".json" in map(str.lower, path.suffixes)
    if is_json and path.is_file() and path.stat().st_size <= _SMALL_JSON:
        found = iter(listed := list(found))
        with contextlib.suppress(InputError):
            document, place = _as_yaml(path)
            whole = [record for record, _ in listed]
            return iter([(whole if isinstance(document, list) else whole[0], place)])
    return ((record, Place(origin)) for record, origin in found)


def _in_document(document: Any, at: Place) -> Found:
    """The scenarios of a document, which lists them under `scenarios`, is a list, or is one."""
    if not isinstance(document, dict) or raw_value(document, "turns", "id") is not None:
        return iter(at.items(document))
    for key in document:
        # The others are for editors, and for what YAML's aliases refer to.
        if normalise_key(key) != "scenarios" and not key.startswith(("$schema", "x-")):
            hint = suggest(key, ["scenarios"])
            raise (at / normalise_key(key)).error(f"unknown key {key!r}. {hint}")
    return iter((at / "scenarios").items(raw_value(document, "scenarios")))
