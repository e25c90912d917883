"""The form in which a reply is mended: its fields, and the label that its values make.

A form's calls have times in ISO 8601, and "?" for a value that is missing.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime

from msgspec import structs

from droidcall.core import drafts
from droidcall.core.conversation import ASK, CALL, DECLINE, Call, Tool
from droidcall.core.jsontext import Object
from droidcall.core.schemas import items_of, types_of, without_null
from droidcall.core.times import NOT_GIVEN, resolve, time_rule
from droidcall.validators.arguments import check_call

_CAUSE = re.compile(r"(?s)[^:]*: (.*?)(?:\. Correct the call or the schema\.)?")


def field_of(name: str, schema: Object, is_required: bool = False) -> Object:
    """What the page must know to draw the input of a parameter."""
    schema = without_null(schema)
    types = set(types_of(schema)) - {"null"}
    about = {"name": name, "required": is_required, "description": schema.get("description", "")}
    if choices := [choice for choice in schema.get("enum", ()) if choice is not None]:
        return about | {"kind": "choice", "choices": choices}
    if types == {"boolean"}:
        return about | {"kind": "choice", "choices": [True, False]}
    if rule := time_rule(schema):
        return about | {"kind": rule if rule in ("date", "time") else "date-time"}
    if types == {"object"} and schema.get("properties"):
        return about | {"kind": "object", "fields": fields_of(schema)}
    if types == {"array"} and items_of(schema):
        return about | {"kind": "list", "item": field_of(name, items_of(schema))}
    if types and types <= {"integer", "number"}:
        return about | {"kind": "number"}
    return about | {"kind": "text" if types == {"string"} else "json"}


def fields_of(schema: Object) -> list[Object]:
    """The fields of an object's members."""
    required = schema.get("required", ())
    members = schema["properties"].items()
    return [field_of(name, member, name in required) for name, member in members]


def form_calls(as_said: list[Call], tools: drafts.Tools, now: datetime) -> list[Call]:
    """A model's calls as a form shows them. A day without its clock is a missing time."""

    def in_form(said: str, rule: str) -> str:
        return NOT_GIVEN if said.endswith(NOT_GIVEN) else resolve(said, now, rule) or said

    return drafts.with_times(as_said, tools, in_form)


def field_errors(calls: list[Call], tools: drafts.Tools) -> Iterator[Object]:
    """Each wrong value, with the place of its call and the name of its parameter."""
    for place, call in enumerate(calls):
        tool = tools[call.name]
        (given,) = drafts.without_gaps([call], tools)
        for name in dict.fromkeys([*tool.required, *call.arguments]):
            if message := _error_of(name, call, given, tool):
                yield {"call": place, "name": name, "message": message}


def _error_of(name: str, call: Call, given: Call, tool: Tool) -> str | None:
    value = call.arguments.get(name)
    if name in tool.required and not str("" if value is None else value).strip():
        return "This is required. Give a value, or mark it as missing."
    if name not in given.arguments:
        return None if name in tool.required else "Only a required value can be missing."
    if re.search(r"#\d", str(value)):  # another call's result is checked with the whole row
        return None
    # Other arguments may be lacking here, but this one's members may not, unless it asks for them.
    has_gap = given.arguments[name] != value
    for problem in check_call(Call(call.name, {name: given.arguments[name]}), tool):
        is_its_own = problem.message.startswith(f"{call.name}({name}")
        is_lack = problem.code == "missing-argument" and (has_gap or not is_its_own)
        if problem.severity == "error" and not is_lack:
            cause = _CAUSE.fullmatch(problem.message)
            return cause[1] if cause else problem.message
    return None


@dataclass
class Exchange:
    """One turn of the user, and the calls that are its reply. Without calls, it is declined."""

    request: str
    calls: list[Call]
    as_said: list[Call] = field(default_factory=list)  # what the model wrote, mended or not

    def label(self, tools: drafts.Tools, now: datetime) -> Object:
        """The reply under the keys of a test set."""
        missing = drafts.missing_in(self.calls, tools)
        kind = ASK if missing else CALL if self.calls else DECLINE
        label: Object = {"kind": kind, "calls": _as_json(drafts.without_gaps(self.calls, tools))}
        if missing:
            label["missing"] = missing
        # A time that the user left alone keeps the model's form of it, which rules might not find.
        if form_calls(self.as_said, tools, now) == self.calls:
            as_said = self.as_said
        else:
            as_said = self.calls if missing else self._with_kept_forms(tools, now)
        return label | ({"as_said": _as_json(as_said)} if as_said != self.calls else {})

    def _with_kept_forms(self, tools: drafts.Tools, now: datetime) -> list[Call]:
        forms = {}

        def note(said: str, rule: str) -> str:
            forms[resolve(said, now, rule)] = said
            return said

        drafts.with_times(self.as_said, tools, note)
        return drafts.with_times(self.calls, tools, lambda time, _: forms.get(time, time))

    @classmethod
    def of_label(cls, request: str, label: Object, tools: drafts.Tools) -> "Exchange":
        """The exchange that gave this label."""
        calls = [Call(**call) for call in label["calls"]]
        for path in label.get("missing", ()):
            calls = [_with_gap(call, path, tools.get(call.name)) for call in calls]
        return cls(request, calls, [Call(**call) for call in label.get("as_said", ())])

    def to_json(self) -> Object:
        """What the page gets, and sends back."""
        calls, as_said = _as_json(self.calls), _as_json(self.as_said)
        return {"request": self.request, "calls": calls, "as_said": as_said}


def _with_gap(call: Call, path: str, tool: Tool | None) -> Call:
    """The call with "?" at a path, if it requires a value there and has none."""
    is_its_own = tool and drafts.is_expected(path, call.arguments, tool)
    if not (is_its_own and drafts.lacks(call.arguments, path)):
        return call
    return structs.replace(call, arguments=drafts.with_gap(call.arguments, path))


def _as_json(calls: list[Call]) -> list[Object]:
    return [{"name": call.name, "arguments": call.arguments} for call in calls]
