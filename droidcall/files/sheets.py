"""CSV, TSV and xlsx files as records: the cells of each request, as text under their headers."""

import csv
import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from datetime import date, datetime, time
from itertools import islice
from pathlib import Path
from typing import Any

from droidcall.conversation.problems import clip
from droidcall.files.records import Record, record_from_value
from droidcall.support.errors import DroidCallError, RowError
from droidcall.support.files import read_text
from droidcall.support.jsontext import Object, dumps
from droidcall.support.progress import warn

SUFFIXES = (".csv", ".tsv", ".xlsx")
MORE = "further_lines"  # the key of a record that holds the lines of its further calls
# Of each group, the first header that a sheet has takes the part. Any other may be a parameter.
REQUEST_HEADERS = "request user_request utterance query prompt question user input text".split()
FUNCTION_HEADERS = ("function", "function_name", "tool", "tool_name", "action", "intent")
REPLY_HEADERS = ("reply", "response", "assistant")
_MOST_BYTES = 64 * 2**20
_LAST_HEADER_LINE = 30
_Line = tuple[int, list[str]]


def header_key(text: str) -> str:
    """A header or a name without its case and spacing: " Current Date" is `current_date`."""
    return re.sub(r"[\s_-]+", "_", text.strip().strip(":").strip().casefold())


def has_rows(path: Path) -> bool:
    """Whether a spreadsheet is one of requests, and not some other table."""
    try:
        return any(_header_in(lines) for _, lines in _tables(path, path.name))
    except DroidCallError:
        return True  # reading it will say what is wrong


def sheet_records(path: Path, name: str) -> Iterator[Record]:
    """A record for each request. A line without a request adds a call to the one above."""
    tables = [(title, lines, _header_in(lines)) for title, lines in _tables(path, name)]
    if not any(header for _, _, header in tables):
        raise DroidCallError(
            f"{name} has no header in its first {_LAST_HEADER_LINE} lines. It needs the columns "
            "`request` and `function`, and then `arguments` or a column for each argument."
        )
    for title, lines, header in tables:
        if header:
            yield from _records(lines, header, name)
        elif lines:
            warn(f"{name}: the sheet {clip(title)} is skipped. It has no `request` and `function`.")


def _header_in(lines: list[_Line]) -> _Line | None:
    for number, cells in lines[:_LAST_HEADER_LINE]:
        keys = [header_key(cell) for cell in cells]
        unnumbered = {re.sub(r"_?1$", "", key) for key in keys}
        if set(keys) & set(REQUEST_HEADERS) and unnumbered & {*FUNCTION_HEADERS, *REPLY_HEADERS}:
            return number, keys
    return None


def _records(lines: list[_Line], header: _Line, name: str) -> Iterator[Record]:
    first, keys = header
    if twice := next((key for key in keys if key and keys.count(key) > 1), None):
        raise DroidCallError(
            f"{name}, line {first}: two columns are named {clip(twice)}. Rename one."
        )
    request = next(key for key in REQUEST_HEADERS if key in keys)
    groups: list[tuple[int, list[Object]]] = []
    for number, cells in lines:
        if number <= first or [header_key(cell) for cell in cells] == keys:
            continue
        padded = keys + [""] * (len(cells) - len(keys))
        filled = {key: cell for key, cell in zip(padded, cells, strict=False) if cell}
        filled = {("request" if key == request else key): cell for key, cell in filled.items()}
        if "request" in filled or not groups:
            groups.append((number, []))
        groups[-1][1].append(filled)
    for number, group in groups:
        yield _record(name, number, group[0], group[1:])


def _record(name: str, number: int, cells: Object, more: list[Object]) -> Record:
    value = {**cells, MORE: more}
    if stray := next((each[""] for each in [cells, *more] if "" in each), None):
        cause = f"The cell {clip(stray)} has no header. Is a separator outside quotes?"
        return Record(number, dumps(value).encode(), error=RowError("malformed-row", cause))
    return record_from_value(name, number, value)


def _tables(path: Path, name: str) -> list[tuple[str, list[_Line]]]:
    """Each sheet's title, and its lines that are not empty."""
    if path.stat().st_size > _MOST_BYTES:
        raise _too_large(name)
    if path.suffix.lower() == ".xlsx":
        return _workbook(path, name)
    text = read_text(path)
    for delimiter in ",;\t|":
        lines = text[: 2**16].replace("\0", "").splitlines()
        head = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        if _header_in(_filled(enumerate(islice(head, 10 * _LAST_HEADER_LINE), 1))):
            return [(name, _filled(_csv_lines(text, delimiter, name)))]
    return []


def _csv_lines(text: str, delimiter: str, name: str) -> Iterator[_Line]:
    file, is_spaced = io.StringIO(text, newline=None), delimiter != "\t"
    reader = csv.reader(file, delimiter=delimiter, skipinitialspace=is_spaced, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise DroidCallError(
            f"{name}, line {line}: {error}. Check the quotes in that row."
        ) from None


def _filled(lines: Iterable[_Line]) -> list[_Line]:
    trimmed = ((number, [cell.strip() for cell in cells]) for number, cells in lines)
    return [(number, cells) for number, cells in trimmed if any(cells)]


def _workbook(path: Path, name: str) -> list[tuple[str, list[_Line]]]:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(each.file_size for each in archive.infolist()) > 4 * _MOST_BYTES:
                raise _too_large(name)
        values, formulas = (openpyxl.load_workbook(path, data_only=each) for each in (True, False))
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError) as error:
        raise DroidCallError(f"{name} is not a whole xlsx file ({error}). Save it again.") from None
    tables = []
    for sheet, written in zip(values.worksheets, formulas.worksheets, strict=True):
        for row in written.iter_rows():
            for cell in row:
                saved = sheet[cell.coordinate]
                if cell.data_type == "f" and saved.value is None and saved.data_type != "str":
                    raise DroidCallError(
                        f"{name}, cell {cell.coordinate}: its formula has no saved value. Open the "
                        "file, and save it."
                    )
        lines = ([_text(cell) for cell in row] for row in sheet.iter_rows())
        tables.append((sheet.title, _filled(enumerate(lines, 1))))
    return tables


def _text(cell: Any) -> str:
    """A cell as it is shown, where that matters: 7 in the format 000 is "007"."""
    value, form = cell.value, cell.number_format
    if isinstance(value, datetime) and value.time() == time() and "h" not in form.lower():
        value = value.date()
    if isinstance(value, date | time):
        return value.isoformat()
    if type(value) not in (int, float):
        return "" if value is None else str(value)
    if form.endswith("%"):
        return f"{value * 100:.15g}%"
    width = len(form) if set(form) == {"0"} else 0
    return f"{int(value):0{width}d}" if value == int(value) else repr(value)


def _too_large(name: str) -> DroidCallError:
    limit = f"{_MOST_BYTES // 2**20} MiB"
    return DroidCallError(f"{name} is over {limit}, the limit for a spreadsheet. Use JSONL.")
