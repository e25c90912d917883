"""train and merge."""

import sys
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Any

from droidcall.api.options import fields_in, options_from, source_from
from droidcall.support.errors import DroidCallError
from droidcall.support.reports import Report


def train(
    source: Any,
    config: str,
    model: str | Path,
    out: str | Path,
    *,
    preset: str = "small",
    epochs: float | None = None,
    max_steps: int | None = None,
    learning_rate: float | None = None,
    rank: int | None = None,
    alpha: int | None = None,
    batch_size: int | None = None,
    gradient_accumulation: int | None = None,
    dropout: float | None = None,
    trust_remote_code: bool = False,
    max_length: int | None = None,
    validation: float | None = None,
    save_steps: int | None = None,
    chat_template: str | Path | None = None,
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
) -> Report:
    """Fine-tune a model with LoRA, and return the adapter's record, as in its droidcall.json.

    Under `accelerate launch`, every process but the first gets an empty record.

    Args:
        source: The rows. Only its train split is learned.
        config: The format that the model learns.
        model: The base model, as a Hub id or a folder.
        out: The adapter's folder. A second call goes on from its last checkpoint.
        preset: "small" or "paper". It gives each setting below that is None.
        epochs: The number of passes over the rows.
        max_steps: Stop after this many steps, in place of `epochs`.
        learning_rate: The peak learning rate.
        rank, alpha: LoRA's rank and scale.
        batch_size: The rows in one batch on each device.
        gradient_accumulation: The batches that make one step.
        dropout: LoRA's dropout.
        trust_remote_code: Let the model run code of its own.
        max_length: Refuse rows that have more tokens than this.
        validation: The share of train to hold out, if the source has no validation split.
        save_steps: Validate and save this often. The default is ten times a run.
        chat_template: A Jinja file, in place of the tokenizer's own template.
        catalog, from_config, corrections, seed, num_tools, separators, prompt, one_call_per_turn,
            negatives, clarifications, failures: As in `build`.

    Example:
        >>> smol = "HuggingFaceTB/SmolLM2-135M-Instruct"
        >>> train("sample", "code_short", smol, "adapter", max_steps=2)["rows"]  # doctest: +SKIP
        {'set_aside': 0, 'train': 61, 'validation': 3}
    """
    keywords = dict(locals())
    from droidcall.training.options import PRESETS, TrainingOptions
    from droidcall.training.train import train as fit

    if preset not in PRESETS:
        raise DroidCallError(f"There is no preset {preset!r}. Choose from {', '.join(PRESETS)}.")
    settings = replace(PRESETS[preset], **fields_in(keywords, TrainingOptions))
    options = options_from(keywords)
    with redirect_stdout(sys.stderr):  # the trainer prints its progress
        recipe = fit(
            source_from(keywords),
            config,
            str(model),
            out,
            settings,
            options,
            catalog,
            None,
            chat_template,
            trust_remote_code,
        )
    if not recipe:
        return Report({})
    result = recipe["result"]
    lines = [f"The adapter is in {out}. Its training ended at step {result['steps']:,}."]
    if result["best_step"]:
        best = (
            "The best checkpoint is kept: step {best_step}, validation loss {validation_loss:.4f}."
        )
        lines.append(best.format(**result))
    return Report(recipe, lines)


def merge(
    adapter: str | Path,
    out: str | Path,
    *,
    model: str | Path | None = None,
    dtype: str = "float32",
    trust_remote_code: bool = False,
) -> Report:
    """Fold an adapter into its base model, and return the `folder` of the standalone model.

    Args:
        adapter: What `train` wrote.
        out: The folder to write.
        model: The base model, if it has moved since training.
        dtype: "float32", "bfloat16" or "float16". Half precision rounds the weights.
        trust_remote_code: As in `train`.

    Example:
        >>> merge("adapter", "merged")  # doctest: +SKIP
        The merged model is in merged.
    """
    from droidcall.training.merge import merge as fold

    if dtype not in ("float32", "bfloat16", "float16"):
        raise DroidCallError(f"dtype is {dtype!r}. Choose float32, bfloat16 or float16.")
    fold(adapter, out, str(model) if model else None, dtype, trust_remote_code)
    return Report({"folder": str(out)}, [f"The merged model is in {out}."])
