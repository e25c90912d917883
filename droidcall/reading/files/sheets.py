"""CSV, TSV and xlsx files as records: the cells of each request, as text under their headers."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from droidcall.core.conversation import ASK, DECLINE
from droidcall.core.errors import DroidCallError, RowError, clip
from droidcall.core.files import read_text
from droidcall.core.jsontext import Object, dumps
from droidcall.core.reports import warn
from droidcall.reading.files.columns import ColumnMap, suggest_map
from droidcall.reading.files.records import Record, record_from_value
from droidcall.reading.files.workbooks import Line, Table, read_workbook

# The keys of a record beside its cells: the lines of its further calls, the numbers that a format
# shows otherwise, and the columns whose cells are merged with the line above.
MORE, NUMBERS, MERGED = "further_lines", "unformatted_numbers", "merged_columns"
TAKEN = "headers_with_a_role"  # those that the whole sheet shows to be no argument's
INDEX = "line_index"  # the unnamed first column that pandas and R write
# In each list, the first header that a sheet has takes the role. Any other may be a parameter.
REQUEST_HEADERS = "request user_request utterance query prompt question user input text".split()
FUNCTION_HEADERS = ("function", "function_name", "tool", "tool_name", "action", "intent")
REPLY_HEADERS = ("reply", "response", "assistant")
_MOST_BYTES = 64 * 2**20
_LAST_HEADER_LINE = 30
_DELIMITERS = ",;\t|"
_KEPT_AS_TEXT = re.compile(r'="([^"]*)"')  # ="007" keeps Excel from reading a number


def is_spreadsheet(name: str) -> bool:
    """Whether a file's name is that of a CSV, TSV or xlsx file."""
    return name.lower().endswith((".csv", ".tsv", ".xlsx"))


def header_key(text: str) -> str:
    """A header or a name without its case and spacing: " Current Date" is `current_date`."""
    return re.sub(r"[\s_-]+", "_", text.strip().strip(":?*").strip().casefold())


def has_rows(path: Path, columns: ColumnMap) -> bool:
    """Whether a spreadsheet is one of requests, and not some other table."""
    try:
        tables = _tables(path, path.name, columns)
        return any(_header_in(table.lines, columns) for table in tables)
    except DroidCallError:
        return True  # reading it will say what is wrong


def sheets_in(path: Path, name: str, columns: ColumnMap) -> list[tuple[str, Iterator[Record]]]:
    """The title and the records of each sheet of requests. A CSV file's title is empty."""
    tables = _tables(path, name, columns)
    headers = [_header_in(table.lines, columns) for table in tables]
    if not any(headers):
        raise _no_header(name, tables, columns)
    sheets = []
    for table, header in zip(tables, headers, strict=True):
        if header:
            sheets.append((table.title, _records(table.lines, header, name, columns)))
        elif table.lines or table.is_hidden:
            cause = "is hidden" if table.is_hidden else "has no `request` and `function`"
            warn(f"{name}: the sheet {clip(table.title)} is skipped. It {cause}.")
    return sheets


def column_in(path: Path, title: str | None = None) -> list[str]:
    """The cells under one header, or else under the usual header of a request."""
    wanted = [header_key(title)] if title else REQUEST_HEADERS
    _check_size(path, path.name)
    if path.suffix.lower() == ".xlsx":
        tables = [table.lines for table in read_workbook(path, path.name)]
    else:
        text = read_text(path)

        def width(delimiter: str) -> int:
            head = csv.reader(text[: 2**16].splitlines()[:_LAST_HEADER_LINE], delimiter=delimiter)
            return max(
                (len(row) for row in head if set(map(header_key, row)) & {*wanted}), default=0
            )

        # With one column the tab wins, so that a comma stays in its request.
        tables = [_lines(_csv_lines(text, max("\t" + _DELIMITERS, key=width), path.name))]
    cells = []
    for lines in tables:
        for place, line in enumerate(lines[:_LAST_HEADER_LINE]):
            columns = {header_key(cell): column for column, cell in line.cells.items()}
            if key := next(filter(columns.__contains__, wanted), None):
                cells += [below.cells.get(columns[key], "") for below in lines[place + 1 :]]
                break
    if not cells:
        raise DroidCallError(
            f"{path} has nothing under a header {wanted[0]!r}. Name the column with --column."
        )
    return cells


def _no_header(name: str, tables: list[Table], columns: ColumnMap) -> DroidCallError:
    """The error for a file without a header. It suggests a `--map` from the widest line."""
    lines = next((table.lines[:_LAST_HEADER_LINE] for table in tables if table.lines), [Line(1)])
    header = max(lines, key=lambda line: len(line.cells.keys() - line.merged))
    below = next((line for line in lines if line.number > header.number), Line(0))
    row = {cell: below.cells.get(column) for column, cell in sorted(header.cells.items())}
    needed = "`request` and `function`, and then `arguments` or a column for each argument"
    if columns:
        needed = f"that --map names ({', '.join(columns.values())}), with a request and a reply"
    hidden = " Hidden sheets are not read." if any(table.is_hidden for table in tables) else ""
    hint = suggest_map(row, lambda likely: _header_keys(header, likely) is not None)
    return DroidCallError(
        f"{name} has no header in its first {_LAST_HEADER_LINE} lines.{hidden} It needs the "
        f"columns {needed}. {hint}"
    )


def _header_in(lines: list[Line], columns: ColumnMap) -> Line | None:
    """The header line, with a record's keys as its cells. Of merged header lines, the lowest."""
    header = None
    for line in lines[:_LAST_HEADER_LINE]:
        keys = _header_keys(line, columns)
        if header and not (keys and line.merged):
            break
        if keys:
            header = Line(line.number, keys)
    return header


def _header_keys(line: Line, columns: ColumnMap) -> dict[int, str] | None:
    """The key of each column, or None if the line is no header."""
    titles = {column: header_key(cell) for column, cell in line.cells.items()}
    roles = {header_key(title): role for role, title in columns.items()}
    if not roles.keys() <= set(titles.values()):
        return None
    keys = {}
    for column, title in titles.items():
        if column in line.merged and titles.get(column - 1) == title:
            continue  # a cell that is merged across columns heads only the first of them
        keys[column] = roles.get(title) or (f"unmapped_{title}" if title in columns else title)
    unnumbered = {re.sub(r"_?1$", "", key) for key in keys.values()}  # "function_1" counts too
    has_label = unnumbered & {*FUNCTION_HEADERS, *REPLY_HEADERS} or "calls" in columns
    has_request = set(keys.values()) & set(REQUEST_HEADERS)
    return keys if (has_label and has_request) or "messages" in columns else None


def _records(lines: list[Line], header: Line, name: str, columns: ColumnMap) -> Iterator[Record]:
    """A record for each request. A line without a request adds a call to the one above."""
    key, times = Counter(header.cells.values()).most_common(1)[0]
    if times > 1:
        place = f"{name}, line {header.number}"
        raise DroidCallError(f"{place}: two columns are named {clip(key)}. Rename one.")
    starts = ["messages"] if "messages" in columns else REQUEST_HEADERS
    request = next(key for key in starts if key in header.cells.values())
    request_column = next(column for column, key in header.cells.items() if key == request)
    keys = header.cells | ({} if "messages" in columns else {request_column: "request"})
    header_line = next(line for line in lines if line.number == header.number)
    request_title = header_key(header_line.cells.get(request_column, ""))
    groups: list[tuple[int, list[Object]]] = []  # a request's line number, and its lines
    for line in lines:
        repeats_title = header_key(line.cells.get(request_column, "")) == request_title
        if line.number <= header.number or (repeats_title and _header_keys(line, columns)):
            continue
        is_continuation = request_column not in line.cells.keys() - line.merged
        if not (is_continuation and groups):
            groups.append((line.number, []))
        groups[-1][1].append(_cells_by_key(line, keys, is_continuation))
    taken = [] if request == "request" else [request]
    taken += [role for role in ("reply", "system", "now") if role in columns]
    if any(header_key(group[0].get("kind", "")) in (ASK, DECLINE) for _, group in groups):
        taken.append("kind")
    for number, (first, *more) in groups:
        yield _record(name, number, first | ({TAKEN: taken} if taken else {}), more)


def _cells_by_key(line: Line, keys: dict[int, str], is_continuation: bool) -> Object:
    """A line's cells under their keys. A cell without a header gets the empty key."""
    columns = [
        column for column in sorted(line.cells) if column in keys or column not in line.merged
    ]
    if columns and columns[0] < min(keys) and line.cells[columns[0]].isdecimal():
        keys = keys | {columns[0]: INDEX}
    cells: Object = {keys.get(column, ""): line.cells[column] for column in columns}
    if numbers := {
        keys[column]: number for column, number in line.numbers.items() if column in keys
    }:
        cells[NUMBERS] = numbers
    if is_continuation and line.merged:
        cells[MERGED] = sorted(keys[column] for column in line.merged if column in keys)
    return cells


def _record(name: str, number: int, cells: Object, more: list[Object]) -> Record:
    value = {**cells, MORE: more}
    if stray := next((line[""] for line in [cells, *more] if "" in line), None):
        cause = f"The cell {clip(stray)} has no header of its own. Add one, or quote a separator."
        return Record(number, dumps(value).encode(), error=RowError("malformed-row", cause))
    return record_from_value(name, number, value)


def _check_size(path: Path, name: str) -> None:
    if path.stat().st_size > _MOST_BYTES:
        limit = f"{_MOST_BYTES // 2**20} MiB"
        raise DroidCallError(f"{name} is over {limit}, the limit for a spreadsheet. Use JSONL.")


def _tables(path: Path, name: str, columns: ColumnMap) -> list[Table]:
    _check_size(path, name)
    if Path(name).suffix.lower() == ".xlsx":
        return read_workbook(path, name)
    text = read_text(path)
    head = text[: 2**16].replace("\0", "").splitlines()
    attempts = []
    for delimiter in _DELIMITERS:
        reader = csv.reader(head, delimiter=delimiter, skipinitialspace=delimiter != "\t")
        lines = _lines(enumerate(islice(reader, 10 * _LAST_HEADER_LINE), 1))
        if _header_in(lines, columns):
            return [Table("", _lines(_csv_lines(text, delimiter, name)))]
        attempts.append(lines)
    # It has no header. The error will show the columns of the delimiter that gives the most.
    return [Table("", max(attempts, key=lambda lines: [len(line.cells) for line in lines[:2]]))]


def _csv_lines(text: str, delimiter: str, name: str) -> Iterator[tuple[int, list[str]]]:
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


def _lines(rows: Iterable[tuple[int, list[str]]]) -> list[Line]:
    """The lines that are not empty."""
    lines = []
    for number, row in rows:
        if cells := {column: text for column, cell in enumerate(row) if (text := _text(cell))}:
            lines.append(Line(number, cells))
    return lines


def _text(cell: str) -> str:
    kept = _KEPT_AS_TEXT.fullmatch(cell.strip())
    return (kept[1] if kept else cell).strip()
