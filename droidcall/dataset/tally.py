"""The account of every row: read, written, repaired, or set aside among the rejects."""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from shutil import copyfileobj
from typing import BinaryIO, NamedTuple

from droidcall.builders.options import TWINS
from droidcall.core.errors import CODES, Problem, RowError
from droidcall.core.files import (
    STDOUT,
    check_output,
    json_line,
    output_file,
    refuse_input,
    rejected_path,
    require_jsonl_name,
)
from droidcall.core.jsontext import Object
from droidcall.core.reports import warn
from droidcall.reading.corrections import Match
from droidcall.reading.files.records import SPLITS, Record

_MOST_NAMES = 200  # of left-out values in a manifest


class RowKind(NamedTuple):
    """All that the statistics need of a row. Most rows share their kind with many others."""

    split: str
    is_kept: bool  # valid, and neither filtered out nor over the cap
    tools: int
    called: tuple[str, ...]  # the function of each call
    repairs: frozenset[str]


@dataclass
class Tally:
    """The counts of one conversion. Each counter's comment names its key."""

    read: int = 0
    other_splits: int = 0  # rows of splits that were not asked for
    over_cap: int = 0
    filtered: int = 0  # rows that call a function which is left out
    kept: Counter[str] = field(default_factory=Counter)  # config; it counts source rows
    written: Counter[tuple[str, str]] = field(default_factory=Counter)  # config, split
    twins: Counter[tuple[str, str]] = field(default_factory=Counter)  # config, kind of twin
    set_aside: Counter[tuple[str, str]] = field(default_factory=Counter)  # config, code
    lengths: Counter[tuple[str, int]] = field(default_factory=Counter)  # config, length of a row
    warnings: Counter[str] = field(default_factory=Counter)  # code
    repairs: Counter[str] = field(default_factory=Counter)  # name
    corrected: Counter[Match] = field(default_factory=Counter)
    left_out: Counter[str] = field(default_factory=Counter)  # name of a value
    carried: Counter[str] = field(default_factory=Counter)  # added column that a row has
    seen: Counter[str] = field(default_factory=Counter)  # key of `Source.expected`: "test: rows"
    # Split, table of the card and its line, such as ("train", "calls_per_row", "2").
    profile: Counter[tuple[str, str, str]] = field(default_factory=Counter)

    def add(self, other: "Tally") -> None:
        """Add another chunk's counts to these."""
        for name, value in vars(self).items():
            if isinstance(value, Counter):
                value.update(getattr(other, name))  # unlike +, it keeps negative counts
            else:
                setattr(self, name, value + getattr(other, name))

    def count_seen(self, kind: RowKind, rows: int, by_function: bool = True) -> None:
        """Count rows for the comparison with a source's published counts."""
        self.seen[f"{kind.split}: rows"] += rows
        self.seen[f"{kind.split}: rows with {len(kind.called)} calls"] += rows
        for name in kind.called if by_function else ():
            self.seen[f"{kind.split}: calls of {name}"] += rows

    def count_kept(self, kind: RowKind, rows: int) -> None:
        """Count rows for the tables of the card."""
        self.repairs.update(dict.fromkeys(kind.repairs, rows))
        self.profile[kind.split, "tools_per_row", str(kind.tools)] += rows
        self.profile[kind.split, "calls_per_row", str(len(kind.called))] += rows
        for name in kind.called:
            self.profile[kind.split, "calls", name] += rows

    def counts(self, config: str) -> Object:
        """One config's account. `rows_read` is `rows_written` plus `rows_set_aside`."""
        codes = {code: n for (name, code), n in sorted(self.set_aside.items()) if name == config}
        written = {split: self.written[config, split] for split in SPLITS}
        return {
            "rows_read": self.read,
            "rows_written": self.kept[config],
            "rows_set_aside": sum(codes.values()),
            "set_aside": codes,
            **{kind: self.twins[config, kind] for kind in TWINS},
            "output_rows": {split: rows for split, rows in written.items() if rows},
        }

    @property
    def train_rows(self) -> int:
        """The valid train rows that were asked for."""
        return sum(n for key, n in self.profile.items() if key[:2] == ("train", "calls_per_row"))

    def account(self) -> Object:
        """What happened to the source's rows, whatever the config."""
        return {
            "rows_in_other_splits": self.other_splits,
            "rows_over_cap": self.over_cap,
            "rows_filtered": self.filtered,
            "rows_corrected": self.corrected.total(),
            "repairs": dict(sorted(self.repairs.items())),
            "left_out": self._commonest_left_out(),
            "warnings": dict(sorted(self.warnings.items())),
        }

    def _commonest_left_out(self) -> dict[str, int]:
        names = sorted(self.left_out, key=lambda name: (-self.left_out[name], name))
        counts = {name: self.left_out[name] for name in sorted(names[:_MOST_NAMES])}
        rest = sum(self.left_out[name] for name in names[_MOST_NAMES:])
        if rest:
            counts[f"{len(names) - _MOST_NAMES:,} rarer names"] = rest
        return counts

    def differences(self, expected: dict[str, int]) -> list[str]:
        """Where the rows and calls that were read differ from the published counts."""
        return [
            f"{key}: read {self.seen[key]:,}, published {published:,}"
            for key, published in expected.items()
            if self.seen[key] != published
        ]


def describe_counts(config: str, counts: Object) -> str:
    """One config's counts as a line of text.

    >>> describe_counts("raw", Tally(read=2, kept=Counter(raw=2)).counts("raw"))
    'raw: 2 read, 2 written, 0 set aside'
    """
    line = f"{config}: {counts['rows_read']:,} read, {counts['rows_written']:,} written, "
    line += f"{counts['rows_set_aside']:,} set aside"
    if counts["set_aside"]:
        line += f" ({describe_each(counts['set_aside'])})"
    line += "".join(f", {counts[kind]:,} {kind} added" for kind in TWINS if counts.get(kind))
    by_split = describe_each(counts["output_rows"])
    return f"{line}; rows: {by_split}" if by_split else line


def describe_source(name: str, account: Object) -> Iterator[str]:
    """The lines that say what was repaired or left out of a source. It also logs its warnings."""
    if account["repairs"]:
        yield f"Rows of {name} with repairs: {describe_each(account['repairs'])}."
    if account["rows_corrected"]:
        yield f"Rows of {name} that corrections drop or mend: {account['rows_corrected']:,}."
    if account["rows_over_cap"]:
        yield f"Train rows of {name} over the cap, left out: {account['rows_over_cap']:,}."
    if account["rows_filtered"]:
        yield f"Rows of {name} for functions that are left out: {account['rows_filtered']:,}."
    if account["left_out"]:
        yield f"Rows of {name} with values left out: {describe_each(account['left_out'])}."
    if account["rows_in_other_splits"]:
        yield f"Rows of {name} in other splits, left out: {account['rows_in_other_splits']:,}."
    if account["warnings"]:
        counts = describe_each(account["warnings"])
        meanings = "".join(f"\n  {code}: {CODES[code]}" for code in account["warnings"])
        warn(f"rows of {name} with warnings: {counts}.{meanings}")


def describe_each(counts: dict[str, int]) -> str:
    """Counts as text, such as "train 64, test 16"."""
    return ", ".join(f"{name} {count:,}" for name, count in counts.items())


@dataclass
class Reject:
    """A row that was set aside: its place, the configs that lack it, the cause, and its text."""

    file: str
    line: int
    row: int
    configs: list[str]
    code: str
    message: str
    text: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: row {self.row}: {self.code}: {self.message}"

    @classmethod
    def of(
        cls,
        file: str,
        row: int,
        record: Record,
        cause: Problem | RowError,
        configs: Iterable[str] = (),
    ) -> "Reject":
        """The reject of a record, with its original text."""
        return cls(file, record.line, row, list(configs), cause.code, cause.message, record.text)


class Rejects:
    """Remembers the first reject, and hands each to `save`."""

    def __init__(self, save: Callable[[Reject], object] | None = None) -> None:
        self._save = save
        self.first: Reject | None = None

    @classmethod
    def into(cls, file: BinaryIO) -> "Rejects":
        """Rejects that are saved to `file` as JSONL."""
        return cls(lambda reject: file.write(json_line(vars(reject))))

    def add(self, reject: Reject) -> None:
        """Save one reject."""
        self.first = self.first or reject
        if self._save:
            self._save(reject)


def first_of(rejects: list[Reject]) -> str:
    """A sentence that shows the first reject, to end an error with."""
    return f" The first: {rejects[0]}" if rejects else ""


def check_row_output(out: Path, overwrite: bool) -> None:
    """Check that a file of rows may be written, and the file of its rejects too."""
    if out != STDOUT:
        require_jsonl_name(out)
        check_output(out, overwrite)
        check_output(rejected_path(out), overwrite)


@contextmanager
def rejects_beside(out: Path) -> Iterator[Rejects]:
    """Save rejects beside `out` if the block succeeds. Where `out` is stdout, log them instead."""
    if out == STDOUT:
        yield Rejects(lambda reject: warn(f"set aside: {reject}"))
        return
    with tempfile.TemporaryFile() as spool:
        rejects = Rejects.into(spool)
        yield rejects
        if rejects.first:
            spool.seek(0)
            with output_file(rejected_path(out)) as file:
                copyfileobj(spool, file)
        else:
            refuse_input(rejected_path(out))
            rejected_path(out).unlink(missing_ok=True)
