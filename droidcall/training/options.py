"""Training settings."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TrainingOptions:
    """How to train. The defaults suit a model under a billion parameters, and hundreds of rows."""

    epochs: float = 3.0
    max_steps: int | None = None  # in place of epochs
    learning_rate: float = 5e-4
    rank: int = 16
    alpha: int = 32
    batch_size: int = 4  # rows in a batch on each device
    max_length: int = 4096
    validation: float = 0.05  # the share of train to hold out
    save_steps: int | None = None  # by default, ten times a run
    gradient_accumulation: int = 1  # batches to a step
    dropout: float = 0.0  # LoRA's
    like_lengths: bool = True  # batch rows of like length; False in runs begun by version 0.1


PRESETS = {
    "small": TrainingOptions(),
    # The DroidCall paper's LoRA. Its code sets alpha to 32.
    "paper": TrainingOptions(
        epochs=24, learning_rate=1.41e-5, rank=8, alpha=16, gradient_accumulation=16, dropout=0.08
    ),
}
