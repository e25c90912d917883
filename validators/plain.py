"""A quick yes for plain schemas and calls. Where it is no, jsonschema decides and says why."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from droidcall.core.conversation import Tool
from droidcall.core.jsontext import Object
from droidcall.core.schemas import items_of, types_of

_Types = tuple[type, ...]
_PYTHON_TYPES: dict[str, _Types] = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
    "null": (type(None),),
}
_TYPE_ONLY = {"type", "description", "default", "title", "format"}
_USUAL = _TYPE_ONLY | {"enum", "minimum", "maximum", "items", "properties", "required"}


def passes_on_types(arguments: Object, tool: Tool) -> bool:
    """A yes for most calls by their types alone, which is 100 times quicker than jsonschema."""
    plain = _plain_types(tool)
    if plain is None:
        return False
    for name, value in arguments.items():
        types, item_types = plain.get(name, ((), ()))
        if type(value) not in types:
            return False
        if item_types and type(value) is list and not set(map(type, value)).issubset(item_types):
            return False
    return all(map(arguments.__contains__, tool.required))


@lru_cache(maxsize=4096)
def _plain_types(tool: Tool) -> dict[str, tuple[_Types, _Types]] | None:
    """The Python types of a parameter and of its items, where its schema says nothing more."""
    if not tool.parameters.keys() <= {"type", "properties", "required", "description"}:
        return None
    if tool.parameters["type"] != "object":
        return None
    return {
        name: (_python_types(schema), _python_types(items_of(schema)))
        for name, schema in tool.properties.items()
        if schema.keys() <= _TYPE_ONLY or _is_plain_list(schema)
    }


def _is_plain_list(schema: Object) -> bool:
    return schema.keys() - _TYPE_ONLY == {"items"} and items_of(schema).keys() == {"type"}


def _python_types(schema: Object) -> _Types:
    return tuple([kind for name in types_of(schema) for kind in _PYTHON_TYPES[name]])


def is_surely_valid(value: Any, schema: Any) -> bool:
    """A yes for the usual keywords, in a schema that is known to be valid."""
    if not isinstance(schema, dict) or not schema.keys() <= _USUAL:
        return False
    if "type" in schema and type(value) not in _python_types(schema):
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


_TYPES = frozenset(_PYTHON_TYPES)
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
