"""Reads the authors' result folders as conversations with their published scores."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from manyturn.core.case import Score
from manyturn.core.errors import InputError
from manyturn.core.hashing import digest
from manyturn.core.tokens import parse_size
from manyturn.core.transcript import Kind, Transcript, Turn
from manyturn.engine.suite import Imported, Logs
from manyturn.files.shapes import Origin, convert
from manyturn.files.streams import LeftOut, stream_records
from manyturn.suites.memory import published
from manyturn.suites.memory.options import INTERLEAVED, ISOLATED, interleaved_at
from manyturn.suites.memory.scenario import make_test
from manyturn.suites.memory.scenarios import BUILT_IN
from manyturn.suites.memory.scheduler import EndNotes
from manyturn.suites.memory.scoring import PlayedTests
from manyturn.suites.memory.script import InterleavedCase, Line, MemoryTest, Script

_LINE = re.compile(
    r"(Test|Agent|System|SYSTEM) \((\d{4}-\d\d-\d\d [\d:.]{8,15})\): ?(.*)", re.DOTALL
)
_RESET = re.compile(r"Forget\b|Let's not pretend\b|I have bought all\b|Cancel any\b")
_PROSPECTIVE = re.compile(r"\bappend the quote\b")
_RESULT = re.compile(r"(.+)_\d+\.json", re.IGNORECASE)
_SENT_EVENTS, _REPLY_EVENTS = (0, 3), (4, 5)


class _LoggedTurn(NamedTuple):
    filler: bool
    time: datetime
    user: str
    reply: str


def _turns_of_result(
    task_log: Sequence[str], full_log: Sequence[str], answers: Sequence[str], origin: Origin
) -> tuple[list[int], list[Turn]]:
    """The positions of the test's own turns, and all turns since its first line."""
    listed = list(_exchanges(task_log, origin))
    if not listed:
        raise origin.error("its `task_log` holds no turn. Remove the file.")
    own = _kinds(listed, answers)
    whole = list(_exchanges(full_log, origin))
    whole = whole if own.keys() <= set(whole) else listed
    turns = [
        Turn(
            user=logged.user,
            reply=logged.reply,
            kind=own.get(logged, "filler" if logged.filler else "fact"),
            time=(logged.time - whole[0].time).total_seconds(),
        )
        for logged in whole
    ]
    return [at for at, exchange in enumerate(whole) if exchange in own], turns


class _MasterLogEvent(Struct):
    type: int
    timestamp: float
    test_id: str = ""
    data: dict[str, Any] = {}


def _turns_of_master_log(
    path: Path, own: Mapping[str, Sequence[Turn]], left_out: LeftOut
) -> list[Turn] | None:
    """The whole conversation, or None if it does not hold each test's turns just once."""
    events = []
    for record, origin, _ in stream_records(path, left_out):
        try:
            events.append(convert(record, _MasterLogEvent))
        except InputError as error:
            left_out.add("event", str(error), at=origin)
    messages = [event for event in events if event.type in (*_SENT_EVENTS, *_REPLY_EVENTS)]
    pending = {name: list(turns) for name, turns in own.items()}
    turns = []
    for sent, answered in itertools.pairwise(messages):
        if sent.type in _SENT_EVENTS and answered.type in _REPLY_EVENTS:
            user, reply = (str(event.data.get("message", "")) for event in (sent, answered))
            turn = Turn(user=user, reply=reply, kind="instruction" if sent.test_id else "filler")
            if pending.get(sent.test_id):
                turn = pending[sent.test_id].pop(0)
                if (turn.user, turn.reply) != (user, reply):
                    return None
            time = sent.timestamp - events[0].timestamp
            turns.append(replace(turn, case=sent.test_id or None, time=time, notes={}))
    return None if any(pending.values()) else _with_ends(turns)


def _with_ends(turns: list[Turn]) -> list[Turn]:
    """The turns, with each reset message noted as the end of its test."""
    return [
        replace(turn, notes=asdict(EndNotes([turn.case])))
        if turn.case and turn.kind == "instruction"
        else turn
        for turn in turns
    ]


def _is_interleaved(turns: Sequence[Turn]) -> bool:
    """Whether anything else came between a test's first line and its first question."""
    before = itertools.takewhile(lambda turn: turn.kind != "question", turns)
    return not all(turn.case for turn in before)


def _exchanges(lines: Sequence[str], origin: Origin) -> Iterator[_LoggedTurn]:
    said = []
    for line in lines:
        found = _LINE.fullmatch(line)
        try:
            time = datetime.fromisoformat(found[2] if found else "")
        except ValueError:
            raise origin.error(
                f"a line of its log is not '<speaker> (<time>): <text>': {line[:60]!r}. Mend it."
            ) from None
        if found and found[1] != "SYSTEM":
            said.append((found[1], time, found[3]))
    for (speaker, time, user), (other, _, reply) in itertools.pairwise(said):
        if speaker != "Agent" and other == "Agent":
            yield _LoggedTurn(speaker == "System", time, user, reply)


def _kinds(listed: list[_LoggedTurn], answers: Sequence[str]) -> dict[_LoggedTurn, Kind]:
    """The kind of each turn of a test. Questions are unmarked, and are found by their replies."""
    # After a callback's instruction, the task's log holds other tests' turns too.
    cut = next((at + 1 for at, turn in enumerate(listed) if _PROSPECTIVE.search(turn.user)), None)
    own, last = listed[:cut], listed[-1]
    resets = len(listed) > 1 and bool(_RESET.match(last.user))
    kinds: dict[_LoggedTurn, Kind] = dict.fromkeys(own, "fact")
    unmatched = list(answers)
    for exchange in reversed(own):
        if unmatched and exchange.reply == unmatched[-1] and not (resets and exchange is last):
            kinds[exchange] = "question"
            unmatched.pop()
    return kinds | ({last: "instruction"} if resets else {})


class _ResultFile(Struct):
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


class _PublishedTest(NamedTuple):
    test: MemoryTest
    turns: list[Turn]
    result: _ResultFile
    file: Path


def read_results(path: Path) -> Logs | None:
    """Reads `results/<agent>`, or a folder one or two levels above such folders."""
    path = path.resolve()
    folders = (path, *sorted(path.glob("*")), *sorted(path.glob("results/*")))
    left_out = LeftOut()
    found = [
        _read_agent(agent, files, left_out) for agent in folders if (files := _result_files(agent))
    ]
    files = [file for logs in found for file in logs.files]
    conversations = [imported for logs in found for imported in logs.conversations]
    if found and not conversations:
        raise InputError("\n".join([f"{path} holds no result to read.", *left_out.lines()]))
    left_out.warn()
    return Logs(files, conversations) if found else None


def _result_files(folder: Path) -> list[Path]:
    files = [file for file in sorted(folder.glob("*/*")) if _RESULT.fullmatch(file.name)]
    files = [file for file in files if not file.name.startswith(".")]
    return files if any(published.scenario_of(file.parent, BUILT_IN) for file in files) else []


def _read_agent(folder: Path, files: list[Path], left_out: LeftOut) -> Logs:
    played = []
    for file in files:
        try:
            played.append(_read_result(file, left_out))
        except InputError as error:
            left_out.add("result file", str(error), at=Origin())
    setting = _setting(folder, played)
    master, stats = folder / "master_log.jsonl", folder / "runstats.json"
    spent = {}
    try:
        spent = {"published_run": _read_stats(stats, left_out)} if stats.exists() else {}
    except InputError as error:
        left_out.add("file", str(error), at=Origin())

    def conversation(turns: list[Turn], parts: list[_PublishedTest]) -> Imported:
        # Runs differ in what they expect of one test, so the case is named for its content.
        tests = [part.test for part in parts]
        case = InterleavedCase(id=digest(tests).hex()[:12], task="memory", tests=tests)
        transcript = Transcript(setting=setting, turns=tuple(turns))
        indexed = PlayedTests(transcript)
        scores = [_score(part, indexed.measure(part.test) | spent) for part in parts]
        key = digest([(part.file.name, part.result) for part in parts]).hex()
        return Imported(folder.name, case, transcript, scores, key)

    read = [*files, *filter(Path.exists, (master, stats))]
    own = {test.id: [turn for turn in turns if turn.case == test.id] for test, turns, *_ in played}
    interleaved = setting != ISOLATED and master.exists() and 0 < len(own) == len(played)
    if interleaved and (whole := _turns_of_master_log(master, own, left_out)):
        return Logs(read, [conversation(whole, played)])
    return Logs(read, [conversation(part.turns, [part]) for part in played])


def _read_result(file: Path, left_out: LeftOut) -> _PublishedTest:
    if not (name := published.scenario_of(file.parent, BUILT_IN)):
        raise InputError(f"{file.parent} is not named for a scenario. Rename it, or move it away.")
    record, origin = _only_record(file, left_out)
    result, scenario = convert(record, _ResultFile, origin), BUILT_IN[name]()
    own, turns = _turns_of_result(result.task_log, result.full_log, result.actual_responses, origin)
    lines = [Line(turns[at].user, turns[at].kind) for at in own if turns[at].kind != "instruction"]
    example = file.stem.rpartition("_")[0]
    if (script := Script(lines, result.expected_responses)).questions:
        test = published.adopted(scenario, example, script, origin)
    else:  # It ended before its first question. Its published score stands until a rescore.
        test = make_test(scenario, example, script)
    for at in own:
        turns[at] = replace(turns[at], case=test.id)
    return _PublishedTest(test, _with_ends(turns), result, file)


def _only_record(file: Path, left_out: LeftOut) -> tuple[Any, Origin]:
    """Of a key that comes twice the last counts, as it does for the authors' own code."""
    for record, origin, _ in stream_records(file, left_out):
        return record, origin
    raise InputError(f"{file} holds no record. Mend it, or move it away.")


def _read_stats(path: Path, left_out: LeftOut) -> list[float]:
    record, origin = _only_record(path, left_out)
    stats = convert(record, _Stats, origin)
    return [stats.total_tokens, stats.agent_costs_usd, stats.duration]


def _score(played: _PublishedTest, details: dict[str, Any]) -> Score:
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


def _setting(folder: Path, played: list[_PublishedTest]) -> str:
    """The setting, from the run's name and configuration, or from its logs if it was moved."""
    run = folder.parent.parent if folder.parent.name == "results" else None
    if run and ISOLATED in run.name.lower():
        return ISOLATED
    config = run and run / "definitions" / "config.yml"
    span = published.read_benchmark(config, BUILT_IN).span if config and config.exists() else None
    if run and not span and (size := re.search(r"\b\d+k\b", run.name)):
        span = parse_size(size[0])
    if not any(_is_interleaved(part.turns) for part in played) and not span:
        return ISOLATED
    return interleaved_at(span) if span else INTERLEAVED
