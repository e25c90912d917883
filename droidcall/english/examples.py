"""Plainly fictional addresses, numbers and links, of the kind that a description asks for."""

import re

from droidcall.conversation.model import Call
from droidcall.support.jsontext import Object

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


def _words(text: str) -> set[str]:
    return set(re.findall(r"[a-z]+|8601", text.lower()))


def _kinds_in(text: str) -> list[str]:
    words = _words(text)
    return [kind for kind, names in _KINDS.items() if words & names]


def kind_of_value(schema: Object, call: Call, use: str) -> str:
    """What a text result holds, such as "email", going by its schema, its call and its use."""
    if schema.get("format") == "date-time":
        return "time"
    described = _kinds_in(str(schema.get("description", "")))
    if len(described) == 1:
        return described[0]
    # A look-up such as get_contact_info(key="phone") says in an argument what it returns.
    asked = sorted(v.lower() for v in call.arguments.values() if isinstance(v, str))
    candidates = [each for each in asked if each in _KINDS]
    return next(iter(candidates + described + _kinds_in(use) + _kinds_in(call.name)), "text")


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
