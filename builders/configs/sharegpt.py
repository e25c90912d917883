"""The sharegpt config: LLaMA-Factory's layout."""

from typing import Any

from droidcall.builders.config import TEXT, Config, SideFile
from droidcall.builders.distractors import with_distractors
from droidcall.builders.options import Context
from droidcall.builders.turns import alternating, prose, staged, with_thought
from droidcall.core.conversation import Conversation, Turn
from droidcall.core.jsontext import Object, dumps, escape_tags, try_loads
from droidcall.core.syntax import tags


def build(conversation: Conversation, context: Context) -> list[Object]:
    """Strictly alternating turns, with parallel calls as one list."""
    conversation = with_distractors(conversation, context)
    messages = []
    for turn in alternating(staged(conversation, context)):
        if not turn.calls:
            messages.append(("human" if turn.role == "user" else "gpt", with_thought(turn)))
            continue
        messages.append(("function_call", _calls(turn)))
        results = [call.result for call in turn.calls if call.result is not None]
        if len(results) == 1:
            messages.append(("observation", results[0]))
        elif results:
            messages.append(("observation", dumps([_as_list_item(result) for result in results])))
    return [
        {
            "conversations": [{"from": speaker, "value": value} for speaker, value in messages],
            "system": conversation.system,
            "tools": dumps([tool.declaration() for tool in conversation.tools]),
        }
    ]


def _calls(turn: Turn) -> str:
    calls = [{"name": call.name, "arguments": call.arguments} for call in turn.calls]
    # LLaMA-Factory looks for tags in this text, and allows only a thought beside the JSON.
    text = escape_tags(dumps(calls[0] if len(calls) == 1 else calls))
    thought = prose(turn.reasoning, *tags.split_thought(turn.text))
    return prose(tags.write_text("think", f"\n{thought}\n"), text) if thought else text


def _as_list_item(result: str) -> Any:
    """A result as JSON if that gives back exactly its text, and otherwise as a string."""
    parsed = try_loads(result)
    return parsed if isinstance(parsed, dict | list) and dumps(parsed) == result else result


def dataset_info(file_name: str) -> Object:
    """The entry by which LLaMA-Factory's dataset_info.json finds a file of these rows."""
    columns = {"messages": "conversations", "system": "system", "tools": "tools"}
    return {"file_name": file_name, "formatting": "sharegpt", "columns": columns}


def _messages_info(file_name: str) -> Object:
    """The same for rows of plain `messages`. LLaMA-Factory unsets each tag that is left out."""
    names = {f"{name}_tag": name for name in ("role", "content", "user", "assistant", "system")}
    return dataset_info(file_name) | {"columns": {"messages": "messages"}, "tags": names}


MESSAGES_SIDE_FILE = SideFile("dataset_info.json", "LLaMA-Factory", _messages_info)
CONFIG = Config(
    {"conversations": ("from", "value"), "system": TEXT, "tools": TEXT},
    build,
    "For LLaMA-Factory.",
    side_file=SideFile("dataset_info.json", "LLaMA-Factory", dataset_info),
)
