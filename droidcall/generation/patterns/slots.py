"""The slots of one function's patterns, the lists that fill them, and the call that they make."""

import re
from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

from hassil.expression import ListReference

from droidcall.core.conversation import Call, Tool
from droidcall.core.drafts import schema_of
from droidcall.core.english.parameters import FOLLOWING_UNIT
from droidcall.core.english.wordings import Wording
from droidcall.core.errors import clip
from droidcall.core.jsontext import Object, try_loads
from droidcall.core.schemas import items_of, types_of, without_null
from droidcall.core.times import NOT_GIVEN, time_rule
from droidcall.generation.patterns.sentences import (
    UNUSED,
    Draw,
    Sentence,
    alternatives_in,
    compile_template,
    tidied,
)
from droidcall.generation.patterns.values import (
    BUILT_IN,
    TIME_LISTS,
    Source,
    Values,
    checked_range,
    copied,
    is_free_text,
    range_in,
    takes_numbers,
)
from droidcall.reading.yamltext import (
    Text,
    as_items,
    as_table,
    as_text,
    check_name,
    error_at,
    typed,
)
from droidcall.validators.arguments import check_call

_MOST_ALTERNATIVES = 12  # more would drown the other items of a list
_TEXT = {"type": "string"}
_TIME_PARTS = {"day": "date", "clock": "time"}  # `{when.day}` and `{when.clock}`, and their formats


class Lists:
    """Finds and compiles what a `{list}` draws from."""

    def __init__(
        self,
        lists: Mapping[Text, Any],
        rules: Mapping[Text, Any],
        language: str | None,
        tools: list[Tool],
    ) -> None:
        self._lists = lists
        self.rules = rules
        self.is_english = language == "en"
        self._values = Values(language)
        self._parameters = {
            name: schema for tool in tools for name, schema in tool.properties.items()
        }
        self.items: dict[int, Text] = {}  # those of the lists that are used, by their ids
        self._being_compiled: list[str] = []
        self._compiled: dict[tuple[str, str], Source] = {}

    def has(self, name: str) -> bool:
        """Whether there is a list of this name."""
        return name in self._lists or name in BUILT_IN

    def source(
        self, reference: ListReference, text: Text, schema: Object, has_unit: bool = False
    ) -> Source | None:
        """The values of a slot. None where it names no list, and its schema implies none."""
        name = reference.list_name
        member = name.rpartition(".")[2]  # `pin` of `guest.pin`
        if bounds := ListReference(f"{name}:{UNUSED}").get_inline_range():
            return _digits_if_text(self._values.of_range(*checked_range(*bounds, text)), schema)
        for list_name in (name, member):
            if list_name in self._lists:
                return self._own(list_name, schema)
        if name == reference.slot_name:  # `{room}`, and not `{rooms:room}`
            implied = self._values.of_schema(member, schema, has_unit)
            if not implied and member in BUILT_IN and is_free_text(schema):
                return self._built_in(member, schema)
            return implied
        check_name(text, name, [*self._lists, *BUILT_IN], "list")
        return self._built_in(name, schema)

    def _built_in(self, name: str, schema: Object) -> Source:
        source = self._values.named(name, schema)

        def as_plain_text(sentence: Sentence) -> Wording:
            wording = source(sentence)
            return wording._replace(value=wording.words)

        # A time that fills a text parameter keeps its words as its value.
        return as_plain_text if name in TIME_LISTS and not time_rule(schema) else source

    def filler(self, reference: ListReference, text: Text) -> Draw:
        """A slot whose words fill no argument. It may also name any function's parameter."""
        name = reference.list_name
        schema = {} if self.has(name) else self._parameters.get(name, {})
        source = self.source(ListReference(name) if schema else reference, text, schema or _TEXT)
        if source is None:
            check_name(text, name, [*self._lists, *BUILT_IN], "list")
        assert source
        return lambda sentence: sentence.say(source(sentence))

    def template(self, text: Any) -> Draw:
        """A template whose slots fill nothing."""
        return compile_template(text, self.rules, self.filler)

    def _own(self, name: str, schema: Object) -> Source:
        """One of the file's `values`. It is compiled once for each schema that it fills."""
        node, key = self._lists[Text(name)], (name, str(schema))
        if name in self._being_compiled:
            raise error_at(node, f"The list `{name}` leads back to itself. Write it out.")
        if key not in self._compiled:
            self._being_compiled.append(name)
            self._compiled[key] = self._compile(name, node, schema)
            self._being_compiled.pop()
        return self._compiled[key]

    def _compile(self, name: str, node: Any, schema: Object) -> Source:
        items = node
        if isinstance(node, dict):
            if "range" in node or "from" in node:
                numbers = self._values.of_range(*range_in(node.get("range", node)))
                return _digits_if_text(numbers, schema)
            if "wildcard" in node:
                raise error_at(node, f"The wildcard `{name}` has no values to draw. List some.")
            items = node.get("values", node)
        if not items:
            raise error_at(node, f"The list `{name}` is empty. Give it values.")
        sources = [source for item in as_items(items) for source in self._item(item, schema)]
        return lambda sentence: sentence.choose(sources)(sentence)

    def _item(self, item: Any, schema: Object) -> list[Source]:
        """One item of a list: a template that is its own value, or `{say: …, value: …}`.

        "(red|green|blue)" is three values, so it is given three times.
        """
        template, value = item, None
        if isinstance(item, dict):  # Home Assistant writes `in` and `out`
            table = as_table(item, ("say", "value", "in", "out"))
            template = table.get("say", table.get("in"))
            value = table.get("value", table.get("out"))
            if not template or value is None:
                raise error_at(item, "Give both the words, in `say`, and their `value`.")
        source = self._wordings(template, value, schema)
        self.items[id(template)] = template
        return [source] * (1 if value else min(alternatives_in(template), _MOST_ALTERNATIVES))

    def _wordings(self, template: Any, value: Any, schema: Object) -> Source:
        draw = self.template(template)

        def draw_words(sentence: Sentence) -> str:
            sentence.items.append(template)
            aside = sentence.aside()
            draw(aside)
            return tidied(aside.text)

        def as_copied(sentence: Sentence) -> Wording:
            words = draw_words(sentence)
            is_number = takes_numbers(schema) and type(try_loads(words)) in (int, float)
            return _typed_words(words, template, schema) if is_number else copied(words, sentence)

        if value is None:
            if is_free_text(schema):
                return as_copied
            if any(bracket in as_text(template) for bracket in "([{<"):
                return lambda sentence: _typed_words(draw_words(sentence), template, schema)
            value = template
        fixed = typed(value, schema)
        check_value(fixed, schema, value)
        return lambda sentence: Wording(draw_words(sentence), fixed, is_stated=True)


def _typed_words(words: str, template: Text, schema: Object) -> Wording:
    """Drawn words, read as a value of the schema. An error names the template's line."""
    text = Text(words)
    text.place = template.place
    return Wording(words, typed(text, schema))


def _digits_if_text(numbers: Source, schema: Object) -> Source:
    """Where a number is part of a text, as in "door L17", it is written in digits."""

    def in_digits(sentence: Sentence) -> Wording:
        digits = str(numbers(sentence).value)
        return Wording(digits, digits)

    return in_digits if "string" in types_of(schema) and not takes_numbers(schema) else numbers


def check_value(value: Any, schema: Object, node: Any) -> None:
    """Raise an error at the node's line if the value breaks its schema. `typed` checks times."""
    tool = Tool("the value", "", {"type": "object", "properties": {"v": schema}})
    for problem in check_call(Call("", {"v": value}), tool):
        if problem.code in ("invalid-value", "wrong-type"):
            cause = problem.message.partition(": ")[2].partition(". Correct")[0]
            raise error_at(node, f"{clip(value)} breaks its schema ({cause}). Mend it.")


@dataclass(frozen=True)
class Slot:
    """An argument, a member of one (`guest.pin`), or a part of a time (`when.day`)."""

    name: str
    schema: Object  # of one value, where the argument is a list
    source: Source
    is_list: bool = False

    def fill(self, sentence: Sentence, wording: Wording | None = None) -> None:
        """Add a value's words to the sentence, and note the value."""
        wording = wording or self.source(sentence)
        sentence.say(wording, self.name)
        values = sentence.values
        if self.is_list:
            items = values.setdefault(self.name, [])
            if wording.value not in items:
                items.append(wording.value)
        elif rule := time_rule(self.schema):
            parent, _, part = self.name.rpartition(".")
            replaced = [self.name, *(f"{self.name}.{part}" for part in _TIME_PARTS)]
            for name in [parent] if part in _TIME_PARTS else replaced:
                values.pop(name, None)
            values |= time_parts(self.name, wording.value, rule)
        else:
            values[self.name] = wording.value


def time_parts(name: str, form: str, rule: str) -> dict[str, str]:
    """A time as the values of its slots, so that a later turn can change either part.

    >>> time_parts("at", "friday 3:00pm", "iso"), time_parts("at", "3:00pm", "iso")
    ({'at.day': 'friday', 'at.clock': '3:00pm'}, {'at.clock': '3:00pm'})
    """
    day, _, clock = form.rpartition(" ")
    if rule in _TIME_PARTS.values() or not (":" in clock or clock == NOT_GIVEN):
        return {name: form}
    parts = {f"{name}.day": day, f"{name}.clock": clock}
    return {slot: part for slot, part in parts.items() if part}


SlotsByList = dict[str, dict[str, Slot]]  # by the name of the slot, and then that of its list


def _with_unit(slot: Slot, unit: str) -> Slot:
    """The slot of `{wait} minutes` for a later turn, which has to say the unit itself."""

    def source(sentence: Sentence) -> Wording:
        wording = slot.source(sentence)
        ending = "" if wording.words in ("1", "one", "a", "an") else "s"
        return wording._replace(words=f"{wording.words} {unit.removesuffix('s')}{ending}")

    return replace(slot, source=source)


def _slot_schemas(schema: Object, prefix: str = "") -> Iterator[tuple[str, Object]]:
    """The name and the schema of each slot that an object allows, at any depth."""
    for name, nullable in schema.get("properties", {}).items():
        member = without_null(nullable)
        yield prefix + name, member
        yield from _slot_schemas(member, f"{prefix}{name}.")
        if time_rule(member) not in (None, "date", "time"):
            for part, rule in _TIME_PARTS.items():
                yield f"{prefix}{name}.{part}", {"type": "string", "format": rule}


class Slots:
    """Compiles the slots of one function."""

    def __init__(self, tool: Tool, lists: Lists) -> None:
        self.tool, self._lists = tool, lists
        self._default: dict[str, Slot | None] = {}  # what `{name}` alone would give
        self.schemas = dict(_slot_schemas(schema_of(tool)))
        rules = {name: rule for name, schema in self.schemas.items() if (rule := time_rule(schema))}
        # Of whole times, and not of their parts.
        self.time_rules = {
            name: rule for name, rule in rules.items() if name.rpartition(".")[0] not in rules
        }
        # For each time that has a day, the slot that holds it.
        self.day_slots = {
            name: name if rule == "date" else f"{name}.day"
            for name, rule in self.time_rules.items()
            if rule != "time"
        }
        self.used: SlotsByList = {}  # in all of its patterns

    def compile(self, used: SlotsByList, reference: ListReference, text: Text) -> Draw:
        """The function that fills a `{list:slot}` of a pattern. The pattern's `used` gains it."""
        name = reference.slot_name
        if name == UNUSED:
            return self._lists.filler(reference, text)
        if name not in self.schemas and reference.list_name == name and self._lists.has(name):
            fix = f"Write {{{name}:ARGUMENT}}, or {{{name}:{UNUSED}}} for words that fill none."
            raise error_at(text, f"{self.tool.name} has no argument `{name}`. {fix}")
        check_name(text, name, self.schemas, f"argument of {self.tool.name} named")
        unit = re.search(rf"{re.escape(name)}}}(?={FOLLOWING_UNIT})[\W_]*(\w+)", text)
        slot = self._slot(name, reference, text, has_unit=bool(unit))  # `{wait} minutes`
        if slot is None:
            members = [other for other in self.schemas if other.startswith(f"{name}.")]
            fix = f", or name its parts, such as {{{members[0]}}}" if members else ""
            raise error_at(text, f"Nothing says what `{name}` may be. List it under `values`{fix}.")
        for_later = _with_unit(slot, unit[1]) if unit else slot
        for known in (used, self.used):
            known.setdefault(name, {})[reference.list_name] = for_later
        clock = f"{name}.clock"
        if self._lists.is_english and (default := self._default_slot(clock, text)):
            used.setdefault(clock, {})[clock] = default  # a whole time has a clock too

        def draw(sentence: Sentence) -> None:
            is_filled = any(key == name or key.startswith(f"{name}.") for key in sentence.values)
            if is_filled and not slot.is_list:
                raise error_at(text, f"`{name}` is filled twice. Keep one slot for it.")
            for _ in range(20):  # draw again if a list already has the item
                wording = slot.source(sentence)
                if wording.value not in sentence.values.get(name, ()):
                    break
            slot.fill(sentence, wording)
            sentence.slots[name] = for_later

        return draw

    def _slot(self, name: str, reference: ListReference, text: Text, has_unit: bool) -> Slot | None:
        is_list = "array" in types_of(self.schemas[name])
        schema = without_null(items_of(self.schemas[name])) if is_list else self.schemas[name]
        source = self._lists.source(reference, text, schema, has_unit)
        return Slot(name, schema, source, is_list) if source else None

    def _default_slot(self, name: str, text: Text) -> Slot | None:
        if name not in self._default and name in self.schemas:
            self._default[name] = self._slot(name, ListReference(name), text, has_unit=False)
        return self._default.get(name)

    def for_follow_up(
        self, name: str, sentence: Sentence, used: SlotsByList, text: Text
    ) -> Slot | None:
        """A slot by which a later turn can give an argument.

        It is the sentence's own, or else one of its pattern's, or else one of this function's. A
        list that only has the argument's name may be meant for another function, so it comes last.
        """
        if name in sentence.slots:
            own: Slot = sentence.slots[name]
            return own
        slots = used.get(name) or self.used.get(name)
        if not slots:
            return self._default_slot(name, text)
        if name in slots and self._lists.is_english and sentence.rng.random() < 0.8:
            return slots[name]
        return sentence.rng.choice(list(slots.values()))

    def call_of(self, values: Mapping[str, Any], fixed: Object) -> Call:
        """The call with its times as said, and with "?" for each required value that is missing."""
        return Call(self.tool.name, _assemble(schema_of(self.tool), "", values, fixed))


def _assemble(schema: Object, prefix: str, values: Mapping[str, Any], fixed: Object) -> Object:
    """Nest the values of slots such as `guest.pin` into the object that the schema describes."""
    arguments = dict(fixed)
    for key, nullable in schema.get("properties", {}).items():
        name = prefix + key
        if name in values:
            arguments[key] = copy(values[name])
        elif any(slot_name.startswith(f"{name}.") for slot_name in values):
            member = without_null(nullable)
            if time_rule(member):
                day, clock = values.get(f"{name}.day", ""), values.get(f"{name}.clock")
                arguments[key] = f"{day} {clock or NOT_GIVEN}".strip()
            else:
                arguments[key] = _assemble(member, f"{name}.", values, fixed.get(key, {}))
    for key in schema.get("required", ()):
        arguments.setdefault(key, NOT_GIVEN)
    return arguments


def leaves(value: Any) -> Iterator[Any]:
    """Every text, number and boolean within a value."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    else:
        yield value
