"""Turns chat logs into cases to score as they stand, or into a file of scenarios to play."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from msgspec.structs import asdict, replace

from manyturn.core.config import Options
from manyturn.core.errors import InputError
from manyturn.core.hashing import digest
from manyturn.core.transcript import Transcript
from manyturn.files import records
from manyturn.files.shapes import Place, Unquoted
from manyturn.files.yaml import MAX_BYTES, read_yaml
from manyturn.graders.checks.registry import JUDGE, NamedCheck, read_checks
from manyturn.suites.scenarios.logs import Log
from manyturn.suites.scenarios.records import typed
from manyturn.suites.scenarios.scenario import MULTI, TASK, ScenarioCase, ScenarioStep, StepNotes

_CRITERION = "The reply serves the user's latest message, and honours all that was said before."
_SCOPES = ("every_turn", "overall")


class _Dumper(yaml.SafeDumper):
    """Also quotes text such as 1e3, which PyYAML takes for text and our reader for a number."""

    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        is_misread = tag.endswith(":str") and not isinstance(Unquoted(value).guess(), str)
        return super().represent_scalar(tag, value, "'" if is_misread else style)


class _WrittenChecks(Options, frozen=True, kw_only=True):
    every_turn: Any = None
    overall: Any = None
    strip_reasoning: bool = False


class Checklist(NamedTuple):
    """The checks for every logged conversation."""

    every_turn: tuple[NamedCheck, ...] = (NamedCheck(JUDGE, _CRITERION),)
    overall: tuple[NamedCheck, ...] = ()
    strip_reasoning: bool = False


def read_checklist(path: Path) -> Checklist:
    document, origin = read_yaml(path)
    at = Place(origin)
    strip = at.convert(document, _WrittenChecks).strip_reasoning
    every_turn, overall = (read_checks(typed(document, key), at / key) for key in _SCOPES)
    if every_turn or overall:
        return Checklist(every_turn, overall, strip)
    if not strip:
        raise at.error("it holds no check. List some under `every_turn` or `overall`.")
    return Checklist(strip_reasoning=True)


def as_played(log: Log, checks: Checklist) -> tuple[ScenarioCase, Transcript]:
    log = log.without_reasoning() if checks.strip_reasoning else log
    # A log's own id need not be unique, and a stored case must never stand for other turns.
    unrated = [replace(turn, notes={}, rounds=()) for turn in log.turns]
    name = (
        f"{log.name} {digest(log.system, unrated, (checks.every_turn, checks.overall)).hex()[:8]}"
    )
    steps = tuple(ScenarioStep(user=turn.user, each=checks.every_turn) for turn in log.turns)
    scenario = ScenarioCase(
        id=name, name=name, family=name, task=TASK, steps=steps, overall=checks.overall
    )
    turns = tuple(
        replace(turn, case=name, notes=turn.notes | asdict(StepNotes(n)))
        for n, turn in enumerate(log.turns, 1)
    )
    return scenario, Transcript(setting=MULTI, system=log.system or None, turns=turns)


def write_scenarios(logs: Sequence[Log], checks: Checklist, path: Path) -> None:
    unique = len({log.name for log in logs}) == len(logs)
    written = [
        _record(log, log.name if unique else f"{log.name}-{number}", checks)
        for number, log in enumerate(logs, 1)
    ]
    try:
        text = format_scenarios(written, path)
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another --out.") from None


def _record(log: Log, name: str, checks: Checklist) -> dict[str, Any]:
    log = log.without_reasoning() if checks.strip_reasoning else log
    record: dict[str, Any] = {"id": name, "system": log.system}
    for key, listed in zip(_SCOPES, (checks.every_turn, checks.overall), strict=True):
        record[key] = [{check.name: check.value} for check in listed]
    record["turns"] = [{"user": turn.user, "gold": turn.reply} for turn in log.turns]
    return {key: value for key, value in record.items() if value}


def format_scenarios(written: list[dict[str, Any]], path: Path) -> str:
    if path.suffix.lower() == ".json":
        return json.dumps({"scenarios": written}, ensure_ascii=False, indent=2) + "\n"
    if path.suffix.lower() in records.SUFFIXES:
        return records.format_records(written, path)
    if path.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"Scenarios go into one file, not {path}. End --out in .yaml or .jsonl.")
    document = {"scenarios": written}
    text = yaml.dump(document, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=100)
    if len(text.encode()) > MAX_BYTES:
        raise InputError(f"That is over {MAX_BYTES // 2**20} MiB, the limit for YAML. Use .jsonl.")
    return text
