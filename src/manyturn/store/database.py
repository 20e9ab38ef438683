"""Opening a run's folder: for one writer, for any number of readers, or as a scratch copy."""

import contextlib
import logging
import os
import sqlite3
import threading
from collections.abc import Iterator
from pathlib import Path

from manyturn.core.errors import InputError, RunStopped
from manyturn.store import schema

log = logging.getLogger("manyturn")

FILE_NAME = "run.sqlite"
_SECONDS_BETWEEN_FLUSHES = 0.1


def holds_run(folder: Path) -> bool:
    return (folder / FILE_NAME).is_file()


@contextlib.contextmanager
def writing(folder: Path) -> Iterator[sqlite3.Connection]:
    with _lock(folder), _wrap_errors(folder), _connect(folder / FILE_NAME, "rwc") as database:
        # A commit then outlives any crash of the process. A power cut may lose the last few.
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("PRAGMA synchronous = NORMAL")
        database.execute("PRAGMA wal_autocheckpoint = 8000")  # Pages. Each one waits for the disk.
        schema.migrate(database)
        try:
            with _background_flush(folder):
                yield database
        finally:
            try:
                _leave_one_file(database, folder / FILE_NAME)
            except (sqlite3.DatabaseError, OSError) as error:
                log.warning("Part of the run is in %s-wal (%s). Keep it.", FILE_NAME, error)


def _leave_one_file(database: sqlite3.Connection, path: Path) -> None:
    """Moves all that is committed from the write-ahead log into the main file."""
    database.rollback()
    database.execute("PRAGMA busy_timeout = 0")
    with contextlib.suppress(sqlite3.OperationalError):  # Any other connection prevents it.
        database.execute("PRAGMA journal_mode = DELETE")  # Then it opens on read-only media.
        return
    database.execute("PRAGMA busy_timeout = 500")
    _, logged, moved = database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    if logged == moved >= 0:
        return
    # A reader still needs the file's old pages. It keeps them, and a whole copy takes the name.
    whole = path.with_name(f".{path.name}.whole")
    try:
        with contextlib.closing(sqlite3.connect(whole)) as copy:
            database.backup(copy)
            copy.execute("PRAGMA journal_mode = DELETE")
        whole.replace(path)
    finally:
        whole.unlink(missing_ok=True)
    for suffix in ("-wal", "-shm"):
        path.with_name(path.name + suffix).unlink(missing_ok=True)


@contextlib.contextmanager
def _background_flush(folder: Path) -> Iterator[None]:
    """Syncs the log to disk on a thread, so that the writer's checkpoints need not wait for it.

    The thread makes no checkpoints: in many versions of SQLite, those can race with a writer.
    """
    done = threading.Event()

    def flush() -> None:
        while not done.wait(_SECONDS_BETWEEN_FLUSHES):
            with contextlib.suppress(OSError), (folder / f"{FILE_NAME}-wal").open("rb") as file:
                os.fsync(file.fileno())

    (thread := threading.Thread(target=flush, daemon=True)).start()
    try:
        yield
    finally:
        done.set()
        thread.join()


@contextlib.contextmanager
def reading(folder: Path) -> Iterator[sqlite3.Connection]:
    """A snapshot. Reading never changes a run, so an older format is migrated in memory."""
    require_run(folder)
    with _wrap_errors(folder), _connect(folder / FILE_NAME, "ro") as database:
        if schema.format_of(database) == len(schema.MIGRATIONS):
            database.execute("BEGIN")
            yield database
        else:
            with scratch(folder) as copy:
                yield copy


@contextlib.contextmanager
def scratch(folder: Path | None) -> Iterator[sqlite3.Connection]:
    """A throwaway copy of the run, or an empty one if there is none."""
    with contextlib.closing(sqlite3.connect(":memory:")) as copy:
        if folder and holds_run(folder):
            with _wrap_errors(folder), _connect(folder / FILE_NAME, "ro") as database:
                database.backup(copy)
        schema.migrate(copy)
        yield copy


def require_run(folder: Path) -> None:
    if not holds_run(folder):
        raise InputError(f"{folder} holds no run. Name the folder that has {FILE_NAME} in it.")


@contextlib.contextmanager
def _connect(path: Path, mode: str) -> Iterator[sqlite3.Connection]:
    address = f"{path.resolve().as_uri()}?mode={mode}"
    with contextlib.closing(sqlite3.connect(address, uri=True, timeout=30)) as database:
        owner = database.execute("PRAGMA application_id").fetchone()[0]
        empty = not database.execute("SELECT 1 FROM sqlite_master").fetchone()
        if owner != schema.APPLICATION_ID and not empty:
            raise InputError(f"{path} is not a manyturn run. Choose another folder.")
        if (found := schema.format_of(database)) > len(schema.MIGRATIONS):
            raise InputError(
                f"{path} has format {found}, and this manyturn reads up to "
                f"{len(schema.MIGRATIONS)}. Upgrade manyturn."
            )
        yield database


@contextlib.contextmanager
def _lock(folder: Path) -> Iterator[None]:
    """Takes the writer's lock. It ends with its process, so a killed run leaves none behind."""
    from filelock import FileLock, Timeout

    lock = FileLock(folder / ".lock", thread_local=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire(timeout=0)
    except Timeout:
        raise InputError(
            f"Another process is writing to {folder}. Wait for it, or choose another --out."
        ) from None
    except OSError as error:
        raise InputError(
            f"Cannot write to {folder}: {error.strerror}. Choose another --out."
        ) from None
    try:
        yield
    finally:
        lock.release()


@contextlib.contextmanager
def _wrap_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(("SQLITE_NOTADB", "SQLITE_CORRUPT")):
            raise InputError(
                f"{folder / FILE_NAME} is damaged or is not a run ({error})."
            ) from None
        if isinstance(error, sqlite3.OperationalError) and name != "SQLITE_ERROR":
            raise RunStopped(
                f"Cannot use {folder / FILE_NAME}: {error}. Check the disk's space and permissions."
            ) from None
        raise
