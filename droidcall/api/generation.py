"""extract, annotate, generate, dedupe and split."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from droidcall.api.options import fields_in, model_from
from droidcall.support.errors import DroidCallError
from droidcall.support.reports import Report, format_table

if TYPE_CHECKING:
    from droidcall.generation.generate import Outcome


def extract(module: str | Path, out: str | Path) -> Report:
    """Turn typed Python functions into a catalogue, and return its `entries` and `warnings`.

    Args:
        module: A Python file, which is read and never run, or an MCP or OpenAI tool list.
        out: The JSONL catalogue to write or update.

    Example:
        >>> _ = Path("app.py").write_text('def wave() -> None: "Wave a hand."')
        >>> extract("app.py", "api.jsonl")
        Wrote 1 functions to api.jsonl.
    """
    from droidcall.generation.extract import extract as extract_into
    from droidcall.support.progress import warn

    found = extract_into(module, out)
    for warning in found.warnings:
        warn(warning)
    return Report(vars(found), [f"Wrote {len(found.entries):,} functions to {out}."])


def annotate(
    catalog: str | Path,
    *,
    out: str | Path | None = None,
    max_tokens: int = 2048,
    model: str | Path | None = None,
    adapter: str | Path | None = None,
    backend: str | None = None,
    base_url: str | None = None,
    api_key_env: str | None = None,
    chat_template: str | Path | None = None,
    concurrency: int = 8,
    timeout: float = 120.0,
    retries: int = 4,
    request_fields: dict[str, Any] | None = None,
    trust_remote_code: bool = False,
) -> Report:
    """Have a model mark each argument strict or semantic, and return the counts.

    It raises DroidCallError if an argument is still unmarked at the end. The other marks are saved.

    Args:
        catalog: The functions.
        out: The catalogue to write. The default is `catalog` itself, or api.jsonl beside a
            catalogue of another form.
        max_tokens: The limit of one reply.
        model, adapter, backend, base_url, api_key_env, chat_template, concurrency, timeout,
            retries, request_fields, trust_remote_code: The model to ask, as in `evaluate`.

    Example:
        >>> annotate("api.jsonl", model="gpt-4o-mini", backend="openai")  # doctest: +SKIP
        Marked 5 arguments, and kept 0 marks, in api.jsonl.
    """
    asked = model_from(locals())
    from droidcall.generation.annotate import annotate as mark
    from droidcall.generation.extract import annotated_path

    out = out or annotated_path(catalog)
    done = mark(catalog, asked, out, max_tokens)
    line = f"Marked {done.marked:,} arguments, and kept {done.kept:,} marks, in {out}."
    if done.unmarked:
        cause = done.errors[0] if done.errors else "The model gave no usable mark."
        raise DroidCallError(
            f"{line} Still unmarked, and so compared strictly: {', '.join(done.unmarked)}. {cause} "
            "Run this again, or with another model."
        )
    return Report({"marked": done.marked, "kept": done.kept}, [line])


def generate(
    catalog: str | Path,
    out: str | Path | None = None,
    *,
    rows: int = 300,
    complex_rows: int | None = None,
    ask_share: float = 0.0,
    decline_share: float = 0.0,
    like: str | Path | None = None,
    held_out: Any = None,
    functions: str | Sequence[str] = (),
    combinations: Sequence[Sequence[str]] = (),
    examples: Any = "sample",
    rows_per_request: int = 10,
    max_tokens: int = 2048,
    temperature: float = 1.0,
    request_budget: int | None = None,
    token_budget: int | None = None,
    patience: int = 5,
    threshold: float = 0.75,
    tokenizer: str | None = None,
    seed: int = 0,
    dry_run: bool = False,
    overwrite: bool = False,
    model: str | Path | None = None,
    adapter: str | Path | None = None,
    backend: str | None = None,
    base_url: str | None = None,
    api_key_env: str | None = None,
    chat_template: str | Path | None = None,
    concurrency: int = 8,
    timeout: float = 120.0,
    retries: int = 4,
    request_fields: dict[str, Any] | None = None,
    trust_remote_code: bool = False,
) -> Report:
    """Have a model write rows for a catalogue's functions, and return the counts.

    Args:
        catalog: The functions.
        out: The JSONL file to write. A second call goes on from `<out>.state`.
        rows: How many rows to write for each function.
        complex_rows: How many rows pass one call's result to another. With `combinations`, this is
            the number for each. The default is `rows`.
        ask_share: The share of all rows that ask for a missing value, and then call.
        decline_share: The share of all rows that decline.
        like: A run on validation rows. The function that failed most there gets `rows` new rows,
            and the others get fewer.
        held_out: A source of test rows to stay clear of, if that run's source has none.
        functions: Write rows only for these.
        combinations: Groups of 2 to 4 functions to chain. The default is those whose types fit.
        examples: A source whose rows show the model the form.
        rows_per_request: How many rows to ask for at once.
        max_tokens: The limit of one reply.
        temperature: The model's sampling temperature.
        request_budget: Stop after this many requests.
        token_budget: Stop after this many tokens.
        patience: Give a function up after this many requests without a new row.
        threshold, tokenizer: The similarity filter, as in `dedupe`.
        seed: Decides every random choice.
        dry_run: Return the first `prompts`, and ask nothing.
        overwrite: Replace a file that droidcall did not write.
        model, adapter, backend, base_url, api_key_env, chat_template, concurrency, timeout,
            retries, request_fields, trust_remote_code: The model to ask, as in `evaluate`.

    Example:
        >>> len(generate("mobile-actions", complex_rows=0, dry_run=True)["prompts"])
        7
    """
    functions = [functions] if isinstance(functions, str) else functions
    keywords = dict(locals())
    from droidcall.generation import generate as generation
    from droidcall.generation.targets import GenerationOptions

    settings = GenerationOptions(**fields_in(keywords, GenerationOptions))
    if dry_run:
        prompts = {name: r.messages for name, r in generation.first_requests(catalog, settings)}
        lines = [f"[{k}: {m['role']}]\n{m['content']}\n" for k, v in prompts.items() for m in v]
        return Report({"prompts": prompts}, lines)
    if not out:
        raise DroidCallError("There is nowhere to write. Pass --out FILE, or --dry-run.")
    done = generation.generate(catalog, model_from(keywords), out, settings, overwrite)
    return _generated(done, Path(out), patience)


def _generated(done: "Outcome", out: Path, patience: int) -> Report:
    from droidcall.pipeline.tally import describe_each
    from droidcall.support.files import rejected_path

    header = ["function", "rows", "wanted", "stopped"]
    targets = []
    for target in done.targets:
        cause = "nothing new; raise --patience" if target.barren >= patience else "budget spent"
        is_short = len(target.rows) < target.wanted
        targets.append(
            [target.name, len(target.rows), target.wanted, cause if is_short else "done"]
        )
    lines = [format_table(header, targets), f"\n{done.in_file:,} rows are in {out}."]
    rejects = dict(done.rejects.most_common())
    if rejects:
        place = f"{done.rejects.total():,} rejects are in {rejected_path(out)}"
        lines.append(f"{place}: {describe_each(rejects)}.")
    usage = {key: getattr(done, key) for key in ("requests", "failed_requests", "tokens")}
    lines.append("This run: {:,} requests, {:,} failed, {:,} tokens.".format(*usage.values()))
    listed = [dict(zip(header, each, strict=True)) for each in targets]
    return Report({"rows": done.in_file, "targets": listed, "rejects": rejects, **usage}, lines)


def dedupe(
    source: Any,
    out: str | Path,
    *,
    threshold: float = 0.75,
    tokenizer: str | None = None,
    from_config: str | None = None,
    overwrite: bool = False,
) -> Report:
    """Copy a source without the rows whose request is like an earlier one, and return the counts.

    Args:
        source: The rows.
        out: The JSONL file to write. The rows that are left out go to a file beside it.
        threshold: Two requests are alike above this ROUGE-L.
        tokenizer: Compare this tokenizer's tokens, and not words.
        from_config: As in `build`.
        overwrite: Replace a file that droidcall did not write.

    Example:
        >>> dedupe("sample", "distinct.jsonl")
        80 read, 80 kept, 0 similar, 0 unreadable
    """
    from droidcall.generation.dedupe import dedupe as keep_distinct
    from droidcall.support.files import rejected_path

    counts = vars(keep_distinct(source, out, threshold, tokenizer, from_config, overwrite))
    each = ", ".join(f"{rows:,} {name}" for name, rows in counts.items())
    lines = [f"{sum(counts.values()):,} read, {each}"]
    if (counts["similar"] or counts["unreadable"]) and str(out) != "-":
        lines.append(f"The rows left out are in {rejected_path(Path(out))}.")
    return Report(counts, lines)


def split(
    sources: Any,
    out: str | Path,
    *,
    num_test: int = 200,
    seed: int = 0,
    threshold: float = 0.75,
    tokenizer: str | None = None,
    from_config: str | None = None,
    overwrite: bool = False,
) -> Report:
    """Join sources and hold out a test split, and return the number of rows in each file.

    Args:
        sources: A source or a list of sources.
        out: The folder for train.jsonl and test.jsonl.
        num_test: How many rows to hold out. Similar rows stay on one side.
        seed: Decides which rows are held out.
        threshold, tokenizer, from_config, overwrite: As in `dedupe`.

    Example:
        >>> dict(split("sample", "data", num_test=20))
        {'train': 60, 'test': 20}
    """
    from droidcall.generation.split import split as hold_out

    counts = hold_out(sources, out, num_test, seed, threshold, tokenizer, from_config, overwrite)
    return Report(counts, [f"{Path(out, name)}.jsonl: {n:,} rows" for name, n in counts.items()])
