"""A file that drops rows or replaces their requests and calls, each with a reason."""

from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import msgspec

from droidcall.conversation.model import Call, Conversation
from droidcall.files.chunks import file_records
from droidcall.files.splits import split_named
from droidcall.shapes.transcript import DECLINING_REPLY, read_calls
from droidcall.support.errors import DroidCallError, RowError
from droidcall.support.files import name_of, sha256_of
from droidcall.support.jsontext import Object
from droidcall.support.progress import say

SHIPPED_CORRECTIONS = {
    "mobile-actions": Path(__file__).with_name("mobile_actions.corrections.jsonl")
}
_GO_TOGETHER = (["request", "calls"], ["request", "arguments"])
_Text = Annotated[str, msgspec.Meta(pattern=r"\S")]


class Correction(msgspec.Struct, forbid_unknown_fields=True):
    """One line of the file."""

    row_id: Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{16}\.[0-9a-f]{16}$")]
    reason: _Text
    split: str | None = None  # for a row that stands in two splits
    drop: bool | None = None
    request: _Text | None = None
    calls: list[Object] | None = None
    arguments: list[Object] | None = None  # for each call, the arguments to set
    found: Any = None  # a draft shows the row here
    place: str = ""  # the file and the line

    @property
    def actions(self) -> list[str]:
        """What it does: nothing, in a draft that is not filled in."""
        given = {"request": self.request, "calls": self.calls, "arguments": self.arguments}
        changes = [key for key, value in given.items() if value is not None]
        return ["drop", *changes] if self.drop else changes

    def apply(self, conversation: Conversation) -> None:
        """Replace the request or the calls, in place."""
        requests = [turn for turn in conversation.turns if turn.role == "user"]
        replies = [turn for turn in conversation.turns if turn.calls] or conversation.turns[-1:]
        if self.request is not None:
            if len(requests) != 1:
                raise self.error("the row has several requests. Drop it, or mend the source")
            requests[0].text = self.request
        if self.calls is not None or self.arguments is not None:
            is_last = len(replies) == 1 and replies[0] is conversation.turns[-1]
            if not is_last or any(call.result for call in replies[0].calls):
                raise self.error("results or replies rest on the old calls. Drop the row instead")
            reply = replies[0]
            reply.calls, reply.reasoning = self._new_calls(conversation, reply.calls), ""
            reply.text = "" if reply.calls else DECLINING_REPLY
        vars(conversation).pop("identity", None)

    def _new_calls(self, conversation: Conversation, old: list[Call]) -> list[Call]:
        if self.arguments is None:
            try:
                return read_calls(conversation, self.calls or [])
            except RowError as error:
                raise self.error(error.message.rstrip(".")) from None
        if len(self.arguments) != len(old):
            raise self.error(f"`arguments` needs an object for each of the row's {len(old)} calls")
        pairs = zip(old, self.arguments, strict=True)
        return [Call(call.name, call.arguments | changes, call.id) for call, changes in pairs]

    def error(self, cause: str) -> DroidCallError:
        """The error that names this correction."""
        message = f"{self.place}: the correction of {self.row_id} can't be used: {cause}."
        return DroidCallError(message)


@dataclass(frozen=True)
class Corrections:
    """The filled-in lines of a file, by the identity of their rows."""

    name: str
    sha256: str
    by_row: dict[tuple[str, str | None], Correction]

    def find(self, conversation: Conversation) -> Correction | None:
        """The correction of this row, if there is one."""
        row_id = conversation.identity
        return self.by_row.get((row_id, conversation.split)) or self.by_row.get((row_id, None))

    def require_used(self, places: Container[str]) -> None:
        """Raise an error unless every correction matched a row."""
        if unused := [each for each in self.by_row.values() if each.place not in places]:
            others = f", nor do {len(unused) - 1:,} more" if unused[1:] else ""
            raise unused[0].error(f"it matches no row{others}. Has the source changed? Remove it")

    def to_json(self) -> Object:
        """What a manifest records."""
        rows = [
            {"row_id": each.row_id, "action": " and ".join(each.actions), "reason": each.reason}
            for each in self.by_row.values()
        ]
        return {"name": self.name, "sha256": self.sha256, "rows": rows}


def read_corrections(name: str | Path) -> Corrections:
    """Read a file, or a shipped set by its name."""
    is_shipped = not Path(name).is_file() and str(name) in SHIPPED_CORRECTIONS
    path = SHIPPED_CORRECTIONS[str(name)] if is_shipped else Path(name)
    if not path.is_file():
        shipped = ", ".join(SHIPPED_CORRECTIONS)
        raise DroidCallError(f"There is no corrections file {name}. Give a path, or {shipped}.")
    by_row: dict[tuple[str, str | None], Correction] = {}
    drafts = 0
    for record in file_records(path, str(name)):
        place = f"{name}, line {record.line}"
        try:
            line = msgspec.convert(record.parsed(), Correction)
            key = (line.row_id, line.split and split_named(line.split))
        except (DroidCallError, msgspec.ValidationError) as error:
            raise DroidCallError(f"{place} is not a correction: {error}") from None
        line.place, line.found = place, None
        if len(line.actions) > 1 and line.actions not in _GO_TOGETHER:
            raise line.error(f"it has {' and '.join(line.actions)}. Keep one")
        if not line.actions:
            drafts += 1
        elif (earlier := by_row.setdefault(key, line)) is not line:
            raise line.error(f"{earlier.place} corrects the same row. Join the two")
    if drafts:
        say(f"note: {drafts:,} lines of {name} are not filled in, and change nothing.")
    return Corrections(name_of(name), sha256_of(path), by_row)
