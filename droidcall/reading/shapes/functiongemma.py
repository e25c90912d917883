"""`prompt` and `completion` in FunctionGemma's syntax."""

import re

from droidcall.core.conversation import Conversation, Turn
from droidcall.core.errors import RowError, clip
from droidcall.core.jsontext import Object
from droidcall.core.syntax import gemma
from droidcall.reading.shapes import results, transcript
from droidcall.reading.shapes.shape import Shape, Tools

_ROW = transcript.ROW.using("prompt completion")
_RESPONSES = re.compile(r"((?:<start_function_response>.*?<end_function_response>)+)", re.DOTALL)
_CALL = re.compile(r"<start_function_call>.*?<end_function_call>", re.DOTALL)


def matches(row: Object) -> bool:
    """Whether a row is a rendered prompt and its completion."""
    prompt, completion = row["prompt"], row["completion"]
    return isinstance(prompt, str) and isinstance(completion, str) and "<start_of_turn>" in prompt


def read(row: Object, _: Tools) -> Conversation:
    """Parse the rendered text back into turns."""
    conversation = Conversation(shape="functiongemma")
    _ROW.account(row, conversation)
    head, *parts = (row["prompt"] + row["completion"]).split("<start_of_turn>")
    if head.removeprefix("<bos>").strip():
        raise RowError("bad-tag", f"{clip(head)} stands before the first turn. Move it into one.")
    for part in parts:
        role, _, body = part.partition("\n")
        body = body.removesuffix("\n").removesuffix(gemma.END_TURN)
        if role in ("developer", "system"):
            transcript.add_tools(conversation, gemma.parse_declarations(body))
            transcript.add_system(conversation, gemma.DECLARATION.sub("", body))
        elif role == "user":
            transcript.add_turn(conversation, Turn("user", body), is_plain=True)
        elif role == "model":
            _read_model_turn(conversation, body.removesuffix(gemma.START_RESPONSE))
        else:
            raise transcript.unknown_role(role, "developer, user or model")
    calls = conversation.calls
    conversation.tools = [gemma.with_dropped(tool, calls) for tool in conversation.tools]
    return conversation


def _read_model_turn(conversation: Conversation, body: str) -> None:
    for index, part in enumerate(_RESPONSES.split(body)):
        if index % 2:  # `split` puts the responses at the odd places
            results.add_gemma_results(conversation, part)
        elif part or index == 0:
            calls, text = gemma.parse_calls(part), _CALL.sub("", part)
            if gemma.CONTROL_TOKEN.search(text):
                raise RowError("bad-tag", f"{clip(text)} holds a stray control token. Remove it.")
            transcript.add_turn(conversation, Turn("assistant", text, calls), is_plain=bool(calls))


SHAPE = Shape(
    ("prompt", "completion"),
    read,
    matches,
    about="`prompt` and `completion` as text in FunctionGemma's syntax",
)
