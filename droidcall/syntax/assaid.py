"""The `app` syntax: always one JSON list, with times as said and "?" for what is missing."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from droidcall.conversation.model import Tool
from droidcall.conversation.said import NEAR_DAYS, NOT_GIVEN, PATTERNS, WEEKDAYS
from droidcall.conversation.schemas import inlined
from droidcall.conversation.times import time_rule
from droidcall.conversation.typenames import without_null
from droidcall.support.jsontext import Object
from droidcall.syntax import gbnf, jsoncalls, oneline
from droidcall.syntax.form import Separators, Syntax

_DAY = gbnf.either(
    [
        *map(gbnf.literal, NEAR_DAYS),
        '"+" [0-9]{1,3} "d"',
        f'"next "? {gbnf.either(map(gbnf.literal, WEEKDAYS))}',
        '"the " ([1-9] | [12] [0-9] | "3" [01])',
        f'{gbnf.MONTH_AND_DAY} | "02-29"',
        gbnf.TIMES["date"],
    ]
)
_CLOCK = f'(([1-9] | "1" [0-2]) ":" [0-5] [0-9] ("am" | "pm") | {gbnf.MINUTE})'
_SOON = '"+" [0-9]{1,5} "m"'
_DAY_AND_CLOCK = f'({_DAY} " " ({_CLOCK} | "?") | {_SOON})'
_TIMES = {
    "date": _DAY,
    "time": f"({_CLOCK} | {_SOON})",
    "date-time": _DAY_AND_CLOCK,
    "spelled": _DAY_AND_CLOCK,
    "iso": f'({_DAY} (" " ({_CLOCK} | "?"))? | {_SOON})',
}


def grammar(tools: Sequence[Tool], _: Separators) -> str:
    """The GBNF of a reply: a list of calls of these tools, which may be empty."""
    built, calls = oneline.grammar_of_calls(
        tools, replace(oneline.DIALECT, times=_TIMES, gap=NOT_GIVEN)
    )
    return built.rules.text(f'"[" {calls}? "]"' if tools else '"[]"')


def reply_schema(tools: Sequence[Tool]) -> Object:
    """The JSON Schema of a reply. It knows nothing of references."""
    as_said = [replace(tool, parameters=_as_said(inlined(tool.parameters))) for tool in tools]
    return jsoncalls.reply_schema(as_said, has_ids=False) | {"minItems": 0}


def _as_said(schema: Any, is_required: bool = False) -> Any:
    plain = without_null(schema)
    if rule := time_rule(plain):
        schema = {"type": plain["type"], "pattern": f"^(?:{PATTERNS[rule]})$"}
    elif "properties" in plain:
        required = plain.get("required", ())
        inner = {key: _as_said(each, key in required) for key, each in plain["properties"].items()}
        schema = plain | {"properties": inner}
    elif isinstance(plain.get("items"), dict):
        schema = plain | {"items": _as_said(plain["items"])}
    return {"anyOf": [schema, {"const": NOT_GIVEN}]} if is_required else schema


SYNTAX = Syntax(
    "app", oneline.write_calls, jsoncalls.find_calls, grammar, schema=reply_schema, is_as_said=True
)
