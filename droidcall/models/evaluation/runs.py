"""Saved runs: their files, their scores as text, and the paired comparison of two."""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import Annotated

import msgspec

from droidcall.core.errors import DroidCallError, RowError, clip
from droidcall.core.files import note_input, write_json, write_jsonl
from droidcall.core.jsontext import Object, loads
from droidcall.core.reports import format_table
from droidcall.core.stored import check_format
from droidcall.scoring.statistics import mcnemar, of_mean

FORMAT_VERSION = 1
_PATTERN = "result-*.json"

_Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
_Name = Annotated[str, msgspec.Meta(min_length=1, max_length=500)]


class Result(msgspec.Struct):
    """The fields that tables need. A stored result has more."""

    run: _Name
    model: _Name
    task: _Name
    metric: _Name
    rows: int
    accuracy: _Share
    accuracy_interval: tuple[_Share, _Share]
    soft_accuracy: _Share
    failed_requests: int = 0
    scores: dict[str, _Share] = msgspec.field(default_factory=dict)
    split: str | None = None
    semantic: str = "off"
    file: str | None = None  # where it was read from; never stored
    undecided: int = 0  # rows that `accuracy` does not count as right, though they may be
    accuracy_range: tuple[_Share, _Share] | None = None  # early releases stored none

    @property
    def accuracy_at_most(self) -> float:
        """The accuracy if all undecided and failed rows were right."""
        if self.accuracy_range:
            return self.accuracy_range[1]
        return self.accuracy + self.undecided / max(self.rows, 1)


def rows_of(result: Result) -> list[Object]:
    """The scored rows beside a result. A result that was only posted to a recorder has none."""
    place = Path(result.file or "")
    scoring = place.stem.removeprefix("result-")  # such as matched-embedding
    names = [f"pass-{scoring}.jsonl", f"fail-{scoring}.jsonl"]
    paths = [path for name in names if (path := place.parent / name).is_file()]
    try:
        rows = [loads(line) for path in paths for line in path.read_bytes().splitlines()]
    except RowError as error:
        raise DroidCallError(f"{place.parent}: {error} Run `droidcall evaluate` again.") from None
    return sorted(rows, key=lambda row: row["row"])


def parse_result(data: bytes, place: object) -> Result:
    """Read a stored result. `place` names it in errors."""
    try:
        stored = loads(data)
        check_format(stored, FORMAT_VERSION, place)
        return msgspec.convert(stored, Result)
    except (RowError, msgspec.ValidationError) as error:
        raise DroidCallError(f"{place} is not a result of `droidcall evaluate`: {error}") from None


def save_run(folder: Path, result: Object, rows: list[Object]) -> None:
    """Save one metric's result, and its right and wrong rows, in a run's folder."""
    name = f"{result['metric']}-{result['semantic']}"
    verdicts = ["pass", "fail", "undecided"] if result["undecided"] else ["pass", "fail"]
    write_verdicts({verdict: folder / f"{verdict}-{name}.jsonl" for verdict in verdicts}, rows)
    write_json(folder / f"result-{name}.json", result)


def write_verdicts(paths: dict[str, Path], rows: list[Object], receipt: bool = False) -> None:
    """Write the rows of each verdict that has a path: pass, fail or undecided."""
    for verdict, path in paths.items():
        write_jsonl(path, (row for row in rows if _verdict_of(row) == verdict), receipt)


def _verdict_of(row: Object) -> str:
    if row.get("undecided"):
        return "undecided"
    return "pass" if row["score"] == 1 else "fail"


def load_results(place: Path) -> list[Result]:
    """The results in a file, or anywhere under a folder. A copy of a run counts once."""
    results = {}
    for path in [place] if place.is_file() else sorted(place.rglob(_PATTERN)):
        note_input(path)
        result = parse_result(path.read_bytes(), path)
        result.file = str(path)
        results[result.run, result.model, result.task] = result
    return list(results.values())


def table(results: list[Result]) -> list[list[str]]:
    """A header, and a line for each model. Runs that would share a cell get a line each."""
    columns = sorted({(result.task, result.metric) for result in results})
    runs_in_cell = Counter((result.model, result.task, result.metric) for result in results)
    cells: dict[str, dict[tuple[str, str], str]] = {}
    for result in results:
        is_alone = runs_in_cell[result.model, result.task, result.metric] == 1
        name = result.model if is_alone else f"{result.model} [{result.run}]"
        cells.setdefault(name, {})[result.task, result.metric] = _cell(result)
    lines = [["model", *(f"{task} ({metric})" for task, metric in columns)]]
    for name in sorted(cells):
        lines.append([name, *(cells[name].get(column, "") for column in columns)])
    return lines


def _cell(result: Result) -> str:
    low, high = result.accuracy_interval
    cell = f"{result.accuracy:.1%} ({low:.1%} to {high:.1%}), soft {result.soft_accuracy:.1%}"
    counts = {"undecided": result.undecided, "failed": result.failed_requests}
    if unknown := " and ".join(f"{count} {name}" for name, count in counts.items() if count):
        is_range = result.accuracy_at_most > result.accuracy
        cell += (
            f", up to {result.accuracy_at_most:.1%} with {unknown}" if is_range else f", {unknown}"
        )
    return cell


def to_csv(results: list[Result]) -> str:
    """A line for each run, with plain numbers."""
    text = io.StringIO()
    writer = csv.writer(text)
    accuracies = ["accuracy", "accuracy_low", "accuracy_high", "soft_accuracy"]
    numbers = ["rows", "failed_requests", *accuracies, "undecided"]
    writer.writerow(["model", "task", "metric", "run", *numbers])
    for result in sorted(results, key=lambda result: (result.model, result.task, result.run)):
        names = map(_escaped, [result.model, result.task, result.metric, result.run])
        shares = [result.accuracy, *result.accuracy_interval, result.soft_accuracy]
        rounded = [round(share, 5) for share in shares]
        writer.writerow([*names, result.rows, result.failed_requests, *rounded, result.undecided])
    return text.getvalue()


def _escaped(cell: str) -> str:
    """A spreadsheet runs a cell that starts like a formula."""
    is_formula = cell.lstrip().startswith(("=", "+", "-", "@")) or cell.startswith(("\t", "\r"))
    return f"'{cell}" if is_formula else cell


def find_result(name: str, folder: Path, metric: str) -> Result:
    """Find a result by its file, a run's folder, or the start of a run's id or a model's name."""
    if Path(name).exists():
        matches = load_results(Path(name))
    else:
        saved = load_results(folder)
        matches = [
            result for result in saved if result.model == name or result.run.startswith(name)
        ]
    if len(matches) > 1:
        matches = [result for result in matches if result.metric == metric]
    if len(matches) != 1:
        raise DroidCallError(
            f"{name} names {len(matches)} `{metric}` results. Give one run's folder."
        )
    return matches[0]


def compare(first: Result, second: Result) -> Object:
    """The second run against the first, on the rows that both scored."""
    if first.metric != second.metric:
        raise DroidCallError(f"One run is scored by {first.metric}, and one by {second.metric}.")
    shared = sorted(first.scores.keys() & second.scores.keys())
    if not shared:
        raise DroidCallError("The two runs share no row. Compare runs on the same source.")
    gains = [(second.scores[row] == 1) - (first.scores[row] == 1) for row in shared]
    queries = {row["id"]: row["query"] for row in rows_of(first) + rows_of(second)}
    flipped = [
        {
            "id": id,
            "row": _row_number(id),
            "right": "second" if gain > 0 else "first",
            "query": queries.get(id, ""),
        }
        for id, gain in zip(shared, gains, strict=True)
        if gain
    ]
    return {
        "first": f"{first.model}, {first.task}",
        "second": f"{second.model}, {second.task}",
        "rows": len(shared),
        "rows_left_out": max(first.rows, second.rows, len(shared)) - len(shared),
        "only_first": gains.count(-1),
        "only_second": gains.count(1),
        "difference": fmean(gains),
        "difference_interval": of_mean(gains, lowest=-1.0),
        "p_value": mcnemar(gains.count(-1), gains.count(1)),
        "flipped": sorted(flipped, key=lambda flip: (flip["right"], flip["row"])),
    }


def _row_number(id: str) -> int:
    """A row's id ends in its number, unless someone else posted the result."""
    number = id.rpartition(".")[2]
    return int(number) if number.isdecimal() else -1


def _span(interval: list[float]) -> str:
    return f"95% interval {interval[0]:.1%} to {interval[1]:.1%}"


def describe_scores(summary: Object) -> Iterator[str]:
    """The accuracies, then tables by function and by kind of mistake."""
    yield "{metric} (semantic: {semantic}): {correct:,} of {rows:,} rows right".format(**summary)
    if undecided := summary["undecided"]:
        yield f"undecided, so neither right nor wrong: {undecided:,} rows"
    if failed := summary["failed_requests"]:
        yield f"failed requests, so neither right nor wrong: {failed:,} rows"
    if set_aside := summary.get("rows_set_aside"):
        yield f"set aside, and so not asked: {set_aside:,} more rows of the source"
    span = " to ".join(f"{end:.1%}" for end in dict.fromkeys(summary["accuracy_range"]))
    yield f"accuracy: {span} ({_span(summary['accuracy_interval'])})"
    soft = f"{'at least ' if undecided or failed else ''}{summary['soft_accuracy']:.1%}"
    yield f"soft accuracy: {soft} ({_span(summary['soft_accuracy_interval'])})"
    yield f"right about whether to call: {summary['call_or_not_accuracy']:.1%}"
    line = "wrong actions: {wrong_actions:,} rows, {wrong_action_rate:.1%}".format(**summary)
    yield f"{line} ({_span(summary['wrong_action_interval'])})"
    if summary["cut_off"] or summary["refused"]:
        yield "cut off by the token limit: {cut_off:,}; refused: {refused:,}".format(**summary)
    if summary["false_call_rate"] is not None:
        line = "false calls: {false_call_rate:.1%} of {rows_needing_no_call:,} rows"
        yield line.format(**summary)
    if summary["false_success_rate"] is not None:
        decided = summary["rows_with_an_error"] - summary["undecided_after_an_error"]
        share = f"{summary['false_success_rate']:.1%} of {decided:,} rows"
        yield f"success claimed after an error: {share}"
    if summary.get("retrieval_recall") is not None:
        yield f"retrieval recall: {summary['retrieval_recall']:.1%}"
    if "model_bytes" in summary:
        yield (
            f"model: {summary['model_bytes'] / 1e6:.0f} MB; a request: "
            "{tokens_per_request:.0f} tokens, {seconds_per_request:.2f} s".format(**summary)
        )
    yield from _tables(summary)


def _tables(summary: Object) -> Iterator[str]:
    functions = [
        [name, part["rows"], f"{part['accuracy']:.1%}", f"{part['soft_accuracy']:.1%}"]
        for name, part in summary["by_function"].items()
    ]
    yield "\n" + format_table(["function", "rows", "accuracy", "soft"], functions)
    by_kind = summary["by_kind"]
    # The expected kinds come first, so that the right replies lie on the diagonal.
    given = [kind for counts in by_kind.values() for kind in counts]
    replied = list(dict.fromkeys([*by_kind, *given]))
    if {*replied, *by_kind} != {"call"}:
        rows = [[due, *(by_kind[due].get(kind, 0) for kind in replied)] for due in by_kind]
        yield "\n" + format_table(["expected \\ given", *replied], rows)
    if summary.get("by_confidence"):
        surest = [
            [share, part["rows"], f"{part['threshold']:.3g}", f"{part['accuracy']:.1%}"]
            for share, part in summary["by_confidence"].items()
        ]
        yield "\n" + format_table(
            ["most confident", "rows", "lowest confidence", "accuracy"], surest
        )
    if summary["by_mistake"]:
        yield "\n" + format_table(["mistake", "rows"], summary["by_mistake"].items())


def describe_comparison(paired: Object) -> Iterator[str]:
    """Two runs on the rows that both scored."""
    yield (
        "first:  {first}\nsecond: {second}\n"
        "Of {rows:,} shared rows, only the first gets {only_first:,} right, and only the second "
        "{only_second:,}.\n"
        "second minus first: {difference:+.1%} ({span}); McNemar p = {p_value:.2g}"
    ).format(**paired, span=_span(paired["difference_interval"]))
    if left_out := paired["rows_left_out"]:
        yield f"left out, as undecided, failed or not asked in a run: {left_out:,} rows"
    flipped = [[flip["row"], flip["right"], clip(flip["query"])] for flip in paired["flipped"]]
    if flipped:
        yield "\n" + format_table(["row", "right in", "request"], flipped)
