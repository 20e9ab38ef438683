"""Reads and chooses the dialogues that a run plays, and lists the published data sets."""

import itertools
import logging
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from manyturn.core.config import Config
from manyturn.core.errors import InputError
from manyturn.core.table import group_by
from manyturn.core.text import count
from manyturn.files.downloads import DataSet, RemoteFile
from manyturn.files.records import SUFFIXES, is_rejected, read_records
from manyturn.files.shapes import Origin
from manyturn.files.text import expand
from manyturn.suites.dialogues.dialogue import MULTI, SINGLE, Dialogue
from manyturn.suites.dialogues.records import is_dialogue, to_dialogue
from manyturn.suites.dialogues.variants import leaks_target, with_twins

log = logging.getLogger("manyturn")

_HUB = "https://huggingface.co/datasets/wckwan/MT-Eval/resolve/d6b37dc"
_GITHUB = "https://raw.githubusercontent.com"
_MT_EVAL = f"{_GITHUB}/KwanWaiChung/MT-Eval/bfe3a46e41c9837a8ca2a9957c1b1699e5fffef1/data"
_FASTCHAT = f"{_GITHUB}/lm-sys/FastChat/0e6d3e4beaab66f4d3f93db72541a4abab8af28d"
_KWAN = "Kwan et al., MT-Eval (EMNLP 2024, arXiv 2401.16745)."

_CONFIGS = (
    "recollection_multi_cls recollection_single_cls recollection_multi_global-inst "
    "recollection_single_global-inst expansion_multi expansion_single refinement_multi "
    "refinement_single follow-up_multi follow-up_single"
).split()
_ABLATIONS = {
    "cls_ablation_dgc": "0f82f34aaf2da7f22b26bbafbc2d715b89a705260fd310b7a98d9be7f730bfbc",
    "cls_ablation_gold": "8ab863e693b6ed4e1e573194df755ed5620500aff193d69a8fbd2fe333f17c2f",
    "cls_ablation_rc": "6b6b0a7e27ce90dd0e00d7961c4cb953bd4d8c93f25474b4b8f9cd6d39754527",
    "cls_ablation_sgc": "9b747b95a10569124ba00c2782fe3010001e5a2f874ff7bd145f2549bf7672b9",
    "refinement_ablation_irrelevant-front": (
        "b938b94d70dbcb90bd8309799d70c4a79621a2b37d45aa040a15f64ccf1b747a"
    ),
}

PUBLISHED = (
    DataSet(
        name="mt-eval",
        description="168 dialogues and their single-turn twins. No checksums are known for them.",
        credit=_KWAN,
        licence="MIT",
        files=tuple(RemoteFile(f"{name}.jsonl", f"{_HUB}/{name}.jsonl", None) for name in _CONFIGS),
    ),
    DataSet(
        name="mt-eval-ablations",
        description="MT-Eval's four classification histories, and its irrelevant turns in front.",
        credit=f"{_KWAN} The irrelevant turns are from LMSYS-Chat-1M.",
        licence="MIT. LMSYS-Chat-1M has terms of its own.",
        files=tuple(
            RemoteFile(f"{name}.jsonl", f"{_MT_EVAL}/{name}.jsonl", f"sha256:{checksum}")
            for name, checksum in _ABLATIONS.items()
        ),
    ),
    DataSet(
        name="mt-bench",
        description="80 two-turn questions, for the dialogues suite.",
        credit="LMSYS, MT-Bench, from FastChat.",
        licence="Apache-2.0",
        files=(
            RemoteFile(
                "question.jsonl",
                f"{_FASTCHAT}/fastchat/llm_judge/data/mt_bench/question.jsonl",
                "sha256:119565adbab82227089cefdb44c8d7e2cf04dc0a0ec233634c82e7d4e2a944f7",
            ),
        ),
    ),
)


def data_files(data: Iterable[str]) -> list[Path]:
    return [file for path in data for file in expand(Path(path), SUFFIXES)]


def read_dialogues(data: Sequence[str]) -> tuple[list[Dialogue], list[Path]]:
    """Every dialogue, and the files in folders that hold something else, such as judgements."""
    cases: dict[str, tuple[Dialogue, Origin]] = {}
    others = []
    for file in data_files(data):
        records = read_records(file)
        if str(file) not in data and not any(is_dialogue(record) for record, _ in records):
            others.append(file)
            continue
        for record, origin in records:
            if is_rejected(record):
                continue
            case = to_dialogue(record, origin)
            earlier, where = cases.setdefault(case.id, (case, origin))
            if earlier != case:
                raise origin.error(f"the id of {case.id!r} is also at {where.place()}. Rename one.")
    if not cases:
        raise InputError(f"No file in {', '.join(data)} holds dialogues. Name one that does.")
    return [case for case, _ in cases.values()], others


def choose(cases: Sequence[Dialogue], config: Config) -> list[Dialogue]:
    """The dialogues of the chosen tasks, up to the limit, each followed by its twins."""
    present = sorted({case.task for case in cases})
    if absent := [task for task in config.tasks if task not in present]:
        raise InputError(f"The data has no {absent[0]} dialogue. Its tasks: {', '.join(present)}.")
    tasks, settings = config.tasks or present, (SINGLE, MULTI, *config.settings)
    wanted = with_twins([case for case in cases if case.task in tasks and case.setting in settings])
    twins = {case.id: case for case in wanted if case.setting == SINGLE}
    dialogues = [case for case in wanted if case.setting != SINGLE]
    claimed = {step.twin for case in dialogues for step in case.steps}
    unpaired = [twin for twin in twins.values() if twin.id not in claimed]
    _warn_of_unpaired(unpaired, {case.form for case in dialogues if case.setting == MULTI})
    if config.rules == "strict":
        dialogues = _without_leaks(dialogues)

    chosen: dict[str, Dialogue] = {}
    for case in _limited([*dialogues, *unpaired], config.limit):
        chosen[case.id] = case
        chosen |= {step.twin: twins[step.twin] for step in case.steps if step.twin in twins}
    return list(chosen.values())


def _warn_of_unpaired(unpaired: Sequence[Dialogue], forms: set[str]) -> None:
    if names := [twin.id for twin in unpaired if twin.form in forms]:
        log.warning(
            "No dialogue has a turn for %s, such as %s. They enter no gap.",
            count(len(names), "single-turn record"),
            names[0],
        )


def _without_leaks(dialogues: list[Dialogue]) -> list[Dialogue]:
    if names := [case.id for case in dialogues if leaks_target(case)]:
        log.warning(
            "Left out: %s, such as %s, whose history shows the target or its label against the "
            "ablation's design. --rules paper keeps them.",
            count(len(names), "dialogue"),
            names[0],
        )
    return [case for case in dialogues if case.id not in names]


def _limited(cases: Iterable[Dialogue], limit: int | None) -> Iterator[Dialogue]:
    """Up to `limit` for each task and setting. Forms alternate, so that even a few hold each."""
    for group in group_by(cases, lambda case: (case.task, case.setting)).values():
        forms = group_by(group, lambda case: case.form)
        in_turn = itertools.chain.from_iterable(itertools.zip_longest(*forms.values()))
        yield from itertools.islice(filter(None, in_turn), limit)
