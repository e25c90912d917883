"""`droidcall dedupe`: keep the first of similar rows that have the same label."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field
from itertools import count
from pathlib import Path
from typing import Annotated, NamedTuple

from droidcall.audit.similarity import Similarity
from droidcall.core.conversation import DECLINE, Call, Conversation, Turn, has_failed
from droidcall.core.english.replies import kind_of
from droidcall.core.errors import DroidCallError, Problem, RowError
from droidcall.core.files import json_line, output_file, rejected_path
from droidcall.core.jsontext import Object, digest, loads
from droidcall.core.options import Option, Overwrite, command
from droidcall.core.reports import Report
from droidcall.dataset.rows import collector_paused, corrected_records
from droidcall.dataset.tally import Reject, check_row_output, first_of, rejects_beside
from droidcall.generation.options import SimilarityOptions
from droidcall.reading.catalog import Catalog, catalog_for
from droidcall.reading.conversations import pattern_of, read_record
from droidcall.reading.files.records import Record, split_of_file, split_of_row
from droidcall.reading.files.sheets import MORE
from droidcall.reading.options import OneSource, SourceOptions
from droidcall.reading.shapes import unwrap_raw
from droidcall.reading.source import Source, keep_origin


class Entry(NamedTuple):
    """What `dedupe` and `split` need to know of one row."""

    number: int  # from 0, over all the sources
    request: str
    split: str
    functions: frozenset[str]
    patterns: tuple[str, ...]  # those that `generate --patterns` drew it from
    label: bytes  # a hash of what its replies teach


@dataclass
class Requests:
    """The requests of some sources. To save memory, the rows are read again to be written."""

    catalogs: list[tuple[Source, Catalog]]  # each source, with its functions
    entries: list[Entry] = field(default_factory=list)
    unreadable: list[Reject] = field(default_factory=list)

    def records(self) -> Iterator[tuple[int, str, str, Record, Catalog]]:
        """Read the rows again, numbered over all the sources."""
        numbers = count()
        for source, catalog in self.catalogs:
            for _, file, split, record in corrected_records(source, catalog):
                yield next(numbers), file, split, record, catalog


def read_requests(sources: Sequence[Source], catalog_name: str | Path | None) -> Requests:
    """Read every row's request. It fails if no row can be read."""
    requests = Requests([(source, catalog_for(source, catalog_name)) for source in sources])
    for number, file, split, record, catalog in requests.records():
        try:
            conversation = read_record(record, split, catalog)
        except RowError as error:
            requests.unreadable.append(Reject.of(file, number, record, error))
            continue
        pattern_ids = pattern_of(record, conversation)
        entry = Entry(
            number,
            conversation.request,
            conversation.split,
            functions=frozenset(call.name for call in conversation.calls),
            patterns=tuple(pattern_ids.split("+")) if pattern_ids else (),
            label=_label(conversation, unwrap_raw(record.value)),
        )
        requests.entries.append(entry)
    if not requests.entries:
        cause = f"{sources[0].name} has no row that can be read."
        raise DroidCallError(cause + first_of(requests.unreadable))
    return requests


def _label(conversation: Conversation, row: Object) -> bytes:
    """A hash of what the replies teach. Two rows are duplicates only if it is the same."""
    replies = [_reply_key(turn) for turn in conversation.turns if turn.role == "assistant"]
    return digest([replies, _possible_arguments(conversation, row)])[:12]


def _reply_key(reply: Turn) -> list[object]:
    """Its calls in any order, finished or not, and its words unless their sense is known."""
    kind = kind_of(reply)
    is_sense_known = reply.calls or reply.as_said or kind == DECLINE
    calls = sorted(map(_call_key, reply.calls or reply.as_said))
    return [kind, calls, sorted(reply.asks), "" if is_sense_known else reply.text]


def _possible_arguments(conversation: Conversation, row: Object) -> list[Object]:
    """The columns that were left out, if they may be the arguments of an unknown function."""
    unknown = [call for call in conversation.calls if not conversation.tool(call.name)]
    if not any(conversation.shape == "sheet" or not call.arguments for call in unknown):
        return []
    lines = [row, *row[MORE]] if conversation.shape == "sheet" else [row]
    return [
        {key: line[key] for key in sorted(conversation.left_out & line.keys())} for line in lines
    ]


def _call_key(call: Call) -> str:
    is_failure = has_failed(call.result or "") is True
    return json.dumps([call.name, call.arguments, is_failure], sort_keys=True)


def line_in_split(record: Record, split: str, file_split: str) -> bytes:
    """The row's own bytes, with a `split` key added only if it would be read into another split."""
    if split_of_row(record.value, file_split) == split:
        return record.data + b"\n"
    return json_line({**loads(record.data), "split": split})


@dataclass(frozen=True)
class DedupeOptions(SourceOptions, SimilarityOptions):
    """The arguments of `dedupe`."""

    source: OneSource
    out: Annotated[str | Path, Option("The JSONL file to write.", "FILE")]
    _: KW_ONLY
    ignore_labels: Annotated[
        bool, Option("Drop a similar row even if its calls or its kind of reply differ.")
    ] = False
    overwrite: Overwrite = False


@command(DedupeOptions)
def dedupe(options: DedupeOptions) -> Report:
    """Copy a source without the rows that are like an earlier one, and return the counts.

    Example:
        >>> dedupe("sample", "distinct.jsonl")
        80 read, 80 kept, 0 similar, 0 unreadable
    """
    out, source = Path(options.out), options.open(options.source)
    check_row_output(out, options.overwrite)
    with collector_paused():
        requests = read_requests([source], options.catalog)
        similar = _find_similar(requests.entries, options)
        kept = {row.number: row.split for row in requests.entries if row.number not in similar}
        unreadable = {reject.row: reject for reject in requests.unreadable}
        with output_file(out) as file, rejects_beside(out) as rejects:
            for number, file_name, _, record, _ in requests.records():
                if number in kept:
                    file.write(line_in_split(record, kept[number], split_of_file(out.name)))
                elif number in similar:
                    rejects.add(Reject.of(file_name, number, record, similar[number]))
                else:
                    rejects.add(unreadable[number])
    keep_origin(out, source.origin, source.folder)

    counts = {"kept": len(kept), "similar": len(similar), "unreadable": 0}
    counts |= Counter(
        "dropped" if row.code == "dropped" else "unreadable" for row in unreadable.values()
    )
    summary = ", ".join(f"{rows:,} {outcome}" for outcome, rows in counts.items())
    lines = [f"{sum(counts.values()):,} read, {summary}"]
    if (similar or unreadable) and str(options.out) != "-":
        lines.append(f"The rows left out are in {rejected_path(out)}.")
    return Report(counts, lines)


def _find_similar(entries: list[Entry], options: DedupeOptions) -> dict[int, Problem]:
    """The rows that are like an earlier one with the same label, by their numbers."""
    by_label: defaultdict[bytes, dict[int, str]] = defaultdict(dict)
    for entry in entries:
        by_label[b"" if options.ignore_labels else entry.label][entry.number] = entry.request
    tokenize = options.load_tokenize()
    similar = {}
    for requests in by_label.values():
        if len(requests) == 1:
            continue
        similarity = Similarity(options.threshold, tokenize)
        for number, other, score in similarity.near_duplicates(requests):
            similar[number] = Problem("similar", f"It is like row {other} (ROUGE-L {score:.2f}).")
    return similar
