"""From a record to a Conversation, with null padding and mangled times repaired.

Each function adds what it did to `repairs`, so that nothing changes unreported.
"""

from typing import Any
from zlib import crc32

from droidcall.core.conversation import Call, Conversation, Tool
from droidcall.core.errors import Problem, RowError, clip
from droidcall.core.jsontext import Object, is_empty
from droidcall.core.schemas import is_nullable, items_of, types_of, without_null
from droidcall.core.times import restore_time, time_rule
from droidcall.reading.catalog import Catalog
from droidcall.reading.files.records import Record, split_called, split_of_row
from droidcall.reading.shapes import RAW_KEYS, read_shape, unwrap_raw


def repair_call(call: Call, tool: Tool | None, repairs: set[str]) -> None:
    """Drop a call's null padding and restore its times, in place."""
    declared = tool.properties if tool else {}
    if None in call.arguments.values():
        nullable = {name for name, schema in declared.items() if is_nullable(schema)}
        kept = {
            name: value
            for name, value in call.arguments.items()
            if value is not None or name in nullable
        }
        if len(kept) < len(call.arguments):
            repairs.add("null-arguments")
        call.arguments = kept
    times = tool.time_rules if tool else {}
    call.arguments = dict(call.arguments)
    for name, value in call.arguments.items():
        is_no_iso_time = name in times and (type(value) is not str or " " in value)
        if is_no_iso_time or type(value) in (dict, list):
            call.arguments[name] = _repair_value(value, declared.get(name), repairs)


def _repair_value(value: Any, schema: Any, repairs: set[str]) -> Any:
    schema = without_null(schema)
    if isinstance(value, list):
        return [_repair_value(item, items_of(schema), repairs) for item in value]
    if isinstance(value, dict):
        declared = schema.get("properties", {})
        kept = {
            key: member
            for key, member in value.items()
            if member is not None or _keeps_null(key, schema, repairs)
        }
        if len(kept) < len(value):
            repairs.add("null-arguments")
        return {
            key: _repair_value(member, declared.get(key), repairs) for key, member in kept.items()
        }
    if time_rule(schema) in (None, "date", "time"):
        return value
    is_allowed_number = not isinstance(value, str) and {"integer", "number"} & set(types_of(schema))
    if not is_allowed_number and (restored := restore_time(value)) != value:
        repairs.add("times")
        return restored
    return value


def _keeps_null(key: str, schema: Object, repairs: set[str]) -> bool:
    if declared := schema.get("properties"):
        return isinstance(declared.get(key), dict) and is_nullable(declared[key])
    # In a free-form object, a null is the user's own unless the row is padded elsewhere.
    return not repairs & {"null-arguments", "null-properties"}


def read_record(record: Record, default_split: str, catalog: Catalog) -> Conversation:
    """Read and repair a record. Raise RowError if it is not a row of a known shape."""
    # Repairs change `usual` in place, so a second reading must start from the text again.
    conversation, record.usual = record.usual, None
    conversation = conversation or _read_shape(record, default_split, catalog)
    conversation.split = conversation.split or default_split
    if record.had_timestamps:
        conversation.repairs.add("times")
    if not conversation.tools:
        _use_catalog(conversation, catalog)
    repair_calls(conversation, catalog)
    return conversation


def _read_shape(record: Record, default_split: str, catalog: Catalog) -> Conversation:
    row = unwrap_raw(record.parsed())
    conversation = read_shape(row, catalog.stated)
    conversation.split = _stated_split(record.value, default_split)
    if row is not record.value:  # a row of the config `raw`
        RAW_KEYS.account(record.value, conversation)
    if not is_empty(metadata := row.get("metadata")) and not split_called(metadata):
        conversation.left_out.add("metadata")
        if conversation.shape == "mobile-actions":
            message = f"`metadata` is {clip(metadata)}, no split. The row is {conversation.split}."
            conversation.notes.append(Problem("stray-key", message))
    return conversation


def pattern_of(record: Record, conversation: Conversation) -> str:
    """The ids of the patterns that a row was drawn from. A sheet's `pattern` may be an argument."""
    if "pattern" not in conversation.left_out:
        return ""
    return str(unwrap_raw(record.value).get("pattern") or "")


def _use_catalog(conversation: Conversation, catalog: Catalog) -> None:
    """Decide how a row without tools gets them. Its own reply has no say in that."""
    if conversation.shape == "flat" and catalog.stated and catalog.habits.shows_catalog:
        # The test set's rows beside it show the whole catalogue, so it must not stand out.
        conversation.tools = list(catalog.stated.values())
    elif catalog.stated or catalog.habits.omits_tools:  # otherwise it is plain chat
        conversation.has_only_its_tools = True


def split_of_record(record: Record, default: str) -> str:
    """The split that `read_record` gives a record, found without reading it."""
    if record.usual:
        return record.usual.split or default
    try:
        return _stated_split(record.value, default)
    except RowError:
        return "test"  # whatever it is, it must not be trained on


def _stated_split(row: Any, default: str) -> str:
    split = split_of_row(row, default)
    if isinstance(row, dict) and "record" in row and not row.get("split"):
        return split_of_row(unwrap_raw(row), split)
    return split


def repair_calls(conversation: Conversation, catalog: Catalog) -> None:
    """Repair each call, and take a tool that the row does not list from the catalogue."""
    for call in conversation.calls:
        tool = conversation.tool(call.name)
        if tool is None and (tool := catalog.find(call.name, conversation.shape)):
            # At the end of the list, its place would give the call away.
            place = crc32(ascii(conversation.request).encode()) % (len(conversation.tools) + 1)
            conversation.tools.insert(place, tool)
            message = f"{clip(call.name)} is missing from the row's tools. The catalogue's is used."
            conversation.notes.append(Problem("unlisted-function", message))
        repair_call(call, tool, conversation.repairs)
