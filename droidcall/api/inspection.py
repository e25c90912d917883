"""show, validate and check."""

import json
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from droidcall.api.options import options_from, source_from
from droidcall.support.reports import Report

if TYPE_CHECKING:
    from droidcall.validators import Finding

_MOST_SHOWN = 20


def show(
    source: Any,
    config: str = "rectified",
    row: int = 0,
    *,
    catalog: str | Path | None = None,
    from_config: str | None = None,
    corrections: str | Path | None = None,
    seed: int = 0,
    num_tools: int | None = None,
    separators: tuple[str, str] = ("$", "$"),
    prompt: str | Path | None = None,
    one_call_per_turn: bool = False,
) -> Report:
    """Convert one row, and return its `split` and the `rows` that it gives.

    Args:
        source: Where the row is.
        config: The format to show it in.
        row: Its number in the source, from 0.
        catalog, from_config, corrections, seed, num_tools, separators, prompt,
            one_call_per_turn: As in `build`.

    Example:
        >>> print(show("sample", "code_short", row=3))  # doctest: +ELLIPSIS
        sample, row 3, code_short, train
        ...
    """
    options = options_from(locals())
    from droidcall.pipeline.batch import Job
    from droidcall.pipeline.convert import convert_one
    from droidcall.sources.catalog import catalog_for

    opened = source_from(locals())
    split, rows = convert_one(opened, Job((config,), options, catalog_for(opened, catalog)), row)
    lines = [f"{opened.name}, row {row}, {config}, {split}"]
    for label, text in (section for each in rows for section in _sections(each)):
        lines.append(f"\n[{label}]\n{textwrap.indent(text.rstrip(), '  ')}")
    return Report({"split": split, "rows": rows}, lines)


def _sections(row: dict[str, Any]) -> list[tuple[str, str]]:
    sections = []
    for column in sorted(row.keys() - {"split"}, key=["system", "tools", *row].index):
        value = row[column]
        if column in ("messages", "tools", "record") and isinstance(value, str):
            value = json.loads(value)
        if column in ("messages", "conversations"):
            for message in value:
                role, *parts = message.values()
                sections.append((role, "\n".join(map(_text, parts))))
        elif value:
            sections.append((column, _text(value, indent=2)))
    return sections


def _text(value: Any, indent: int | None = None) -> str:
    if isinstance(value, list):
        return "\n".join(map(_text, value))
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=indent)


def validate(
    source: Any, *, catalog: str | Path | None = None, from_config: str | None = None
) -> Report:
    """Check rows as they stand, and return their `problems` with the counts.

    Args:
        source: Rows of any shape or config.
        catalog, from_config: As in `build`.

    Example:
        >>> validate("sample")
        80 rows, 0 with errors; 0 warnings
        >>> report = validate([{"query": "Hi", "answers": [{"name": "wave"}]}])
        >>> report.ok, report["problems"][0]["code"]
        (False, 'unknown-function')
    """
    findings: list[Finding] = []
    counts = count_findings(source, catalog, from_config, findings.append)
    lines = [str(finding) for finding in findings[:_MOST_SHOWN]]
    if len(findings) > _MOST_SHOWN:
        lines.append(f'["problems"] has all {len(findings):,}.')
    values = {"problems": [finding.to_json() for finding in findings], **counts}
    return Report(values, [*lines, str(counts)], counts.ok)


def count_findings(
    source: Any,
    catalog: str | Path | None,
    from_config: str | None,
    take: "Callable[[Finding], object]",
) -> Report:
    """Hand each finding to `take` as it comes, so that memory stays flat, and return the counts."""
    from droidcall.sources.locations import open_source
    from droidcall.validators import check_source

    opened = open_source(source, from_config)
    counts = {"rows": 0, "rows_with_errors": 0, "errors": 0, "warnings": 0}
    for findings in check_source(opened, catalog):
        counts["rows"] += 1
        counts["rows_with_errors"] += any(each.severity == "error" for each in findings)
        for finding in findings:
            counts[f"{finding.severity}s"] += 1
            take(finding)
    if not counts["rows"]:
        raise opened.no_rows_error()
    line = "{rows:,} rows, {rows_with_errors:,} with errors; {warnings:,} warnings"
    return Report(counts, [line.format(**counts)], ok=not counts["errors"])


def check(
    source: Any,
    tokenizer: str | Path,
    *,
    chat_template: str | Path | None = None,
    max_length: int | None = None,
    from_config: str | None = None,
) -> Report:
    """Find what a chat template would drop or mangle, and return the `problems` and `tokens`.

    Args:
        source: Rows as a trainer would get them.
        tokenizer: A Hub id or a folder.
        chat_template: A Jinja file, in place of the tokenizer's own template.
        max_length: Report the rows that have more tokens than this.
        from_config: As in `build`.

    Example:
        >>> check("chat.jsonl", "Qwen/Qwen3-0.6B").ok  # doctest: +SKIP
        True
    """
    from droidcall.audit import templates
    from droidcall.audit.summary import describe_problems
    from droidcall.sources.locations import open_source
    from droidcall.support.tokenizers import load_tokenizer

    opened = open_source(source, from_config)
    report = templates.check(opened, load_tokenizer(tokenizer, chat_template), max_length)
    lines = [f"{report['rows']:,} rows"]
    if report["tokens"]:
        lines.append(
            "Tokens: min {min:,}, median {median:,}, 95th percentile {p95:,}, max {max:,}. Rows "
            "past TRL's default limit of 1,024: {rows_over_1024:,}.".format(**report["tokens"])
        )
    return Report(report, [*lines, *describe_problems(report["problems"])], not report["problems"])
