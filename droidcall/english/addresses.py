"""Email addresses, and the parameters that ask for one."""

import re
from functools import lru_cache

from droidcall.conversation.model import Tool
from droidcall.conversation.typenames import items_of
from droidcall.support.jsontext import Object

ADDRESS = re.compile(r"(?<![\w.+'-])[\w.+'-]{1,64}@[\w-]+(?:\.[\w-]+)+")
_TAKES_SEVERAL = re.compile("addresses|separated|recipients", re.IGNORECASE)
_ASKS_FOR_ADDRESS = re.compile(r"^(\S+ ){0,4}e-?mail address", re.IGNORECASE)


def takes_several(schema: Object) -> bool:
    """Whether a parameter says that one text may hold several addresses."""
    return bool(_TAKES_SEVERAL.search(str(schema)))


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
