"""A row as it stood in its source, before any shape is read from it, and its split."""

import math
import re
from collections.abc import Mapping
from datetime import date, datetime, time
from decimal import Decimal
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Any

import msgspec

from droidcall.core.conversation import Conversation
from droidcall.core.errors import MAX_DEPTH, MAX_ROW_BYTES, DroidCallError, RowError, clip
from droidcall.core.jsontext import dumps, loads, too_deep
from droidcall.reading.files.usual import read_usual

SPLITS = ("train", "validation", "test")
_HELD_OUT = re.compile(r"(?i)h[eo]ld[ _-]?out")  # "held-out", "Hold out"
_BETWEEN_WORDS = re.compile(r"[^A-Za-z]+|(?<=[a-z])(?=[A-Z])")  # within "my_test" and "TestData"
_SPLIT_OF_WORD = {
    word: split
    for split, words in {
        "train": "train training trainset",
        "validation": "validation val valid dev devel development valset devset validationset",
        "test": "test tests testset testing devtest eval evals evalset evaluation holdout heldout",
    }.items()
    for word in words.split()
}


class Record(msgspec.Struct):
    """A row's text and its parsed value, or the error that parsing gave."""

    line: int  # from 1; in Parquet and in memory, the row's number
    data: bytes  # JSON text
    _value: Any = None
    error: RowError | None = None
    had_timestamps: bool = False
    usual: Conversation | None = None  # from `read_usual`; `read_record` takes it, and leaves None

    @property
    def value(self) -> Any:
        """The parsed row, or None. What `read_usual` read is parsed only on first use."""
        if self._value is None and not self.error:
            self._value = msgspec.json.decode(self.data)
        return self._value

    @property
    def is_parsed(self) -> bool:
        """False while it holds only its text, as it also does once `usual` has been taken."""
        return bool(self.usual or self.error or self._value is not None)

    @property
    def text(self) -> str:
        """The row as it stood in the source."""
        return self.data.decode(errors="replace")

    def parsed(self) -> Any:
        """The value. Raises the error of a row that has none."""
        if self.error:
            raise self.error
        return self.value


def too_large(name: str, line: int) -> DroidCallError:
    """The error for a row past the size limit."""
    return DroidCallError(
        f"{name}, line {line}: no row ends within {MAX_ROW_BYTES // 2**20} MiB, the limit for one "
        "row. Shorten or remove it. Many rows belong in JSONL or in one top-level array."
    )


def record_from_text(name: str, line: int, data: bytes) -> Record:
    """Parse one row. Invalid JSON gives a record with an error."""
    if len(data) > MAX_ROW_BYTES:
        raise too_large(name, line)
    try:
        usual = read_usual(data)
        return Record(line, data, usual=usual) if usual else Record(line, data, loads(data))
    except RowError as error:
        return Record(line, data, error=error)


def record_from_value(name: str, line: int, value: Any) -> Record:
    """A record from what Arrow or the user's program holds, timestamps and arrays included."""
    timestamps: list[datetime] = []
    try:
        plain = _plain(value, timestamps, 0)
        data = dumps(plain).encode()
    except RowError as error:
        shown = "" if error.code == "too-deep" else ascii(value)
        return Record(line, shown.encode(), error=error)
    except UnicodeError:
        problem = RowError("invalid-json", "The text holds a lone surrogate. Decode it properly.")
        return Record(line, ascii(value).encode(), error=problem)
    if len(data) > MAX_ROW_BYTES:
        raise too_large(name, line)
    return Record(line, data, plain, had_timestamps=bool(timestamps))


def _plain(value: Any, timestamps: list[datetime], depth: int) -> Any:
    """The value in JSON's types. Each timestamp that becomes text is added to `timestamps`."""
    if value is None or type(value) in (str, int, bool):
        return value
    if depth > MAX_DEPTH:
        raise too_deep()
    if isinstance(value, Mapping):
        return {str(key): _plain(item, timestamps, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, timestamps, depth + 1) for item in value]
    if isinstance(value, datetime):
        timestamps.append(value)
        return value.replace(tzinfo=None).isoformat()
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, float | Decimal) and not math.isinf(value):
        return None if math.isnan(value) else float(value)  # pandas pads with NaN
    if hasattr(value, "tolist") and not isinstance(value, float):  # NumPy
        return _plain(value.tolist(), timestamps, depth + 1)
    raise RowError("invalid-json", f"{clip(value)} has no JSON form. Store it as text.")


@lru_cache(maxsize=256)
def split_in(name: str) -> str | None:
    """The split that a word of `name` states. Of several, the held-out one wins.

    >>> split_in("DroidCall_test"), split_in("contest")
    ('test', None)
    """
    words = _BETWEEN_WORDS.split(_HELD_OUT.sub("heldout", name))
    named = {_SPLIT_OF_WORD.get(word.lower()) for word in words}
    return next((split for split in reversed(SPLITS) if split in named), None)


def split_called(value: Any) -> str | None:
    """The split that a value names as a whole.

    >>> split_called("Eval"), split_called("speed test")
    ('test', None)
    """
    if not isinstance(value, str):
        return None
    if value not in _SPLIT_OF_WORD:
        value = _HELD_OUT.sub("heldout", value).strip().lower()
    return _SPLIT_OF_WORD.get(value)


def split_named(name: str) -> str:
    """The split that an option such as `--split eval` means."""
    if name.lower() not in _SPLIT_OF_WORD:
        raise DroidCallError(f"There is no split {name!r}. Choose from {', '.join(SPLITS)}.")
    return _SPLIT_OF_WORD[name.lower()]


def split_of_file(relative_path: str) -> str:
    """The split that a file's name or its nearest folder states, or else train."""
    parts = reversed(PurePosixPath(relative_path).parts)
    return next((split for part in parts if (split := split_in(part))), "train")


def split_of_row(row: Any, default: str) -> str:
    """The split in a row's `split` or `metadata`, or else `default`. Of two, held-out wins."""
    if not isinstance(row, dict):
        return default
    metadata, stated = row.get("metadata"), row.get("split")
    if isinstance(metadata, dict):
        metadata = metadata.get("split")
    metadata_split = split_called(metadata)
    if stated is None or stated == "":
        return metadata_split or default
    split = split_called(stated)
    if split is None:
        raise RowError("unknown-split", f"The split {clip(stated)} must be one of {SPLITS}.")
    return max(split, metadata_split or split, key=SPLITS.index)
