"""The one parser of a model's reply, for `evaluate`, `score`, `reward` and `predict`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from droidcall.core import drafts
from droidcall.core.conversation import Call
from droidcall.core.errors import MAX_REPLY_CHARS, RowError, clip
from droidcall.core.jsontext import try_loads
from droidcall.core.syntax.form import Parameters
from droidcall.core.syntax.lookalikes import is_quoted
from droidcall.core.syntax.replies import after_reasoning, parse_reply
from droidcall.scoring.verdict import Tools

# The Kotlin client reads these syntaxes, and takes calls only from a reply that is one JSON list.
_WHOLE_JSON = ("app", "compact")
# A finished sentence with a bracket or a sign in it: "You could write dial(number=1) yourself."
_SENTENCE_WITH_CODE = re.compile(r"(?s)[^({\[<=:]*[({\[<=:].*[.!?。？！]\s*")


@dataclass
class Attempt:
    """What a model did for one row: one reply, or in `evaluate` all the replies of a dialogue."""

    calls: list[Call] = field(default_factory=list)  # with their times resolved
    words: str | None = None  # the text of a first reply that makes no call
    question: list[Call] = field(default_factory=list)  # in `app`: calls that lack a value
    as_said: list[Call] = field(default_factory=list)  # in `app`: its calls as it wrote them
    error: str | None = None  # why a reply is unparsable
    stopped: str | None = None  # CUT_OFF or REFUSED, where the model did not end its last reply
    after_error: str | None = None  # its last words, once a call has returned an error
    lacks_present: bool = False  # its times are as said, and there is nothing to count them from
    may_only_quote: bool = False  # all that looks like a call stands within a sentence

    @property
    def tries_to_call(self) -> bool:
        """Whether it has a call, even a broken one."""
        return bool(self.calls) or self.error is not None


def read_reply(
    reply: str | list[Any] | None,
    syntax: str,
    tools: Tools,
    *,
    now: datetime | None = None,
    stopped: str | None = None,
    labelled: Sequence[Call] = (),
    is_as_said: bool = False,
) -> Attempt:
    """Read a reply as an app that expects `syntax` would. No reply raises an error.

    `reply` is text, a list of native calls, or None for a message with a broken call. The names
    of the `labelled` calls are known as functions even where `tools` lacks them. `is_as_said`
    resolves times and reads "?" as a question in any syntax, as `app` always does.

    >>> read_reply('[{"name": "dial", "arguments": {"number": "112"}}]', "app", {}).calls
    [Call(name='dial', arguments={'number': '112'}, id=None, result=None)]
    >>> read_reply('Sure! dial(number="112")', "app", {}).error
    'The reply is no JSON list.'
    """
    parameters: Parameters = {
        **{call.name: {} for call in labelled},
        **{name: tool.properties for name, tool in tools.items()},
    }
    attempt = Attempt(stopped=stopped)
    try:
        calls = _calls_in(reply, syntax, parameters)
    except RowError as error:
        calls, attempt.error = [], error.message
    if calls and stopped:  # more calls might have followed, so an app runs none
        calls, attempt.error = [], "The reply did not end."

    if syntax == "app" or is_as_said:
        attempt.as_said = calls = drafts.with_blanks_as_gaps(calls, tools)
        if drafts.missing_in(calls, tools):
            attempt.question = calls
        else:
            attempt.calls, attempt.lacks_present = drafts.resolved(calls, tools, now), now is None
    else:
        attempt.calls = calls

    if isinstance(reply, str) and not attempt.tries_to_call:
        attempt.words = reply
    elif isinstance(reply, str) and syntax not in _WHOLE_JSON:
        attempt.may_only_quote = _is_quoting_sentence(reply)
    return attempt


def _calls_in(reply: str | list[Any] | None, syntax: str, parameters: Parameters) -> list[Call]:
    if reply is None:
        raise RowError("malformed-row", "The reply is a message with a broken call.")
    text = _without_reasoning(reply) if isinstance(reply, str) else None
    if text is None:
        return parse_reply(reply, syntax, parameters)
    if syntax in _WHOLE_JSON and text.startswith(("[", "{")):
        items = try_loads(text)
        if not isinstance(items, list):
            raise _no_list()
        return list(map(_as_call, items))
    if syntax == "app":
        raise _no_list()
    calls = parse_reply(reply, syntax, parameters)
    if calls and syntax == "compact":  # it may reply in words, but not with calls among them
        raise _no_list()
    # The parser of `tags` also knows other models' call tokens, which this app would not.
    if calls and syntax == "tags" and "<tool_call>" not in text:
        raise RowError("bad-tag", "The calls must stand inside <tool_call> tags.")
    return calls


def _no_list() -> RowError:
    return RowError("invalid-json", "The reply is no JSON list.")


def _as_call(item: Any) -> Call:
    """As the Kotlin client reads a call: by these two keys, and no others."""
    if isinstance(item, dict) and isinstance(item.get("name"), str):
        arguments = item.get("arguments")
        if arguments is None or isinstance(arguments, dict):
            return Call(item["name"], arguments or {})
    raise RowError("malformed-row", f"{clip(item)} needs a `name`, and an object as `arguments`.")


def _without_reasoning(reply: str) -> str | None:
    """None for a reply that is too long or ends within its reasoning. No syntax reads those."""
    text = after_reasoning(reply) if len(reply) <= MAX_REPLY_CHARS else None
    return None if text is None else text.strip()


def _is_quoting_sentence(reply: str) -> bool:
    text = _without_reasoning(reply) or ""
    return bool(_SENTENCE_WITH_CODE.fullmatch(text)) and is_quoted(text)
