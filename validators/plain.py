"""A quick yes for plain schemas and calls. Where it is no, jsonschema decides and says why."""

from collections.abc import Callable
from typing import Any

from droidcall.core.conversation import Tool
from droidcall.core.jsontext import Object
from droidcall.core.schemas import items_of, types_of

_JSON_TYPES: dict[type, tuple[str, ...]] = {
    str: ("string",),
    int: ("integer", "number"),
    float: ("number",),
    bool: ("boolean",),
    list: ("array",),
    dict: ("object",),
    type(None): ("null",),
}
_PLAIN_OBJECT = {"type", "properties", "required", "description"}
_TYPE_ONLY = {"type", "description", "default", "title", "format"}
_USUAL = _TYPE_ONLY | {"enum", "minimum", "maximum", "items", "properties", "required"}


def passes_on_types(arguments: Object, tool: Tool) -> bool:
    """A yes for most calls by their types alone, which is 100 times quicker than jsonschema."""
    if not tool.parameters.keys() <= _PLAIN_OBJECT or tool.parameters["type"] != "object":
        return False
    for name, value in arguments.items():
        schema = tool.properties.get(name)
        if not (schema and _has_type(value, schema)):
            return False
    return all(map(arguments.__contains__, tool.required))


def _has_type(value: Any, schema: Object) -> bool:
    """Whether a value has the one type that a schema gives, and the schema says no more."""
    if schema.get("type") not in _JSON_TYPES.get(type(value), ()):
        return False
    if schema.keys() <= _TYPE_ONLY:
        return True
    items = items_of(schema)
    is_plain_list = type(value) is list and schema.keys() - _TYPE_ONLY == {"items"}
    is_plain_list = is_plain_list and items.keys() == {"type"}
    return is_plain_list and all(items["type"] in _JSON_TYPES.get(type(item), ()) for item in value)


def is_surely_valid(value: Any, schema: Any) -> bool:
    """A yes for the usual keywords, in a schema that is known to be valid."""
    if not isinstance(schema, dict) or not schema.keys() <= _USUAL:
        return False
    if "type" in schema and set(types_of(schema)).isdisjoint(_JSON_TYPES.get(type(value), ())):
        return False
    if "enum" in schema and not (type(value) is str and value in schema["enum"]):
        return False
    if type(value) is dict:
        if any(name not in value for name in schema.get("required", ())):
            return False
        members = schema.get("properties", {})
        return all(is_surely_valid(item, members.get(name)) for name, item in value.items())
    if type(value) is list:
        return all(is_surely_valid(item, schema.get("items")) for item in value)
    is_number = type(value) in (int, float)
    return not is_number or schema.get("minimum", value) <= value <= schema.get("maximum", value)


def _are_distinct(names: Any, known: frozenset[str] | None = None) -> bool:
    """Whether this is a list of distinct strings, which are all among `known`."""
    is_text = type(names) is list and all(type(name) is str for name in names)
    return is_text and len(set(names)) == len(names) and (known is None or known.issuperset(names))


_TYPES = frozenset(name for names in _JSON_TYPES.values() for name in names)
# The commonest keywords, each with a test of its value.
_PLAIN_KEYWORDS: dict[str, Callable[[Any], bool]] = {
    "type": lambda value: (
        bool(value) and _are_distinct([value] if type(value) is str else value, _TYPES)
    ),
    "properties": lambda value: type(value) is dict and all(map(is_plain, value.values())),
    "required": _are_distinct,
    "items": lambda value: is_plain(value),
    "additionalProperties": lambda value: is_plain(value),
    "enum": lambda value: type(value) is list,
    "default": lambda _: True,
    **dict.fromkeys(("description", "title", "format"), lambda value: type(value) is str),
}


def is_plain(schema: Any) -> bool:
    """Whether a schema has only `_PLAIN_KEYWORDS`, rightly used, and so needs no slow check."""
    if type(schema) is not dict:
        return type(schema) is bool
    return all(
        key in _PLAIN_KEYWORDS and _PLAIN_KEYWORDS[key](value) for key, value in schema.items()
    )
