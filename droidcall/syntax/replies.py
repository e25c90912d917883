"""The calls in a model's reply, in whichever syntax, amid whatever else it wrote."""

from typing import Any

from droidcall.conversation.model import Call
from droidcall.conversation.problems import clip
from droidcall.support.errors import RowError
from droidcall.support.limits import MAX_REPLY_CHARS
from droidcall.syntax import assaid, code, gemma, jsoncalls, oneline, tags
from droidcall.syntax.form import Parameters, Syntax
from droidcall.syntax.lookalikes import is_quoted, names_a_tool
from droidcall.syntax.reasoning import after_reasoning

# Of two that start at the same place, the earlier one here is read.
_MODULES = (tags, jsoncalls, code, gemma, oneline, assaid)
REPLY_SYNTAXES = {each.SYNTAX.name: each.SYNTAX for each in _MODULES}
SYNTAXES = ("auto", "native", *REPLY_SYNTAXES)


def parse_reply(
    reply: Any, syntax: str = "auto", parameters: Parameters | None = None
) -> list[Call]:
    """The calls of a reply: text, a list of native calls, or a whole message.

    Prose alone gives no calls. That holds too where a sentence quotes what is no call of a known
    function. A broken call raises RowError, and so does one in an unknown syntax.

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
    try:
        calls = chosen.parse(text, parameters)
    except RowError:
        is_called = any(f"{name}(" in text for name in parameters) or names_a_tool(text, parameters)
        if is_called or not is_quoted(text):
            raise
        return []
    if parameters and calls and not any(call.name in parameters for call in calls):
        return [] if is_quoted(text) else calls
    if not calls and not text.lstrip().startswith("<answer>") and names_a_tool(text, parameters):
        raise RowError("ambiguous-call", f"{clip(text)} looks like a call in an unknown syntax.")
    return calls


def _first_syntax(text: str, parameters: Parameters) -> Syntax:
    """The syntax that starts first. The others' marks may stand within its values."""
    starts = {each: each.find(text, parameters) for each in REPLY_SYNTAXES.values()}
    found = {each: start for each, start in starts.items() if start is not None}
    return min(found, key=found.__getitem__, default=tags.SYNTAX)
