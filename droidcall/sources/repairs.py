"""Undo what loading does to tool calls: null padding, mangled times and foreign type names.

Each function adds what it did to `repairs`, so that nothing changes unreported.
"""

from typing import Any

from droidcall.conversation.model import Call, Tool
from droidcall.conversation.problems import clip
from droidcall.conversation.times import restore_time, time_rule
from droidcall.conversation.typenames import is_nullable, items_of, json_type, schema_of, types_of
from droidcall.support.errors import RowError
from droidcall.support.jsontext import Object

REPAIRS = {
    "null-arguments": "null arguments dropped",
    "null-properties": "null schema entries dropped",
    "null-fields": "null `content`, `tool_calls` or `default` dropped",
    "times": "times restored to YYYY-MM-DDTHH:MM:SS",
    "roles": "`developer` renamed to `system`",
    "types": "type names changed to JSON Schema's",
    "tagged-calls": "calls read from the text of a reply",
    "system-tools": "tools read from the system text",
    "parallel-calls": "calls in consecutive messages joined into one turn",
    "declines": "a declining reply written for an empty list of answers",
}
_SCHEMA_MAPS = {"properties", "patternProperties", "$defs", "definitions"}
_SCHEMA_LISTS = {"anyOf", "oneOf", "allOf", "prefixItems"}
_SCHEMA_VALUES = {"items", "additionalProperties", "not"}


def _invalid(keyword: str, value: Any, wanted: str) -> RowError:
    return RowError("invalid-schema", f"A schema's `{keyword}` is {clip(value)}. Write {wanted}.")


def repair_schema(schema: Any, repairs: set[str]) -> Any:
    """A copy of a schema without null padding, and with JSON Schema's type names."""
    if not isinstance(schema, dict):
        return schema
    repaired: Object = {}
    for keyword, value in schema.items():
        if value is None and keyword not in ("default", "const"):
            repairs.add("null-properties")
        elif keyword == "type":
            repaired.update(_repair_type(value, repairs))
        elif keyword in _SCHEMA_MAPS:
            if not isinstance(value, dict):
                raise _invalid(keyword, value, "an object")
            kept = {name: each for name, each in value.items() if each is not None}
            if len(kept) < len(value):
                repairs.add("null-properties")
            repaired[keyword] = {name: repair_schema(each, repairs) for name, each in kept.items()}
        elif keyword in _SCHEMA_LISTS or keyword == "enum":
            if not isinstance(value, list):
                raise _invalid(keyword, value, "a list")
            is_enum = keyword == "enum"
            repaired[keyword] = value if is_enum else [repair_schema(v, repairs) for v in value]
        elif keyword == "required" and not _is_list_of_text(value):
            raise _invalid(keyword, value, "a list of names")
        else:
            is_schema = keyword in _SCHEMA_VALUES
            repaired[keyword] = repair_schema(value, repairs) if is_schema else value
    if repaired.get("nullable") is True and isinstance(repaired.get("type"), str):
        del repaired["nullable"]
        repaired["type"] = list(dict.fromkeys([repaired["type"], "null"]))
        repairs.add("types")
    for keyword in ("default", "const"):
        if repaired.get(keyword, ...) is None and not is_nullable(repaired):
            del repaired[keyword]
            repairs.add("null-fields")
    return repaired


def _is_list_of_text(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(each, str) for each in value)


def _repair_type(declared: Any, repairs: set[str]) -> Object:
    repaired: Object = {}
    if _is_list_of_text(declared) and declared and all(map(json_type, declared)):
        repaired = {"type": [json_type(each) for each in declared]}
    elif isinstance(declared, str):
        repaired = schema_of(declared)
    if not repaired and str(declared).lower() != "any":
        raise _invalid("type", declared, "a JSON Schema type such as string")
    if repaired != {"type": declared}:
        repairs.add("types")
    return repaired


def repair_call(call: Call, tool: Tool | None, repairs: set[str]) -> None:
    """Drop a call's null padding and restore its times, in place."""
    declared = tool.properties if tool else {}
    if None in call.arguments.values():
        kept = {
            name: value
            for name, value in call.arguments.items()
            if value is not None or (name in declared and is_nullable(declared[name]))
        }
        if len(kept) < len(call.arguments):
            repairs.add("null-arguments")
        call.arguments = kept
    times = tool.time_rules if tool else {}
    call.arguments = {
        name: value
        if type(value) is str and name not in times
        else _repair_value(value, declared.get(name), repairs)
        for name, value in call.arguments.items()
    }


def _repair_value(value: Any, schema: Any, repairs: set[str]) -> Any:
    schema = schema if isinstance(schema, dict) else {}
    if isinstance(value, list):
        return [_repair_value(item, items_of(schema), repairs) for item in value]
    if isinstance(value, dict):
        declared = schema.get("properties", {})
        kept = {k: v for k, v in value.items() if v is not None or _keeps_null(k, schema, repairs)}
        if len(kept) < len(value):
            repairs.add("null-arguments")
        return {k: _repair_value(v, declared.get(k), repairs) for k, v in kept.items()}
    is_allowed_number = not isinstance(value, str) and {"integer", "number"} & set(types_of(schema))
    if (
        time_rule(schema) not in (None, "date", "time")
        and not is_allowed_number
        and (restored := restore_time(value)) != value
    ):
        repairs.add("times")
        return restored
    return value


def _keeps_null(key: str, schema: Object, repairs: set[str]) -> bool:
    if declared := schema.get("properties"):
        return isinstance(declared.get(key), dict) and is_nullable(declared[key])
    # In a free-form object, a null is the user's own unless the row is padded elsewhere.
    return not repairs & {"null-arguments", "null-properties"}
