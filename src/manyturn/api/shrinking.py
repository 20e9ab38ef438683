"""Shrinking a failed conversation of a stored run, and writing the result as a scenario."""

import logging
import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from manyturn.agents.participants import label_of
from manyturn.agents.policies.choice import DEFAULT
from manyturn.api.configure import Source
from manyturn.api.diagnosing import Subject, open_subject, require_failures
from manyturn.core.config import Options, Positive, Text, model_config
from manyturn.core.errors import InputError, RunStopped
from manyturn.core.hashing import digest
from manyturn.core.threads import block_on
from manyturn.diagnosis.failures import PlayedScore, groups
from manyturn.diagnosis.replays import Replayer
from manyturn.diagnosis.shrinker import Shrinker, Shrunk, stored_shrinks
from manyturn.engine import estimate as estimation
from manyturn.engine.runner import check_models
from manyturn.engine.schedule import ProgressListener
from manyturn.files.shapes import convert
from manyturn.files.text import read_text, write_text
from manyturn.graders.judge import ROLE
from manyturn.store import database
from manyturn.store.writer import Writer
from manyturn.suites.scenarios.suite import Scenarios
from manyturn.suites.scenarios.writing import Record, format_scenarios

log = logging.getLogger("manyturn")


class _Choice(Options, frozen=True, kw_only=True):
    conversation: Text
    turn: Positive | None = None
    """The turn whose failure to keep, if several fail."""


def shrink(folder: Source, /, *, conversation: str, out: Source, **options: Any) -> Shrunk:
    """Cuts a failed conversation down to the turns and sentences that it needs in order to fail.

    The result is written to `out` as a scenario, if it fails over turns and passes in one message.
    """
    return block_on(search(folder, out, {"conversation": conversation, **options}))


async def search(folder: Source, out: Source, options: Mapping[str, Any]) -> Shrunk:
    subject, own = open_subject(folder, options, any_agent=True)
    choice, file = convert(own, _Choice), Path(out).expanduser()
    # Before anything is paid for, this refuses a kind of file that cannot be written.
    format_scenarios([{"id": "", "turns": []}], file)
    with database.writing(subject.path) as connection:
        store = Writer(connection)
        replayer, shrinker = _shrinker(store, subject, choice)
        check_models(replayer.participants().models(), subject.suite.config.budget)
        written = (earlier.out for earlier in stored_shrinks(store))
        if file.exists() and str(file.absolute()) not in written:
            raise InputError(f"{file} exists already. Choose another --out.")
        try:
            record = await shrinker.shrink()
        except RunStopped as stop:
            log.warning("%s", stop)
            return shrinker.result()
        result = shrinker.result()
        if record:
            _write(record, result, file)
            result = replace(result, out=str(file.absolute()), command=_command(replayer, file))
        shrinker.keep(result)
        return result


def estimate(folder: Source, options: Mapping[str, Any]) -> estimation.Estimate:
    subject, own = open_subject(folder, {**options, "budget": None}, any_agent=True)

    async def work(store: Writer, listener: ProgressListener) -> bool:
        _, shrinker = _shrinker(store, subject.with_stand_ins(), convert(own, _Choice), True)
        return bool(await shrinker.shrink())

    return block_on(estimation.count_calls(subject.path, work, experiments=True))


def _shrinker(
    store: Writer, subject: Subject, choice: _Choice, estimating: bool = False
) -> tuple[Replayer, Shrinker]:
    failure = _chosen_failure(store, subject, choice)
    replayer = subject.replayer(store, failure.agent)
    try:
        return replayer, Shrinker(replayer, failure, estimating)
    except InputError as error:
        raise InputError(f"{failure.score.case} cannot be shrunk. {error}") from None


def _chosen_failure(store: Writer, subject: Subject, choice: _Choice) -> PlayedScore:
    """The failure in the named turn. Else the first whose baseline passes, or else the first."""
    failures = require_failures(store, subject.path, choice.conversation)
    if choice.turn:
        if named := [failure for failure in failures if failure.score.turn == choice.turn]:
            return named[0]
        turns = ", ".join(str(failure.score.turn or "the whole") for failure in failures)
        raise InputError(f"No check fails in turn {choice.turn}. These fail: {turns}.")
    job = failures[0].job
    found = () if subject.imported else groups(store, lambda other: other.id == job.id)
    lost = [pair.tested for group in found for pair in group.failures()]
    return next((failure for failure in failures if failure in lost), failures[0])


def _write(record: Record, result: Shrunk, file: Path) -> None:
    stem = re.sub(r"[^A-Za-z0-9]+", "-", result.case).strip("-")[:60]
    name = f"{stem}-{digest(record['turns']).hex()[:6]}"
    text = format_scenarios([{"id": name} | _relative(record, file.parent.resolve())], file)
    if file.exists() and read_text(file) != text:
        raise InputError(
            f"{file} holds something else. Choose another --out: the search is stored, and will "
            "not be paid for again."
        )
    write_text(file, text)


def _relative(value: Any, folder: Path, key: str = "") -> Any:
    """A scenario with its paths written from its folder, so that it can be committed."""
    if isinstance(value, list):
        return [_relative(item, folder) for item in value]
    if isinstance(value, dict) and key not in ("state", "arguments", "parameters", "outcome"):
        return {name: _relative(item, folder, name) for name, item in value.items()}
    is_path = key in ("environment", "state", "python", "function") and isinstance(value, str)
    return os.path.relpath(value, folder) if is_path and Path(value).is_absolute() else value


def _command(replayer: Replayer, file: Path) -> str:
    config, agent = replayer.suite.config, replayer.agent
    models = {model.label or model.name: model for model in map(model_config, config.models)}
    model = models.get(agent.model.label)
    judge = replayer.helpers.get(ROLE)
    flags = {
        "--model": model and model.name,
        "--agent": {label_of(spec): spec for spec in config.agents}.get(agent.model.label),
        "--base-url": (model and model.base_url) or ((model or judge) and config.base_url),
        "--policy": agent.policy.label != DEFAULT and agent.policy.label,
        "--system": agent.system,
        "--helper": judge and judge.identity["name"],
        "--temperature": config.temperature,
        "--max-tokens": config.max_tokens != Scenarios.max_tokens and config.max_tokens,
    }
    named = [*flags.items(), *(("--plugin", plugin) for plugin in config.plugins)]
    words = (str(word) for flag, value in named if value for word in (flag, value))
    return shlex.join(["manyturn", "run", "scenarios", "--data", str(file), *words])
