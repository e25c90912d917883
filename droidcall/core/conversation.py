"""Tool, Call, Turn and Conversation, with the references between calls and their outcomes."""

import re
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from operator import attrgetter
from typing import Any

import msgspec

from droidcall.core.caching import Cached
from droidcall.core.errors import Problem
from droidcall.core.jsontext import Object, digest, dumps, try_loads
from droidcall.core.schemas import inlined
from droidcall.core.times import time_rule

CALL, ASK, DECLINE, ANSWER = KINDS = ("call", "ask", "decline", "answer")
UNDECIDED = "undecided"  # a reply in prose whose kind no rule can tell

# "#0" to "#999". No leading zero, since "#008000" is a colour.
_REFERENCE = re.compile(r"(?<![\w&])#(0|[1-9][0-9]{0,2})(?!\w)")

_STATUS_IS_FAILURE = dict.fromkeys(("error", "fail", "failed", "failure"), True)
_STATUS_IS_FAILURE |= dict.fromkeys(("ok", "success", "successful", "succeeded"), False)
_WRAPPERS = ("tool_result", "content", "result", "results", "response", "output")
# The text of an error field that denies an error: "none", "no errors."
_NO_ERROR = r"\s*(?i:none|null|nil|false|0|ok|success|n/a|no(?:[ _]errors?)?)\W*"
# How programs print an error: "Error: no signal", "KeyError: 'to'", or a traceback.
_ERROR_LABEL = rf"(?:(?i:error)|[\w.]+(?:Error|Exception)):(?!{_NO_ERROR}$)"
_PRINTED_ERROR = re.compile(rf"\s*(?:{_ERROR_LABEL}|Traceback \()")
_weight_of = attrgetter("weight")


@dataclass(frozen=True, eq=False)
class Tool:
    """A function that a model may call.

    Readers share one instance between the rows that declare it alike, and work that depends on
    the tool alone is cached by that identity. So never change one.
    """

    name: str
    description: str
    parameters: Object  # JSON Schema
    returns: Object | None = None  # JSON Schema of the result
    examples: tuple[str, ...] = ()
    match_types: dict[str, str] = field(default_factory=dict)  # strict, semantic or ignore
    extras: Object = field(default_factory=dict)  # other keys, such as OpenAI's `strict`

    @Cached
    def properties(self) -> dict[str, Object]:
        """Each parameter's schema, with local `$ref`s written out."""
        declared = inlined(self.parameters).get("properties", {}).items()
        return {name: schema if isinstance(schema, dict) else {} for name, schema in declared}

    @property
    def required(self) -> list[str]:
        """The names of the parameters that every call must give."""
        required: list[str] = self.parameters.get("required", [])
        return required

    @Cached
    def time_rules(self) -> dict[str, str]:
        """The parameters that hold times, each with its `times.time_rule`."""
        declared = self.properties.items()
        return {name: rule for name, schema in declared if (rule := time_rule(schema))}

    def declaration(self) -> Object:
        """The tool as a prompt shows it."""
        shown = {"name": self.name, "description": self.description, "parameters": self.parameters}
        return shown if self.returns is None else {**shown, "returns": self.returns}


class Call(msgspec.Struct):
    """One call of a tool, with its result if the source has one."""

    name: str
    arguments: Object
    id: int | str | None = None  # a whole number makes "#<id>" a reference to this call
    result: str | None = None  # the tool's reply, as text

    def to_json(self) -> Object:
        """The call as `{id, name, arguments}`, without an id that it lacks."""
        body: dict[str, Any] = {"name": self.name, "arguments": self.arguments}
        return body if self.id is None else {"id": self.id, **body}


class Turn(msgspec.Struct):
    """What the user or the assistant says at one time."""

    role: str  # user or assistant
    text: str = ""
    calls: list[Call] = msgspec.field(default_factory=list)
    reasoning: str = ""
    weight: float | None = None  # as OpenAI's: 0 marks a turn that must not be learned
    stated_kind: str | None = None  # ask, decline or answer, where the source says which
    asks: tuple[str, ...] = ()  # the parameters that a question asks for
    # Its calls with times as the user said them, if known. In a question, "?" marks what it asks.
    as_said: list[Call] = msgspec.field(default_factory=list)
    accept: Object | None = None  # other right values of its calls' arguments, by their names
    lacks: list[str] = msgspec.field(default_factory=list)  # what a twin declines to do, in words


class Conversation(msgspec.Struct, dict=True):
    """One row, in the form that every reader gives and every builder takes."""

    system: str = ""
    tools: list[Tool] = msgspec.field(default_factory=list)
    turns: list[Turn] = msgspec.field(default_factory=list)
    split: str = "train"
    shape: str = "chat"
    roles: list[str] = msgspec.field(default_factory=list)  # as they stood in the source
    repairs: set[str] = msgspec.field(default_factory=set)
    notes: list[Problem] = msgspec.field(default_factory=list)  # what the reader noticed
    left_out: set[str] = msgspec.field(default_factory=set)  # names of what the reader skipped
    has_only_its_tools: bool = False  # it lists just the tools that it calls, as DroidCall does
    has_final_tools: bool = False  # no tool may be added or removed
    now: str = ""  # the row's `now` key: the current date or time, in ISO 8601
    added_system: str = ""  # the end of `system` that we wrote, to tell a model of `now`
    before: tuple[str, ...] = ()  # a test row's earlier turns of the user, whose replies it lacks

    @property
    def own_system(self) -> str:
        """The system text as the source has it."""
        return self.system.removesuffix(self.added_system)

    @property
    def calls(self) -> list[Call]:
        """The calls of all turns, in order."""
        return [call for turn in self.turns for call in turn.calls]

    @property
    def request(self) -> str:
        """Everything that the user said."""
        texts = [turn.text for turn in self.turns if turn.role == "user"]
        return "\n".join([*self.before, *texts])

    @property
    def parameters(self) -> dict[str, dict[str, Object]]:
        """The parameters of each tool, by which a parser names and types a call's arguments."""
        return {tool.name: tool.properties for tool in self.tools}

    @property
    def has_no_list_of_its_own(self) -> bool:
        """Whether its tools are just those that it calls, so that the list gives the reply away."""
        if not self.has_only_its_tools:
            return False
        return {tool.name for tool in self.tools} <= {call.name for call in self.calls}

    @property
    def has_masked_turn(self) -> bool:
        """Whether some turn must not be learned."""
        return 0 in map(_weight_of, self.turns)

    def tool(self, name: str) -> Tool | None:
        """The row's tool of this name, or None."""
        for tool in reversed(self.tools):  # as in Python, the later of two counts
            if tool.name == name:
                return tool
        return None

    @Cached
    def identity(self) -> str:
        """Names the row across configs and versions: a hash of what is asked, and one of the calls.

        A row whose label or request is corrected keeps one of the two halves.
        """
        calls = [(call.name, call.arguments) for turn in self.turns for call in turn.calls]
        return f"{digest([self.own_system, self.request])[:8].hex()}.{digest(calls)[:8].hex()}"

    def seed_for(self, seed: int, purpose: str) -> bytes:
        """32 random bytes that depend on the content and the seed, not on the row's position."""
        return digest([seed, purpose, self.identity])


def numbered(calls: Sequence[Call]) -> bool:
    """Whether all calls have integer ids. Only then is "#1" a reference, and not text."""
    return bool(calls) and type(calls[0].id) is int and all(type(c.id) is int for c in calls)


def with_ids(calls: Sequence[Call]) -> list[Call]:
    """The calls with their positions as ids."""
    return [Call(call.name, call.arguments, id, call.result) for id, call in enumerate(calls)]


def target(value: Any) -> int | None:
    """The id that a value refers to, if the whole value is a reference."""
    match = _REFERENCE.fullmatch(value) if isinstance(value, str) else None
    return int(match[1]) if match else None


def strings_in(value: Any) -> Iterator[str]:
    """Every string within a JSON value, except the keys of objects."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            if type(item) is str:  # the commonest case, which needs no generator of its own
                yield item
            else:
                yield from strings_in(item)


def whole_references(value: Any) -> list[int]:
    """The ids that strings such as "#0" within a value refer to."""
    return [id for text in strings_in(value) if (id := target(text)) is not None]


def embedded_references(value: Any, returning: Container[Any]) -> list[int]:
    """References inside longer strings. "Room #12" is text unless call 12 is in `returning`."""
    longer = [text for text in strings_in(value) if target(text) is None]
    numbers = [int(number) for text in longer for number in _REFERENCE.findall(text)]
    return [number for number in numbers if number in returning]


def substitute(value: Any, results: Mapping[Any, Any], returning: Container[Any]) -> Any:
    """Put results in place of the references to them. A list is spliced into a list.

    `returning` holds the ids of the calls whose results may stand inside a longer string.

    >>> substitute({"to": ["#0"], "body": "Ask #0"}, {0: ["Al", "Bo"]}, {0})
    {'to': ['Al', 'Bo'], 'body': 'Ask Al, Bo'}
    """
    if isinstance(value, dict):
        return {key: substitute(item, results, returning) for key, item in value.items()}
    if isinstance(value, list):
        spliced: list[Any] = []
        for item in value:
            new = substitute(item, results, returning)
            spliced += new if isinstance(item, str) and isinstance(new, list) else [new]
        return spliced
    if not isinstance(value, str):
        return value
    if target(value) is not None:
        return results.get(target(value), value)

    def filled(reference: re.Match[str]) -> str:
        id = int(reference[1])
        text = _result_as_text(results[id]) if id in returning else ""
        return text or reference[0]

    return _REFERENCE.sub(filled, value)


def _result_as_text(result: Any) -> str:
    """A result as it reads inside a longer string."""
    if isinstance(result, list):
        return ", ".join(map(_result_as_text, result))
    return result if isinstance(result, str) else dumps(result)


@lru_cache(maxsize=256)
def has_failed(result: str) -> bool | None:
    """Whether a tool's result reports a failure. None where it does not say, or says both.

    >>> has_failed('{"ok": false}'), has_failed('{"isError": false}'), has_failed("Card declined")
    (True, False, None)
    """
    if _PRINTED_ERROR.match(result):
        return True
    signs = set(_failure_signs(try_loads(result)))
    if True in signs and False not in signs:
        return True
    return False if signs == {False} else None


def _failure_signs(value: Any) -> Iterator[bool | None]:
    """True for each field that reports failure, False for success, None for an unknown state."""
    if not isinstance(value, dict):
        return
    for key, item in value.items():
        if key in ("isError", "is_error") and isinstance(item, bool):
            yield item
        elif key in ("ok", "success") and isinstance(item, bool):
            yield not item
        elif key in ("status", "state") and isinstance(item, str):
            yield _STATUS_IS_FAILURE.get(item.lower())
        elif key in ("error", "errors") and item and type(item) not in (int, float):
            # A number may be a count or a measurement, and a word may deny the error.
            yield None if re.fullmatch(_NO_ERROR, str(item)) else True
        elif key in _WRAPPERS and isinstance(item, str) and _PRINTED_ERROR.match(item):
            yield True
        elif key in _WRAPPERS:
            yield from _failure_signs(item)
