"""An Excel workbook's cells, as the text that they show."""

import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path
from typing import Any, TypeAlias

from manyturn.core.errors import InputError
from manyturn.files.text import read_bytes

MAX_BYTES = 32 * 2**20
"""The size limit of a workbook once it is unpacked."""
MAX_CELLS = 2_000_000

Line: TypeAlias = tuple[int, Sequence[str | InputError]]
"""A row's number and cells. An unreadable cell is an error only if it is in the table."""

_DIGITS = re.compile(r"(0+)(?:\.(0{1,15}))?(%?)")
_ESCAPED_RETURN = re.compile(r"(?:_x000D_|\r)\n?")


def read_workbook(path: Path) -> dict[str, list[Line]]:
    """The visible sheets, by title."""
    raw = read_bytes(path, MAX_BYTES)
    try:
        with zipfile.ZipFile(io.BytesIO(raw)) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_BYTES:
                raise InputError(
                    f"{path} unpacks to over {MAX_BYTES // 2**20} MiB, the limit. Split it."
                )
        with warnings.catch_warnings(action="ignore"):  # openpyxl warns of features it drops.
            pairs = zip(_sheets(raw, results=True), _sheets(raw, results=False), strict=True)
            return {shown.title: list(_lines(path, shown, typed)) for shown, typed in pairs}
    except InputError:
        raise
    except Exception:  # openpyxl lets through whatever its parsers raise.
        raise InputError(
            f"{path} is not a readable workbook. Save it as .xlsx, with no password."
        ) from None


def _sheets(raw: bytes, results: bool) -> list[Any]:
    import openpyxl

    book = openpyxl.load_workbook(io.BytesIO(raw), read_only=True, data_only=results)
    sheets: list[Any] = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    for sheet in sheets:
        sheet.reset_dimensions()  # Some programs state a size that would cut rows off.
    return sheets


def _lines(path: Path, shown: Any, typed: Any) -> Iterator[Line]:
    seen = 0
    for number, (cells, sources) in enumerate(zip(shown.rows, typed.rows, strict=True), 1):
        seen += len(cells) or 1
        if seen > MAX_CELLS:
            raise InputError(
                f"{path} has a sheet of over {MAX_CELLS:,} cells, the limit. Split it."
            )
        if cells:
            place = f"{path}, sheet {shown.title}"
            yield number, [_cell(*pair, place) for pair in zip(cells, sources, strict=True)]


def _cell(cell: Any, source: Any, place: str) -> str | InputError:
    if cell.data_type == "e":
        problem = f"it shows {cell.value}. Mend its formula."
    elif cell.value is None and source.data_type == "f" and cell.data_type != "str":
        problem = "its formula has no stored result. Open the workbook in Excel, and save it."
    elif (text := _shown(cell.value, cell.number_format)) is None:
        problem = "what it shows depends on the computer. Format it as Text, and type it again."
    else:
        return text
    return InputError(f"{place}, cell {source.coordinate}: {problem}")


def _shown(value: Any, style: str | None) -> str | None:
    if value is None or isinstance(value, str | bool):
        return _ESCAPED_RETURN.sub("\n", "" if value is None else str(value))
    style = (style or "general").lower().replace("\\", "").removesuffix(";@")
    if isinstance(value, datetime.date):
        return f"{value:%Y-%m-%d}" if style == "yyyy-mm-dd" else None
    if not isinstance(value, int | float):
        return None
    if style in ("general", "@"):
        # Excel keeps 15 digits, so a longer number has lost its end.
        return f"{Decimal(f'{value:.15g}'):f}" if abs(value) < 1e15 else None
    if not (digits := _DIGITS.fullmatch(style)):
        return None
    whole, decimals, percent = digits.groups("")
    exact = Decimal(str(value)) * (100 if percent else 1)
    rounded = exact.quantize(Decimal(1).scaleb(-len(decimals)), ROUND_HALF_UP)
    width = len(whole) + len(decimals) + bool(decimals) + (value < 0)
    return f"{rounded:0{width}f}{percent}"
