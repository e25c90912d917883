"""`droidcall train`: LoRA on all linear layers."""

import sys
from contextlib import redirect_stdout
from dataclasses import KW_ONLY, asdict, dataclass, replace
from pathlib import Path
from typing import Annotated

from droidcall.builders.configs import config_named
from droidcall.builders.options import RowSettings, TwinOptions
from droidcall.core.errors import DroidCallError, require
from droidcall.core.files import refuse_stdout, write_json
from droidcall.core.jsontext import Object, digest, try_loads
from droidcall.core.options import ChatTemplate, Option, command
from droidcall.core.reports import Report, say
from droidcall.core.tokenizers import load_tokenizer
from droidcall.models.inference.options import TrustRemoteCode
from droidcall.models.inference.recipe import (
    FORMAT_VERSION,
    RECIPE,
    describe_app,
    earlier_run,
    read_recipe,
)
from droidcall.models.inference.template import (
    TRAINABLE,
    Template,
    drop_stock_system,
    fix_todays_date,
    prompt_with_empty_thought,
)
from droidcall.models.inference.weights import load_model
from droidcall.models.runtimes.gguf import warn_if_unshippable
from droidcall.models.tagger.train import is_encoder, train_tagger
from droidcall.models.training.data import prepare
from droidcall.models.training.sources import read_together
from droidcall.models.training.trainer import PRESETS, TrainingOptions, arguments_for, make_trainer
from droidcall.reading.options import SourceOptions, Sources

_CHECKPOINTS = "checkpoints"
_TRAINABLE = "droidcall.models.inference.template:TRAINABLE"


@dataclass(frozen=True)
class TrainOptions(TrainingOptions, SourceOptions, TwinOptions):
    """The arguments of `train`."""

    inherited = (TrainingOptions,)  # from the preset
    source: Sources
    config: Annotated[str, Option("The format to learn.", listed=_TRAINABLE, once=True)]
    model: Annotated[
        str | Path,
        Option("The base model, as a Hub id or a folder. A sentence encoder becomes a tagger."),
    ]
    out: Annotated[
        str | Path, Option("The adapter's folder. A second call goes on from there.", "DIR")
    ]
    _: KW_ONLY
    preset: Annotated[
        str | None,
        Option(
            "Gives the training settings that you leave out (default: app for that config, and "
            "else small).",
            choices=tuple(PRESETS),
        ),
    ] = None
    chat_template: ChatTemplate = None
    trust_remote_code: TrustRemoteCode = False


@command(TrainOptions)
def train(options: TrainOptions) -> Report:
    """Fine-tune a language model with LoRA, or an encoder as a tagger, and return its record.

    Under `accelerate launch`, every process but the first gets an empty record.

    Example:
        >>> smol = "HuggingFaceTB/SmolLM2-135M-Instruct"
        >>> train("sample", "code_short", smol, "adapter", max_steps=2)["rows"]  # doctest: +SKIP
        {'set_aside': 0, 'train': 61, 'validation': 3}
    """
    with redirect_stdout(sys.stderr):  # the trainer prints its progress
        recipe = _fit(options)
    if not recipe:
        return Report({})
    result = recipe["result"]
    kind = "tagger" if "tagger" in recipe else "adapter"
    lines = [f"The {kind} is in {options.out}. Its training ended at step {result['steps']:,}."]
    if result["best_step"]:
        lines.append(
            f"The best checkpoint is kept: step {result['best_step']}, "
            f"validation loss {result['validation_loss']:.4f}."
        )
    elif result["validation_loss"] is not None:
        lines.append(f"Its validation loss is {result['validation_loss']:.4f}.")
    return Report(recipe, lines)


def _fit(options: TrainOptions) -> Object | None:
    """Train a model, or go on from its last checkpoint. The first process returns its recipe."""
    refuse_stdout(options.out)
    out, config, model = Path(options.out), options.config, str(options.model)
    row_settings = RowSettings.of(options)
    _check_config(config, row_settings)
    # A run of 0.3 or earlier stored no preset. It goes on with its settings and its template.
    stored = read_recipe(out) if out.is_dir() else None
    is_current = stored is None or "preset" in stored
    preset = options.preset or ("app" if config == "app" and is_current else "small")
    settings = replace(PRESETS[preset], **options.given(TrainingOptions))
    # With the usual mean over tokens, such a model learns only to decline, which it writes as `[]`.
    if config_named(config).is_as_said:
        settings = replace(settings, balance_rows=True)

    sources = options.open_all(options.source)
    valid = read_together(sources, options.catalog)
    recipe = {
        "format_version": FORMAT_VERSION,
        "model": str(Path(model).resolve()) if Path(model).is_dir() else model,
        "config": config,
        "options": row_settings.to_json(),
        "source": valid.source.name,
        "sources": [source.name for source in sources],
        "catalog": options.catalog and str(options.catalog),
        "files": [{"name": part.name, "sha256": part.sha256()} for part in valid.source.parts],
    }
    if is_encoder(model, options.trust_remote_code):
        chosen = options.given(TrainingOptions)
        return train_tagger(valid, recipe, row_settings, chosen, out, options.trust_remote_code)
    require("trl", "train")
    tokenizer = load_tokenizer(model, options.chat_template, options.trust_remote_code)
    if is_current:
        recipe["preset"] = preset
        fix_todays_date(tokenizer)
        if config_named(config).one_reply:  # its replies have no reasoning
            prompt_with_empty_thought(tokenizer)
        if config == "app" and not options.chat_template:
            drop_stock_system(tokenizer)
    template = Template(tokenizer)
    data = prepare(valid, config, row_settings, template, settings.validation, settings.max_length)
    recipe |= {
        "settings": asdict(settings),
        "data_hash": digest([data.train, data.validation]).hex(),
        "rows": dict(data.rows),
        **describe_app([row.conversation for row in valid.of_split("train")], config),
    }
    earlier = earlier_run(out, recipe, asdict(TrainingOptions()))
    if "result" in earlier and earlier["settings"] == recipe["settings"]:
        say(f"{out} is already trained with these settings.")
        return earlier

    arguments = arguments_for(out / _CHECKPOINTS, settings, row_settings.seed, data)
    is_first_process = arguments.process_index == 0
    arguments.distributed_state.wait_for_everyone()  # all have looked at the folder
    if is_first_process:
        write_json(out / RECIPE, recipe)
        say(f"Training on {data.rows['train']:,} rows, {data.rows['validation']:,} held out.")
    base_model = load_model(model, trust_remote_code=options.trust_remote_code)
    if is_first_process:
        warn_if_unshippable(base_model)
    trainer = make_trainer(base_model, tokenizer, data, settings, arguments)
    trainer.train(resume_from_checkpoint=_last_checkpoint(out))
    if not is_first_process:
        return None
    losses = [entry["eval_loss"] for entry in trainer.state.log_history if "eval_loss" in entry]
    for lora in trainer.model.peft_config.values():  # a set, whose order differs from run to run
        lora.target_modules = sorted(lora.target_modules)
    trainer.model.save_pretrained(out)  # the best checkpoint, where there are validation rows
    tokenizer.save_pretrained(out)
    recipe["result"] = {
        "steps": trainer.state.global_step,
        "best_step": trainer.state.best_global_step,
        "validation_loss": min(losses, default=None),
    }
    write_json(out / RECIPE, recipe)
    return recipe


def _check_config(config: str, row_settings: RowSettings) -> None:
    if config not in TRAINABLE:
        raise DroidCallError(f"A model can't learn from {config!r}. Use {', '.join(TRAINABLE)}.")
    if row_settings.negatives and not config_named(config).lists_tools:
        raise DroidCallError(
            f"`{config}` shows no tools, so a twin that lacks one would contradict its row. Drop "
            "--negatives, and add rows that decline with `generate --decline-share`."
        )


def _last_checkpoint(out: Path) -> str | None:
    """The newest whole checkpoint. The trainer writes its state last, so that marks one whole."""
    folders_by_step = {}
    for path in (out / _CHECKPOINTS).glob("checkpoint-*/trainer_state.json"):
        if state := try_loads(path.read_text()):
            folders_by_step[state["global_step"]] = path.parent
    if not folders_by_step:
        return None
    step = max(folders_by_step)
    say(f"Going on from step {step}.")
    return str(folders_by_step[step])
