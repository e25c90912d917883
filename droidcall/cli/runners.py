"""How a command's function is called and its result printed. Each returns the exit status.

Imports are late, so that a command loads only its own code.
"""

import json
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from droidcall.core.errors import DroidCallError

if TYPE_CHECKING:
    from droidcall.core.reports import Report
    from droidcall.validators import Finding

Function = Callable[..., "Report"]


def call(function: Function, keywords: dict[str, Any], as_json: bool) -> int:
    """The usual way: call the function, and print its report."""
    if hasattr(vars(function)["options"], "jobs") and not _states_jobs(keywords):
        from droidcall.dataset.workers import default_jobs

        keywords["jobs"] = default_jobs()
    return _print(function(**keywords), as_json, is_stdout_taken=keywords.get("out") == "-")


def _states_jobs(keywords: dict[str, Any]) -> bool:
    from droidcall.core.files import read_toml

    plan = read_toml(Path(keywords["plan"])) if "plan" in keywords else {}
    return "jobs" in keywords or "jobs" in plan


def _print(report: "Report", as_json: bool, is_stdout_taken: bool = False) -> int:
    if as_json:
        print(json.dumps(report.get("runs", report), indent=2))
    elif str(report):
        print(report, file=sys.stderr if is_stdout_taken else sys.stdout)
    return 0 if report.ok else 1


def validate(_: Function, keywords: dict[str, Any], as_json: bool) -> int:
    """Print each finding as it comes, so that memory stays flat."""
    from droidcall.core.reports import printable
    from droidcall.dataset.inspection import ValidateOptions, count_findings

    opening = '{"problems": ['

    def show(finding: "Finding") -> None:
        nonlocal opening
        if as_json:
            print(f"{opening or ','}\n  {json.dumps(finding.to_json())}", end="")
            opening = ""
        else:
            print(printable(finding))

    counts = count_findings(ValidateOptions(**keywords), show)
    print(f"{opening}\n], {json.dumps(counts)[1:]}" if as_json else counts)
    return 0 if counts.ok else 1


def evaluate(function: Function, keywords: dict[str, Any], as_json: bool) -> int:
    """Take a TOML file in the source's place for a plan."""
    if keywords.get("source", "").lower().endswith(".toml"):
        keywords["plan"] = keywords.pop("source")
    return call(function, keywords, as_json)


def results(function: Function, keywords: dict[str, Any], as_json: bool) -> int:
    """Show the runs, or start the recorder if the first word is `serve`."""
    port, words = keywords.pop("port"), keywords.pop("folder")
    is_serving = words[:1] == ["serve"]
    folders = words[1:] if is_serving else words
    if len(folders) > 1:
        raise DroidCallError("Give one folder of runs. To compare two runs, use --compare.")
    folder = folders[0] if folders else vars(function)["options"].folder
    if not is_serving:
        return call(function, keywords | {"folder": folder}, as_json)
    from droidcall.models.evaluation.recorder import serve

    serve(Path(folder), port)
    return 0


def predict(_: Function, keywords: dict[str, Any], as_json: bool) -> int:
    """Answer one request, or without one each line of the terminal."""
    from droidcall.models.shipping.predict import PredictOptions, converse

    is_dialogue, status = "request" not in keywords, 0
    options = PredictOptions(**{"request": "", **keywords})
    for report in converse(options, _typed_lines() if is_dialogue else [options.request]):
        status = _print(report, as_json)
        sys.stdout.flush()
        if report["is_correction"] and not as_json:
            print("This corrects the last calls.", file=sys.stderr)
        if report["confidence"] is not None and not as_json:
            print(f"confidence: {report['confidence']:.2f}", file=sys.stderr)
    return 0 if is_dialogue else status


def _typed_lines() -> Iterator[str]:
    while True:
        if sys.stdin.isatty():
            print("you (Ctrl-D ends): ", end="", file=sys.stderr, flush=True)
        if not (line := sys.stdin.readline()):
            return
        if line.strip():
            yield line.strip()
