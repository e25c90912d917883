"""Email addresses, and the parameters that ask for one."""

import re
from functools import lru_cache

from droidcall.conversation.model import Tool
from droidcall.conversation.typenames import items_of
from droidcall.english.language import is_english
from droidcall.english.numbers import in_digits
from droidcall.support.jsontext import Object

ADDRESS = re.compile(r"(?<![\w.+'-])[\w.+'-]{1,64}@[\w-]+(?:\.[\w-]+)+")
_NOT_A_LETTER = re.compile(r"[\W_]+")
_SIGN = "dot|period|point|at sign|at|underscore|dash|hyphen|minus|plus"
_SIGNS = re.compile(rf"\b(?:{_SIGN})\b")
_NO_ENDING = r"\b(?![ .]?(?:dot|com?|org|net|edu|gov|info|biz|io)\b|\.\w)"
_SPELLED = re.compile(r"\b(?:spelled|spelt|as in|double \w\b|with an? \w\b|with 2 \w)")
_TAKES_SEVERAL = re.compile("addresses|separated|recipients", re.IGNORECASE)
_ASKS_FOR_ADDRESS = re.compile(r"^(\S+ ){0,4}e-?mail address", re.IGNORECASE)


def gives_address(address: str, text: str) -> bool | None:
    """Whether a lower-case text gives an address: written, spoken, or without its punctuation.

    >>> [gives_address("a.lee@x.org", each) for each in ("a dot lee at x dot org", "lee@x.org")]
    [True, False]
    """
    address = address.lower().strip("'")
    before, found, after = text.partition(address)
    is_part = re.match("[a-z0-9._]", before[-1:]) or re.match(r"\.?[a-z0-9]", after)
    if found and (not is_part or address in after):
        return True
    spoken = in_digits(ADDRESS.sub(" … ", text))
    letters = "".join(_NOT_A_LETTER.split(in_digits(address)))
    heard = ["".join(_NOT_A_LETTER.split(each)) for each in (spoken, _SIGNS.sub(" ", spoken))]
    if any(letters in each for each in heard) or re.search(_loosely(address), spoken):
        return True
    name, _, domain = address.partition("@")
    # "Sam at Gmail" leaves the ending to be guessed, and a spelling may be corrected midway.
    is_begun = re.search(_loosely(f"{name}@{domain.partition('.')[0]}") + _NO_ENDING, spoken)
    return None if is_begun or _SPELLED.search(spoken) else False


def _loosely(address: str) -> str:
    return rf"(?:[\W_]|{_SIGN}){{0,9}}".join(map(re.escape, "".join(_NOT_A_LETTER.split(address))))


def takes_several(schema: Object) -> bool | None:
    """Whether a parameter says that one text may hold several addresses, if it is in English."""
    if _TAKES_SEVERAL.search(str(schema)):
        return True
    return None if is_english(str(schema.get("description", ""))) is False else False


@lru_cache(maxsize=4096)
def address_parameters(tool: Tool) -> set[str]:
    """The parameters of a tool that hold an email address."""
    is_mail = "mail" in tool.name.lower()
    return {
        name
        for name, schema in tool.properties.items()
        if "email" in (schema.get("format"), items_of(schema).get("format"), name.lower())
        or (is_mail and name.lower() in ("to", "cc", "bcc"))
        or (_ASKS_FOR_ADDRESS.search(text := str(schema.get("description"))) and " or " not in text)
    }
