"""The table of configs. A new config is one module and one line here."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from droidcall.builders import chat, cleaned, functiongemma, openai, prompted, rectified, sharegpt
from droidcall.builders.options import Context
from droidcall.conversation.model import Conversation
from droidcall.support.errors import DroidCallError
from droidcall.support.jsontext import Object

# How a column is stored in Arrow and Parquet. A tuple is a list of objects with those text fields.
TEXT = "text"
JSON_TEXT = "JSON text"  # objects in JSONL; one string in Arrow, which would pad them with nulls
JSON_LIST = "list of Json"
Column = str | tuple[str, ...]


@dataclass(frozen=True)
class Config:
    columns: dict[str, Column]
    build: Callable[[Conversation, Context], list[Object]] | None  # None: the row is not read


def _prompted(syntax: str, short: bool) -> Config:
    build = partial(prompted.build, syntax=syntax, short=short)
    return Config({"messages": ("role", "content")}, build)


DEFAULT = "rectified"
CONFIGS = {
    "raw": Config({"record": TEXT, "split": TEXT}, None),
    "cleaned": Config({"messages": TEXT, "tools": TEXT, "split": TEXT}, cleaned.build),
    "rectified": Config({"messages": TEXT, "split": TEXT}, rectified.build),
    "code": _prompted("code", short=False),
    "code_short": _prompted("code", short=True),
    "json": _prompted("json", short=False),
    "json_short": _prompted("json", short=True),
    "chat": Config({"messages": JSON_LIST, "tools": JSON_LIST}, chat.build),
    "functiongemma": Config({"prompt": TEXT, "completion": TEXT}, functiongemma.build),
    "openai": Config({"messages": JSON_TEXT, "tools": JSON_TEXT}, openai.build),
    "sharegpt": Config(
        {"conversations": ("from", "value"), "system": TEXT, "tools": TEXT}, sharegpt.build
    ),
}


def config_named(name: str) -> Config:
    if name not in CONFIGS:
        raise DroidCallError(f"There is no config {name!r}. Choose from {', '.join(CONFIGS)}.")
    return CONFIGS[name]
