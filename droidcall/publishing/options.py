"""The options of `build`, and those that it shares with `export` and `load`."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Annotated

from droidcall.builders.options import ALL_CONFIGS, TwinOptions
from droidcall.sources.options import SourceOptions, Sources
from droidcall.support.options import Option


@dataclass(frozen=True, kw_only=True)
class ConversionOptions(SourceOptions, TwinOptions):
    """From a source to the rows of a config."""

    heading = "options"
    columns: Annotated[
        str | Sequence[str],
        Option("Columns to add: row_id, source, or a key of the source's rows.", flag="--column"),
    ] = ()


@dataclass(frozen=True, kw_only=True)
class WritingOptions(ConversionOptions):
    """For commands that write the rows out."""

    strict: Annotated[bool, Option("Fail at the first bad row, rather than set it aside.")] = False
    jobs: Annotated[
        int, Option("Worker processes. Without --jobs, one a core, up to 8.", lowest=1)
    ] = 1


@dataclass(frozen=True)
class BuildOptions(WritingOptions):
    """The arguments of `build`."""

    sources: Sources
    out: Annotated[str | Path, Option("The folder to write. It replaces an earlier build.", "DIR")]
    _: KW_ONLY
    configs: Annotated[
        str | Sequence[str] | None,
        Option("The formats. By default, all of ours.", flag="--config", listed=ALL_CONFIGS),
    ] = None
    splits: Annotated[
        str | Sequence[str] | None,
        Option("Any of train, validation and test. By default, all.", flag="--split"),
    ] = None
    join: Annotated[bool, Option("Write one set of configs for all the sources.")] = False
    max_rows: Annotated[
        int | None, Option("Keep a seeded sample of this many train rows a source.", lowest=1)
    ] = None
    card: Annotated[
        str | Path | None,
        Option("A file with your title, tags, credit, licence and notes.", "FILE"),
    ] = None
    license: Annotated[
        str | None, Option("The licence of sources that state none, such as mit.", "ID")
    ] = None
    engine: Annotated[
        str, Option("Where rows are converted. Ray is at RAY_ADDRESS.", choices=("local", "ray"))
    ] = "local"
