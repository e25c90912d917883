"""train and merge."""

from pathlib import Path
from typing import Any

import droidcall
from droidcall.cli import shared
from droidcall.cli.models import add_trust
from droidcall.cli.shared import at_least, command, fraction

_SETTINGS: dict[str, tuple[Any, str, str]] = {
    "epochs": (float, "N", "passes over the rows (default: 3)"),
    "max_steps": (at_least(1), "N", "stop after N steps, in place of --epochs"),
    "learning_rate": (float, "X", "default: 5e-4"),
    "rank": (at_least(1), "N", "LoRA's rank (default: 16)"),
    "alpha": (at_least(1), "N", "LoRA's alpha (default: 32)"),
    "batch_size": (at_least(1), "N", "rows in a batch on each device (default: 4)"),
    "gradient_accumulation": (at_least(1), "N", "batches to a step (default: 1)"),
    "dropout": (fraction, "FRACTION", "LoRA's dropout (default: 0)"),
    "max_length": (at_least(1), "N", "refuse rows with more tokens (default: 4096)"),
    "validation": (fraction, "FRACTION", "the share of train to hold out (default: 0.05)"),
    "save_steps": (at_least(1), "N", "validate and save every N steps (default: ten times a run)"),
}


def add_commands(commands: Any) -> None:
    """Add this module's commands to the parser."""
    example = "sample --config code_short --model HuggingFaceTB/SmolLM2-135M-Instruct --out adapter"
    parser = command(
        commands, "train", shared.calling(droidcall.train), "fine-tune a model with LoRA", example
    )
    shared.add_source(parser)
    shared.add_config(parser, trainable=True, required=True)
    parser.add_argument("--model", required=True, metavar="NAME", help="a Hub id or a folder")
    parser.add_argument(
        "--out",
        required=True,
        type=Path,
        metavar="DIR",
        help="the adapter's folder; a rerun resumes",
    )
    shared.add_chat_template(parser)
    add_trust(parser)
    group = parser.add_argument_group("training")
    group.add_argument(
        "--preset", choices=["small", "paper"], default="small", help="paper: DroidCall's settings"
    )
    for name, (kind, metavar, text) in _SETTINGS.items():
        group.add_argument(f"--{name.replace('_', '-')}", type=kind, metavar=metavar, help=text)
    shared.add_row_options(parser)

    summary = "fold an adapter into a standalone model"
    parser = command(
        commands, "merge", shared.calling(droidcall.merge), summary, "adapter --out merged"
    )
    parser.add_argument("adapter", type=Path, metavar="ADAPTER", help="what `train` wrote")
    parser.add_argument(
        "--out", required=True, type=Path, metavar="DIR", help="the folder to write"
    )
    parser.add_argument("--model", metavar="NAME", help="the base model, if it has moved")
    add_trust(parser)
    parser.add_argument(
        "--dtype",
        choices=["float32", "bfloat16", "float16"],
        default="float32",
        help="half precision halves the size, and rounds the weights (default: float32)",
    )
