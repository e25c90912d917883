"""Tools as FunctionGemma's released template declares them, with that template's faults."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from droidcall.conversation.model import Call, Tool
from droidcall.conversation.schemas import inlined
from droidcall.conversation.typenames import items_of
from droidcall.support.jsontext import Object
from droidcall.syntax.gemma import parse_blocks, sorted_keys, write_block, write_key, write_value

DECLARATION = re.compile(r"<start_function_declaration>.*?<end_function_declaration>", re.DOTALL)
# The template takes a parameter with one of these names for a keyword, and skips it.
_DROPPED = ("description", "type", "properties", "required", "nullable")


def _object(members: dict[str, str]) -> str:
    return "{" + ",".join(f"{write_key(key)}:{text}" for key, text in members.items()) + "}"


@lru_cache(maxsize=4096)
def write_declaration(tool: Tool) -> str:
    """A tool as the developer turn declares it."""
    schema = inlined(tool.parameters)
    parameters = {"properties": _properties(schema)} if schema.get("properties") else {}
    parameters |= {"required": write_value(schema["required"])} if schema.get("required") else {}
    parameters["type"] = write_value(_type(schema))
    body = {"description": write_value(tool.description), "parameters": _object(parameters)}
    return write_block("declaration", tool.name, _object(body))


def _type(schema: Object) -> str:
    return str(schema.get("type", "")).upper()  # a list comes out as "['ARRAY', 'NULL']"


def _members(schema: Object) -> Iterator[tuple[str, Object]]:
    declared = schema.get("properties")
    for name in sorted_keys(declared) if isinstance(declared, dict) else ():
        yield name, declared[name] if declared and isinstance(declared[name], dict) else {}


def _properties(schema: Object) -> str:
    shown = {name: _parameter(each) for name, each in _members(schema) if name not in _DROPPED}
    return _object(shown)


def _parameter(schema: Object) -> str:
    kind = _type(schema)
    shown = {"description": write_value(str(schema.get("description", "")))}
    if kind == "STRING" and schema.get("enum"):
        shown["enum"] = write_value(schema["enum"])
    elif kind == "OBJECT":
        shown["properties"] = _properties(schema)
        shown |= {"required": write_value(schema["required"])} if schema.get("required") else {}
    elif kind == "ARRAY" and items_of(schema):
        shown["items"] = _items(schema["items"])
    return _object({**shown, "type": write_value(kind)})


def _items(schema: Object) -> str:
    keys = [key for key in sorted_keys(schema) if schema[key] is not None]
    shown = {key: write_value(schema[key]) for key in keys}
    if "properties" in shown:
        shown["properties"] = _properties(schema)
    if "type" in shown:
        kinds = schema["type"]
        upper = [kind.upper() for kind in kinds] if isinstance(kinds, list) else _type(schema)
        shown["type"] = write_value(upper)
    return _object(shown)


@lru_cache(maxsize=4096)
def losses(tool: Tool) -> tuple[str, ...]:
    """What the template drops or mangles of a tool's parameters, a phrase for each."""
    return tuple(_losses(inlined(tool.parameters), f"{tool.name}: "))


def _losses(schema: Object, path: str) -> Iterator[str]:
    for name, each in _members(schema):
        if name in _DROPPED:
            yield f"{path}{name} is dropped, because of its name"
        elif isinstance(each.get("type"), list) or each.keys() & {"anyOf", "oneOf"}:
            yield f"{path}{name} has several types, which are mangled"
        elif each.get("enum") and _type(each) != "STRING":
            yield f"{path}{name} loses its enum"
        else:
            yield from _losses(items_of(each) or each, f"{path}{name}.")


def parse_declarations(text: str) -> list[Object]:
    """The tools that a text declares, with the template's mangled types read back."""
    return [{"name": name, **_restored(body)} for name, body in parse_blocks("declaration", text)]


def _restored(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    restored = {key: _restored(each) for key, each in value.items()}
    for key in ("type", "description"):
        if restored.get(key) == "":
            del restored[key]
    if isinstance(kind := restored.get("type"), str) and kind.startswith("["):
        restored["type"] = re.findall(r"\w+", kind)
    return restored


def with_dropped(tool: Tool, calls: Sequence[Call]) -> Tool:
    """The tool with each parameter that a call gives and that the template would have dropped."""
    given = [name for call in calls if call.name == tool.name for name in call.arguments]
    if not (lost := [name for name in given if name in _DROPPED and name not in tool.properties]):
        return tool
    properties = tool.parameters["properties"] | {name: {} for name in lost}
    return replace(tool, parameters={**tool.parameters, "properties": properties})
