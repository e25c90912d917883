"""Whether a reply is of the kind that is due: a call, a question, a refusal or an answer."""

import re
from collections import Counter
from typing import Any, NamedTuple

from droidcall.conversation.model import ASK, CALL, DECLINE, KINDS
from droidcall.english.replies import claims_success, kind_of_text
from droidcall.support.jsontext import Object
from droidcall.syntax.reasoning import after_reasoning

SILENCE, NO_CALL = "silence", "no call"
_MARKUP = re.compile(r"</?answer>|<\|?\w+\|?>")


class Kinds(NamedTuple):
    """The kind that a row's first reply should have, and the one that it has."""

    due: str  # `no call` where the row has no calls and states no kind
    given: str  # `no call` for an empty list of calls, which has no words to judge


def spoken_text(reply: str) -> str:
    """What the user would hear of a reply: no reasoning, and no tags."""
    return _MARKUP.sub("", after_reasoning(reply) or "").strip()


def kinds_of(row: Object, has_labels: bool, has_calls: bool) -> Kinds:
    """`evaluate` gives the text of a first reply without calls as `said`."""
    due = row["kind"] if row.get("kind") in KINDS else CALL if has_labels else NO_CALL
    said: Any = row.get("said")
    if said is None:
        said = row["response"]
        if isinstance(said, dict):  # a whole message
            said = said.get("content")
        if has_calls or not isinstance(said, str | None):
            return Kinds(due, CALL if has_calls else NO_CALL)
    text = spoken_text(said or "")
    if text.strip("$ ") == "[]":
        return Kinds(due, DECLINE)
    if not re.search(r"\w", text):
        return Kinds(due, SILENCE)
    return Kinds(due, due if text == row.get("reply") and due in KINDS[1:] else kind_of_text(text))


def kind_mistake(kinds: Kinds, has_labels: bool) -> str | None:
    """What is wrong with the kind. Where calls are due at once, the metric alone judges."""
    if kinds.due == CALL or kinds.given == kinds.due or kinds.given == NO_CALL:
        return None
    if kinds.given == SILENCE:
        return "silence"
    if kinds.given == CALL:
        return "missing-question" if has_labels else "false-call"
    return {NO_CALL: None, ASK: "missing-question"}.get(kinds.due, "wrong-kind")


def error_mistake(row: Object) -> str | None:
    """What is wrong with `after_error`, the last reply of a row in which a call failed."""
    if not isinstance(row.get("after_error"), str):
        return None
    text = spoken_text(row["after_error"])
    if text == row.get("reply"):
        return None
    if not re.search(r"\w", text):
        return "silence"
    return "false-success" if claims_success(text) else None


def count_kinds(found: list[Kinds]) -> dict[str, dict[str, int]]:
    """For each kind that is due, the rows of each kind given."""
    order = [*KINDS, NO_CALL, SILENCE]
    table: dict[str, dict[str, int]] = {}
    for kinds, rows in sorted(
        Counter(found).items(), key=lambda item: list(map(order.index, item[0]))
    ):
        table.setdefault(kinds.due, {})[kinds.given] = rows
    return table
