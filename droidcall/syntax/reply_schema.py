"""The JSON Schema of a reply that is a list of calls."""

from collections.abc import Sequence
from typing import Any

from droidcall.conversation.model import Tool
from droidcall.conversation.said import NOT_GIVEN, PATTERNS
from droidcall.conversation.schemas import inlined
from droidcall.conversation.times import time_rule
from droidcall.conversation.typenames import without_null
from droidcall.support.jsontext import Object
from droidcall.syntax.grammar import fits, result_of

_REFERENCE = {"type": "string", "pattern": "^#(?:0|[1-9][0-9]{0,2})$"}


def reply_schema(tools: Sequence[Tool], has_ids: bool = False, is_as_said: bool = False) -> Object:
    """It takes "#0" wherever some tool's result fits, whichever call that is. It has no words."""
    results = {result_of(tool) for tool in tools}

    def inside(schema: Object) -> Object:
        if is_as_said and (rule := time_rule(schema)):
            kinds = schema.get("type", ["string", "null"])
            return {"type": kinds, "pattern": f"^(?:{PATTERNS[rule]})$"}
        schema, required = dict(schema), schema.get("required", ())
        if "properties" in schema:
            declared = schema["properties"].items()
            schema["properties"] = {key: value(each, key in required) for key, each in declared}
        for keyword in schema.keys() & {"items", "additionalProperties"}:
            schema[keyword] = value(schema[keyword])
        for keyword in schema.keys() & {"anyOf", "oneOf"}:
            schema[keyword] = [inside(o) if isinstance(o, dict) else o for o in schema[keyword]]
        return schema

    def value(schema: Any, is_required: bool = False) -> Any:
        if not isinstance(schema, dict):
            return schema
        also: list[Object] = [{"const": NOT_GIVEN}] if is_as_said and is_required else []
        if any(fits(result, without_null(schema)) for result in results):
            also.append(_REFERENCE)
        return {"anyOf": [inside(schema), *also]} if also else inside(schema)

    ids = {"id": {"type": "integer"}} if has_ids else {}
    calls = [
        {
            "type": "object",
            "properties": {**ids, "name": {"const": tool.name}, "arguments": arguments},
            "required": [*ids, "name", "arguments"],
            "additionalProperties": False,
        }
        for tool in tools
        for arguments in [{**inside(inlined(tool.parameters)), "additionalProperties": False}]
    ]
    return {"type": "array", "minItems": 0 if is_as_said else 1, "items": {"anyOf": calls}}
