"""From rows to what a tagger learns: the words of each value, and the label of each head."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import lru_cache
from random import Random
from typing import Any, NamedTuple

from msgspec import structs

from droidcall.core import drafts
from droidcall.core.conversation import Call, Tool
from droidcall.core.errors import RowError, clip, require
from droidcall.core.jsontext import Object, digest, loads
from droidcall.core.schemas import items_of, types_of, without_null
from droidcall.core.times import NOT_GIVEN, PATTERNS, WEEKDAYS, time_rule
from droidcall.models.tagger.decode import without_repeats
from droidcall.models.tagger.finding import FACTORS, Finder
from droidcall.models.tagger.heads import (
    CHOICE,
    FIRST,
    MOST_CALLS,
    NUMBER,
    TAGS,
    TEXT,
    TIME,
    Head,
    Heads,
    Slot,
    Tokens,
)
from droidcall.models.tagger.words import NUMBER_WORDS, SPELLING, Word, words_in

_LENDER = "lender of "  # starts the name of a text's head
# The forms of a day and of a clock. The head of each blank's name learns what stands there.
_DAY_FORMS = [
    *("", "today", "tomorrow", "yesterday", "{weekday}", "next {weekday}", "+{days}d"),
    *("the {date}", "{month}-{date}", "{year}-{month}-{date}"),
]
_CLOCK_FORMS = ["", NOT_GIVEN, "{hour}:{minute}am", "{hour}:{minute}pm", "+{wait}m"]
_BLANKS = dict.fromkeys("days date month year hour minute wait".split(), r"\d+")
_BLANKS["weekday"] = "|".join(WEEKDAYS)
# A time as said, in its two parts: "next friday" and "3:30pm"
_DAY_AND_CLOCK = re.compile(r"(.*?) ?(\?|\d+:\d\d(?:[ap]m)?|\+\d+m|)")


class Span(NamedTuple):
    """The words from `start` up to `end` are a value of this call."""

    start: int
    end: int
    call: int
    tag: str
    opening: int = FIRST  # the tag of its first word


class Target(NamedTuple):
    """The label that a head is to give for one call."""

    head: str
    label: Any
    call: int = 0
    focus: str | None = None


@dataclass
class Example:
    """The words of a dialogue's user turns, and all that is to be learned of them."""

    words: list[Word]
    calls: int = 1  # a refusal is one call of no function
    spans: list[Span] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)  # those that its functions allow
    targets: list[Target] = field(default_factory=list)
    asks: bool = False

    @property
    def functions(self) -> list[str | None]:
        """Those of its calls, or None for a refusal. A drawn time has none at all."""
        return [target.label for target in self.targets if target.head == "function"]


class _Parameter(NamedTuple):
    """A slot before the columns are laid out. Parameters that are alike share their heads."""

    slot: Slot
    labels: dict[str, list[Any]]  # of its own heads

    @property
    def key(self) -> str:
        return f"{self.slot.kind} {self.slot.name}"


def _unfit(cause: str) -> RowError:
    return RowError("not-representable", f"A tagger {cause}.")


@lru_cache(maxsize=1024)
def _parameters_of(tool: Tool) -> dict[str, _Parameter]:
    """The parameters that a tagger can fill, in the order in which `app` writes them."""
    names = drafts.in_order(dict.fromkeys(tool.properties), drafts.schema_of(tool))
    parameters = {name: _parameter(name, tool) for name in names}
    return {name: parameter for name, parameter in parameters.items() if parameter}


def _parameter(name: str, tool: Tool) -> _Parameter | None:
    schema = without_null(tool.properties[name])
    is_list = "array" in types_of(schema)
    item = without_null(items_of(schema)) if is_list else schema
    types = set(types_of(item))
    slot = Slot(name, TEXT, name in tool.required, is_list)
    choices = [choice for choice in item.get("enum", ()) if choice is not None]
    if choices or types == {"boolean"}:
        choices = choices or [False, True]
        slot.kind, prefix = CHOICE, f"{name} {digest(choices).hex()[:8]}"
        if is_list:
            labels = {f"{prefix} {place}": [None, choice] for place, choice in enumerate(choices)}
        else:
            labels = {prefix: [None, *choices]}
    elif rule := time_rule(item):
        if is_list:
            return None
        slot.kind, slot.pattern, labels = TIME, PATTERNS[rule], {}
    elif types and types <= {"integer", "number"}:
        slot.kind, slot.is_integer = NUMBER, "number" not in types
        labels = {f"{name} factor": list(FACTORS)}
    elif "string" in types or not types:
        labels = {}
    else:
        return None
    slot.heads = list(labels)
    return _Parameter(slot, labels)


def examples_in(messages: list[Object], tools: dict[str, Tool]) -> list[Example]:
    """An example for each of the model's turns in a row of `app`."""
    examples = []
    for place in range(1, len(messages), 2):
        turns = [message["content"] for message in messages[:place:2]]
        reply = loads(messages[place]["content"])
        calls = [Call(call["name"], call.get("arguments", {})) for call in reply]
        examples.append(example_of(turns, calls, tools))
    return examples


def example_of(turns: Sequence[str], calls: Sequence[Call], tools: dict[str, Tool]) -> Example:
    """The example of the user's turns and the reply of `app`. Raises RowError if there is none."""
    if len(calls) > MOST_CALLS:
        raise _unfit(f"makes at most {MOST_CALLS} calls")
    if without_repeats(calls) != list(calls):
        raise _unfit("makes no call that repeats another's values and adds none")
    words = words_in(turns)
    if not words:
        raise _unfit("needs a request with words")
    example = Example(words, max(len(calls), 1), asks=bool(drafts.missing_in(calls, tools)))
    example.targets.append(Target("count", example.calls))
    for place, name in enumerate([call.name for call in calls] or [None]):
        example.targets.append(Target("function", name, place))
    copied = []
    for place, call in enumerate(calls):
        parameters = _parameters_of(tools[call.name])
        if unfilled := call.arguments.keys() - parameters.keys():
            raise _unfit(f"fills no object and no list of times, such as {clip(min(unfilled))}")
        for name, parameter in parameters.items():
            value = call.arguments.get(name)
            values = value if isinstance(value, list) else [value]
            values = [item for item in values if item not in (None, NOT_GIVEN)]
            if parameter.slot.kind in (TEXT, NUMBER):
                example.tags.append(parameter.key)
                copied += [(place, parameter, item) for item in values]
                if parameter.slot.kind == TEXT and len(calls) > 1 and not values:
                    example.targets.append(Target(_LENDER + name, None, place))
            else:
                example.targets += _targets(parameter, values, place)
    example.targets += _copy(copied, turns, example)
    return example


def _copy(
    values: list[tuple[int, _Parameter, Any]], turns: Sequence[str], example: Example
) -> Iterator[Target]:
    """Add the spans of each call's texts and numbers, and give the targets that go with them."""
    finder = Finder(turns, example.words)
    found: list[tuple[int, str, Any]] = []
    # A long value goes first, since a short one may also stand within it.
    for call, parameter, value in sorted(values, key=lambda entry: -len(str(entry[2]))):
        slot, key = parameter.slot, parameter.key
        lenders = [name for other, name, lent in found if other != call and lent == value]
        if slot.kind == NUMBER and (number := finder.number(value)):
            start, end, factor = number
            example.spans.append(Span(start, end, call, key))
            yield Target(slot.heads[0], factor, call)
        elif slot.kind == TEXT and (pieces := finder.text(str(value))):
            example.spans += [Span(start, end, call, key, tag) for start, end, tag in pieces]
            found.append((call, slot.name, value))
        elif slot.kind == TEXT and lenders and not slot.is_list:
            yield Target(_LENDER + slot.name, lenders[0], call)
        else:
            raise _unfit(
                f"only copies, and the request has no words of their own for {clip(value)}"
            )


def _targets(parameter: _Parameter, values: list[Any], call: int) -> list[Target]:
    if parameter.slot.kind == TIME:
        return _time_targets(values[0] if values else "", call, parameter.key)
    return [
        Target(head, next((value for value in values if value in labels), None), call)
        for head, labels in parameter.labels.items()
    ]


def _time_targets(said: str, call: int, focus: str) -> list[Target]:
    """The targets of a time as said. Each clock gets "am" or "pm", so "3" always votes for 3."""
    parts = _DAY_AND_CLOCK.fullmatch(said)
    assert parts
    day, clock = parts.groups()
    if of_24_hours := re.fullmatch(r"(\d+):(\d\d)", clock):
        hour = int(of_24_hours[1])
        clock = f"{hour % 12 or 12}:{of_24_hours[2]}{'am' if hour < 12 else 'pm'}"
    day = re.sub(r"^the (\d)$", r"the 0\1", day)
    targets = []
    for head, forms, part in [("day", _DAY_FORMS, day), ("clock", _CLOCK_FORMS, clock)]:
        for form in forms:
            if match := _form_pattern(form).fullmatch(part):
                labels = {head: form} | match.groupdict()
                break
        else:
            raise _unfit(f"has no form for the time {clip(said)}")
        targets += [Target(name, label, call, focus) for name, label in labels.items()]
    return targets


@lru_cache
def _form_pattern(form: str) -> re.Pattern[str]:
    pattern = re.escape(form)
    for name, blank in _BLANKS.items():
        pattern = pattern.replace(re.escape(f"{{{name}}}"), f"(?P<{name}>{blank})")
    return re.compile(pattern)


def drawn_times(count: int, tools: Sequence[Tool], rng: Random) -> list[Example]:
    """Short examples of English times. An app's own rows have too few to learn every form from."""
    parameters = [parameter for tool in tools for parameter in _parameters_of(tool).values()]
    times = [parameter for parameter in parameters if parameter.slot.kind == TIME]
    if not times:
        return []
    require("unicode_rbnf", "train")
    from droidcall.core.english import wordings

    examples: list[Example] = []
    while len(examples) < count:
        parameter, is_spoken = rng.choice(times), rng.random() < 0.5
        today = date(2024, 1, 1) + timedelta(rng.randrange(12 * 365))
        if parameter.slot.pattern == PATTERNS["date"]:
            wording = wordings.draw_day(rng, today, is_spoken)
        elif parameter.slot.pattern == PATTERNS["time"]:
            is_wait = rng.random() < 0.1
            wording = wordings.draw_wait(rng) if is_wait else wordings.draw_clock(rng, is_spoken)
        elif rng.random() < 0.08:
            wording = wordings.draw_day_without_clock(rng, today, is_spoken)
        else:
            wording = wordings.draw_day_and_clock(rng, today, is_spoken)
        # Only an app's own rows can tell whether its "at seven" is in the morning.
        if wording.is_bare_hour and int(wording.value[-5:-3]) not in wordings.DAYTIME_HOURS:
            continue
        text = f"{wording.preposition or ''} {wording.words}"
        text = wordings.as_speech(text, "en") if is_spoken else text
        targets = _time_targets(wording.value, 0, parameter.key)
        examples.append(Example(words_in([text]), targets=targets))
    return examples


def lay_out(
    tools: Sequence[Tool],
    examples: Sequence[Example],
    features: list[str],
    tokens: Tokens,
    width: int,
) -> tuple[Heads, dict[str, int]]:
    """Give each tag and head its columns. Also returns the column of each tag and focus by key."""
    columns = 1  # the first is for words that are no value

    def take(count: int) -> int:
        nonlocal columns
        columns += count
        return columns - count

    def head(labels: list[Any], has_attention: bool = True) -> Head:
        return Head(labels, take(len(labels)), take(1) if has_attention else None)

    parameters = [parameter for tool in tools for parameter in _parameters_of(tool).values()]
    kinds = {parameter.key: parameter.slot.kind for parameter in parameters}
    by_key = {key: take(TAGS) for key, kind in kinds.items() if kind in (TEXT, NUMBER)}
    owners = take(MOST_CALLS)
    most_calls = max(example.calls for example in examples)
    heads = {
        "count": head(list(range(1, most_calls + 1))),
        # The plain mean of the words is what a sentence encoder has learned to compare.
        "function": head([None, *(tool.name for tool in tools)], has_attention=False),
    }
    own_labels: Object = {}
    for parameter in parameters:
        own_labels |= parameter.labels
    targets = [target for example in examples for target in example.targets]
    lent = {(name, label) for name, label, *_ in targets if name.startswith(_LENDER) and label}
    for name, lender in sorted(lent):
        own_labels.setdefault(name, [None]).append(lender)
    heads |= {name: head(labels) for name, labels in own_labels.items()}

    by_key |= {key: take(1) for key, kind in kinds.items() if kind == TIME}
    time_labels: dict[str, set[str]] = {}
    for target in targets:
        if target.focus:
            time_labels.setdefault(target.head, set()).add(target.label)
    for name in ("day", "clock") if time_labels else ():
        time_labels[name].add("")
    heads |= {name: head(sorted(time_labels[name])) for name in sorted(time_labels)}

    def placed(parameter: _Parameter) -> Slot:
        slot, column = parameter.slot, by_key.get(parameter.key, 0)
        if slot.kind == TIME:
            return structs.replace(slot, focus=column)
        if slot.kind == TEXT and not slot.is_list and _LENDER + slot.name in heads:
            return structs.replace(slot, tag=column, heads=[_LENDER + slot.name])
        return structs.replace(slot, tag=column)

    functions = {tool.name: list(map(placed, _parameters_of(tool).values())) for tool in tools}
    english = NUMBER_WORDS, SPELLING
    return Heads(columns, owners, heads, functions, features, *english, tokens, width), by_key
