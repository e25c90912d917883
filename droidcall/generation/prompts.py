"""The prompt that asks for new rows, and the reading of its reply."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from droidcall.core.conversation import ASK, CALL, DECLINE, Tool
from droidcall.core.english.present import state_time
from droidcall.core.jsontext import Object, dumps
from droidcall.core.syntax.jsoncalls import find_json
from droidcall.core.syntax.listing import api_entry

_SYSTEM = (
    "You write training data for a model that operates a phone by calling functions. "
    "You reply with JSON only."
)
_TASK = """\
{now}{intro}
{examples}

Now the {functions_word} to write for:
{functions}

Write {count} new rows. {rule}
- "query" is what a person would say to their phone. Vary the length, the tone and the situation.
{fields}

Reply in this form:
{{"rows": [{{"query": "...", {form}}}]}}
"""
_CALLS = """\
- "answers" lists the calls that carry it out, with ids counted from 0.
- Give every required argument, and an optional one only where the user asks for it.
- Every value must follow from what the user says, and each date from the current date.
- Invent people, addresses and numbers; use no real ones."""
_ASKS = """\
- The query leaves out a required value, and gives no way to guess it.
- "asks" lists the parameters that are missing, and "reply" is the assistant's question about them.
- "user_reply" is the person's short answer, which gives the missing values.
"""
_DECLINES = """\
- No function above can do what the query asks, or any part of it. Some queries come close to one.
- "reply" tells the person politely that the assistant can't do that."""
_CALLS_FORM = '"answers": [{{"id": 0, "name": "{name}", "arguments": {{...}}}}]'
# For each kind of row: the prompt's rules for its fields, and their JSON form.
_FIELDS = {
    CALL: (_CALLS, _CALLS_FORM),
    ASK: (_ASKS + _CALLS, '"asks": ["..."], "reply": "...", "user_reply": "...", ' + _CALLS_FORM),
    DECLINE: (_DECLINES, '"reply": "..."'),
}
# Shown until a target that asks or declines has rows of its own.
EXAMPLES: dict[str, Object] = {
    ASK: {
        "query": "Feed the fish a bit later.",
        "asks": ["minutes"],
        "reply": "In how many minutes should I feed them?",
        "user_reply": "Twenty.",
        "answers": [{"id": 0, "name": "feed_fish", "arguments": {"minutes": 20}}],
    },
    DECLINE: {"query": "Find me a plumber.", "reply": "Sorry, I can't look for tradespeople."},
}
_SHOWN_KEYS = ("query", "asks", "reply", "user_reply", "answers", "system")
_OTHER_EXAMPLES = "These rows are for other functions, and only show the form:"
_OWN_EXAMPLES = "These rows exist already. Yours must differ from them in wording and in content:"
_SIMPLE = "Each calls {name}, and no other function."
_COMPLEX = (
    "Each needs two or more calls of these functions. Where a call takes the result of the call "
    'with id 0, its argument is the string "#0", and so on. Each row has such an argument.'
)


def request_for_rows(
    tools: list[Tool],
    examples: list[Object],
    are_own_examples: bool,
    count: int,
    kind: str,
    now: datetime,
    focus: str,
) -> list[Object]:
    """The messages that ask for `count` new rows for these tools."""
    fields, form = _FIELDS[kind]
    rule = _COMPLEX if len(tools) > 1 else _SIMPLE.format(name=tools[0].name)
    task = _TASK.format(
        now=f"{state_time(now)} That holds for every new row.\n\n",
        intro=_OWN_EXAMPLES if are_own_examples else _OTHER_EXAMPLES,
        examples="\n".join(
            dumps({key: row[key] for key in _SHOWN_KEYS if row.get(key)}) for row in examples
        ),
        functions_word="functions" if len(tools) > 1 else "function",
        functions="\n".join(dumps(api_entry(tool)) for tool in tools),
        count=count,
        rule="None of them calls a function." if kind == DECLINE else rule,
        fields=fields + focus,
        form=form.format(name=tools[0].name),
    )
    return [{"role": "system", "content": _SYSTEM}, {"role": "user", "content": task}]


def object_of(**properties: Object) -> Object:
    """The JSON Schema of an object that must have all of these properties."""
    return {"type": "object", "properties": properties, "required": list(properties)}


def reply_schema(tools: list[Tool], kind: str) -> Object:
    """The JSON Schema of a reply, for servers that can enforce one."""

    def array_of(items: Object) -> Object:
        return {"type": "array", "items": items}

    text: Object = {"type": "string"}
    name = {"type": "string", "enum": [tool.name for tool in tools]}
    calls = array_of(object_of(id={"type": "integer"}, name=name, arguments={"type": "object"}))
    rows = {
        CALL: object_of(query=text, answers=calls),
        ASK: object_of(query=text, asks=array_of(text), reply=text, user_reply=text, answers=calls),
        DECLINE: object_of(query=text, reply=text),
    }
    return object_of(rows=array_of(rows[kind]))


def find_candidates(reply: str) -> tuple[list[Object], bool]:
    """The whole rows in a reply, and whether it also has JSON that breaks off."""
    values = [value for _, _, value in find_json(reply)]
    return list(_rows_in(values)), None in values


def _rows_in(value: Any) -> Iterator[Object]:
    """The rows at any depth of a JSON value. An object with a `name` is a call, and holds none."""
    if isinstance(value, list):
        for item in value:
            yield from _rows_in(item)
    elif isinstance(value, dict) and "name" not in value:
        if "query" in value or "answers" in value:
            yield value
        else:
            yield from _rows_in(list(value.values()))
