"""The file of saved rows. Each change replaces it whole, so a kill or a full disk loses none."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from droidcall.core.errors import DroidCallError, clip
from droidcall.core.files import (
    json_line,
    note_output,
    read_text,
    refuse_input,
    refuse_stdout,
    replacing,
    require_jsonl_name,
)
from droidcall.core.jsontext import Object, digest, try_loads

# Each row has this key. That marks the file as ours, also on another computer.
VERSION_KEY, VERSION = "play_version", 1
_LABEL_KEYS = ("kind", "calls", "missing")


class _Saved(NamedTuple):
    line: bytes
    row: Object  # without its tools


class SavedRows:
    """The rows of `--out`, by a hash of each. Several threads may use it."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.RLock()
        self._rows: dict[str, _Saved] = {}
        self._stamp: tuple[int, int] | None = None
        self._read()

    def _current_stamp(self) -> tuple[int, int] | None:
        status = self._path.stat() if self._path.exists() else None
        return (status.st_mtime_ns, status.st_size) if status else None

    def _read(self) -> dict[str, _Saved]:
        """The rows, read again if an editor has changed the file."""
        if (stamp := self._current_stamp()) == self._stamp:
            return self._rows
        rows: dict[str, _Saved] = {}
        note_output(self._path)
        for number, line in enumerate(read_text(self._path).split("\n") if stamp else (), 1):
            if line.strip():
                saved = _Saved(f"{line}\n".encode(), self._row_in(line, number))
                id = _id_of(saved.row)
                rows[f"{id}-{number}" if id in rows else id] = saved
        self._rows, self._stamp = rows, stamp
        return rows

    def _row_in(self, line: str, number: int) -> Object:
        row = try_loads(line)
        keys = {VERSION_KEY, "request", "kind", "calls", "now"}
        if not (isinstance(row, dict) and keys <= row.keys()):
            raise DroidCallError(
                f"Line {number} of {self._path} was not written by `droidcall play`, so the file "
                "is left alone. Choose another --out. `train` can take both files."
            )
        if row[VERSION_KEY] != VERSION:
            raise DroidCallError(f"{self._path} is from a later release. Upgrade droidcall.")
        return {key: value for key, value in row.items() if key != "tools"}

    def all(self) -> dict[str, Object]:
        """Each row without its tools, the oldest first."""
        with self._lock:
            return {id: saved.row for id, saved in self._read().items()}

    def save(self, row: Object, tools: list[Object], replaces: str | None = None) -> str:
        """Add a row, or put it in another's place, and return its id."""
        row = {**row, VERSION_KEY: VERSION}
        id, saved = _id_of(row), _Saved(json_line(row | {"tools": tools}), row)
        with self._lock:
            rows = self._with(replaces)
            for other_id, (_, other) in rows.items():
                if other_id == replaces or _turns_of(other) != _turns_of(row):
                    continue
                if not replaces and all(other.get(key) == row.get(key) for key in _LABEL_KEYS):
                    return other_id
                raise DroidCallError(
                    f"{clip(row['request'])} is already saved with another reply. Change that row "
                    "in the list."
                )
            entries = [(id, saved) if old == replaces else (old, rows[old]) for old in rows]
            self._write(dict(entries) | {id: saved})
        return id

    def remove(self, id: str) -> None:
        """Take one row out."""
        with self._lock:
            self._write({other: saved for other, saved in self._with(id).items() if other != id})

    def _with(self, id: str | None) -> dict[str, _Saved]:
        rows = self._read()
        if id and id not in rows:
            raise DroidCallError("That row was changed or removed in another tab. See the list.")
        return rows

    def _write(self, rows: dict[str, _Saved]) -> None:
        with replacing(self._path) as file:
            file.writelines(saved.line for saved in rows.values())
        self._rows, self._stamp = rows, self._current_stamp()


def _id_of(row: Object) -> str:
    return digest(row).hex()[:16]


def _turns_of(row: Object) -> list[str]:
    return [*row.get("before", ()), row["request"]]


@contextmanager
def open_saved(path: Path) -> Iterator[SavedRows]:
    """The rows of a file that is new or ours, which no other `play` is using."""
    refuse_stdout(path)
    require_jsonl_name(path)
    refuse_input(path)
    if path.exists() and not path.is_file():
        raise DroidCallError(f"{path} is not a regular file. Give the name of a file to write.")
    path = path.resolve()
    saved = SavedRows(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(path.with_name(f".{path.name}.lock"), timeout=0):
            yield saved
    except Timeout:
        raise DroidCallError(f"Another `play` is writing {path}. Use its page.") from None
