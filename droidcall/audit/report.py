"""`droidcall audit`: statistics, duplicates, leaks and doubtful labels, as text and as a page."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Annotated

from droidcall.audit.doubts import DOUBTS, draft_corrections, judge_labels
from droidcall.audit.leaks import find_giveaways, find_overlaps
from droidcall.audit.similarity import THRESHOLD, Similarity, Threshold
from droidcall.core.conversation import Conversation
from droidcall.core.errors import CODES
from droidcall.core.files import check_output, output_file, write_jsonl
from droidcall.core.jsontext import Object, dumps
from droidcall.core.options import Option, Overwrite, command
from droidcall.core.reports import Report, fill_page, format_table
from droidcall.dataset.rows import Row, ValidRows, collector_paused, read_valid
from droidcall.dataset.tally import describe_each
from droidcall.reading.files.records import SPLITS
from droidcall.reading.options import OneSource, SourceOptions

_MINOR_CODES = ("near-duplicate", "like-wording", "same-command")  # printed last, with one example
_PRINTED_EXAMPLES = 5
_PRINTED_TOOLS = 30
_ROWS_ON_PAGE = 20_000
FINDINGS = {
    **DOUBTS,
    "duplicate": "An earlier row of the split has the same request, system text and calls.",
    "near-duplicate": "An earlier row of the split has a similar request.",
    "leak": "A train row resembles a validation or test row in request and calls.",
    "same-command": "A train row has a held-out command without arguments, in other words.",
    "like-wording": "A train row resembles a held-out row's request, but the calls differ.",
    "tool-count-tells": "The number of tools predicts whether a row calls, declines or asks.",
    "tool-list-tells": "Nearly every row that calls lists only the tools that it calls.",
    "tool-order-tells": "The called tool nearly always stands first, or last.",
}


@dataclass(frozen=True)
class AuditOptions(SourceOptions):
    """The arguments of `audit`."""

    source: OneSource
    _: KW_ONLY
    threshold: Threshold = THRESHOLD
    html: Annotated[str | Path | None, Option("Also write a page to browse.", "FILE")] = None
    corrections_out: Annotated[
        str | Path | None, Option("Also draft a correction for each doubtful row.", "FILE")
    ] = None
    overwrite: Overwrite = False


@command(AuditOptions)
def audit(options: AuditOptions) -> Report:
    """Find duplicates, leaks and doubtful labels, and return these `problems` with statistics.

    Example:
        >>> audit("sample")["splits"]
        {'train': 64, 'test': 16}
    """
    valid = read_valid(options.open(options.source), options.catalog)
    for path in filter(None, [options.html, options.corrections_out]):
        check_output(Path(path), options.overwrite)

    report = _make_report(valid, options.threshold)
    lines = list(_describe_report(report))
    if options.html:
        with output_file(Path(options.html)) as file:
            file.write(_page(report, valid).encode())
        lines.append(f"\nWrote the page {options.html}.")
    if options.corrections_out:
        drafts = draft_corrections(report["problems"], valid)
        write_jsonl(Path(options.corrections_out), drafts, receipt=True)
        lines.append(f"\nCorrections drafted in {options.corrections_out}: {len(drafts):,}")
    return Report(report, lines)


@collector_paused()
def _make_report(valid: ValidRows, threshold: float) -> Object:
    """The report that `--json` prints. Rows with errors are listed, and left out of the rest."""
    errors = [reject for reject in valid.rejects if reject.code != "dropped"]
    problems = [_problem(error.row, error.code, error.message, "error") for error in errors]
    unchecked: Counter[int] = Counter()
    for number, conversation in valid.rows:
        for doubt in judge_labels(conversation):
            if doubt is None:
                unchecked[number] += 1
            else:
                problems.append(_problem(number, doubt.code, doubt.message))
    splits = {split: rows for split in SPLITS if (rows := valid.of_split(split))}
    for rows in splits.values():
        problems += _duplicates(rows, threshold)
    held_out = valid.of_split("validation") + valid.of_split("test")
    for row, code, message, other in find_overlaps(valid.of_split("train"), held_out, threshold):
        problems.append(_problem(row, code, message, other_row=other))
    for row, giveaway in find_giveaways(valid):
        problems.append(_problem(row, giveaway.code, giveaway.message))

    conversations = dict(valid.rows) | valid.invalid
    for problem in problems:
        if problem["row"] in conversations:
            problem["row_id"] = conversations[problem["row"]].identity
    flagged = {(problem["row"], problem["code"]) for problem in problems}
    rows_by_code = Counter(code for _, code in flagged)
    rows_by_calls = Counter(len(row.conversation.calls) for row in valid.rows)
    return {
        "source": valid.source.name,
        "rows": len(valid.rows) + len(valid.rejects),
        "rows_with_errors": len(errors),
        "values_not_checked": unchecked.total(),
        "rows_with_values_not_checked": list(unchecked),
        "threshold": threshold,
        "splits": {split: len(rows) for split, rows in splits.items()},
        "calls_per_row": {str(calls): rows for calls, rows in sorted(rows_by_calls.items())},
        "tools": _tool_statistics(valid.rows),
        "rows_by_code": dict(sorted(rows_by_code.items())),
        "problems": sorted(problems, key=lambda problem: problem["row"]),
    }


def _problem(
    row: int, code: str, message: str, severity: str = "warning", **more: object
) -> Object:
    return {"row": row, "code": code, "severity": severity, "message": message, **more}


def _duplicates(rows: list[Row], threshold: float) -> Iterator[Object]:
    originals: dict[str, Row] = {}
    for row in rows:
        original = originals.setdefault(row.conversation.identity, row).number
        if original != row.number:
            message = f"It repeats row {original}. `droidcall dedupe` removes it."
            yield _problem(row.number, "duplicate", message, other_row=original)
    requests = {row.number: row.conversation.request for row in originals.values()}
    for number, other, score in Similarity(threshold).near_duplicates(requests):
        message = f"It is like row {other} (ROUGE-L {score:.2f}). See `droidcall dedupe`."
        yield _problem(number, "near-duplicate", message, other_row=other)


@dataclass
class _Usage:
    """How often one tool is called and offered, and each value of each argument."""

    calls: int = 0
    offered: int = 0
    values: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))

    def to_json(self) -> Object:
        arguments = {
            name: {
                "given": counts.total(),
                "distinct": len(counts),
                "commonest": dict(counts.most_common(3)),
            }
            for name, counts in sorted(self.values.items())
        }
        return {"calls": self.calls, "offered": self.offered, "arguments": arguments}


def _tool_statistics(rows: list[Row]) -> Object:
    usage: defaultdict[str, _Usage] = defaultdict(_Usage)
    for _, conversation in rows:
        for tool in conversation.tools:
            usage[tool.name].offered += 1
            for name in tool.properties:
                usage[tool.name].values[name]  # so that an argument that no call gives shows as 0
        for call in conversation.calls:
            usage[call.name].calls += 1
            for name, value in call.arguments.items():
                usage[call.name].values[name][dumps(value)] += 1
    most_called_first = sorted(usage, key=lambda name: (-usage[name].calls, name))
    return {name: usage[name].to_json() for name in most_called_first}


def _describe_report(report: Object) -> Iterator[str]:
    """The sizes, a table of the tools, and a few findings of each code."""
    yield f"{report['rows']:,} rows: {describe_each(report['splits'])}"
    sizes = ", ".join(f"{calls} in {rows:,}" for calls, rows in report["calls_per_row"].items())
    yield f"Number of calls: {sizes} of the rows\n"
    table = []
    for name, tool in report["tools"].items():
        arguments = ", ".join(
            f"{argument} {counts['given']}/{counts['distinct']}"
            for argument, counts in tool["arguments"].items()
        )
        table.append([name, f"{tool['calls']:,}", arguments])
    yield format_table(["tool", "calls", "arguments (given/distinct)"], table[:_PRINTED_TOOLS])
    if len(table) > _PRINTED_TOOLS:
        yield f"--json lists the other {len(table) - _PRINTED_TOOLS:,} tools."
    unchecked = report["values_not_checked"]
    yield f"\nValues that could not be checked against their request: {unchecked:,}\n"
    yield from describe_problems(report["problems"])


def describe_problems(problems: list[Object]) -> Iterator[str]:
    """Each code's count and first few findings."""
    by_code = defaultdict(list)
    for problem in problems:
        by_code[problem["code"]].append(problem)
    for code in sorted(by_code, key=lambda code: code in _MINOR_CODES):
        count = len(by_code[code])
        yield f"{code}: {count:,}" + ("; --json lists all" if count > _PRINTED_EXAMPLES else "")
        examples = 1 if code in _MINOR_CODES else _PRINTED_EXAMPLES
        for problem in by_code[code][:examples]:
            yield f"  row {problem['row']}: {problem['message']}"
    if not problems:
        yield "No findings."


def _page(report: Object, valid: ValidRows) -> str:
    """One HTML page that needs no network. If not all rows fit, those with findings go first."""
    rows = [_page_row(number, conversation) for number, conversation in valid.rows]
    for reject in valid.rejects:
        lines = [["row", reject.text[:5000]]]
        rows.append({"row": reject.row, "split": "set aside", "calls": [], "lines": lines})
    flagged = {problem["row"] for problem in report["problems"]}
    shown = sorted(rows, key=lambda row: (row["row"] not in flagged, row["row"]))[:_ROWS_ON_PAGE]
    numbers = {row["row"] for row in shown}
    errors = {problem["code"] for problem in report["problems"] if problem["severity"] == "error"}
    codes = sorted(
        report["rows_by_code"], key=lambda code: (code not in errors, code in _MINOR_CODES)
    )
    data = {
        **report,
        "meanings": {code: (CODES | FINDINGS).get(code, "") for code in codes},
        "problems": [problem for problem in report["problems"] if problem["row"] in numbers],
        "conversations": sorted(shown, key=lambda row: row["row"]),
    }
    return fill_page(Path(__file__).with_name("page.html"), data)


def _page_row(number: int, conversation: Conversation) -> Object:
    lines = [["system", conversation.system]]
    for turn in conversation.turns:
        lines += [["reasoning", turn.reasoning], [turn.role, turn.text]]
        for call in turn.calls:
            lines.append(["call", f"{call.name} {dumps(call.arguments)}"])
            lines.append(["result", call.result or ""])
    return {
        "row": number,
        "split": conversation.split,
        "calls": [call.name for call in conversation.calls],
        "lines": [[role, text.strip()] for role, text in lines if text],
    }
