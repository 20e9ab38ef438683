"""A run as the viewer holds it: a snapshot that follows the store, and never writes to it."""

import asyncio
import contextlib
import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from manyturn.core.errors import ManyturnError
from manyturn.core.hashing import digest
from manyturn.report.html.pages import overview
from manyturn.report.snapshot import RunSnapshot
from manyturn.review.labels import about
from manyturn.store import database
from manyturn.store.reader import Entry, Reader
from manyturn.viewer.links import Links

log = logging.getLogger("manyturn")

T = TypeVar("T")

_PATIENCE = 0.4
"""Seconds that a page waits for a newer snapshot, before it makes do with the last."""


@dataclass(frozen=True)
class LoadedRun:
    stamp: str
    snapshot: RunSnapshot
    overview: dict[str, Any]
    sample: list[Entry]
    """The scored ones in a random order. It is the same for all reviewers, so their labels meet."""


class RunSource:
    def __init__(self, name: str, folder: Path) -> None:
        self.name, self.folder = name, folder
        self._loaded = self._read()
        self._renewal: asyncio.Task[None] | None = None

    async def loaded(self) -> LoadedRun:
        if self._stamp() != self._loaded.stamp:
            if self._renewal is None or self._renewal.done():
                self._renewal = asyncio.create_task(self._renew())
            await asyncio.wait([self._renewal], timeout=_PATIENCE)
        return self._loaded

    async def ask(self, question: Callable[[Reader], T]) -> T:
        """In a thread, so that one slow page holds up no other."""

        def answer() -> T:
            with self._store() as store:
                return question(store)

        return await asyncio.to_thread(answer)

    async def _renew(self) -> None:
        try:
            self._loaded = await asyncio.to_thread(self._read)
        except ManyturnError as error:
            log.debug("Cannot read %s again: %s", self.folder, error)

    def _read(self) -> LoadedRun:
        stamp = self._stamp()
        with self._store() as store:
            snapshot = RunSnapshot.of(self.folder, store)
        scored = (it for it in snapshot.catalog.entries if it.value is not None)
        sample = sorted(scored, key=lambda it: digest(snapshot.config.seed, about(it)))
        return LoadedRun(stamp, snapshot, overview(snapshot, Links(self.name).listing), sample)

    @contextlib.contextmanager
    def _store(self) -> Iterator[Reader]:
        with database.reading(self.folder) as connection:
            yield Reader(connection)

    def _stamp(self) -> str:
        changes = []
        for name in (database.FILE_NAME, f"{database.FILE_NAME}-wal"):
            with contextlib.suppress(OSError):
                if (found := (self.folder / name).stat()).st_size:
                    changes.append((found.st_size, found.st_mtime_ns))
        return digest(changes).hex()[:12]
