"""A corpus's rows in the shape of a test set."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from droidcall.core import drafts
from droidcall.core.conversation import ASK, CALL, DECLINE, Call, Tool
from droidcall.core.english.numbers import in_digits
from droidcall.core.english.said import Request, are_one_phrase, names_a_time, read_form
from droidcall.core.errors import PATTERN_SECONDS, DroidCallError, RowError, clip
from droidcall.core.files import read_text
from droidcall.core.jsontext import Object, digest
from droidcall.core.schemas import types_of, without_null
from droidcall.core.times import NOT_GIVEN, time_rule
from droidcall.reading.files.chunks import Chunk, Part, batched, file_records
from droidcall.reading.files.records import Record, record_from_value, split_in
from droidcall.reading.intents.rules import Intents, Rule, read_intents
from droidcall.reading.source import Source
from droidcall.reading.yamltext import Text, typed

# The columns that hold an utterance: as a tree, with marked slots, or as plain text.
_TREES = ("semantic_parse", "seqlogical")  # TOPv2
_MARKED = ("answer_annotation", "sentence_annotation", "annot_utt")  # HWU64, SLURP and MASSIVE
_PLAIN = ("utterance", "text", "sentence", "utt")
_SLOT = re.compile(r"\[\s*(\w+)\s*:\s*([^][]+?)\s*\]")  # "[time : seven am]"
_TREE_BRACKET = re.compile(r"\[\w\w:\w+|\]")  # "[IN:CREATE_ALARM", "[SL:DATE_TIME" or "]"
# A row's present is some minute of these six years.
_FIRST_PRESENT = datetime(2025, 1, 1)
_MINUTES = 6 * 365 * 24 * 60


class Slot(NamedTuple):
    """Words of an utterance, with the intents that are nested within them."""

    name: str
    start: int
    end: int
    intents: tuple[str, ...] = ()


class Utterance(NamedTuple):
    """A row of a corpus. `slots` is None where the corpus marks none."""

    text: str
    intent: str
    slots: list[Slot] | None
    annotation: str = ""


def corpus_records(path: Path, name: str) -> Iterator[Record]:
    """The rows of a corpus's file, as objects."""
    if path.suffix.lower() in (".csv", ".tsv"):
        yield from _table_records(read_text(path), name)
        return
    for record in file_records(path, name):
        splits = record.value if isinstance(record.value, dict) else {}
        if not splits or not all(isinstance(rows, list) for rows in splits.values()):
            yield record
            continue
        for split, rows in splits.items():  # CLINC150 is one object of lists
            for number, row in enumerate(rows, 1):
                if isinstance(row, list) and len(row) == 2:
                    row = {"text": row[0], "intent": row[1], "split": split_in(split) or split}
                elif isinstance(row, dict) and not (row.get("split") or row.get("partition")):
                    row = {**row, "split": split_in(split)}
                yield record_from_value(name, number, row)


def _table_records(text: str, name: str) -> Iterator[Record]:
    delimiter = max("\t;,", key=text.partition("\n")[0].count)
    # TOPv2 quotes nothing, and its requests may start with a quotation mark.
    is_bare = delimiter == "\t" and '\t"[' not in text
    quoting: Any = csv.QUOTE_NONE if is_bare else csv.QUOTE_MINIMAL
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, quoting=quoting)
    try:
        header = [cell.strip().lower() for cell in next(reader, [])]
        for cells in (cells for cells in reader if any(cells)):
            row = dict(zip(header, cells, strict=False))
            record = record_from_value(name, reader.line_num, row)
            if any(cells[len(header) :]):
                record.error = RowError(
                    "malformed-row", "It has more cells than the header. Mend it."
                )
            yield record
    except csv.Error as error:
        raise DroidCallError(
            f"{name}, line {reader.line_num}: {error}. Check its quotes."
        ) from None


def read_utterance(row: Any) -> Utterance:
    """Read a row of any of the corpora. Raises RowError for another."""
    row = row if isinstance(row, dict) else {}
    tree, marked, text = (_first_text(row, keys) for keys in (_TREES, _MARKED, _PLAIN))
    if tree:
        return _of_tree(tree, text)
    intent = _intent_of(row)
    if not (intent and (marked or text)):
        wanted = f"`{_TREES[0]}`, or an `intent` by name with `{_MARKED[-1]}` or `text`"
        raise RowError(
            "unknown-shape", f"The keys {clip(sorted(row))} fit no corpus. Give {wanted}."
        )
    return _of_marked(marked, intent) if marked else Utterance(text, intent, None)


def _intent_of(row: Object) -> str:
    """The intent's whole name, of which HWU64 and SLURP give the scenario apart.

    >>> _intent_of({"scenario": "alarm", "action": "query", "intent": "query"})
    'alarm_query'
    """
    intent, scenario, action = (
        _first_text(row, (key,)) for key in ("intent", "scenario", "action")
    )
    if "answer_annotation" in row:  # HWU64 calls its action `intent`
        action = intent
    is_bare = action and intent in ("", action) and not action.startswith(f"{scenario}_")
    return f"{scenario}_{action}" if scenario and is_bare else intent


def _first_text(row: Object, keys: tuple[str, ...]) -> str:
    return next((row[key].strip() for key in keys if isinstance(row.get(key), str)), "")


def _of_marked(annotation: str, intent: str) -> Utterance:
    """Read an annotation such as `wake me at [time : seven]`."""
    text, slots, end = "", [], 0
    for slot in _SLOT.finditer(annotation):
        text += annotation[end : slot.start()] + slot[2]
        slots.append(Slot(slot[1], len(text) - len(slot[2]), len(text)))
        end = slot.end()
    text += annotation[end:]
    if "[" in text or "]" in text:
        raise _broken(annotation)
    return Utterance(text, intent, slots, annotation)


def _of_tree(tree: str, text: str) -> Utterance:
    """Read a tree such as `[IN:CREATE_ALARM wake me [SL:DATE_TIME at 7 ] ]`.

    Its words are spaced otherwise than the text's, so each is looked up there in turn.
    """
    tokens = tree.split()
    text = text or " ".join(token for token in tokens if not _TREE_BRACKET.fullmatch(token))
    slots: list[Slot] = []
    depth = position = 0
    for number, token in enumerate(tokens):
        is_within_root = token.startswith("[IN:") if number == 0 else depth != 0
        if not is_within_root:
            raise _broken(tree)
        if token.startswith(("[IN:", "[SL:")):
            depth += 1
            if depth == 2:
                next_word = len(text) - len(text[position:].lstrip())
                slots.append(Slot(token[4:], next_word, position))
            elif depth > 2 and token.startswith("[IN:"):
                slots[-1] = slots[-1]._replace(intents=(*slots[-1].intents, token[4:]))
        elif token == "]":
            depth -= 1
        elif (start := text.lower().find(token.lower(), position)) < 0:
            raise _broken(tree)
        else:
            position = start + len(token)
            if depth > 1:
                slots[-1] = slots[-1]._replace(end=position)
    if depth or any(slot.end <= slot.start for slot in slots):
        raise _broken(tree)
    return Utterance(text, tokens[0][4:], slots, tree)


def _broken(annotation: str) -> RowError:
    return RowError(
        "unread-slot", f"The brackets of {clip(annotation)} don't fit its words. Mend them."
    )


def with_intents(source: Source, name: str | Path, catalog: str | Path | None) -> Source:
    """The source, read as a corpus, with the credit and the licence that its intents file gives."""
    intents = read_intents(name, catalog or source.catalog)
    parts: list[Part] = [
        _CorpusPart(part.name, part.split, part.path, part.rows, intents) for part in source.parts
    ]
    origin = intents.origin if intents.origin.credit or intents.origin.license else source.origin
    return replace(
        source, parts=parts, origin=origin, catalog=intents.catalog, intents=intents.path
    )


@dataclass(frozen=True)
class _CorpusPart(Part):
    """A part whose rows are translated by an intents file."""

    intents: Intents | None = None

    def chunks(self) -> Iterator[Chunk]:
        plain = (record for chunk in Part.chunks(self) for record in chunk.records())
        records = corpus_records(self.path, self.name) if self.path else plain
        return batched(map(self._translated, records), self.name, self.split)

    def _translated(self, record: Record) -> Record:
        assert self.intents
        try:
            row = translate(read_utterance(record.parsed()), self.intents)
        except RowError as error:
            return Record(record.line, record.data, error=error)
        if split := record.value.get("split") or record.value.get("partition"):
            row["split"] = split
        return record_from_value(self.name, record.line, row)


def translate(utterance: Utterance, intents: Intents) -> Object:
    """The row of the first rule that fits. Raises RowError where there is none, or a doubt."""
    text, intent, slots, annotation = utterance
    if intent not in intents.rules:
        cause = f"{intents.path.name} does not name the intent {clip(intent)}"
        raise RowError("unnamed-intent", f"{cause}, which a function might serve. Add it there.")
    # A corpus gives no present. Its times are relative, so any will do; a hash varies it by row.
    now = _FIRST_PRESENT + timedelta(minutes=int.from_bytes(digest(text)[:4], "big") % _MINUTES)
    row: Object = {
        "request": text,
        "now": now.isoformat(),
        "intent": intent,
        "annotation": annotation,
    }
    for rule in intents.rules[intent]:
        if (groups := _fitting(rule, utterance)) is None:
            continue
        if rule.tool is None:
            return row | {"kind": DECLINE, "calls": []}
        if slots is None and not groups and set(rule.tool.required) - rule.arguments.keys():
            raise _unread(f"The corpus marks no slots, and {rule.tool.name} needs values")
        tools = {rule.tool.name: rule.tool}
        as_said = [Call(rule.tool.name, _arguments(rule, rule.tool, utterance, groups))]
        missing = drafts.missing_in(as_said, tools)
        (call,) = drafts.resolved(drafts.without_gaps(as_said, tools), tools, now)
        row |= {"kind": ASK if missing else CALL, "calls": [call.to_json()], "missing": missing}
        return row | {"as_said": [draft.to_json() for draft in as_said]}
    message = f"Its words fit no rule that {intents.path.name} has for {clip(intent)}. Add one."
    raise RowError("unnamed-intent", message)


def _masked(text: str, slots: list[Slot]) -> str:
    """The text with the words of these slots blanked out, at the same length."""
    for slot in slots:
        text = text[: slot.start] + "…" * (slot.end - slot.start) + text[slot.end :]
    return text


def _fitting(rule: Rule, utterance: Utterance) -> list[Slot] | None:
    """The named groups of the rule's `only`, or None where the rule is not for these words."""
    words = _masked(utterance.text, utterance.slots or [])
    try:
        if rule.unless and rule.unless.search(words, timeout=PATTERN_SECONDS):
            return None
        if not rule.only:
            return []
        match = rule.only.search(words, timeout=PATTERN_SECONDS)
    except TimeoutError:
        raise _unread("A rule's expression backtracks without end on these words") from None
    if match is None:
        return None
    return [Slot(name, *match.span(name)) for name, group in match.groupdict().items() if group]


def _arguments(rule: Rule, tool: Tool, utterance: Utterance, groups: list[Slot]) -> Object:
    """The arguments as said, from the rule's fixed values, its groups and the row's slots."""
    slots_of = defaultdict(list, {group.name: [group] for group in groups})  # by argument
    for slot in utterance.slots or ():
        is_in_a_group = any(group.start <= slot.start < group.end for group in groups)
        if slot.name in rule.ignore or is_in_a_group:
            continue
        if slot.name not in rule.slots:
            raise _unread(f"No argument is named for the slot {clip(slot.name)}")
        if stray := [intent for intent in slot.intents if intent not in rule.nested]:
            raise _unread(f"The slot {clip(slot.name)} holds the intent {clip(stray[0])}")
        slots_of[rule.slots[slot.name]].append(slot)
    used = [slot for slots in slots_of.values() for slot in slots]
    time_names = [name for name in tool.time_rules if name in slots_of]
    timed = [slot for name in time_names for slot in slots_of[name]]
    rest = _masked(utterance.text, used) if timed else utterance.text
    if tool.time_rules and names_a_time(in_digits(rest)):
        raise _unread("The words name a time that no slot marks")
    values = {
        name: _value(utterance.text, slots, tool.properties[name], rule)
        for name, slots in slots_of.items()
    }
    # Words outside of a slot may change its time: "an hour before [5 pm]", "[7:30] this evening".
    others = [utterance.text[slot.start : slot.end] for slot in used if slot not in timed]
    request = Request([utterance.text], others, None)
    for name in time_names:
        if not request.says(values[name], tool.time_rules[name]):
            raise _unread(f"Other words may change the time {clip(values[name])}")
    return dict.fromkeys(tool.required, NOT_GIVEN) | rule.arguments | values


def _value(text: str, slots: list[Slot], schema: Object, rule: Rule) -> Any:
    """One argument's value, from the words of its slots."""
    schema = without_null(schema)
    pieces = [text[slot.start : slot.end] for slot in slots]
    if kind := time_rule(schema):
        if form := read_form(" ".join(pieces), kind):
            return form
        raise _unread(f"{clip(' '.join(pieces))} can't be read as just one time")
    if "array" not in types_of(schema):
        gaps = [text[left.end : right.start] for left, right in pairwise(slots)]
        if not all(map(are_one_phrase, gaps)):
            raise _unread(f"The slots {clip(pieces)} are one argument, and stand apart")
        pieces = [text[slots[0].start : slots[-1].end]]
    trimmed = [(rule.trim.sub("", piece) if rule.trim else piece).strip() for piece in pieces]
    if not all(trimmed):
        raise _unread(f"Nothing is left of {clip(pieces)}")
    is_number = {"integer", "number"} & set(types_of(schema))
    words = [Text(in_digits(piece) if is_number else piece) for piece in trimmed]
    try:
        return typed(words if "array" in types_of(schema) else words[0], schema)
    except DroidCallError:
        raise _unread(f"{clip(trimmed)} is no value of its argument") from None


def _unread(cause: str) -> RowError:
    return RowError("unread-slot", f"{cause}. Mend the row, or the intents file.")
