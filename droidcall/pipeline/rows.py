"""A source's valid conversations in memory, for the commands that need them all at once."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from droidcall.conversation.model import Conversation
from droidcall.pipeline.batch import Reject
from droidcall.pipeline.tally import describe_each
from droidcall.sources.catalog import Catalog, catalog_for
from droidcall.sources.opening import open_source
from droidcall.sources.reading import read_record
from droidcall.sources.source import Source
from droidcall.support.errors import DroidCallError, RowError
from droidcall.support.progress import say
from droidcall.validators.checks import check_conversation


class Row(NamedTuple):
    number: int  # from 0, over the whole source
    conversation: Conversation


@dataclass
class ValidRows:
    source: Source
    catalog: Catalog
    rows: list[Row] = field(default_factory=list)
    rejects: list[Reject] = field(default_factory=list)

    def of_split(self, split: str) -> list[Row]:
        return [row for row in self.rows if row.conversation.split == split]


def read_valid(
    source: Any, catalog: str | Path | None = None, from_config: str | None = None
) -> ValidRows:
    """Read, repair and validate. Says how many rows were set aside, and fails if all were."""
    opened = open_source(source, from_config)
    found = ValidRows(opened, catalog_for(opened, catalog))
    for number, file, split, record in opened.records():
        try:
            conversation = read_record(record, split, found.catalog)
            for problem in check_conversation(conversation):
                if problem.severity == "error":
                    raise RowError(problem.code, problem.message)
            found.rows.append(Row(number, conversation))
        except RowError as error:
            reject = Reject(file, record.line, number, [], error.code, error.message, record.text)
            found.rejects.append(reject)
    if not found.rows:
        first = f" The first: {found.rejects[0]}" if found.rejects else ""
        raise DroidCallError(f"{opened.name} has no good row.{first}")
    if found.rejects:
        reasons = describe_each(Counter(reject.code for reject in found.rejects))
        say(
            f"warning: {len(found.rejects):,} rows of {opened.name} are set aside ({reasons}). "
            "`droidcall validate` lists them."
        )
    return found
