"""`droidcall generate`: rows for a catalogue's functions, from patterns or from a teacher model."""

from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Annotated

from droidcall.core.errors import DroidCallError, require
from droidcall.core.files import require_jsonl_name
from droidcall.core.options import Option, Overwrite, as_list, command, declared
from droidcall.core.reports import Report
from droidcall.generation.options import GenerationOptions
from droidcall.generation.teacher import first_prompts, generate_rows
from droidcall.models.inference.model import Model
from droidcall.models.inference.options import ModelOptions
from droidcall.reading.options import CatalogName

# Patterns have their own defaults, so these are passed on only if the user set them.
_PATTERN_OPTIONS = ("rows", "seed", "ask_share", "decline_share", "overwrite")


@dataclass(frozen=True)
class GenerateOptions(GenerationOptions, ModelOptions):
    """The arguments of `generate`."""

    catalog: CatalogName
    out: Annotated[
        str | Path | None, Option("The JSONL file. A second call goes on from its .state.", "FILE")
    ] = None
    _: KW_ONLY
    patterns: Annotated[
        str | Path | None,
        Option(
            "Draw the rows from these sentence patterns, or mobile-actions, with no model.", "FILE"
        ),
    ] = None
    dry_run: Annotated[bool, Option("Give the first `prompts`, and ask nothing.")] = False
    overwrite: Overwrite = False


@command(GenerateOptions)
def generate(options: GenerateOptions) -> Report:
    """Write rows for a catalogue's functions, from patterns or by a model, and return the counts.

    Example:
        >>> len(generate("mobile-actions", complex_rows=0, dry_run=True)["prompts"])
        7
    """
    if options.out:
        require_jsonl_name(Path(options.out))
    if options.patterns:
        return _from_patterns(options, options.patterns)
    if options.dry_run:
        prompts = first_prompts(options.catalog, options)
        lines = [
            f"[{target}: {message['role']}]\n{message['content']}\n"
            for target, messages in prompts.items()
            for message in messages
        ]
        return Report({"prompts": prompts}, lines)
    if not options.out:
        raise DroidCallError("There is nowhere to write. Pass --out FILE, or --dry-run.")
    model, out = Model.of(vars(options)), Path(options.out)
    return generate_rows(options.catalog, model, out, options, options.overwrite)


def _from_patterns(options: GenerateOptions, patterns: str | Path) -> Report:
    for module in ("faker", "hassil", "unicode_rbnf"):
        require(module, "generate")
    from droidcall.generation.patterns.write import write_rows

    for name in options.named:
        if name not in (*_PATTERN_OPTIONS, "catalog", "out", "patterns", "functions"):
            flag = declared(GenerateOptions)[name].flag
            raise DroidCallError(
                f"{flag} is for a model, and --patterns uses none. Drop one of them."
            )
    if not options.out:
        raise DroidCallError("There is nowhere to write. Pass --out FILE.")
    keywords = {name: getattr(options, name) for name in _PATTERN_OPTIONS if name in options.named}
    functions = as_list(options.functions)
    kinds = write_rows(options.catalog, patterns, Path(options.out), functions, **keywords)
    rows = sum(kinds.values())
    by_kind = ", ".join(f"{count:,} {kind}" for kind, count in kinds.items())
    summary = f"{rows:,} rows are in {options.out}: {by_kind}."
    return Report({"rows": rows, "kinds": kinds}, [summary])
