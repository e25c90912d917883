"""The default metric: calls are paired one to one, in any order that their references allow."""

from collections.abc import Iterator
from itertools import count
from typing import Any

from droidcall.conversation import references
from droidcall.conversation.model import Call, Tool
from droidcall.conversation.typenames import types_of
from droidcall.evaluation.verdict import SameMeaning, Tools, Verdict, match_type, same_text
from droidcall.support.jsontext import Object

MISTAKES = {
    "unparsable": "The reply starts a call and breaks its syntax.",
    "missing-call": "A labelled call has no partner.",
    "extra-call": "A call of a known function has no partner.",
    "unknown-function": "The called function does not exist.",
    "false-call": "The row needs no call, and the reply makes one.",
    "silence": "The reply has no call and no words.",
    "missing-question": "A question is due, and the reply calls, declines or answers.",
    "wrong-kind": "A refusal or an answer is due, and the reply is of another kind.",
    "false-success": "A call returned an error, and the reply does not admit it.",
    "missing-argument": "An argument is omitted, and its default is not the label.",
    "extra-argument": "An argument that the label omits is given, and is not its default.",
    "unknown-argument": "An argument is not declared.",
    "wrong-value": "An argument differs from the label.",
    "wrong-reference": "An argument points at another call than the label's, or at none.",
    "wrong-form": "Only the chosen metric objects: to order, case, wording or type.",
}
_NOWHERE = "\0"  # in place of a reference to a call that is not earlier, or has no partner
_MOST_TRIES = 20_000

Pairs = dict[int, int]  # the position of a labelled call -> that of its partner


def matched(
    predicted: list[Call], labelled: list[Call], tools: Tools, same_meaning: SameMeaning
) -> Verdict:
    """Pair the calls with the labels, and score the share of arguments that are right."""
    judge = _Judge(predicted, labelled, tools, same_meaning)
    pairs = judge.flawless({}, count()) or judge.best_effort()
    marks: list[str | None] = []
    for position, label in enumerate(labelled):
        if position in pairs:
            marks += judge.compare(position, pairs[position], pairs) or [None]
        else:
            marks += ["missing-call"] * max(len(label.arguments), 1)
    for position, call in enumerate(predicted):
        if position not in pairs.values():
            kind = "extra-call" if call.name in tools or not tools else "unknown-function"
            marks += [kind if labelled else "false-call"] * max(len(call.arguments), 1)
    mistakes = tuple(dict.fromkeys(mark for mark in marks if mark))
    return Verdict(marks.count(None) / len(marks) if marks else 1.0, mistakes)


class _Judge:
    def __init__(
        self, predicted: list[Call], labelled: list[Call], tools: Tools, same_meaning: SameMeaning
    ) -> None:
        self.predicted, self.labelled, self.tools = predicted, labelled, tools
        self.same_meaning = same_meaning
        self.has_references = references.numbered(labelled)
        has_ids = references.numbered(predicted)
        self.ids = [call.id if has_ids else position for position, call in enumerate(predicted)]

    def _candidates(self, position: int, pairs: Pairs) -> list[int]:
        name, taken = self.labelled[position].name, set(pairs.values())
        return [i for i, call in enumerate(self.predicted) if call.name == name and i not in taken]

    def flawless(self, pairs: Pairs, tries: Iterator[int]) -> Pairs | None:
        """A pairing in which every labelled call is met. Twin calls make it need a search."""
        position = len(pairs)
        if position == len(self.labelled):
            return pairs
        for candidate in self._candidates(position, pairs):
            if next(tries) > _MOST_TRIES:
                return None
            if not any(self.compare(position, candidate, pairs)) and (
                found := self.flawless({**pairs, position: candidate}, tries)
            ):
                return found
        return None

    def best_effort(self) -> Pairs:
        """Pair the closest calls first, so that a wrong one doesn't take another's partner."""
        pairs: Pairs = {}
        while True:
            options = [
                (-_share_right(self.compare(position, candidate, pairs)), position, candidate)
                for position in range(len(self.labelled))
                if position not in pairs
                for candidate in self._candidates(position, pairs)
            ]
            if not options:
                return pairs
            _, position, candidate = min(options)
            pairs[position] = candidate

    def compare(self, position: int, candidate: int, pairs: Pairs) -> list[str | None]:
        """For each argument of either call, its mistake or None."""
        label = self.labelled[position]
        tool = self.tools.get(label.name)
        wanted = self._spliced(label.arguments, tool)
        given = self._spliced(self._renumbered(candidate, pairs), tool)
        return [self._mistake(name, given, wanted, tool) for name in {**wanted, **given}]

    def _renumbered(self, candidate: int, pairs: Pairs) -> Object:
        """A predicted call's arguments, with references in the labels' numbers."""
        arguments = self.predicted[candidate].arguments
        if not self.has_references:
            return arguments
        names = dict.fromkeys(references.whole_references(arguments), _NOWHERE)
        returning = set()
        for position, partner in pairs.items():
            if partner < candidate:
                names[self.ids[partner]] = f"#{self.labelled[position].id}"  # type: ignore[index]
                if self._returns(self.labelled[position]) is not None:
                    returning.add(self.ids[partner])
        return dict(references.substitute(arguments, names, returning))

    def _returns(self, call: Call) -> Object | None:
        return self.tools[call.name].returns if call.name in self.tools else None

    def _spliced(self, arguments: Object, tool: Tool | None) -> Object:
        """Where call 0 returns a list and a list is wanted, "#0" and ["#0"] are the same."""
        if not (self.has_references and tool):
            return arguments
        lists = {c.id for c in self.labelled if "array" in types_of(self._returns(c) or {})}
        return {
            name: [value]
            if references.target(value) in lists
            and "array" in types_of(tool.properties.get(name, {}))
            else value
            for name, value in arguments.items()
        }

    def _mistake(self, name: str, given: Object, wanted: Object, tool: Tool | None) -> str | None:
        if name not in wanted and tool and name not in tool.properties:
            return "unknown-argument"
        if name not in given and tool and name in tool.required:
            return "missing-argument"
        default = tool.properties.get(name, {}).get("default") if tool else None
        ours, theirs = given.get(name, default), wanted.get(name, default)
        if self._same(ours, theirs, match_type(tool, name)):
            return None
        if name not in given or name not in wanted:
            return "missing-argument" if name in wanted else "extra-argument"
        points = self.has_references and references.whole_references([ours, theirs])
        return (
            "wrong-reference"
            if points or _NOWHERE in references.strings_in(ours)
            else "wrong-value"
        )

    def _same(self, ours: Any, theirs: Any, kind: str) -> bool:
        if kind == "ignore":
            return True
        if isinstance(ours, str) and isinstance(theirs, str):
            is_reference = _NOWHERE in ours or references.whole_references([ours, theirs])
            return same_text(theirs, ours, "strict" if is_reference else kind, self.same_meaning)
        if isinstance(ours, dict) and isinstance(theirs, dict):
            marks = [self._same(ours[k], v, kind) for k, v in theirs.items() if k in ours]
            return ours.keys() == theirs.keys() and all(marks)
        if isinstance(ours, list) and isinstance(theirs, list):
            return len(ours) == len(theirs) and self._same_items(ours, theirs, kind)
        return bool(ours == theirs) and isinstance(ours, bool) == isinstance(theirs, bool)

    def _same_items(self, ours: list[Any], theirs: list[Any], kind: str) -> bool:
        """Texts, such as recipients or days, come in any order. Coordinates don't."""
        if not all(isinstance(item, str) for item in theirs):
            return all(self._same(a, b, kind) for a, b in zip(ours, theirs, strict=True))
        left, unmet = list(ours), list(theirs)
        for how in ("strict", kind):  # so that a loose match doesn't take an exact one's partner
            for item in list(unmet):
                partner = next(
                    (i for i, each in enumerate(left) if self._same(each, item, how)), None
                )
                if partner is not None:
                    del left[partner]
                    unmet.remove(item)
        return not unmet


def _share_right(marks: list[str | None]) -> float:
    return marks.count(None) / len(marks) if marks else 1.0
