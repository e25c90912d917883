"""`droidcall export`: one split of one config as JSONL."""

from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path
from typing import Annotated

from droidcall.builders.config import SideFile
from droidcall.builders.configs import config_named
from droidcall.builders.options import ConfigName, RowSettings
from droidcall.core.errors import DroidCallError
from droidcall.core.files import (
    STDOUT,
    json_line,
    name_of,
    note_output,
    output_file,
    read_text,
    readable,
    rejected_path,
    write_json,
)
from droidcall.core.jsontext import try_loads
from droidcall.core.options import Option, Overwrite, as_list, command
from droidcall.core.reports import Report, warn
from droidcall.dataset.batch import Job
from droidcall.dataset.columns import require_present
from droidcall.dataset.convert import convert, require_columns, require_rows, warn_of_missing_twins
from droidcall.dataset.options import WritingOptions
from droidcall.dataset.tally import (
    Tally,
    check_row_output,
    describe_counts,
    describe_source,
    rejects_beside,
)
from droidcall.reading.catalog import catalog_for
from droidcall.reading.files.records import SPLITS, split_named
from droidcall.reading.options import OneSource
from droidcall.reading.source import Source, keep_origin


@dataclass(frozen=True)
class ExportOptions(WritingOptions):
    """The arguments of `export`."""

    source: OneSource
    config: ConfigName
    out: Annotated[str | Path, Option("The file to write, or - for stdout.", "FILE")]
    _: KW_ONLY
    split: Annotated[str | None, Option("By default train, or the only one.", once=True)] = None
    overwrite: Overwrite = False


@command(ExportOptions)
def export(options: ExportOptions) -> Report:
    """Write one split of one config as JSONL, and return the counts.

    Example:
        >>> export("sample", "chat", "test.jsonl", split="test")["rows_written"]
        16
    """
    settings, source = RowSettings.of(options), options.open(options.source)
    config, out = options.config, Path(options.out)
    split = split_named(options.split or "train")
    job = Job(
        (config,),
        settings,
        catalog_for(source, options.catalog),
        splits=(split,),
        on_error="raise" if options.strict else "skip",
        columns=tuple(as_list(options.columns)),
        keeps_pattern=True,
    )
    check_row_output(out, options.overwrite)
    require_present(job.columns, [source])
    try:
        tally = _write(source, job, out, options.jobs, needs_train=options.split is None)
    except _OnlyOtherSplit as other:
        split = other.split
        tally = _write(source, replace(job, splits=(split,)), out, options.jobs)

    if out != STDOUT:
        keep_origin(out, source.origin, source.folder, split)
        if side_file := config_named(config).side_file:
            _register(out, side_file)

    counts, account = tally.counts(config), tally.account()
    lines = [describe_counts(config, counts), *describe_source(source.name, account)]
    if counts["rows_set_aside"] and out != STDOUT:
        lines.append(f"The rows set aside are in {rejected_path(out)}.")
    place = "stdout" if out == STDOUT else options.out
    lines.append(f"Wrote the {split} split to {place}.")
    return Report({"split": split, **counts, **account}, lines)


class _OnlyOtherSplit(Exception):
    """The source has no train rows and one other split. Raising it discards the empty output."""

    def __init__(self, split: str) -> None:
        self.split = split


def _write(source: Source, job: Job, out: Path, jobs: int, needs_train: bool = False) -> Tally:
    """Write the job's rows to `out`, and the rows that are set aside to a file beside it."""
    tally = Tally()
    with output_file(out) as file, rejects_beside(out) as rejects:
        for batch in convert(source, job, tally, jobs, rejects=rejects):
            for output in batch.outputs.values():
                file.writelines(map(json_line, output.rows))
        splits = [split for split in SPLITS if tally.seen[f"{split}: rows"]]
        if needs_train and splits and "train" not in splits:
            if len(splits) == 1:
                raise _OnlyOtherSplit(splits[0])
            names = " and ".join(splits)
            raise DroidCallError(f"{source.name} has {names} rows. Choose with --split.")
        if source.corrections:
            source.corrections.require_used(tally.corrected)
        require_rows(source, job, tally, rejects.first)
        require_columns(source, job.columns, tally)
    warn_of_missing_twins(job, tally)
    return tally


def _register(out: Path, side_file: SideFile) -> None:
    """Add the file to the index beside it, and leave the other entries alone."""
    path, entry = out.with_name(side_file.name), side_file.entry(name_of(out))
    key = readable(out.stem)
    note_output(path)
    entries = try_loads(read_text(path)) if path.exists() else {}
    if not isinstance(entries, dict) or entries.get(key, entry) != entry:
        wanted = json_line({key: entry}).decode().strip()
        warn(f"{path} is left as it is. {side_file.reader} needs this entry: {wanted}")
    elif key not in entries:
        write_json(path, {**entries, key: entry})
