"""Files as text, however they were saved."""

import contextlib
import functools
import gzip
import hashlib
import io
import logging
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from manyturn.core.errors import InputError, suggest

log = logging.getLogger("manyturn")

MAX_BYTES = 256 * 2**20
MAX_DEPTH = 64
_HEAD_BYTES = 8 * 2**20
_GZIP = b"\x1f\x8b"
STANDARD_INPUT = Path("standard input")

# What editors and spreadsheets save. With rarer ones in the list, such as cp1257, the DOS code
# pages and UTF-7, chardet misreads more Windows-1252 files.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(f"cp125{number}" for number in "01234568"),
    *("cp874", "cp932", "cp949", "gb18030", "big5hkscs"),
    *("euc_jis_2004", "iso8859-2", "koi8-r", "mac-roman"),
)


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    """Reads a file in any usual encoding, gzipped or not, with any line ending."""
    raw = read_bytes(path, limit)
    try:
        text = raw.decode(_encoding(path, raw))
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: unreadable bytes. Save it as UTF-8.") from None
    if "\0" in text:
        raise _not_text(path)
    return text.replace("\r\n", "\n").replace("\r", "\n")


@contextlib.contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """`read_text` as a stream, for a file of any size. Its first 8 MiB decide the encoding.

    Bytes that do not fit that encoding come as lone surrogates.
    """
    with _reading(path), path.open("rb") as file:
        binary = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP) else file
        encoding = _encoding(path, binary.read(_HEAD_BYTES))
        binary.seek(0)
        with io.TextIOWrapper(binary, encoding, "surrogateescape") as text:
            yield text


def _encoding(path: Path, raw: bytes) -> str:
    import chardet  # Slow to import.

    encoding = chardet.detect(raw, max_bytes=len(raw) + 1, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise _not_text(path)
    if not encoding.lower().startswith(("ascii", "utf")):
        _warn_of_encoding(path.absolute(), encoding)
    return "utf-8" if encoding.lower() == "ascii" else encoding


def _not_text(path: Path) -> InputError:
    return InputError(f"{path} is not a text file. Save it as UTF-8 text.")


@functools.cache  # Some commands read a file twice.
def _warn_of_encoding(path: Path, encoding: str) -> None:
    log.warning("%s is read as %s. If its letters look wrong, save it as UTF-8.", path, encoding)


def write_text(path: Path, text: str) -> None:
    """Whole or not at all, unless the path is no plain file, such as a pipe."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.is_symlink() or (path.exists() and not path.is_file()):
            path.write_bytes(text.encode())
            return
        partial = path.with_name(f".{path.name}.partial")
        partial.write_bytes(text.encode())
        partial.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Name another file.") from None


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def expand(path: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """The file itself, or the files of those kinds in a folder and below it."""
    if not path.is_dir():
        return [path]
    files = [
        file
        for file in sorted(path.rglob("*"))
        if file.name.lower().removesuffix(".gz").endswith(suffixes)
        and not any(part.startswith(".") for part in file.relative_to(path).parts)
        and file.is_file()
    ]
    if not files:
        raise InputError(f"{path} holds no {' or '.join(suffixes)} file. Name the file to read.")
    return files


def read_bytes(path: Path, limit: int) -> bytes:
    too_large = InputError(f"{path} is larger than {limit // 2**20} MiB, the limit. Split it.")
    with _reading(path):
        if path is not STANDARD_INPUT and path.stat().st_size > limit:
            raise too_large
        if path is STANDARD_INPUT:
            raw = sys.stdin.buffer.read(limit + 1)
        else:
            with path.open("rb") as file:
                raw = file.read(limit + 1)
        if raw.startswith(_GZIP):
            raw = gzip.GzipFile(fileobj=io.BytesIO(raw)).read(limit + 1)
    if len(raw) > limit:
        raise too_large
    return raw


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise missing_file(path) from None
    except UnicodeError:
        raise _not_text(path) from None
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{path} is a damaged gzip file. Fetch or compress it again.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def missing_file(path: Path) -> InputError:
    neighbours = [file.name for file in path.parent.glob("*")]
    hint = suggest(path.name, neighbours)
    return InputError(f"{path} does not exist. {hint if '?' in hint else 'Check the path.'}")
