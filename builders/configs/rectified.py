"""The rectified config: reason, call, read the result, and so on until the answer."""

from droidcall.builders.config import TEXT, Config, View
from droidcall.builders.configs.sharegpt import MESSAGES_SIDE_FILE
from droidcall.builders.distractors import with_distractors
from droidcall.builders.narration.narrator import Narrator
from droidcall.builders.options import Context, shared
from droidcall.builders.turns import alternating, prose
from droidcall.core.conversation import Conversation, Turn
from droidcall.core.jsontext import Object, compact
from droidcall.core.simulation import resolve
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
    written = [("system", system)]
    calls_so_far = 0

    def answer(thought: str = "", reply: str = "", turn: Turn | None = None) -> None:
        synthetic_thought, synthetic_reply = narrator.close(turn)
        written.append(("reasoning", tags.write_text("think", thought or synthetic_thought)))
        written.append(("answer", tags.write_text("answer", reply or synthetic_reply)))

    for turn in alternating(conversation.turns):
        if turn.role == "user":
            if written[-1][0] == "tool_output":
                answer()
            written.append(("user", turn.text))
            continue
        thought, text = tags.split_thought(turn.text)
        if not turn.calls:
            answer(prose(turn.reasoning, thought), text if text.strip() else turn.text, turn)
            continue
        source_thought = prose(turn.reasoning, thought, text.strip())
        for step in resolve(conversation, turn.calls, calls_so_far):
            synthetic = narrator.before(step, turn.calls)
            written.append(("reasoning", tags.write_text("think", source_thought or synthetic)))
            written.append(("tool_call", tags.write_call(step.call)))
            written.append(("tool_output", tags.write_response(step.output)))
            source_thought = ""  # it stands before the first call only
        calls_so_far += len(turn.calls)
    if written[-1][0] == "tool_output":
        if narrator.has_nothing_to_report and may_end_at_a_call(conversation):
            written.pop()  # any answer would be invented, or an apology for a success
        else:
            answer()
    return [{"role": role, "content": content} for role, content in written]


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
