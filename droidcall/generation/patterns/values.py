"""Where a slot's values come from: a list of the patterns file, one of ours, or its schema."""

import math
import re
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from typing import Any

from droidcall.core.english import wordings
from droidcall.core.english.parameters import kind_of_parameter, unit_of_length
from droidcall.core.english.wordings import Wording, bare
from droidcall.core.jsontext import Object, try_loads
from droidcall.core.schemas import types_of
from droidcall.core.times import NOT_GIVEN, time_rule, write_clock
from droidcall.generation.patterns import german
from droidcall.generation.patterns.fakes import FAKE_LISTS, Fakes
from droidcall.generation.patterns.sentences import Sentence
from droidcall.reading.yamltext import as_table, as_text, error_at

Source = Callable[[Sentence], Wording]  # draws a value and its words

TIME_LISTS = {"day": "date", "clock": "time", "span": "time", "time": "date-time"}
BUILT_IN = (*FAKE_LISTS, *TIME_LISTS, "duration")
_CLOCK_OR_WAIT = "time or wait"
_LARGEST, _SMALLEST_STEP = 10**15, 1e-6  # beyond these, a float loses digits
# A schema's `pattern` for a code of digits, with its bounds: `^\d{4}$` or `^[0-9]{4,6}$`.
_DIGITS = re.compile(r"\^(?:\\d|\[0-9\])\{(\d\d?)(?:,(\d\d?))?\}\$")


def copied(words: str, sentence: Sentence) -> Wording:
    """Text that is its own value, in the case and the punctuation of its sentence."""
    if sentence.style == "spoken":
        return Wording(words, bare(words))
    if sentence.style == "tidy" and not sentence.text.strip() and "@" not in words:
        words = words[:1].upper() + words[1:]
    return Wording(words, words)


def is_free_text(schema: Object) -> bool:
    """Whether any text is a valid value."""
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return any(isinstance(option, dict) and is_free_text(option) for option in options)
    is_text = "string" in (types_of(schema) or ["string"]) and not time_rule(schema)
    return is_text and not schema.keys() & {"enum", "const", "pattern", "format"}


def takes_numbers(schema: Object) -> bool:
    """Whether a schema names a type of number, perhaps beside others."""
    return bool({"integer", "number"} & set(types_of(schema)))


class Values:
    """Sources of values that need no list in the patterns file."""

    def __init__(self, language: str | None) -> None:
        self._is_english, self._fakes = language == "en", Fakes(language)
        self._draw_time = _TIME_DRAWERS.get(language or "", _draw_time_in_digits)

    def named(self, name: str, schema: Object) -> Source:
        """The source of one of the `BUILT_IN` lists."""
        if name == "span" and self._is_english:
            return lambda sentence: wordings.draw_span(sentence.rng)
        if name in TIME_LISTS:
            return partial(self._draw_time, TIME_LISTS[name])
        if name == "duration":
            return _durations(unit_of_length("duration", schema) or "minutes", schema)
        draw = self._fakes.drawer(name)

        def source(sentence: Sentence) -> Wording:
            words = draw(sentence.rng)
            if name == "phone_number" and sentence.style == "spoken":
                return Wording(words, re.sub(r"[^+\d]", "", words))
            return Wording(words, words) if name == "email" else copied(words, sentence)

        return source

    def of_schema(self, name: str, schema: Object, has_unit: bool) -> Source | None:
        """The values that a schema implies. With `has_unit`, the sentence says "minutes" itself."""
        kinds = types_of(schema)
        options = [schema["const"]] if "const" in schema else schema.get("enum", [])
        if values := [value for value in options if value is not None]:
            return _one_of([Wording(str(value).replace("_", " "), value) for value in values])
        if rule := time_rule(schema):
            # The clock of a day can't be "in ten minutes", but a time of its own can.
            may_be_wait = rule == "time" and name != "clock"
            return partial(self._draw_time, _CLOCK_OR_WAIT if may_be_wait else rule)
        unit = unit_of_length(name, schema) if self._is_english and not has_unit else None
        is_number = takes_numbers(schema)
        # A unit of "" is a length of time in no stated unit, which only a text can hold.
        if (is_number and unit) or (not is_number and "string" in kinds and unit is not None):
            return _durations(unit or "minutes", schema)
        if is_number:
            options = schema.get("anyOf") or schema.get("oneOf") or [{}]
            return self.of_range(*_bounds(schema | next(filter(takes_numbers, options), {})))
        if "boolean" in kinds and self._is_english:
            return _one_of([Wording("on", True), Wording("off", False)])
        if digits := _DIGITS.fullmatch(str(schema.get("pattern"))):
            return _digits(int(digits[1]), int(digits[2] or digits[1]))
        kind = kind_of_parameter(name, schema) if "string" in kinds else None
        return self.named(kind, schema) if kind else None

    def of_range(self, low: float, high: float, step: float) -> Source:
        """Numbers from `low` to `high`."""
        count = int(round((high - low) / step, 6)) + 1

        def source(sentence: Sentence) -> Wording:
            number = round(low + step * sentence.rng.randrange(count), 6)
            if number != int(number):
                return Wording(str(number), number)
            whole = int(number)
            words = wordings.draw_number(whole, sentence.rng) if self._is_english else str(whole)
            return Wording(words, whole)

        return source


def _one_of(choices: list[Wording]) -> Source:
    return lambda sentence: sentence.choose(choices)


def _draw_english_time(rule: str, sentence: Sentence) -> Wording:
    rng, today, is_spoken = sentence.rng, sentence.today, sentence.style == "spoken"
    if rule == _CLOCK_OR_WAIT and rng.random() < 0.1:
        return wordings.draw_wait(rng)
    if rule in ("time", _CLOCK_OR_WAIT):
        return wordings.draw_clock(rng, is_spoken)
    if rule == "date":
        return wordings.draw_day(rng, today, is_spoken)
    if sentence.omits_clock:
        return wordings.draw_day_without_clock(rng, today, is_spoken)
    return wordings.draw_day_and_clock(rng, today, is_spoken)


def _draw_time_in_digits(rule: str, sentence: Sentence) -> Wording:
    rng = sentence.rng
    day = (sentence.today + timedelta(rng.randint(1, 300))).isoformat()
    clock = write_clock(rng.randint(6, 22), rng.randrange(0, 60, 15), False)
    words = {"date": day, "time": clock, _CLOCK_OR_WAIT: clock}.get(rule, f"{day} {clock}")
    return Wording(words, words)


def _draw_german_time(rule: str, sentence: Sentence) -> Wording:
    rng = sentence.rng
    if rule not in ("date", "time") and not sentence.omits_clock and rng.random() < 0.1:
        return german.draw_wait(rng)
    if rule in ("time", _CLOCK_OR_WAIT):
        return german.draw_clock(rng)
    day = german.draw_day(rng, sentence.today)
    if rule == "date":
        return day
    if sentence.omits_clock:
        return day._replace(value=f"{day.value} {NOT_GIVEN}")
    clock = german.draw_clock(rng)
    return day._replace(words=f"{day.words} um {clock.words}", value=f"{day.value} {clock.value}")


_TIME_DRAWERS = {"en": _draw_english_time, "de": _draw_german_time}


def _durations(unit: str, schema: Object) -> Source:
    """Lengths of time as a number of `unit`, in ISO 8601 (`PT1H30M`), or as their own words."""

    def as_number(sentence: Sentence) -> Wording:
        low, high = schema.get("minimum", 0), schema.get("maximum", math.inf)
        for _ in range(200):
            length = wordings.draw_length(sentence.rng, unit)
            if low <= length.value <= high:
                return length
        return Wording(f"{low:g} {unit}", low)

    def in_iso_8601(sentence: Sentence) -> Wording:
        length = wordings.draw_length(sentence.rng, "seconds")
        minutes, seconds = divmod(length.value, 60)
        hours, minutes = divmod(minutes, 60)
        counts = {"H": hours, "M": minutes, "S": seconds}
        parts = [f"{count}{letter}" for letter, count in counts.items() if count]
        return length._replace(value="PT" + "".join(parts))

    def as_words(sentence: Sentence) -> Wording:
        return copied(wordings.draw_length(sentence.rng, "minutes").words, sentence)

    if "string" not in (types_of(schema) or ["string"]):
        return as_number
    return in_iso_8601 if schema.get("format") == "duration" else as_words


def _bounds(schema: Object) -> tuple[float, float, float]:
    """The lowest and the highest number, and the step. Without bounds, those from 1 to 100."""
    low = schema.get("minimum", schema.get("exclusiveMinimum"))
    high = schema.get("maximum", schema.get("exclusiveMaximum"))
    low, high = (bound and max(-_LARGEST, min(bound, _LARGEST)) for bound in (low, high))
    is_narrow = low is not None and high is not None and high - low <= 2
    step = schema.get("multipleOf", 0.1 if is_narrow and "integer" not in types_of(schema) else 1)
    step = max(step, _SMALLEST_STEP)
    if low is None:
        low = step if high is None or high > step else high - 99 * step
    high = low + 99 * step if high is None else high
    first, last = math.ceil(round(low / step, 6)), math.floor(round(high / step, 6))
    if math.isclose(first * step, schema.get("exclusiveMinimum", math.nan)):
        first += 1
    if math.isclose(last * step, schema.get("exclusiveMaximum", math.nan)):
        last -= 1
    return first * step, max(first, last) * step, step


def _digits(fewest: int, most: int) -> Source:
    def source(sentence: Sentence) -> Wording:
        code = "".join(sentence.rng.choices("0123456789", k=sentence.rng.randint(fewest, most)))
        return Wording(" ".join(code) if sentence.style == "spoken" else code, code)

    return source


def range_in(node: Any) -> tuple[float, float, float]:
    """The bounds and the step of `{from: 0, to: 100, step: 5}`."""
    table = as_table(node, ("from", "to", "step", "type"))
    low: Any = try_loads(as_text(table["from"])) if "from" in table else None
    high: Any = try_loads(as_text(table["to"])) if "to" in table else None
    step = try_loads(as_text(table["step"])) if "step" in table else 1
    if not all(type(number) in (int, float) for number in (low, high, step)):
        raise error_at(node, "A range needs the numbers `from` and `to`.")
    return checked_range(low, high, step, node)


def checked_range(low: float, high: float, step: float, node: Any) -> tuple[float, float, float]:
    """The bounds and the step, if numbers can be drawn from them."""
    if low > high:
        raise error_at(node, "The range is empty. Put the lower number first.")
    if max(-low, high, step) > _LARGEST or step < _SMALLEST_STEP:
        limits = f"within ±{_LARGEST:.0e}, and its step at least {_SMALLEST_STEP:f}"
        raise error_at(node, f"The range can't be drawn from. Keep its numbers {limits}.")
    return low, high, step
