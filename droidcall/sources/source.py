"""A source: the files that hold its rows, and what is known of where they came from."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from droidcall.sources.chunks import Chunk, changed_while_read, file_chunks, memory_chunks, stamp_of
from droidcall.sources.corrections import Corrections
from droidcall.sources.origins import Origin
from droidcall.sources.records import Record
from droidcall.support.errors import DroidCallError
from droidcall.support.files import sha256_of
from droidcall.support.progress import progress


@dataclass(frozen=True)
class Part:
    """One file, or rows in memory."""

    name: str  # never an absolute path: it goes into manifests
    split: str  # for rows that state none
    path: Path | None = None
    rows: Any = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "_stamp", self.path and self.path.exists() and stamp_of(self.path))

    def chunks(self) -> Iterator[Chunk]:
        """The part's rows in chunks."""
        if self.path is None:
            yield from memory_chunks(self.rows, self.name, self.split)
            return
        try:
            for chunk in file_chunks(self.path, self.name, self.split):
                self._check_unchanged()
                yield chunk
        except DroidCallError:
            self._check_unchanged()  # the change may be what looked like damage
            raise
        self._check_unchanged()

    def _check_unchanged(self) -> None:
        if self.path and stamp_of(self.path) != vars(self)["_stamp"]:
            raise changed_while_read(self.name)

    def sha256(self) -> str:
        """The hash of the file, or of the rows as JSONL."""
        if self.path:
            return sha256_of(self.path)
        hasher = hashlib.sha256()
        for chunk in self.chunks():
            for record in chunk.records():
                hasher.update(record.data + b"\n")
        return hasher.hexdigest()


@dataclass(frozen=True)
class Source:
    """An opened source, ready to be read any number of times."""

    name: str  # as a command would give it
    parts: list[Part]
    origin: Origin = field(default_factory=Origin)
    catalog: Path | None = None
    expected: dict[str, int] = field(default_factory=dict)  # published counts, by `Tally.seen`
    folder: Path | None = None  # if the source is a local folder
    corrections: Corrections | None = None
    is_built: bool = False  # by `build`, so each file holds the rows of just its own split

    def chunks(self) -> Iterator[Chunk]:
        """The chunks of all parts, in order."""
        for part in self.parts:
            yield from part.chunks()

    def records(self, keep_tools_encoded: bool = False) -> Iterator[tuple[int, str, str, Record]]:
        """Each row's number from 0, its file's name and split, and the row. Shows progress."""
        row = 0
        with progress(f"Reading {self.name}") as bar:
            for chunk in self.chunks():
                for record in chunk.records(keep_tools_encoded):
                    yield row, chunk.name, chunk.split, record
                    row += 1
                bar.update(row - bar.n)

    def no_rows_error(self) -> DroidCallError:
        """The error for a source in which no row was found."""
        return DroidCallError(f"{self.name} has no rows. Check that it is the right file.")

    @property
    def paths(self) -> list[Path]:
        """The files that are read."""
        return [part.path for part in self.parts if part.path]
