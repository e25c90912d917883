"""Calls as JSON: DroidCall's list, and the objects that other syntaxes wrap."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from droidcall.core.conversation import Call, Tool
from droidcall.core.errors import RowError, clip
from droidcall.core.jsontext import dumps, loads
from droidcall.core.syntax import grammar as gbnf
from droidcall.core.syntax.form import Parameters, Separators, Syntax, reply_schema
from droidcall.core.syntax.grammar import CallGrammar, Dialect

ARGUMENT_KEYS = ("arguments", "parameters", "args", "input")

_LIST_KEYS = ("tool_calls", "function_calls", "calls", "answers")  # an object's list of calls
_OPENING = re.compile(r'\[\s*[\]{]|\{\s*"')
_DECODER = json.JSONDecoder()
_MOST_BROKEN_VALUES = 200  # each may cost a pass over the whole text
JSON_START = re.compile(r"""(?:\[\s*)?\{\s*["']""")


def write_calls(calls: Sequence[Call]) -> str:
    """The calls as an indented JSON list."""
    return dumps([call.to_json() for call in calls], indent=2)


def grammar(tools: Sequence[Tool], separators: Separators) -> str:
    """The GBNF of a reply: what `write_calls` writes, between the separators, or words."""
    start, end = separators
    text = gbnf.quoted_text(is_never_a_reference=True)
    gap = r'"\n" " "{0,40}'  # a line break and an indent
    dialect = Dialect(dumps, lambda key: f"{dumps(key)}: ", text, f'{text} ": "', f'"," {gap}', gap)
    built = CallGrammar(tools, dialect, has_references=True)
    closing = gbnf.literal("}\n  }")
    head = '\n  {{\n    "id": {},\n    "name": {},\n    "arguments": {{'
    calls = built.calls(
        lambda tool, id: head.format(id, dumps(tool.name)),
        lambda tool, earlier: f"{built.members(tool, earlier)} {closing}",
        '","',
    )
    parts = [gbnf.literal(f"{start}["), calls, gbnf.literal(f"\n]{end}")]
    return built.rules.text(f"{' '.join(parts)} | {gbnf.PROSE}")


def calls_from(value: Any) -> list[Call]:
    """Read a parsed call, or a list of them."""
    return [call_from(item) for item in (value if isinstance(value, list) else [value])]


def call_from(value: Any) -> Call:
    """Read `{name, arguments}`, bare or under `function`. Arguments may be JSON text."""
    if isinstance(value, str):
        value = loads(value)
    body = (value.get("function") or value) if isinstance(value, dict) else None
    if not isinstance(body, dict) or not isinstance(body.get("name"), str):
        raise RowError("malformed-row", f"The call {clip(value)} needs a `name` that is text.")
    arguments = body.get("arguments")
    if not arguments:
        arguments = next((body[key] for key in ARGUMENT_KEYS if body.get(key)), arguments)
    for _ in range(2):  # some exports encode the text a second time
        if isinstance(arguments, str):
            arguments = loads(arguments) if arguments.strip() else None
    if arguments is None:
        arguments = {}
    if not isinstance(arguments, dict):
        raise RowError(
            "malformed-row",
            f"The arguments of {clip(body['name'])} are {clip(arguments)}. Write an object.",
        )
    identifier = value.get("id")
    if type(identifier) is float and identifier.is_integer():
        identifier = int(identifier)  # pandas makes floats of a column with gaps
    if body is value and isinstance(identifier, str) and re.fullmatch("[0-9]{1,3}", identifier):
        # "#0" is a reference only among whole-number ids. OpenAI's ids stay text.
        identifier = int(identifier)
    if identifier is not None and type(identifier) not in (int, str):
        raise RowError("malformed-row", f"The call id {clip(identifier)} must be a number or text.")
    return Call(body["name"], arguments, identifier)


def value_end(text: str, start: int) -> int | None:
    """Where the JSON value that begins at `start` ends, or None if it is broken."""
    try:
        return _DECODER.raw_decode(text, start)[1]
    except (ValueError, RecursionError):
        return None


def find_json(text: str) -> Iterator[tuple[int, int, Any]]:
    """The JSON objects and lists of objects amid prose, each with its start and end.

    A broken one gives the value None, and the search goes on inside it.
    """
    position = broken = 0
    while broken < _MOST_BROKEN_VALUES and (opening := _OPENING.search(text, position)):
        start = opening.start()
        end = value_end(text, start)
        try:
            value = None if end is None else loads(text[start:end])
        except RowError:
            value = None
        broken += value is None
        position = end or start + 1
        yield start, position, value


def find_calls(text: str, parameters: Parameters) -> list[Call]:
    """Read the calls amid prose and code fences. A broken call raises."""
    calls = []
    for start, _, value in find_json(text):
        if value is None and re.search("""["']name["']""", text[start : start + 200]):
            raise RowError("invalid-json", f"{clip(text[start:])} is not valid JSON.")
        if isinstance(value, dict) and "name" not in value:
            value = next((value[key] for key in _LIST_KEYS if value.get(key)), value)
        if any(map(_is_call, value if isinstance(value, list) else [value])):
            calls += calls_from(value)
    if not calls and re.search(r"\{\s*'name'", text):
        raise RowError("invalid-json", f"{clip(text)} has single quotes, which JSON lacks.")
    return calls


def _is_call(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    is_bare = value.keys() <= {"id", "name"}
    has_arguments = is_bare or not value.keys().isdisjoint(ARGUMENT_KEYS)
    return isinstance(value.get("function"), dict) or ("name" in value and has_arguments)


def _find(text: str, _: Parameters) -> int | None:
    opening = JSON_START.search(text)
    return opening.start() if opening else None


SYNTAX = Syntax(
    "json", write_calls, find_calls, grammar, _find, schema=partial(reply_schema, has_ids=True)
)
