"""The control tokens of chat models, which a log may have left in a reply's text."""

import re

from droidcall.support.errors import RowError

END_TOKEN = (
    r"<\|(?:endoftext|end_of_text|im_end|eom_id|eot_id|eom|eot|end|return|END_OF_TURN_TOKEN)\|>"
    r"|<end_of_turn>|<turn\|>|<eos>|<｜end▁of▁sentence｜>"
)
_LAST = re.compile(rf"(?:{END_TOKEN}|</s>)\Z")
_LONGEST = 30
_ANY = re.compile(rf"{END_TOKEN}|<[|｜][\w▁/-]{{2,40}}[|｜]>|<start_of_turn>|<bos>")
_QUOTING = " `'\"“‘("


def without_end_tokens(reply: str) -> str:
    """The reply without the tokens that end it.

    >>> without_end_tokens("Done.<|im_end|>\\n<|endoftext|>")
    'Done.'
    """
    end = len(reply.rstrip())
    kept = len(reply)
    while last := _LAST.search(reply, max(end - _LONGEST, 0), end):
        if last[0] == "</s>" and "<s>" in reply[1:]:  # HTML
            break
        end = last.start()
        while end and reply[end - 1].isspace():
            end -= 1
        kept = end
    return reply[:kept]


def refuse_control_tokens(reply: str) -> None:
    """Set a row aside for a token that a sentence or a code block does not merely quote."""
    is_fenced, position = False, 0
    for token in _ANY.finditer(reply) if "<" in reply else ():
        is_fenced ^= reply.count("```", position, token.start()) % 2 == 1
        position = token.start()
        if not (is_fenced or (position and reply[position - 1] in _QUOTING)):
            message = (
                f"A reply holds the control token {token[0]}. Log the text without such tokens."
            )
            raise RowError("control-token", message)
