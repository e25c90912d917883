"""The few texts that could be like a given one. No text above the threshold is ever missed.

A text here is a string with a character for each token, and a rarer token has a higher character.
Two filters apply. Similar texts share one of their rarest tokens. And each text has a signature
with a bit for each of its tokens: two texts differ in at least as many tokens as bits.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

_BITS = 128
_BIT = [1 << place for place in range(_BITS)]
_ROUNDING = 0.01  # above the error of a float32 at the longest text
# Each token's list holds all that the second filter needs, so that it is read straight through.
_ENTRY = np.dtype([("low", "u8"), ("high", "u8"), ("slack", "f4"), ("position", "u4")])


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
        self._by_head: defaultdict[str, bytearray] = defaultdict(bytearray)
        self._by_tail: defaultdict[str, bytearray] = defaultdict(bytearray)
        self._size = 0

    def sketch(self, text: str) -> Sketch:
        """Work out a text's rarest tokens and its signature."""
        threshold, rarest = self._threshold, sorted(text, reverse=True)
        slack = (1 - threshold) * len(text) + _ROUNDING
        # The share of a text that may be unshared is 1 - t, or 1 - t / (2 - t) if it is the longer.
        head = set(rarest[: int(slack) + 1])
        tail = set(rarest[: int(2 * slack / (2 - threshold)) + 1]) - head
        high, low = divmod(sum({_BIT[ord(token) % _BITS] for token in text}), 2**64)
        return Sketch(head, tail, low, high, slack)

    def add(self, sketch: Sketch) -> None:
        """Index the next text."""
        entry = np.array((sketch.low, sketch.high, sketch.slack, self._size), _ENTRY).tobytes()
        for token in sketch.head:
            self._by_head[token] += entry
        for token in sketch.tail:
            self._by_tail[token] += entry
        self._size += 1

    def find(self, sketch: Sketch) -> list[int]:
        """The positions, in order, of the texts that pass both filters."""
        lists = [self._by_head.get(token, b"") for token in sketch.head | sketch.tail]
        lists += [self._by_tail.get(token, b"") for token in sketch.head]
        if not any(lists):
            return []
        entries = np.frombuffer(b"".join(lists), _ENTRY)
        differing = np.bitwise_count(entries["low"] ^ np.uint64(sketch.low))
        differing += np.bitwise_count(entries["high"] ^ np.uint64(sketch.high))
        near = differing < entries["slack"] + sketch.slack
        return sorted(set(entries["position"][near].tolist()))
