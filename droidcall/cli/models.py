"""The options that name a model, for evaluate, generate and annotate."""

from argparse import Action, ArgumentError, ArgumentParser, Namespace
from typing import Any

from droidcall.cli.shared import add_chat_template, at_least


class _Field(Action):
    def __call__(self, _: Any, namespace: Namespace, given: Any, flag: Any = None) -> None:
        from droidcall.support.jsontext import try_loads

        name, equals, text = given.partition("=")
        if not (name and equals):
            raise ArgumentError(self, "write it as NAME=VALUE")
        value = try_loads(text)
        value = text if value is None and text != "null" else value
        setattr(namespace, self.dest, {**(getattr(namespace, self.dest) or {}), name: value})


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
    group.add_argument(
        "--request-field",
        dest="request_fields",
        action=_Field,
        metavar="NAME=VALUE",
        help="sent with each request, such as reasoning_effort=none; JSON or text; repeatable",
    )
    add_chat_template(group)
    add_trust(group)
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


def add_trust(parser: Any) -> None:
    """Add --trust-remote-code."""
    parser.add_argument(
        "--trust-remote-code", action="store_true", help="let the model run code of its own"
    )
