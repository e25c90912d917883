"""A source's valid conversations: all of them in memory, or a seeded sample of its train rows."""

import gc
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from heapq import nsmallest
from pathlib import Path
from typing import Any, NamedTuple
from zlib import crc32

from droidcall.builders.config import Config
from droidcall.builders.configs import cleaned
from droidcall.builders.options import Context
from droidcall.builders.twins import with_twins
from droidcall.core.conversation import Conversation
from droidcall.core.errors import DroidCallError, RowError
from droidcall.core.jsontext import digest
from droidcall.core.reports import warn
from droidcall.dataset.tally import Reject, describe_each, first_of
from droidcall.reading.catalog import Catalog, catalog_for
from droidcall.reading.files.records import Record, record_from_value
from droidcall.reading.locations import open_source
from droidcall.reading.shapes import unwrap_raw
from droidcall.reading.source import Source
from droidcall.validators.rows import Examined, examine, examine_source

_SURVEYED_RECORDS = 2000


@contextmanager
def collector_paused() -> Iterator[None]:
    """Pause the garbage collector. Rows hold no cycles, and it would scan them again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class Row(NamedTuple):
    """A valid conversation and its number in the source."""

    number: int  # from 0, over the whole source
    conversation: Conversation


@dataclass
class ValidRows:
    """A source's valid rows, and the rejects of the others."""

    source: Source
    catalog: Catalog
    rows: list[Row] = field(default_factory=list)
    rejects: list[Reject] = field(default_factory=list)
    # The rejects that could be read, by their number.
    invalid: dict[int, Conversation] = field(default_factory=dict)
    # By its number, how often a row counts in a pass of training, if more than once.
    repeats: dict[int, int] = field(default_factory=dict)

    def of_split(self, split: str) -> list[Row]:
        """The valid rows of one split."""
        return [row for row in self.rows if row.conversation.split == split]


@collector_paused()
def read_valid(
    source: Any, catalog: str | Path | None = None, from_config: str | None = None
) -> ValidRows:
    """Read, repair and validate. Says how many rows were set aside, and fails if all were."""
    opened = open_source(source, from_config)
    valid = ValidRows(opened, catalog_for(opened, catalog))
    for number, file, record, examined in examine_source(opened, valid.catalog):
        try:
            valid.rows.append(Row(number, examined.valid()))
        except RowError as error:
            valid.rejects.append(Reject.of(file, number, record, error))
            if examined.conversation and not examined.is_dropped:
                valid.invalid[number] = examined.conversation
    if not valid.rows:
        raise DroidCallError(f"{opened.name} has no good row.{first_of(valid.rejects)}")
    if codes := Counter(reject.code for reject in valid.rejects):
        warn(
            f"{len(valid.rejects):,} rows of {opened.name} are set aside "
            f"({describe_each(codes)}). `droidcall validate` lists them."
        )
    return valid


def corrected_records(source: Source, catalog: Catalog) -> Iterator[tuple[int, str, str, Record]]:
    """Like `Source.records`, for a command that takes rows as they stand.

    A row that a correction mends comes in the config `cleaned`. One that it drops has that error.
    """
    matches = []
    for number, file, split, record in source.records():
        if source.corrections:
            examined = examine(record, split, catalog, source.corrections)
            matches += examined.matches(record)
            record = _as_corrected(record, examined, file)
        yield number, file, split, record
    if source.corrections:
        source.corrections.require_used(matches)


def _as_corrected(record: Record, examined: Examined, file: str) -> Record:
    if examined.is_dropped:
        error = RowError("dropped", examined.problems[0].message)
        return Record(record.line, record.data, error=error)
    if not examined.uncorrected:
        return record
    conversation, row = examined.valid(), unwrap_raw(record.value)
    (mended,) = cleaned.build(conversation, Context())
    other_keys = {key: value for key, value in row.items() if key in conversation.left_out}
    return record_from_value(file, record.line, other_keys | mended)


def _train_row(examined: Examined, source: Source) -> Conversation | None:
    """The conversation, if it is a valid train row that the source's choice of functions keeps."""
    conversation = examined.conversation
    if conversation is None or conversation.split != "train" or examined.error:
        return None
    if source.functions and not source.functions.keeps_row(conversation):
        return None
    return conversation


def rank(conversation: Conversation, file: str, line: int, seed: int) -> bytes:
    """A row's place in a seeded order. --max-rows keeps the train rows that rank lowest."""
    return conversation.seed_for(seed, "cap") + digest([file, line])  # copies differ by place


def highest_rank(source: Source, catalog: Catalog, max_rows: int, seed: int) -> bytes | None:
    """The rank of the last train row that `max_rows` lets in. This reads the source once."""

    def ranks() -> Iterator[bytes]:
        for _, file, split, record in source.records():
            examined = examine(record, split, catalog, source.corrections)
            if conversation := _train_row(examined, source):
                yield rank(conversation, file, record.line, seed)

    return max(nsmallest(max_rows, ranks()), default=None)


def sampled_rows(source: Source, config: Config, context: Context) -> Iterator[Conversation]:
    """Train rows and their twins, for a config's `survey`. No held-out row can leak through it."""
    records = ((record, chunk.split) for chunk in source.chunks() for record in chunk.records())
    # The sample goes by a hash, because a source may be sorted.
    for record, split in nsmallest(
        _SURVEYED_RECORDS, records, key=lambda pair: crc32(pair[0].data)
    ):
        examined = examine(record, split, context.catalog, source.corrections)
        if conversation := _train_row(examined, source):
            with suppress(RowError):
                conversation, twins = with_twins(conversation, config, context)
                yield from (conversation, *twins.values())
