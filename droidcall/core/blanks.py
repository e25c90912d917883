"""Texts with blanks, such as "dial {number}". Unlike in `str.format`, other braces are text."""

import re
from functools import lru_cache


@lru_cache(maxsize=1024)
def split_blanks(template: str) -> tuple[str, list[tuple[str, str]]]:
    """The first text, and the name of each blank with the text after it.

    >>> split_blanks("dial {number} now")
    ('dial ', [('number', ' now')])
    """
    text, *rest = re.split(r"\{([^{}]+)\}", template)
    return text, list(zip(rest[::2], rest[1::2], strict=True))


def fill(template: str, **values: str) -> str:
    """Fill the blanks that have a value, in one pass, so that braces in the values stay text."""
    text, blanks = split_blanks(template)
    for name, following in blanks:
        text += values.get(name, f"{{{name}}}") + following
    return text
