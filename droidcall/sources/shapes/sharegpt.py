"""ShareGPT, as LLaMA-Factory reads it."""

from typing import Any

from droidcall.conversation.model import Conversation, Turn
from droidcall.sources.shapes import transcript
from droidcall.sources.shapes.transcript import as_objects, as_text
from droidcall.sources.tools import read_tools
from droidcall.support.jsontext import Object, dumps, loads, try_loads
from droidcall.syntax import tags

_ROW_KEYS = transcript.ROW_KEYS | {"conversations", "tools", "system"}


def read(row: Object) -> Conversation:
    """Read a row of `conversations`."""
    conversation = Conversation(shape="sharegpt")
    conversation.tools = read_tools(row.get("tools"), conversation.repairs)
    transcript.note_stray_keys(conversation, row, _ROW_KEYS, "The row")
    if row.get("system"):
        transcript.add_system(conversation, as_text(row["system"], "system"))
    messages = as_objects(row["conversations"], "conversations")
    for message, following in zip(messages, [*messages[1:], {}], strict=False):
        speaker, value = message.get("from"), message.get("value")
        transcript.note_stray_keys(conversation, message, {"from", "value"}, "A message")
        if speaker == "system":
            transcript.add_system(conversation, as_text(value, "value"))
        elif speaker in ("human", "user"):
            transcript.add_turn(conversation, Turn("user", as_text(value, "value")))
        elif speaker in ("gpt", "assistant"):
            transcript.add_turn(conversation, Turn("assistant", as_text(value, "value")))
        elif speaker == "function_call":
            reasoning, text = tags.split_thought(_json_text(value))
            declared = loads(text)
            listed = declared if isinstance(declared, list) else [declared]
            calls = transcript.read_calls(conversation, listed)
            transcript.add_turn(conversation, Turn("assistant", "", calls, reasoning))
        elif speaker in ("observation", "tool"):
            _observe(conversation, _json_text(value), following.get("from") != speaker)
        else:
            raise transcript.unknown_role(speaker, "human, gpt, function_call or observation")
    return conversation


def _json_text(value: Any) -> str:
    return value if isinstance(value, str) else dumps(value)


def _observe(conversation: Conversation, text: str, is_last: bool) -> None:
    """One observation answers parallel calls: with a list of their results, or all at once."""
    waiting, results = len(transcript.open_calls(conversation)), try_loads(text)
    if not (waiting > 1 and isinstance(results, list) and len(results) == waiting):
        is_shared = is_last and waiting and "<tool_response>" not in text
        results = [text] * (waiting if is_shared else 1)
    for result in results:
        transcript.add_result(conversation, _json_text(result))
