"""A user's documents: text files, or records with a `text`."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import Struct

from manyturn.core.case import Case
from manyturn.files import records
from manyturn.files.origin import Origin
from manyturn.files.shapes import convert
from manyturn.files.text import expand, read_text

TEXT_SUFFIXES = (".txt", ".md")
FEWEST_CHARACTERS, MOST_CHARACTERS = 100, 50_000


class Document(Case, frozen=True, kw_only=True):
    text: str


class _Record(Struct, frozen=True):
    id: str = ""
    text: str = ""
    gen_resp: str = ""
    """MT-Eval's own documents: a title, a blank line and the body."""


def document_files(paths: Iterable[str]) -> list[Path]:
    kinds = (*TEXT_SUFFIXES, *records.SUFFIXES)
    return list(dict.fromkeys(file for path in paths for file in expand(Path(path), kinds)))


def read_documents(files: Iterable[Path]) -> list[Document]:
    found: dict[str, tuple[Document, Origin]] = {}
    for name, text, origin in (each for file in files for each in _texts(file)):
        if not FEWEST_CHARACTERS <= len(text) <= MOST_CHARACTERS:
            raise origin.error(
                f"the text has {len(text):,} characters. A document needs from "
                f"{FEWEST_CHARACTERS} to {MOST_CHARACTERS:,}, so drop it or split it."
            )
        if name in found:
            raise origin.error(f"the name {name!r} is also {found[name][1].place()}'s. Rename one.")
        found[name] = Document(id=name, task="document", text=text), origin
    return [document for document, _ in found.values()]


def _texts(file: Path) -> Iterator[tuple[str, str, Origin]]:
    plain = Path(file.name.removesuffix(".gz"))
    if plain.suffix.lower() not in records.SUFFIXES:
        yield plain.stem, read_text(file).strip(), Origin(file)
        return
    for number, (fields, origin) in enumerate(records.read_records(file), 1):
        record = convert(fields, _Record, origin)
        if not (text := record.text or record.gen_resp.strip().split("\n\n", 1)[-1]):
            raise origin.error("the field 'text' is missing or empty. Put the document there.")
        yield record.id or f"{plain.stem}-{number}", text.strip(), origin
