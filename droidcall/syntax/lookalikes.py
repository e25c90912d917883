"""Prose that only looks like a call, and calls that look like prose."""

import re
from itertools import islice

from droidcall.syntax.form import Parameters
from droidcall.syntax.marked import MARK
from droidcall.syntax.pythonic import bracket_end

# A call stands alone at the start of a line, or after a colon, a fence or a separator.
_STARTS_ALONE = re.compile(
    r"(?:^|: |```\w* ?|[$>])[ \t`]*(?:\w+ ?= ?)?(?:\[\s*)?(?:[\w.]+(?=\()|(?=\{))", re.MULTILINE
)
_GOES_ON = re.compile(r"[]`$ ,]*[^\W\d_]+(?:[ .,!?]|$)")
# What follows a function's name where its arguments come next, in any syntax.
_ARGUMENTS = r"""["']?(?:>|\s*[:=,]?\s*[{\[<|]|:?[ \t]*(?:\n[ \t-]*\w+[ \t]*:|--\w|\w+=))"""
_LABEL = r"""(?:<|^[ \t-]*[\w ]{1,20}[:=][ \t]*["']?|["'][:=] ?["']|=["']|>)"""


def is_quoted(text: str) -> bool:
    """Whether all that could be a call in a text stands within a sentence.

    >>> is_quoted("Type f(a=1) there."), is_quoted("Sure:\\nf(a=1)")
    (True, False)
    """
    if MARK.search(text):
        return False
    for start in islice(_STARTS_ALONE.finditer(text), 50):
        end = bracket_end(text, start.end())
        if end is None or not _GOES_ON.match(text, end):
            return False
    return True


def names_a_tool(text: str, parameters: Parameters) -> bool:
    """Whether a text has one of these functions where a call would have it, in whatever syntax.

    >>> names_a_tool("tool: dial", {"dial": {}}), names_a_tool("I could dial it.", {"dial": {}})
    (True, False)
    """
    if not (names := "|".join(re.escape(name) for name in parameters if name in text)):
        return False
    for name, declared in parameters.items():
        given = "|".join(map(re.escape, declared))
        with_a_value = rf"(?:\b(?:{given})\s*[=:＝：]|:(?:{given}) )\s*\S"
        named = rf"(?<![a-z_-]){re.escape(name)}\b"
        if given and name in text and re.search(rf"(?s){named}.{{0,20}}{with_a_value}", text):
            return True
    labelled = rf"""{_LABEL}(?:{names})(?=["'>/<,]|[ \t]*$| \w+=)"""
    return bool(re.search(rf"{labelled}|(?<![\w-])(?:{names}){_ARGUMENTS}", text, re.MULTILINE))
