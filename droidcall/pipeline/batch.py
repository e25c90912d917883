"""The one way through: read, repair, validate, build. A pure function of a chunk and a job."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from droidcall.builders import chat
from droidcall.builders.configs import CONFIGS, config_named
from droidcall.builders.negatives import negative_for
from droidcall.builders.options import Context, Options
from droidcall.conversation.model import Conversation
from droidcall.conversation.problems import Problem
from droidcall.pipeline.tally import Kind, Tally
from droidcall.sources.catalog import Catalog
from droidcall.sources.chunks import Chunk
from droidcall.sources.reading import read_record
from droidcall.sources.records import Record
from droidcall.sources.shapes import unwrap_raw
from droidcall.sources.splits import SPLITS, split_of_row
from droidcall.support.errors import DroidCallError, RowError
from droidcall.support.jsontext import Object, digest
from droidcall.validators.checks import check_conversation

_GROUP = 32


@dataclass(frozen=True)
class Job:
    configs: tuple[str, ...]
    options: Options = field(default_factory=Options)
    catalog: Catalog = field(default_factory=Catalog)
    splits: tuple[str, ...] = SPLITS
    on_error: str = "skip"  # or "raise", or "keep" to build rows that fail validation
    as_arrow: bool = False

    def __post_init__(self) -> None:
        for name in self.configs:
            config_named(name)
        if self.on_error not in ("skip", "raise", "keep"):
            raise DroidCallError(f'on_error is {self.on_error!r}. Use "skip", "raise" or "keep".')


@dataclass
class Output:
    """The rows of one config and split, with the identity and number of each one's source row."""

    rows: Any = field(default_factory=list)  # dicts, or a RecordBatch for a job `as_arrow`
    identities: list[str] = field(default_factory=list)
    positions: list[int] = field(default_factory=list)


@dataclass
class Reject:
    file: str
    line: int
    row: int
    configs: list[str]
    code: str
    message: str
    text: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: row {self.row}: {self.code}: {self.message}"


@dataclass
class Batch:
    """Row numbers count within the chunk, until `convert` makes them the source's."""

    size: int = 0
    outputs: dict[tuple[str, str], Output] = field(default_factory=dict)
    rejects: list[Reject] = field(default_factory=list)
    tally: Tally = field(default_factory=Tally)


def convert_chunk(chunk: Chunk, job: Job) -> Batch:
    converter = _Converter(chunk, job)
    records = chunk.records(keep_tools_encoded=True)
    # Each stage takes a few rows before the next begins, which keeps its code in the CPU's cache.
    while group := list(islice(records, _GROUP)):
        read = [converter.read(record) for record in group]
        problems = [check_conversation(c) if isinstance(c, Conversation) else [c] for c in read]
        for record, each, found in zip(group, read, problems, strict=True):
            converter.add(record, each if isinstance(each, Conversation) else None, found)
    return converter.finish()


class _Converter:
    def __init__(self, chunk: Chunk, job: Job) -> None:
        self.chunk, self.job = chunk, job
        self.context = Context(job.options, job.catalog)
        self.batch = Batch()
        self.tally = self.batch.tally
        self.built = [name for name in job.configs if CONFIGS[name].build]
        # Rows fall into few kinds, so they are counted by kind and spread over the tables once.
        self.kinds: Counter[Kind] = Counter()

    def read(self, record: Record) -> Conversation | Problem:
        try:
            return read_record(record, self.chunk.split, self.job.catalog)
        except RowError as error:
            return Problem(error.code, error.message)

    def add(
        self, record: Record, conversation: Conversation | None, problems: list[Problem]
    ) -> None:
        split = conversation.split if conversation else self._split_of(record)
        errors = [problem for problem in problems if problem.severity == "error"]
        if conversation:
            names = tuple([call.name for call in conversation.calls])
            repairs = frozenset(conversation.repairs)
            self.kinds[split, not errors, len(conversation.tools), names, repairs] += 1
        # A broken line's split is unknown, so it is reported whichever split is asked for.
        if split in self.job.splits or record.error:
            self.tally.read += 1
            self.context.warnings = [problem for problem in problems if problem not in errors]
            self._write(record, conversation, split, errors)
            if self.context.warnings:
                self.tally.warnings.update({problem.code for problem in self.context.warnings})
        else:
            self.tally.other_splits += 1
        self.batch.size += 1

    def _split_of(self, record: Record) -> str:
        try:
            return split_of_row(record.value, self.chunk.split)
        except RowError:
            return "test"  # whatever it is, it must not be trained on

    def _write(
        self, record: Record, conversation: Conversation | None, split: str, errors: list[Problem]
    ) -> None:
        identity = conversation.identity if conversation else digest(record.value)[:8].hex()
        refused: dict[Problem, list[str]] = {}
        if "raw" in self.job.configs:
            try:
                self._emit("raw", split, identity, [_raw_row(record, split)])
            except RowError as error:
                refused[Problem(error.code, error.message)] = ["raw"]
        if conversation is None or (errors and self.job.on_error != "keep"):
            if self.built:
                refused.setdefault(_merged(errors), []).extend(self.built)
        else:
            if errors:
                self.context.warnings += errors
            wants_negative = self.job.options.negatives and not errors
            negative = negative_for(conversation, self.context) if wants_negative else None
            for name in self.built:
                try:
                    self._build(name, conversation, negative, identity)
                except RowError as error:
                    refused.setdefault(Problem(error.code, error.message), []).append(name)
        for problem, configs in refused.items():
            place = (self.chunk.name, record.line, self.batch.size)
            reject = Reject(*place, configs, problem.code, problem.message, record.text)
            self.batch.rejects.append(reject)
            self.tally.set_aside.update((name, problem.code) for name in configs)

    def _build(
        self, name: str, conversation: Conversation, negative: Conversation | None, identity: str
    ) -> None:
        self._emit(name, conversation.split, identity, self._rows(name, conversation))
        if negative:
            try:
                rows = self._rows(name, negative)
            except RowError:
                return  # a distractor that this config can't write; the row itself is in
            twin = ".".join(f"not-{half}" for half in identity.split("."))
            self._emit(name, "train", twin, rows, is_negative=True)

    def _rows(self, name: str, conversation: Conversation) -> list[Object]:
        build = CONFIGS[name].build
        assert build is not None
        rows = build(conversation, self.context)
        if not rows:
            raise RowError("not-representable", "The row has no reply. Add one.")
        if name == "chat" and self.job.as_arrow:
            self.context.warnings += chat.check_json_columns(rows[0])
        return rows

    def _emit(
        self, name: str, split: str, identity: str, rows: list[Object], is_negative: bool = False
    ) -> None:
        output = self.batch.outputs.get((name, split))
        if output is None:
            output = self.batch.outputs[name, split] = Output()
        output.rows += rows
        output.identities += [identity] * len(rows)
        output.positions += [self.batch.size] * len(rows)
        (self.tally.negatives if is_negative else self.tally.kept)[name] += 1

    def finish(self) -> Batch:
        for (name, split), output in self.batch.outputs.items():
            self.tally.written[name, split] = len(output.rows)
            if self.job.as_arrow:
                from droidcall.pipeline.arrow import to_batch

                output.rows = to_batch(name, output.rows)
        for kind, rows in self.kinds.items():
            self.tally.count(kind, rows, is_wanted=kind[0] in self.job.splits)
        return self.batch


def _raw_row(record: Record, split: str) -> Object:
    if record.error:
        raise record.error
    is_raw = unwrap_raw(record.value) is not record.value
    return {"record": record.value["record"] if is_raw else record.text, "split": split}


def _merged(errors: list[Problem]) -> Problem:
    """A row is set aside under its first error's code, and the message tells the others."""
    others = [f"Also {problem.code}: {problem.message}" for problem in errors[1:5]]
    return Problem(errors[0].code, " ".join([errors[0].message, *others]))
