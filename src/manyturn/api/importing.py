"""Chat logs and other tools' logs, made into a run or into scenarios."""

import itertools
import logging
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from manyturn.api.configure import Source, for_grading
from manyturn.api.runs import Run, open_run, rescore
from manyturn.core.config import Config
from manyturn.core.errors import InputError
from manyturn.core.job import Job
from manyturn.core.table import collect
from manyturn.core.text import count
from manyturn.core.threads import block_on
from manyturn.core.transcript import RatingNotes
from manyturn.engine.imports import begin_import, grade_by_rules, store_imported
from manyturn.engine.runner import grade_only
from manyturn.engine.suite import Imported, Logs
from manyturn.files import tables
from manyturn.files.shapes import Origin
from manyturn.files.text import expand, sha256
from manyturn.graders.checks.registry import PYTHON
from manyturn.review.labels import USER, Label, add_labels, read_labels
from manyturn.store import database
from manyturn.store.writer import Writer
from manyturn.suites.registry import all_suites, open_suite
from manyturn.suites.scenarios.importing import (
    NEW,
    SAME,
    UPDATED,
    Checklist,
    StoredChats,
    as_played,
    read_checklist,
    write_scenarios,
)
from manyturn.suites.scenarios.logs.chats import Log
from manyturn.suites.scenarios.logs.fields import Columns
from manyturn.suites.scenarios.logs.reader import COUNTED, SUFFIXES, LogReader
from manyturn.suites.scenarios.scenario import ScenarioCase

log = logging.getLogger("manyturn")

_CHATS = "scenarios"
_MASKED = "masked"
_GRADED_AT_ONCE = 200


def import_logs(
    paths: Source | Iterable[Source],
    out: Source,
    *,
    checks: Source | None = None,
    mask: bool = False,
    columns: Columns | None = None,
    data: Source | Iterable[Source] | None = None,
    rules: str | None = None,
) -> Run:
    """Stores logs as a run. A paper's logs keep their scores, and `checks` grades chat logs.

    `columns` names the fields of home-made chat logs, as in `{"text": "said"}`. With `data` or
    `rules`, the run is then rescored with them.
    """
    listed, folder = _existing(paths), Path(out).expanduser()
    found = [_published(path, as_chats=bool(checks or mask or columns)) for path in listed]
    names = sorted({each[0] if each else _CHATS for each in found})
    if len(names) != 1:
        raise InputError(
            f"A run holds one suite, and these logs are of {names}. Import them apart."
        )
    if not any(found):
        _store_chats(_Chats(listed, checks, mask, columns), folder)
    elif checks or mask or columns:
        raise InputError(
            f"--checks, --mask and --column are for chat logs, and {listed[0]} is of {names[0]}."
        )
    else:
        _store_published(names[0], [each[1] for each in found if each], folder)
    return rescore(folder, data=data, rules=rules) if data or rules else open_run(folder)


def logs_to_scenarios(
    paths: Iterable[Source],
    out: Source,
    *,
    checks: Source | None = None,
    mask: bool = False,
    columns: Columns | None = None,
) -> None:
    """Writes chat logs as scenarios, with each reply that did not fail as its turn's gold."""
    chats = _Chats(_existing(paths), checks, mask, columns)
    answered = (chat for chat in chats.graded() if chat.transcript.turns)
    written = write_scenarios(answered, chats.checklist, Path(out).expanduser())
    if silent := chats.reader.counts["conversation"] - written:
        log.warning("Left out %s with no reply to a user.", count(silent, "conversation"))
    log.info("Wrote %s to %s.", count(written, "scenario"), out)


def _existing(paths: Source | Iterable[Source]) -> list[Path]:
    listed = [paths] if isinstance(paths, str | os.PathLike) else paths
    if not (expanded := [Path(path).expanduser() for path in listed]):
        raise InputError("Name the logs to import.")
    if missing := [path for path in expanded if not path.exists()]:
        raise InputError(f"{missing[0]} does not exist. Check the path.")
    return expanded


def _published(path: Path, as_chats: bool) -> tuple[str, Logs] | None:
    """The results of a paper's own tool, with the name of their suite."""
    if tables.is_table(path):
        return None
    found = ((kind.name, kind.read_logs(path)) for kind in all_suites())
    known = ((name, logs) for name, logs in found if logs and not (as_chats and logs.are_chats))
    return next(known, None)


def _store_published(name: str, found: Sequence[Logs], folder: Path) -> None:
    suite = open_suite(Config(suite=name, out=str(folder)), Origin())
    conversations = [logged for logs in found for logged in logs.conversations]
    files = _hashes(file for logs in found for file in logs.files)
    with database.writing(folder) as connection:
        added = store_imported(Writer(connection), suite, conversations, files)
    _say_imported(Counter({NEW: added, SAME: len(conversations) - added}))


def _hashes(files: Iterable[Path]) -> dict[str, str]:
    return {str(file.absolute()): sha256(file) for file in files}


def _say_imported(outcomes: Counter[str]) -> None:
    log.info(
        "Imported %s%s%s.",
        count(outcomes[NEW], "conversation"),
        f"; brought {outcomes[UPDATED]:,} up to date" * bool(outcomes[UPDATED]),
        f"; {outcomes[SAME]:,} were there already" * bool(outcomes[SAME]),
    )


class _Chats:
    """The chats in some logs, which are graded a few at a time so that any number will fit."""

    def __init__(
        self, paths: Sequence[Path], checks: Source | None, mask: bool, columns: Columns | None
    ) -> None:
        self.checklist = read_checklist(Path(checks).expanduser()) if checks else Checklist()
        self._paths, self.mask, self.reader = paths, mask, LogReader(columns or {})
        self.files = list(dict.fromkeys(file for path in paths for file in expand(path, SUFFIXES)))
        for path in filter(Path.is_dir, paths):
            for other in sorted({*expand(path, ("",))}.difference(self.files)):
                reason = "its name ends in none of " + ", ".join(SUFFIXES)
                self.reader.left_out.add("file", f"{reason}.", at=Origin(other))

    def graded(self) -> Iterator[Imported]:
        suite, participants = for_grading(_CHATS, {})
        # A user's own check may wait on a server, and the runner lets those wait side by side.
        waits = any(
            check.name == PYTHON for check in self.checklist.every_turn + self.checklist.overall
        )
        logs = self._logs()
        while some := list(itertools.islice(logs, _GRADED_AT_ONCE)):
            played = [as_played(chat, self.checklist) for chat in some]
            due = [pair for pair in played if pair[1].turns]
            grading = grade_only(suite, participants, due) if waits else grade_by_rules(suite, due)
            scores = iter(block_on(grading))
            for chat, (case, transcript) in zip(some, played, strict=True):
                own = next(scores) if transcript.turns else []
                yield Imported(chat.agent, case, transcript, own, key=case.id)

    def _logs(self) -> Iterator[Log]:
        reader, held = self.reader, []
        for chat in reader.read(self.files):
            held.append(chat.masked() if self.mask else chat)
            if reader.counts["turn"]:  # Until then, the logs may prove to hold nothing.
                yield from held
                held.clear()
        notes = reader.left_out.lines()
        notes += (f"No record has {name!r}, which --column names." for name in reader.fields.unseen)
        if not reader.counts["turn"]:
            named = ", ".join(map(str, self._paths[:3]))
            problem = f"{named} holds no logs that manyturn knows, with a reply to a user."
            raise InputError("\n".join([problem, *notes]))
        log.info("Read %s.", ", ".join(count(reader.counts[noun], noun) for noun in COUNTED))
        for note in notes:
            log.warning("%s", note)


def _store_chats(chats: _Chats, folder: Path) -> None:
    suite = open_suite(Config(suite=_CHATS, out=str(folder)), Origin())
    graded = chats.graded()
    first = next(graded)  # Logs that cannot be read then leave no folder behind.
    outcomes: Counter[str] = Counter()
    with database.writing(folder) as connection:
        begin_import(store := Writer(connection), suite, _hashes(chats.files))
        _keep_one_masking(store, folder, chats.mask)
        stored, labels = StoredChats(store), list[Label]()
        for chat in itertools.chain([first], graded):
            outcome, job = stored.put(chat)
            outcomes[outcome] += 1
            labels += _users_labels(chat, job)
        if outcomes[UPDATED]:
            store.ungrade_experiments()
            if not (chats.checklist.every_turn or chats.checklist.overall):
                log.warning("No --checks was given, so the chats that changed now have no scores.")
        store.commit()
        known = {
            (label.about, label.reviewer, label.ratings.get(USER))
            for label in read_labels(folder, store)
        }
    if labels := [
        label for label in labels if (label.about, USER, label.ratings[USER]) not in known
    ]:
        add_labels(folder, labels)
        log.info("Kept %s that users gave, as labels.", count(len(labels), "rating"))
    _say_imported(outcomes)


def _keep_one_masking(store: Writer, folder: Path, mask: bool) -> None:
    """Masking changes a chat's words, so with another `mask` it would be stored a second time."""
    definition = {_MASKED: mask} | store.definition()
    if definition[_MASKED] != mask:
        was, cure = ("without", "Leave it out") if mask else ("with", "Add it")
        raise InputError(
            f"{folder} was imported {was} --mask, and a run cannot mix the two. "
            f"{cure}, or choose another --out."
        )
    store.define(definition)


def _users_labels(chat: Imported, job: Job) -> Iterator[Label]:
    """Users' ratings as labels. One with no turn is about the whole chat. The lowest stands."""
    assert isinstance(chat.case, ScenarioCase) and chat.case.log
    scored = {score.turn for score in chat.scores}
    given = [
        (number if number in scored else None, turn.read_notes(RatingNotes).rating)
        for number, turn in enumerate(chat.transcript.turns, 1)
    ]
    given += [(None, chat.case.log.rating)] if scored else []
    ratings = collect((number, rating) for number, rating in given if rating is not None)
    said = chat.transcript.text_digest() if ratings else ""
    for number, own in ratings.items():
        yield Label(
            conversation=job.id,
            case=job.case,
            turn=number,
            reviewer=USER,
            ratings={USER: min(own)},
            said=said,
        )
