"""The options that say how a source is read, and the source that `--map` makes of it."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any

from droidcall.core.errors import DroidCallError, RowError
from droidcall.core.options import Option, OptionGroup
from droidcall.reading.corrections import read_corrections
from droidcall.reading.files import sheets
from droidcall.reading.files.chunks import Chunk, Part, batched, sheet_chunks
from droidcall.reading.files.columns import ROLES, ColumnMap
from droidcall.reading.files.records import Record, record_from_value
from droidcall.reading.locations import open_source, open_sources
from droidcall.reading.shapes import suggest_map
from droidcall.reading.shapes.mapped import renamed_row
from droidcall.reading.source import Source

_SOURCE = "mobile-actions, droidcall, sample, a file, a folder, owner/repo[@revision], or rows."
OneSource = Annotated[Any, Option(_SOURCE, "SOURCE", words=1)]
SOURCES_HELP = f"One or several of {_SOURCE}"
Sources = Annotated[Any, Option(SOURCES_HELP, "SOURCE", words="+")]
CATALOG_HELP = "All the functions: a .jsonl, .json, .py or .kt file, android or mobile-actions."
CatalogName = Annotated[str | Path, Option(CATALOG_HELP, "CATALOG", words=1)]
CatalogFile = Annotated[str | Path | None, Option(CATALOG_HELP, "FILE")]


def _role_and_column(word: str) -> tuple[str, str]:
    role, _, column = word.partition("=")
    return role.strip(), column


@dataclass(frozen=True, kw_only=True)
class SourceOptions(OptionGroup):
    """How a source is read. Every command that reads one has all of these."""

    heading = "the source"
    from_config: Annotated[
        str | None, Option("The config to read of a folder or repo that has several.")
    ] = None
    map: Annotated[
        dict[str, str] | None,
        Option(
            f"The column that has a role: {', '.join(ROLES)}.",
            "ROLE=COLUMN",
            flag="--map",
            parse=_role_and_column,
        ),
    ] = field(default=None, hash=False)
    catalog: CatalogFile = None
    corrections: Annotated[
        str | Path | None, Option("A file that drops or mends rows, or mobile-actions.", "FILE")
    ] = None
    intents: Annotated[
        str | Path | None,
        Option(
            "Read a voice assistant's corpus by this file, or topv2, hwu64 or clinc150.", "FILE"
        ),
    ] = None

    def __post_init__(self) -> None:
        pairs: list[Any] = self.map if isinstance(self.map, list) else []
        super().__post_init__()
        if len(pairs) > len(self.map or ()):
            raise DroidCallError("--map names a role twice. Give each role one column.")
        if self.map and self.intents:
            raise DroidCallError("--intents finds a corpus's columns by itself. Drop --map.")
        if {"request", "messages"} <= set(self.map or ()):
            raise DroidCallError("--map names both a request and messages. Name one of them.")
        for role, column in (self.map or {}).items():
            if role not in ROLES or not (column and isinstance(column, str)):
                fix = f"Write ROLE=COLUMN, with one of {', '.join(ROLES)}."
                raise DroidCallError(f"--map {role}={column} can't be used. {fix}")

    def open(self, source: Any) -> Source:
        """The opened source, read as these options say."""
        (opened,) = self.open_all([open_source(source, self.from_config, self.map)])
        return opened

    def open_all(self, sources: Any) -> list[Source]:
        """Open one source, or each of a list, with its columns, intents and corrections."""
        opened = open_sources(sources, self.from_config, self.map)
        if self.map:
            _check_columns(opened, self.map)
            opened = [_with_columns(source, self.map) for source in opened]
        if self.intents:
            from droidcall.reading.intents.rows import with_intents  # slow to import

            opened = [with_intents(source, self.intents, self.catalog) for source in opened]
        corrections = read_corrections(self.corrections) if self.corrections else None
        return [replace(source, corrections=corrections or source.corrections) for source in opened]


def _with_columns(source: Source, columns: ColumnMap) -> Source:
    parts: list[Part] = [
        _MappedPart(part.name, part.split, part.path, part.rows, columns) for part in source.parts
    ]
    return replace(source, parts=parts)


def _check_columns(sources: list[Source], columns: ColumnMap) -> None:
    """Raise an error for a mapped column that no row has."""
    unseen, first_row = set(columns.values()), None
    for part in (part for source in sources for part in source.parts):
        if _is_sheet(part):
            return  # reading a sheet looks for a header with these columns
        for record in part.records():
            if isinstance(record.value, dict):
                unseen -= record.value.keys()
                first_row = first_row or record.value
            if not unseen:
                return
    if first_row:
        names = ", ".join(source.name for source in sources)
        raise DroidCallError(f"{names} has no column {min(unseen)!r}. {suggest_map(first_row)}")


def _is_sheet(part: Part) -> bool:
    return bool(part.path) and sheets.is_spreadsheet(part.name)


@dataclass(frozen=True)
class _MappedPart(Part):
    """A part whose columns are renamed as `--map` says."""

    columns: ColumnMap = field(default_factory=dict)

    def chunks(self) -> Iterator[Chunk]:
        if self.path and _is_sheet(self):
            chunks: Iterator[Chunk] = sheet_chunks(self.path, self.name, self.split, self.columns)
            if self.columns.keys().isdisjoint(("messages", "calls", "tools")):
                yield from chunks
                return
        else:
            chunks = Part.chunks(self)
        for chunk in chunks:
            yield from batched(map(self._renamed, chunk.records()), chunk.name, chunk.split)

    def _renamed(self, record: Record) -> Record:
        row, columns = record.value, self.columns
        if not isinstance(row, dict):
            return record
        if _is_sheet(self):  # its cells hold JSON, so a line is a row like any other
            if row.pop(sheets.MORE) or row.keys().isdisjoint(("request", "messages")):
                cause = "A line has no request of its own. With this map, each line is a row."
                return Record(record.line, record.data, error=RowError("malformed-row", cause))
            row.pop(sheets.NUMBERS, None)
            row.pop(sheets.TAKEN, None)
            columns = {role: role for role in columns}
        renamed = record_from_value(self.name, record.line, renamed_row(row, columns))
        renamed.had_timestamps = record.had_timestamps
        return renamed
