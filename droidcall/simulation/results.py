"""Plausible, plainly fictional results for calls that were never run."""

from typing import Any

from droidcall.conversation.model import Call
from droidcall.conversation.typenames import items_of, types_of
from droidcall.english.examples import example_of, kind_of_value
from droidcall.support.jsontext import Object, digest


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
        day, clock = example_of("time", call, number).split("T")
        return day if schema["format"] == "date" else clock
    if kind == "string":
        return example_of(kind_of_value(schema, call, use), call, number)
    return {"integer": 1000 + number, "number": number + 0.5, "boolean": True}[kind]
