"""From an encoder's vectors to calls. The Kotlin client does the same, step for step."""

import re
from collections.abc import Iterator, Sequence
from itertools import product
from math import exp
from typing import Any, NamedTuple

import numpy as np

from droidcall.core.conversation import Call
from droidcall.core.times import NOT_GIVEN
from droidcall.models.tagger.heads import (
    CHOICE,
    FIRST,
    JOINTS,
    NEXT,
    NUMBER,
    RESUMED,
    SPELLED,
    TAGS,
    TEXT,
    TIME,
    Floats,
    Heads,
    Slot,
    Weights,
)
from droidcall.models.tagger.words import Word, features_of, number_in, spelled

_BLANK = re.compile(r"\{(\w+)\}")  # in a time's label, as in "next {weekday}"
_ISO_DATE = re.compile(r"(?<![0-9])[0-9]{4}-[0-9]{2}-[0-9]{2}(?![0-9])")
_BEAM = 12  # how many labellings of the words are carried on


class _Span(NamedTuple):
    call: int
    slot: Slot
    first: int
    last: int
    opening: int  # the tag of its first word


class _Labelling(NamedTuple):
    """The values among the words so far."""

    log_probability: float
    spans: tuple[_Span, ...]


def log_softmax(scores: Floats) -> Floats:
    """The log probabilities along the last axis."""
    shifted = scores - scores.max(-1, keepdims=True)
    logarithms: Floats = shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))
    return logarithms


def outputs_of(words: Sequence[Word], vectors: Floats, heads: Heads, weights: Weights) -> Floats:
    """A row of outputs for each word."""
    outputs: Floats = vectors @ weights.matrix.T + weights.bias
    rows = {feature: row for row, feature in enumerate(heads.features)}
    for place, features in enumerate(features_of(words)):
        for feature in filter(rows.__contains__, features):
            outputs[place] += weights.features[rows[feature]]
    return outputs


class Decoder:
    """Reads the calls of one dialogue. The probabilities of its choices multiply."""

    def __init__(
        self, turns: Sequence[str], words: Sequence[Word], outputs: Floats, heads: Heads
    ) -> None:
        self._turns, self._words, self._outputs, self._heads = turns, words, outputs, heads
        self._log_probability = 0.0

    @property
    def confidence(self) -> float:
        """The probability of the calls, once they are read."""
        return exp(self._log_probability)

    def calls(self) -> list[Call]:
        """The calls in order, with "?" for each required value that was not given."""
        count = self._choose("count", np.zeros(len(self._words), np.float32))
        owners = log_softmax(self._outputs[:, self._heads.owners :][:, :count])
        of_count = self._log_probability
        names = [self._choose("function", owners[:, call]) for call in range(count)]
        function_confidence = exp(self._log_probability - of_count)
        slots = [self._heads.functions[name] if name else [] for name in names]
        spans = self._spans(slots, owners)
        texts = self._texts(spans)
        calls = []
        for call, name in enumerate(names):
            arguments = {}
            for slot in slots[call]:
                own = texts.get((call, slot.name), [])
                if slot.kind == TEXT and slot.heads and count > 1 and not own:
                    lender = self._choose(slot.heads[0], owners[:, call])
                    lent = [texts.get((other, lender)) for other in range(count) if other != call]
                    own = next(filter(None, lent), [])
                if values := list(self._values(slot, own, owners[:, call])):
                    arguments[slot.name] = values if slot.is_list else values[0]
                elif slot.is_required:
                    arguments[slot.name] = NOT_GIVEN
            if name:
                calls.append(Call(name, arguments))
        calls = without_repeats(calls)
        # A question does no harm. Doubt about a value is left to the app, which has the confidence.
        is_doubtful = function_confidence < self._heads.least_confidence
        return [] if is_doubtful and not any(map(self._asks, calls)) else calls

    def _asks(self, call: Call) -> bool:
        """Whether it lacks a value, or a time's clock. A copied text that ends in "?" is no gap."""
        slots = self._heads.functions[call.name]
        times = [call.arguments.get(slot.name, "") for slot in slots if slot.kind == TIME]
        lacks_clock = any(time.endswith(NOT_GIVEN) for time in times)
        return lacks_clock or NOT_GIVEN in call.arguments.values()

    def _votes(self, name: str, bias: Floats) -> Floats:
        """The log probability of each of a head's labels. `bias` adds to the words' attention."""
        head = self._heads.heads[name]
        attention = bias if head.attention is None else bias + self._outputs[:, head.attention]
        votes = self._outputs[:, head.start : head.start + len(head.labels)]
        return log_softmax(np.exp(log_softmax(attention)) @ votes)

    def _choose(self, name: str, bias: Floats) -> Any:
        votes = self._votes(name, bias)
        self._log_probability += float(votes.max())
        return self._heads.heads[name].labels[int(votes.argmax())]

    def _spans(self, slots: list[list[Slot]], owners: Floats) -> tuple[_Span, ...]:
        """The likeliest values that a beam search finds. Only a list's slot may have several."""
        wanting = [(call, slot) for call, own in enumerate(slots) for slot in own if slot.tag]
        columns = sorted({0, *(slot.tag + rest for _, slot in wanting for rest in range(TAGS))})
        beam = [_Labelling(0.0, ())]
        for place, row in enumerate(log_softmax(self._outputs[:, columns]).tolist()):
            tags, owner = dict(zip(columns, row, strict=True)), owners[place].tolist()
            longer = []
            for so_far, spans in beam:
                longer.append(_Labelling(so_far + tags[0], spans))
                for call, slot, tag in self._tags_allowed(place, spans, wanting):
                    score = so_far + tags[slot.tag + tag] + owner[call]
                    if tag == NEXT:
                        new_spans = (*spans[:-1], spans[-1]._replace(last=place))
                    else:
                        new_spans = (*spans, _Span(call, slot, place, place, tag))
                    longer.append(_Labelling(score, new_spans))
            beam = sorted(longer, key=lambda labelling: -labelling.log_probability)[:_BEAM]
        self._log_probability += beam[0].log_probability
        return beam[0].spans

    def _tags_allowed(
        self, place: int, spans: tuple[_Span, ...], wanting: list[tuple[int, Slot]]
    ) -> Iterator[tuple[int, Slot, int]]:
        """Each call, slot and tag that a word may have after these spans."""
        word = self._words[place]
        if not word.text:
            return
        if spans and self._words[(span := spans[-1]).last].turn == word.turn:
            if span.last == place - 1:
                yield span.call, span.slot, NEXT
            elif span.slot.kind == TEXT:
                yield from ((span.call, span.slot, tag) for tag in range(RESUMED, TAGS))
        filled = {(span.call, span.slot.tag) for span in spans if not span.slot.is_list}
        for call, slot in wanting:
            if (call, slot.tag) not in filled:
                yield call, slot, FIRST
                if slot.kind == TEXT:
                    yield call, slot, SPELLED

    def _texts(self, spans: Sequence[_Span]) -> dict[tuple[int, str], list[str]]:
        """The copied texts, by their call and parameter."""
        texts: dict[tuple[int, str], list[str]] = {}
        for span in spans:
            words = self._words[span.first : span.last + 1]
            text = self._turns[words[0].turn][words[0].start : words[-1].end]
            own = texts.setdefault((span.call, span.slot.name), [])
            if span.opening == SPELLED:
                text = spelled(words, self._heads.spelling, self._heads.number_words)
            elif span.opening >= RESUMED:
                text = own.pop() + JOINTS[span.opening - RESUMED] + text
            own.append(text)
        return texts

    def _values(self, slot: Slot, texts: list[str], owner: Floats) -> Iterator[Any]:
        if slot.kind == CHOICE:
            labels = [self._choose(name, owner) for name in slot.heads]
            yield from (label for label in labels if label is not None)
        if slot.kind == TIME and (time := self._time(slot, owner + self._outputs[:, slot.focus])):
            yield time
        for text in texts:
            if slot.kind != NUMBER:
                yield text
            elif (number := number_in(text, self._heads.number_words)) is not None:
                number = round(number * self._choose(slot.heads[0], owner), 6)
                if number.is_integer() or not slot.is_integer:
                    yield int(number) if number.is_integer() else number

    def _time(self, slot: Slot, bias: Floats) -> str | None:
        """The likeliest pair of a day and a clock that the slot allows, with its blanks filled."""
        heads = self._heads.heads
        days = zip(self._votes("day", bias).tolist(), heads["day"].labels, strict=True)
        clocks = zip(self._votes("clock", bias).tolist(), heads["clock"].labels, strict=True)
        pairs = [
            (a + b, f"{day} {clock}".strip()) for (a, day), (b, clock) in product(days, clocks)
        ]

        def likeliest(blank: re.Match[str]) -> str:
            return str(heads[blank[1]].labels[int(self._votes(blank[1], bias).argmax())])

        for score, form in sorted(pairs, key=lambda pair: -pair[0]):
            if form and not re.fullmatch(slot.pattern, _BLANK.sub(likeliest, form)):
                continue
            self._log_probability += score
            # A date in this form is the same in every language, and is surer copied than voted on.
            written = _ISO_DATE.findall(" ".join(self._turns))
            if len(set(written)) == 1:
                form = form.replace("{year}-{month}-{date}", written[0])
            return _BLANK.sub(lambda blank: self._choose(blank[1], bias), form)
        return None


def without_repeats(calls: Sequence[Call]) -> list[Call]:
    """The calls without one that only repeats a part of another, as a wordy request may seem to.

    >>> without_repeats([Call("dim", {}), Call("dim", {"room": "den"})])[0].arguments
    {'room': 'den'}
    """

    def covers(whole: Call, part: Call) -> bool:
        return whole.name == part.name and all(
            value in (NOT_GIVEN, whole.arguments.get(name))
            for name, value in part.arguments.items()
        )

    kept: list[Call] = []
    for call in calls:
        if not any(covers(earlier, call) for earlier in kept):
            kept = [earlier for earlier in kept if not covers(call, earlier)] + [call]
    return kept
