"""The options that name a model, for evaluate, generate and annotate."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from droidcall.cli.shared import add_chat_template, at_least
from droidcall.support.errors import DroidCallError

if TYPE_CHECKING:
    from droidcall.inference.backend import Model


def add_model(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("the model")
    group.add_argument("--model", metavar="NAME", help="a Hub id, a folder, or a server's model")
    group.add_argument("--adapter", metavar="DIR", help="a LoRA adapter; it names its own model")
    group.add_argument(
        "--backend",
        choices=["local", "openai", "deepseek"],
        help="default: local, or a server if there is a --base-url",
    )
    group.add_argument("--base-url", metavar="URL", help="of an OpenAI-compatible server, with /v1")
    group.add_argument(
        "--api-key-env",
        metavar="NAME",
        help="the variable that holds the key (default: OPENAI_API_KEY or DEEPSEEK_API_KEY)",
    )
    add_chat_template(group)
    group.add_argument(
        "--concurrency",
        type=at_least(1),
        default=8,
        metavar="N",
        help="requests in flight, or the size of a local batch (default: 8)",
    )
    group.add_argument(
        "--timeout", type=float, default=120, metavar="SECONDS", help="of a request (default: 120)"
    )
    group.add_argument(
        "--retries", type=at_least(0), default=4, metavar="N", help="of a request (default: 4)"
    )


def chosen_model(arguments: Namespace) -> "Model":
    from droidcall.inference.backend import Model
    from droidcall.inference.recipe import base_model_of

    if not (arguments.model or arguments.adapter):
        raise DroidCallError("No model is named. Pass --model or --adapter.")
    base = base_model_of(arguments.adapter) if arguments.adapter else ""
    return Model(
        arguments.model or base,
        arguments.backend,
        arguments.base_url,
        arguments.api_key_env,
        arguments.adapter,
        arguments.chat_template,
        arguments.concurrency,
        arguments.timeout,
        arguments.retries,
    )
