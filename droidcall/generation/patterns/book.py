"""A patterns file, read and compiled against a catalogue."""

import re
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

from droidcall.core.conversation import Tool, strings_in
from droidcall.core.drafts import schema_of
from droidcall.core.english.language import is_english
from droidcall.core.errors import DroidCallError
from droidcall.core.jsontext import Object, digest, try_loads
from droidcall.generation.patterns.sentences import Draw, compile_template
from droidcall.generation.patterns.slots import Lists, Slots, SlotsByList, check_value
from droidcall.reading.yamltext import (
    Text,
    as_items,
    as_table,
    as_text,
    check_name,
    error_at,
    read_yaml,
    typed,
)

_SHIPPED = Path(__file__).with_name("shipped")
SHIPPED_PATTERNS = {"mobile-actions": _SHIPPED / "mobile_actions.yaml"}
_PHRASES = (
    "answers corrections cancels negations openings courtesies closings joins refusals".split()
)
_KEYS = (
    *"functions decline unserved values rules language questions most_joined".split(),
    *_PHRASES,
)
_LANGUAGE_CODE = re.compile(r"[A-Za-z]{2,3}(?:[-_]\w+)?")  # de, pt-BR
_TEMPLATE_SYNTAX = re.compile(r"\{.*?\}|<.*?>|[][()|;]")  # {room}, <please>, brackets, | and ;


@dataclass(frozen=True)
class Pattern:
    """One template of a request."""

    text: Text
    draw: Draw
    slots: Slots | None = None  # None where it is declined
    fixed: Object = field(default_factory=dict)  # arguments that its words imply
    weight: float = 1.0
    used: SlotsByList = field(default_factory=dict)  # the slots that it may fill

    @property
    def function(self) -> str:
        """The name of the function that it calls, or "" if it is declined."""
        return self.slots.tool.name if self.slots else ""

    @property
    def id(self) -> str:
        """A hash of the text. Each row carries it, so that `split` keeps the rows together."""
        return digest(str(self.text))[:4].hex()


@dataclass
class Book:
    """A compiled patterns file."""

    language: str | None  # None: not English, and not stated
    lists: Lists
    calling: list[Pattern]
    declined: list[Pattern]  # the file's own
    unserved: list[Pattern]  # shipped requests, which are declined too
    phrases: dict[str, list[Text]]  # by the names of `_PHRASES`
    questions: dict[Text, Any]  # by the name of the parameter that they ask for
    most_joined: int


def read_book(name: str | Path, tools: list[Tool]) -> Book:
    """Read a file, or the shipped patterns of this name."""
    path = Path(name) if Path(name).is_file() else SHIPPED_PATTERNS.get(str(name))
    if path is None:
        shipped = ", ".join(SHIPPED_PATTERNS)
        raise DroidCallError(f"There is no patterns file {name}. Give a YAML file, or {shipped}.")
    document = read_yaml(path)
    root = as_table(document, _KEYS)
    if not as_table(root.get("functions")):
        raise error_at(document, "There are no `functions`. List each one's sentences there.")
    language = _language(root)
    lists = Lists(as_table(root.get("values")), as_table(root.get("rules")), language, tools)
    by_name = {tool.name: tool for tool in tools}
    calling = []
    for function, entries in root["functions"].items():
        check_name(function, function, by_name, "function")
        if not entries:
            raise error_at(function, f"`{function}` has no sentences. Add some, or remove it.")
        slots = Slots(by_name[function], lists)
        for entry in as_items(entries):
            calling += _patterns(entry, slots, lists)
    most_joined = try_loads(as_text(root["most_joined"])) if "most_joined" in root else 2
    if type(most_joined) is not int or not 1 <= most_joined <= 4:
        raise error_at(root["most_joined"], "`most_joined` must be a whole number from 1 to 4.")
    for name, questions in as_table(root.get("questions")).items():
        if not questions:
            raise error_at(name, f"There is no question for `{name}`. Write one, or remove it.")
    phrases = (_shipped("english.yaml") if language == "en" else {}) | root
    return Book(
        language,
        lists,
        calling,
        declined=[Pattern(text, lists.template(text)) for text in as_items(root.get("decline"))],
        unserved=_unserved(root["unserved"], language) if "unserved" in root else [],
        phrases={key: [as_text(text) for text in as_items(phrases.get(key))] for key in _PHRASES},
        questions=as_table(root.get("questions")),
        most_joined=most_joined,
    )


def _language(root: dict[Any, Any]) -> str | None:
    """The stated language. Otherwise "en", or None if the sentences are plainly not English."""
    if "language" in root:
        if not _LANGUAGE_CODE.fullmatch(as_text(root["language"])):
            raise error_at(root["language"], "Give the language as a code, such as de or pt-BR.")
        return re.split("[-_]", root["language"].lower())[0]
    templates = strings_in([root.get(key) for key in ("functions", "decline", "rules")])
    verdicts = [is_english(_TEMPLATE_SYNTAX.sub(" ", template)) for template in templates]
    return None if verdicts.count(False) > verdicts.count(True) else "en"


def _patterns(entry: Any, slots: Slots, lists: Lists) -> list[Pattern]:
    """The patterns of one item under a function: a sentence, or a table of `sentences`."""
    table = {"sentences": entry}
    if isinstance(entry, dict):
        table = as_table(entry, ("sentences", "arguments", "weight"))
    if not table.get("sentences") or isinstance(entry, list):
        raise error_at(entry, "Give a sentence in quotes, or a list of them under `sentences`.")
    arguments = as_table(table.get("arguments"))
    for name in arguments:
        check_name(name, name, slots.tool.properties, f"argument of {slots.tool.name} named")
    fixed = typed(arguments, schema_of(slots.tool))
    for name, node in arguments.items():
        check_value(fixed[name], slots.tool.properties[name], node)
    weight = try_loads(as_text(table["weight"])) if "weight" in table else 1
    if type(weight) not in (int, float) or not 0 < weight <= 1000:
        raise error_at(table["weight"], "`weight` must be a number above 0, and at most 1000.")
    patterns = []
    for text in as_items(table["sentences"]):
        used: SlotsByList = {}
        draw = compile_template(text, lists.rules, partial(slots.compile, used))
        patterns.append(Pattern(text, draw, slots, fixed, weight, used))
    return patterns


@cache
def _shipped(name: str) -> Any:
    return read_yaml(_SHIPPED / name)


def _unserved(setting: Any, language: str | None) -> list[Pattern]:
    """The shipped requests to decline, without the topics that this app serves."""
    if language != "en":
        raise error_at(setting, "The shipped requests are English. List your own under `decline`.")
    shipped = _shipped("unserved.yaml")
    without = [] if setting == "all" else as_items(as_table(setting, ["without"]).get("without"))
    for topic in without:
        check_name(topic, as_text(topic), shipped["topics"], "topic")
    lists = Lists(shipped["values"], shipped["rules"], language, [])
    topics = [texts for topic, texts in shipped["topics"].items() if topic not in without]
    return [Pattern(text, lists.template(text)) for texts in topics for text in texts]
