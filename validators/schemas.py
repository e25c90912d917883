"""JSON Schema validators, with two keywords mended. Imported late: most calls need none."""

from collections.abc import Iterator
from fractions import Fraction
from functools import lru_cache
from typing import Any

import regex
from jsonschema import Draft7Validator, Draft202012Validator, SchemaError, ValidationError
from jsonschema.validators import extend
from referencing import Registry

from droidcall.conversation.model import Tool
from droidcall.conversation.problems import Problem

PATTERN_SECONDS = 0.25


def _multiple_of(validator: Any, step: Any, value: Any, _: Any) -> Iterator[ValidationError]:
    """In decimal, as it was written: in binary, 19.99 is no multiple of 0.01."""
    if validator.is_type(value, "number") and Fraction(repr(value)) % Fraction(repr(step)):
        yield ValidationError(f"{value!r} is not a multiple of {step}")


def _pattern(validator: Any, pattern: str, value: Any, _: Any) -> Iterator[ValidationError]:
    r"""`regex` knows \p{L} as JSON Schema does, and can be stopped when it backtracks."""
    if isinstance(value, str) and not regex.search(pattern, value, timeout=PATTERN_SECONDS):
        yield ValidationError(f"{value!r} does not match {pattern!r}")


_DRAFTS = [
    extend(draft, {"multipleOf": _multiple_of, "pattern": _pattern})  # type: ignore[no-untyped-call]
    for draft in (Draft202012Validator, Draft7Validator)
]


@lru_cache(maxsize=4096)
def validator_of(tool: Tool) -> Any:
    """The validator of a tool's arguments, or the Problem with its schema."""
    # A `$schema` would swap our validator for the stock one.
    schema = {key: value for key, value in tool.parameters.items() if key != "$schema"}
    if not schema.keys() & {"$ref", "allOf", "anyOf", "oneOf"}:
        schema.setdefault("additionalProperties", False)
    for draft in _DRAFTS:
        try:
            draft.check_schema(schema, format_checker=None)
        except SchemaError as error:
            fault = error.message
        else:
            return draft(schema, registry=Registry())  # an empty registry never fetches a $ref
    return Problem("invalid-schema", f"The schema of {tool.name}: {fault[:200]}. Mend the schema.")
