"""Turn references into values, as if the calls had been run."""

from typing import Any, NamedTuple

from droidcall.conversation import references
from droidcall.conversation.model import Call, Conversation, Tool
from droidcall.conversation.typenames import items_of, types_of
from droidcall.simulation.results import invent
from droidcall.support.jsontext import Object, dumps, try_loads

SUCCESS = '{"status": "success"}'


class Step(NamedTuple):
    """A call with its references resolved, and what it returned."""

    call: Call
    output: str  # the real result, else a synthetic one
    value: Any = None  # the invented `result` within a synthetic output
    needs: frozenset[int] = frozenset()  # positions, in its turn, of the calls that it uses


def synthetic_output(value: Any) -> str:
    """The tool's reply that reports success, with `value` as its result if there is one."""
    return SUCCESS if value is None else dumps({"status": "success", "result": value})


def resolve(conversation: Conversation, calls: list[Call], start: int = 0) -> list[Step]:
    """The steps of one turn's calls. `start` counts the calls of earlier turns."""
    has_references = references.numbered(calls)
    wanted = _wanted(conversation, calls) if has_references else {}
    steps = []
    results: dict[Any, Any] = {}
    positions: dict[Any, int] = {}
    returning: set[Any] = set()
    for position, call in enumerate(calls):
        tool = conversation.tool(call.name)
        schema, use = tool.returns if tool else None, ""
        needs: frozenset[int] = frozenset()
        if has_references:
            used = references.whole_references(call.arguments)
            used += references.embedded_references(call.arguments, returning)
            needs = frozenset(positions[each] for each in used if each in positions)
            if needs:
                arguments = _fill(call.arguments, tool, results, returning)
                call = Call(call.name, arguments, call.id, call.result)
            if schema is None:
                schema, use = wanted.get(position, (None, ""))
        value = None
        if call.result is None and schema is not None:
            value = invent(call, schema, conversation.request, start + position, use)
        output = synthetic_output(value) if call.result is None else call.result
        steps.append(Step(call, output, value, needs))
        if has_references:
            results[call.id] = value if call.result is None else real_value(call.result)
            positions[call.id] = position
            if tool and tool.returns is not None:
                returning.add(call.id)
    return steps


def _fill(
    arguments: Object, tool: Tool | None, results: dict[Any, Any], returning: set[Any]
) -> Object:
    filled = {}
    for name, value in arguments.items():
        new = references.substitute(value, results, returning)
        types = types_of(tool.properties.get(name, {})) if tool else []
        wants_one = isinstance(value, str) and types and "array" not in types
        filled[name] = new[0] if wants_one and isinstance(new, list) and len(new) == 1 else new
    return filled


def _wanted(conversation: Conversation, calls: list[Call]) -> dict[int, tuple[Object, str]]:
    """By a call's position: the schema and name of the first later parameter to take its result."""
    by_position, by_id = {}, dict[Any, tuple[Object, str]]()
    for position, call in reversed(list(enumerate(calls))):
        if call.id in by_id:
            by_position[position] = by_id[call.id]
        tool = conversation.tool(call.name)
        for name, value in reversed(call.arguments.items()):
            for id in references.whole_references(value):
                schema = tool.properties.get(name, {}) if tool else {}
                by_id[id] = schema if isinstance(value, str) else items_of(schema), name
    return by_position


def real_value(result: str) -> Any:
    """The value that a later call takes from a result."""
    parsed = try_loads(result)
    if isinstance(parsed, dict) and "result" in parsed:
        return parsed["result"]
    return result if parsed is None else parsed
