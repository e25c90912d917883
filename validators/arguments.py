"""A call's arguments, checked against its tool's JSON Schema and the forms of its times."""

import re
from collections.abc import Iterator
from typing import Any

from droidcall.core.conversation import Call, Tool
from droidcall.core.errors import Problem, clip
from droidcall.core.jsontext import Object
from droidcall.core.schemas import items_of
from droidcall.core.times import FORMS, is_well_formed, time_rule
from droidcall.validators.plain import is_plain, is_surely_valid, passes_on_types

_CODES = {
    "type": "wrong-type",
    "required": "missing-argument",
    "additionalProperties": "unknown-argument",
}


def check_call(call: Call, tool: Tool) -> list[Problem]:
    """The problems of a call's arguments."""
    if not passes_on_types(call.arguments, tool):
        schema = {"properties": tool.properties}
        return [*_check_schema(call, tool), *_check_times(call, "", call.arguments, schema)]
    problems = []
    for name, rule in tool.time_rules.items():
        problems += _check_time(call, name, call.arguments.get(name), rule)
    return problems


def _check_schema(call: Call, tool: Tool) -> list[Problem]:
    if is_plain(tool.parameters) and is_surely_valid(call.arguments, tool.parameters):
        return []
    # These are slow to import, and most calls never get here.
    import regex
    from referencing.exceptions import Unresolvable

    from droidcall.validators.schemas import validator_of

    validator = validator_of(tool)
    if isinstance(validator, Problem):
        return [validator]
    if is_surely_valid(call.arguments, tool.parameters):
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
