"""How a run's figures were reached, and how to repeat it."""

import itertools
import json
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from manyturn.core.config import LAUNCH_KEYS, Config
from manyturn.core.model import role_of
from manyturn.core.table import Column, Table
from manyturn.core.text import count
from manyturn.graders import judge
from manyturn.report.blocks import Block, Command
from manyturn.report.snapshot import RunSnapshot
from manyturn.store.reader import Launch
from manyturn.suites import simulated_user

_FLAGS = {
    "models": "model",
    "agents": "agent",
    "tasks": "task",
    "policies": "policy",
    "plugins": "plugin",
}
_OF_THIS_LAUNCH = ("out", "moved", *LAUNCH_KEYS)
_OF_A_RESCORE = ("data", "helper", "base_url")
_FILES_NAMED, _DIGESTS_SHOWN = 20, 12
_INTERVALS = (
    "95% confidence. The repeats and turns of one case tend to pass or fail together, so an "
    "interval takes them as a single sample. A gap compares each case with itself"
)
_ONLY_IN_FILES = ("helpers", "prompts", "systems")


def outline_method(snapshot: RunSnapshot) -> Iterator[Block]:
    rows = [{"what": what, "how": how} for what, how in _facts(snapshot) if how]
    yield Table("method", "", (Column("what", "What"), Column("how", "How")), rows)
    commands = itertools.groupby(_command(launch, snapshot) for launch in snapshot.summary.launches)
    yield Command("To repeat it:", "\n".join(command for command, _ in commands))


def _facts(snapshot: RunSnapshot) -> Iterator[tuple[str, str]]:
    config, summary, definition = snapshot.config, snapshot.summary, snapshot.definition
    first = summary.launches[0]
    is_imported = first.action == "import"
    scored = sum(row.scored for row in summary.rows)
    unscored = sum(row.unscored for row in summary.rows)
    yield "Suite", config.suite
    yield "Agents", ", ".join(snapshot.scores.agents)
    if is_imported:
        yield "Conversations", "Imported from logs. manyturn played none of those that are scored"
    for model in summary.sent:
        served = f", served by {model.served_by}" * bool(model.served_by)
        sent = ", ".join(f"{name} {json.dumps(value)}" for name, value in model.parameters.items())
        yield f"Model as {model.role}", f"{model.model}{served}{f' ({sent})' * bool(sent)}"
    helpers = {role_of(row.role) for row in summary.spending}
    has_model_user = config.helper or config.helpers.get(simulated_user.ROLE)
    if simulated_user.ROLE in snapshot.suite.playing_roles and not (is_imported or has_model_user):
        yield "User", "A script, with no model"
    files = {path: digest for launch in summary.launches for path, digest in launch.data.items()}
    listed = [f"{Path(path).name} (SHA-256 {digest[:12]}…)" for path, digest in files.items()]
    if rest := listed[_DIGESTS_SHOWN:]:
        listed[_DIGESTS_SHOWN:] = [f"and {count(len(rest), 'more file')}"]
    yield "Data", ", ".join(listed) or "The suite's own cases, with no file"
    yield "Grading", _grading(summary.logged_scores, scored, config.rules, judge.ROLE in helpers)
    graders = (key for key in definition if key.startswith("grader ") and " prompt " not in key)
    versions = (f"{key.removeprefix('grader ')} {definition[key][:12]}" for key in graders)
    yield "Graders, by version", ", ".join(versions)
    if not is_imported:
        repeats = max((entry.repeat for entry in snapshot.scores.entries), default=0)
        times = "once" if repeats == 1 else f"{repeats:,} times"
        yield "Seed and repeats", f"Seed {config.seed}; each case played {times}"
    yield "Counts", _counts(snapshot)
    yield "Scores", f"{scored:,} scored and {unscored:,} unscored. An unscored one is never a 0"
    yield "Intervals", _INTERVALS
    yield "Imported" if is_imported else "Begun", f"{first.started}, with manyturn {first.version}"


def _counts(snapshot: RunSnapshot) -> str:
    """The numbers of conversations and scores, and why they differ from that of cases."""
    scores, case = snapshot.scores, snapshot.description.case
    played = {(entry.setting, entry.task, entry.unit.case) for entry in scores.entries}
    most_cases = max(Counter(setting for setting, *_ in played).values(), default=0)
    scored = sum(entry.value is not None for entry in scores.entries)
    text = (
        f"{count(len(scores.by_job), 'conversation')} in {count(len(scores.settings), 'setting')}"
        f" gave {count(scored, 'score')}"
    )
    if any(len({entry.unit.case for entry in own}) > 1 for own in scores.by_job.values()):
        return f"{text}. Several {case}s are recorded as one conversation, and each has its score"
    if len(scores.entries) > len(scores.by_job):
        text += ". A conversation has a score for each turn that is checked"
    if most_cases > snapshot.summary.cases:
        text += f". In some settings, one {case} takes several conversations"
    return text


def _grading(logged: int, scored: int, rules: str, has_judge: bool) -> str:
    by = "the paper's rules" if rules == "paper" else "manyturn's default (strict) rules"
    by += ", with a judge model" if has_judge else ", with no judge model"
    if not logged:
        return f"By {by}"
    if logged == scored:
        return "The scores are as logged. manyturn did not grade the replies"
    return f"{logged:,} of the scores are as logged. The other {scored - logged:,} are by {by}"


def _command(launch: Launch, snapshot: RunSnapshot) -> str:
    name = snapshot.name
    if launch.action == "import":
        line = shlex.join(["manyturn", "import", *_imported(launch.data), "--out", name])
        is_of_chats = launch.config.suite == "scenarios"
        return (
            line + "  # and its --checks, --mask and --column, which are not recorded" * is_of_chats
        )
    if launch.action == "rescore":
        words = _regrading(snapshot.summary.launches[0].config, launch.config)
        return shlex.join(["manyturn", "rescore", name, "--rules", launch.config.rules, *words])
    usual = msgspec.to_builtins(Config(suite=""))
    keys = msgspec.to_builtins(launch.config)
    defaults = msgspec.to_builtins(snapshot.suite.options_type())
    keys["options"] = {k: v for k, v in keys["options"].items() if v != defaults.get(k)}
    if spans := keys["options"].get("span"):
        keys["options"]["span"] = ",".join(spans)
    chosen = {k: v for k, v in keys.items() if v != usual[k] and k not in _OF_THIS_LAUNCH}
    values = [*chosen.get("models", ()), chosen.get("helper"), *chosen.get("options", {}).values()]
    if chosen.keys() & _ONLY_IN_FILES or any(isinstance(value, dict | list) for value in values):
        text = json.dumps(chosen, indent=2, ensure_ascii=False)
        line = shlex.join(["manyturn", "run", "run.yaml", "--out", name])
        return f"cat > run.yaml <<'END'\n{text}\nEND\n{line}"
    suite = chosen.pop("suite")
    words = (word for key, value in chosen.items() for word in _flags(key, value))
    return shlex.join(["manyturn", "run", suite, *words, "--out", name])


def _imported(files: Iterable[str]) -> list[str]:
    """The paths to pass to `import`. Files are named, since their folder may hold others.

    The folder is named instead if it has subfolders or many files.
    """
    paths = list(map(Path, files))
    folders = Counter(path.parent for path in paths)
    above = {parent for folder in folders for parent in folder.parents}
    whole = {folder for folder, held in folders.items() if folder in above or held > _FILES_NAMED}
    named = (next((up for up in reversed(path.parents) if up in whole), path) for path in paths)
    return list(dict.fromkeys(map(str, named)))


def _regrading(first: Config, now: Config) -> Iterator[str]:
    """The flags for what a rescore changed."""
    before, after = msgspec.to_builtins(first), msgspec.to_builtins(now)
    for key in _OF_A_RESCORE:
        if after[key] != before[key] and isinstance(after[key], str | list):
            yield from _flags(key, after[key])
    options = {k: v for k, v in after["options"].items() if v != before["options"].get(k)}
    yield from _flags("options", options)


def _flags(key: str, value: Any) -> Iterator[str]:
    if key == "options":
        key, value = "option", [f"{name}={option}" for name, option in value.items()]
    elif key == "settings":
        value = ",".join(value)
    for one in value if isinstance(value, list) else [value]:
        yield from (f"--{_FLAGS.get(key, key).replace('_', '-')}", str(one))
