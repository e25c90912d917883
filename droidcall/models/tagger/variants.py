"""Each pass sees the rows a little changed, so that a tagger learns less of them by heart."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from random import Random

from droidcall.models.tagger.examples import Example, Span
from droidcall.models.tagger.heads import FIRST, TEXT
from droidcall.models.tagger.words import Word

_SWAPPED = 0.3  # the share of texts that another row's takes the place of
_LENGTHENED = 0.15  # the share of those that get a second text added, so that lengths vary
_LOWERED = 0.2  # the share of rows that lose their capitals, as speech does
_SWAPPED_LATER = 0.6  # the share that is swapped of the texts in a later turn
_ANY_WORDS = 0.3  # the share of those that become any words of the rows
_PRECEDED = 0.2  # the share of single turns that get an unrelated turn before them


class Variants:
    """Changes examples with the words of the others."""

    def __init__(self, examples: Sequence[Example]) -> None:
        self._texts = defaultdict(list)
        for example in examples:
            for start, end, _, tag, _ in _whole_texts(example):
                first, *rest = example.words[start:end]
                self._texts[tag].append([first._replace(is_joined=False), *rest])
        self._words = sorted({word.text for example in examples for word in example.words})
        self._words = [word for word in self._words if len(word) > 3 and word.islower()] or ["word"]
        # Rows without any dialogue would only spend time on this.
        has_dialogues = any(example.words[-1].turn for example in examples)
        calling = [example for example in examples if has_dialogues and any(example.functions)]
        single = [example for example in calling if not example.words[-1].turn]
        self._earlier = [single, [example for example in single if example.asks] or single]

    def of(self, example: Example, rng: Random) -> Example:
        """The example with the same reply, but perhaps other values, case or earlier words."""
        example = self._with_other_texts(example, rng)
        if self._earlier[0] and rng.random() < _PRECEDED:
            example = _after(rng.choice(rng.choice(self._earlier)), example)
        if rng.random() < _LOWERED:
            words = [word._replace(text=word.text.lower()) for word in example.words]
            example = replace(example, words=words)
        return example

    def _with_other_texts(self, example: Example, rng: Random) -> Example:
        """So a value is found by the words around it."""
        words: list[Word] = []
        spans, copied_up_to, whole_texts = [], 0, _whole_texts(example)
        for span in sorted(example.spans):
            words += example.words[copied_up_to : span.start]
            value = example.words[span.start : span.end]
            share = _SWAPPED_LATER if value[0].turn else _SWAPPED
            if span in whole_texts and rng.random() < share:
                other = rng.choice(self._texts[span.tag])
                if value[0].turn and rng.random() < _ANY_WORDS:
                    texts = rng.choices(self._words, k=rng.choice((1, 1, 2)))
                    other = [Word(text, 0, 0, 0) for text in texts]
                if rng.random() < _LENGTHENED:
                    other = other + rng.choice(self._texts[span.tag])
                first = other[0]._replace(is_joined=value[0].is_joined)
                value = [word._replace(turn=value[0].turn) for word in (first, *other[1:])]
            spans.append(span._replace(start=len(words), end=len(words) + len(value)))
            words += value
            copied_up_to = span.end
        return replace(example, words=words + example.words[copied_up_to:], spans=spans)


def _whole_texts(example: Example) -> list[Span]:
    """The spans that are each a whole text, just as it is said."""
    others = {span.tag for span in example.spans if span.opening != FIRST}
    return [span for span in example.spans if span.tag.startswith(TEXT) and span.tag not in others]


def _after(earlier: Example, example: Example) -> Example:
    """The example as a second turn, unless the first is about the same function."""
    is_request = example.functions and not example.words[-1].turn
    if not is_request or set(earlier.functions) & set(example.functions):
        return example
    shift = len(earlier.words) + 1
    words = [word._replace(turn=1) for word in (Word("", 0, 0, 0), *example.words)]
    spans = [
        span._replace(start=span.start + shift, end=span.end + shift) for span in example.spans
    ]
    return replace(example, words=earlier.words + words, spans=spans)
