"""`droidcall annotate`: a model marks how each argument should be compared in scoring."""

from collections import Counter
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Annotated

from droidcall.core.errors import DroidCallError
from droidcall.core.files import write_jsonl
from droidcall.core.jsontext import Object, dumps
from droidcall.core.options import Option, command
from droidcall.core.reports import Report, progress, warn
from droidcall.core.syntax.jsoncalls import find_json
from droidcall.core.syntax.replies import after_reasoning
from droidcall.generation.extract import api_entries, existing_entries, is_api_entry, update_entries
from droidcall.generation.prompts import object_of
from droidcall.models.inference.exchange import Request, describe_stops
from droidcall.models.inference.model import Model
from droidcall.models.inference.options import MaxTokens, ModelOptions
from droidcall.reading.catalogs.entries import read_entries
from droidcall.reading.options import CatalogName
from droidcall.scoring.verdict import CUT_OFF, REFUSED

_PROMPT = """\
A model's calls of this function will be compared with reference calls:

{function}

Decide how to compare each of these arguments: {names}.
- strict: only one value is right, as with a number, an address, an id or a fixed choice.
- semantic: free text, where other words with the same meaning are right too.

Reply with one JSON object, with a key for each of those arguments:
{{"<argument>": {{"reason": "<one sentence>", "match_type": "strict" or "semantic"}}}}"""
_MATCH_TYPES = ["strict", "semantic"]
_MARK_SCHEMA = object_of(reason={"type": "string"}, match_type={"enum": _MATCH_TYPES})
_ATTEMPTS = 3


@dataclass(frozen=True)
class AnnotateOptions(ModelOptions):
    """The arguments of `annotate`."""

    catalog: CatalogName
    _: KW_ONLY
    out: Annotated[
        str | Path | None, Option("By default the catalogue itself, or else api.jsonl.", "FILE")
    ] = None
    max_tokens: MaxTokens = 2048


@command(AnnotateOptions)
def annotate(options: AnnotateOptions) -> Report:
    """Have a model mark each argument strict or semantic, and return the counts.

    It raises DroidCallError if an argument is still unmarked at the end. The other marks are saved.

    Example:
        >>> annotate("api.jsonl", model="gpt-4o-mini", backend="openai")  # doctest: +SKIP
        Marked 5 arguments, and kept 0 marks, in api.jsonl.
    """
    model = Model.of(vars(options))
    out = options.out or _default_out(options.catalog)
    entries = existing_entries(Path(out))
    update_entries(entries, api_entries(options.catalog))
    to_mark = len(_all_unmarked(entries))
    kept = sum(len(entry["arguments"]) for entry in entries.values()) - to_mark
    errors = _ask_for_marks(entries, model, Path(out), options.max_tokens)
    unmarked = _all_unmarked(entries)
    marked = to_mark - len(unmarked)
    summary = f"Marked {marked:,} arguments, and kept {kept:,} marks, in {out}."
    if unmarked:
        cause = errors[0] if errors else "The model gave no usable mark."
        raise DroidCallError(
            f"{summary} Still unmarked, and so compared strictly: {', '.join(unmarked)}. {cause} "
            "Run this again, or with another model."
        )
    return Report({"marked": marked, "kept": kept}, [summary])


def _default_out(catalog: str | Path) -> Path:
    """The catalogue itself, or api.jsonl beside it if its shape has no place for marks."""
    path = Path(catalog)
    if path.suffix.lower() == ".jsonl" and all(map(is_api_entry, read_entries(catalog))):
        return path
    return path.with_name("annotated_api.jsonl" if path.name == "api.jsonl" else "api.jsonl")


def _ask_for_marks(
    entries: dict[str, Object], model: Model, out: Path, max_tokens: int
) -> list[str]:
    """Mark the arguments that have no `match_type`, save after each reply, and return errors."""
    backend = None
    errors = []
    stops: Counter[str | None] = Counter()
    for attempt in range(_ATTEMPTS):
        waiting = [entry for entry in entries.values() if _unmarked(entry)]
        if not waiting:
            break
        backend = backend or model.open()
        with progress("Marking", len(waiting), unit=" functions") as bar:
            requests = [_request(entry, attempt, max_tokens) for entry in waiting]
            for index, reply in backend.complete(requests):
                stops[reply.stopped] += 1
                if reply.error:
                    errors.append(reply.error)
                _apply_marks(waiting[index], after_reasoning(reply.text) or "", model.label)
                write_jsonl(out, entries.values())
                bar.update()
    write_jsonl(out, entries.values())
    for line in describe_stops(stops[CUT_OFF], stops[REFUSED], max_tokens):
        warn(line)
        errors.append(line)
    return errors


def _unmarked(entry: Object) -> list[str]:
    arguments = entry["arguments"].items()
    return [name for name, argument in arguments if argument and not argument.get("match_type")]


def _all_unmarked(entries: dict[str, Object]) -> list[str]:
    return [
        f"{function}.{argument}"
        for function, entry in entries.items()
        for argument in _unmarked(entry)
    ]


def _request(entry: Object, attempt: int, max_tokens: int) -> Request:
    names = _unmarked(entry)
    prompt = _PROMPT.format(function=dumps(entry), names=", ".join(names))
    return Request(
        [{"role": "user", "content": prompt}],
        schema=object_of(**dict.fromkeys(names, _MARK_SCHEMA)),
        max_tokens=max_tokens,
        temperature=0.7 if attempt else 0.0,
        seed=attempt,
    )


def _apply_marks(entry: Object, reply: str, model_name: str) -> None:
    """Copy the reply's usable marks into the entry."""
    for _, _, value in find_json(reply):
        marks = value.get("arguments", value) if isinstance(value, dict) else None
        if not isinstance(marks, dict):
            continue
        for name in _unmarked(entry):
            mark = marks[name] if isinstance(marks.get(name), dict) else {}
            if mark.get("match_type") in _MATCH_TYPES and mark.get("reason"):
                entry["arguments"][name] |= {
                    "reason": str(mark["reason"]),
                    "match_type": mark["match_type"],
                    "marked_by": model_name,
                }
