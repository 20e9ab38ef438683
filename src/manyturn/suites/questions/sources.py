"""Questions from a user's own files, and from folders in the published layout."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from manyturn.core.errors import InputError
from manyturn.core.text import split_sentences
from manyturn.files.origin import Origin
from manyturn.files.text import expand
from manyturn.graders.answers.key import AnswerType, Key, make_key
from manyturn.suites.questions.entries import SUFFIXES, Entry, read_entries
from manyturn.suites.questions.options import ReadingOptions
from manyturn.suites.questions.question import (
    ORIGINAL,
    SUB_ABILITIES,
    Question,
    in_order,
    is_chain,
    lineage,
)

log = logging.getLogger("manyturn")

SEEDS = "test"
SUFFIX = ".jsonl"


def data_files(paths: Iterable[str]) -> list[Path]:
    """In a folder that has the published layout, any other file is left alone."""
    files: list[Path] = []
    for path in map(Path, paths):
        found = expand(path, SUFFIXES)
        files += [file for file in found if _setting_of(file)] or found
    if not files:
        raise InputError(
            "Name a file of questions and answers, as in --data questions.csv. "
            "`manyturn data list` shows the published sets."
        )
    return list(dict.fromkeys(files))


def read_questions(files: Sequence[Path], options: ReadingOptions) -> list[Question]:
    """Data set by data set, with the seeds first. Rejected lines are left out."""
    tasks = list(dict.fromkeys(map(_task_of, files)))
    ordered = sorted(
        files, key=lambda it: (tasks.index(_task_of(it)), in_order(_setting_of(it) or ORIGINAL))
    )
    found: dict[str, tuple[Question, Origin]] = {}
    for question, origin in (pair for file in ordered for pair in _read(file, options)):
        if question.id in found:
            where = found[question.id][1].place()
            raise origin.error(f"the id {question.id!r} is also at {where}. Rename one.")
        found[question.id] = question, origin
    if not found:
        raise InputError(f"{files[0]} holds no accepted question. Name other data.")
    return [question for question, _ in found.values()]


def first_seeds(questions: Sequence[Question], limit: int | None) -> list[Question]:
    """So many seeds of each data set, with all that was made from them."""
    seeds: dict[str, dict[str, int]] = {}
    for question in questions:
        known = seeds.setdefault(question.task, {})
        known.setdefault(question.seed, len(known))
    return [it for it in questions if limit is None or seeds[it.task][it.seed] < limit]


def item_id(task: str, setting: str, line: int | str) -> str:
    return f"{task}/{setting}/{line}"


def _setting_of(file: Path) -> str | None:
    name = file.name.lower().removesuffix(".gz")
    if not name.endswith(SUFFIX):
        return None
    stem = name.removesuffix(SUFFIX)
    return ORIGINAL if stem == SEEDS else stem if is_chain(stem) else None


def _task_of(file: Path) -> str:
    name = file.absolute().parent.name if _setting_of(file) else file.name.partition(".")[0]
    return name.lower().replace(",", "") or "questions"


def _read(file: Path, options: ReadingOptions) -> Iterator[tuple[Question, Origin]]:
    task, published = _task_of(file), _setting_of(file)
    setting = published or ORIGINAL
    entries = read_entries(file, options.columns)
    if setting != ORIGINAL:
        entries = [it for it in entries if it[0].status.strip().lower() == "pass"]
    usual = _usual_type(entry for entry, _ in entries) if setting != ORIGINAL else None
    for line, (entry, origin) in enumerate(entries):
        if setting == ORIGINAL:
            own = entry.id.strip() or f"{task}-{line + 1}"
            name = seed = item_id(task, ORIGINAL, line) if published else own
        elif entry.id.isdecimal():
            name, seed = (item_id(task, it, int(entry.id)) for it in (setting, ORIGINAL))
        else:
            raise origin.error(f"'id' must be the seed's line in {SEEDS}{SUFFIX}, counted from 0.")
        context, asks = _split(entry) if setting == ORIGINAL else (entry.context, entry.question)
        yield (
            Question(
                id=name,
                task=task,
                seed=seed,
                setting=setting,
                context=context.strip() if any(map(str.isalnum, context)) else "",
                question=asks.strip(),
                key=_key(entry, setting, options.answer_type, usual, origin),
                option=entry.option.strip(),
                working=entry.answer.rpartition("####")[0].strip(),
                facts=entry.facts,
            ),
            origin,
        )


def _split(entry: Entry) -> tuple[str, str]:
    """A word problem's last sentence is its question, and the others are its context."""
    sentences = split_sentences(entry.question)
    asks_earlier = any(it.endswith("?") for it in sentences[:-1])
    if entry.context.strip() or len(sentences) < 2 or asks_earlier:
        return entry.context, entry.question
    context, asks, blank = entry.question.rpartition(sentences[-1])
    return context, asks + blank


def _usual_type(entries: Iterable[Entry]) -> AnswerType | None:
    types = Counter(make_key(it.answer).type for it in entries if it.answer.strip("# \n"))
    return types.most_common(1)[0][0] if types else None


def _key(
    entry: Entry, setting: str, declared: AnswerType | None, like: AnswerType | None, origin: Origin
) -> Key:
    two_way = lineage(setting)[-1] in SUB_ABILITIES
    for field in ("question", "answer", *["option"] * two_way):
        if not getattr(entry, field).strip():
            raise origin.error(f"its {field} is missing. Fill it in, or remove the record.")
    if two_way:
        return Key("text", entry.answer.strip())
    try:
        return make_key(entry.answer, entry.choices, entry.answer_type or declared, like)
    except ValueError as error:
        raise origin.error(f"{error}. Mend it, or give it an `answer_type`.") from None
