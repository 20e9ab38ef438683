"""Tables from CSV files and workbooks, as spreadsheets really save them."""

import csv
import io
import itertools
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from manyturn.core.errors import InputError, suggest
from manyturn.core.text import printable, well_formed
from manyturn.files.shapes import Origin, normalise_key
from manyturn.files.text import open_text, read_text
from manyturn.files.workbooks import Line, LocalFormat, NumberText, read_workbook

SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm")
UNREADABLE = (".xls", ".xlsb", ".ods", ".numbers")
MAX_BYTES = 32 * 2**20

_DELIMITERS = ",;\t|"
_HEADER_WITHIN = 50
_FORMULA = re.compile(r"\A(?=['\s]*[=+\-@＝＋－＠])")
_COMMENT_COLUMN = re.compile(r"#.*|(?:note|comment|remark)s?", re.DOTALL)

_OnError = Callable[[Origin, str], None]


class SheetRow(NamedTuple):
    cells: list[tuple[str, str]]
    """Column and text, for the cells that are not blank. A column may come twice."""
    origin: Origin
    decimal_commas: bool
    """Semicolons separate the cells, as they do in locales where 1,5 is a number."""
    columns: Collection[str]
    """Every column of its table, including those in which this row is blank."""

    def get(self, column: str) -> str:
        return next((text for name, text in self.cells if name == column), "")


class Columns(NamedTuple):
    names: Collection[str]
    open: bool = False
    """Whether other columns are allowed. If not, they are reported as misspellings."""
    cure: str = ""
    """Extra advice for the error about a file that has none of these columns."""
    by_value: bool = False
    """Whether a workbook's cells count for what they hold, where the computer decides what they
    show. Its columns that are not among `names` are then free to hold anything."""


def is_table(path: Path) -> bool:
    """Whether the file's name is a table's, even in a format that `read_table` refuses."""
    return path.name.lower().removesuffix(".gz").endswith(SUFFIXES + UNREADABLE)


def read_table(path: Path, columns: Columns) -> list[SheetRow]:
    """The rows under the header, which is the first row to name two of `columns`."""
    if path.suffix.lower() in UNREADABLE:
        raise InputError(f"{path} is in a format that is not read. Save it as .xlsx or CSV.")
    read = _workbook if path.suffix.lower().startswith(".xls") else _csv
    if not (rows := read(path, columns)):
        example = ", ".join(itertools.islice(columns.names, 3))
        raise InputError(
            f"{path} has no rows under a header. Name its columns, such as {example}{columns.cure}."
        )
    return rows


def each_row(path: Path, columns: Columns, on_error: _OnError) -> Iterator[SheetRow]:
    """A lazy `read_table`, for a CSV file of any size. It reports a bad row, and goes on."""
    if path.suffix.lower().startswith(".xls") or path.suffix.lower() in UNREADABLE:
        yield from read_table(path, columns)
        return
    with open_text(path) as text:
        yield from _csv_rows(path, map(well_formed, text), columns, on_error)


def _refuse(origin: Origin, problem: str) -> None:
    raise origin.error(problem) from None


def to_csv(heading: Iterable[str], rows: Iterable[Iterable[object]]) -> str:
    """The table as CSV, with an apostrophe before text that would be taken for a formula."""
    writer = csv.writer(output := io.StringIO(), quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(heading)
    for row in rows:
        writer.writerow(
            _FORMULA.sub("'", printable(cell)) if isinstance(cell, str) else cell for cell in row
        )
    return output.getvalue()


def unguarded(cell: str) -> str:
    """The cell without the apostrophe that `to_csv` puts before a formula."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell[1:]) else cell


def _workbook(path: Path, columns: Columns) -> list[SheetRow]:
    """The rows of every visible sheet that has a header. Other sheets are taken for notes."""
    return [
        row
        for title, lines in read_workbook(path).items()
        for row in _rows(Path(f"{path}, sheet {title}"), lines, columns, decimal_commas=False)
    ]


def _csv(path: Path, columns: Columns) -> list[SheetRow]:
    return list(_csv_rows(path, io.StringIO(read_text(path, MAX_BYTES)), columns, _refuse))


def _csv_rows(
    path: Path, text: Iterator[str], columns: Columns, on_error: _OnError
) -> Iterator[SheetRow]:
    top = list(itertools.islice(text, _HEADER_WITHIN))
    for line, delimiter in itertools.product(top, _DELIMITERS):
        if _is_header(line.replace('"', "").split(delimiter), columns.names):
            body = _lines(path, itertools.chain(top, text), delimiter, top.index(line), on_error)
            return _rows(path, body, columns, delimiter == ";", on_error)
    return iter(())


def _lines(
    path: Path, text: Iterable[str], delimiter: str, skip: int, on_error: _OnError
) -> Iterator[Line]:
    source = itertools.islice(text, skip, None)
    reader = csv.reader(source, delimiter=delimiter, skipinitialspace=True, strict=True)
    while True:
        number = skip + reader.line_num + 1
        try:
            yield number, next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            cure = "Close each quote, and double a quote within a cell."
            for lost in range(number, skip + reader.line_num + 1):
                on_error(Origin(path, lost), f"not valid CSV ({error}). {cure}")


def _is_header(cells: Iterable[str | InputError], columns: Collection[str]) -> bool:
    """Whether the cells name the columns. All but one may be misspelt, which is reported later."""
    texts = (cell for cell in cells if isinstance(cell, str))
    names = [normalise_key(text) for text in texts if 0 < len(text.strip()) < 40]
    known = sum(name in columns for name in names)
    return known > 1 or (known == 1 and len(names) > 1 and _all_nearly_match(names, columns))


def _all_nearly_match(names: Iterable[str], columns: Collection[str]) -> bool:
    return all(suggest(name, columns).endswith("?") for name in names)


def _rows(
    path: Path,
    lines: Iterable[Line],
    columns: Columns,
    decimal_commas: bool,
    on_error: _OnError = _refuse,
) -> Iterator[SheetRow]:
    below = itertools.dropwhile(lambda line: not _is_header(line[1], columns.names), lines)
    number, headings = next(below, (0, ()))
    header = _header(list(map(_text, headings)), columns, Origin(path, number))
    for number, cells in below:
        origin = Origin(path, number)
        named = itertools.zip_longest(header, cells, fillvalue="")
        texts = (
            (name, _value(cell, name in columns.names) if columns.by_value else _text(cell))
            for name, cell in named
            if name in columns.names or not _COMMENT_COLUMN.fullmatch(name)
        )
        filled = [(name, text) for name, text in texts if text]
        if stray := [text for name, text in filled if not name]:
            cure = "Name its column, or put quotes around a cell that holds the separator."
            on_error(origin, f"{stray[0][:40]!r} is under no heading. {cure}")
        elif filled and cells != headings:  # Files that were joined repeat their header.
            yield SheetRow(filled, origin, decimal_commas, header)


def _text(cell: str | InputError) -> str:
    if isinstance(cell, InputError):
        raise cell
    return cell.strip()


def _value(cell: str | InputError, needed: bool) -> str:
    if isinstance(cell, LocalFormat) and cell.value is not None:
        return cell.value
    if isinstance(cell, NumberText):
        return cell
    return _text(cell) if needed or isinstance(cell, str) else ""


def _header(texts: list[str], columns: Columns, origin: Origin) -> list[str]:
    if columns.open:  # A first column with no heading is the index that pandas writes.
        return [normalise_key(text) or "#" * (at == 0) for at, text in enumerate(texts)]
    for text in filter(None, texts):
        name = normalise_key(text)
        if name not in columns.names and not _COMMENT_COLUMN.fullmatch(name):
            hint = suggest(name, columns.names)
            raise origin.error(f"unknown column {text!r}. {hint} A heading after # is ignored.")
    return list(map(normalise_key, texts))
