"""ShareGPT, as LLaMA-Factory reads it."""

from typing import Any

from droidcall.conversation.jsontext import Object, dumps, loads, try_loads
from droidcall.conversation.model import Conversation, Turn
from droidcall.sources.shapes import transcript
from droidcall.sources.shapes.transcript import as_objects, as_text
from droidcall.sources.tools import read_tools
from droidcall.syntax import tags

_ROW_KEYS = transcript.ROW_KEYS | {"conversations", "tools", "system"}


def read(row: Object) -> Conversation:
    conversation = Conversation(shape="sharegpt")
    conversation.tools = read_tools(row.get("tools"), conversation.repairs)
    transcript.note_stray_keys(conversation, row, _ROW_KEYS, "The row")
    if row.get("system"):
        transcript.add_system(conversation, as_text(row["system"], "system"))
    for message in as_objects(row["conversations"], "conversations"):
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
            _observe(conversation, _json_text(value))
        else:
            raise transcript.unknown_role(speaker, "human, gpt, function_call or observation")
    return conversation


def _json_text(value: Any) -> str:
    return value if isinstance(value, str) else dumps(value)


def _observe(conversation: Conversation, text: str) -> None:
    """One observation answers parallel calls with a list of their results."""
    waiting, results = len(transcript.open_calls(conversation)), try_loads(text)
    is_one_each = waiting > 1 and isinstance(results, list) and len(results) == waiting
    for result in results if is_one_each else [text]:
        transcript.add_result(conversation, _json_text(result))
