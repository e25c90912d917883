"""score, evaluate and results."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from droidcall.api.options import fields_in, model_from, row_options_in, source_from
from droidcall.support.errors import DroidCallError
from droidcall.support.reports import Report, format_table


def score(
    source: Any,
    *,
    metric: str = "matched",
    semantic: str | None = None,
    catalog: str | Path | None = None,
    format: str = "auto",
    pass_file: str | Path | None = None,
    fail_file: str | Path | None = None,
    overwrite: bool = False,
) -> Report:
    """Score predictions, and return the accuracy with its interval and the kinds of mistake.

    Args:
        source: A file or a list of rows, each with a `response` and its labelled `answers`.
        metric: "matched", "exact" or "paper".
        semantic: How free text is compared: "embedding", "bertscore" or "off".
        catalog: The functions, for rows that list none.
        format: The syntax of responses that are text, or the name of a config that has it.
        pass_file, fail_file: Write the right and the wrong rows here.
        overwrite: Replace a file that droidcall did not write.

    Example:
        >>> label = [{"name": "dial", "arguments": {"number": "112"}}]
        >>> score([{"response": 'dial(number="112")', "answers": label}])["accuracy"]
        1.0
    """
    from droidcall.builders.configs import CONFIGS
    from droidcall.evaluation.results import write_verdicts
    from droidcall.evaluation.score import score as score_rows
    from droidcall.evaluation.summary import describe_scores
    from droidcall.sources.locations import open_source
    from droidcall.support.files import check_output

    passed, failed = (Path(each) if each else None for each in (pass_file, fail_file))
    if passed and passed == failed:
        raise DroidCallError("--pass-file and --fail-file are the same. Name two files.")
    opened = open_source(source)
    for path in filter(None, [passed, failed]):
        check_output(path, overwrite, opened.paths)
    syntaxes = {"hermes": "tags"} | {
        name: config.syntax.name if config.syntax else "auto" for name, config in CONFIGS.items()
    }
    scores = score_rows(opened, metric, catalog, syntaxes.get(format, format), semantic)
    write_verdicts(passed, failed, scores.rows, receipt=True)
    return Report(scores.summary, describe_scores(scores.summary))


def evaluate(
    source: Any = None,
    *,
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
    plan: str | Path | None = None,
    config: str | None = None,
    split: str | None = None,
    limit: int | None = None,
    tools: str = "row",
    shots: int = 0,
    examples: Any = None,
    failures: float | None = None,
    max_turns: int = 8,
    max_tokens: int = 512,
    constrain: bool = False,
    metric: str = "matched",
    semantic: str | None = None,
    name: str | None = None,
    out: str | Path = "runs",
    record: str | None = None,
    html: str | Path | None = None,
    overwrite: bool = False,
    catalog: str | Path | None = None,
    from_config: str | None = None,
    corrections: str | Path | None = None,
    seed: int | None = None,
    num_tools: int | None = None,
    separators: tuple[str, str] | None = None,
    prompt: str | Path | None = None,
    one_call_per_turn: bool | None = None,
) -> Report:
    """Ask a model each row of a split, and return its scores and the `folder` of the run.

    Args:
        source: The rows to ask.
        model: A Hub id, a folder, a package, or the name of a model on a server.
        adapter: A LoRA adapter. It names its own base model.
        backend: "local", "openai" or "deepseek". A `base_url` implies a server.
        base_url: The address of an OpenAI-compatible server, with /v1.
        api_key_env: The environment variable that holds the server's key.
        chat_template: A Jinja file, in place of a local tokenizer's own template.
        concurrency: The requests in flight, or the size of a local batch.
        timeout, retries: The seconds and the further attempts that one request gets.
        request_fields: Further fields of each request, such as {"reasoning_effort": "none"}.
        trust_remote_code: Let a local model run code of its own.
        plan: A TOML file of several models and tasks, in place of `source` and `model`. The result
            then has a list of `runs`.
        config: The prompt format. The default is the one that the model was trained on, or "code".
        split: The default is test, or else validation, or else train.
        limit: Ask only this many rows.
        tools: The functions to offer: "row", "labelled", "all" or "retrieved".
        shots: How many train rows to show as examples.
        examples: Their source. The default is `source`.
        failures: The share of rows in which a call returns an error, which the model should admit.
        max_turns: The most replies that one row gets.
        max_tokens: The limit of one reply.
        constrain: Hold each reply to the grammar of the offered functions.
        metric, semantic: As in `score`.
        name: The task's column in `results`.
        out: The folder that keeps the runs. A second call asks only what is missing.
        record: The address of a recorder to post the result to.
        html, overwrite: As in `results`.
        catalog, from_config, corrections, seed, num_tools, separators, prompt,
            one_call_per_turn: As in `build`. The defaults are those of the training.

    Example:
        >>> evaluate("sample", adapter="adapter", limit=4)["rows"]  # doctest: +SKIP
        4
    """
    keywords = dict(locals())
    from droidcall.evaluation import recorder
    from droidcall.evaluation.evaluate import evaluate as run
    from droidcall.evaluation.plan import read_plan
    from droidcall.evaluation.results import load_results
    from droidcall.evaluation.summary import describe_scores
    from droidcall.evaluation.tasks import Task
    from droidcall.support.files import check_output

    if bool(plan) == (source is not None or bool(model or adapter)):
        raise DroidCallError("Give either a SOURCE and a --model, or a --plan.")
    if plan:
        runs = read_plan(Path(plan))
    elif source is None:
        raise DroidCallError("No SOURCE is named. Give one, such as sample.")
    else:
        keywords["source"] = source_from(keywords)
        task = Task(**fields_in(keywords, Task), options=row_options_in(keywords))
        runs = [(model_from(keywords), task)]
    if html:
        check_output(Path(html), overwrite)
    summaries, lines, files = [], [], []
    for asked, task in runs:
        result = run(asked, task, out)
        summaries.append({key: value for key, value in result.items() if key != "scores"})
        lines += [f"{result['model']} on {result['task']}", *describe_scores(result)]
        lines.append(f"\nSaved in {result['folder']}")
        files.append(Path(result["folder"], "result-{metric}-{semantic}.json".format(**result)))
        if record:
            recorder.record(result, record)
    if html:
        lines.append(_write_page([each for file in files for each in load_results(file)], html))
    return Report({"runs": summaries} if plan else summaries[0], lines)


def results(
    folder: str | Path = "runs",
    *,
    compare: Sequence[str | Path] | None = None,
    metric: str = "matched",
    csv: str | Path | None = None,
    html: str | Path | None = None,
    overwrite: bool = False,
) -> Report:
    """Return the saved `runs`, or the paired comparison of two of them.

    Args:
        folder: The folder that keeps the runs.
        compare: Two runs, each named by its folder or its model.
        metric: The results to compare, where a run was scored by several metrics.
        csv: Also write a line for each run.
        html: Also write a page that shows where each run went wrong.
        overwrite: Replace a file that droidcall did not write.

    Example:
        >>> results(compare=["base", "base+adapter"])["only_second"]  # doctest: +SKIP
        69
    """
    import msgspec

    from droidcall.evaluation import results as saved
    from droidcall.evaluation.summary import describe_comparison
    from droidcall.support.files import check_output, output_file

    if html:
        check_output(Path(html), overwrite)
    if compare:
        first, second = (saved.find_result(str(each), Path(folder), metric) for each in compare)
        paired = saved.compare(first, second)
        written = [_write_page([first, second], html)] if html else []
        return Report(paired, [*describe_comparison(paired), *written])
    found = saved.load_results(Path(folder))
    if not found:
        raise DroidCallError(f"{folder} holds no results. Run `droidcall evaluate` first.")
    if csv:
        check_output(Path(csv), overwrite)
        with output_file(Path(csv)) as file:
            file.write(saved.to_csv(found).encode("utf-8-sig"))  # the BOM tells Excel
    header, *lines = saved.table(found)
    written = [_write_page(found, html)] if html else []
    return Report({"runs": msgspec.to_builtins(found)}, [format_table(header, lines), *written])


def _write_page(runs: list[Any], path: str | Path) -> str:
    from droidcall.evaluation.page import write_page
    from droidcall.support.files import output_file

    page = write_page(runs)
    with output_file(Path(path)) as file:
        file.write(page.encode())
    return f"\nWrote the page {path}."
