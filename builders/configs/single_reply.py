"""What the configs share in which a model makes all its calls in one reply."""

from collections.abc import Callable
from typing import Any

from droidcall.builders.options import Context, shared
from droidcall.builders.turns import is_bare_calls
from droidcall.core.conversation import (
    DECLINE,
    Call,
    Conversation,
    Turn,
    embedded_references,
    numbered,
    substitute,
    whole_references,
)
from droidcall.core.english.replies import kind_of, may_ask
from droidcall.core.errors import Problem, RowError
from droidcall.core.jsontext import encode
from droidcall.core.simulation import SUCCESS


def before_the_reply(conversation: Conversation) -> list[Turn]:
    """The turns up to the user's last. A reply among them must ask, or be nothing but calls."""
    roles = [turn.role for turn in conversation.turns]
    end = len(roles) - roles[::-1].index("user") if "user" in roles else 0
    earlier = conversation.turns[:end]
    alternates = roles[:end] == ["user", "assistant"] * (end // 2) + ["user"]
    are_plain = all(may_ask(turn) or is_bare_calls(turn) for turn in earlier[1::2])
    if not (alternates and are_plain and set(roles[end:]) == {"assistant"}):
        raise unfit("has no earlier turns but questions, and calls without words or results")
    return earlier


@shared
def single_reply(conversation: Conversation, context: Context) -> tuple[list[Turn], list[Call]]:
    """The turns before the reply, and the reply's calls."""
    earlier = before_the_reply(conversation)
    return earlier, calls_of_reply(conversation, conversation.turns[len(earlier) :], context)


def text_of(conversation: Conversation, turn: Turn, write: Callable[[list[Call]], str]) -> str:
    """One of the turns before the reply, with its calls as `write` puts them."""
    return write(calls_of_reply(conversation, [turn], Context())) if turn.calls else turn.text


def calls_of_reply(conversation: Conversation, replies: list[Turn], context: Context) -> list[Call]:
    """The calls of the one reply that these configs have, numbered from 0."""
    with_calls = [turn for turn in replies if turn.calls]
    if any(call.result not in (None, SUCCESS) for turn in with_calls[:-1] for call in turn.calls):
        raise unfit("can't show the result that a later call may rest on")
    if with_calls:
        drops_prose = any(turn.text or turn.reasoning for turn in replies)
    else:
        drops_prose = bool(replies[0].reasoning)
    drops_results = any(call.result is not None for call in conversation.calls)
    if len(replies) > 1 or drops_prose or drops_results:
        message = "Results, reasoning and prose beside calls have no place here; `chat` keeps them."
        context.warnings.append(Problem("calls-only", message))
    return _renumbered(with_calls, conversation)


def _renumbered(turns: list[Turn], conversation: Conversation) -> list[Call]:
    """The turns' calls with the ids 0, 1, 2 and so on, and references such as "#0" to match."""
    calls = [call for turn in turns for call in turn.calls]
    if b"#" not in encode([call.arguments for call in calls]):
        return [Call(call.name, call.arguments, id) for id, call in enumerate(calls)]
    calls = []
    # Inside a longer string, "#0" is a reference only if that call returns something.
    new_ids_returning: set[int] = set()
    for turn in turns:
        has_references = numbered(turn.calls)
        new_references = {call.id: f"#{id}" for id, call in enumerate(turn.calls, len(calls))}
        old_ids_returning: set[Any] = set()
        for id, call in enumerate(turn.calls, len(calls)):
            arguments = call.arguments
            if has_references:
                arguments = substitute(arguments, new_references, old_ids_returning)
            elif whole_references(arguments) or embedded_references(arguments, new_ids_returning):
                raise unfit(f"would read the # in {call.name}'s arguments as a reference")
            calls.append(Call(call.name, arguments, id))
            if (tool := conversation.tool(call.name)) and tool.returns is not None:
                old_ids_returning.add(call.id)
                new_ids_returning.add(id)
    return calls


def refuse_doubtful_decline(conversation: Conversation, context: Context) -> None:
    """Set aside a refusal that may rest on the row's list of tools, which the model won't see."""
    may_decline = kind_of(conversation.turns[-1]) in (DECLINE, None)
    has_list = conversation.tools and not conversation.has_no_list_of_its_own
    if not (may_decline and has_list) or context.tools_are_chosen:
        return
    if any(not conversation.tool(tool.name) for tool in context.catalog.tools(conversation.shape)):
        raise unfit("shows no tools, and this row may decline only because its list lacks one")


def unfit(reason: str) -> RowError:
    """The error for a row that such a config can't hold."""
    return RowError("not-representable", f"This config {reason}. Use `chat` or `rectified`.")
