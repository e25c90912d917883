"""`query` and `answers`: DroidCall, and xLAM, which stores them as JSON text."""

from droidcall.conversation.model import Conversation, Turn
from droidcall.sources.shapes import transcript
from droidcall.sources.shapes.transcript import as_list, as_text
from droidcall.sources.tools import read_tools
from droidcall.support.jsontext import Object

_ROW_KEYS = transcript.ROW_KEYS | {"query", "answers", "tools", "system"}
_DECLINE = "I can't do that with the functions that I have."


def read(row: Object) -> Conversation:
    """Read a query and its answers as one request and one reply."""
    conversation = Conversation(shape="xlam" if isinstance(row["answers"], str) else "droidcall")
    conversation.tools = read_tools(row.get("tools"), conversation.repairs)
    transcript.note_stray_keys(conversation, row, _ROW_KEYS, "The row")
    if row.get("system"):
        transcript.add_system(conversation, as_text(row["system"], "system"))
    transcript.add_turn(conversation, Turn("user", as_text(row["query"], "query")))
    calls = transcript.read_calls(conversation, as_list(row["answers"], "answers"))
    if not calls:
        conversation.repairs.add("declines")
    transcript.add_turn(conversation, Turn("assistant", "" if calls else _DECLINE, calls))
    return conversation
