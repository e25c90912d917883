"""A model's reasoning, which is never scored, in the forms of today's models."""

import re

from droidcall.syntax import gemma

_OPEN_AND_CLOSE = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "<seed:think>": "</seed:think>",
    "[THINK]": "[/THINK]",  # Mistral
    "<|channel>thought": "<channel|>",  # Gemma 4
    "<|channel|>analysis<|message|>": "<|end|>",  # harmony
}
_HARMONY_TURN = "<|start|>assistant"
_HARMONY_MARKS = re.compile(
    r"(?:<\|start\|>assistant)?<\|channel\|>(?:final|commentary)<\|message\|>|<\|(?:return|end)\|>"
)
# Harmony as a server gives it that drops special tokens.
_BARE_ANALYSIS = re.compile(r"analysis.*?assistantfinal", re.DOTALL)
_QUOTE = re.compile(r'(?<!\\)"')


def after_reasoning(reply: str) -> str | None:
    """The reply without the reasoning that leads it, or None if it ends within that.

    >>> after_reasoning("Maybe dial().\\n</think>\\n\\nWhom?"), after_reasoning("<think>Hm")
    ('Whom?', None)
    """
    text, has_thought = reply.lstrip(), False
    while opening := next(
        (o for o in _OPEN_AND_CLOSE if text.startswith((o, _HARMONY_TURN + o))), None
    ):
        _, closing, rest = text.partition(_OPEN_AND_CLOSE[opening])
        if not closing:
            return None
        text, has_thought = rest.lstrip(), True
    if bare := _BARE_ANALYSIS.match(text):
        return text[bare.end() :]
    if not has_thought:
        text = _after_lone_closing(reply)
    return _HARMONY_MARKS.sub("", text) if "<|channel|>" in reply else text


def _after_lone_closing(reply: str) -> str:
    """Some templates open the thought in the prompt. Within a quoted value, the tag is text."""
    thought, closing, rest = reply.partition("</think>")
    is_quoted = len(_QUOTE.findall(thought.rpartition("\n")[2])) % 2 and not rest.startswith("\n")
    is_in_call = thought.count(gemma.START_CALL) > thought.count("<end_function_call>")
    return rest.lstrip() if closing and not (is_quoted or is_in_call) else reply
