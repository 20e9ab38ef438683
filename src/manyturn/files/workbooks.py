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
_DECORATION = re.compile(r'"[^"]*"|\[[^\]]*\]|[_*\\].')
_AMOUNT = re.compile(r"[^#0?]*(?:[#0]+,)*[#0]*0(?:\.([0#]{1,15}))?[^#0?,]*")


class NumberText(str):
    """The digits of a value that was stored as a number, so its point is a decimal point."""


class LocalFormat(InputError):
    """The error for a cell whose look depends on the computer, as a date's or a price's does."""

    value: str | None = None
    """What the cell holds, where that is plain: 2024-12-25, 19:00 or 1250.50."""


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
        error = LocalFormat(
            f"{place}, cell {source.coordinate}: what it shows depends on the computer. "
            "Format it as Text, and type it again."
        )
        error.value = _held(cell.value, _DECORATION.sub("", cell.number_format or "").lower())
        return error
    else:
        return NumberText(text) if isinstance(cell.value, float | int) else text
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
    rounded = _rounded(value, len(decimals), bool(percent))
    width = len(whole) + len(decimals) + bool(decimals) + (value < 0)
    return f"{rounded:0{width}f}{percent}"


def _held(value: Any, style: str) -> str | None:
    """The value in a form that no locale changes, or None if the format hides what was typed."""
    if isinstance(value, datetime.time):
        clock = f"{value:%H:%M:%S}".removesuffix(":00")
        twelve = f"{value.hour % 12 or 12}{clock[2:]} {'AM' if value.hour < 12 else 'PM'}"
        return None if "h" not in style else twelve if "am/pm" in style else clock.removeprefix("0")
    if isinstance(value, datetime.datetime):
        # Excel turns a typed 3/4 or 1-2 into a date of this year, and shows it with no year.
        if not ("d" in style and "y" in style):
            return None
        timed = "h" in style and value.time() != datetime.time()
        return f"{value.date()} {_held(value.time(), style)}" if timed else str(value.date())
    if not isinstance(value, int | float) or abs(value) >= 1e15:
        return None
    positive = style.partition(";")[0]
    if "e+" in positive or "?/" in positive:
        return NumberText(f"{Decimal(f'{value:.15g}'):f}")
    if not (amount := _AMOUNT.fullmatch(positive)):
        return None
    percent = "%" in positive
    return NumberText(f"{_rounded(value, len(amount[1] or ''), percent):f}{'%' * percent}")


def _rounded(value: float, places: int, percent: bool) -> Decimal:
    exact = Decimal(str(value)) * (100 if percent else 1)
    return exact.quantize(Decimal(1).scaleb(-places), ROUND_HALF_UP)
