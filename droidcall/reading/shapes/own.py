"""Rows of our own configs that write calls as text: `app`, `compact`, and DroidCall's four.

`app` and `compact` list no tools, so reading them takes a catalogue.
"""

import re
from itertools import takewhile

from droidcall.core import drafts
from droidcall.core.conversation import (
    ASK,
    DECLINE,
    Call,
    Conversation,
    Turn,
    whole_references,
    with_ids,
)
from droidcall.core.english.parameters import question_for
from droidcall.core.errors import RowError
from droidcall.core.jsontext import Object, loads, try_loads
from droidcall.core.syntax import code, compact, jsoncalls, listing
from droidcall.reading.catalogs.tools import read_tools
from droidcall.reading.shapes import chat
from droidcall.reading.shapes.cells import read_time
from droidcall.reading.shapes.shape import Shape, Tools
from droidcall.reading.shapes.transcript import DECLINING_REPLY, as_list, read_calls

_COMPACT_START = '[{"name":"'
_FIRST_CALL = re.compile(r"(?P<code>result\d+ *=)|\[\s*\{")  # `result0 =` or `[{`
_WORDS = re.compile(r"\w,? \w|\w[.!?。](?!\w)")  # "On it" or "Done.", but no separator
# Any of our system prompts, with whatever separators were chosen.
_OUR_WORDING = re.compile(
    "|".join(
        re.escape(wording).replace(r"\{start\}", ".*?").replace(r"\{end\}", ".*?")
        for wording in [*listing.LONG.values(), listing.SHORT]
    )
)


def _has_tools(row: Object) -> bool:
    return bool(row.get("tools") or row.get("functions"))


def _contents(row: Object, role: str) -> list[object]:
    return [message.get("content") for message in row["messages"] if message.get("role") == role]


def _numbered_if_referred_to(calls: list[Call]) -> list[Call]:
    return with_ids(calls) if whole_references([call.arguments for call in calls]) else calls


def _is_app(row: Object) -> bool:
    if "now" not in row or _has_tools(row) or row.get("system"):
        return False
    replies = [message for message in row["messages"] if message.get("role") != "user"]
    texts = [str(reply.get("content")) for reply in replies]
    return bool(texts) and all(text.startswith(('[{"name":', "[]")) for text in texts)


def _read_app(row: Object, catalog: Tools) -> Conversation:
    """Read each reply as a call, a question or a refusal, and resolve its times."""
    conversation = chat.read_into(Conversation(shape="app"), row, row["messages"], is_plain=True)
    conversation.tools = list(catalog.values())
    now = read_time(str(row["now"]), "now")[0] if row["now"] else None
    for turn in conversation.turns:
        if turn.role != "assistant":
            continue
        turn.as_said = read_calls(conversation, as_list(loads(turn.text), "A reply"))
        if missing := drafts.missing_in(turn.as_said, catalog):
            turn.text = question_for(missing, turn.as_said)
            turn.stated_kind, turn.asks = ASK, tuple(missing)
        elif not turn.as_said:
            turn.text, turn.stated_kind = DECLINING_REPLY, DECLINE
        else:
            turn.text = ""
            turn.calls = _numbered_if_referred_to(drafts.resolved(turn.as_said, catalog, now))
    return conversation


APP = Shape(
    ("messages",),
    _read_app,
    _is_app,
    about="`messages` and `now` without tools, where every reply is a JSON list",
)


def _is_compact(row: Object) -> bool:
    if _has_tools(row):
        return False
    replies = _contents(row, "assistant")
    if not any(isinstance(text, str) and text.startswith(_COMPACT_START) for text in replies):
        return False
    prompt = takewhile(lambda message: message.get("role") != "assistant", row["messages"])
    own = {key: value for key, value in row.items() if key in chat.ROW.used}
    # Other data lists its tools in the prompt.
    return not chat.read_into(Conversation(), own, list(prompt)).tools


def _read_compact(row: Object, catalog: Tools) -> Conversation:
    """Read the messages, and take the calls and results out of their text."""
    conversation = Conversation(shape="compact")
    chat.read_into(conversation, row, row["messages"], is_plain=True)
    turns: list[Turn] = []
    for turn in conversation.turns:
        results = compact.parse_results(turn.text) if turns and turns[-1].calls else None
        if results is not None and turn.role == "user":
            if len(results) != len(turns[-1].calls):
                raise RowError("malformed-row", "`results` must have one entry for each call.")
            for call, result in zip(turns[-1].calls, results, strict=True):
                call.result = result
            continue
        if turn.role == "assistant" and turn.text.startswith(_COMPACT_START):
            if (calls := try_loads(turn.text)) is None:
                raise RowError("invalid-json", "The reply must be one JSON list of calls. Mend it.")
            turn.text = ""
            turn.calls = _numbered_if_referred_to(read_calls(conversation, calls))
        turns.append(turn)
    conversation.turns = turns
    # A refusal of this config is read as `chat`, and has its tools filled in. This row must too.
    called = {call.name for call in conversation.calls}
    conversation.tools = [tool for tool in catalog.values() if tool.name in called]
    conversation.has_only_its_tools = True
    return conversation


COMPACT = Shape(
    ("messages",),
    _read_compact,
    _is_compact,
    about="`messages` without tools, and a reply that is one line of calls",
)


def _is_prompted(row: Object) -> bool:
    if _has_tools(row):
        return False
    request = next(iter(_contents(row, "user")), None)
    return isinstance(request, str) and listing.OPEN in request and listing.CLOSE in request


def _read_prompted(row: Object, _: Tools) -> Conversation:
    """Read the messages, and take the tools and calls out of their text."""
    conversation = Conversation(shape="prompted")
    chat.read_into(conversation, row, row["messages"], is_plain=True)
    if wording := _OUR_WORDING.match(conversation.system):
        conversation.system = conversation.system[wording.end() :].removeprefix("\n\n")
    for turn in conversation.turns:
        if turn.role == "assistant" and not turn.calls:
            turn.text, turn.calls = _prompted_reply(conversation, turn.text)
        elif not conversation.tools and (parsed := listing.parse_listing(turn.text)):
            entries, request = parsed
            conversation.tools = read_tools(entries, set(), conversation.left_out)
            # A user's own prompt may have words on both sides of the functions.
            before = turn.text.partition(listing.OPEN)[0]
            if before.strip() and request.strip():
                turn.text = f"{before.rstrip()}\n\n{request.lstrip()}"
            else:
                turn.text = request if request.strip() else before
    return conversation


def _prompted_reply(conversation: Conversation, reply: str) -> tuple[str, list[Call]]:
    """A reply's words, and the calls between the separators, which the user may have chosen."""
    first = _FIRST_CALL.search(reply)
    if first is None:
        calls = code.parse_calls(reply.strip("$")) if reply.startswith("$") else []
        return "" if calls else reply, calls
    is_named = any(tool.name in reply[first.end() :][:200] for tool in conversation.tools)
    if " " in reply[: first.start()].strip() and not is_named:
        return reply, []  # prose that quotes JSON
    if first["code"]:
        end = reply.rfind(")") + 1 or None
        calls = code.parse_calls(reply[first.start() : end])
    else:
        end = jsoncalls.value_end(reply, first.start())
        calls = read_calls(conversation, loads(reply[first.start() : end]))
    around = [reply[: first.start()], reply[end:] if end else ""]
    words = [part.strip().strip("$").strip() for part in around if _WORDS.search(part)]
    return "\n".join(words), calls


PROMPTED = Shape(
    ("messages",),
    _read_prompted,
    _is_prompted,
    about="`messages` with the functions in the first request, as in `code` and `json`",
)
