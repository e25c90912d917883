"""The work behind `load`: one source converted to one config, into a cache or as a stream."""

import pkgutil
import re
import warnings
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import KW_ONLY, dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import pyarrow as pa

import droidcall
from droidcall.builders.options import ConfigName, RowSettings
from droidcall.core.errors import DataError
from droidcall.core.files import sha256_of, write_json
from droidcall.core.jsontext import Object, digest, loads
from droidcall.core.options import Option, as_list
from droidcall.core.plugins import code_hash, plugin_modules
from droidcall.core.reports import say, warn
from droidcall.dataset.batch import Batch, Job
from droidcall.dataset.columns import arrow_schema
from droidcall.dataset.convert import (
    convert,
    find_splits,
    is_small,
    require_columns,
    require_rows,
    stream,
)
from droidcall.dataset.options import ConversionOptions
from droidcall.dataset.tally import Rejects, Tally, describe_counts, describe_each
from droidcall.reading.catalog import catalog_for
from droidcall.reading.catalogs.entries import catalog_path
from droidcall.reading.files.records import split_named
from droidcall.reading.options import OneSource

# The name at the start of each term: "eval" and "train" in "eval[:2]+train".
_SPLIT_NAME = re.compile(r"(?:^|(?<=\+))\s*([\w-]+)")


class RowsWarning(UserWarning):
    """Rows were set aside, or kept in spite of errors."""


@dataclass(frozen=True)
class LoadOptions(ConversionOptions):
    """The arguments of `load`."""

    config: ConfigName = "rectified"
    source: OneSource = "mobile-actions"
    split: Annotated[Any, Option("As in `datasets.load_dataset`.")] = None
    streaming: Annotated[bool, Option("Convert the rows as they are read, and cache none.")] = False
    on_error: Annotated[
        str,
        Option(
            "Set a bad row aside with a warning, stop at it, or convert it if it can be read.",
            choices=("skip", "raise", "keep"),
        ),
    ] = "skip"
    num_proc: Annotated[int | None, Option("Worker processes.", lowest=1)] = None
    cache_dir: Annotated[str | Path | None, Option("In place of the `datasets` cache.")] = None
    _: KW_ONLY
    data_files: Annotated[
        Any, Option("In place of `source`: files or patterns, as in `datasets.load_dataset`.")
    ] = None
    data_dir: Annotated[str | Path | None, Option("In place of `source`: a folder.")] = None


def with_our_split_names(split: Any) -> Any:
    """A `split` argument of `datasets`, with each name as our splits are called.

    >>> with_our_split_names(["eval[:2]+train[-10%:]", "all"])
    ['test[:2]+train[-10%:]', 'all']
    """
    if isinstance(split, dict):
        return {key: with_our_split_names(value) for key, value in split.items()}
    if isinstance(split, list | tuple):
        return [with_our_split_names(value) for value in split]
    if isinstance(split, str) and split != "all":
        return _SPLIT_NAME.sub(lambda match: split_named(match[1]), split)
    return split


@cache
def _code_hash() -> str:
    ours = [module.name for module in pkgutil.iter_modules(droidcall.__path__, "droidcall.")]
    return code_hash([*ours, "droidcall_mobile_actions", *plugin_modules()])


class Conversion:
    """An opened source on its way to one config. It reports its counts once."""

    def __init__(self, options: LoadOptions) -> None:
        self.options = options
        self.source = options.open(options.source)
        self.job = Job(
            (options.config,),
            RowSettings.of(options),
            catalog_for(self.source, options.catalog),
            on_error=options.on_error,
            as_arrow=True,
            columns=tuple(as_list(options.columns)),
        )
        self.counts: Object | None = None  # known after a pass over the whole source

    @property
    def schema(self) -> pa.Schema:
        """The columns of the converted rows."""
        return arrow_schema(self.options.config, self.job.columns)

    def cache_key(self) -> str:
        """A hash of all that decides the rows: the files' content, the options and our code."""
        source = self.source
        catalog = self.options.catalog or source.catalog
        key = [
            _code_hash(),
            [(part.name, part.split, part.sha256()) for part in source.parts],
            source.origin.licenses,
            catalog and sha256_of(catalog_path(catalog)),
            source.corrections and source.corrections.sha256,
            source.intents and sha256_of(source.intents),
            sorted((self.options.map or {}).items()),
            self.job.options.to_json(),
            self.job.on_error,
            self.job.columns and [self.job.columns, source.name],
        ]
        return digest(key).hex()[:32]

    def write_into(self, folder: Path) -> dict[str, Path]:
        """Convert all rows into an Arrow file for each split, beside the rejects and the counts.

        `datasets` asks for the splits before it asks for rows. But a row can state its own split,
        and a split can lose all its rows, so only a whole pass tells which splits there are.
        """
        with ExitStack() as stack:
            rejects = Rejects.into(stack.enter_context((folder / "rejected.jsonl").open("wb")))
            writers: dict[str, Any] = {}
            for batch in self._convert_all(rejects):
                for (_, split), output in batch.outputs.items():
                    if split not in writers:
                        file = stack.enter_context(pa.OSFile(str(folder / split), "wb"))
                        writers[split] = stack.enter_context(pa.ipc.new_stream(file, self.schema))
                    writers[split].write_batch(output.rows)
        write_json(folder / "counts.json", self.counts)
        return {split: folder / split for split in self._counted_splits()}

    def report_from(self, folder: Path) -> None:
        """After a cache hit, report the counts that `write_into` kept."""
        if self.counts is None:
            self.counts = dict(loads((folder / "counts.json").read_bytes()))
            self._report(self.counts)

    def splits_to_stream(self, wanted: str | None) -> list[str]:
        """The source's splits. A long source is scanned only until `wanted` is met."""
        # Only a whole pass can tell that a correction matches no row.
        if not (self.source.corrections or is_small(self.source)):
            return find_splits(self.source, wanted)
        for _ in self._convert_all(Rejects()):
            pass
        return self._counted_splits()

    def stream(self, split: str) -> Iterator[pa.RecordBatch]:
        """Convert the rows of one split as they are read."""
        source, job = self.source, self.job.of(self.source)
        tally, first_reject = Tally(), None
        is_reported = self.counts is not None
        for batch in stream(source, job, split):
            tally.add(batch.tally)
            if batch.rejects and not first_reject:
                reject = batch.rejects[0]
                first_reject = f"{reject.file}:{reject.line}: {reject.code}: {reject.message}"
                if job.on_error == "raise" and not source.corrections:
                    raise DataError(first_reject)
                if not is_reported:  # at once, since the reader may never reach the end
                    message = f"Rows of {split} are being set aside. The first: {first_reject}"
                    warnings.warn(message, RowsWarning, stacklevel=2)
            yield from (output.rows for output in batch.outputs.values())
        if not is_reported:
            require_rows(source, job, tally, first_reject)
            for name in job.columns:
                if not tally.carried[name]:
                    warn(f"no {split} row of {source.name} has `{name}`. Check the column's name.")
            self._report(self._counts_of(tally, first_reject))

    def _convert_all(self, rejects: Rejects) -> Iterator[Batch]:
        tally = Tally()
        jobs = self.options.num_proc or 1
        yield from convert(self.source, self.job, tally, jobs, rejects=rejects)
        if self.source.corrections:
            self.source.corrections.require_used(tally.corrected)
        require_rows(self.source, self.job, tally, rejects.first)
        require_columns(self.source, self.job.columns, tally)
        self.counts = self._counts_of(tally, str(rejects.first) if rejects.first else None)
        self._report(self.counts)

    def _counted_splits(self) -> list[str]:
        assert self.counts is not None
        return list(self.counts["output_rows"])

    def _counts_of(self, tally: Tally, first_reject: str | None) -> Object:
        counts = tally.counts(self.options.config) | tally.account()
        return counts | {"first_set_aside": first_reject}

    def _report(self, counts: Object) -> None:
        """Log the counts, and warn if rows were set aside or altered."""
        line = describe_counts(self.options.config, counts)
        if counts["warnings"]:
            line += f"; rows with warnings: {describe_each(counts['warnings'])}"
        if counts["left_out"]:
            line += f"; left out: {describe_each(counts['left_out'])}"
        say(line)
        is_altered = self.job.on_error == "keep" or "float-drift" in counts["warnings"]
        if counts["set_aside"].keys() - {"dropped"}:
            first = f"The first: {counts['first_set_aside']} `droidcall validate` lists the errors."
            warnings.warn(f"{line}. {first}", RowsWarning, stacklevel=2)
        elif counts["warnings"] and is_altered:
            warnings.warn(line, RowsWarning, stacklevel=2)
