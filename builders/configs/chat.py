"""The chat config, for TRL's SFTTrainer and `apply_chat_template`."""

import re
from typing import Any

from droidcall.builders.config import JSON_LIST, JSON_TEXT, Config, View
from droidcall.builders.distractors import with_distractors
from droidcall.builders.options import Context, shared
from droidcall.builders.turns import as_function, staged, write_messages
from droidcall.core.conversation import Conversation
from droidcall.core.errors import Problem, RowError
from droidcall.core.jsontext import Object, compact, encode

# A quick test for a float or a long integer in JSON text. It makes `[-1e5` into `::0.0`.
_NUMBER_MARKS = bytes.maketrans(b"123456789,[-eE", b"000000000:::..")
_MAY_BE_FRAGILE = re.compile(rb":0(?:0*\.|0{18})")


@shared
def build(conversation: Conversation, context: Context) -> list[Object]:
    """The messages and tools, with each dependent call after the result that it needs."""
    conversation = with_distractors(conversation, context)
    turns = staged(conversation, context)
    tools = [as_function(tool.declaration()) for tool in conversation.tools]
    messages = write_messages(conversation.system, turns)
    for message in messages:
        message.setdefault("content", "")  # SmolLM2's and Qwen3's templates raise without it
    return [{"messages": messages, "tools": tools}]


def check_json_columns(row: Object) -> list[Problem]:
    """Warn where `datasets` would read a number back changed, and refuse where it would fail."""
    may_have_any = _MAY_BE_FRAGILE.search(encode(row).translate(_NUMBER_MARKS))
    numbers = _fragile_numbers(row) if may_have_any else []
    if not numbers:
        return []
    from pandas.io.json import ujson_loads  # what the Json feature decodes with

    try:
        is_intact = ujson_loads(compact(numbers)) == numbers
    except ValueError:
        message = "`datasets` can't read an integer past 64 bits from a Json column. Use text."
        raise RowError("not-representable", message) from None
    message = "A number reads back slightly changed. `droidcall export` writes it exactly."
    return [] if is_intact else [Problem("float-drift", message)]


def _fragile_numbers(row: Object) -> list[Any]:
    """The row's floats, and its integers that may not fit into 64 bits."""
    numbers = []
    pending: list[Any] = [row]
    while pending:
        value = pending.pop()
        if type(value) is dict:
            pending += value.values()
        elif type(value) is list:
            pending += value
        elif type(value) is float or (type(value) is int and abs(value) >= 2**63):
            numbers.append(value)
    return numbers


def view(conversation: Conversation, context: Context) -> View:
    """The row for the model's own chat template."""
    return View(**build(conversation, context)[0])


CONFIG = Config(
    {"messages": JSON_LIST, "tools": JSON_LIST},
    build,
    "For `apply_chat_template`. It needs a `datasets` with the `Json` feature.",
    view=view,
    check_arrow=check_json_columns,
)
TEXT_CONFIG = Config(
    {"messages": JSON_TEXT, "tools": JSON_TEXT},
    build,
    "`chat` with both columns as JSON text, for a `datasets` without the `Json` feature.",
)
