"""A request typed in a spreadsheet. Its tools, and the types of its cells, are the catalogue's."""

import re
from contextlib import suppress
from typing import Any

from droidcall.core.conversation import (
    ASK,
    CALL,
    DECLINE,
    KINDS,
    Call,
    Conversation,
    Tool,
    Turn,
    whole_references,
    with_ids,
)
from droidcall.core.english.present import state_time
from droidcall.core.errors import Problem, RowError, clip
from droidcall.core.jsontext import Object
from droidcall.core.schemas import types_of, without_null
from droidcall.reading.files.columns import messages_in
from droidcall.reading.files.sheets import (
    FUNCTION_HEADERS,
    INDEX,
    MERGED,
    MORE,
    NUMBERS,
    REPLY_HEADERS,
    TAKEN,
    header_key,
)
from droidcall.reading.shapes import cells, transcript
from droidcall.reading.shapes.shape import Keys, Shape, Tools

_ARGUMENTS = ("arguments", "args", "parameters", "params", "tool_arguments")
_SUFFIXES = ["", *(f"{gap}{number}" for number in range(1, 10) for gap in ("_", ""))]
_NOW = ("current_date", "current_time", "current_datetime", "current_date_and_time", "today", "now")
_KINDS = dict.fromkeys(("refuse", "none", "_", "no_call", "n/a"), DECLINE)
_KINDS |= {kind: kind for kind in KINDS}
# These headers say something of the row, unless the line's function has such a parameter.
_OWN = {"kind", "asks", "user_reply", "split", *_NOW, *REPLY_HEADERS, *transcript.SYSTEM_COLUMNS}
_OWN_PREFIX = "row."  # `row.system` is never an argument, as `heat.system` always is
_ROW = Keys(
    "row",
    f"metadata split {NUMBERS} {MERGED} {TAKEN}",
    " ".join([*transcript.ROW.harmless, INDEX, "notes note comment comments"]),
)
_NO_VALUE = ("NA", "NULL", "NaN", "nan", "<NA>", "\\N")  # an empty cell, from R, SQL or pandas
_NOT_CELLS = {MORE: list, NUMBERS: dict, MERGED: list, TAKEN: list}  # the file's reader adds these


def matches(row: Object) -> bool:
    """Whether a row comes from a spreadsheet."""
    if not isinstance(row.get(MORE), list):
        return False
    return all(
        isinstance(line, dict)
        and all(isinstance(value, _NOT_CELLS.get(key, str)) for key, value in line.items())
        for line in [row, *row[MORE]]
    )


def read(row: Object, catalog: Tools) -> Conversation:
    """Read a request's lines. A cell that is used is popped, and the rest count as left out."""
    conversation = Conversation(shape="sheet", tools=list(catalog.values()))
    lines = [{k: v for k, v in line.items() if k != MORE and v} for line in [row, *row[MORE]]]
    _drop_marks_of_no_value(conversation, lines)
    errors = [
        (line, key, cell) for line in lines for key, cell in line.items() if cells.is_error(cell)
    ]
    try:
        _read_lines(conversation, lines, catalog)
    finally:  # if a cell such as #N/A was used, it is the cause to report
        for line, key, cell in errors:
            if key not in line:
                message = f"`{key}` shows the error {cell}. Mend its formula, or type the value."
                raise RowError("malformed-row", message) from None
    return conversation


def _drop_marks_of_no_value(conversation: Conversation, lines: list[Object]) -> None:
    """Treat NA and NULL as empty cells, unless the request or a schema has that word."""
    marks = [(line, key) for line in lines for key in line if line[key] in _NO_VALUE]
    for line, key in marks:
        is_in_request = line[key].lower() in re.findall(r"\w+", lines[0].get("request", "").lower())
        is_in_schema = any(f"'{line[key]}'" in str(tool.parameters) for tool in conversation.tools)
        if not (is_in_request or is_in_schema):
            conversation.left_out.add(f"{line.pop(key)} for an empty cell")


def _read_lines(conversation: Conversation, lines: list[Object], catalog: Tools) -> None:
    for line in lines[1:]:
        if line.get("split", lines[0].get("split")) != lines[0].get("split"):
            raise RowError("malformed-row", "The lines of one request differ in `split`. Mend one.")
    first, tools = lines[0], {header_key(name): tool for name, tool in catalog.items()}
    if not first.get("request", "").strip("`"):
        raise RowError("malformed-row", "The line has no request. Fill it in, or delete the line.")
    parameters = {header_key(name) for tool in catalog.values() for name in tool.properties}
    if not catalog:
        message = "A spreadsheet lists no tools. Pass --catalog."
        conversation.notes.append(Problem("unknown-function", message))

    if messages_in(request := _take(first, "request")):
        message = "The request is a list of messages. Name its column with --map messages=COLUMN."
        raise RowError("malformed-row", message)
    kind = _kind_in_place_of_function(first, tools)
    text = _reply_in_place_of_arguments(first)
    calls = [call for line in lines for call in _own_calls(line, tools, parameters, request)]

    now = _take(first, *_NOW, *({"date"} - parameters))
    stated = now and state_time(*cells.read_time(now, "current date"))
    if system := "\n".join(filter(None, [_take(first, *transcript.SYSTEM_COLUMNS), stated])):
        transcript.add_system(conversation, system)
    transcript.add_turn(conversation, Turn("user", request))
    if header_key(first.get(f"{_OWN_PREFIX}kind") or first.get("kind", "")) in KINDS:
        kind = header_key(_take(first, "kind"))
    if (reply_cell := _take(first, *REPLY_HEADERS)) and text:
        raise RowError("malformed-row", "The row has two replies. Keep one.")
    text = text or reply_cell
    asks = tuple(filter(None, re.split(r"[,;\s]+", _take(first, "asks"))))
    user_reply = _take(first, "user_reply")
    if calls[1:] and whole_references([call.arguments for call in calls]):
        calls = with_ids(calls)
    if user_reply:
        transcript.add_turn(conversation, Turn("assistant", text, stated_kind=ASK, asks=asks))
        transcript.add_turn(conversation, Turn("user", user_reply))
        kind, text, asks = None, "", ()
    if (kind == CALL) != bool(calls) and kind is not None:
        raise RowError(
            "malformed-row", f"The row's kind is {kind}, and it has {len(calls)} calls. Mend one."
        )
    if not (calls or text) and kind in (None, DECLINE):
        kind, text = DECLINE, transcript.DECLINING_REPLY
        conversation.repairs.add("declines")
    reply = Turn("assistant", text, calls, stated_kind=None if calls else kind, asks=asks)
    reasoning_columns = [key for key in transcript.REASONING_COLUMNS if key not in parameters]
    reply.reasoning = _take(first, *reasoning_columns)
    transcript.add_turn(conversation, reply)
    for line in lines:
        _ROW.account(line, conversation)


def _take(line: Object, *keys: str) -> str:
    """Pop the first of these cells that the line has."""
    names = [prefix + key for prefix in (_OWN_PREFIX, "") for key in keys]
    return next((line.pop(name) for name in names if name in line), "")


def _kind_in_place_of_function(line: Object, tools: Tools) -> str | None:
    """The kind of reply, if the function's cell says ASK or DECLINE."""
    key = next((key for key in FUNCTION_HEADERS if key in line), "")
    word = header_key(line.get(key, ""))
    if word not in _KINDS or word in tools:
        return None
    del line[key]
    return _KINDS[word]


def _reply_in_place_of_arguments(line: Object) -> str:
    """Without a function, the column of arguments may hold the reply."""
    if any(key in line for key in FUNCTION_HEADERS):
        return ""
    cell = _take(line, *_ARGUMENTS)
    if cell in ("{}", "[]"):
        return ""
    if cell.startswith(("{", "[")):
        raise RowError("malformed-row", f"The arguments {clip(cell)} have no function. Name it.")
    return cell


def _own_calls(line: Object, tools: Tools, parameters: set[str], request: str) -> list[Call]:
    """The calls of a line. It has none of its own if all their cells are merged from above."""
    merged = set(map(str, line.get(MERGED, ())))
    own = line.keys() - merged
    calls = _named_calls(line, tools)
    _add_cells_as_arguments(calls, line, tools, parameters, request)
    for key in merged:
        line.pop(key, None)
    return calls if own - line.keys() else []


def _named_calls(line: Object, tools: Tools) -> list[Call]:
    """The calls in `function`, then in `function 2` and so on. A cell may name several."""
    calls = []
    for suffix in _SUFFIXES:
        function_cell = _take(line, *(key + suffix for key in FUNCTION_HEADERS))
        tool = tools.get(header_key(function_cell))
        columns = [key + suffix for key in _ARGUMENTS]
        arguments_cell = _take(line, *(key for key in columns if not _is_one(key, line, tool)))
        if not (function_cell or arguments_cell):
            continue
        names = [function_cell] if tool else re.split(r"\s*[,;+\n]\s*", function_cell)
        values = cells.json_in(arguments_cell) if arguments_cell else [{} for _ in names]
        values = values if isinstance(values, list) else [values]
        are_objects = all(isinstance(value, dict) for value in values)
        if not (function_cell and are_objects and len(values) == len(names)):
            wanted = f"one JSON object for each function in {clip(function_cell)}"
            raise RowError("malformed-row", f"{clip(arguments_cell)} must be {wanted}.")
        for name, arguments in zip(names, values, strict=True):
            tool = tools.get(header_key(name))
            calls.append(Call(tool.name if tool else name, arguments))
    return calls


def _is_one(column: str, line: Object, tool: Tool | None) -> bool:
    """Whether a column such as `args` holds one argument of that name, and not all of them."""
    if tool is None or column not in line or column not in map(header_key, tool.properties):
        return False
    with suppress(RowError):
        value = cells.json_in(line[column])
        return not (isinstance(value, dict) and value.keys() <= tool.properties.keys())
    return True


def _add_cells_as_arguments(
    calls: list[Call], line: Object, tools: Tools, parameters: set[str], request: str
) -> None:
    """Give each cell whose header is a parameter to the one call that has that parameter."""
    taken = line.get(TAKEN, ())
    # A header with two meanings comes last, since another cell may give the argument.
    for column in sorted({**line, **dict.fromkeys(taken)}, key=lambda key: key in {*_OWN, *taken}):
        places = [(call, place) for call in calls if (place := _place(column, call, tools))]
        if column in _OWN or column in taken:
            places = [(call, place) for call, place in places if place[0][0] not in call.arguments]
        if len(places) > 1:
            message = f"`{column}` suits two calls. Give each call its own line."
            raise RowError("malformed-row", message)
        if places:
            call, (path, schema) = places[0]
            if column in taken and column not in _OWN:
                raise _either(column, call, "the request", "request")
            if column not in line or (column in taken and column != "kind"):  # `--map` named it
                continue
            cell = cells.Cell(line.pop(column), column, line.get(NUMBERS, {}).get(column), request)
            if column in _OWN and _could_be_the_rows(cell, schema, column in taken):
                raise _either(column, call, "the row's own", _OWN_PREFIX + column)
            _set(call.arguments, path, cells.typed(cell, schema), column)
        elif column in line and _is_stray_argument(column, line[column], calls, tools, parameters):
            raise RowError(
                "unknown-argument",
                f"`{column}` is {clip(line[column])} on a line that calls no function with it.",
            )


def _could_be_the_rows(cell: cells.Cell, schema: Object, is_taken: bool) -> bool:
    """Whether a cell under a header with two meanings may be other than the argument."""
    if cell.column == "split":  # it is read before the row is
        return True
    if cell.column in _NOW:
        with suppress(RowError):
            return bool(cells.read_time(cell.text, cell.column))
        return False
    choices = without_null(schema).get("enum")
    if cell.column == "kind":
        is_choice = choices and cells.typed(cell, schema) in choices
        return header_key(cell.text) == CALL and (is_taken or not is_choice)
    if choices:
        return cells.typed(cell, schema) not in choices
    is_sentence = bool(re.search(r"\s|[.!?。]$", cell.text))
    is_said = cell.text.casefold().rstrip(".!?。") in cell.request.casefold()
    is_text = not {"integer", "number", "boolean", "object"} & set(types_of(schema))
    return is_text and is_sentence and not is_said


def _either(column: str, call: Call, meaning: str, header: str) -> RowError:
    fix = f"Name the column `{call.name}.{column}` for the argument"
    if column != "split":
        fix += f", or else `{header}`"
    message = f"`{column}` could be {meaning}, or an argument of {call.name}. {fix}."
    return RowError("malformed-row", message)


def _is_stray_argument(
    column: str, cell: Any, calls: list[Call], tools: Tools, parameters: set[str]
) -> bool:
    """Whether a cell that no call of its line takes is meant for some function."""
    if column not in _OWN:
        return column.partition(".")[0] in parameters and column not in _ROW.harmless
    if header_key(cell) in KINDS or any(column in map(header_key, c.arguments) for c in calls):
        return False
    places = filter(None, (_place(column, Call(name, {}), tools) for name in tools))
    return any(cell in without_null(schema).get("enum", ()) for _, schema in places)


def _place(column: str, call: Call, tools: Tools) -> tuple[list[str], Object] | None:
    """The parameter that a column such as `room`, `color.r` or `set_light.room` stands for."""
    tool = tools.get(header_key(call.name))
    schema: Object = {"properties": tool.properties if tool else {}}
    path = []
    column = column.removeprefix("unmapped_")  # `--map` gave its name to another column
    for key in column.removeprefix(f"{header_key(call.name)}.").split("."):
        declared = without_null(schema).get("properties", {})
        name = next((name for name in declared if header_key(name) == key), None)
        if name is None or not isinstance(schema := declared[name], dict):
            return None
        path.append(name)
    return path, schema


def _set(arguments: Any, path: list[str], value: Any, column: str) -> None:
    for name in path[:-1]:
        arguments = arguments.setdefault(name, {}) if isinstance(arguments, dict) else None
    if not isinstance(arguments, dict) or arguments.setdefault(path[-1], value) != value:
        raise RowError("malformed-row", f"`{column}` and the JSON arguments differ. Keep one.")


SHAPE = Shape((MORE,), read, matches, about="A line of a [spreadsheet](sheets.md)")
