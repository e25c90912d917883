"""The columns of a config's rows: those that `--column` adds, and all as Arrow or as plain text."""

import json
import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain
from typing import Any

import numpy as np
import pyarrow as pa

from droidcall.builders.config import JSON_LIST, JSON_TEXT, TEXT, Column
from droidcall.builders.configs import config_named
from droidcall.core.errors import DroidCallError, RowError
from droidcall.core.jsontext import Object, compact, dumps, encode
from droidcall.reading.files.chunks import Part, byte_blocks
from droidcall.reading.shapes import unwrap_raw
from droidcall.reading.source import Source

COMPUTED = ("row_id", "source", "split", "twin")  # any other added column is a key of the source
_METADATA = ("split", "now")  # no part of the text that a model sees
# A drawn row's `"pattern": "3fa85f64"`, and not a schema's `"pattern": "^[0-9]+$"`.
_PATTERN_ID = re.compile(rb'"pattern": ?"[0-9a-f]{8}["+]')


def check_names(columns: Sequence[str], configs: Sequence[str]) -> None:
    """Refuse a column that would replace one of a config's own."""
    for config in configs:
        for name in config_named(config).columns.keys() & set(columns) - {"split"}:
            raise DroidCallError(f"`{config}` has a column `{name}` already. Use `row.{name}`.")


def require_present(columns: Sequence[str], sources: Sequence[Source]) -> None:
    """Fail early if no row has one of the columns. It reads only until it has seen them all."""
    unseen = [name for name in columns if name not in COMPUTED]
    if not unseen:
        return
    for source in sources:
        for chunk in source.chunks():
            for record in chunk.records():
                unseen = [name for name in unseen if value_in(record.value, name) is None]
                if not unseen:
                    return
    raise missing_column(sources, unseen[0])


def with_pattern(columns: Sequence[str], sources: Iterable[Source]) -> tuple[str, ...]:
    """The added columns, and `pattern` if a row was drawn from one.

    A Parquet file's columns must be known before its rows are converted.
    """
    parts = (part for source in sources for part in source.parts)
    if "pattern" not in columns and any(map(_has_drawn_row, parts)):
        return (*columns, "pattern")
    return tuple(columns)


def _has_drawn_row(part: Part) -> bool:
    """Whether a row has a `pattern`. Only a file that shows a sign of one is parsed to tell."""
    rows = (record.value for record in part.records() if isinstance(record.value, dict))
    first: Object = next(rows, {})
    # In Parquet and in a Dataset, every row has every column.
    if not (first.keys() >= {"messages", "pattern"} or _mentions_pattern(part)):
        return False
    return any("messages" in row and row.get("pattern") for row in chain([first], rows))


def _mentions_pattern(part: Part) -> bool:
    """A quick search of a file's bytes, or of the keys of rows in memory."""
    if not part.path:
        rows = part.rows if isinstance(part.rows, list | tuple) else ()
        return any(isinstance(row, dict) and "pattern" in row for row in rows)
    tail = b""  # a match may begin in the block before
    for block in byte_blocks(part.path, part.name):
        text, tail = tail + block, block[-32:]
        if b'"pattern":' in text and _PATTERN_ID.search(text):  # the first test is quicker
            return True
    return False


def missing_column(sources: Sequence[Source], name: str) -> DroidCallError:
    """The error for a column that no row has."""
    names = ", ".join(source.name for source in sources)
    known = f"{', '.join(COMPUTED)}, or a key of the source's rows"
    return DroidCallError(f"No row of {names} has `{name}`. A column is {known}.")


def value_in(row: Any, column: str) -> Any:
    """A source row's value for an added column, or None. A row of `raw` is also looked into.

    >>> row = {"source": "forum", "metadata": {"license": "mit"}}
    >>> value_in(row, "row.source"), value_in(row, "metadata.license"), value_in(row, "author")
    ('forum', 'mit', None)
    """
    try:
        rows = [row, unwrap_raw(row)]
    except RowError:
        rows = [row]
    for value in rows:
        is_key = isinstance(value, dict) and column in value
        path = [column] if is_key else column.removeprefix("row.").split(".")
        for key in path:
            value = value.get(key) if isinstance(value, dict) else None
        if value is not None:
            return value
    return None


def kept_keys(columns: Sequence[str]) -> set[str]:
    """The keys of a source's rows that these added columns keep, so that they are not left out."""
    return {name.removeprefix("row.") for name in columns if name not in ("source", "row_id")}


def arrow_schema(config: str, added: Sequence[str] = ()) -> Any:
    """The Arrow schema of a config's rows. An added column is text."""
    columns = {**config_named(config).columns, **dict.fromkeys(added, TEXT)}
    return pa.schema([(name, _type(kind)) for name, kind in columns.items()])


def _type(kind: Column) -> Any:
    if isinstance(kind, tuple):
        return pa.list_(pa.struct([(name, pa.string()) for name in kind]))
    return pa.list_(pa.json_()) if kind == JSON_LIST else pa.string()


def to_batch(config: str, rows: list[Object], added: Sequence[str] = ()) -> Any:
    """A config's rows as one Arrow record batch."""
    columns = config_named(config).columns
    arrays = [_column([row[name] for row in rows], kind) for name, kind in columns.items()]
    for name in added:
        if name not in columns:
            arrays.append(pa.array([_as_cell(row[name]) for row in rows], pa.string()))
    return pa.RecordBatch.from_arrays(arrays, schema=arrow_schema(config, added))


def _as_cell(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else dumps(value)


# The arrays are put together from buffers, because pa.array imports pandas: 0.4 s and 60 MiB.
def _column(values: list[Any], kind: Column) -> Any:
    if kind == JSON_TEXT:
        return _strings(list(map(encode, values)))
    if kind == TEXT:
        return _strings([value.encode() for value in values])
    items = [item for value in values for item in value]
    if isinstance(kind, tuple):
        fields = [_strings([item[name].encode() for item in items]) for name in kind]
        child = pa.StructArray.from_arrays(fields, names=kind)
    else:
        child = pa.ExtensionArray.from_storage(pa.json_(), _strings(list(map(encode, items))))
    buffers = [None, _offsets(values)]
    return pa.Array.from_buffers(_type(kind), len(values), buffers, children=[child])


def _offsets(values: Iterable[Any]) -> Any:
    return pa.py_buffer(array("i", accumulate(map(len, values), initial=0)))


def _strings(values: list[bytes]) -> Any:
    buffers = [None, _offsets(values), pa.py_buffer(b"".join(values))]
    return pa.Array.from_buffers(pa.string(), len(values), buffers)


def sections_of(row: Object) -> list[tuple[str, str]]:
    """A row for a person to read: each message under its role, and other columns under their names.

    >>> sections_of({"messages": [{"role": "user", "content": "Hi"}], "system": "Be brief."})
    [('system', 'Be brief.'), ('user', 'Hi')]
    """
    sections = []
    order = ["system", "tools", *row]
    for column in sorted(row.keys() - {"split"}, key=order.index):
        value = row[column]
        if column in ("messages", "tools", "record"):
            value = _parsed(value)
        if column in ("messages", "conversations"):
            for message in value:
                role, *parts = _parsed(message).values()
                sections.append((role, _readable(parts)))
        elif value:
            sections.append((column, _readable(value, indent=2)))
    return sections


def _parsed(value: Any) -> Any:
    return json.loads(value) if isinstance(value, str) else value


def _readable(value: Any, indent: int | None = None) -> str:
    if isinstance(value, list):
        return "\n".join(map(_readable, value))
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=indent)


def texts_of(row: Object, columns: dict[str, Column]) -> Iterator[str]:
    """The texts that count towards a row's length. Of a plain message, only the content counts."""
    for column, kind in columns.items():
        if isinstance(kind, tuple):
            yield from (message[kind[-1]] for message in row[column])
        elif column not in _METADATA:
            yield row[column] if isinstance(row[column], str) else compact(row[column])


def lengths_of(batch: Any, columns: dict[str, Column]) -> list[int]:
    """The characters in each row's `texts_of`. In Arrow, its JSON is encoded already."""
    lengths = np.zeros(len(batch), int)
    for name, kind in columns.items():
        if name in _METADATA:
            continue
        column = batch[name]
        if kind in (TEXT, JSON_TEXT):
            lengths += np.diff(_character_offsets(column))
            continue
        offsets = np.frombuffer(column.buffers()[1], np.int32)
        items = column.values.field(kind[-1]) if isinstance(kind, tuple) else column.values.storage
        lengths += np.diff(_character_offsets(items)[offsets])
        if kind == JSON_LIST:  # its brackets and commas
            lengths += np.maximum(np.diff(offsets), 1) + 1
    return list(lengths.tolist())


def _character_offsets(strings: Any) -> Any:
    """Where each string starts and the last ends, in characters and not in bytes."""
    _, offsets, data = strings.buffers()
    starts = np.frombuffer(offsets, np.int32)
    later_bytes = np.flatnonzero(np.frombuffer(data, np.int8) < -64)  # 10xxxxxx in UTF-8
    return starts - np.searchsorted(later_bytes, starts)
