"""One of the authors' result folders, as conversations with their published scores."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from msgspec import Meta, Struct
from msgspec.structs import replace

from manyturn.core.case import Score
from manyturn.core.errors import InputError
from manyturn.core.hashing import digest
from manyturn.core.tokens import parse_size
from manyturn.core.transcript import Transcript, Turn
from manyturn.engine.suite import Imported, Logs
from manyturn.files.records import read_records
from manyturn.files.shapes import convert
from manyturn.suites.memory import log_turns, published
from manyturn.suites.memory.options import INTERLEAVED, ISOLATED, interleaved_at
from manyturn.suites.memory.scenarios import BUILT_IN
from manyturn.suites.memory.scoring import Record
from manyturn.suites.memory.script import InterleavedCase, Line, MemoryTest, Script

_RESULT = re.compile(r"(.+)_\d+\.json", re.IGNORECASE)


class _Result(Struct):
    score: Annotated[float, Meta(ge=0, le=1e6)]
    max_score: Annotated[float, Meta(gt=0, le=1e6)]
    expected_responses: list[Any]
    actual_responses: list[str]
    task_log: list[str]
    full_log: list[str] = []
    reasoning: list[str] = []
    tokens: int | None = None


class _Stats(Struct):
    total_tokens: int
    agent_costs_usd: float
    duration: float


class _Played(NamedTuple):
    test: MemoryTest
    turns: list[Turn]
    result: _Result
    file: Path


def read_results(path: Path) -> Logs | None:
    """`results/<agent>`, or a folder one or two levels above such folders."""
    path = path.resolve()
    candidates = (path, *sorted(path.glob("*")), *sorted(path.glob("results/*")))
    found = [_read_agent(it, files) for it in candidates if (files := list(_result_files(it)))]
    files = [file for logs in found for file in logs.files]
    return Logs(files, [it for logs in found for it in logs.conversations]) if found else None


def _result_files(folder: Path) -> Iterator[Path]:
    files = [file for file in sorted(folder.glob("*/*")) if _RESULT.fullmatch(file.name)]
    files = [file for file in files if not file.name.startswith(".")]
    if any(published.scenario_of(file.parent, BUILT_IN) for file in files):
        yield from files


def _read_agent(folder: Path, files: list[Path]) -> Logs:
    played = list(map(_read_result, files))
    setting = _setting(folder, played)
    master, stats = folder / "master_log.jsonl", folder / "runstats.json"
    spent = {"published_run": _read_stats(stats)} if stats.exists() else {}

    def conversation(turns: list[Turn], parts: list[_Played]) -> Imported:
        # Runs differ in what they expect of one test, so the case is named for its content.
        tests = [it.test for it in parts]
        case = InterleavedCase(id=digest(tests).hex()[:12], task="memory", tests=tests)
        transcript = Transcript(setting=setting, turns=tuple(turns))
        record = Record(transcript)
        scores = [_score(it, record.measure(it.test) | spent) for it in parts]
        key = digest([(it.file.name, it.result) for it in parts]).hex()
        return Imported(folder.name, case, transcript, scores, key)

    read = [*files, *filter(Path.exists, (master, stats))]
    own = {it.test.id: [turn for turn in it.turns if turn.case == it.test.id] for it in played}
    woven = setting != ISOLATED and master.exists() and len(own) == len(played)
    if woven and (whole := log_turns.from_master_log(master, own)):
        return Logs(read, [conversation(whole, played)])
    return Logs(read, [conversation(it.turns, [it]) for it in played])


def _read_result(file: Path) -> _Played:
    if not (name := published.scenario_of(file.parent, BUILT_IN)):
        raise InputError(f"{file.parent} is not named for a scenario. Rename it, or move it away.")
    record, origin = read_records(file)[0]
    result, scenario = convert(record, _Result, origin), BUILT_IN[name]()
    own, turns = log_turns.from_result(
        result.task_log, result.full_log, result.actual_responses, origin
    )
    lines = [Line(turns[at].user, turns[at].kind) for at in own if turns[at].kind != "instruction"]
    example = file.stem.rpartition("_")[0]
    test = published.adopted(scenario, example, Script(lines, result.expected_responses), origin)
    for at in own:
        turns[at] = replace(turns[at], case=test.id)
    return _Played(test, log_turns.with_ends(turns), result, file)


def _read_stats(path: Path) -> list[float]:
    record, origin = read_records(path)[0]
    stats = convert(record, _Stats, origin)
    return [stats.total_tokens, stats.agent_costs_usd, stats.duration]


def _score(played: _Played, details: dict[str, Any]) -> Score:
    test, result = played.test, played.result
    stated = {"published_score": result.score, "published_tokens": result.tokens}
    return Score(
        task=test.task,
        case=test.id,
        value=min(1.0, result.score / result.max_score),
        reason=" ".join(result.reasoning),
        grader="published",
        details={"skill": BUILT_IN[test.task].skill, **stated, **details},
    )


def _setting(folder: Path, played: list[_Played]) -> str:
    """From the run's name and configuration, or from its logs if the folder has been moved."""
    run = folder.parent.parent if folder.parent.name == "results" else None
    if run and ISOLATED in run.name.lower():
        return ISOLATED
    config = run and run / "definitions" / "config.yml"
    span = published.read_benchmark(config, BUILT_IN).span if config and config.exists() else None
    if run and not span and (size := re.search(r"\b\d+k\b", run.name)):
        span = parse_size(size[0])
    if not any(log_turns.is_interleaved(it.turns) for it in played) and not span:
        return ISOLATED
    return interleaved_at(span) if span else INTERLEAVED
