"""What the configs share in which calls and their results follow each other turn by turn."""

from msgspec import structs

from droidcall.builders.narration.narrator import Narrator
from droidcall.builders.options import Context, shared
from droidcall.core.conversation import Call, Conversation, Turn
from droidcall.core.errors import RowError
from droidcall.core.jsontext import Object
from droidcall.core.simulation import Step, resolve
from droidcall.core.syntax import tags


def alternating(turns: list[Turn], may_greet: bool = False) -> list[Turn]:
    """Join a reply without calls to the reply after it, for configs whose turns must alternate."""
    if turns and turns[0].role == "assistant" and not may_greet:
        raise RowError("not-representable", "This config must start with the user. Use `chat`.")
    joined: list[Turn] = []
    for turn in turns:
        last = joined[-1] if joined else None
        may_be_request = turn.role == "user" and not (last and last.role == "user")
        if turn.role != "assistant" and not may_be_request:
            cause = "This config needs a reply after each user turn. Join the turns, or use `chat`."
            raise RowError("not-representable", cause)
        if last and last.role == turn.role and not last.calls:
            joined.pop()
            text, thought = prose(last.text, turn.text), prose(last.reasoning, turn.reasoning)
            turn = structs.replace(turn, text=text, reasoning=thought)
        joined.append(turn)
    return joined


def is_bare_calls(turn: Turn) -> bool:
    """Whether a turn has calls, and no words, reasoning or results."""
    has_more = turn.text or turn.reasoning or any(call.result is not None for call in turn.calls)
    return bool(turn.calls) and not has_more


def prose(*parts: str) -> str:
    """Join the parts that are not empty as paragraphs."""
    return "\n\n".join(filter(None, parts))


def with_thought(turn: Turn) -> str:
    """A turn's text, for configs that have no field for reasoning."""
    thought = tags.write_text("think", turn.reasoning) if turn.reasoning else ""
    return prose(thought, turn.text)


@shared
def staged(conversation: Conversation, context: Context) -> list[Turn]:
    """The turns, with each dependent call moved after the result that it needs.

    References such as "#0" become values. A call without a result gets a synthetic one, and a
    confirmation follows it. Only a conversation that ends in calls without results still does so.
    """
    narrator = Narrator(conversation, context)
    turns: list[Turn] = []
    calls_so_far = 0
    for turn, following in zip(conversation.turns, [*conversation.turns[1:], None], strict=False):
        if not turn.calls:
            turns.append(turn)
            narrator.close()
            continue
        steps = resolve(conversation, turn.calls, calls_so_far)
        calls_so_far += len(steps)
        for index, group in enumerate(_groups(steps, context.options.one_call_per_turn)):
            calls = [_answered(step) for step in group]
            text, reasoning = ("", "") if index else (turn.text, turn.reasoning)
            turns.append(Turn("assistant", text, calls, reasoning, turn.weight))
        if following is None and all(call.result is None for call in turn.calls):
            for call in turns[-1].calls:
                call.result = None
            break
        for step in steps:
            narrator.take(step)
        if following is None or following.role != "assistant":
            turns.append(Turn("assistant", narrator.close()[1], weight=turn.weight))
    return turns


def _answered(step: Step) -> Call:
    # A whole-number id would make a "#1" among the resolved values a reference again.
    id = step.call.id if isinstance(step.call.id, str) else None
    return Call(step.call.name, step.call.arguments, id, step.output)


def _groups(steps: list[Step], one_call_per_turn: bool) -> list[list[Step]]:
    """Split the steps into turns. A step that needs a result of the current turn starts another."""
    groups: list[list[Step]] = []
    group_start = 0
    for position, step in enumerate(steps):
        if not groups or one_call_per_turn or any(needed >= group_start for needed in step.needs):
            groups.append([])
            group_start = position
        groups[-1].append(step)
    return groups


def refuse_before(conversation: Conversation) -> None:
    """Set aside a test row with earlier turns. Without them, its label might be wrong."""
    if conversation.before:
        raise RowError(
            "not-representable",
            "The turns of `before` have no `replies` to learn from. Add them, or only evaluate it.",
        )


def refuse_masked(conversation: Conversation) -> None:
    """Set aside a row with a turn of weight 0, where every turn would be learned."""
    if conversation.has_masked_turn:
        raise RowError(
            "masked-turn",
            "A turn must not be learned, and this config can't mark that. Use `openai`, or "
            "`droidcall train --config chat` on the source.",
        )


def write_messages(system: str, turns: list[Turn]) -> list[Object]:
    """The turns as messages. Empty keys are left out, as Llama's templates raise on them."""
    messages: list[Object] = [{"role": "system", "content": system}] if system else []
    for turn in turns:
        message: Object = {"role": turn.role}
        if turn.reasoning:
            message["reasoning_content"] = turn.reasoning
        if turn.text or not turn.calls:
            message["content"] = turn.text
        if turn.calls:
            message["tool_calls"] = [_tool_call(call) for call in turn.calls]
        if turn.weight is not None:
            message["weight"] = turn.weight
        messages.append(message)
        messages += [_tool_message(call) for call in turn.calls if call.result is not None]
    return messages


def _tool_call(call: Call) -> Object:
    body = {"type": "function", "function": {"name": call.name, "arguments": call.arguments}}
    return body if call.id is None else {"id": call.id, **body}


def _tool_message(call: Call) -> Object:
    id = {} if call.id is None else {"tool_call_id": call.id}
    return {"role": "tool", **id, "name": call.name, "content": call.result}


def as_function(declaration: Object) -> Object:
    """Wrap a tool or a call as OpenAI's layout does."""
    return {"type": "function", "function": declaration}
