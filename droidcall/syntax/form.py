"""What a reply syntax is. Each has a module of its own, and a place in `replies._MODULES`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from droidcall.conversation.model import Call, Tool
from droidcall.support.jsontext import Object

Parameters = Mapping[str, Mapping[str, Object]]  # each function's parameters and schemas
Separators = tuple[str, str]


@dataclass(frozen=True)
class Syntax:
    """How a model writes its calls, and hears of their results."""

    name: str
    write: Callable[[Sequence[Call]], str]
    parse: Callable[[str, Parameters], list[Call]]  # amid other text; a broken call raises
    grammar: Callable[[Sequence[Tool], Separators], str]  # the GBNF of a reply
    # Where its calls start in a reply of unknown syntax, or None. The earliest syntax is read.
    find: Callable[[str, Parameters], int | None] = lambda text, parameters: None
    schema: Callable[[Sequence[Tool]], Object] | None = None  # the JSON Schema of a reply
    write_results: Callable[[Sequence[Call]], str] | None = None  # None: a model never sees one
    # Whether a user's message, given the message before it, holds results and no request.
    holds_results: Callable[[str, str], bool] = lambda before, message: False
    stop: tuple[str, ...] = ()  # where a reply ends
    is_as_said: bool = False  # every reply is calls as `conversation/drafts.py` writes them
