"""Made-up results for calls that were never run, and references such as "#0" resolved."""

import re
from typing import Any

import msgspec

from droidcall.core import conversation as references
from droidcall.core.conversation import Call, Conversation, Tool
from droidcall.core.jsontext import Object, digest, dumps, try_loads
from droidcall.core.schemas import items_of, types_of

# The kinds of text that a tool may return, each with the words that point to it.
_KINDS = {
    "uri": {"uri", "uris"},
    "url": {"url", "urls", "link", "links"},
    "email": {"email", "emails", "cc", "bcc"},
    "phone": {"phone", "telephone"},
    "time": {"datetime", "timestamp", "8601", "yyyy"},
    "address": {"address", "addresses", "location"},
    "path": {"path", "paths", "filename"},
    "id": {"id", "ids", "identifier"},
}
# The folder in a made-up URI or path, each with the words of a call that point to it.
_COLLECTIONS = {
    "contacts": {"contact", "contacts"},
    "ringtones": {"ringtone"},
    "videos": {"video"},
    "images": {"image", "photo", "picture"},
    "audio": {"audio"},
}

# The start of each value of `example_of` that names something, such as a file or a person.
_FICTIONAL_ADDRESS = re.compile(
    r"content://|https://example|\S+@example|\+1-202|\d+ Example Street|/example/|example-"
)

SUCCESS = '{"status": "success"}'


def _words(text: str) -> set[str]:
    return set(re.findall(r"[a-z]+|8601", text.lower()))


def _kinds_in(text: str) -> list[str]:
    words = _words(text)
    return [kind for kind, names in _KINDS.items() if words & names]


def _kind_of_text(schema: Object, call: Call, use: str) -> str:
    """What a text result holds, such as "email", going by its schema, its call and its use."""
    if schema.get("format") == "date-time":
        return "time"
    described = _kinds_in(str(schema.get("description", "")))
    if len(described) == 1:
        return described[0]
    # A look-up such as get_contact_info(key="phone") says in an argument what it returns.
    asked = sorted(value.lower() for value in call.arguments.values() if isinstance(value, str))
    candidates = [word for word in asked if word in _KINDS]
    candidates += described + _kinds_in(use) + _kinds_in(call.name)
    return candidates[0] if candidates else "text"


def example_of(kind: str, call: Call, number: int) -> str:
    """A value of this kind. `number` has two digits, and keeps the values of a row apart."""
    topic = _words(f"{call.name} {call.arguments.get('mime_type', '')}")
    if "pick" in topic:
        topic.add("contact")
    collection = next((name for name, words in _COLLECTIONS.items() if topic & words), "files")
    person = ".".join(re.findall(r"[a-z]{2,}", str(call.arguments.get("name", "")).lower())[:2])
    return {
        "uri": f"content://com.example.provider/{collection}/{number}",
        "url": f"https://example.com/{collection}/{number}",
        "email": f"{person or 'contact'}{number}@example.com",
        "phone": f"+1-202-555-01{number}",
        "time": f"2030-01-{number % 28 + 1:02}T{number % 24:02}:00:00",
        "address": f"{number} Example Street, Sampletown",
        "path": f"/example/{collection}/{number}",
        "id": f"example-{number}",
        "text": f"example value {number}",
    }[kind]


def invent(call: Call, schema: Object, request: str, position: int, use: str = "") -> Any:
    """A value that fits `schema`, the same for the same call of the same request.

    `position` counts the calls before this one, and keeps the values of one row apart. `use`
    names the parameter that takes the value, for a tool that declares nothing.
    """
    number = (int.from_bytes(digest(request)[:4], "big") + 7 * position) % 90 + 10
    return _value(schema, call, number, use)


def _value(schema: Object, call: Call, number: int, use: str) -> Any:
    if schema.get("enum"):
        return schema["enum"][0]
    kind = next((name for name in types_of(schema) if name != "null"), "string")
    if kind == "array":
        # One item, so that the result also suits a parameter that wants a single value.
        item = {"description": schema.get("description", ""), **items_of(schema)}
        return [_value(item, call, number, use)]
    if kind == "object":
        declared = schema.get("properties") or {"id": {}}
        return {
            name: _value(member if isinstance(member, dict) else {}, call, number, name)
            for name, member in declared.items()
        }
    if schema.get("format") in ("date", "time"):
        day, clock = example_of("time", call, number).split("T")
        return day if schema["format"] == "date" else clock
    if kind == "string":
        return example_of(_kind_of_text(schema, call, use), call, number)
    return {"integer": 1000 + number, "number": number + 0.5, "boolean": True}[kind]


class Step(msgspec.Struct, frozen=True):
    """A call with its references resolved, and what it returned."""

    call: Call
    output: str  # the real result, else a synthetic one
    value: Any = None  # the invented `result` within a synthetic output
    needs: frozenset[int] = frozenset()  # positions, in its turn, of the calls that it uses


def synthetic_output(value: Any) -> str:
    """The tool's reply that reports success, with `value` as its result if there is one."""
    return SUCCESS if value is None else dumps({"status": "success", "result": value})


def resolve(conversation: Conversation, calls: list[Call], start: int = 0) -> list[Step]:
    """The steps of one turn's calls. `start` counts the calls of earlier turns."""
    has_references = references.numbered(calls)
    uses = _first_uses(conversation, calls) if has_references else {}
    needed_ids = _needed_ids(calls) if has_references else set()
    steps = []
    results: dict[Any, Any] = {}
    positions: dict[Any, int] = {}
    returning: set[Any] = set()
    for position, call in enumerate(calls):
        tool = conversation.tool(call.name)
        schema, use = tool.returns if tool else None, ""
        needs: frozenset[int] = frozenset()
        if has_references:
            used = references.whole_references(call.arguments)
            used += references.embedded_references(call.arguments, returning)
            needs = frozenset(positions[id] for id in used if id in positions)
            if needs:
                arguments = _fill(call.arguments, tool, results, returning)
                call = Call(call.name, arguments, call.id, call.result)
            if schema is None:
                schema, use = uses.get(position, (None, ""))
        value = None
        if call.result is None and schema is not None:
            value = invent(call, schema, conversation.request, start + position, use)
            if call.id not in needed_ids and not _is_plausible(value):
                value = None
        output = synthetic_output(value) if call.result is None else call.result
        steps.append(Step(call, output, value, needs))
        if has_references:
            results[call.id] = value if call.result is None else real_value(call.result)
            positions[call.id] = position
            if tool and tool.returns is not None:
                returning.add(call.id)
    return steps


def _needed_ids(calls: list[Call]) -> set[Any]:
    """The ids of the calls whose results another call takes."""
    ids = {call.id for call in calls}
    arguments = [call.arguments for call in calls]
    return {
        *references.whole_references(arguments),
        *references.embedded_references(arguments, ids),
    }


def _is_plausible(value: Any) -> bool:
    """Whether a made-up value could be the real one. An address could, but no number or text."""
    if isinstance(value, dict | list):
        return all(map(_is_plausible, value.values() if isinstance(value, dict) else value))
    return isinstance(value, str) and bool(_FICTIONAL_ADDRESS.match(value))


def _fill(
    arguments: Object, tool: Tool | None, results: dict[Any, Any], returning: set[Any]
) -> Object:
    """The arguments with results in them. A list of one is unwrapped where no list is allowed."""
    filled = {}
    for name, value in arguments.items():
        new = references.substitute(value, results, returning)
        types = types_of(tool.properties.get(name, {})) if tool else []
        wants_one = isinstance(value, str) and types and "array" not in types
        filled[name] = new[0] if wants_one and isinstance(new, list) and len(new) == 1 else new
    return filled


def _first_uses(conversation: Conversation, calls: list[Call]) -> dict[int, tuple[Object, str]]:
    """By a call's position: the schema and name of the first later parameter to take its result."""
    by_position: dict[int, tuple[Object, str]] = {}
    by_id: dict[Any, tuple[Object, str]] = {}
    for position, call in reversed(list(enumerate(calls))):
        if call.id in by_id:
            by_position[position] = by_id[call.id]
        tool = conversation.tool(call.name)
        for name, value in reversed(call.arguments.items()):
            for id in references.whole_references(value):
                schema = tool.properties.get(name, {}) if tool else {}
                by_id[id] = (schema if isinstance(value, str) else items_of(schema), name)
    return by_position


def real_value(result: str) -> Any:
    """The value that a later call takes from a result."""
    parsed = try_loads(result)
    if isinstance(parsed, dict) and "result" in parsed:
        return parsed["result"]
    return result if parsed is None else parsed
