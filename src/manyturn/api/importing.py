"""Chat logs and other tools' logs, made into a run or into scenarios."""

import logging
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from manyturn.api.configure import Source, for_grading
from manyturn.api.runs import Run, open_run, rescore
from manyturn.core.config import Config
from manyturn.core.errors import InputError
from manyturn.core.text import count
from manyturn.core.threads import block_on
from manyturn.engine.imports import store_imported
from manyturn.engine.runner import grade_only
from manyturn.engine.suite import Imported, Logs
from manyturn.files.shapes import Origin
from manyturn.files.text import sha256
from manyturn.review.labels import USER, Label, add_labels
from manyturn.store import database
from manyturn.store.writer import Writer
from manyturn.suites.registry import all_suites, open_suite
from manyturn.suites.scenarios.importing import (
    Checklist,
    as_played,
    read_checklist,
    write_scenarios,
)
from manyturn.suites.scenarios.logs import Log, RatingNotes, read_chat_logs

log = logging.getLogger("manyturn")


def import_logs(
    paths: Source | Iterable[Source],
    out: Source,
    *,
    checks: Source | None = None,
    mask: bool = False,
    data: Source | Iterable[Source] | None = None,
    rules: str | None = None,
) -> Run:
    """Stores logs as a run. A paper's logs keep their scores, and `checks` grades chat logs.

    With `data` or `rules`, the run is then rescored with them.
    """
    found = [_read(path, checks, mask) for path in _existing(paths)]
    names = sorted({name for name, _ in found})
    if len(names) != 1:
        raise InputError(
            f"A run holds one suite, and these logs are of {names}. Import them apart."
        )
    folder = Path(out).expanduser()
    suite = open_suite(Config(suite=names[0], out=str(folder)), Origin())
    conversations = [logged for _, logs in found for logged in logs.conversations]
    files = {str(file.absolute()): sha256(file) for _, logs in found for file in logs.files}
    with database.writing(folder) as connection:
        added = store_imported(store := Writer(connection), suite, conversations, files)
        rated = [label for logged in conversations for label in _users_labels(logged, store)]
    if rated:
        add_labels(folder, rated)
        log.info("Kept %s that users gave, as labels.", count(len(rated), "rating"))
    skipped = len(conversations) - added
    log.info(
        "Imported %s%s.",
        count(added, "conversation"),
        f"; {skipped:,} were there already" * bool(skipped),
    )
    return rescore(folder, data=data, rules=rules) if data or rules else open_run(folder)


def logs_to_scenarios(
    paths: Iterable[Source], out: Source, *, checks: Source | None = None, mask: bool = False
) -> None:
    """Writes the users' side of chat logs as scenarios, with each logged reply as its gold."""
    logs = [
        chat for path in _existing(paths) for some in _chats(path, mask).values() for chat in some
    ]
    write_scenarios(logs, _checklist(checks), Path(out).expanduser())
    log.info("Wrote %s to %s.", count(len(logs), "scenario"), out)


def _users_labels(logged: Imported, store: Writer) -> Iterator[Label]:
    """Users' ratings as labels, each on its turn's score or else on the whole conversation's."""
    by_turn = {score.turn: score for score in logged.scores}
    for number, turn in enumerate(logged.transcript.turns, 1):
        rating = turn.read_notes(RatingNotes).rating
        if rating is not None and (score := by_turn.get(number) or by_turn.get(None)):
            yield Label(
                conversation=logged.job,
                case=score.case,
                turn=score.turn,
                reviewer=USER,
                ratings={USER: rating},
                said=store.transcript(logged.job).text_digest(),
            )


def _existing(paths: Source | Iterable[Source]) -> list[Path]:
    listed = [paths] if isinstance(paths, str | os.PathLike) else paths
    if not (expanded := [Path(path).expanduser() for path in listed]):
        raise InputError("Name the logs to import.")
    if missing := [path for path in expanded if not path.exists()]:
        raise InputError(f"{missing[0]} does not exist. Check the path.")
    return expanded


def _read(path: Path, checks: Source | None, mask: bool) -> tuple[str, Logs]:
    for kind in all_suites():
        if logs := kind.read_logs(path):
            name = kind.name
            if checks or mask:
                raise InputError(f"--checks and --mask are for chat logs, and {path} is of {name}.")
            return name, logs
    chats, checklist = _chats(path, mask), _checklist(checks)
    held = [(chat.agent, as_played(chat, checklist)) for some in chats.values() for chat in some]
    suite, participants = for_grading("scenarios", {})
    graded = block_on(grade_only(suite, participants, [played for _, played in held]))
    conversations = [
        Imported(agent, case, transcript, scores, key=case.id)
        for (agent, (case, transcript)), scores in zip(held, graded, strict=True)
    ]
    return suite.name, Logs(list(chats), conversations)


def _chats(path: Path, mask: bool) -> dict[Path, list[Log]]:
    found = read_chat_logs(path)
    every = [chat for some in found.values() for chat in some]
    if not any(chat.turns for chat in every):
        raise InputError(
            f"{path} holds no logs that manyturn knows. Name chat logs in OpenAI's or ShareGPT's "
            "format, or a file or folder that a paper's own tool wrote."
        )
    if silent := sum(not chat.turns for chat in every):
        log.warning("Left out: %s with no reply to a user.", count(silent, "conversation"))
    return {
        file: [chat.masked() if mask else chat for chat in some if chat.turns]
        for file, some in found.items()
    }


def _checklist(checks: Source | None) -> Checklist:
    return read_checklist(Path(checks).expanduser()) if checks else Checklist()
