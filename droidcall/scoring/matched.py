"""The default metric: calls are paired one to one, in any order that their references allow."""

import re
from collections import Counter, defaultdict
from functools import partial
from typing import Any, NamedTuple

from droidcall.core import conversation as references
from droidcall.core.conversation import Call, Tool
from droidcall.core.jsontext import Object, compact
from droidcall.core.schemas import types_of
from droidcall.scoring.assignment import assign
from droidcall.scoring.published import equal
from droidcall.scoring.verdict import SameMeaning, Tools, Verdict, match_type, same_text
from droidcall.validators.arguments import check_call

_NOWHERE = "\0"  # in place of a reference to a call that is not earlier, or has no partner
_MOST_TRIES = 20_000  # of the search for a pairing without mistakes
_NUMBER = re.compile(r"#(\d{1,9})")  # whatever may be a reference, such as #0

Pairs = dict[int, int]  # the position of a labelled call -> that of its partner


class Pairing(NamedTuple):
    """A labelled call and its partner. One of them may be missing."""

    label: Call | None
    call: Call | None
    marks: dict[str, str | None]  # for each argument of either, its mistake or None


def matched(
    predicted: list[Call], labelled: list[Call], tools: Tools, same_meaning: SameMeaning
) -> Verdict:
    """Pair the calls with the labels, and score the share of arguments that are right."""
    marks: list[str | None] = []
    for label, call, compared in pair_calls(predicted, labelled, tools, same_meaning):
        if label and call:
            marks += compared.values() or [None]
        elif label:
            marks += ["missing-call"] * max(len(label.arguments), 1)
        elif call:
            exists = call.name in tools or not tools
            mistake = "extra-call" if exists else "unknown-function"
            marks += [mistake if labelled else "false-call"] * max(len(call.arguments), 1)
    mistakes = tuple(dict.fromkeys(mark for mark in marks if mark))
    return Verdict(marks.count(None) / len(marks) if marks else 1.0, mistakes)


def pair_calls(
    predicted: list[Call], labelled: list[Call], tools: Tools, same_meaning: SameMeaning
) -> list[Pairing]:
    """Each labelled call with its partner, and then the calls that have none."""
    matcher = _Matcher(predicted, labelled, tools, same_meaning)
    pairs = matcher.pair()
    pairings = []
    for position, label in enumerate(labelled):
        if position in pairs:
            marks = matcher.compare(position, pairs[position], pairs)
            pairings.append(Pairing(label, predicted[pairs[position]], marks))
        else:
            pairings.append(Pairing(label, None, {}))
    taken = set(pairs.values())
    extra = [call for position, call in enumerate(predicted) if position not in taken]
    return pairings + [Pairing(None, call, {}) for call in extra]


def is_refused(name: str, predicted: Object, labelled: Object, tool: Tool) -> bool:
    """Whether the schema finds a fault in an argument that it does not find in the label's."""
    ours, labels = ({name: side[name]} if name in side else {} for side in (predicted, labelled))
    if ours == labels:
        return False

    def errors(arguments: Object) -> Counter[str]:
        problems = check_call(Call(tool.name, arguments), tool)
        return Counter(problem.code for problem in problems if problem.severity == "error")

    return bool(errors(ours) - errors(labels))


class _Matcher:
    """One row's calls. A `position` is that of a label, and a `candidate` that of a prediction."""

    def __init__(
        self, predicted: list[Call], labelled: list[Call], tools: Tools, same_meaning: SameMeaning
    ) -> None:
        self.predicted, self.labelled, self.tools = predicted, labelled, tools
        self.same_meaning = same_meaning
        self.has_references = references.numbered(labelled)
        has_ids = references.numbered(predicted)
        self.ids: list[Any] = [call.id if has_ids else n for n, call in enumerate(predicted)]
        self.returning_lists = {
            label.id for label in labelled if "array" in types_of(self._returns(label) or {})
        }
        self.may_refer = ["#" in compact(call.arguments) for call in predicted]
        self.candidates: defaultdict[str, list[int]] = defaultdict(list)  # by function
        for candidate, call in enumerate(predicted):
            self.candidates[call.name].append(candidate)

    def pair(self) -> Pairs:
        """Assign the calls that need no result first, then those that need theirs, and so on."""
        if [call.name for call in self.predicted] == [label.name for label in self.labelled]:
            in_order = {position: position for position in range(len(self.labelled))}
            if self._are_right(in_order):
                return in_order
        pairs: Pairs = {}
        groups = self._groups()
        for (_, name), positions in sorted(groups.items()):
            taken = set(pairs.values())
            free = [candidate for candidate in self.candidates[name] if candidate not in taken]
            pairs |= assign(
                {position: compact(self.labelled[position].arguments) for position in positions},
                {candidate: compact(self._renumbered(candidate, pairs)) for candidate in free},
                partial(self._share_right, pairs),
            )
        is_chained = any(depth for depth, _ in groups)
        if is_chained and len(pairs) == len(self.labelled) and not self._are_right(pairs):
            return self._search_flawless() or pairs
        return pairs

    def _groups(self) -> dict[tuple[int, str], list[int]]:
        """The labels' positions, by their depth in the chain of references and by name."""
        depths: dict[Any, int] = {}
        groups = defaultdict(list)
        for position, label in enumerate(self.labelled):
            texts = references.strings_in(label.arguments) if self.has_references else ()
            needs = [int(id) for text in texts for id in _NUMBER.findall(text)]
            depths[label.id] = max((depths[id] + 1 for id in needs if id in depths), default=0)
            groups[depths[label.id], label.name].append(position)
        return groups

    def _share_right(self, pairs: Pairs, position: int, candidate: int) -> float:
        marks = list(self.compare(position, candidate, pairs).values())
        return marks.count(None) / len(marks) if marks else 1.0

    def _is_right(self, position: int, candidate: int, pairs: Pairs) -> bool:
        return not any(self.compare(position, candidate, pairs).values())

    def _are_right(self, pairs: Pairs) -> bool:
        return all(self._is_right(position, partner, pairs) for position, partner in pairs.items())

    def _search_flawless(self) -> Pairs | None:
        """Backtrack to a pairing without mistakes, if there is one.

        Of two identical calls, only the later calls that refer to them tell which is which.
        """
        pairs: Pairs = {}
        untried = [iter(self.candidates[self.labelled[0].name])]
        for _ in range(_MOST_TRIES):
            position, candidate = len(pairs), next(untried[-1], None)
            if candidate is None:
                if not pairs:
                    break
                untried.pop()
                pairs.popitem()
            elif candidate not in pairs.values() and self._is_right(position, candidate, pairs):
                pairs[position] = candidate
                if len(pairs) == len(self.labelled):
                    return pairs
                untried.append(iter(self.candidates[self.labelled[len(pairs)].name]))
        return None

    def compare(self, position: int, candidate: int, pairs: Pairs) -> dict[str, str | None]:
        """For each argument of either call, its mistake or None."""
        label = self.labelled[position]
        tool = self.tools.get(label.name)
        labelled = self._with_lists(label.arguments, tool)
        predicted = self._with_lists(self._renumbered(candidate, pairs), tool)
        names = {**labelled, **predicted}
        return {name: self._mistake(name, predicted, labelled, tool) for name in names}

    def _renumbered(self, candidate: int, pairs: Pairs) -> Object:
        """A predicted call's arguments, with references in the labels' numbers."""
        arguments = self.predicted[candidate].arguments
        if not (self.has_references and self.may_refer[candidate]):
            return arguments
        renamed = dict.fromkeys(references.whole_references(arguments), _NOWHERE)
        mentioned = {int(id) for id in _NUMBER.findall(compact(arguments))}
        returning = set()
        for position, partner in pairs.items():
            if partner < candidate and self.ids[partner] in mentioned:
                renamed[self.ids[partner]] = f"#{self.labelled[position].id}"
                if self._returns(self.labelled[position]) is not None:
                    returning.add(self.ids[partner])
        return dict(references.substitute(arguments, renamed, returning))

    def _returns(self, call: Call) -> Object | None:
        return self.tools[call.name].returns if call.name in self.tools else None

    def _with_lists(self, arguments: Object, tool: Tool | None) -> Object:
        """Where call 0 returns a list and a list is wanted, write "#0" as its equal, ["#0"]."""
        if not (self.has_references and tool and self.returning_lists):
            return arguments
        return arguments | {
            name: [value]
            for name, value in arguments.items()
            if references.target(value) in self.returning_lists
            and "array" in types_of(tool.properties.get(name, {}))
        }

    def _mistake(
        self, name: str, predicted: Object, labelled: Object, tool: Tool | None
    ) -> str | None:
        if name not in labelled and tool and name not in tool.properties:
            return "unknown-argument"
        if name not in predicted and tool and name in tool.required:
            return "missing-argument"
        default = tool.properties.get(name, {}).get("default") if tool else None
        value, label = predicted.get(name, default), labelled.get(name, default)
        if self._same(value, label, match_type(tool, name)):
            return "invalid-value" if tool and is_refused(name, predicted, labelled, tool) else None
        if name not in predicted:
            return "missing-argument"
        if name not in labelled:
            return "extra-argument"
        refers = self.has_references and references.whole_references([value, label])
        if refers or _NOWHERE in references.strings_in(value):
            return "wrong-reference"
        return "wrong-value"

    def _same(self, value: Any, label: Any, how: str) -> bool:
        """`how` is the parameter's match type."""
        if how == "ignore":
            return True
        if isinstance(value, str) and isinstance(label, str):
            is_reference = _NOWHERE in value or references.whole_references([value, label])
            return same_text(label, value, "strict" if is_reference else how, self.same_meaning)
        if isinstance(value, dict) and isinstance(label, dict):
            # No shortcut, so that all pairs of texts go to the semantic model in one batch.
            marks = [self._same(value[key], label[key], how) for key in label if key in value]
            return value.keys() == label.keys() and all(marks)
        if isinstance(value, list) and isinstance(label, list):
            return len(value) == len(label) and self._same_items(value, label, how)
        return equal(value, label)

    def _same_items(self, values: list[Any], labels: list[Any], how: str) -> bool:
        """Texts, such as recipients or days, come in any order. Coordinates don't."""
        if not all(isinstance(label, str) for label in labels):
            return all(self._same(*pair, how) for pair in zip(values, labels, strict=True))
        unused, unmet = list(values), list(labels)
        for strictness in ("strict", how):  # or a loose match might take an exact one's partner
            for label in list(unmet):
                for place, value in enumerate(unused):
                    if self._same(value, label, strictness):
                        del unused[place]
                        unmet.remove(label)
                        break
        return not unmet
