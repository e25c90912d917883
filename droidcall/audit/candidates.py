"""The few texts that could be like a given one. No text above the threshold is ever missed.

A text here is a string with a character for each token, and a rarer token has a higher character.
Two filters apply. Similar texts share one of their rarest tokens. And each text has a signature
with a bit for each of its tokens: two texts differ in at least as many tokens as bits.
"""

from array import array
from collections import defaultdict
from functools import partial
from typing import Any, NamedTuple

import numpy as np

_BITS = 128
_ROUNDING = 1e-6


class Sketch(NamedTuple):
    """What the two filters need to know of a text."""

    head: set[str]  # the shorter of two similar texts shares one of these tokens
    tail: set[str]  # the longer one shares one of its head, or of these
    low: int  # the halves of the signature
    high: int
    slack: float  # two similar texts differ in fewer tokens than the sum of these


class Candidates:
    """An index of texts, which are known by their position."""

    def __init__(self, threshold: float) -> None:
        self._threshold = threshold
        self._by_head: defaultdict[str, Any] = defaultdict(partial(array, "q"))
        self._by_tail: defaultdict[str, Any] = defaultdict(partial(array, "q"))
        self._lows, self._highs, self._slacks = array("Q"), array("Q"), array("d")

    def sketch(self, text: str) -> Sketch:
        """Work out a text's rarest tokens and its signature."""
        threshold, rarest = self._threshold, sorted(text, reverse=True)
        slack = (1 - threshold) * len(text) + _ROUNDING
        # The share of a text that may be unshared is 1 - t, or 1 - t / (2 - t) if it is the longer.
        head = set(rarest[: int(slack) + 1])
        tail = set(rarest[: int(2 * slack / (2 - threshold)) + 1]) - head
        high, low = divmod(sum({1 << code % _BITS for code in map(ord, text)}), 2**64)
        return Sketch(head, tail, low, high, slack)

    def add(self, sketch: Sketch) -> None:
        """Index the next text."""
        position = len(self._slacks)
        for token in sketch.head:
            self._by_head[token].append(position)
        for token in sketch.tail:
            self._by_tail[token].append(position)
        self._lows.append(sketch.low)
        self._highs.append(sketch.high)
        self._slacks.append(sketch.slack)

    def find(self, sketch: Sketch) -> list[int]:
        """The positions, in order, of the texts that pass both filters."""
        lists = [self._by_head.get(token, b"") for token in sketch.head | sketch.tail]
        lists += [self._by_tail.get(token, b"") for token in sketch.head]
        positions = np.frombuffer(b"".join(lists), np.int64)
        if not len(positions):
            return []
        lows = np.frombuffer(self._lows, np.uint64).take(positions) ^ np.uint64(sketch.low)
        highs = np.frombuffer(self._highs, np.uint64).take(positions) ^ np.uint64(sketch.high)
        differing = np.bitwise_count(lows) + np.bitwise_count(highs)
        allowed = np.frombuffer(self._slacks).take(positions) + sketch.slack
        return sorted(set(positions[differing < allowed].tolist()))
