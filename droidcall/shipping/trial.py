"""Run a package's examples in the real runtime, and compare them with the source model's."""

from pathlib import Path

from droidcall.inference.exchange import Reply, Request
from droidcall.inference.runtime import NAME, Runtime
from droidcall.inference.template import Template
from droidcall.shipping.app import App
from droidcall.support.errors import DataError
from droidcall.support.jsontext import Object
from droidcall.support.progress import warn
from droidcall.support.sequences import shared_length


def prompt_text(request: Request, template: Template) -> str:
    """The text that the source model reads."""
    return request.text or template.render(request.messages, request.tools, open_reply=True)


def prompt_tokens(request: Request, template: Template) -> list[int]:
    """The tokens that the source model reads."""
    return template.encode(prompt_text(request, template), add_bos=request.text is not None)


def check_examples(
    model: Path, app: App, template: Template, requests: list[Request], source: list[Reply]
) -> tuple[list[Reply], Object]:
    """The runtime's replies, and what was found. Raises DataError if the package is unsound."""
    with Runtime(model) as runtime:
        for number, request in enumerate(requests, 1):
            compare = _compare_tokens if runtime.is_gguf else _compare_counts
            compare(runtime, request, template, number)
        replies = [reply for _, reply in runtime.complete(requests)]
    for reply in replies:
        if reply.error:
            raise DataError(f"The runtime can't answer with this model: {reply.error}")
    found = compare_calls([app.read(each) for each in replies], [app.read(each) for each in source])
    return replies, found | {"tokens": "the same" if runtime.is_gguf else "as many"}


def compare_calls(packaged: list[Object], source: list[Object]) -> Object:
    """Count the examples that keep their calls. Two replies without a call prove nothing."""
    pairs = [(a, b) for a, b in zip(packaged, source, strict=True) if b["calls"]]
    same = sum(ours["calls"] == theirs["calls"] for ours, theirs in pairs)
    if not pairs:
        warn(
            "the source model makes no valid call in any example, so no calls were compared. "
            "Train it longer, or give --examples that it has learned."
        )
    elif not same:
        raise DataError(
            "In no example does the runtime call as the source model does, so nothing was "
            f"written. It gave {pairs[0][0]['calls']} for {pairs[0][1]['calls']}. "
            "Try a finer --quantize, or --examples that the model has learned."
        )
    elif same < len(pairs):
        warn(f"the calls differ in {len(pairs) - same} of the examples. Evaluate the package.")
    return {"examples": len(source), "with_calls": len(pairs), "same_calls": same}


def _compare_tokens(runtime: Runtime, request: Request, template: Template, number: int) -> None:
    text = request.text
    if text is None:
        asked = {"messages": request.messages} | ({"tools": request.tools} if request.tools else {})
        text = runtime.ask("/apply-template", asked)["prompt"]
    theirs = runtime.ask("/tokenize", {"content": text, "add_special": True})["tokens"]
    if theirs != (ours := prompt_tokens(request, template)):
        place = shared_length(ours, theirs)
        near = template.tokenizer.decode(ours[max(place - 3, 0) : place + 3])
        raise DataError(
            f"The runtime reads example {number} as other tokens than training did, from token "
            f"{place} on, near {near!r}. Nothing was written. Check the model's chat template."
        )


def _compare_counts(runtime: Runtime, request: Request, template: Template, number: int) -> None:
    """LiteRT-LM's server tells only how many tokens it read."""
    asked = {"model": NAME, "messages": request.messages, "max_completion_tokens": 1}
    theirs = runtime.ask("/v1/chat/completions", asked)["usage"]["prompt_tokens"]
    if theirs != (ours := len(prompt_tokens(request, template))):
        raise DataError(
            f"The runtime reads example {number} as {theirs} tokens, and training as {ours}. "
            "Nothing was written. Check the model's chat template."
        )
