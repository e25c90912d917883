"""The calls in a model's reply, in whichever syntax, amid whatever else it wrote."""

import re
from collections.abc import Callable
from typing import Any, NoReturn

from droidcall.conversation.model import Call
from droidcall.conversation.problems import clip
from droidcall.support.errors import RowError
from droidcall.support.limits import MAX_REPLY_CHARS
from droidcall.syntax import code, gemma, jsoncalls, marked, prose, pythonic
from droidcall.syntax.code import Parameters
from droidcall.syntax.reasoning import after_reasoning

_JSON_START = re.compile(r"""(?:\[\s*)?\{\s*["']""")


def parse_reply(
    reply: Any, syntax: str = "auto", parameters: Parameters | None = None
) -> list[Call]:
    """The calls of a reply: text, a list of native calls, or a whole message.

    Prose alone gives no calls. What starts as a call and breaks off raises RowError.

    >>> parse_reply('Sure! ```python\\nresult0 = dial(phone_number="112")\\n```')[0].arguments
    {'phone_number': '112'}
    """
    if isinstance(reply, dict) and reply.keys() & {"role", "content", "tool_calls"}:
        reply = reply.get("tool_calls") or reply.get("content")
    if not isinstance(reply, str):
        return [] if reply is None else jsoncalls.calls_from(reply)
    if len(reply) > MAX_REPLY_CHARS:
        raise RowError("malformed-row", f"The reply is over {MAX_REPLY_CHARS:,} characters.")
    text = after_reasoning(reply)
    if text is None:
        raise RowError("bad-tag", "The reply ends within its reasoning.")
    if syntax in ("auto", "native"):
        syntax = _first_syntax(text, parameters or {})
    return _PARSERS[syntax](text, parameters or {})


def _first_syntax(text: str, parameters: Parameters) -> str:
    """The syntax that starts first. The others' marks may stand within its values."""
    json_start, tagged = _JSON_START.search(text), marked.MARK.search(text)
    starts = {
        "tags": tagged.start() if tagged else -1,
        "json": json_start.start() if json_start else -1,
        "code": next((start for start, _ in code.call_spans(text, parameters)), -1),
    }
    if text.lstrip().startswith("<answer>"):
        return "tags"
    if prose.starts_call_list(text.strip(), parameters):
        return "code"
    # Prose may name a function, as in "I'll use dial()", before the real call.
    is_marked = starts["tags"] >= 0
    if is_marked and starts["code"] >= 0 and not code.is_statement(text, starts["code"]):
        starts["code"] = -1
    return min(
        (name for name in starts if starts[name] >= 0), key=starts.__getitem__, default="tags"
    )


def _json(text: str, parameters: Parameters) -> list[Call]:
    calls = []
    for start, _, value in jsoncalls.find_json(text):
        if value is None and re.search("""["']name["']""", text[start : start + 200]):
            raise RowError("invalid-json", f"{clip(text[start:])} is not valid JSON.")
        if isinstance(value, dict) and "name" not in value:
            value = value.get("tool_calls") or value.get("calls") or value.get("answers") or value
        if any(map(_is_call, value if isinstance(value, list) else [value])):
            calls += jsoncalls.calls_from(value)
    if not calls and re.search(r"\{\s*'name'", text):
        raise RowError("invalid-json", f"{clip(text)} has single quotes, which JSON lacks.")
    return calls


def _is_call(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    is_bare = value.keys() <= {"id", "name"}
    has_arguments = is_bare or not value.keys().isdisjoint(jsoncalls.ARGUMENT_KEYS)
    return isinstance(value.get("function"), dict) or ("name" in value and has_arguments)


def _marked(text: str, parameters: Parameters) -> list[Call]:
    spans = marked.find_marked(text, parameters)
    return [call for span in spans for call in jsoncalls.calls_from(span.calls)]


def _code(text: str, parameters: Parameters) -> list[Call]:
    if not prose.starts_call_list(text.strip(), parameters):
        return code.find_calls(text, parameters)
    try:
        return jsoncalls.calls_from(pythonic.read_calls(text.strip(), 0, parameters)[0])
    except RowError:  # it may hold references
        return code.find_calls(text, parameters) or _unreadable(text)


def _unreadable(text: str) -> NoReturn:
    raise RowError("malformed-row", f"{clip(text)} starts a call that can't be read.")


_PARSERS: dict[str, Callable[[str, Parameters], list[Call]]] = {
    "code": _code,
    "json": _json,
    "tags": _marked,
    "functiongemma": lambda text, _: gemma.parse_calls(text),
}
SYNTAXES = ("auto", "native", *_PARSERS)
