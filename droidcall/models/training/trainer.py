"""The settings of a training, and TRL's trainer as it is set up for them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, fields
from itertools import chain
from pathlib import Path
from random import Random
from statistics import fmean
from typing import Annotated, Any

from droidcall.core.errors import require
from droidcall.core.options import Option, OptionGroup
from droidcall.core.reports import say
from droidcall.models.inference.weights import best_device, trains_in_bfloat16
from droidcall.models.training.data import IGNORED, Prepared

# PEFT refuses two of their layers, whose weights a fused kernel reads directly.
_MAMBA_FAMILIES = ("falcon_h1", "falcon_mamba", "mamba", "mamba2", "nemotron_h")
_LONG_ROW = 512  # tokens; from here on a CPU gains nothing from a batch, and pays for its memory


@dataclass(frozen=True, kw_only=True)
class TrainingOptions(OptionGroup):
    """The defaults suit a model under a billion parameters, and hundreds of rows."""

    heading = "training"
    epochs: Annotated[float, Option("The number of passes over the rows.", lowest=0)] = 3.0
    max_steps: Annotated[
        int | None, Option("Stop after this many steps, in place of the epochs.", lowest=1)
    ] = None
    learning_rate: Annotated[float, Option("The peak learning rate.", lowest=0)] = 5e-4
    rank: Annotated[int, Option("LoRA's rank.", lowest=1)] = 16
    alpha: Annotated[int, Option("LoRA's scale.", lowest=1)] = 32
    batch_size: Annotated[int, Option("The rows in one batch on each device.", lowest=1)] = 4
    max_length: Annotated[int, Option("Refuse rows with more tokens than this.", lowest=1)] = 4096
    validation: Annotated[
        float,
        Option("The share of train to hold out, if no split is for that.", lowest=0, highest=1),
    ] = 0.05
    save_steps: Annotated[
        int | None, Option("Validate and save this often. By default, ten times a run.", lowest=1)
    ] = None
    gradient_accumulation: Annotated[int, Option("The batches that make one step.", lowest=1)] = 1
    dropout: Annotated[float, Option("LoRA's dropout.", lowest=0, highest=1)] = 0.0
    balance_rows: Annotated[
        bool,
        Option("Divide each row's loss by the root of its length, as `app` always does."),
    ] = False


PRESETS = {
    "small": TrainingOptions(),
    # Thousands of short rows. One pass can't overfit them, so none need be held out.
    "app": TrainingOptions(epochs=1, learning_rate=8e-4, rank=32, validation=0),
    # The DroidCall paper's LoRA. Its code sets alpha to 32.
    "paper": TrainingOptions(
        epochs=24, learning_rate=1.41e-5, rank=8, alpha=16, gradient_accumulation=16, dropout=0.08
    ),
}


def arguments_for(folder: Path, settings: TrainingOptions, seed: int, data: Prepared) -> Any:
    """The trainer's arguments. Its checkpoints go to `folder`."""
    on_cpu = best_device() == "cpu"
    has_short_rows = fmean(len(example["input_ids"]) for example in data.train) < _LONG_ROW
    batch_size = settings.batch_size if not on_cpu or has_short_rows else 1
    rows_per_step = settings.gradient_accumulation * settings.batch_size
    save_steps = settings.save_steps or 0.1  # a fraction is a share of the whole run
    # In one pass the last checkpoint is the best, so it is validated only at the end.
    is_one_pass = settings.epochs <= 1 and not (settings.max_steps or settings.save_steps)
    when_to_validate = "epoch" if is_one_pass else "steps"

    # Two arguments have another name in the older releases of transformers and trl.
    config_class = require("trl", "train").SFTConfig
    names = {field.name for field in fields(config_class)}
    renamed: dict[str, Any] = {}
    if "activation_checkpointing" in names:
        renamed["activation_checkpointing"] = not on_cpu
    else:
        renamed["gradient_checkpointing"] = not on_cpu
    if "train_sampling_strategy" in names:
        renamed["train_sampling_strategy"] = "group_by_length" if batch_size > 1 else "random"
    else:
        renamed["group_by_length"] = batch_size > 1

    arguments = config_class(
        output_dir=str(folder),
        num_train_epochs=settings.epochs,
        max_steps=settings.max_steps or -1,
        learning_rate=settings.learning_rate,
        warmup_steps=0.05,
        per_device_train_batch_size=batch_size,
        gradient_accumulation_steps=rows_per_step // batch_size,
        per_device_eval_batch_size=1 if on_cpu else batch_size,
        eval_strategy=when_to_validate if data.validation else "no",
        eval_steps=save_steps,
        save_steps=save_steps,
        save_total_limit=2,
        load_best_model_at_end=bool(data.validation) and not is_one_pass,
        logging_steps=10,
        use_cpu=on_cpu,
        bf16=trains_in_bfloat16(),
        dataloader_pin_memory=not on_cpu,
        ddp_find_unused_parameters=False,
        seed=seed,
        report_to="none",
        # The rows are tokenized and masked already. TRL would cut them at 1024 tokens.
        max_length=None,
        dataset_kwargs={"skip_prepare_dataset": True},
        **renamed,
    )
    if arguments.n_gpu > 1:  # without a launcher, the trainer would use DataParallel, and TRL stops
        say("Training on one GPU. To use more, see `accelerate launch` in docs/training.md.")
        arguments._n_gpu = 1  # transformers has no public way, and sets this itself
    return arguments


def make_trainer(
    model: Any, tokenizer: Any, data: Prepared, settings: TrainingOptions, arguments: Any
) -> Any:
    """A trainer with LoRA on the language model's linear layers."""
    from datasets import Dataset

    require("transformers", "train").set_seed(arguments.seed)  # before LoRA draws its weights
    lora = require("peft", "train").LoraConfig(
        r=settings.rank,
        lora_alpha=settings.alpha,
        lora_dropout=settings.dropout,
        target_modules="all-linear",
        exclude_modules=_layers_left_alone(model) or None,
        task_type="CAUSAL_LM",
    )
    trainer_class = require("trl", "train").SFTTrainer
    # trl is imported late, so its subclasses are made here.
    if settings.balance_rows:
        overrides = {"compute_loss": balanced_loss, "_get_train_sampler": _sampler_of_mixed_batches}
        trainer_class = type("BalancedTrainer", (trainer_class,), overrides)
    elif arguments.use_cpu:
        overrides = {"compute_loss": loss_of_labelled_tokens}
        trainer_class = type("CpuTrainer", (trainer_class,), overrides)
    return trainer_class(
        model=model,
        args=arguments,
        train_dataset=Dataset.from_list(data.train),
        eval_dataset=Dataset.from_list(data.validation) if data.validation else None,
        processing_class=tokenizer,
        peft_config=lora,
    )


def _layers_left_alone(model: Any) -> str:
    """A pattern for the layers that get no LoRA, or "" if there are none.

    A vision or audio tower gets no gradient from text, which stops a run of several processes.
    """
    decoder = model.get_decoder()
    (prefix,) = (name for name, module in model.named_modules() if module is decoder)
    has_towers = model.config.get_text_config() is not model.config
    patterns = [rf"(?!{re.escape(prefix)}\.).*"] if has_towers and prefix else []
    if model.config.model_type in _MAMBA_FAMILIES:
        patterns.append(r".*\.(out_proj|conv1d)")
    return "|".join(patterns)


def loss_of_labelled_tokens(
    trainer: Any,
    model: Any,
    inputs: Any,
    return_outputs: bool = False,
    num_items_in_batch: Any = None,
) -> Any:
    """The usual loss, made faster by computing logits only where there is a label."""
    losses, _ = _token_losses(trainer, model, inputs)
    loss = losses.sum()
    if num_items_in_batch is None:
        loss = loss / len(losses)
    else:
        is_averaged = trainer.args.average_tokens_across_devices
        devices = trainer.accelerator.num_processes if is_averaged else 1
        loss = loss * devices / num_items_in_batch
    return (loss, {}) if return_outputs else loss


def balanced_loss(
    trainer: Any, model: Any, inputs: Any, return_outputs: bool = False, **_: Any
) -> Any:
    """The mean over rows of each one's summed loss, divided by the root of its labelled length."""
    losses, is_labelled = _token_losses(trainer, model, inputs)
    row_weights = is_labelled.sum(1, keepdim=True).float().rsqrt()
    token_weights = row_weights.expand_as(is_labelled)[is_labelled]
    batches_per_step = trainer.args.gradient_accumulation_steps if model.training else 1
    loss = (losses * token_weights).sum() / (len(is_labelled) * batches_per_step)
    return (loss, {}) if return_outputs else loss


def _token_losses(trainer: Any, model: Any, inputs: Any) -> tuple[Any, Any]:
    """The loss of each labelled token, and where in the batch those stand."""
    functional = require("torch", "train").nn.functional
    targets = functional.pad(inputs["labels"][:, 1:], (0, 1), value=IGNORED)
    is_labelled = targets != IGNORED
    head = trainer.model.get_output_embeddings()
    # The hook hands the output layer only the hidden states of the labelled positions.
    with head.register_forward_pre_hook(lambda _, arguments: arguments[0][is_labelled][None]):
        # Padding is on the right, where no earlier token sees it, so it needs no mask.
        logits = model(input_ids=inputs["input_ids"], use_cache=False).logits[0]
    losses = functional.cross_entropy(logits.float(), targets[is_labelled], reduction="none")
    return losses, is_labelled


class MixedBatches:
    """A sampler whose batches hold rows of similar length, and come in a random order.

    The trainer's own sampler goes from long rows to short ones. Rows that decline are the shortest,
    so it would teach nothing else for many steps in a row.
    """

    def __init__(self, lengths: list[int], batch_size: int, seed: int) -> None:
        self._lengths = lengths
        self._batch_size = batch_size
        self._seed = seed
        self._epoch = 0

    def set_epoch(self, epoch: int) -> None:
        """Called by the trainer before each epoch, which gets an order of its own."""
        self._epoch = epoch

    def __len__(self) -> int:
        return len(self._lengths)

    def __iter__(self) -> Iterator[int]:
        rng = Random(f"{self._seed} {self._epoch}")
        rows = rng.sample(range(len(self)), len(self))
        size = self._batch_size
        end = len(rows) - len(rows) % size  # the rows after it make a short last batch
        by_length = sorted(rows[:end], key=lambda row: self._lengths[row])
        batches = [by_length[start : start + size] for start in range(0, end, size)]
        rng.shuffle(batches)
        return chain(*batches, rows[end:])


def _sampler_of_mixed_batches(trainer: Any, *_: Any) -> MixedBatches:
    lengths = [len(tokens) for tokens in trainer.train_dataset["input_ids"]]
    return MixedBatches(lengths, trainer.args.per_device_train_batch_size, trainer.args.seed)
