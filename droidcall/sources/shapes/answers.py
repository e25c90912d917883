"""`query` and `answers`: DroidCall, and xLAM, which stores them as JSON text."""

from droidcall.conversation.model import Conversation, Turn
from droidcall.sources.shapes import transcript
from droidcall.sources.shapes.transcript import DECLINE, as_list, as_text
from droidcall.support.jsontext import Object

_ROW = transcript.ROW.using("query answers tools system")


def read(row: Object) -> Conversation:
    """Read a query and its answers as one request and one reply."""
    conversation = Conversation(shape="xlam" if isinstance(row["answers"], str) else "droidcall")
    transcript.add_tools(conversation, row.get("tools"))
    _ROW.account(row, conversation)
    if row.get("system"):
        transcript.add_system(conversation, as_text(row["system"], "system"))
    transcript.add_turn(conversation, Turn("user", as_text(row["query"], "query")))
    calls = transcript.read_calls(conversation, as_list(row["answers"], "answers"))
    if not calls:
        conversation.repairs.add("declines")
    transcript.add_turn(conversation, Turn("assistant", "" if calls else DECLINE, calls))
    return conversation
