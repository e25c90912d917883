"""`contents` and `parts`: Gemini's requests, and Vertex AI's tuning rows."""

from typing import Any

from droidcall.core.conversation import Conversation
from droidcall.core.errors import RowError, clip
from droidcall.core.jsontext import Object, dumps, one_of, try_loads
from droidcall.reading.shapes import chat
from droidcall.reading.shapes.shape import Keys, Shape, Tools
from droidcall.reading.shapes.stated import refuse_partial
from droidcall.reading.shapes.transcript import as_objects, as_text

_SYSTEM = ("systemInstruction", "system_instruction")
_CALL = ("functionCall", "function_call")
_RESULT = ("functionResponse", "function_response")
_MEDIA = ("inlineData", "inline_data", "fileData", "file_data")
_ROW = chat.ROW.using(
    f"contents {' '.join(_SYSTEM)}",
    "generationConfig generation_config toolConfig tool_config safetySettings safety_settings",
)
_PART = Keys(
    "part", f"text thought {' '.join(_CALL + _RESULT)}", "thoughtSignature thought_signature"
)
_RESULT_BODY = Keys("result", "id name response")


def read(row: Object, _: Tools) -> Conversation:
    """Translate the parts into Anthropic's, which `chat` reads."""
    conversation = Conversation(shape="gemini")
    if isinstance(row.get("config"), dict):  # where the SDK takes the tools and the system text
        row = {**row["config"], **{key: value for key, value in row.items() if key != "config"}}
    refuse_partial(row)
    contents = as_objects(as_contents(row["contents"]), "contents")
    if system := one_of(row, _SYSTEM):
        stated = {"parts": [{"text": system}]} if isinstance(system, str) else system
        (content,) = as_objects([stated], _SYSTEM[0])
        contents = [{**content, "role": "system"}, *contents]
    messages = [as_message(content, conversation) for content in contents]
    return chat.read_into(conversation, row, messages, _ROW)


def as_contents(value: Any) -> list[Any]:
    """A list of contents. The SDK also takes a single one, and plain text for the user's."""
    if isinstance(value, str) and isinstance(parsed := try_loads(value), list):
        value = parsed
    contents = []
    for content in value if isinstance(value, list) else [value]:
        is_text = isinstance(content, str) and not isinstance(try_loads(content), dict)
        contents.append({"role": "user", "parts": [{"text": content}]} if is_text else content)
    return contents


def as_message(content: Object, conversation: Conversation) -> Object:
    """One of the `contents` as a message that `chat` reads."""
    role = content.get("role") or "user"
    parts: list[Object] = []
    for gemini_part in as_objects(content.get("parts"), "parts"):
        for part in _translated(gemini_part, conversation):
            # A model's text may be cut anywhere, and the SDK joins the parts with nothing between.
            if role == "model" and "text" in part and parts and parts[-1]["type"] == part["type"]:
                part["text"] = as_text(parts.pop()["text"], "text") + as_text(part["text"], "text")
            parts.append(part)
    message = {key: value for key, value in content.items() if key != "parts"}
    message["content"] = one_of({"parts": parts, **message}, ("parts", "content"))
    message["role"] = "user" if role in ("function", "tool") else role
    return message


def _translated(part: Object, conversation: Conversation) -> list[Object]:
    if one_of(part, _MEDIA) or not part.keys() & (_PART.used | _PART.harmless):
        raise RowError("unsupported-content", f"`parts` holds {clip(part)}. Keep only text.")
    _PART.account(part, conversation)
    parts: list[dict[str, Any]] = []
    if part.get("text") is not None:
        parts.append({"type": "thinking" if part.get("thought") else "text", "text": part["text"]})
    if call := one_of(part, _CALL):
        parts.append({"type": "tool_call", "value": call})
    if response := one_of(part, _RESULT):
        (result,) = as_objects([response], _RESULT[0])
        _RESULT_BODY.account(result, conversation)
        address = {"tool_use_id": result.get("id"), "name": result.get("name")}
        parts.append({"type": "tool_result", **address, "content": dumps(result.get("response"))})
    return parts


SHAPE = Shape(("contents",), read, about="`contents` with `parts`")
