"""Plausible, plainly fictional results for calls that were never run."""

import re
from typing import Any

from droidcall.conversation.model import Call
from droidcall.conversation.typenames import items_of, types_of
from droidcall.support.jsontext import Object, digest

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
_COLLECTIONS = {
    "contacts": {"contact", "contacts"},
    "ringtones": {"ringtone"},
    "videos": {"video"},
    "images": {"image", "photo", "picture"},
    "audio": {"audio"},
}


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
    kind = next((each for each in types_of(schema) if each != "null"), "string")
    if kind == "array":
        # One item, so that the result also suits a parameter that wants a single value.
        item = {"description": schema.get("description", ""), **items_of(schema)}
        return [_value(item, call, number, use)]
    if kind == "object":
        declared = schema.get("properties") or {"id": {}}
        return {
            name: _value(each if isinstance(each, dict) else {}, call, number, name)
            for name, each in declared.items()
        }
    if schema.get("format") in ("date", "time"):
        return _text("time", call, number).split("T")[schema["format"] == "time"]
    if kind == "string":
        return _text(_kind_of_text(schema, call, use), call, number)
    return {"integer": 1000 + number, "number": number + 0.5, "boolean": True}[kind]


def _words(text: str) -> set[str]:
    return set(re.findall(r"[a-z]+|8601", text.lower()))


def _kinds_in(text: str) -> list[str]:
    words = _words(text)
    return [kind for kind, names in _KINDS.items() if words & names]


def _kind_of_text(schema: Object, call: Call, use: str) -> str:
    if schema.get("format") == "date-time":
        return "time"
    described = _kinds_in(str(schema.get("description", "")))
    if len(described) == 1:
        return described[0]
    # A look-up such as get_contact_info(key="phone") says in an argument what it returns.
    asked = sorted(v.lower() for v in call.arguments.values() if isinstance(v, str))
    candidates = [each for each in asked if each in _KINDS]
    return next(iter(candidates + described + _kinds_in(use) + _kinds_in(call.name)), "text")


def _text(kind: str, call: Call, number: int) -> str:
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
