"""Published data sets: pinned, checked and cached."""

import hashlib
import http.client
import logging
import os
import urllib.error
import urllib.request
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from filelock import FileLock

from manyturn.core.errors import RunStopped
from manyturn.core.machine import cache_folder, trusted_certificates
from manyturn.files.text import MAX_BYTES

log = logging.getLogger("manyturn")

_TRIES = 3
_SECONDS = 30
_NETWORK_ERRORS = (urllib.error.URLError, http.client.HTTPException, ConnectionError, TimeoutError)


class RemoteFile(NamedTuple):
    name: str
    url: str
    """An address that is pinned to a commit."""
    checksum: str | None
    """`sha256:…` or `git:…` (a blob's id). None where the publisher's is not known."""


class DataSet(NamedTuple):
    name: str
    description: str
    credit: str
    licence: str
    files: tuple[RemoteFile, ...]
    holds_logs: bool = False
    """It is for `manyturn import`, and not for `--data`."""

    @property
    def folder(self) -> Path:
        return cache_folder() / "data" / self.name

    def is_fetched(self) -> bool:
        return all((self.folder / file.name).is_file() for file in self.files)


def fetch(data_set: DataSet) -> Path:
    """Downloads a data set, and returns its folder. Files already there are checked and kept."""
    try:
        data_set.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(data_set.folder / ".lock"):
            for file in data_set.files:
                _fetch_file(file, data_set.folder / file.name)
    except OSError as error:
        raise RunStopped(
            f"Cannot write to {data_set.folder}: {error.strerror}. "
            "Make room, or name another folder in MANYTURN_CACHE."
        ) from None
    return data_set.folder


def _fetch_file(file: RemoteFile, target: Path) -> None:
    if target.is_file():
        if not _matches(target, file.checksum):
            raise RunStopped(f"{target} is not the published file. Delete it, and fetch again.")
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{target.name}.partial")
    log.info("Downloading %s", file.name)
    for tries_left in reversed(range(_TRIES)):
        try:
            _continue_download(_mirrored(file.url), partial)
            break
        except _NETWORK_ERRORS as error:
            if not tries_left:
                raise RunStopped(
                    f"Cannot download {file.url} ({getattr(error, 'reason', error)}).\n"
                    f"Fetch again to carry on, or get it by hand and save it as {target}"
                ) from None
    if not _matches(partial, file.checksum):
        partial.unlink()
        raise RunStopped(
            f"What came from {file.url} fails its checksum, and was dropped. Fetch again."
        )
    partial.replace(target)


def _continue_download(url: str, partial: Path) -> None:
    have = partial.stat().st_size if partial.exists() else 0
    request = urllib.request.Request(url, headers={"Range": f"bytes={have}-"} if have else {})
    try:
        response = urllib.request.urlopen(request, timeout=_SECONDS, context=trusted_certificates())
    except urllib.error.HTTPError as error:
        error.close()
        if error.code == http.HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            return  # It is all here already, as the checksum will tell.
        raise
    resumed = response.status == http.HTTPStatus.PARTIAL_CONTENT
    with response, partial.open("ab" if resumed else "wb") as output:
        while chunk := response.read1(2**16):
            output.write(chunk)
            if output.tell() > MAX_BYTES:
                raise RunStopped(f"{url} is larger than {MAX_BYTES // 2**20} MiB, the limit.")
        if response.length:
            raise ConnectionError("the connection closed early")


def _mirrored(url: str) -> str:
    """The URL on MANYTURN_MIRROR, if that is set, as MIRROR/original-host/original-path."""
    mirror = os.getenv("MANYTURN_MIRROR")
    parts = urlsplit(url)
    return f"{mirror.rstrip('/')}/{parts.netloc}{parts.path}" if mirror else url


def _matches(path: Path, checksum: str | None) -> bool:
    if checksum is None:
        return True
    kind, _, expected = checksum.partition(":")
    content = path.read_bytes()
    if kind == "git":
        return hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest() == expected
    return hashlib.sha256(content).hexdigest() == expected
