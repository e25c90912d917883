"""Convert a source batch by batch, in flat memory: all of it, one split, or one row."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from droidcall.builders.configs import config_named
from droidcall.builders.twins import shortfalls
from droidcall.core.errors import DataError, DroidCallError
from droidcall.core.jsontext import Object
from droidcall.core.reports import progress, warn
from droidcall.dataset.batch import Batch, Job, convert_chunk
from droidcall.dataset.columns import missing_column
from droidcall.dataset.tally import Rejects, Tally, describe_each
from droidcall.dataset.workers import run_locally, run_on_ray
from droidcall.reading.conversations import split_of_record
from droidcall.reading.files.chunks import Rows
from droidcall.reading.files.records import SPLITS
from droidcall.reading.source import Source

ENGINES = {"local": run_locally, "ray": run_on_ray}
_FEW_CHUNKS = 2


def convert(
    source: Source,
    job: Job,
    tally: Tally,
    jobs: int = 1,
    engine: str = "local",
    rejects: Rejects | None = None,
) -> Iterator[Batch]:
    """The batches in the source's order. Each is added to `tally` and `rejects` as it passes."""
    batches = ENGINES[engine](source.chunks(), job.of(source), jobs)
    first_row = 0  # the number, in the source, of the batch's first row
    with progress(f"Converting {source.name}") as bar:
        for batch in batches:
            for output in batch.outputs.values():
                output.positions = [first_row + position for position in output.positions]
            for reject in batch.rejects:
                reject.row += first_row
                if job.on_error == "raise" and reject.code != "dropped":
                    raise DataError(f"{reject} (in {', '.join(reject.configs)})")
                if rejects:
                    rejects.add(reject)
            first_row += batch.size
            bar.update(batch.size)
            tally.add(batch.tally)
            yield batch
    for difference in tally.differences(source.expected):
        warn(f"{source.name} differs from its published counts. {difference}")


def warn_of_missing_twins(job: Job, tally: Tally) -> None:
    """Say which option added few twins or none, and why."""
    if tally.train_rows:
        counts = {name: tally.counts(name) for name in job.configs}
        for line in shortfalls(job.options, counts, tally.train_rows):
            warn(line)


def require_rows(source: Source, job: Job, tally: Tally, first_reject: object) -> None:
    """Fail unless some row was good. `raw` counts only if alone."""
    configs = [name for name in job.configs if config_named(name).build] or job.configs
    if any(tally.kept[name] for name in configs):
        return
    if first_reject:
        reasons = describe_each(tally.counts(configs[0])["set_aside"])
        raise DroidCallError(
            f"{source.name} has no good row ({reasons}). The first: {first_reject}"
        )
    if tally.other_splits:
        wanted = " or ".join(job.splits)
        raise DroidCallError(f"{source.name} has no {wanted} rows. Choose another split.")
    raise source.no_rows_error()


def require_columns(source: Source, columns: Sequence[str], tally: Tally) -> None:
    """Fail unless some converted row has each of these added columns."""
    for name in columns:
        if not tally.carried[name]:
            raise missing_column([source], name)


def convert_one(source: Source, job: Job, number: int) -> tuple[str, list[Object]]:
    """The split and the rows that source row `number` gives in the job's one config."""
    row = -1
    for row, name, split, record in source.records():
        if row == number:
            batch = convert_chunk(Rows(name, split, [record]), job.of(source))
            for (_, split), output in batch.outputs.items():
                return split, output.rows
            raise DataError(str(replace(batch.rejects[0], row=number)))
    raise DroidCallError(
        f"{source.name} has {row + 1:,} rows, counted from 0. There is no {number}."
    )


def is_small(source: Source) -> bool:
    """Whether converting the whole source takes only a moment."""
    return next(islice(source.chunks(), _FEW_CHUNKS, None), None) is None


def find_splits(source: Source, wanted: str | None = None) -> list[str]:
    """The source's splits. Where only the rows can tell, they are scanned until `wanted` is met."""
    splits = {key.partition(":")[0] for key in source.expected}
    if source.is_built:
        splits = {part.split for part in source.parts}
    if not splits:
        with progress(f"Finding the splits of {source.name}") as bar:
            for chunk in source.chunks():
                records = chunk.records()
                row_splits = [split_of_record(record, chunk.split) for record in records]
                splits.update(row_splits)
                bar.update(len(row_splits))
                if wanted in splits or len(splits) == len(SPLITS):
                    break
    return [split for split in SPLITS if split in splits]


def stream(source: Source, job: Job, split: str) -> Iterator[Batch]:
    """The batches of one split. The rows of the others are not converted, or counted."""
    if source.is_built:
        source = replace(source, parts=[part for part in source.parts if part.split == split])
    for chunk in source.chunks():
        records = [
            record
            for record in chunk.records()
            if source.is_built or split_of_record(record, chunk.split) == split
        ]
        yield convert_chunk(Rows(chunk.name, chunk.split, records), job)
