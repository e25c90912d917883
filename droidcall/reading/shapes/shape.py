"""What a shape is, and how every key of its rows is accounted for.

A reader declares the keys of each kind of object that it reads, and calls `account` on each object.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from droidcall.core.conversation import Conversation, Tool
from droidcall.core.errors import Problem, RowError, clip
from droidcall.core.jsontext import Object, is_empty, try_loads
from droidcall.core.syntax.marked import MARK

Tools = Mapping[str, Tool]  # the catalogue that the user gave, by name


@dataclass(frozen=True, eq=False)
class Shape:
    """A row has this shape if it has all the `keys`, and `matches` agrees."""

    keys: tuple[str, ...]
    # A row's conversation, or its keys in another shape, which is then read in turn.
    read: Callable[[Object, Tools], Conversation | Object]
    matches: Callable[[Object], bool] | None = None
    about: str = ""  # how its rows look, for the docs

    def fits(self, row: Object) -> bool:
        """Whether a row has this shape. A key whose value is null is only padding."""
        for key in self.keys:
            if row.get(key) is None:
                return False
        return self.matches is None or self.matches(row)

    def rest(self, row: Object) -> Object:
        """A row's other keys, which go along with its translation and are accounted for there."""
        return {key: value for key, value in row.items() if key not in self.keys}


# An unknown key with one of these words, such as `tool_steps`, may change what a row teaches.
_SUSPECT_KEY = re.compile(
    r"call|tool|func|action|arg|param|input|schema|result|respon|output|observ|error"
    r"|loss|mask|train|weight|label|learn|ignore",
    re.IGNORECASE,
)
# A row's own columns may hold anything. Only those like `tool_results` matter.
_SUSPECT_COLUMN = re.compile(
    r"(?:tool|function)_?(?:calls?|results?|responses?|outputs?)|observations?|train_on\w*"
    r"|(?:(?:chat|conversation|dialog|dialogue|message)_?)?history",
    re.IGNORECASE,
)
# These matter where they hold numbers, as `loss_mask` does and `face_mask` may not.
_WEIGHING_COLUMN = re.compile(r"(?i)\w*masks?|loss(?:_?scale)?|(?:(?:loss|sample)_?)?weights?")
# What SDKs and gateways add to a message, a part or a call: copies, sources and signatures.
SDK_KEYS = (
    "annotations cache_control citations extra_content extras logprobs parsed parsed_arguments "
    "parsed_output phase provider_specific_fields reasoning_details signature thinking_blocks "
    "thought_signature thought_signatures thoughtSignature"
)


class Keys:
    """The keys of one kind of object: those that its reader uses, and those that are harmless."""

    def __init__(self, place: str, used: str, harmless: str = "") -> None:
        self.place = place  # row, message, part, call or result
        self.used = frozenset(used.split())
        self.harmless = frozenset(harmless.split())

    def using(self, used: str = "", harmless: str = "") -> "Keys":
        """These keys and more."""
        return Keys(self.place, " ".join([*self.used, used]), " ".join([*self.harmless, harmless]))

    def account(self, item: Object, conversation: Conversation) -> None:
        """Count each unused key as left out. Raise RowError at an unknown one that might matter."""
        if item.keys() <= self.used:
            return
        # A null or an empty list is only padding, and an empty value of a known key says nothing.
        undeclared = item.keys() - self.used - self.harmless
        unknown = sorted(key for key in undeclared if item[key] not in (None, [], {}))
        left = unknown + [key for key in item.keys() & self.harmless if not is_empty(item[key])]
        for key in unknown:
            if not is_empty(item[key]) and self._might_matter(key, item[key]):
                raise RowError(
                    "unknown-key",
                    f"A {self.place} has the unknown key {clip(key)}, and {clip(item[key])} could "
                    "be a call, a result, a schema or a mask. Rename the key, or remove it.",
                )
        prefix = "" if self.place == "row" else f"{self.place}."
        conversation.left_out.update(prefix + key[:80] for key in left)
        if unknown:
            message = f"A {self.place} has the unknown keys {clip(unknown)}. They are left out."
            conversation.notes.append(Problem("stray-key", message))

    def _might_matter(self, key: str, value: Any) -> bool:
        if self.place == "row":
            is_words = isinstance(value, str) and try_loads(value.lower()) is None
            could_weigh = _WEIGHING_COLUMN.fullmatch(key) and not is_words
            return bool(could_weigh or _SUSPECT_COLUMN.fullmatch(key)) and value != 1
        if isinstance(value, str):
            is_data = isinstance(try_loads(value), dict | list) or MARK.search(value)
            return bool(is_data or _SUSPECT_KEY.search(key))
        could_mask = self.place != "call" and value in (True, False)
        return isinstance(value, dict | list) or could_mask or bool(_SUSPECT_KEY.search(key))
