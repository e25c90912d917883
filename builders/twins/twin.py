"""What a twin is: a row that is made from a train row, to teach another kind of reply."""

import random
from collections.abc import Callable
from dataclasses import dataclass

from droidcall.builders.config import Config
from droidcall.builders.options import Context
from droidcall.builders.turns import is_bare_calls
from droidcall.core.conversation import Conversation


@dataclass(frozen=True)
class Twin:
    """One kind of twin. Each module of this folder has one, named `TWIN`."""

    mark: str  # goes before the row's identity, to make the twin's
    # The twin of a row that was drawn, or None if this row can have none.
    make: Callable[[Conversation, Config, Context, random.Random], Conversation | None]
    row_needs: str  # ends the warning "A row that is drawn needs …"
    config_needs: str = ""  # ends the warning "It needs a config that …"
    suits: Callable[[Config], bool] = lambda config: True


def is_only_calls(conversation: Conversation) -> bool:
    """Whether a row is one request and its calls, without prose or results."""
    return len(conversation.turns) == 2 and is_bare_calls(conversation.turns[1])
