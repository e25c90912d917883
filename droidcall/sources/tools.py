"""Tool declarations in OpenAI's, DroidCall's and xLAM's forms."""

import re
from functools import lru_cache
from typing import Any

from droidcall.conversation.model import Tool
from droidcall.conversation.problems import clip
from droidcall.conversation.typenames import is_nullable, schema_of
from droidcall.sources.repairs import repair_schema
from droidcall.support.errors import RowError
from droidcall.support.jsontext import Object, encode, loads

MATCH_TYPES = ("strict", "semantic", "ignore")
_KNOWN_KEYS = {"type", "name", "description", "parameters", "arguments", "input_schema"}
_KNOWN_KEYS |= {"returns", "return", "examples", "match_types"}
_NOT_SCHEMA = {"type", "description", "required", "default", "match_type", "reason", "schema"}
_LARGEST_CACHED = 2**14


def read_tools(declared: Any, repairs: set[str]) -> list[Tool]:
    """Read a list of tools, or its JSON text, and add what was repaired to `repairs`."""
    if isinstance(declared, str):
        declared = loads(declared) if declared.strip() else None
    if declared is None:
        return []
    if not isinstance(declared, list):
        raise RowError("malformed-row", f"`tools` is {clip(declared)}. Write a list of tools.")
    tools = []
    for each in declared:
        # Rows repeat their tools, and encoding one is far quicker than reading it.
        encoded = encode(each)
        tool, made = _read_cached(encoded) if len(encoded) < _LARGEST_CACHED else _read(encoded)
        tools.append(tool)
        repairs |= made
    return tools


def _read(encoded: bytes) -> tuple[Tool, frozenset[str]]:
    declared = loads(encoded)
    if isinstance(declared, str):
        declared = loads(declared)
    body = (declared.get("function") or declared) if isinstance(declared, dict) else None
    if not isinstance(body, dict) or not body.get("name") or not isinstance(body["name"], str):
        raise RowError("malformed-row", f"The tool {clip(declared)} needs a `name` that is text.")
    repairs: set[str] = set()
    try:
        return _tool(body, repairs), frozenset(repairs)
    except RowError as error:
        raise RowError(error.code, f"Tool {clip(body['name'])}: {error.message}") from None


_read_cached = lru_cache(maxsize=4096)(_read)


def _field(body: Object, kind: type, *keys: str) -> Any:
    for key in keys:
        value = body.get(key)
        if kind is dict and isinstance(value, str):
            value = loads(value)
        if value is not None and not isinstance(value, kind):
            raise RowError("invalid-schema", f"`{key}` is {clip(value)}. Write a {kind.__name__}.")
        if value is not None:
            return value
    return kind()


def _tool(body: Object, repairs: set[str]) -> Tool:
    declared = _field(body, dict, "parameters", "arguments", "input_schema")
    match_types = {k: v for k, v in _field(body, dict, "match_types").items() if v is not None}
    if _is_json_schema(declared):
        parameters = repair_schema(declared, repairs)
        parameters = {"type": "object", **parameters}
        parameters.setdefault("properties", {})
    else:
        parameters = _from_python_types(declared, repairs)
        match_types |= {
            k: v["match_type"] for k, v in declared.items() if v and v.get("match_type")
        }
    for match_type in match_types.values():
        if match_type not in MATCH_TYPES:
            raise RowError("invalid-schema", f"match_type must be one of {MATCH_TYPES}.")
    return Tool(
        name=body["name"],
        description=_field(body, str, "description"),
        parameters=parameters,
        returns=_returns(body, repairs),
        examples=tuple(map(str, _field(body, list, "examples"))),
        match_types=match_types,
        extras={k: v for k, v in body.items() if k not in _KNOWN_KEYS and v is not None},
    )


def _is_json_schema(declared: Object) -> bool:
    # In the other forms, `type` and `properties` can be the names of parameters.
    if any(not isinstance(value, dict | None) for value in declared.values()):
        return True
    properties = declared.get("properties")
    return properties is not None and all(isinstance(v, dict | None) for v in properties.values())


def _from_python_types(declared: Object, repairs: set[str]) -> Object:
    properties, required = {}, []
    for name, about in declared.items():
        if about is None:
            repairs.add("null-properties")
            continue
        is_required = about.get("required")
        if not isinstance(is_required, bool):  # xLAM does not say
            is_optional = re.search("optional|default", str(about.get("type")), re.IGNORECASE)
            is_required = not is_optional and "default" not in about
        schema = _python_schema(about, repairs)
        if "default" in about and (
            about["default"] is not None or (is_nullable(schema) and not is_required)
        ):
            schema["default"] = about["default"]
        properties[name] = schema
        if is_required:
            required.append(name)
    parameters = {"type": "object", "properties": properties}
    return {**parameters, "required": required} if required else parameters


def _python_schema(about: Object, repairs: set[str]) -> Object:
    repairs.add("types")
    keywords = {k: v for k, v in about.items() if k not in _NOT_SCHEMA and v is not None}
    schema = schema_of(str(about.get("type") or "Any"))
    schema |= repair_schema(keywords | _field(about, dict, "schema"), repairs)
    description = _field(about, str, "description")
    return {**schema, "description": description} if description else schema


def _returns(body: Object, repairs: set[str]) -> Object | None:
    declared = body.get("returns") or body.get("return")
    if not declared:
        return None
    if not isinstance(declared, dict):
        return {"description": str(declared)}
    try:
        schema = repair_schema({k: v for k, v in declared.items() if k != "schema"}, repairs)
        schema |= repair_schema(_field(declared, dict, "schema"), repairs)
    except RowError:
        schema = _python_schema(declared, repairs)  # a type without a JSON form
    return None if schema.get("type") == "null" else dict(sorted(schema.items(), reverse=True))
