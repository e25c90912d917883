"""jsonschema's validators, with exact `multipleOf` and with patterns that time out."""

from collections.abc import Iterator
from fractions import Fraction
from functools import lru_cache
from itertools import product
from typing import Any

import regex
from jsonschema import Draft7Validator, Draft202012Validator, SchemaError, ValidationError
from jsonschema.validators import extend
from referencing import Registry

from droidcall.core.conversation import Tool
from droidcall.core.errors import PATTERN_SECONDS, Problem
from droidcall.validators.plain import is_plain


def _multiple_of(validator: Any, step: Any, value: Any, _: Any) -> Iterator[ValidationError]:
    """Check `multipleOf` in decimal: in binary floats, 19.99 is no multiple of 0.01."""
    if validator.is_type(value, "number") and Fraction(repr(value)) % Fraction(repr(step)):
        yield ValidationError(f"{value!r} is not a multiple of {step}")


def _matches(pattern: str, text: str) -> bool:
    r"""`regex` knows \p{L} as JSON Schema does, and can be stopped when it backtracks."""
    return bool(regex.search(pattern, text, timeout=PATTERN_SECONDS))


def _pattern(validator: Any, pattern: str, value: Any, _: Any) -> Iterator[ValidationError]:
    if isinstance(value, str) and not _matches(pattern, value):
        yield ValidationError(f"{value!r} does not match {pattern!r}")


def _matching_keys(value: Any, patterns: Any) -> Iterator[tuple[str, str]]:
    """Each key of an object, with each pattern that it matches."""
    keys = value if isinstance(value, dict) else ()
    return ((key, pattern) for key, pattern in product(keys, patterns) if _matches(pattern, key))


def _pattern_properties(
    validator: Any, patterns: Any, value: Any, _: Any
) -> Iterator[ValidationError]:
    for key, pattern in _matching_keys(value, patterns):
        yield from validator.descend(value[key], patterns[pattern], path=key)


def _additional_properties(validator: Any, allowed: Any, value: Any, schema: Any) -> Any:
    """jsonschema's own check, with the patterns matched here, since it would run them untimed."""
    known = {key: True for key, _ in _matching_keys(value, schema.get("patternProperties", ()))}
    stock = Draft7Validator.VALIDATORS["additionalProperties"]
    return stock(validator, allowed, value, {"properties": known | schema.get("properties", {})})


_OWN_KEYWORDS = {
    "multipleOf": _multiple_of,
    "pattern": _pattern,
    "patternProperties": _pattern_properties,
    "additionalProperties": _additional_properties,
}
_DRAFTS = [
    extend(draft, _OWN_KEYWORDS)  # type: ignore[no-untyped-call]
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
            if not is_plain(schema):
                draft.check_schema(schema, format_checker=None)
        except SchemaError as error:
            fault = error.message
        else:
            return draft(schema, registry=Registry())  # an empty registry never fetches a $ref
    return Problem("invalid-schema", f"The schema of {tool.name}: {fault[:200]}. Mend the schema.")
