"""train and merge."""

import sys
from argparse import Namespace
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from droidcall.cli import shared
from droidcall.cli.shared import at_least, command, fraction

_SETTINGS: dict[str, tuple[Any, str, str]] = {
    "epochs": (float, "N", "passes over the rows (default: 3)"),
    "max_steps": (at_least(1), "N", "stop after N steps, in place of --epochs"),
    "learning_rate": (float, "X", "default: 5e-4"),
    "rank": (at_least(1), "N", "LoRA's rank (default: 16)"),
    "alpha": (at_least(1), "N", "LoRA's alpha (default: 32)"),
    "batch_size": (at_least(1), "N", "rows to a step on each device (default: 4)"),
    "max_length": (at_least(1), "N", "refuse rows with more tokens (default: 4096)"),
    "validation": (fraction, "FRACTION", "the share of train to hold out (default: 0.05)"),
    "save_steps": (at_least(1), "N", "validate and save every N steps (default: ten times a run)"),
}


def add_commands(commands: Any) -> None:
    example = "sample --config code_short --model HuggingFaceTB/SmolLM2-135M-Instruct --out adapter"
    parser = command(commands, "train", _train, "fine-tune a model with LoRA", example)
    shared.add_source(parser)
    parser.add_argument(
        "--config",
        action=shared.Once,
        required=True,
        metavar="NAME",
        help="code, code_short, json, json_short, rectified, functiongemma or chat",
    )
    parser.add_argument("--model", required=True, metavar="NAME", help="a Hub id or a folder")
    parser.add_argument(
        "--out",
        required=True,
        type=Path,
        metavar="DIR",
        help="the adapter's folder; a rerun resumes",
    )
    shared.add_chat_template(parser)
    group = parser.add_argument_group("training")
    group.add_argument(
        "--preset", choices=["small", "paper"], default="small", help="paper: DroidCall's settings"
    )
    for name, (kind, metavar, text) in _SETTINGS.items():
        group.add_argument(f"--{name.replace('_', '-')}", type=kind, metavar=metavar, help=text)
    shared.add_row_options(parser)

    summary = "fold an adapter into a standalone model"
    parser = command(commands, "merge", _merge, summary, "adapter --out merged")
    parser.add_argument("adapter", type=Path, metavar="ADAPTER", help="what `train` wrote")
    parser.add_argument(
        "--out", required=True, type=Path, metavar="DIR", help="the folder to write"
    )
    parser.add_argument("--model", metavar="NAME", help="the base model, if it has moved")
    parser.add_argument(
        "--dtype",
        choices=["float32", "bfloat16", "float16"],
        default="float32",
        help="half precision halves the size, and rounds the weights (default: float32)",
    )


def _train(arguments: Namespace) -> None:
    from dataclasses import replace

    from droidcall.training.settings import PRESETS
    from droidcall.training.train import train

    given = {name: value for name in _SETTINGS if (value := getattr(arguments, name)) is not None}
    with redirect_stdout(sys.stderr):  # the trainer prints its progress
        recipe = train(
            arguments.source,
            arguments.config,
            arguments.model,
            arguments.out,
            replace(PRESETS[arguments.preset], **given),
            shared.row_options(arguments),
            arguments.catalog,
            arguments.from_config,
            arguments.chat_template,
        )
    if recipe:
        result = recipe["result"]
        print(f"Trained {result['steps']:,} steps. The adapter is in {arguments.out}.")
        if result["best_step"]:
            print(
                "It is that of step {best_step}, validation loss {validation_loss:.4f}.".format(
                    **result
                )
            )


def _merge(arguments: Namespace) -> None:
    from droidcall.training.merge import merge

    merge(arguments.adapter, arguments.out, arguments.model, arguments.dtype)
    print(f"The merged model is in {arguments.out}.")
