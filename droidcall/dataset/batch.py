"""Convert one chunk of rows. The result depends only on the chunk and the job."""

from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import msgspec

from droidcall.builders.config import Config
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
    has_published_counts: bool = False
    counts_lengths: bool = False  # of rows `as_arrow`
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
            has_published_counts=bool(source.expected),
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
    outputs: dict[tuple[str, str], Output] = field(default_factory=lambda: defaultdict(Output))
    rejects: list[Reject] = field(default_factory=list)
    tally: Tally = field(default_factory=Tally)


@collector_paused()
def convert_chunk(chunk: Chunk, job: Job) -> Batch:
    """Read, repair, validate and build the rows of one chunk."""
    converter = _Converter(chunk, job)
    # Each stage takes all rows before the next begins, which keeps its code in the CPU's cache.
    records = list(chunk.records())
    checked = [examine(record, chunk.split, job.catalog, job.corrections) for record in records]
    rows = list(filter(None, map(converter.take, records, checked)))
    for name in converter.built_configs:
        converter.build(name, rows)
    converter.account(rows)
    return converter.finish()


class _Row(msgspec.Struct):
    """A source's row on its way through the configs."""

    record: Record
    position: int  # in its chunk
    split: str
    context: Context
    identity: str = ""
    conversation: Conversation | None = None  # None: no config may build it
    gets_twins: bool = False
    added_values: Object = {}  # for the job's added columns
    refusals: dict[Problem, list[str]] = {}  # the configs that each problem keeps the row from

    def refuse(self, cause: Problem | RowError, *configs: str) -> None:
        """Set the row aside in these configs."""
        self.refusals.setdefault(Problem(cause.code, cause.message), []).extend(configs)


class _Converter:
    """Fills one batch. `batch.size` counts the records that it has taken."""

    def __init__(self, chunk: Chunk, job: Job) -> None:
        self.chunk, self.job = chunk, job
        self.batch = Batch()
        self.tally = self.batch.tally
        self.copied_configs = [name for name in job.configs if not config_named(name).build]
        self.built_configs = [name for name in job.configs if config_named(name).build]
        self.wants_twins = any(getattr(job.options, name) for name in TWINS)
        # Rows fall into few kinds, so they are counted by kind and spread over the tables once.
        self.kinds: list[RowKind] = []

    def take(self, record: Record, examined: Examined) -> _Row | None:
        """Count one record, and return it as a row, unless the job leaves it out."""
        self.batch.size += 1
        job, conversation, fault = self.job, examined.conversation, examined.error
        split = conversation.split if conversation else split_of_record(record, self.chunk.split)
        if conversation and not self._admit(record, examined, conversation, not fault):
            return None
        # A broken line's split is unknown, so it is reported whichever split is asked for.
        if split not in job.splits and not record.error:
            self.tally.other_splits += 1
            return None
        self.tally.read += 1
        context = Context(job.options, job.catalog, survey=job.survey)
        row = _Row(record, self.batch.size - 1, split, context)
        if examined.problems:
            problems = examined.problems
            context.warnings = [problem for problem in problems if problem.severity == "warning"]
        if job.columns or job.keeps_pattern or self.copied_configs:
            self._copy(row, examined)
        if conversation and (not fault or (job.on_error == "keep" and not examined.is_dropped)):
            if fault:  # the row is kept, so its errors count as warnings
                context.warnings = examined.problems
            if conversation.left_out and self.built_configs:
                self.tally.left_out.update(conversation.left_out - columns.kept_keys(job.columns))
            row.conversation, row.gets_twins = conversation, self.wants_twins and not fault
            row.identity = conversation.identity + _source_text_hash(conversation)
            if len(self.built_configs) > 1:  # a lone config has none to share its steps with
                context.shared = {}
        elif fault and self.built_configs:
            row.refuse(fault, *self.built_configs)
        return row

    def _admit(
        self, record: Record, examined: Examined, conversation: Conversation, is_valid: bool
    ) -> bool:
        """Count a row, and say whether the job's choice of functions and its cap let it in."""
        functions = self.job.functions
        is_admitted = False
        if functions and not functions.keeps_row(conversation):
            self.tally.filtered += 1
        elif is_valid and self._is_over_cap(record, conversation):
            self.tally.over_cap += 1
        else:
            is_admitted = True
        if functions:
            conversation.tools = [tool for tool in conversation.tools if functions.keeps(tool.name)]
        self.kinds.append(_kind(conversation, is_admitted and is_valid))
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

    def _copy(self, row: _Row, examined: Examined) -> None:
        """Take what is copied from the record: the added columns, and the configs like `raw`."""
        record, conversation = row.record, examined.conversation
        original = examined.uncorrected or conversation
        row.identity = original.identity if original else digest(record.value)[:8].hex()
        for name in self.job.columns:
            row.added_values[name] = value = self._added_value(row, name)
            if value is not None:
                self.tally.carried[name] += 1
        if self.job.keeps_pattern and conversation and (ids := pattern_of(record, conversation)):
            row.added_values.setdefault("pattern", ids)
            conversation.left_out.remove("pattern")
        for name in self.copied_configs:
            try:
                self._emit(name, row, [raw.row_of(record, row.split)])
            except RowError as error:
                row.refuse(error, name)

    def _added_value(self, row: _Row, name: str) -> Any:
        computed = {"row_id": row.identity, "source": self.job.source, "split": row.split}
        value = computed.get(name) or columns.value_in(row.record.value, name)
        # `twin` is "" for an ordinary row. A row of an earlier build keeps its own value.
        return (value or "") if name == "twin" else value

    def build(self, name: str, rows: list[_Row]) -> None:
        """Add the rows and their twins to one config, or note why it can't take one."""
        config = config_named(name)
        for row in rows:
            if not (conversation := row.conversation):
                continue
            try:
                twins: dict[str, Conversation] = {}
                if row.gets_twins:
                    conversation, twins = with_twins(conversation, config, row.context)
                self._emit(name, row, self._built(name, config, conversation, row.context))
            except RowError as error:
                row.refuse(error, name)
                continue
            for kind, twin in twins.items():
                # A twin that this config can't write is simply not added. The row itself is in.
                with suppress(RowError):
                    self._emit(name, row, self._built(name, config, twin, row.context), kind)

    def _built(
        self, name: str, config: Config, conversation: Conversation, context: Context
    ) -> list[Object]:
        assert config.build is not None
        if not config.marks_turns:
            refuse_masked(conversation)
        if not config.keeps_before:
            refuse_before(conversation)
        rows = config.build(conversation, context)
        if not rows:
            hint = "Has it a reply?"
            if config.ends_at_a_reply:
                hint = "It needs a reply that the scorer can judge."
            raise RowError("not-representable", f"`{name}` makes nothing of it. {hint}")
        if config.check_arrow and self.job.as_arrow:
            context.warnings += config.check_arrow(rows[0])
        return rows

    def _emit(self, name: str, source_row: _Row, rows: list[Object], twin_kind: str = "") -> None:
        identity, added = source_row.identity, source_row.added_values
        if twin_kind:
            assert source_row.conversation is not None
            halves = source_row.conversation.identity.split(".")
            identity = ".".join(f"{BY_OPTION[twin_kind].mark}-{half}" for half in halves)
            added = added | {"twin": twin_kind} if "twin" in added else added
            self.tally.twins[name, twin_kind] += 1
        else:
            self.tally.kept[name] += 1
        output = self.batch.outputs[name, source_row.split]
        for row in rows:
            output.rows.append(row | added if added else row)
            output.identities.append(identity)
            output.positions.append(source_row.position)

    def account(self, rows: list[_Row]) -> None:
        """Count the rows' warnings, and make a reject for each cause that set one aside."""
        for row in rows:
            for problem, configs in row.refusals.items():
                reject = Reject.of(self.chunk.name, row.position, row.record, problem, configs)
                self.batch.rejects.append(reject)
                self.tally.set_aside.update((name, problem.code) for name in configs)
            if row.context.warnings:
                self.tally.warnings.update({problem.code for problem in row.context.warnings})

    def _lengths(self, name: str, rows: list[Object], arrow_rows: Any) -> list[int]:
        config_columns = config_named(name).columns
        if not self.job.tokenizer:
            return columns.lengths_of(arrow_rows, config_columns)
        texts = ["\n".join(columns.texts_of(row, config_columns)) for row in rows]
        encoded = _tokenizer(self.job.tokenizer)(texts, add_special_tokens=False, verbose=False)
        return list(map(len, encoded["input_ids"]))

    def finish(self) -> Batch:
        """The batch, with its counts complete and its rows in the form that the job asks for."""
        for (name, split), output in self.batch.outputs.items():
            self.tally.written[name, split] = len(output.rows)
            if not self.job.as_arrow:
                continue
            arrow_rows = columns.to_batch(name, output.rows, self.job.columns)
            if self.job.counts_lengths and name in self.built_configs:
                lengths = Counter(self._lengths(name, output.rows, arrow_rows))
                self.tally.lengths.update({(name, length): n for length, n in lengths.items()})
            output.rows = arrow_rows
        for kind, rows in Counter(self.kinds).items():
            self.tally.count_seen(kind, rows, by_function=self.job.has_published_counts)
            if kind.is_kept and kind.split in self.job.splits:
                self.tally.count_kept(kind, rows)
        return self.batch


def _kind(conversation: Conversation, is_kept: bool = False) -> RowKind:
    called = tuple([call.name for turn in conversation.turns for call in turn.calls])
    repairs = frozenset(conversation.repairs)
    return RowKind(conversation.split, is_kept, len(conversation.tools), called, repairs)


def _source_text_hash(conversation: Conversation) -> str:
    """A hash of the source's own replies and results, by which `diff` tells them from synthetic."""
    texts: list[str | None] = []
    for turn in conversation.turns:
        if turn.role != "user":
            texts += (turn.text, turn.reasoning)
            for call in turn.calls:
                texts.append(call.result)
    return f"~{digest(list(filter(None, texts)))[:6].hex()}" if any(texts) else ""
