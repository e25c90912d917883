"""`droidcall train`: LoRA on all linear layers."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from droidcall.builders.options import Options
from droidcall.inference.models import Template, best_device, has_bfloat16, load_model
from droidcall.inference.recipe import FORMAT_VERSION, RECIPE, read_recipe
from droidcall.inference.views import TRAINABLE
from droidcall.pipeline.rows import read_valid
from droidcall.support.errors import DroidCallError, require
from droidcall.support.files import refuse_stdout, write_json
from droidcall.support.jsontext import Object, digest, try_loads
from droidcall.support.progress import say
from droidcall.support.tokenizers import load_tokenizer
from droidcall.training.data import Prepared, prepare
from droidcall.training.settings import Settings

_CHECKPOINTS = "checkpoints"
# A rerun may change these and go on. Any other change is another run.
_MAY_CHANGE = ("epochs", "max_steps", "save_steps", "max_length")


def train(
    source: Any,
    config: str,
    model: str,
    out: str | Path,
    settings: Settings | None = None,
    options: Options | None = None,
    catalog: str | Path | None = None,
    from_config: str | None = None,
    chat_template: str | Path | None = None,
) -> Object | None:
    """Train an adapter into `out`, or go on from its last checkpoint, and return its recipe.

    Under `accelerate launch`, every process but the first returns None.
    """
    refuse_stdout(out)
    out, settings, options = Path(out), settings or Settings(), options or Options()
    if config not in TRAINABLE:
        raise DroidCallError(f"A model can't learn from {config!r}. Use {', '.join(TRAINABLE)}.")
    found = read_valid(source, catalog, from_config)
    require("trl", "train")
    tokenizer = load_tokenizer(model, chat_template)
    template = Template(tokenizer)
    data = prepare(found, config, options, template, settings.validation, settings.max_length)
    model = str(Path(model).resolve()) if Path(model).is_dir() else model
    recipe = {
        "format_version": FORMAT_VERSION,
        "model": model,
        "config": config,
        "options": options.to_json(),
        "settings": asdict(settings),
        "source": found.source.name,
        "files": [{"name": part.name, "sha256": part.sha256()} for part in found.source.parts],
        "data_hash": digest([data.train, data.validation]).hex(),
        "rows": dict(data.rows),
    }
    earlier = _earlier_run(out, recipe)
    if earlier and "result" in earlier and earlier["settings"] == recipe["settings"]:
        say(f"{out} is already trained with these settings.")
        return earlier
    arguments = _arguments(out, settings, options.seed, bool(data.validation))
    is_first = arguments.process_index == 0
    arguments.distributed_state.wait_for_everyone()  # all have looked at the folder
    if is_first:
        write_json(out / RECIPE, recipe)
        say("Training on {train:,} rows, {validation:,} held out.".format_map(data.rows))

    trainer = _trainer(model, tokenizer, data, settings, arguments)
    trainer.train(resume_from_checkpoint=_last_checkpoint(out))
    if not is_first:
        return None
    trainer.model.save_pretrained(out)  # the best checkpoint, where there are validation rows
    tokenizer.save_pretrained(out)
    recipe["result"] = {
        "steps": trainer.state.global_step,
        "best_step": trainer.state.best_global_step,
        "validation_loss": trainer.state.best_metric,
    }
    write_json(out / RECIPE, recipe)
    return recipe


def _earlier_run(out: Path, recipe: Object) -> Object | None:
    if not out.exists() or (out.is_dir() and not any(out.iterdir())):
        return None
    earlier = read_recipe(out)
    if earlier is None or earlier.get("merged"):
        raise DroidCallError(
            f"{out} exists, and is no `droidcall train` run. Choose another --out."
        )

    def essence(each: Object) -> Object:
        fixed = {k: v for k, v in each["settings"].items() if k not in _MAY_CHANGE}
        return {
            "model": each["model"],
            "config": each["config"],
            "data": each["data_hash"],
            **fixed,
        }

    if changed := [k for k, v in essence(recipe).items() if essence(earlier).get(k) != v]:
        raise DroidCallError(
            f"{out} holds a run with another {', '.join(changed)}. Choose another --out."
        )
    return earlier


def _last_checkpoint(out: Path) -> str | None:
    """The newest whole one. The trainer writes its state last, so a kill leaves none."""
    states = (out / _CHECKPOINTS).glob("checkpoint-*/trainer_state.json")
    whole = {s["global_step"]: path.parent for path in states if (s := try_loads(path.read_text()))}
    if whole:
        say(f"Going on from step {max(whole)}.")
    return str(whole[max(whole)]) if whole else None


def _arguments(out: Path, settings: Settings, seed: int, has_validation: bool) -> Any:
    on_cpu = best_device() == "cpu"
    every = settings.save_steps or 0.1
    return require("trl", "train").SFTConfig(
        output_dir=str(out / _CHECKPOINTS),
        num_train_epochs=settings.epochs,
        max_steps=settings.max_steps or -1,
        learning_rate=settings.learning_rate,
        warmup_steps=0.05,
        # A CPU gains nothing from a batch, and pays for its padding.
        per_device_train_batch_size=1 if on_cpu else settings.batch_size,
        gradient_accumulation_steps=settings.batch_size if on_cpu else 1,
        per_device_eval_batch_size=1 if on_cpu else settings.batch_size,
        eval_strategy="steps" if has_validation else "no",
        eval_steps=every,
        save_steps=every,
        save_total_limit=2,
        load_best_model_at_end=has_validation,
        logging_steps=10,
        use_cpu=on_cpu,
        bf16=has_bfloat16(),
        activation_checkpointing=not on_cpu,
        dataloader_pin_memory=not on_cpu,
        ddp_find_unused_parameters=False,
        seed=seed,
        report_to="none",
        # The rows are tokenized and masked already. TRL would cut them at 1024 tokens.
        max_length=None,
        dataset_kwargs={"skip_prepare_dataset": True},
    )


def _trainer(model: str, tokenizer: Any, data: Prepared, settings: Settings, arguments: Any) -> Any:
    from datasets import Dataset

    require("transformers", "train").set_seed(arguments.seed)  # before LoRA draws its weights
    lora = require("peft", "train").LoraConfig(
        r=settings.rank,
        lora_alpha=settings.alpha,
        target_modules="all-linear",
        task_type="CAUSAL_LM",
    )
    return require("trl", "train").SFTTrainer(
        model=load_model(model),
        args=arguments,
        train_dataset=Dataset.from_list(data.train),
        eval_dataset=Dataset.from_list(data.validation) if data.validation else None,
        processing_class=tokenizer,
        peft_config=lora,
    )
