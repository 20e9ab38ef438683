"""Other tools' logs, made into a run."""

import logging
from collections.abc import Iterable
from pathlib import Path

from manyturn.api.configure import Source
from manyturn.api.runs import Run, open_run
from manyturn.core.config import Config
from manyturn.core.errors import InputError
from manyturn.core.text import count
from manyturn.engine.imports import store_imported
from manyturn.engine.suite import Logs
from manyturn.files.origin import Origin
from manyturn.files.text import sha256
from manyturn.store import database
from manyturn.store.writer import Writer
from manyturn.suites.registry import find_suite, open_suite, suite_names

log = logging.getLogger("manyturn")


def import_logs(paths: Iterable[Source], out: Source) -> Run:
    """Stores the logs of a paper's own tools with their scores, all or none."""
    found = [_read(Path(path).expanduser()) for path in paths]
    names = sorted({name for name, _ in found})
    if len(names) != 1:
        raise InputError(
            f"A run holds one suite, and these logs are of {names}. Import them apart."
        )
    folder = Path(out).expanduser()
    suite = open_suite(Config(suite=names[0], out=str(folder)), Origin())
    conversations = [it for _, logs in found for it in logs.conversations]
    files = {str(file.absolute()): sha256(file) for _, logs in found for file in logs.files}
    with database.writing(folder) as connection:
        added = store_imported(Writer(connection), suite, conversations, files)
    skipped = len(conversations) - added
    log.info(
        "Imported %s%s.",
        count(added, "conversation"),
        f"; {skipped:,} were there already" * bool(skipped),
    )
    return open_run(folder)


def _read(path: Path) -> tuple[str, Logs]:
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    for name in suite_names():
        if logs := find_suite(name).read_logs(path):
            return name, logs
    raise InputError(
        f"{path} holds no logs that manyturn knows. "
        "Name a file or folder that a paper's own tool wrote."
    )
