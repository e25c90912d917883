"""Reads a source's files in chunks, each of which any process can convert on its own."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

from droidcall.core.errors import MAX_ROW_BYTES, DroidCallError, clip
from droidcall.core.files import note_input, sha256_of
from droidcall.reading.files.columns import ColumnMap
from droidcall.reading.files.jsonrows import NAME_THE_FORMAT, split_bytes
from droidcall.reading.files.records import (
    SPLITS,
    Record,
    record_from_text,
    record_from_value,
    split_in,
    too_large,
)
from droidcall.reading.files.sheets import is_spreadsheet, sheets_in

CHUNK_BYTES = 2**20
_HEAD_BYTES = 2**16
_ARROW_ROWS = 256
_COMPRESSIONS = {".gz": "gzip", ".zst": "zstd"}

Stamp = tuple[int, int]  # a file's size and time of change


@dataclass(frozen=True)
class ByteRange:
    """Whole rows of a plain UTF-8 file. A worker reads them itself, which spares a copy."""

    name: str
    split: str
    path: Path
    start: int
    size: int
    first_line: int
    stamp: Stamp

    def records(self) -> Iterator[Record]:
        """The rows, parsed one at a time so that the garbage collector has little to scan."""
        with self.path.open("rb") as file:
            file.seek(self.start)
            lines = file.read(self.size).split(b"\n")
        _check_unchanged(self.path, self.name, self.stamp)
        for line, padded in enumerate(lines, self.first_line):
            if not (text := padded.strip()):
                continue
            record = record_from_text(self.name, line, text)
            if not record.usual and type(record.value) is not dict:
                # The file does not hold one object a line, so the rest is cut the slow way.
                rest = b"\n".join(lines[line - self.first_line :])
                yield from split_bytes([rest], "utf-8", self.name, line)
                return
            yield record


@dataclass(frozen=True)
class Rows:
    """Rows that are already cut apart: from Parquet, memory, and compressed or other text."""

    name: str
    split: str
    rows: list[Record]

    def records(self) -> Iterator[Record]:
        """The rows, each parsed when it is reached."""
        for row in self.rows:
            yield row if row.is_parsed else self._parsed(row)

    def _parsed(self, row: Record) -> Record:
        record = record_from_text(self.name, row.line, row.data)
        record.had_timestamps = row.had_timestamps
        return record


Chunk = ByteRange | Rows


@dataclass(frozen=True)
class Part:
    """One file of a source, or rows in memory."""

    name: str  # never an absolute path: it goes into manifests
    split: str  # for rows that state none
    path: Path | None = None
    rows: Any = None
    _stamp: Stamp | None = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        stamp = _stamp_of(self.path) if self.path and self.path.exists() else None
        object.__setattr__(self, "_stamp", stamp)

    def chunks(self) -> Iterator[Chunk]:
        """The part's rows in chunks. Raises an error if its file changes meanwhile."""
        if self.path is None:
            yield from batched(_memory_records(self.rows, self.name), self.name, self.split)
            return
        try:
            for chunk in _file_chunks(self.path, self.name, self.split):
                _check_unchanged(self.path, self.name, self._stamp)
                yield chunk
        except DroidCallError:
            _check_unchanged(self.path, self.name, self._stamp)  # a change can look like damage
            raise
        _check_unchanged(self.path, self.name, self._stamp)

    def records(self) -> Iterator[Record]:
        """The part's rows, one by one."""
        for chunk in self.chunks():
            yield from chunk.records()

    def sha256(self) -> str:
        """The hash of the file, or of the rows as JSONL."""
        if self.path:
            return sha256_of(self.path)
        hasher = hashlib.sha256()
        for record in self.records():
            hasher.update(record.data + b"\n")
        return hasher.hexdigest()


def file_records(path: Path, name: str) -> Iterator[Record]:
    """The rows of a file that is no source, such as a catalogue."""
    note_input(path)
    for chunk in _file_chunks(path, name, "train"):
        yield from chunk.records()


def _stamp_of(path: Path) -> Stamp:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _check_unchanged(path: Path, name: str, stamp: Stamp | None) -> None:
    if _stamp_of(path) != stamp:
        raise DroidCallError(f"{name} changed while it was read. Run this again.")


def _file_chunks(path: Path, name: str, split: str) -> Iterator[Chunk]:
    """The end of a file's name gives its format. Any other name is read as JSON."""
    suffix = Path(name).suffix.lower()
    if is_spreadsheet(name):
        return sheet_chunks(path, name, split, {})
    if suffix in (".parquet", ".pq"):
        return batched(_parquet_records(path, name), name, split)
    if suffix in (".arrow", ".feather"):
        return batched(_arrow_records(path, name), name, split)
    encoding = _json_encoding(path, name)
    if encoding.startswith("utf-8") and suffix not in _COMPRESSIONS:
        return _byte_ranges(path, name, split, start=3 if encoding == "utf-8-sig" else 0)
    return batched(split_bytes(byte_blocks(path, name), encoding, name), name, split)


@contextmanager
def _open(path: Path, name: str) -> Iterator[BinaryIO]:
    with path.open("rb") as file:
        if file.peek().startswith(b"version https://git-lfs"):
            raise DroidCallError(f"{name} is a Git LFS pointer, not the data. Run `git lfs pull`.")
        yield file


def byte_blocks(path: Path, name: str, start: int = 0) -> Iterator[bytes]:
    """A file's content from `start` on, decompressed if its name ends in .gz or .zst."""
    compression = _COMPRESSIONS.get(Path(name).suffix.lower())
    with _open(path, name) as stream:
        stream.seek(start)
        if compression:
            import pyarrow as pa

            stream = pa.input_stream(stream, compression)
        try:
            while block := stream.read(CHUNK_BYTES):
                yield block
        except OSError as error:
            raise DroidCallError(
                f"{name} is cut short, damaged, or not compressed as its name says ({error}). "
                "Copy or compress it again."
            ) from None


def _json_encoding(path: Path, name: str) -> str:
    """The encoding of a JSON file. A file that is plainly no JSON is refused as a whole."""
    head = next(byte_blocks(path, name), b"")[:_HEAD_BYTES]
    encoding = json.detect_encoding(head)
    text = head.decode(encoding, errors="replace").lstrip()
    has_a_row = re.search(r"^[ \t]*[{\[]", text, re.MULTILINE)  # a line that opens a bracket
    if text.startswith("<"):
        raise DroidCallError(f"{name} is a web page, not JSON. Download the raw file.")
    if text and not has_a_row:
        raise DroidCallError(f"{name} is not JSON: it starts with {clip(text)}. {NAME_THE_FORMAT}")
    return encoding


def sheet_chunks(path: Path, name: str, split: str, columns: ColumnMap) -> Iterator[Rows]:
    """The rows of each sheet. If its title and the file name differ in split, held-out wins."""
    sheets = sheets_in(path, name, columns)
    for title, records in sheets:
        sheet_split = max(split, split_in(title) or split, key=SPLITS.index)
        sheet_name = f"{name}[{title}]" if len(sheets) > 1 else name
        yield from batched(records, sheet_name, sheet_split)


def _byte_ranges(path: Path, name: str, split: str, start: int) -> Iterator[Chunk]:
    stamp, line, pending = _stamp_of(path), 1, b""
    for block in byte_blocks(path, name, start):
        pending += block
        # In JSON, "}" then a new line then "{" can only stand between two top-level values.
        cut = pending.rfind(b"}\n{") + 1 or pending.rfind(b"}\r\n{") + 1
        if cut:
            yield ByteRange(name, split, path, start, cut, line, stamp)
            line += pending.count(b"\n", 0, cut)
            start, pending = start + cut, pending[cut:]
        elif len(pending) > 2 * CHUNK_BYTES:  # not JSONL, so it is cut the slow way
            rest = split_bytes(byte_blocks(path, name, start), "utf-8", name, line)
            yield from batched(rest, name, split)
            return
    if pending:
        yield ByteRange(name, split, path, start, len(pending), line, stamp)


def batched(records: Iterable[Record], name: str, split: str) -> Iterator[Rows]:
    """Records in chunks of about a megabyte."""
    batch: list[Record] = []
    size = 0
    for record in records:
        # Text travels to a worker faster than objects do.
        batch.append(Record(record.line, record.data, None, record.error, record.had_timestamps))
        size += len(record.data) + 1
        if size >= CHUNK_BYTES:
            yield Rows(name, split, batch)
            batch, size = [], 0
    if batch:
        yield Rows(name, split, batch)


def _parquet_records(path: Path, name: str) -> Iterator[Record]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        # A thread of Arrow's that still holds a Python file can abort the process as it exits.
        with _open(path, name) as opened, pq.ParquetFile(opened, pre_buffer=False) as file:
            line = 1
            for group in range(file.num_row_groups):
                metadata = file.metadata.row_group(group)
                if metadata.total_byte_size > 2 * MAX_ROW_BYTES * max(metadata.num_rows, 1):
                    raise too_large(name, line)
                batches = file.iter_batches(_ARROW_ROWS, row_groups=[group], use_threads=False)
                yield from _numbered(_arrow_rows(batches), name, line)
                line += metadata.num_rows
    except (pa.ArrowException, OSError) as error:
        raise DroidCallError(f"{name} is damaged Parquet ({error}). Copy it again.") from None


def _arrow_records(path: Path, name: str) -> Iterator[Record]:
    """An Arrow stream, as `save_to_disk` writes it, or an Arrow file."""
    import pyarrow as pa

    try:
        with _open(path, name) as file:
            is_stream = file.read(6) != b"ARROW1"
            file.seek(0)
            if is_stream:
                batches = pa.ipc.open_stream(file)
            else:
                reader = pa.ipc.open_file(file)
                batches = map(reader.get_batch, range(reader.num_record_batches))
            yield from _numbered(_arrow_rows(batches), name)
    except (pa.ArrowException, OSError) as error:
        raise DroidCallError(f"{name} is damaged Arrow ({error}). Save it again.") from None


def _arrow_rows(batches: Iterable[Any]) -> Iterator[Any]:
    import pyarrow as pa

    for batch in batches:
        # Asking for dicts is slow, so only where there are maps.
        has_maps = any("map<" in str(column_type) for column_type in batch.schema.types)
        try:
            yield from batch.to_pylist(maps_as_pydicts="strict" if has_maps else None)
        except KeyError as error:
            raise pa.ArrowInvalid(str(error)) from None


def _numbered(rows: Iterable[Any], name: str, first_line: int = 1) -> Iterator[Record]:
    return (record_from_value(name, line, row) for line, row in enumerate(rows, first_line))


def _memory_records(rows: Any, name: str) -> Iterator[Record]:
    """The rows of a list or a Dataset."""
    if hasattr(rows, "with_format") and hasattr(rows, "__len__"):
        # Through Arrow, a Dataset's Json columns come as text, with their floats intact.
        rows = _arrow_rows(rows.with_format("arrow").iter(_ARROW_ROWS))
    return _numbered(rows, name)
