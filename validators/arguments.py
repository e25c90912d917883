"""A call's arguments, checked against its tool's JSON Schema and the forms of its times."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from droidcall.core.conversation import Call, Tool
from droidcall.core.errors import Problem, clip
from droidcall.core.jsontext import Object
from droidcall.core.schemas import items_of, types_of
from droidcall.core.times import FORMS, is_well_formed, time_rule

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
_CODES = {
    "type": "wrong-type",
    "required": "missing-argument",
    "additionalProperties": "unknown-argument",
}


def check_call(call: Call, tool: Tool) -> list[Problem]:
    """The problems of a call's arguments."""
    if not _passes_on_types(call.arguments, tool):
        schema = {"properties": tool.properties}
        return [*_check_schema(call, tool), *_check_times(call, "", call.arguments, schema)]
    problems = []
    for name, rule in tool.time_rules.items():
        problems += _check_time(call, name, call.arguments.get(name), rule)
    return problems


def _passes_on_types(arguments: Object, tool: Tool) -> bool:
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


def _check_schema(call: Call, tool: Tool) -> list[Problem]:
    # These are slow to import, and most calls never get here.
    import regex
    from referencing.exceptions import Unresolvable

    from droidcall.validators.schemas import validator_of

    validator = validator_of(tool)
    if isinstance(validator, Problem):
        return [validator]
    if _is_surely_valid(call.arguments, tool.parameters):
        return []
    try:
        errors = list(validator.iter_errors(call.arguments))
    except TimeoutError:
        message = f"A `pattern` of {tool.name} backtracks without end on this call. Simplify it."
        return [Problem("invalid-schema", message)]
    except (Unresolvable, RecursionError, re.error, regex.error):
        message = (
            f"The schema of {tool.name} has a $ref or pattern that leads nowhere. "
            "A $ref is never fetched: write the schema in place."
        )
        return [Problem("invalid-schema", message)]
    return [_problem(call, error) for error in errors]


def _is_surely_valid(value: Any, schema: Any) -> bool:
    """A quick yes for the usual keywords. Where it is no, jsonschema decides and says why."""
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
        return all(_is_surely_valid(item, members.get(name)) for name, item in value.items())
    if type(value) is list:
        return all(_is_surely_valid(item, schema.get("items")) for item in value)
    is_number = type(value) in (int, float)
    return not is_number or schema.get("minimum", value) <= value <= schema.get("maximum", value)


def _problem(call: Call, error: Any) -> Problem:
    path = ".".join(map(str, error.absolute_path))
    place = f"{call.name}({path})" if path else call.name
    # `context` holds the error of each branch of an anyOf or oneOf.
    fits_no_type = {branch.validator for branch in error.context} == {"type"}
    code = "wrong-type" if fits_no_type else _CODES.get(error.validator, "invalid-value")
    cause = error.message.replace(repr(error.instance), clip(error.instance))
    return Problem(code, f"{place}: {cause[:300]}. Correct the call or the schema.")


def _check_times(call: Call, path: str, value: Any, schema: Object) -> Iterator[Problem]:
    if isinstance(value, dict):
        for name, inner in schema.get("properties", {}).items():
            if name in value and isinstance(inner, dict):
                yield from _check_times(call, f"{path}.{name}".lstrip("."), value[name], inner)
    elif isinstance(value, list):
        for item in value:
            yield from _check_times(call, path, item, items_of(schema))
    elif rule := time_rule(schema):
        yield from _check_time(call, path, value, rule)


def _check_time(call: Call, path: str, value: Any, rule: str) -> list[Problem]:
    if not isinstance(value, str) or is_well_formed(value, rule):
        return []
    form = FORMS.get(rule, FORMS["date-time"])
    message = f"{call.name}({path}): {clip(value)} is no time. Write {form}."
    return [Problem("doubtful-time" if rule == "iso" else "malformed-time", message)]
