"""`prompt` and `completion` in FunctionGemma's syntax."""

import re

from droidcall.conversation.model import Conversation, Turn
from droidcall.conversation.problems import clip
from droidcall.sources.shapes import transcript
from droidcall.sources.tools import read_tools
from droidcall.support.errors import RowError
from droidcall.support.jsontext import Object, dumps
from droidcall.syntax import gemma

_RESPONSES = re.compile(r"((?:<start_function_response>.*?<end_function_response>)+)", re.DOTALL)


def matches(row: Object) -> bool:
    """Whether a row is a rendered prompt and its completion."""
    prompt, completion = row.get("prompt"), row.get("completion")
    return isinstance(prompt, str) and isinstance(completion, str) and "<start_of_turn>" in prompt


def read(row: Object) -> Conversation:
    """Parse the rendered text back into turns."""
    conversation = Conversation(shape="functiongemma")
    for part in (row["prompt"] + row["completion"]).split("<start_of_turn>")[1:]:
        role, _, body = part.partition("\n")
        body = body.removesuffix("\n").removesuffix(gemma.END_TURN)
        if role in ("developer", "system"):
            declared = [{"name": n, **rest} for n, rest in gemma.parse_blocks("declaration", body)]
            conversation.tools += read_tools(declared, conversation.repairs)
            transcript.add_system(conversation, body.partition("<start_function_declaration>")[0])
        elif role == "user":
            transcript.add_turn(conversation, Turn("user", body))
        elif role == "model":
            _read_model_turn(conversation, body.removesuffix(gemma.START_RESPONSE))
        else:
            raise transcript.unknown_role(role, "developer, user or model")
    return conversation


def _read_model_turn(conversation: Conversation, body: str) -> None:
    for index, part in enumerate(_RESPONSES.split(body)):
        if index % 2:
            for name, value in gemma.parse_blocks("response", part):
                is_text = set(value) == {"value"} and isinstance(value["value"], str)
                output = value["value"] if is_text else dumps(value)
                transcript.add_result(conversation, output, name=name)
        elif part or index == 0:
            text = part.partition(gemma.START_CALL)[0]
            if gemma.CONTROL_TOKEN.search(text):
                raise RowError("bad-tag", f"{clip(text)} holds a stray control token. Remove it.")
            transcript.add_turn(conversation, Turn("assistant", text, gemma.parse_calls(part)))
