"""One request with its label: the `answers` of DroidCall and xLAM, or a test set's `kind`."""

from droidcall.core import drafts
from droidcall.core.conversation import ASK, CALL, DECLINE, Call, Conversation, Turn, strings_in
from droidcall.core.english.parameters import question_for
from droidcall.core.english.said import gap_for_time
from droidcall.core.errors import Problem, RowError, clip
from droidcall.core.jsontext import Object
from droidcall.reading.files.columns import messages_in
from droidcall.reading.shapes import transcript
from droidcall.reading.shapes.shape import Shape, Tools
from droidcall.reading.shapes.stated import read_before, state_kind, state_labels
from droidcall.reading.shapes.transcript import DECLINING_REPLY, as_list, as_objects, as_text

_ANSWERS_ROW = transcript.ROW.using("query answers tools system reply asks user_reply")
_PEOPLE_ROW = transcript.ROW.using(
    "request before replies calls missing accept as_said tools system",
    "corpus source_id group intent annotation play_version",
)


def _read_answers(row: Object, _: Tools) -> Conversation:
    """Read a query and its answers as a request and its reply.

    With a `user_reply`, the `reply` is a question, and the calls follow what the user replied.
    """
    is_xlam = isinstance(row["answers"], str)  # it stores its lists as JSON text
    conversation = Conversation(shape="xlam" if is_xlam else "droidcall")
    conversation.has_only_its_tools = not is_xlam
    transcript.add_tools(conversation, row.get("tools"))
    _ANSWERS_ROW.account(row, conversation)
    if row.get("system"):
        transcript.add_system(conversation, as_text(row["system"], "system"))
    transcript.add_turn(conversation, Turn("user", as_text(row["query"], "query")))
    calls = transcript.read_calls(conversation, as_list(row["answers"], "answers"))
    reply = Turn("assistant", as_text(row.get("reply"), "reply"))
    state_kind(conversation, reply, row)
    if row.get("user_reply"):
        reply.stated_kind = ASK
        transcript.add_turn(conversation, reply)
        transcript.add_turn(conversation, Turn("user", as_text(row["user_reply"], "user_reply")))
        reply = Turn("assistant")
    if not (calls or reply.text):
        conversation.repairs.add("declines")
        reply.text, reply.stated_kind = DECLINING_REPLY, DECLINE
    reply.calls = calls
    transcript.add_turn(conversation, reply)
    return conversation


ANSWERS = Shape(
    ("query", "answers"),
    _read_answers,
    lambda row: not messages_in(row["query"]),
    about="`query`, `answers` and `tools`, as in DroidCall and xLAM",
)


def _is_people(row: Object) -> bool:
    is_flat = any(row.get(key) for key in ("reply", "response", "result", "tool_result"))
    is_flat = is_flat or bool(messages_in(row["request"]))
    return str(row["kind"]).strip().lower() in (CALL, ASK, DECLINE) and not is_flat


def _read_people(row: Object, catalog: Tools) -> Conversation:
    """Read the request, and word the question or the refusal that its `kind` calls for."""
    conversation = Conversation(shape="people")
    _PEOPLE_ROW.account(row, conversation)
    transcript.add_tools(conversation, row.get("tools"))
    conversation.tools = conversation.tools or list(catalog.values())
    if not conversation.tools:  # only its refusals could be written, which would skew a score
        message = "The row lists no functions. Pass --catalog."
        conversation.notes.append(Problem("unknown-function", message))
    if row.get("system"):
        transcript.add_system(conversation, as_text(row["system"], "system"))
    before = read_before(row.get("before"))
    replies = as_objects(row.get("replies") or [], "replies")
    if not replies:
        conversation.before, before = before, ()
    if len(replies) != len(before):
        raise RowError("malformed-row", "`replies` needs one reply for each turn of `before`.")
    requests = [*before, as_text(row["request"], "request")]
    for place, label in enumerate([*replies, row]):
        reply = _reply_of(label, "\n".join(requests[: place + 1]), conversation)
        transcript.add_turn(conversation, Turn("user", requests[place]), is_plain=True)
        transcript.add_turn(conversation, reply, is_plain=True)
    return conversation


def _reply_of(label: Object, user_text: str, conversation: Conversation) -> Turn:
    """The turn that a `kind` with its `calls` stands for."""
    kind = str(label.get("kind")).strip().lower()
    calls = transcript.read_calls(conversation, as_list(label.get("calls"), "calls"))
    missing = tuple(map(str, as_list(label.get("missing") or [], "missing")))
    if bool(calls) != (kind != DECLINE) or bool(missing) != (kind == ASK):
        fix = "A call has `calls`, a question has `missing` too, and a refusal has neither."
        raise RowError("malformed-row", f"`kind` is {clip(kind)}, which does not fit. {fix}")
    if kind == ASK:
        draft = with_gaps(calls, missing, user_text, conversation)
        question = question_for(missing, draft)
        reply = Turn("assistant", question, stated_kind=ASK, asks=missing, as_said=draft)
    elif kind == DECLINE:
        reply = Turn("assistant", DECLINING_REPLY, stated_kind=DECLINE)
    else:
        reply = Turn("assistant", calls=calls)
    state_labels(conversation, reply, label)
    return reply


def with_gaps(
    calls: list[Call], missing: tuple[str, ...], request: str, conversation: Conversation
) -> list[Call]:
    """The calls with "?" for each missing parameter."""
    dictated = list(strings_in([call.arguments for call in calls]))
    draft = []
    for call in calls:
        tool = conversation.tool(call.name)
        arguments = {key: value for key, value in call.arguments.items() if value is not None}
        for name in missing:
            is_its_own = not tool or len(calls) == 1 or drafts.is_expected(name, arguments, tool)
            if is_its_own and drafts.lacks(arguments, name):
                arguments = drafts.with_gap(arguments, name)
                if tool and tool.time_rules.get(name) not in (None, "date", "time"):
                    arguments[name] = gap_for_time(request, dictated)
        draft.append(Call(call.name, arguments))
    return draft


PEOPLE = Shape(
    ("request", "kind", "calls"),
    _read_people,
    _is_people,
    about="A `request` with its `kind` and `calls`, as in a [test set](rows.md#a-test-set)",
)
