"""Drafts: calls whose times are as the user said them, with "?" for a value that is missing.

`{"title": "?", "start": "friday 3:00pm"}` is a draft's arguments. `times.py` has the forms.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from typing import Any

from msgspec import structs

from droidcall.core.conversation import Call, Tool
from droidcall.core.jsontext import Object
from droidcall.core.schemas import items_of, without_null
from droidcall.core.times import NOT_GIVEN, PATTERNS, parse_time, resolve, time_rule

Tools = Mapping[str, Tool]


def schema_of(tool: Tool | None) -> Object:
    """The schema of a tool's arguments, with its references written out."""
    return {"properties": tool.properties, "required": tool.required} if tool else {}


def with_times(
    calls: Sequence[Call], tools: Tools, change: Callable[[str, str], str]
) -> list[Call]:
    """The calls with `change(time, rule)` in place of each time, however deep it lies."""
    changed_calls = []
    for call in calls:
        if schema := _time_schema(tools.get(call.name)):
            call = structs.replace(call, arguments=_with_times(call.arguments, schema, change))
        changed_calls.append(call)
    return changed_calls


def _with_times(value: Any, schema: Object, change: Callable[[str, str], str]) -> Any:
    if isinstance(value, dict) and (members := schema.get("properties")):
        keys = [key for key in members if key in value]
        return value | {key: _with_times(value[key], members[key], change) for key in keys}
    if isinstance(value, list) and "items" in schema:
        return [_with_times(item, schema["items"], change) for item in value]
    return change(value, schema["rule"]) if "rule" in schema and type(value) is str else value


@lru_cache(maxsize=4096)
def _time_schema(tool: Tool | None) -> Object:
    """Only the parts of a tool's schema that lead to a time, each with its `rule`."""

    def pruned(schema: Object) -> Object:
        kept: Object = {}
        for name, member in schema.get("properties", {}).items():
            if timed := pruned(without_null(member)):
                kept.setdefault("properties", {})[name] = timed
        if items_of(schema) and (timed := pruned(without_null(items_of(schema)))):
            kept["items"] = timed
        if rule := time_rule(schema):
            kept["rule"] = rule
        return kept

    return pruned(schema_of(tool))


def resolved(calls: Sequence[Call], tools: Tools, now: datetime | None) -> list[Call]:
    """The calls with ISO 8601 times. What does not resolve stays, for validation to find."""
    return with_times(calls, tools, lambda said, rule: resolve(said, now, rule) or said)


def possible_presents(
    calls: Sequence[Call], labelled: Sequence[Call], tools: Tools
) -> set[datetime]:
    """The values of `now` for which a time of the calls might resolve to a labelled time.

    If a call says "+30m" and the label is 10:00, then it was 9:30.
    """
    said_times = _times(calls, tools)
    labels = filter(None, (parse_time(time) for time, _ in _times(labelled, tools)))
    presents = set()
    for label in labels:
        for said, rule in said_times:
            if later := parse_time(resolve(said, label, rule) or ""):
                with suppress(OverflowError):
                    presents.add(label - (later - label))
    return presents


def _times(calls: Sequence[Call], tools: Tools) -> list[tuple[str, str]]:
    """Each time of the calls, with its rule."""
    times = []

    def noted(time: str, rule: str) -> str:
        times.append((time, rule))
        return time

    with_times(calls, tools, noted)
    return times


def missing_in(calls: Sequence[Call], tools: Tools) -> list[str]:
    """The parameters that the calls ask for. One within an object is written `guest.pin`."""
    calls = [call for call in calls if NOT_GIVEN in str(call.arguments)]
    marked = with_times(calls, tools, _mark_missing_clock)
    return list(dict.fromkeys(path for call in marked for path in _gaps(call.arguments, "")))


def with_blanks_as_gaps(calls: Sequence[Call], tools: Tools) -> list[Call]:
    """The calls with "?" in place of each required text that is empty."""
    return [
        structs.replace(call, arguments=_marked(call.arguments, schema_of(tools.get(call.name))))
        for call in calls
    ]


def _marked(value: Any, schema: Any, is_required: bool = True) -> Any:
    if isinstance(value, dict):
        schema = without_null(schema)
        members, required = schema.get("properties", {}), schema.get("required", ())
        return {
            name: _marked(member, members.get(name), name in required)
            for name, member in value.items()
        }
    return NOT_GIVEN if is_required and isinstance(value, str) and not value.strip() else value


def without_gaps(calls: Sequence[Call], tools: Tools) -> list[Call]:
    """The calls without their missing values."""

    def stripped(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: stripped(item) for key, item in value.items() if item != NOT_GIVEN}
        if isinstance(value, list):
            return [stripped(item) for item in value if item != NOT_GIVEN]
        return value

    marked = with_times(calls, tools, _mark_missing_clock)
    return [structs.replace(call, arguments=stripped(call.arguments)) for call in marked]


def _mark_missing_clock(said: str, rule: str) -> str:
    """A day without its clock, such as "friday ?", counts as a missing time."""
    return NOT_GIVEN if said.endswith(NOT_GIVEN) and re.fullmatch(PATTERNS[rule], said) else said


def _gaps(value: Any, path: str) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _gaps(item, f"{path}.{key}" if path else key)
    elif isinstance(value, list):
        for item in value:
            yield from _gaps(item, path)
    elif value == NOT_GIVEN:
        yield path


def is_expected(path: str, arguments: Object, tool: Tool) -> bool:
    """Whether a path such as `guest.pin` starts at a parameter that is required, or is given."""
    parameter = path.partition(".")[0]
    return parameter in tool.required or parameter in arguments


def lacks(arguments: Object, path: str) -> bool:
    """Whether the arguments have no value at a path such as `guest.pin`."""
    value: Any = arguments
    for key in [path] if path in arguments else path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value is None


def with_gap(arguments: Object, path: str) -> Object:
    """The arguments with "?" at a path such as `guest.pin`."""
    if path in arguments:  # a name may itself hold a dot
        return {**arguments, path: NOT_GIVEN}
    name, _, rest = path.partition(".")
    inner = arguments.get(name)
    value = with_gap(inner if isinstance(inner, dict) else {}, rest) if rest else NOT_GIVEN
    return {**arguments, name: value}


def in_order(value: Any, schema: Any) -> Any:
    """A value with its keys in one fixed order: the required ones, then the rest by name."""
    if isinstance(value, list):
        return [in_order(item, items_of(without_null(schema))) for item in value]
    if not isinstance(value, dict):
        return value
    schema = without_null(schema)
    keys = dict.fromkeys([*schema.get("required", ()), *sorted(value)])
    inner = schema.get("properties", {})
    return {key: in_order(value[key], inner.get(key)) for key in keys if key in value}
