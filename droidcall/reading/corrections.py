"""A file that drops rows or replaces their requests and calls, each with a reason."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from string import digits
from typing import Annotated, Any, NamedTuple

import msgspec

from droidcall.core.conversation import Call, Conversation, Turn, numbered, strings_in, with_ids
from droidcall.core.errors import DroidCallError, RowError
from droidcall.core.files import name_of, sha256_of
from droidcall.core.jsontext import Object, digest
from droidcall.core.reports import say
from droidcall.reading.files.chunks import file_records
from droidcall.reading.files.records import split_named
from droidcall.reading.shapes.transcript import DECLINING_REPLY, read_calls

SHIPPED_CORRECTIONS = {
    "mobile-actions": Path(__file__).with_name("mobile_actions.corrections.jsonl")
}
_GO_TOGETHER = (["request", "calls"], ["request", "arguments"])
_Text = Annotated[str, msgspec.Meta(pattern=r"\S")]


def variant_of(conversation: Conversation) -> str:
    """A short hash of a row's texts and results, which tells apart rows that share an id."""
    turns = [[turn.text, [call.result for call in turn.calls]] for turn in conversation.turns]
    return digest(turns)[:4].hex()


class Match(NamedTuple):
    """A row that a correction was applied to."""

    place: str  # the correction's file and line
    variant: str
    line: int  # the row's line in its source


class Correction(msgspec.Struct, forbid_unknown_fields=True):
    """One line of the file."""

    row_id: Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{16}\.[0-9a-f]{16}$")]
    reason: _Text
    split: str | None = None  # for a row that stands in two splits
    variant: str | None = None  # for rows that differ only in their replies or results
    drop: bool | None = None
    request: _Text | None = None
    calls: list[Object] | None = None
    arguments: list[Object] | None = None  # for each call, the arguments to set
    found: Any = None  # a draft shows the row here, for the person who fills it in
    place: str = ""  # the file and the line

    @property
    def actions(self) -> list[str]:
        """The names of its filled-in actions. A draft has none."""
        fields = {"request": self.request, "calls": self.calls, "arguments": self.arguments}
        changes = [key for key, value in fields.items() if value is not None]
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
            calls = self._new_calls(conversation, replies[0].calls)
            _replace_calls(conversation, replies[0], calls)
        vars(conversation).pop("identity", None)  # it is cached, and has changed

    def _new_calls(self, conversation: Conversation, old: list[Call]) -> list[Call]:
        if self.arguments is None:
            try:
                calls = read_calls(conversation, self.calls or [])
            except RowError as error:
                raise self.error(error.message.rstrip(".")) from None
            if numbered(old) and all(call.id is None for call in calls):
                return with_ids(calls)
            return calls
        if len(self.arguments) != len(old):
            raise self.error(f"`arguments` needs an object for each of the row's {len(old)} calls")
        pairs = zip(old, self.arguments, strict=True)
        return [Call(call.name, call.arguments | changes, call.id) for call, changes in pairs]

    def error(self, cause: str) -> DroidCallError:
        """The error that names this correction."""
        message = f"{self.place}: the correction of {self.row_id} can't be used: {cause}."
        return DroidCallError(message)


def _replace_calls(conversation: Conversation, reply: Turn, calls: list[Call]) -> None:
    """The reply keeps its words and its reasoning, unless they speak of what is replaced."""
    stale = _quotable(reply.calls) - _quotable(calls)
    has_same_kind = bool(calls) == bool(reply.calls)
    has_same_functions = {call.name for call in reply.calls} <= {call.name for call in calls}
    if any(set(value) & set(digits) for value in stale):
        stale |= set(digits)  # the reply may quote a number or a time in another form
    for part in ("text", "reasoning"):
        words = getattr(reply, part).casefold()
        is_stale = any(value in words for value in stale)
        if words and (is_stale or not (has_same_kind and has_same_functions)):
            setattr(reply, part, "")
            conversation.left_out.add(f"{part} about corrected calls")
    if not has_same_kind:
        reply.stated_kind, reply.asks = None, ()
    if reply.accept:  # other wordings of a value that was wrong are wrong too
        reply.accept = {
            name: wordings
            for name, wordings in reply.accept.items()
            if _values_of(name, reply.calls) == _values_of(name, calls)
        }
    reply.calls, reply.as_said = calls, []
    reply.text = reply.text or ("" if calls else DECLINING_REPLY)


def _values_of(name: str, calls: list[Call]) -> list[Any]:
    return [call.arguments.get(name) for call in calls]


def _quotable(calls: list[Call]) -> set[str]:
    """The calls' texts and numbers in lower case, as a reply might quote them."""
    values = [value for call in calls for value in call.arguments.values()]
    numbers = [str(value) for value in values if type(value) in (int, float)]
    return {text.casefold() for text in [*strings_in(values), *numbers] if text}


@dataclass(frozen=True)
class Corrections:
    """The filled-in lines of a file, by the identity of their rows."""

    name: str
    sha256: str
    by_row: dict[tuple[str, str | None, str | None], Correction]  # by id, split and variant

    def find(self, conversation: Conversation) -> Correction | None:
        """The most specific correction of this row, if there is one."""
        for variant in (variant_of(conversation), None):
            for split in (conversation.split, None):
                if correction := self.by_row.get((conversation.identity, split, variant)):
                    return correction
        return None

    def require_used(self, matches: Iterable[Match]) -> None:
        """Raise an error unless every correction matched one row, or copies of it."""
        first_lines: dict[str, dict[str, int]] = {}  # by the correction's place, and the variant
        for match in sorted(matches):
            first_lines.setdefault(match.place, {}).setdefault(match.variant, match.line)
        corrections = self.by_row.values()
        for correction in corrections:
            if len(lines := first_lines.get(correction.place, {})) > 1:
                variants = sorted(lines, key=lambda variant: lines[variant])[:5]
                rows = [f'line {lines[variant]} ("variant": "{variant}")' for variant in variants]
                cause = f"it matches rows that differ, on {' and '.join(rows)}"
                raise correction.error(f"{cause}. Add the `variant` of the row that is meant")
        unused = [correction for correction in corrections if correction.place not in first_lines]
        if unused:
            others = f", nor do {len(unused) - 1:,} more" if unused[1:] else ""
            raise unused[0].error(f"it matches no row{others}. Has the source changed? Remove it")


def as_one(files: Collection[Corrections]) -> Object:
    """What a manifest records of the corrections of all its sources."""
    return {
        "name": ", ".join(file.name for file in files),
        "sha256": ", ".join(file.sha256 for file in files),
        "rows": [
            {"row_id": line.row_id, "action": " and ".join(line.actions), "reason": line.reason}
            for file in files
            for line in file.by_row.values()
        ],
    }


def read_corrections(name: str | Path) -> Corrections:
    """Read a file, or a shipped set by its name."""
    path = Path(name) if Path(name).is_file() else SHIPPED_CORRECTIONS.get(str(name))
    if path is None:
        shipped = ", ".join(SHIPPED_CORRECTIONS)
        raise DroidCallError(f"There is no corrections file {name}. Give a path, or {shipped}.")
    by_row: dict[tuple[str, str | None, str | None], Correction] = {}
    drafts = 0
    for record in file_records(path, str(name)):
        place = f"{name}, line {record.line}"
        try:
            correction = msgspec.convert(record.parsed(), Correction)
            split = correction.split and split_named(correction.split)
        except (DroidCallError, msgspec.ValidationError) as error:
            raise DroidCallError(f"{place} is not a correction: {error}") from None
        correction.place, correction.found = place, None
        key = (correction.row_id, split, correction.variant)
        if len(correction.actions) > 1 and correction.actions not in _GO_TOGETHER:
            raise correction.error(f"it has {' and '.join(correction.actions)}. Keep one")
        if not correction.actions:
            drafts += 1
        elif (earlier := by_row.setdefault(key, correction)) is not correction:
            raise correction.error(f"{earlier.place} corrects the same row. Join the two")
    if drafts:
        say(f"note: {drafts:,} lines of {name} are not filled in, and change nothing.")
    return Corrections(name_of(name), sha256_of(path), by_row)
