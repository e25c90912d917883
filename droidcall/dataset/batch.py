"""Convert one chunk of rows. The result depends only on the chunk and the job."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import islice
from typing import Any

from droidcall.builders.configs import config_named, outside_configs, raw, require_messages
from droidcall.builders.options import TWINS, Context, RowSettings
from droidcall.builders.turns import refuse_before, refuse_masked
from droidcall.builders.twins import BY_OPTION, with_twins
from droidcall.core.conversation import Conversation
from droidcall.core.errors import Problem, RowError
from droidcall.core.jsontext import Object, digest
from droidcall.core.tokenizers import load_tokenizer
from droidcall.dataset import columns
from droidcall.dataset.rows import collector_paused, rank, sampled_rows
from droidcall.dataset.tally import Reject, RowKind, Tally
from droidcall.reading.catalog import Catalog
from droidcall.reading.conversations import pattern_of, split_of_record
from droidcall.reading.corrections import Corrections
from droidcall.reading.files.chunks import Chunk
from droidcall.reading.files.records import SPLITS, Record
from droidcall.reading.shapes import outside_shapes
from droidcall.reading.source import FunctionFilter, Source
from droidcall.validators.rows import Examined, examine

_GROUP_ROWS = 32
_tokenizer = cache(load_tokenizer)


@dataclass(frozen=True)
class Job:
    """What to build from each row, and what to do with a bad one."""

    configs: tuple[str, ...]
    options: RowSettings = field(default_factory=RowSettings)
    catalog: Catalog = field(default_factory=Catalog)
    splits: tuple[str, ...] = SPLITS
    on_error: str = "skip"  # or "raise", or "keep" to build rows that fail validation
    as_arrow: bool = False
    columns: tuple[str, ...] = ()  # added to each config's own
    keeps_pattern: bool = False  # a row that has a `pattern` keeps it, for `split`
    source: str = ""  # the value of the column `source`
    corrections: Corrections | None = None
    highest_rank: bytes | None = None  # train rows that rank above this are over the cap
    functions: FunctionFilter | None = None
    survey: Any = None  # the result of a config's `survey`
    counts_lengths: bool = False
    tokenizer: str | None = None  # the unit of the lengths; without one, they are in characters

    def __post_init__(self) -> None:
        outside_configs()  # a broken plug-in warns now, and not in each worker
        outside_shapes()
        for name in self.configs:
            config_named(name)
        require_messages(self.options.reply_config or "chat")
        columns.check_names(self.columns, self.configs)

    def of(self, source: Source) -> "Job":
        """The job with what it needs to know of its source."""
        survey, context = None, Context(self.options, self.catalog)
        for config in map(config_named, self.configs):
            if config.survey:
                survey = config.survey(sampled_rows(source, config, context), context)
        return replace(
            self,
            source=source.name,
            corrections=source.corrections,
            functions=source.functions,
            survey=survey,
        )


@dataclass
class Output:
    """The rows of one config and split, with the identity and number of each one's source row."""

    rows: Any = field(default_factory=list)  # dicts, or a RecordBatch for a job `as_arrow`
    identities: list[str] = field(default_factory=list)
    positions: list[int] = field(default_factory=list)


@dataclass
class Batch:
    """One chunk's rows, rejects and counts. `convert` turns its row numbers into the source's."""

    size: int = 0
    outputs: dict[tuple[str, str], Output] = field(default_factory=dict)
    rejects: list[Reject] = field(default_factory=list)
    tally: Tally = field(default_factory=Tally)


@collector_paused()
def convert_chunk(chunk: Chunk, job: Job) -> Batch:
    """Read, repair, validate and build the rows of one chunk."""
    converter = _Converter(chunk, job)
    records = chunk.records(keep_tools_encoded=not job.columns)
    # Each stage takes a few rows before the next begins, which keeps its code in the CPU's cache.
    while group := list(islice(records, _GROUP_ROWS)):
        checked = [examine(record, chunk.split, job.catalog, job.corrections) for record in group]
        for record, examined in zip(group, checked, strict=True):
            converter.add(record, examined)
    return converter.finish()


class _Converter:
    """Fills one batch, a record at a time. `batch.size` is the number of the current one."""

    def __init__(self, chunk: Chunk, job: Job) -> None:
        self.chunk, self.job = chunk, job
        self.context = Context(job.options, job.catalog, survey=job.survey)
        self.batch = Batch()
        self.tally = self.batch.tally
        self.copied_configs = [name for name in job.configs if not config_named(name).build]
        self.built_configs = [name for name in job.configs if config_named(name).build]
        self.wants_twins = any(getattr(job.options, name) for name in TWINS)
        self.added_values: Object = {}  # the current record's, for the job's added columns
        # Rows fall into few kinds, so they are counted by kind and spread over the tables once.
        self.kinds: Counter[RowKind] = Counter()

    def add(self, record: Record, examined: Examined) -> None:
        """Count one record, and write it or set it aside, unless the job leaves it out."""
        conversation = examined.conversation
        split = conversation.split if conversation else split_of_record(record, self.chunk.split)
        if conversation is None or self._admit(record, examined, conversation):
            # A broken line's split is unknown, so it is reported whichever split is asked for.
            if split in self.job.splits or record.error:
                self._write(record, examined, split)
            else:
                self.tally.other_splits += 1
        self.batch.size += 1

    def _admit(self, record: Record, examined: Examined, conversation: Conversation) -> bool:
        """Count a row, and say whether the job's choice of functions and its cap let it in."""
        functions, is_valid = self.job.functions, not examined.error
        is_admitted = False
        if functions and not functions.keeps_row(conversation):
            self.tally.filtered += 1
        elif is_valid and self._is_over_cap(record, conversation):
            self.tally.over_cap += 1
        else:
            is_admitted = True
        if functions:
            conversation.tools = [tool for tool in conversation.tools if functions.keeps(tool.name)]
        self.kinds[_kind(conversation, is_kept=is_admitted and is_valid)] += 1
        if examined.correction:
            self.tally.corrected.update(examined.matches(record))
            if examined.uncorrected:  # the published counts are those before any correction
                self.tally.count_seen(_kind(examined.uncorrected), 1)
                self.tally.count_seen(_kind(conversation), -1)
        return is_admitted

    def _is_over_cap(self, record: Record, conversation: Conversation) -> bool:
        job = self.job
        if job.highest_rank is None or conversation.split != "train" or "train" not in job.splits:
            return False
        return rank(conversation, self.chunk.name, record.line, job.options.seed) > job.highest_rank

    def _write(self, record: Record, examined: Examined, split: str) -> None:
        """Add a record's rows to each config, or a reject for the configs that can't take it."""
        self.tally.read += 1
        self.context.warnings = [
            problem for problem in examined.problems if problem.severity == "warning"
        ]
        conversation, fault = examined.conversation, examined.error
        identity = conversation.identity if conversation else digest(record.value)[:8].hex()
        row_id = examined.uncorrected.identity if examined.uncorrected else identity
        self.added_values = {}
        if self.job.columns:
            self._read_added_values(record, row_id, split)
        if self.job.keeps_pattern and conversation and (ids := pattern_of(record, conversation)):
            self.added_values.setdefault("pattern", ids)
            conversation.left_out.remove("pattern")

        refusals: dict[Problem, list[str]] = {}  # the configs that each problem keeps the row from
        for name in self.copied_configs:
            try:
                self._emit(name, split, row_id, [raw.row_of(record, split)])
            except RowError as error:
                refusals.setdefault(Problem(error.code, error.message), []).append(name)
        keeps_invalid = self.job.on_error == "keep" and not examined.is_dropped
        if conversation and (keeps_invalid or not fault):
            if fault:  # the row is kept, so its errors count as warnings
                self.context.warnings = examined.problems
            self._build(conversation, refusals, adds_twins=self.wants_twins and not fault)
        elif fault and self.built_configs:
            refusals.setdefault(fault, []).extend(self.built_configs)

        for problem, configs in refusals.items():
            reject = Reject.of(self.chunk.name, self.batch.size, record, problem, configs)
            self.batch.rejects.append(reject)
            self.tally.set_aside.update((name, problem.code) for name in configs)
        if self.context.warnings:
            self.tally.warnings.update({problem.code for problem in self.context.warnings})

    def _read_added_values(self, record: Record, row_id: str, split: str) -> None:
        twin = columns.value_in(record.value, "twin") or ""  # a row of an earlier build may be one
        computed = {"row_id": row_id, "source": self.job.source, "split": split, "twin": twin}
        for name in self.job.columns:
            value = computed[name] if name in computed else columns.value_in(record.value, name)
            self.added_values[name] = value
            if value is not None:
                self.tally.carried[name] += 1

    def _build(
        self, conversation: Conversation, refusals: dict[Problem, list[str]], adds_twins: bool
    ) -> None:
        if conversation.left_out and self.built_configs:
            self.tally.left_out.update(conversation.left_out - columns.kept_keys(self.job.columns))
        identity = conversation.identity + _source_text_hash(conversation)
        for name in self.built_configs:
            try:
                row = conversation
                twins: dict[str, Conversation] = {}
                if adds_twins:
                    row, twins = with_twins(conversation, config_named(name), self.context)
                self._emit(name, conversation.split, identity, self._rows(name, row))
                self._add_twins(name, conversation, twins)
            except RowError as error:
                refusals.setdefault(Problem(error.code, error.message), []).append(name)

    def _add_twins(
        self, name: str, conversation: Conversation, twins: dict[str, Conversation]
    ) -> None:
        for kind, twin in twins.items():
            # A twin that this config can't write is simply not added. The row itself is in.
            with suppress(RowError):
                halves = conversation.identity.split(".")
                identity = ".".join(f"{BY_OPTION[kind].mark}-{half}" for half in halves)
                self._emit(name, "train", identity, self._rows(name, twin), twin_kind=kind)

    def _rows(self, name: str, conversation: Conversation) -> list[Object]:
        config = config_named(name)
        assert config.build is not None
        if not config.marks_turns:
            refuse_masked(conversation)
        if not config.keeps_before:
            refuse_before(conversation)
        rows = config.build(conversation, self.context)
        if not rows:
            hint = "Has it a reply?"
            if config.ends_at_a_reply:
                hint = "It needs a reply that the scorer can judge."
            raise RowError("not-representable", f"`{name}` makes nothing of it. {hint}")
        if self.job.as_arrow and config.check_arrow:
            self.context.warnings += config.check_arrow(rows[0])
        return rows

    def _emit(
        self, name: str, split: str, identity: str, rows: list[Object], twin_kind: str = ""
    ) -> None:
        output = self.batch.outputs.get((name, split))
        if output is None:
            output = self.batch.outputs[name, split] = Output()
        added = self.added_values
        if twin_kind and "twin" in added:
            added = added | {"twin": twin_kind}
        output.rows += [row | added for row in rows] if added else rows
        output.identities += [identity] * len(rows)
        output.positions += [self.batch.size] * len(rows)
        if twin_kind:
            self.tally.twins[name, twin_kind] += 1
        else:
            self.tally.kept[name] += 1

    def _lengths(self, name: str, rows: list[Object]) -> list[int]:
        config_columns = config_named(name).columns
        if not self.job.tokenizer:
            return [sum(map(len, columns.texts_of(row, config_columns))) for row in rows]
        texts = ["\n".join(columns.texts_of(row, config_columns)) for row in rows]
        encoded = _tokenizer(self.job.tokenizer)(texts, add_special_tokens=False, verbose=False)
        return list(map(len, encoded["input_ids"]))

    def finish(self) -> Batch:
        """The batch, with its counts complete and its rows in the form that the job asks for."""
        for (name, split), output in self.batch.outputs.items():
            self.tally.written[name, split] = len(output.rows)
            if self.job.counts_lengths and name in self.built_configs:
                lengths = self._lengths(name, output.rows)
                self.tally.lengths.update((name, length) for length in lengths)
            if self.job.as_arrow:
                output.rows = columns.to_batch(name, output.rows, self.job.columns)
        for kind, rows in self.kinds.items():
            self.tally.count_seen(kind, rows)
            if kind.is_kept and kind.split in self.job.splits:
                self.tally.count_kept(kind, rows)
        return self.batch


def _kind(conversation: Conversation, is_kept: bool = False) -> RowKind:
    called = tuple([call.name for call in conversation.calls])
    repairs = frozenset(conversation.repairs)
    return RowKind(conversation.split, is_kept, len(conversation.tools), called, repairs)


def _source_text_hash(conversation: Conversation) -> str:
    """A hash of the source's own replies and results, by which `diff` tells them from synthetic."""
    texts: list[str] = []
    for turn in conversation.turns:
        if turn.role != "user":
            results = [call.result for call in turn.calls]
            texts += filter(None, [turn.text, turn.reasoning, *results])
    return f"~{digest(texts)[:6].hex()}" if texts else ""
