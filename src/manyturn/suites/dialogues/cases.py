"""Which dialogues a run plays, out of its files."""

import itertools
import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from manyturn.core.config import Config
from manyturn.core.errors import InputError
from manyturn.core.text import count
from manyturn.files.origin import Origin
from manyturn.files.records import SUFFIXES, is_rejected, read_records
from manyturn.files.text import expand
from manyturn.suites.dialogues.ablations import gives_itself_away
from manyturn.suites.dialogues.dialogue import MULTI, SINGLE, Dialogue
from manyturn.suites.dialogues.records import is_dialogue, to_dialogue
from manyturn.suites.dialogues.twins import with_twins

log = logging.getLogger("manyturn")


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
        for record, origin in (it for it in records if not is_rejected(it[0])):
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
    wanted = with_twins(
        [
            case
            for case in cases
            if case.task in (config.tasks or present)
            and case.setting in (SINGLE, MULTI, *config.settings)
        ]
    )
    twins = {case.id: case for case in wanted if case.setting == SINGLE}
    dialogues = [case for case in wanted if case.setting != SINGLE]
    claimed = {step.twin for case in dialogues for step in case.steps}
    strays = [twin for twin in twins.values() if twin.id not in claimed]
    _warn_of_strays(strays, {case.form for case in dialogues if case.setting == MULTI})
    if config.rules == "strict":
        dialogues = _sound(dialogues)

    chosen: dict[str, Dialogue] = {}
    for case in _limited([*dialogues, *strays], config.limit):
        chosen[case.id] = case
        chosen |= {step.twin: twins[step.twin] for step in case.steps if step.twin in twins}
    return list(chosen.values())


def _warn_of_strays(strays: Sequence[Dialogue], forms: set[str]) -> None:
    if names := [twin.id for twin in strays if twin.form in forms]:
        log.warning(
            "No dialogue has a turn for %s, such as %s. They enter no gap.",
            count(len(names), "single-turn record"),
            names[0],
        )


def _sound(dialogues: list[Dialogue]) -> list[Dialogue]:
    if names := [case.id for case in dialogues if gives_itself_away(case)]:
        log.warning(
            "Left out: %s, such as %s, whose history shows the target or its label against the "
            "ablation's design. --rules paper keeps them.",
            count(len(names), "dialogue"),
            names[0],
        )
    return [case for case in dialogues if case.id not in names]


def _limited(cases: Iterable[Dialogue], limit: int | None) -> Iterator[Dialogue]:
    """A task's forms take turns, so that a few recollection dialogues hold both kinds."""
    groups: dict[tuple[str, str], dict[str, list[Dialogue]]] = defaultdict(dict)
    for case in cases:
        groups[case.task, case.setting].setdefault(case.form, []).append(case)
    for forms in groups.values():
        in_turn = itertools.chain.from_iterable(itertools.zip_longest(*forms.values()))
        yield from itertools.islice(filter(None, in_turn), limit)
