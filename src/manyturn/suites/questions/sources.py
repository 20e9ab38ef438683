"""The paper's data sets and preset, and the reading of questions from files and folders."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from manyturn.core.errors import InputError
from manyturn.core.messages import REASONING_TOKENS
from manyturn.core.text import split_sentences
from manyturn.engine.suite import Preset
from manyturn.files.downloads import DataSet, RemoteFile
from manyturn.files.shapes import Origin
from manyturn.files.text import expand
from manyturn.graders.answers.key import AnswerType, Key, make_key
from manyturn.suites.questions.entries import SUFFIXES, QuestionRecord, read_entries
from manyturn.suites.questions.question import (
    MODES,
    ORIGINAL,
    SUB_ABILITIES,
    Question,
    ReadingOptions,
    in_order,
    is_chain,
    last_mode,
)

SEEDS = "test"
SUFFIX = ".jsonl"

_FOLDER = (
    "https://raw.githubusercontent.com/NanshineLoong/Self-Evolving-Benchmark/"
    "6a3b486d34207c957191ea3c7b5e5dce19b445e1/datasets"
)
_DESCRIPTIONS = {
    "gsm8k": "Arithmetic word problems from GSM8K",
    "clutrr": "Kinship stories from CLUTRR, for which no checksums are known",
    "strategyqa": "Commonsense questions from StrategyQA",
    "boolq": "Reading questions from BoolQ",
}
_CHECKSUMS: dict[str, dict[str, str]] = {
    "boolq": {
        "addnoise": "8cc699a159a399de0eb3a58184cd1a4a74c10af8f06068e28b1683585a4ee827",
        "alternative": "ac4873f1f1e2cfde68592b8dc1179599fdf0a9d9f84a23e863f8a381dbbefec8",
        "complex": "376d03be91f02ec44ddf0a7fe5cd25d202ea0dde8e4fb9c3456a418a4f8ac945",
        "paraphrase": "d02badf34263b63a7184fd5b1d214511890786aefac733b6be378245ce8f91a5",
        "retrieval": "8458093e1aadfaaa5e8e82db89c3e2c01f4766cb0e58890bb59efabcae003edb",
        "reversepolar": "0a8644a88c184db44391b395079583d94737904e9a46a2465bf02f45433c9404",
        "test": "debd761e5ca8d09cb854c0159b98b652add5d6b4cef225a735368284a5359464",
    },
    "gsm8k": {
        "addnoise": "d00a9f04553d2a4fdfe708d902b97c03b72d9303355cf1f598ae30b640e60f43",
        "alternative": "74f8c72836e9b4887de5a1057bdc1b28fcdeda0ea2b33d13d429da483c6b27ab",
        "complex": "e85a1e047a030650249c029e4ded4ac638c74e3834a6b3b272082223527177ec",
        "paraphrase": "e88d7ccd37a314427e28773fe8ad2bac505f36187a88423c131c29900055b03b",
        "planning": "11cdab7b3241acbe831cd8b98cc24493914ee407e5ebc75262c02999d58b2607",
        "reversepolar": "87643034a6bec9ae70af67be1e23fe1f275a5d8e73487a3a33d57b1b277aca92",
        "test": "427748581768439ba0f8ed599d493b98b975a22b4930d237aa7e2949ae058a05",
    },
    "strategyqa": {
        "complex": "3c0cc89f15090192d4279567fc29dc6f373b1df42a8d2e8a5564eb3793b22e6d",
        "knowledge": "0a10a187a51e2b14addaef7f4373bd00a7ae8c94e0f916b9afdc0622b01caaee",
        "planning": "245ee152b4b60d00e4242c9328e831a9aeb86dfb7cfc15fd5d3d7c9a93c9b382",
        "test": "4e4d6bf17f677d727f3f6d6e0f7c5cae22651972ebc9201fbe504f0a969dc946",
    },
    "clutrr": dict.fromkeys(("test", *MODES), ""),
}

DATA_SETS = tuple(
    DataSet(
        name=f"evolved-{name}",
        description=f"{seeds}: 100 seeds, and what GPT-4 made of them.",
        credit="Wang, Long, Fan, Wei and Huang, Benchmark Self-Evolving (arXiv 2402.11443).",
        licence="None is stated. The seeds remain under their own publishers' terms.",
        files=tuple(
            RemoteFile(
                f"{name}/{mode}.jsonl",
                f"{_FOLDER}/{name}/{mode}.jsonl",
                f"sha256:{checksum}" if checksum else None,
            )
            for mode, checksum in _CHECKSUMS[name].items()
        ),
    )
    for name, seeds in _DESCRIPTIONS.items()
)

PRESET = Preset(
    {
        "rules": "paper",
        "temperature": 0,
        "max_tokens": 256,
        "reasoning_tokens": REASONING_TOKENS,
        "options": {"worked_examples": True},
    },
    (
        "A model that reasons gets room for that, on top of the paper's cap of 256 tokens.",
        "The prompts and worked examples are manyturn's own.",
        "A sub-ability item is asked in both orders, where the paper tossed a coin.",
    ),
)


def data_files(paths: Iterable[str]) -> list[Path]:
    """The files to read. In a folder with the published layout, all other files are ignored."""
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
    """The accepted questions, grouped by data set, with each set's seeds first."""
    tasks = list(dict.fromkeys(map(_task_of, files)))
    ordered = sorted(files, key=lambda file: in_order(_setting_of(file) or ORIGINAL))
    ordered.sort(key=lambda file: tasks.index(_task_of(file)))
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
    """The first `limit` seeds of each data set, with all the items made from them."""
    seeds: dict[str, dict[str, int]] = {}
    for question in questions:
        known = seeds.setdefault(question.task, {})
        known.setdefault(question.seed, len(known))
    return [item for item in questions if limit is None or seeds[item.task][item.seed] < limit]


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
    entries = read_entries(file, options.columns, options.answer_type)
    usual = None
    if setting != ORIGINAL:
        entries = [(entry, at) for entry, at in entries if entry.status.strip().lower() == "pass"]
        usual = _usual_type(entry for entry, _ in entries)
    for line, (entry, origin) in enumerate(entries):
        if setting == ORIGINAL:
            own = entry.id.strip() or f"{task}-{line + 1}"
            name = seed = f"{task}/{ORIGINAL}/{line}" if published else own
        elif entry.id.isdecimal():
            name, seed = (f"{task}/{mode}/{int(entry.id)}" for mode in (setting, ORIGINAL))
        else:
            raise origin.error(f"'id' must be the seed's line in {SEEDS}{SUFFIX}, counted from 0.")
        context, asks = _split(entry) if setting == ORIGINAL else (entry.context, entry.question)
        question = Question(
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
        )
        yield question, origin


def _split(entry: QuestionRecord) -> tuple[str, str]:
    """The context and the question. A word problem's question is its last sentence."""
    sentences = split_sentences(entry.question)
    asks_earlier = any(sentence.endswith("?") for sentence in sentences[:-1])
    if entry.context.strip() or len(sentences) < 2 or asks_earlier:
        return entry.context, entry.question
    context, asks, blank = entry.question.rpartition(sentences[-1])
    return context, asks + blank


def _usual_type(entries: Iterable[QuestionRecord]) -> AnswerType | None:
    types = Counter(make_key(entry.answer).type for entry in entries if entry.answer.strip("# \n"))
    return types.most_common(1)[0][0] if types else None


def _key(
    entry: QuestionRecord,
    setting: str,
    declared: AnswerType | None,
    like: AnswerType | None,
    origin: Origin,
) -> Key:
    two_way = last_mode(setting) in SUB_ABILITIES
    for field in ("question", "answer", *["option"] * two_way):
        if not getattr(entry, field).strip():
            raise origin.error(f"its {field} is missing. Fill it in, or remove the record.")
    if two_way:
        return Key("text", entry.answer.strip())
    try:
        return make_key(entry.answer, entry.choices, entry.answer_type or declared, like)
    except ValueError as error:
        raise origin.error(f"{error}. Mend it, or give it an `answer_type`.") from None
