"""One drawn request, and the turns by which its user answers a question or corrects a call."""

import re
from collections import defaultdict
from itertools import chain
from typing import Any, NamedTuple

from hassil.expression import ListReference

from droidcall.core import drafts
from droidcall.core.english.actions import words_of
from droidcall.core.english.parameters import kind_of_parameter, noun_for
from droidcall.core.english.wordings import Wording
from droidcall.core.times import NOT_GIVEN, time_rule
from droidcall.generation.patterns.book import Book, Pattern
from droidcall.generation.patterns.sentences import OWN, Draw, Sentence, compile_template, tidied
from droidcall.generation.patterns.slots import Slot, Slots
from droidcall.generation.patterns.timing import check_times, with_implied_times
from droidcall.generation.patterns.values import is_free_text, takes_numbers
from droidcall.reading.yamltext import Text, check_name

# Under this key, which is no slot's name, a phrase finds the slot and the words for its `{value}`.
_PENDING = "the slot that is being given"
_IN_CONTEXT, _ADDS_A_VALUE = 0.4, 0.15  # the shares of answers and of corrections
# The "in the " of "in the {room}", the "a " of "a {drink}", or nothing
_LEAD = re.compile(r"(?:\b(?:in|on|to|at|for|from|with|called) )?(?:\b(?:the|my|an?) )?$")
_LAST_PREPOSITION = re.compile(r"\b(?:to|for|with|of|about) $")


class Request:
    """A pattern's sentence, and the values that its dialogue has given so far."""

    def __init__(self, pattern: Pattern, sentence: Sentence) -> None:
        """Draw the pattern into an empty sentence."""
        self.pattern, self.sentence = pattern, sentence
        pattern.draw(sentence)
        self.update()

    def update(self) -> None:
        """Work out the call that the turns so far make. Raise WrongDraw if its times can't be."""
        self.values: dict[str, Any] = with_implied_times(self.pattern, self.sentence)
        check_times(self.pattern, self.sentence, self.values)
        self.call = self.slots.call_of(self.values, self.pattern.fixed)  # with its times as said
        self.missing = drafts.missing_in([self.call], {self.slots.tool.name: self.slots.tool})

    @property
    def slots(self) -> Slots:
        """The slots of its function."""
        assert self.pattern.slots
        return self.pattern.slots

    def slot_for(self, name: str) -> Slot | None:
        """A slot by which a later turn can give an argument."""
        return self.slots.for_follow_up(name, self.sentence, self.pattern.used, self.pattern.text)


class _Phrase(NamedTuple):
    """A template of an answer or a correction, such as "make it {value}"."""

    draw: Draw
    is_named: bool  # it names the argument, as in "change the {name} to {value}"
    has_old: bool  # it repeats the earlier value, as in "{value}, not {old}"


class _Context(NamedTuple):
    """The words around a slot that show what it is, as in "on the {list} list"."""

    lead: str = ""
    trail: str = ""


_BARE = _Context()


class _Pending(NamedTuple):
    """The value that a later turn is about to give."""

    slot: Slot
    wording: Wording
    old_words: str
    context: _Context


class FollowUps:
    """Draws a user's second turn from the phrases of a patterns file."""

    def __init__(self, book: Book) -> None:
        self._book = book
        self._answers = [self._phrase(text) for text in book.phrases["answers"]]
        self._corrections = [self._phrase(text) for text in book.phrases["corrections"]]
        self._contexts: dict[tuple[str, str], list[_Context]] = defaultdict(list)

    def note_contexts(self, request: Request) -> None:
        """Remember how an English request brought in its texts. A later turn may do the same."""
        parts, tool = request.sentence.parts, request.slots.tool
        for place, (name, _) in enumerate(parts if self._book.language == "en" else ()):
            if not is_free_text(request.slots.schemas.get(name, {"type": "null"})):
                continue
            before, after = (
                "".join(part.words if slot == OWN else "…" for slot, part in some)
                for some in (parts[:place], parts[place + 1 :])
            )
            lead = _LEAD.search(tidied(before) + " ")
            assert lead
            word = next(iter(after.split()), "")
            is_its_noun = word.rstrip("s") in (own.rstrip("s") for own in words_of(tool.name))
            context = _Context(lead[0].replace("an ", "a "), f" {word}" if is_its_noun else "")
            if any(context) and context not in self._contexts[tool.name, name]:
                self._contexts[tool.name, name].append(context)

    def _context(self, request: Request, slot: Slot, share: float = _IN_CONTEXT) -> _Context:
        known, rng = self._contexts[request.slots.tool.name, slot.name], request.sentence.rng
        return rng.choice(known) if known and rng.random() < share else _BARE

    def _phrase(self, text: Text) -> _Phrase:
        draw = compile_template(text, self._book.lists.rules, self._compile_slot)
        return _Phrase(draw, is_named="{name}" in text, has_old="{old}" in text)

    def _compile_slot(self, reference: ListReference, text: Text) -> Draw:
        check_name(text, reference.list_name, ("value", "name", "old"), "slot")

        def draw(sentence: Sentence) -> None:
            slot, wording, old_words, (lead, trail) = sentence.values[_PENDING]
            if reference.list_name == "value":
                if _LAST_PREPOSITION.search(sentence.text):  # "change it to" needs no "in"
                    lead = "".join(re.findall("the |my |a ", lead))
                sentence.text += lead
                slot.fill(sentence, wording)
                sentence.text += trail
            elif reference.list_name == "old":
                sentence.text += old_words
            else:
                sentence.text += noun_for(slot.name.rpartition(".")[2].replace("clock", "time"))

        return draw

    def answer(self, request: Request) -> str | None:
        """A turn that gives every missing argument, or None if one has no values to draw from."""
        slots_by_argument = [self._slots_for(request, name) for name in request.missing]
        if not all(slots_by_argument):
            return None
        slots, rng = list(chain.from_iterable(slots_by_argument)), request.sentence.rng
        if len(slots) == 1:
            context = self._context(request, slots[0])
            is_named = not any(context) and rng.random() < 0.15
            return _say(request, slots[0], _fitting(self._answers, is_named), context)
        if rng.random() < 0.4 and self._book.language == "en":
            phrases = _fitting(self._answers, is_named=True)
            return " and ".join(_say(request, slot, phrases) for slot in slots)
        kinds = [kind_of_parameter(slot.name, slot.schema) for slot in slots]
        separator = " " if all(str(kind).endswith("_name") for kind in kinds) else ", "  # Ann Lee
        return separator.join(_say(request, slot, []) for slot in slots)

    def _slots_for(self, request: Request, name: str) -> list[Slot]:
        """The slots that together give an argument, or none."""
        schema = request.slots.schemas[name]
        if time_rule(schema) and f"{name}.day" in request.values:
            parts = ["clock"]
        else:
            # Outside English, a whole time comes only in digits, and the file's parts have words.
            has_parts = all(f"{name}.{part}" in request.slots.used for part in ("day", "clock"))
            prefers_parts = has_parts and self._book.language != "en"
            if not prefers_parts and (slot := request.slot_for(name)):
                return [slot]
            parts = ["day", "clock"] if time_rule(schema) else schema.get("required", [])
        slots_by_part = [self._slots_for(request, f"{name}.{part}") for part in parts]
        return list(chain.from_iterable(slots_by_part)) if all(slots_by_part) else []

    def correction(self, request: Request) -> str | None:
        """A turn that changes one value, or None if it would be unclear which one is meant."""
        rng, given = request.sentence.rng, list(request.sentence.values)
        if self._book.language == "en":  # an enum's values are English words
            schemas = request.slots.schemas
            given += [name for name in request.pattern.fixed if "enum" in schemas.get(name, {})]
        slots = [slot for name in given if (slot := request.slot_for(name)) and not slot.is_list]
        if not self._corrections:
            return None
        left_out = [
            name
            for name in request.slots.used
            if name in request.slots.tool.properties and name not in request.call.arguments
        ]
        if left_out and rng.random() < _ADDS_A_VALUE:  # "just the kitchen"
            slot = request.slot_for(rng.choice(left_out))
        else:
            slot = rng.choice(slots) if slots else None
        if not slot or slot.is_list:
            return None
        # Of two texts, a bare one is the required one. Words around it can show otherwise.
        required = request.slots.tool.required
        rivals = [other for other in slots if other.name != slot.name]
        rivals = [other for other in rivals if _value_kind(other) == _value_kind(slot)]
        is_ambiguous = any(other.name in required or slot.name not in required for other in rivals)
        context = self._context(request, slot, 0.8 if is_ambiguous else _IN_CONTEXT)
        if is_ambiguous and not context.trail:
            phrases = [phrase for phrase in self._corrections if phrase.is_named or phrase.has_old]
            return _say(request, slot, phrases) if phrases else None
        is_named = rng.random() < 0.15
        return _say(request, slot, _fitting(self._corrections, is_named), context)


def _fitting(phrases: list[_Phrase], is_named: bool) -> list[_Phrase]:
    return [phrase for phrase in phrases if phrase.is_named == is_named] or phrases


def _say(request: Request, slot: Slot, phrases: list[_Phrase], context: _Context = _BARE) -> str:
    """Give a slot a new value, in one of the phrases, or in its bare words if there are none."""
    sentence = request.sentence
    sentence.text, sentence.omits_clock = "", False
    if sentence.style == "tidy":  # a value is copied, so it must keep its case
        sentence.style = "plain"
    old_value = (request.pattern.fixed | sentence.values).get(slot.name, NOT_GIVEN)
    draws = (slot.source(sentence) for _ in range(20))
    wording = next((draw for draw in draws if not _is_same(draw.value, old_value)), None)
    if wording is None:
        return ""
    old_words = next((part.words for name, part in sentence.parts if name == slot.name), "")
    if "enum" in slot.schema and slot.name in request.pattern.fixed:  # `OFF` is said as "off"
        old_words = str(old_value).replace("_", " ").lower()
        wording = wording._replace(words=wording.words.lower())
    if phrases:
        if not (phrases := [phrase for phrase in phrases if old_words or not phrase.has_old]):
            return ""
        sentence.values[_PENDING] = _Pending(slot, wording, old_words, context)
        sentence.rng.choice(phrases).draw(sentence)
        del sentence.values[_PENDING]
    else:
        slot.fill(sentence, wording)
    return tidied(sentence.text)


def _is_same(first: Any, second: Any) -> bool:
    return str(first).lower() == str(second).lower()


def _value_kind(slot: Slot) -> str:
    """Two values of one kind, such as two numbers, could be taken for each other."""
    kind = kind_of_parameter(slot.name, slot.schema)
    if kind in ("email", "phone_number"):
        return kind
    is_number = takes_numbers(slot.schema)
    return time_rule(slot.schema) or str(slot.schema.get("enum", "number" if is_number else "text"))
