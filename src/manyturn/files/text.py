"""Files as text, however they were saved."""

import codecs
import gzip
import hashlib
import io
import sys
import zlib
from pathlib import Path

from manyturn.core.errors import InputError, suggest

MAX_BYTES = 256 * 2**20
MAX_DEPTH = 64
STANDARD_INPUT = Path("standard input")

# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    """Reads UTF-8, -16, -32 or Windows-1252, gzipped or not, with any line ending."""
    raw = read_bytes(path, limit)
    marked = next((name for mark, name in _MARKS if raw.startswith(mark)), None)
    try:
        text = raw.decode(marked or "utf-8-sig")
    except UnicodeDecodeError as error:
        # Mostly UTF-8 with a few bad bytes is damage, which Windows-1252 would turn to nonsense.
        if marked or _mostly_utf8(raw):
            line = raw.count(b"\n", 0, error.start) + 1
            raise InputError(f"{path}, line {line}: unreadable bytes. Save it as UTF-8.") from None
        text = raw.decode("cp1252", errors="replace")
    if "\0" in text:
        raise InputError(f"{path} is not a text file. Save it as UTF-8 text.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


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
    try:
        if path is not STANDARD_INPUT and path.stat().st_size > limit:
            raise too_large
        if path is STANDARD_INPUT:
            raw = sys.stdin.buffer.read(limit + 1)
        else:
            with path.open("rb") as file:
                raw = file.read(limit + 1)
        if raw.startswith(b"\x1f\x8b"):
            raw = gzip.GzipFile(fileobj=io.BytesIO(raw)).read(limit + 1)
    except FileNotFoundError:
        raise missing_file(path) from None
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{path} is a damaged gzip file. Fetch or compress it again.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if len(raw) > limit:
        raise too_large
    return raw


def _mostly_utf8(raw: bytes) -> bool:
    """Windows-1252 holds a valid pair now and then by chance, as at the end of „Gruß“."""
    good = raw.decode(errors="ignore")
    bad = len(raw) - len(good.encode())
    return len(good) - len(good.encode("ascii", errors="ignore")) >= bad


def missing_file(path: Path) -> InputError:
    neighbours = [file.name for file in path.parent.glob("*")]
    hint = suggest(path.name, neighbours)
    return InputError(f"{path} does not exist. {hint if '?' in hint else 'Check the path.'}")
