"""`messages` and `tools`, in OpenAI's layout or a dialect of it.

That covers Mobile Actions, TRL, Anthropic, ToolACE, Hermes, Toucan, Dolci, ms-swift, LLaMA-Factory
v1, and our cleaned, chat and openai. Other shapes translate their messages into these.
"""

from dataclasses import dataclass, field
from typing import Any

from droidcall.core.conversation import Conversation, Turn, numbered
from droidcall.core.errors import RowError, clip
from droidcall.core.jsontext import Object, dumps, is_empty, one_of, try_loads
from droidcall.core.syntax import declarations, marked
from droidcall.reading.catalogs.tools import without_nulls
from droidcall.reading.shapes import labels, results, transcript
from droidcall.reading.shapes.results import as_output
from droidcall.reading.shapes.shape import SDK_KEYS, Keys, Shape, Tools
from droidcall.reading.shapes.stated import (
    REASONS,
    read_before,
    refuse_unfinished,
    state_kind,
    state_labels,
)
from droidcall.reading.shapes.transcript import as_list, as_text

_TEXT_TYPES = ("text", "input_text", "output_text", "refusal")
_REASONING_TYPES = ("thinking", "reasoning", "reasoning_text", "summary_text")
_MEDIA = ("image", "audio", "video", "file", "document", "input_image", "input_audio", "input_file")
_TEXT_KEYS = ("text", "value", "refusal", "thinking", "reasoning")
_HARMLESS = f"id index {SDK_KEYS}"
_TEXT = Keys("part", f"type {' '.join(_TEXT_KEYS)}", _HARMLESS)
_RESULT_PART = Keys("part", "type tool_use_id name content is_error", _HARMLESS)
_WRAPPED_CALL = Keys("part", "type value", _HARMLESS)

_TOOL_KEYS = ("tools", "functions", "available_tools")
_CALL_KEYS = ("tool_calls", "function_calls")
_REASONING_KEYS = ("reasoning_content", "thinking", "think", "reasoning")
_LEARNED_KEYS = ("weight", "loss_weight", "loss", "train_on_turn", "train", "training")
_STATED_KEYS = ("kind", "asks", "as_said", "accept", "fill_tools")
_RESULT_ROLES = ("tool", "function", "ipython", "tool_response", "observation", "environment")

ROW = transcript.ROW.using(f"messages system chat_template_kwargs {' '.join(_TOOL_KEYS)}")
_TEMPLATE_OPTIONS = Keys(
    "template option", "tools xml_tools custom_instructions", "enable_thinking"
)
_MESSAGE = Keys(
    "message",
    f"role content masked {' '.join(_LEARNED_KEYS)}",
    f"name id timestamp created_at status usage model eot {SDK_KEYS} {' '.join(REASONS)}",
)
_PROMPT = _MESSAGE.using(f"now before {' '.join(_TOOL_KEYS)}")
_REPLY = _MESSAGE.using(
    f"function_call tool_responses refusal {' '.join(_STATED_KEYS + _CALL_KEYS + _REASONING_KEYS)}"
)
_RESULT = _MESSAGE.using("tool_call_id name is_error status")
_ENDING_KEYS = ("status", *REASONS)
_NOW_KEYS = ("now", "an earlier now")
_BARE = {"role", "content"}


@dataclass
class Content:
    """What a message's parts hold, by kind."""

    texts: list[str] = field(default_factory=list)
    reasoning: list[str] = field(default_factory=list)
    calls: list[Any] = field(default_factory=list)
    results: list[tuple[str, Any, Any]] = field(default_factory=list)  # output, id and name


def read_content(content: Any, conversation: Conversation) -> Content:
    """Sort a message's content by kind. A part that is not text sets the row aside."""
    if isinstance(content, str) or content is None:
        return Content([content] if content else [])
    if not isinstance(content, list):
        raise RowError("malformed-row", f"`content` is {clip(content)}. Write text.")
    read = Content()
    was_cited = False
    for part in content:
        is_cited = isinstance(part, dict) and bool(part.get("citations"))
        is_glued = is_cited or was_cited  # a citation cuts a sentence into parts
        was_cited = is_cited
        kind = (part.get("type") or "text") if isinstance(part, dict) else None
        if isinstance(part, str):
            read.texts.append(part)
        elif kind in _TEXT_TYPES or kind in _REASONING_TYPES:
            texts = read.texts if kind in _TEXT_TYPES else read.reasoning
            start = texts.pop() if is_glued and texts else ""
            texts.append(start + _text(part, conversation))
        elif kind == "redacted_thinking":
            conversation.left_out.add("part.redacted_thinking")
        elif kind in ("tool_call", "tool_use", "function_call"):
            read.calls.append(_call(part, conversation))
        elif kind == "tool_result":
            _RESULT_PART.account(part, conversation)
            output = "\n".join(map(as_output, result_values(part.get("content"), conversation)))
            output = as_error(output) if part.get("is_error") else output
            read.results.append((output, part.get("tool_use_id"), part.get("name")))
        else:
            raise _unsupported(part)
    return read


def _text(part: Object, conversation: Conversation) -> str:
    text = one_of(part, _TEXT_KEYS)
    has_media = any(key.startswith(_MEDIA) and not is_empty(part[key]) for key in part)
    if has_media or not isinstance(text, str | None) or not part.keys() & set(_TEXT_KEYS):
        raise _unsupported(part)
    _TEXT.account(part, conversation)
    return text or ""


def _call(part: Object, conversation: Conversation) -> Any:
    if part.get("value") is None:
        return part
    _WRAPPED_CALL.account(part, conversation)
    return part["value"]


def result_values(content: Any, conversation: Conversation) -> list[Any]:
    """A result's text parts. Any other value, such as a list of records, is one whole result."""
    if not isinstance(content, list) or not content:
        return ["" if content is None else content]
    kinds = [part.get("type") if isinstance(part, dict) else None for part in content]
    for part, kind in zip(content, kinds, strict=True):
        is_media = isinstance(kind, str) and kind.startswith(_MEDIA)
        if is_media and part.keys() & {"source", "data", "image", "image_url", "input_audio"}:
            raise _unsupported(part)
    is_text = all(
        kind in _TEXT_TYPES
        and {key for key in part if not is_empty(part[key])} <= _TEXT.used | _TEXT.harmless
        for part, kind in zip(content, kinds, strict=True)
    )
    return [_text(part, conversation) for part in content] if is_text else [content]


def as_error(output: str) -> str:
    """A result that its source flags as an error, in a form that still says so."""
    return dumps({"error": output or True})


def _unsupported(part: Any) -> RowError:
    return RowError("unsupported-content", f"`content` holds {clip(part)}. Keep only text.")


def read(row: Object, _: Tools) -> Conversation:
    """Read a row in OpenAI's layout, whose `messages` are already parsed."""
    is_mobile_actions = isinstance(row.get("metadata"), str)
    conversation = Conversation(shape="mobile-actions" if is_mobile_actions else "chat")
    return read_into(conversation, row, row["messages"])


def read_into(
    conversation: Conversation,
    row: Object,
    messages: list[Object],
    keys: Keys = ROW,
    is_plain: bool = False,
) -> Conversation:
    """Read a row's tools and messages. With `is_plain`, no calls or results are sought in text."""
    for key in _TOOL_KEYS:
        if row.get(key):
            transcript.add_tools(conversation, row[key])
    if not conversation.tools and "tools" in str(row.get("metadata") or ""):  # as in Nemotron
        metadata = row["metadata"]
        metadata = try_loads(metadata) if isinstance(metadata, str) else metadata
        if isinstance(metadata, dict):
            transcript.add_tools(conversation, metadata.get("tools"))
    if row.get("chat_template_kwargs"):
        _read_template_options(conversation, row["chat_template_kwargs"])
    if row.get("system"):
        system = _prompt(conversation, row["system"])
        stated = [m.get("content") for m in messages if m.get("role") in ("system", "developer")]
        if not any(f"\n{system}\n" in f"\n{text}\n" for text in stated):  # it may be a copy
            transcript.add_system(conversation, system)
    _add_messages(conversation, messages, is_plain)
    if columns := {key: value for key, value in row.items() if key not in keys.used}:
        replies, columns = labels.beside(columns, conversation)
        _add_messages(conversation, replies, is_plain)
        keys.account(columns, conversation)
    results.check_pairing(conversation)
    transcript.remove_boilerplate(conversation)
    if numbered(conversation.calls) and not is_plain:  # as `cleaned` writes DroidCall's rows
        called = {call.name for call in conversation.calls}
        conversation.has_only_its_tools |= all(tool.name in called for tool in conversation.tools)
    return conversation


def _add_messages(conversation: Conversation, messages: list[Object], is_plain: bool) -> None:
    for index, message in enumerate(messages):
        role = message.get("role")
        if None in message.values():
            conversation.repairs.add("null-fields")
        if role in ("system", "developer", "user"):
            _add_prompt(conversation, message, is_plain)
        elif role in ("assistant", "model"):
            _add_reply(conversation, message, is_plain)
        elif role == "tool_call":
            is_parallel = index > 0 and messages[index - 1].get("role") == role
            _add_lone_call(conversation, message, is_parallel)
        elif role in _RESULT_ROLES:
            is_last = index + 1 == len(messages) or messages[index + 1].get("role") != role
            _add_results(conversation, message, is_last)
        elif role is None:
            raise RowError("role-order", f"A message has no `role`, only {clip(list(message))}.")
        else:
            raise transcript.unknown_role(role, "system, user, assistant or tool")


def _read_template_options(conversation: Conversation, template_options: Any) -> None:
    """SmolTalk keeps the tools and the system text among its chat template's arguments."""
    (options,) = transcript.as_objects([template_options], "chat_template_kwargs")
    _TEMPLATE_OPTIONS.account(options, conversation)
    for entry in as_list(one_of(options, ("tools", "xml_tools")) or [], "xml_tools"):
        text, tools = declarations.split_system(entry) if isinstance(entry, str) else ("", [])
        transcript.add_tools(conversation, tools or [entry])
        if tools and text:
            transcript.add_system(conversation, text)
    if options.get("custom_instructions"):
        instructions = as_text(options["custom_instructions"], "custom_instructions")
        transcript.add_system(conversation, instructions)


def _prompt(conversation: Conversation, content: Any, takes_results: bool = False) -> str:
    if isinstance(content, str):
        return content
    read = read_content(content, conversation)
    if read.calls or read.reasoning or (read.results and not takes_results):
        raise RowError("role-order", "A call or a thought stands outside the assistant's turn.")
    for output, id, name in read.results:
        results.add_result(conversation, output, id, name)
    return "\n".join(read.texts)


def _add_prompt(conversation: Conversation, message: Object, is_plain: bool) -> None:
    if message.keys() != _BARE:
        _PROMPT.account(message, conversation)
        transcript.add_tools(conversation, one_of(message, _TOOL_KEYS))
        if now := message.get("now"):  # where `cleaned` keeps it
            conversation.now = one_of({"now": now, "an earlier now": conversation.now}, _NOW_KEYS)
        conversation.before += read_before(message.get("before"))
    role, messages_before = message["role"], len(conversation.roles)
    text = _prompt(conversation, message.get("content"), takes_results=role == "user")
    if role == "developer":
        conversation.repairs.add("roles")
    if role != "user":
        transcript.add_system(conversation, text)
    elif text or len(conversation.roles) == messages_before:  # otherwise it held only results
        transcript.add_turn(conversation, Turn("user", text), is_plain)


def _add_reply(conversation: Conversation, message: Object, is_plain: bool) -> None:
    _REPLY.account(message, conversation)
    if not message.keys().isdisjoint(_ENDING_KEYS):
        refuse_unfinished(message)
    content = read_content(message.get("content"), conversation)
    declared = _listed_calls(conversation, one_of(message, _CALL_KEYS))
    calls = transcript.read_calls(conversation, declared)
    if others := [*filter(None, [message.get("function_call")]), *content.calls]:
        # LangChain and some gateways give a call twice, once without its id.
        known = [(call.name, call.arguments) for call in calls]
        more = transcript.read_calls(conversation, others)
        calls += [call for call in more if (call.name, call.arguments) not in known]
    texts, thoughts = content.texts, content.reasoning
    if message.get("refusal"):
        texts.append(as_text(message["refusal"], "refusal"))
    if thought := one_of(message, _REASONING_KEYS):
        thoughts.insert(0, as_text(thought, "reasoning_content"))
    turn = Turn("assistant", "\n".join(texts), calls, "\n".join(thoughts), _weight(message))
    if not message.keys().isdisjoint(_STATED_KEYS):
        state_kind(conversation, turn, message)
        state_labels(conversation, turn, message)
        conversation.has_only_its_tools |= message.get("fill_tools") is True
    tool_responses = as_list(message.get("tool_responses") or [], "tool_responses")
    if not (tool_responses or content.results):
        transcript.add_turn(conversation, turn, is_plain)
        return
    # Gemma 4 keeps the results on the turn that calls. Its text is then the reply to them.
    if calls:
        transcript.add_turn(conversation, Turn("assistant", "", calls, turn.reasoning, turn.weight))
    for response in tool_responses:
        keys = without_nulls(response).keys() if isinstance(response, dict) else set()
        value = [response] if keys == {"name", "response"} else response
        results.add_results(conversation, [value], is_last=False)
    for output, id, name in content.results:
        results.add_result(conversation, output, id, name)
    if turn.text or (turn.reasoning and not calls):
        reply = Turn("assistant", turn.text, [], "" if calls else turn.reasoning, turn.weight)
        transcript.add_turn(conversation, reply, is_plain)


def _listed_calls(conversation: Conversation, value: Any) -> list[Any]:
    """The calls in a list, in one object, in their JSON text, or in Dolci's lines of Python."""
    if isinstance(value, dict):
        return [value]
    if not isinstance(value, str):
        return as_list(value or [], "tool_calls")
    if (parsed := try_loads(value)) is None:
        return marked.read_all(value, conversation.parameters)
    return _listed_calls(conversation, parsed) if isinstance(parsed, dict | list) else [value]


def _weight(message: Object) -> float | None:
    """0 where any of the usual marks says that the turn must not be learned."""
    if len(message) <= 2 and message.keys() <= {"role", "content", "tool_calls"}:
        return None
    keys = (*_LEARNED_KEYS, "masked")
    marks = {key: message[key] for key in keys if not is_empty(message.get(key))}
    for key, mark in marks.items():
        if not isinstance(mark, int | float) or mark < 0:
            raise RowError(
                "malformed-row", f"`{key}` is {clip(mark)}. Write true, false or a number."
            )
    if marks.pop("masked", False) or not all(marks.values()):
        return 0
    weight: float | None = marks.get("weight", marks.get("loss_weight"))
    is_default = weight is True or ("weight" not in marks and weight == 1)
    return None if is_default else weight


def _add_lone_call(conversation: Conversation, message: Object, is_parallel: bool) -> None:
    """ms-swift gives each call a message. Those that follow each other are parallel."""
    _MESSAGE.account(message, conversation)
    declared = _listed_calls(conversation, message.get("content"))
    calls = transcript.read_calls(conversation, declared)
    turn = Turn("assistant", "", calls, weight=_weight(message))
    last = conversation.turns[-1] if conversation.roles[-1:] == ["assistant"] else None
    if last and last.weight == turn.weight and (is_parallel or not last.calls):
        last.calls += turn.calls
    else:
        transcript.add_turn(conversation, turn)


def _add_results(conversation: Conversation, message: Object, is_last: bool) -> None:
    _RESULT.account(message, conversation)
    values = result_values(message.get("content"), conversation)
    if message.get("is_error") or message.get("status") in ("error", "failed"):
        values = [as_error("\n".join(map(as_output, values)))]
    id, name = message.get("tool_call_id"), message.get("name")
    is_shared = message["role"] in ("observation", "environment")
    results.add_results(conversation, values, id, name, is_last, is_shared)


SHAPE = Shape(
    ("messages",),
    read,
    about="`messages` and `tools` in OpenAI's layout, or in a [dialect](#dialects) of it",
)
