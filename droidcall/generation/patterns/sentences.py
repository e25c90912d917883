"""Home Assistant's template syntax, compiled to functions that each draw one sentence."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache
from itertools import count
from random import Random
from typing import Any, TypeVar

from hassil import expression as tree
from hassil.parse_expression import parse_sentence
from hassil.parser import ParseError

from droidcall.core.english.wordings import Wording, added_to, written
from droidcall.core.errors import clip
from droidcall.core.jsontext import try_loads
from droidcall.generation.patterns import german
from droidcall.reading.yamltext import Text, as_text, check_name, error_at

_LONGEST_TEMPLATE = 5000
_MOST_STEPS = 300  # the rules and list items that one sentence may draw
_BRACKETS = {"(": ")", "[": "]", "{": "}", "<": ">"}
_UNESCAPED_BRACKET = re.compile(r"\\.|([][(){}<>])")  # the group holds `(`, and is empty for `\(`
OWN, UNUSED = "", "_"  # in place of a slot's name: a template's own words, and those of `{city:_}`
_Item = TypeVar("_Item")
Decks = dict[int, list[Any]]  # for each list of choices, by its id, those that are still to come


class WrongDraw(Exception):
    """A draw would give a wrong row. The message has the cause and the fix."""


@dataclass
class Sentence:
    """A sentence as it is being drawn, and the values that it has given so far."""

    rng: Random
    today: date
    language: str | None
    style: str = "plain"  # "plain" as drawn, "tidy" with a capital and a full stop, or "spoken"
    omits_clock: bool = False  # a date-time is drawn as a day alone, so that the row asks
    text: str = ""
    values: dict[str, Any] = field(default_factory=dict)  # by the names of their slots
    slots: dict[str, Any] = field(default_factory=dict)  # the `Slot` that gave each value
    parts: list[tuple[str, Wording]] = field(default_factory=list)  # all words, with their slots
    steps: Iterator[int] = field(default_factory=count)
    items: list[Text] = field(default_factory=list)  # the listed values that it has drawn
    decks: Decks | None = None  # shared by all the rows of a run

    def __post_init__(self) -> None:
        self.choices = self.rng  # decides between the template's alternatives

    def choose(self, choices: Sequence[_Item], rng: Random | None = None) -> _Item:
        """One of the choices. They are dealt like cards, so that each comes before any repeats."""
        rng = rng or self.rng
        if self.decks is None:
            return rng.choice(choices)
        if not (deck := self.decks.get(id(choices))):
            deck = self.decks[id(choices)] = rng.sample(choices, len(choices))
        choice: _Item = deck.pop()
        return choice

    def words_of(self, *slots: str) -> str:
        """The words that these slots gave, with "…" for the others."""
        return "".join([part.words if slot in slots else "…" for slot, part in self.parts])

    def aside(self) -> "Sentence":
        """An empty sentence, in which to draw the words of one of this one's values."""
        style = "spoken" if self.style == "spoken" else "plain"
        return Sentence(
            self.rng,
            self.today,
            self.language,
            style,
            steps=self.steps,
            items=self.items,
            decks=self.decks,
        )

    def say(self, wording: Wording, slot: str = UNUSED) -> None:
        """Add a value's words."""
        self.parts.append((slot, wording))
        if type(wording.value) is float and try_loads(wording.words) == wording.value:
            wording = wording._replace(words=written(wording.value, self.language))
        if self.language == "en":
            self.text = added_to(self.text, wording, self.rng)
        elif self.language == "de":
            self.text = german.added_to(self.text, wording)
        else:
            self.text += wording.words


Draw = Callable[[Sentence], None]
SlotCompiler = Callable[[tree.ListReference, Text], Draw]


def compile_template(template: Any, rules: Mapping[Text, Any], compile_slot: SlotCompiler) -> Draw:
    """A function that adds one of the template's sentences. `compile_slot` compiles each `{…}`."""
    compiled_rules: dict[str, Draw] = {}

    def compile_node(node: tree.Expression, text: Text, open_rules: tuple[str, ...]) -> Draw:
        if isinstance(node, tree.TextChunk):
            return _words(node.original_text)
        if isinstance(node, tree.ListReference):
            return compile_slot(node, text)
        if isinstance(node, tree.RuleReference):
            name = node.rule_name
            check_name(text, name, rules, "rule")
            if name in open_rules:
                raise error_at(text, f"The rule `{name}` leads back to itself. Write it out.")
            if name not in compiled_rules:
                compiled_rules[name] = compile_text(as_text(rules[Text(name)]), (*open_rules, name))
            return compiled_rules[name]
        assert isinstance(node, tree.Group)
        items = [compile_node(item, text, open_rules) for item in node.items]
        return items[0] if len(items) == 1 else _group(node, items)

    def compile_text(text: Text, open_rules: tuple[str, ...]) -> Draw:
        return _bounded(compile_node(_parsed(text), text, open_rules), template)

    try:
        return compile_text(as_text(template), ())
    except RecursionError:
        raise error_at(template, "It is nested too deeply. Flatten it.") from None


def _bounded(draw: Draw, template: Text) -> Draw:
    """Rules or lists that each use the next one twice would take for ever, or fill memory."""

    def bounded(sentence: Sentence) -> None:
        if next(sentence.steps) > _MOST_STEPS or len(sentence.text) > _LONGEST_TEMPLATE:
            raise error_at(template, "Rules or lists multiply into too many words. Simplify them.")
        draw(sentence)

    return bounded


@lru_cache(maxsize=1024)  # a rule is met again in each pattern that uses it
def _parsed(text: Text) -> tree.Expression:
    if len(text) > _LONGEST_TEMPLATE:
        raise error_at(text, f"A pattern may have {_LONGEST_TEMPLATE:,} characters. Split it.")
    unclosed: list[str] = []
    for bracket in _UNESCAPED_BRACKET.findall(text):
        if bracket in _BRACKETS:
            unclosed.append(bracket)
        elif bracket and (not unclosed or _BRACKETS[unclosed.pop()] != bracket):
            raise error_at(text, f"The `{bracket}` of {clip(text)} closes nothing. Mend it.")
    if unclosed:
        raise error_at(text, f"The `{unclosed[-1]}` of {clip(text)} is never closed. Close it.")
    try:
        return parse_sentence(text).expression
    except (ParseError, AssertionError, ValueError):
        fix = "Put brackets around each group of `|` or `;`, and `\\` before a sign that is text."
        raise error_at(text, f"{clip(text)} is no pattern. {fix}") from None


def alternatives_in(template: Any) -> int:
    """How many different texts a template's choices give. What is optional adds none."""

    def count_in(node: tree.Expression) -> int:
        if isinstance(node, tree.Alternative):
            return 1 if node.is_optional else sum(map(count_in, node.items))
        return math.prod(map(count_in, node.items)) if isinstance(node, tree.Group) else 1

    return count_in(_parsed(as_text(template)))


def _words(words: str) -> Draw:
    part = OWN, Wording(words, None)

    def draw(sentence: Sentence) -> None:
        sentence.text += words
        sentence.parts.append(part)

    return draw


def _group(node: tree.Group, items: list[Draw]) -> Draw:
    optional = items[:-1]  # hassil's last item is empty

    def in_order(sentence: Sentence) -> None:
        for item in items:
            item(sentence)

    def in_any_order(sentence: Sentence) -> None:
        for item in sentence.choices.sample(items, len(items)):
            item(sentence)

    def one_of(sentence: Sentence) -> None:
        sentence.choose(items, sentence.choices)(sentence)

    def one_or_none(sentence: Sentence) -> None:
        # Left out half of the time, however many choices it has.
        if sentence.choices.random() < 0.5:
            sentence.choose(optional, sentence.choices)(sentence)

    if isinstance(node, tree.Alternative):
        return one_or_none if node.is_optional else one_of
    return in_any_order if isinstance(node, tree.Permutation) else in_order


def tidied(text: str) -> str:
    """A drawn text without the spaces and commas that its left-out parts leave behind.

    >>> tidied(" , dim  the lights , please ?")
    'dim the lights, please?'
    """
    text = " ".join(text.split())
    return re.sub(r" (?=[,.?!:](?: |$))", "", text).replace(",,", ",").strip(", ")
