"""package and predict."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from droidcall.support.errors import DroidCallError
from droidcall.support.reports import Report


def package(
    model: str | Path,
    out: str | Path,
    *,
    format: str = "gguf",
    quantize: str | None = None,
    examples: Any = None,
    catalog: str | Path | None = None,
    trust_remote_code: bool = False,
) -> Report:
    """Convert a trained model for a phone, try it in its runtime, and return the manifest.

    Args:
        model: What `train` or `merge` wrote.
        out: The folder to write.
        format: "gguf" or "litertlm".
        quantize: For GGUF, "Q8_0" (the default), "Q4_K_M" or "F16". LiteRT-LM has "int8".
        examples: A source whose first requests become the package's examples.
        catalog: The functions, in place of those that the model records.
        trust_remote_code: As in `train`.

    Example:
        >>> package("adapter", "phone")["checks"]["examples"]  # doctest: +SKIP
        4
    """
    from droidcall.shipping.package import package as write

    made = write(Path(model), Path(out), format, quantize, examples, catalog, trust_remote_code)
    size = f"{made['quantization']}, {made['model_bytes'] / 1e6:.0f} MB"
    tried = "The source model calls in {with_calls} of {examples} examples"
    tried += ", and the package makes the same calls in {same_calls}."
    tried = tried.format(**made["checks"])
    return Report(made, [f"The package ({size}) is in {out}. {tried}"])


def predict(
    model: str | Path,
    request: str,
    *,
    now: str | datetime | None = None,
    constrain: bool = False,
    max_tokens: int = 512,
    catalog: str | Path | None = None,
    trust_remote_code: bool = False,
) -> Report:
    """Ask a trained model, and return its reply's `kind`, validated `calls` and `text`.

    No function is run. The kind is "call", "ask", "decline", "answer" or "invalid".

    Args:
        model: An adapter, a merged model or a package.
        request: What the user says.
        now: The date and time to state in the prompt. The default is the present.
        constrain, max_tokens: As in `evaluate`.
        catalog, trust_remote_code: As in `package`.

    Example:
        >>> predict("phone", "Turn on the flashlight.")  # doctest: +SKIP
        turn_on_flashlight {}
    """
    (reply,) = converse(model, [request], now, constrain, max_tokens, catalog, trust_remote_code)
    return reply


def converse(
    model: str | Path,
    requests: Iterable[str],
    now: str | datetime | None = None,
    constrain: bool = False,
    max_tokens: int = 512,
    catalog: str | Path | None = None,
    trust_remote_code: bool = False,
) -> Iterator[Report]:
    """As `predict`, for the turns of a dialogue, with the model loaded once."""
    from droidcall.conversation.times import parse_time
    from droidcall.shipping.app import INVALID, App, model_in
    from droidcall.shipping.chat import Chat, describe_reply

    when = parse_time(now) if isinstance(now, str) else now
    if now and not when:
        raise DroidCallError(f"--now is {now!r}. Write YYYY-MM-DDTHH:MM.")
    app = App.of(model, catalog)
    with model_in(model, trust_remote_code).running() as backend:
        chat = Chat(app, backend, constrain, max_tokens, when)
        for read in map(chat.say, requests):
            yield Report(read, describe_reply(read), ok=read["kind"] != INVALID)
