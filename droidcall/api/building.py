"""build, export and load."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from droidcall.api.options import options_from, source_from
from droidcall.support.reports import Report


def build(
    sources: Any,
    out: str | Path,
    *,
    configs: str | Sequence[str] | None = None,
    splits: str | Sequence[str] | None = None,
    catalog: str | Path | None = None,
    from_config: str | None = None,
    corrections: str | Path | None = None,
    join: bool = False,
    max_rows: int | None = None,
    card: str | Path | None = None,
    license: str | None = None,
    strict: bool = False,
    jobs: int = 1,
    engine: str = "local",
    seed: int = 0,
    num_tools: int | None = None,
    separators: tuple[str, str] = ("$", "$"),
    prompt: str | Path | None = None,
    one_call_per_turn: bool = False,
    negatives: float = 0.0,
    clarifications: float = 0.0,
    failures: float = 0.0,
    columns: str | Sequence[str] = (),
) -> Report:
    """Convert sources into a folder that `load_dataset` opens, and return its manifest.

    Args:
        sources: A source or a list of sources. A source is "mobile-actions", "droidcall",
            "sample", a path, a Hub id, or rows in memory.
        out: The folder to write. It replaces an earlier build.
        configs: The formats to write. The default is all of them.
        splits: The splits to write. The default is all of them.
        catalog: All the functions that exist: a file, "android" or "mobile-actions".
        from_config: The config to read of a folder or repo that has several.
        corrections: A file that drops or mends rows, or "mobile-actions" for the shipped set.
        join: Write one set of configs for all the sources, and not a set for each.
        max_rows: Keep a seeded sample of at most this many train rows of each source.
        card: A file with your own title, tags, credit, licence, notes and versions.
        license: The licence of sources that state none, as a Hub id such as "mit".
        strict: Raise DataError at the first bad row, rather than set it aside.
        jobs: The number of worker processes.
        engine: "local", or "ray" for Ray Data.
        seed: Decides every random choice.
        num_tools: Fill every row's functions up to this number with distractors. By default, rows
            in DroidCall's shape are filled up to 4.
        separators: What a `code` or `json` reply stands between.
        prompt: A TOML file with your own wording for `code` and `json`.
        one_call_per_turn: Give each call a turn of its own.
        negatives: The share of train rows that get a twin which declines.
        clarifications: The share that get a twin which asks for a missing value, where one can.
        failures: The share that get a twin in which a call returns an error.
        columns: Columns to add to every config: "row_id", "source", or a key of the source's rows.

    Example:
        >>> build("sample", "out", configs="rectified")["configs"]["rectified"]["output_rows"]
        {'train': 64, 'test': 16}
    """
    options = options_from(locals())
    from droidcall.builders.configs import CONFIGS
    from droidcall.files.splits import SPLITS
    from droidcall.pipeline.tally import describe_counts
    from droidcall.publishing.build import build as build_folder

    manifest = build_folder(
        sources,
        out,
        configs=configs or list(CONFIGS),
        splits=splits or SPLITS,
        options=options,
        catalog=catalog,
        from_config=from_config,
        license=license,
        strict=strict,
        jobs=jobs,
        engine=engine,
        columns=columns,
        corrections=corrections,
        join=join,
        max_rows=max_rows,
        card=card,
    )
    lines = [describe_counts(name, counts) for name, counts in manifest["configs"].items()]
    for source in manifest["sources"]:
        lines += _describe_source(source["name"], source)
    if any(counts["rows_set_aside"] for counts in manifest["configs"].values()):
        lines.append(f"The rows set aside are in {Path(out, 'rejected.jsonl')}.")
    opened = ", ".join(map(json.dumps, [str(out), manifest["default_config"]]))
    return Report(manifest, [*lines, f"Open it with load_dataset({opened})."])


def _describe_source(name: str, account: dict[str, Any]) -> Iterator[str]:
    from droidcall.conversation.problems import CODES
    from droidcall.pipeline.tally import describe_each
    from droidcall.support.progress import warn

    if account["repairs"]:
        yield f"Rows of {name} with repairs: {describe_each(account['repairs'])}."
    if account["rows_corrected"]:
        yield f"Rows of {name} that corrections drop or mend: {account['rows_corrected']:,}."
    if account["rows_over_cap"]:
        yield f"Train rows of {name} over the cap, left out: {account['rows_over_cap']:,}."
    if account["left_out"]:
        yield f"Rows of {name} with values left out: {describe_each(account['left_out'])}."
    if account["rows_in_other_splits"]:
        yield f"Rows of {name} in other splits, left out: {account['rows_in_other_splits']:,}."
    if account["warnings"]:
        counts = describe_each(account["warnings"])
        meanings = "".join(f"\n  {code}: {CODES[code]}" for code in account["warnings"])
        warn(f"rows of {name} with warnings: {counts}.{meanings}")


def export(
    source: Any,
    config: str,
    out: str | Path,
    *,
    split: str | None = None,
    catalog: str | Path | None = None,
    from_config: str | None = None,
    corrections: str | Path | None = None,
    strict: bool = False,
    overwrite: bool = False,
    jobs: int = 1,
    seed: int = 0,
    num_tools: int | None = None,
    separators: tuple[str, str] = ("$", "$"),
    prompt: str | Path | None = None,
    one_call_per_turn: bool = False,
    negatives: float = 0.0,
    clarifications: float = 0.0,
    failures: float = 0.0,
    columns: str | Sequence[str] = (),
) -> Report:
    """Write one split of one config as JSONL, and return the counts.

    Args:
        source: The rows to convert.
        config: The format to write.
        out: The file to write, or "-" for stdout. Rows that are set aside go to a file beside it.
        split: The default is train, or else the only split.
        overwrite: Replace a file that droidcall did not write.
        catalog, from_config, corrections, strict, jobs, seed, num_tools, separators, prompt,
            one_call_per_turn, negatives, clarifications, failures, columns: As in `build`.

    Example:
        >>> export("sample", "chat", "test.jsonl", split="test")["rows_written"]
        16
    """
    options = options_from(locals())
    from droidcall.pipeline.tally import describe_counts
    from droidcall.publishing.export import export as export_file

    opened = source_from(locals())
    columns = [columns] if isinstance(columns, str) else columns
    done = export_file(
        opened, config, out, split, options, catalog, None, strict, overwrite, jobs, columns
    )
    counts, account = done.tally.counts(config), done.tally.account()
    lines = [describe_counts(config, counts), *_describe_source(opened.name, account)]
    if counts["rows_set_aside"] and str(out) != "-":
        lines.append(f"The rows set aside are in {done.rejected}.")
    lines.append(f"Wrote the {done.split} split to {out}.")
    return Report({"split": done.split, **counts, **account}, lines)


def load(
    config: str = "rectified",
    source: Any = "mobile-actions",
    *,
    split: str | None = None,
    streaming: bool = False,
    on_error: str = "skip",
    num_proc: int | None = None,
    cache_dir: str | Path | None = None,
    catalog: str | Path | None = None,
    from_config: str | None = None,
    corrections: str | Path | None = None,
    seed: int = 0,
    num_tools: int | None = None,
    separators: tuple[str, str] = ("$", "$"),
    prompt: str | Path | None = None,
    one_call_per_turn: bool = False,
    negatives: float = 0.0,
    clarifications: float = 0.0,
    failures: float = 0.0,
    columns: str | Sequence[str] = (),
) -> Any:
    """Convert a source at load time, and return what `load_dataset` would.

    Args:
        config: The format of the rows.
        source: The rows to convert.
        on_error: "skip" sets a bad row aside with a warning, "raise" stops at it, and "keep"
            converts it if it can be read at all.
        split, streaming, num_proc, cache_dir: As in `datasets.load_dataset`.
        catalog, from_config, corrections, seed, num_tools, separators, prompt, one_call_per_turn,
            negatives, clarifications, failures, columns: As in `build`.

    Example:
        >>> load("rectified", "sample").num_rows
        {'train': 64, 'test': 16}
    """
    keywords = {name: value for name, value in locals().items() if value is not None}
    import droidcall_mobile_actions

    return droidcall_mobile_actions.load(**keywords)
