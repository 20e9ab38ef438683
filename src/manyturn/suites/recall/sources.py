"""Histories from files: LoCoMo's, LongMemEval's and the user's own, and LoCoMo's audit."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct
from msgspec.structs import replace

from manyturn.core.config import Options
from manyturn.core.errors import InputError, suggest
from manyturn.core.memory import Entry
from manyturn.core.text import count, shorten
from manyturn.files import records
from manyturn.files.downloads import DataSet, RemoteFile
from manyturn.files.shapes import Place, normalise_key
from manyturn.files.text import expand
from manyturn.suites.recall.history import History, Question

log = logging.getLogger("manyturn")

_AUDIT = "https://raw.githubusercontent.com/dial481/locomo-audit/9493fb4b4af4256ed17a18e8fd0b3cfdeec29539"
LOCOMO = DataSet(
    name="locomo",
    description="Ten long conversations with 1,986 questions, and an audit of their answers.",
    credit="Maharana, Lee, Tulyakov, Bansal, Barbieri and Fang (arXiv 2402.17753), and dial481.",
    licence="CC BY-NC 4.0: for non-commercial use only.",
    files=(
        RemoteFile(
            "locomo10.json",
            f"{_AUDIT}/data/locomo10.json",
            "sha256:79fa87e90f04081343b8c8debecb80a9a6842b76a7aa537dc9fdf651ea698ff4",
        ),
        RemoteFile(
            "errors.json",
            f"{_AUDIT}/errors.json",
            "sha256:f298ef46263fada20688a1d672be37d4f488c6da3b19343eea55ae5c1b5fe55e",
        ),
    ),
)

_MAX_BYTES = 512 * 2**20
"""Enough for LongMemEval's S."""
_YAML = (".yaml", ".yml")
_NAMED = 3
_CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop", 5: "adversarial"}
_ADVERSARIAL = 5
_SESSION = re.compile(r"session_(\d{1,9})")
_CITATION = re.compile(r"D:?0*(\d+):0*(\d+)")
_RUBRICS = {
    "temporal-reasoning": "A count of days, weeks or months may be off by one.",
    "knowledge-update": "The reply may also mention older values, if it gives this as the newest.",
    "single-session-preference": "What is expected describes a good reply. Pass one that makes "
    "sound use of the user's personal facts, even if it does not meet every point.",
}

_NotBlank = Annotated[str, Meta(pattern=r"\S")]


class _OwnTurn(Struct, kw_only=True):
    id: str = ""
    speaker: str = ""
    role: str = ""
    text: str | None = None
    content: str | None = None
    time: str = ""
    timestamp: str = ""
    datetime: str = ""
    created_at: str = ""
    date: str = ""


_SYNONYMS = (
    ("speaker", "role"),
    ("text", "content"),
    ("time", "timestamp", "datetime", "created_at"),
)
"""The keys of a turn that mean the same. The first that is given is read."""


class _OwnQuestion(Options, frozen=True, kw_only=True):
    id: str = ""
    task: str = ""
    question: _NotBlank
    answer: _NotBlank | bool | None = None
    unanswerable: bool = False
    evidence: tuple[str, ...] = ()
    time: str = ""


class _Own(Options, frozen=True, kw_only=True):
    id: str = ""
    history: Annotated[list[_OwnTurn], Meta(min_length=1)]
    questions: Annotated[list[_OwnQuestion], Meta(min_length=1)]


class _LocomoTurn(Struct):
    dia_id: str
    speaker: str
    text: str
    blip_caption: str = ""


class _LocomoQuestion(Struct):
    question: _NotBlank
    category: Annotated[int, Meta(ge=1, le=5)]
    evidence: tuple[str, ...] = ()
    answer: _NotBlank | None = None
    adversarial_answer: str = ""


class _Locomo(Struct):
    sample_id: str
    conversation: dict[str, Any]
    qa: Annotated[list[_LocomoQuestion], Meta(min_length=1)]


class _AuditEntry(Struct):
    """An entry of the audit. Its id ends in the question's position within its conversation."""

    question_id: str
    question: str
    error_type: str
    correct_answer: str = ""
    correct_evidence: tuple[str, ...] = ()


class _Message(Struct):
    role: str
    content: str
    has_answer: bool = False


class _LongMemEval(Struct):
    question_id: str
    question_type: str
    question: _NotBlank
    answer: _NotBlank
    haystack_dates: list[str]
    haystack_sessions: list[list[_Message]]
    question_date: str = ""


def data_files(data: Iterable[str]) -> list[Path]:
    files = (file for path in data for file in expand(Path(path), (*records.SUFFIXES, *_YAML)))
    return list(dict.fromkeys(files))


def read_histories(files: Sequence[Path]) -> list[History]:
    histories: dict[str, History] = {}
    audit: list[_AuditEntry] = []
    repaired: list[str] = []
    asked: set[str] = set()
    for file in files:
        ignored: dict[str, Place] = {}
        for number, (record, at) in enumerate(_records(file), 1):
            keys = {normalise_key(key) for key in record} if isinstance(record, dict) else set()
            if "error_type" in keys:
                audit.append(at.convert(record, _AuditEntry))
                continue
            if keys & {"qa", "conversation"}:
                history = _locomo(at.convert(record, _Locomo), at, repaired)
            elif keys & {"haystack_sessions", "question_type"}:
                history = _longmemeval(at.convert(record, _LongMemEval), at)
            else:
                history = _own(at.convert(record, _Own), f"{file.name.split('.')[0]}-{number}", at)
                for key, place in _ignored_keys(record, at):
                    ignored.setdefault(key, place)
            if histories.setdefault(history.id, history) is not history:
                raise at.error(f"two histories have the id {history.id!r}. Rename one.")
            _require_unique((turn.id for turn in history.turns), set(), "turns", at)
            _require_unique((question.id for question in history.questions), asked, "questions", at)
        if ignored:
            log.warning(
                "%s: ignored %s of turns: %s. A turn's keys are speaker, text, time and id.",
                next(iter(ignored.values())),
                count(len(ignored), "key"),
                shorten(", ".join(map(repr, ignored)), 300),
            )
    if not histories:
        raise InputError(f"{files[0]} holds no history. Name a file that does with --data too.")
    if repaired:
        log.warning(
            "Repaired or dropped malformed evidence in %s (%s).",
            count(len(repaired), "question"),
            ", ".join(repaired[:_NAMED]) + ", …" * (len(repaired) > _NAMED),
        )
    return _audited(list(histories.values()), audit)


def _records(path: Path) -> Iterator[tuple[Any, Place]]:
    if path.name.lower().removesuffix(".gz").endswith(_YAML):
        from manyturn.files.yaml import read_yaml  # Slow to import.

        document, origin = read_yaml(path)
        return iter(Place(origin).items(document))
    return ((record, Place(origin)) for record, origin in records.each_record(path, _MAX_BYTES))


def _require_unique(ids: Iterable[str], seen: set[str], kind: str, at: Place) -> None:
    for name in ids:
        if name in seen:
            raise at.error(f"two {kind} have the id {name!r}. Rename one.")
        seen.add(name)


def _ignored_keys(record: Mapping[str, Any], at: Place) -> Iterator[tuple[str, Place]]:
    """The turns' keys that are not read. One that looks like the rest of a text is refused."""
    turns = next(value for key, value in record.items() if normalise_key(key) == "history")
    for turn, place in (at / "history").items(turns):
        given = {normalise_key(key): key for key, value in turn.items() if value not in (None, "")}
        read = {next((key for key in keys if key in given), "") for keys in _SYNONYMS}
        for key in (given[name] for name in given if name not in {*read, "id", "date"}):
            if " " in key and at.origin.lines:
                raise place.error(
                    f"{shorten(key, 60)!r} is not a key of a turn. If it is the rest of a text "
                    "that has a comma, put the whole text in quotes. Otherwise remove it."
                )
            yield key, place


def _own(record: _Own, default_id: str, at: Place) -> History:
    name, turns, time = record.id or default_id, [], ""
    for index, turn in enumerate(record.history):
        speaker, text = turn.speaker or turn.role, turn.text or turn.content
        if not (speaker and text and text.strip()):
            problem = f"turn {index + 1} of the history needs a `speaker` and a `text`."
            raise (at / "history" / index).error(problem)
        stated = turn.time or turn.timestamp or turn.datetime or turn.created_at
        time = (stated if turn.date in stated else f"{turn.date} {stated}".strip()) or time
        turns.append(Entry(id=turn.id or str(index + 1), speaker=speaker, text=text, time=time))
    ids = dict.fromkeys(turn.id for turn in turns)
    questions = [
        _own_question(question, f"{name}-{index + 1}", ids, at / "questions" / index)
        for index, question in enumerate(record.questions)
    ]
    return History(id=name, turns=turns, questions=questions)


def _own_question(
    given: _OwnQuestion, default_id: str, ids: Mapping[str, None], at: Place
) -> Question:
    name = given.id or default_id
    if (given.answer is None) != given.unanswerable:
        raise at.error(f"the question {name} needs either an `answer` or `unanswerable: true`.")
    if isinstance(given.answer, str) and _has_blank_alternative(given.answer):
        problem = f"the answer of {name} has a blank alternative. Put text on each side of a `|`."
        raise (at / "answer").error(problem)
    if absent := [turn for turn in given.evidence if turn not in ids]:
        problem = f"the evidence {absent[0]!r} of {name} is not the id of a turn."
        raise (at / "evidence").error(f"{problem} {suggest(absent[0], ids)}")
    return Question(
        id=name,
        task=given.task.strip().lower() or ("unanswerable" if given.unanswerable else "answerable"),
        text=given.question,
        answer=("no", "yes")[given.answer] if isinstance(given.answer, bool) else given.answer,
        evidence=tuple(dict.fromkeys(given.evidence)),
        time=given.time,
    )


def _has_blank_alternative(answer: str) -> bool:
    """An absolute value, such as |x|, has none."""
    parts = [part.strip() for part in answer.split("|")]
    is_enclosed = len(parts) > 2 and not (parts[0] or parts[-1])
    return not all(parts[1:-1] if is_enclosed else parts)


def _locomo(sample: _Locomo, at: Place, repaired: list[str]) -> History:
    sessions = filter(None, map(_SESSION.fullmatch, sample.conversation))
    turns = []
    for key in (found[0] for found in sorted(sessions, key=lambda found: int(found[1]))):
        time = str(sample.conversation.get(f"{key}_date_time") or "")
        session = (at / "conversation" / key).convert(sample.conversation[key], list[_LocomoTurn])
        for turn in session:
            picture = f" [Shares {turn.blip_caption}]" * bool(turn.blip_caption)
            text = turn.text + picture
            turns.append(Entry(id=turn.dia_id, speaker=turn.speaker, text=text, time=time))
    if not turns:
        raise at.error("its `conversation` has no turns. List them under `session_1`.")
    questions = []
    for index, given in enumerate(sample.qa):
        if given.answer is None and given.category != _ADVERSARIAL:
            raise at.error(f"the field 'qa[{index}].answer' is missing. Add it.")
        question = Question(
            id=f"{sample.sample_id}-{index}",
            task=_CATEGORIES[given.category],
            text=given.question,
            answer=given.answer,
            evidence=_cited(given.evidence, turns),
            trap=given.adversarial_answer,
        )
        if question.evidence != given.evidence:
            repaired.append(question.id)
        questions.append(question)
    return History(id=sample.sample_id, turns=turns, questions=questions)


def _cited(written: Sequence[str], turns: Sequence[Entry]) -> tuple[str, ...]:
    """The ids of the turns that LoCoMo's evidence names, however it misspells or joins them."""
    ids = {turn.id for turn in turns}
    found: list[str] = []
    for text in written:
        respelt = (f"D{session}:{turn}" for session, turn in _CITATION.findall(text))
        found += [text] if text in ids else respelt
    return tuple(dict.fromkeys(name for name in found if name in ids))


def _audited(histories: list[History], audit: Sequence[_AuditEntry]) -> list[History]:
    """The histories with faulty answers marked, and wrong evidence corrected."""
    # The audit names a conversation by its place in the whole file, which a part does not keep.
    by_question = {(each.question_id.rpartition("qa")[2], each.question): each for each in audit}
    tally: Counter[str] = Counter()

    def audited(history: History, index: int, question: Question) -> Question:
        if not (found := by_question.get((str(index), question.text))):
            return question
        if found.error_type != "WRONG_CITATION":
            tally["faulty"] += 1
            kind = found.error_type.lower().replace("_", " ")
            return replace(question, fault=f"{kind}; it would answer: {found.correct_answer}")
        tally["cited"] += 1
        cited = _cited(found.correct_evidence, history.turns)
        return replace(question, evidence=cited or question.evidence)

    checked = [
        replace(each, questions=[audited(each, *pair) for pair in enumerate(each.questions)])
        for each in histories
    ]
    if audit:
        unmatched = len(by_question) - tally.total()
        log.info(
            "The audit marks %s as faulty, and corrects the evidence of %s.%s",
            count(tally["faulty"], "answer"),
            count(tally["cited"], "question"),
            f" {unmatched:,} of its entries fit no question here." * bool(unmatched),
        )
    return checked


def _longmemeval(record: _LongMemEval, at: Place) -> History:
    if len(record.haystack_dates) != len(record.haystack_sessions):
        raise at.error("`haystack_dates` needs one date for each of `haystack_sessions`.")
    # Its sessions' own ids say which hold the answer, so turns are numbered instead.
    dated = zip(record.haystack_dates, record.haystack_sessions, strict=True)
    marked = [
        (Entry(id=f"D{session}:{number}", speaker=said.role, text=said.content, time=time), said)
        for session, (time, messages) in enumerate(sorted(dated, key=lambda pair: pair[0]), 1)
        for number, said in enumerate(messages, 1)
        if said.content.strip()
    ]
    if not marked:
        raise at.error("`haystack_sessions` has no turns. Add them.")
    abstains = record.question_id.endswith("_abs")
    question = Question(
        id=record.question_id,
        task="abstention" if abstains else record.question_type.lower(),
        text=record.question,
        answer=None if abstains else record.answer,
        evidence=tuple(turn.id for turn, said in marked if said.has_answer),
        time=record.question_date,
        rubric="" if abstains else _RUBRICS.get(record.question_type, ""),
    )
    return History(id=question.id, turns=[turn for turn, _ in marked], questions=[question])
