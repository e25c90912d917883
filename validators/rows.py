"""Validate a source's records: after their repairs for a build, as they stand for `validate`."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from droidcall.core.conversation import Conversation
from droidcall.core.errors import ERRORS, Problem, RowError
from droidcall.core.jsontext import Object
from droidcall.reading.catalog import Catalog, catalog_for
from droidcall.reading.conversations import read_record, repair_calls
from droidcall.reading.corrections import Correction, Corrections, Match, variant_of
from droidcall.reading.files.records import Record, record_from_value
from droidcall.reading.locations import open_source
from droidcall.reading.source import Source
from droidcall.validators.checks import check_conversation

_MOST_ERRORS_OF_A_ROW = 5
_MOST_FINDINGS_SHOWN = 20
# Nobody trains on these shapes as they stand, so damage that a build repairs is only a warning.
_SOURCE_SHAPES = ("mobile-actions", "droidcall", "xlam")


class Examined(msgspec.Struct):
    """A record's repaired conversation, or None where it can't be read, and its problems."""

    conversation: Conversation | None
    problems: list[Problem]
    correction: Correction | None = None
    uncorrected: Conversation | None = None  # where the correction changed the row

    def matches(self, record: Record) -> list[Match]:
        """What `Corrections.require_used` needs to know of this row, if it was corrected."""
        row = self.uncorrected or self.conversation
        if not (self.correction and row):
            return []
        return [Match(self.correction.place, variant_of(row), record.line)]

    @property
    def is_dropped(self) -> bool:
        """Whether a correction drops the row."""
        return bool(self.correction and self.correction.drop)

    @property
    def error(self) -> Problem | None:
        """Why the row is set aside: its first error, with the next few in the message."""
        errors = self.problems and [problem for problem in self.problems if problem.code in ERRORS]
        if not errors:
            return None
        first, *others = errors[:_MOST_ERRORS_OF_A_ROW]
        also = [f"Also {error.code}: {error.message}" for error in others]
        return Problem(first.code, " ".join([first.message, *also]))

    def valid(self) -> Conversation:
        """The conversation. Raises RowError if the row has an error."""
        if error := self.error:
            raise RowError(error.code, error.message)
        assert self.conversation is not None
        return self.conversation


def examine(
    record: Record, default_split: str, catalog: Catalog, corrections: Corrections | None = None
) -> Examined:
    """Read, repair, correct and validate a record. A bad row gives problems, and no exception."""
    try:
        conversation = read_record(record, default_split, catalog)
    except RowError as error:
        return Examined(None, [Problem(error.code, error.message)])
    correction = corrections and corrections.find(conversation)
    if not correction:
        return Examined(conversation, check_conversation(conversation))
    if correction.drop:
        return Examined(conversation, [Problem("dropped", correction.reason)], correction)
    corrected = read_record(record, default_split, catalog)
    correction.apply(corrected)
    repair_calls(corrected, catalog)
    examined = Examined(corrected, check_conversation(corrected), correction, conversation)
    if fault := examined.error:
        raise correction.error(f"{fault.code}: {fault.message.rstrip('.')}")
    return examined


def examine_source(source: Source, catalog: Catalog) -> Iterator[tuple[int, str, Record, Examined]]:
    """Each row's number, file, record and examination. Fails at the end on an unused correction."""
    matches = []
    for number, file, split, record in source.records():
        examined = examine(record, split, catalog, source.corrections)
        matches += examined.matches(record)
        yield number, file, record, examined
    if source.corrections:
        source.corrections.require_used(matches)


@dataclass(frozen=True)
class Finding:
    """A problem and its place."""

    row: int  # from 0, over the whole source
    file: str
    line: int
    code: str
    severity: str
    message: str

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}: row {self.row}"
        return f"{place}: {self.severity} {self.code}: {self.message}"

    def to_json(self) -> Object:
        """The finding as `validate --json` prints it."""
        return dict(vars(self))


def check_row(row: Any, catalog: str | Path | None = None) -> list[Problem]:
    """The problems of one row, of a source or of any config.

    >>> [problem.code for problem in check_row({"query": "Hi", "answers": [{"name": "wave"}]})]
    ['unknown-function']
    """
    record = record_from_value("row", 1, row)
    return _as_it_stands(examine(record, "train", catalog_for(None, catalog)))


def _as_it_stands(examined: Examined) -> list[Problem]:
    """The problems of one record, including the damage that a build would repair."""
    if examined.is_dropped:
        return []
    if not (conversation := examined.conversation):
        return examined.problems
    is_source = conversation.shape in _SOURCE_SHAPES
    problems = []
    if conversation.repairs & {"null-arguments", "null-properties"}:
        message = "Arguments or schemas are padded with nulls. `droidcall build` removes them."
        problems.append(Problem("null-padding" if is_source else "leftover-null", message))
    if "times" in conversation.repairs:
        message = "A time is not written YYYY-MM-DDTHH:MM:SS. `droidcall build` restores it."
        problems.append(Problem("damaged-time" if is_source else "malformed-time", message))
    return problems + examined.problems


def check_source(
    source: Any, catalog: str | Path | None = None, from_config: str | None = None
) -> Iterator[list[Finding]]:
    """The findings of each row in turn; a good row gives an empty list."""
    opened = open_source(source, from_config)
    for row, file, record, examined in examine_source(opened, catalog_for(opened, catalog)):
        yield [
            Finding(row, file, record.line, problem.code, problem.severity, problem.message)
            for problem in _as_it_stands(examined)
        ]


def assert_valid(
    source: Any, catalog: str | Path | None = None, from_config: str | None = None
) -> None:
    """Raise AssertionError, naming rows and causes, unless there are rows and none has an error.

    `source` is a Dataset, a DatasetDict, a list of rows, or anything that `droidcall build` reads.
    """
    __tracebackhide__ = True
    rows = bad_rows = 0
    shown: list[Finding] = []
    for findings in check_source(source, catalog, from_config):
        errors = [finding for finding in findings if finding.severity == "error"]
        rows += 1
        bad_rows += bool(errors)
        shown += errors[: _MOST_FINDINGS_SHOWN - len(shown)]
    if not rows:
        raise AssertionError("There are no rows to check.")
    if bad_rows:
        lines = [f"{bad_rows} of {rows} rows have errors:", *map(str, shown)]
        if len(shown) == _MOST_FINDINGS_SHOWN:
            lines.append("`droidcall validate` lists them all.")
        raise AssertionError("\n".join(lines))
