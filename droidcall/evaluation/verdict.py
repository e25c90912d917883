"""What every metric takes and gives."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from droidcall.conversation.model import Call, Tool

Tools = Mapping[str, Tool]
SameMeaning = Callable[[str, str], bool]


@dataclass(frozen=True)
class Verdict:
    score: float  # 1 only where the row is wholly right
    mistakes: tuple[str, ...] = ()


Metric = Callable[[list[Call], list[Call], Tools, SameMeaning], Verdict]  # predicted, labelled


def match_type(tool: Tool | None, parameter: str) -> str:
    return tool.match_types.get(parameter, "strict") if tool else "strict"


def same_text(first: str, second: str, kind: str, same_meaning: SameMeaning) -> bool:
    if first.strip().lower() == second.strip().lower():
        return True
    return kind == "semantic" and same_meaning(first, second)
