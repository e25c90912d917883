"""The rectified config: reason, call, read the result, and so on until the answer."""

from droidcall.builders.config import TEXT, Config, View
from droidcall.builders.configs.sharegpt import MESSAGES_SIDE_FILE
from droidcall.builders.distractors import with_distractors
from droidcall.builders.narration.narrator import Narrator
from droidcall.builders.options import Context, shared
from droidcall.builders.turns import alternating, prose
from droidcall.core.conversation import Conversation, Turn
from droidcall.core.jsontext import Object, compact
from droidcall.core.simulation import Step, resolve
from droidcall.core.syntax import tags
from droidcall.validators.checks import may_end_at_a_call

_STOCK_ROLES = {
    "reasoning": "assistant",
    "tool_call": "assistant",
    "answer": "assistant",
    "tool_output": "user",  # not `tool`: many templates lack it, and others add tags of their own
}


def build(conversation: Conversation, context: Context) -> list[Object]:
    """The conversation's messages as JSON text."""
    text = compact(messages(conversation, context))
    return [{"messages": text, "split": conversation.split}]


def _build_chat(conversation: Conversation, context: Context) -> list[Object]:
    return [{"messages": to_stock_roles(messages(conversation, context))}]


@shared
def messages(conversation: Conversation, context: Context) -> list[Object]:
    """The conversation in the six roles, with synthetic text wherever the source has none."""
    conversation = with_distractors(conversation, context)
    narrator = Narrator(conversation, context)
    system = tags.write_system(conversation.tools, conversation.system, context.options.system)
    written = [{"role": "system", "content": system}]
    calls_so_far = 0
    for turn in alternating(conversation.turns):
        if turn.role == "user":
            if written[-1]["role"] == "tool_output":
                written += _answer(*narrator.close())
            written.append({"role": "user", "content": turn.text})
        elif turn.calls:
            thought = _thought_before_calls(turn) if turn.text else turn.reasoning
            for step in resolve(conversation, turn.calls, calls_so_far):
                synthetic = narrator.before(step, turn.calls)
                written += _step(thought or synthetic, step)
                thought = ""  # the source's stands before the first call only
            calls_so_far += len(turn.calls)
        else:
            thought, text = tags.split_thought(turn.text)
            synthetic, confirmation = narrator.close(turn)
            reply = text if text.strip() else turn.text
            written += _answer(prose(turn.reasoning, thought) or synthetic, reply or confirmation)
    if written[-1]["role"] == "tool_output":
        if narrator.has_nothing_to_report and may_end_at_a_call(conversation):
            written.pop()  # any answer would be invented, or an apology for a success
        else:
            written += _answer(*narrator.close())
    return written


def _thought_before_calls(turn: Turn) -> str:
    thought, text = tags.split_thought(turn.text)
    return prose(turn.reasoning, thought, text.strip())


def _step(thought: str, step: Step) -> list[Object]:
    return [
        {"role": "reasoning", "content": tags.write_text("think", thought)},
        {"role": "tool_call", "content": tags.write_call(step.call)},
        {"role": "tool_output", "content": tags.write_response(step.output)},
    ]


def _answer(thought: str, reply: str) -> list[Object]:
    return [
        {"role": "reasoning", "content": tags.write_text("think", thought)},
        {"role": "answer", "content": tags.write_text("answer", reply)},
    ]


def to_stock_roles(messages: list[Object]) -> list[Object]:
    """Map rectified's six roles onto system, user and assistant. The tags keep them apart.

    reasoning + tool_call -> assistant;  tool_output -> user;  reasoning + answer -> assistant
    """
    mapped: list[Object] = []
    for message in messages:
        role = _STOCK_ROLES.get(message["role"], message["role"])
        if role == "assistant" and mapped[-1]["role"] == role:
            mapped[-1]["content"] += f"\n{message['content']}"
        else:
            mapped.append({"role": role, "content": message["content"]})
    return mapped


CONFIG = Config(
    {"messages": TEXT, "split": TEXT},
    build,
    "JSON text of a list of `role` and `content`: reason, call, read the result, answer.",
    view=lambda conversation, context: View(to_stock_roles(messages(conversation, context))),
    syntax=tags.SYNTAX,
)
CHAT_CONFIG = Config(
    {"messages": ("role", "content")},
    _build_chat,
    "`rectified` in the roles system, user and assistant, for any trainer and chat template.",
    view=CONFIG.view,
    syntax=tags.SYNTAX,
    side_file=MESSAGES_SIDE_FILE,
)
