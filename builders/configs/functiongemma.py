"""The functiongemma config: rendered text, one row for each model turn.

There is no <bos>, because the tokenizer adds one.
"""

from droidcall.builders.config import TEXT, Config, View
from droidcall.builders.distractors import with_distractors
from droidcall.builders.options import Context
from droidcall.builders.turns import alternating, staged, with_thought
from droidcall.core.conversation import Conversation
from droidcall.core.errors import Problem
from droidcall.core.jsontext import Object
from droidcall.core.syntax import gemma

_END = f"{gemma.END_TURN}\n"


def build(conversation: Conversation, context: Context) -> list[Object]:
    """A prompt and a completion for each of the model's turns."""
    conversation = with_distractors(conversation, context)
    header = gemma.plain_text(conversation.system.strip())
    header += "".join(map(gemma.write_declaration, conversation.tools))
    text = f"<start_of_turn>developer\n{header}{_END}" if header else ""
    if losses := [loss for tool in conversation.tools for loss in gemma.losses(tool)]:
        context.warnings.append(Problem("template-loss", f"{'; '.join(losses[:5])}."))
    turns = alternating(staged(conversation, context), may_greet=True)
    if turns and turns[0].role == "assistant":
        text += "<start_of_turn>model\n"
    rows = []
    for turn in turns:
        content = gemma.plain_text(with_thought(turn).strip())
        if turn.role == "user":
            text += gemma.write_request(content)
            continue
        content += gemma.write_calls(turn.calls)
        if turn is not turns[0]:  # a greeting answers no request
            ending = gemma.START_RESPONSE if turn.calls else _END
            rows.append({"prompt": text, "completion": content + ending})
        text += content if turn.calls else content + _END
        for call in turn.calls:
            if call.result is not None:
                text += gemma.write_response(call.name, call.result)
    return rows


CONFIG = Config(
    {"prompt": TEXT, "completion": TEXT},
    build,
    "Rendered for FunctionGemma, without the BOS token. There is a row for each model turn.",
    view=lambda conversation, context: View(rendered=build(conversation, context)),
    syntax=gemma.SYNTAX,
)
