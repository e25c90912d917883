"""The options that name a model, for evaluate, generate and annotate."""

from argparse import ArgumentParser

from droidcall.cli.shared import add_chat_template, at_least


def add_model(parser: ArgumentParser) -> None:
    """Add the options that choose a model and its backend."""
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
