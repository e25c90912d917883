"""The calls in a model's reply, in whichever syntax, amid whatever else it wrote."""

from typing import Any

from droidcall.conversation.model import Call
from droidcall.support.errors import RowError
from droidcall.support.limits import MAX_REPLY_CHARS
from droidcall.syntax import code, gemma, jsoncalls, oneline, tags
from droidcall.syntax.form import Parameters, Syntax
from droidcall.syntax.reasoning import after_reasoning

# Of two that start at the same place, the earlier one here is read.
REPLY_SYNTAXES = {each.SYNTAX.name: each.SYNTAX for each in (tags, jsoncalls, code, gemma, oneline)}
SYNTAXES = ("auto", "native", *REPLY_SYNTAXES)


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
    parameters = parameters or {}
    chosen = REPLY_SYNTAXES.get(syntax) or _first_syntax(text, parameters)
    return chosen.parse(text, parameters)


def _first_syntax(text: str, parameters: Parameters) -> Syntax:
    """The syntax that starts first. The others' marks may stand within its values."""
    starts = {each: each.find(text, parameters) for each in REPLY_SYNTAXES.values()}
    found = {each: start for each, start in starts.items() if start is not None}
    return min(found, key=found.__getitem__, default=tags.SYNTAX)
