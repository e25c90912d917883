"""Find the requests whose ROUGE-L F score is above a threshold, without comparing every pair.

A text is encoded with one character for each token, and a rarer token gets a higher character.
F = 2·LCS / (len a + len b) is then rapidfuzz's normalised Indel similarity of the two strings.

Before that is computed, two filters rule out nearly all pairs, and never a similar one:
- The prefix filter: two similar texts share one of their rarest tokens.
- The signature filter: each token sets one of 128 bits, and two texts differ in at least as many
  tokens as bits.
"""

import re
import sys
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain
from typing import Annotated, NamedTuple

import numpy as np
from rapidfuzz.distance import Indel
from rapidfuzz.process import extract

from droidcall.core.errors import MAX_COMPARED_TOKENS, DroidCallError
from droidcall.core.options import Option
from droidcall.core.reports import progress, warn

THRESHOLD = 0.75
Threshold = Annotated[
    float, Option("Two requests are alike above this ROUGE-L.", lowest=0, highest=1)
]
Tokenizer = Callable[[str], Sequence[Hashable]]

# Thai, Lao, Myanmar, Khmer, kana and Han are written without spaces.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff"
    "\uff66-\uff9f\U00020000-\U0003ffff"
)
# A table for `str.translate`, which lower-cases ASCII and turns its punctuation into spaces.
_ASCII_WORDS = "".join(c.lower() if c.isalnum() or c == "_" else " " for c in map(chr, range(128)))
_TIE = 1e-6  # above the error of rounding, and below the gap between two scores
_BLOCK = 20_000  # texts whose tokens are ranked together
_BITS = 128
_BIT = [1 << place for place in range(_BITS)]
_ROUNDING = 0.01  # above the error of a float32 at the longest text
# An entry of the index holds all that the signature filter needs, so numpy scans it in one pass.
_ENTRY = np.dtype([("low", "u8"), ("high", "u8"), ("slack", "f4"), ("position", "u4")])


class Match(NamedTuple):
    """A similar text: its position among the kept texts, and its ROUGE-L."""

    position: int
    score: float


class _Sketch(NamedTuple):
    """An encoded text, with what the two filters need to know of it."""

    text: str
    head: set[str]  # its rarest tokens; the shorter of two similar texts shares one of these
    tail: set[str]  # the next rarest; the longer of the two shares one of its head or tail
    low: int  # the halves of the signature
    high: int
    slack: float  # two similar texts differ in fewer tokens than their slacks add up to


def _sketch(text: str, threshold: float) -> _Sketch:
    rarest = sorted(text, reverse=True)
    slack = (1 - threshold) * len(text) + _ROUNDING
    # The share of a text that may be unshared is 1 - t, or 1 - t / (2 - t) if it is the longer.
    head = set(rarest[: int(slack) + 1])
    tail = set(rarest[: int(2 * slack / (2 - threshold)) + 1]) - head
    high, low = divmod(sum({_BIT[ord(token) % _BITS] for token in text}), 2**64)
    return _Sketch(text, head, tail, low, high, slack)


class _Index:
    """Encoded texts, which are found by their rare tokens."""

    def __init__(self, threshold: float) -> None:
        self._cutoff = threshold + _TIE
        self._texts: list[str] = []
        self._by_head: defaultdict[str, bytearray] = defaultdict(bytearray)
        self._by_tail: defaultdict[str, bytearray] = defaultdict(bytearray)

    def add(self, sketch: _Sketch) -> None:
        position = len(self._texts)
        entry = np.array((sketch.low, sketch.high, sketch.slack, position), _ENTRY).tobytes()
        for token in sketch.head:
            self._by_head[token] += entry
        for token in sketch.tail:
            self._by_tail[token] += entry
        self._texts.append(sketch.text)

    def _candidates(self, sketch: _Sketch) -> list[int]:
        """The positions, in order, of the texts that pass both filters."""
        postings = [self._by_head.get(token, b"") for token in sketch.head | sketch.tail]
        postings += [self._by_tail.get(token, b"") for token in sketch.head]
        if not any(postings):
            return []
        entries = np.frombuffer(b"".join(postings), _ENTRY)
        differing = np.bitwise_count(entries["low"] ^ np.uint64(sketch.low))
        differing += np.bitwise_count(entries["high"] ^ np.uint64(sketch.high))
        near = differing < entries["slack"] + sketch.slack
        return sorted(set(entries["position"][near].tolist()))

    def similar(self, sketch: _Sketch) -> list[tuple[str, float, int]]:
        """Each similar text with its score and position: the best first, and then the earliest."""
        if self._cutoff > 1 or not (positions := self._candidates(sketch)):
            return []
        choices = {position: self._texts[position] for position in positions}
        scorer = Indel.normalized_similarity
        return extract(sketch.text, choices, scorer=scorer, score_cutoff=self._cutoff, limit=None)

    def best(self, sketch: _Sketch) -> Match | None:
        if not (matches := self.similar(sketch)):
            return None
        _, score, position = matches[0]
        return Match(position, round(score, 4))


@cache
def _token_pattern() -> re.Pattern[str]:
    # Python's \w leaves out combining marks, and would cut Hindi words at each vowel sign.
    marks = "".join(chr(n) for n in range(0x300, 0x1E00) if unicodedata.category(chr(n))[0] == "M")
    # One character of an unspaced script, such as 打, or a run of other letters, such as नमस्ते.
    return re.compile(rf"(?=\w)[{_UNSPACED}]|(?:(?![{_UNSPACED}])[\w{marks}])+")


def words(text: str) -> list[str]:
    """The lower-cased tokens of a text.

    >>> words("Call Zoë, 打电话!")
    ['call', 'zoë', '打', '电', '话']
    """
    if text.isascii():
        return text.translate(_ASCII_WORDS).split()
    return _token_pattern().findall(unicodedata.normalize("NFC", text).lower())


class DisjointSets:
    """Groups of the numbers below `size`, each named by its lowest member."""

    def __init__(self, size: int) -> None:
        self._parents = list(range(size))

    def find(self, member: int) -> int:
        """The lowest member of the same group."""
        parents = self._parents
        while parents[member] != member:
            parents[member] = parents[parents[member]]  # shortens the path for the next search
            member = parents[member]
        return member

    def join(self, first: int, second: int) -> None:
        """Merge the groups of two members."""
        lower, higher = sorted((self.find(first), self.find(second)))
        self._parents[higher] = lower


class Similarity:
    """Finds texts that score above a threshold. A tie is not above it."""

    def __init__(self, threshold: float = THRESHOLD, tokenize: Tokenizer = words) -> None:
        self._threshold = threshold
        self._tokenize = tokenize
        self._characters: dict[Hashable, str] = {}
        self._kept = _Index(threshold)

    def _tokens(self, text: str) -> Sequence[Hashable]:
        tokens = self._tokenize(text)
        if len(tokens) > MAX_COMPARED_TOKENS:  # the time grows with the square of the length
            warn(
                f"a request of {len(tokens):,} words is past the limit of {MAX_COMPARED_TOKENS:,} "
                "for similarity. It counts as similar only to one with just the same words."
            )
            return [tuple(tokens)]
        return tokens or [object()]  # a text without words is like no other

    def _sketches(self, texts: Sequence[str]) -> Iterator[_Sketch]:
        characters, threshold = self._characters, min(self._threshold, 1)
        with progress("Comparing", len(texts)) as bar:
            for start in range(0, len(texts), _BLOCK):
                block = [self._tokens(text) for text in texts[start : start + _BLOCK]]
                # Any order of tokens gives the same matches. The commonest first is the quickest.
                for token, _ in Counter(chain.from_iterable(block)).most_common():
                    if token not in characters:
                        if len(characters) > sys.maxunicode:
                            raise DroidCallError("Over a million distinct words. Use fewer rows.")
                        characters[token] = chr(len(characters))
                for tokens in block:
                    yield _sketch("".join(map(characters.__getitem__, tokens)), threshold)
                    bar.update()

    def add(self, texts: Sequence[str]) -> None:
        """Add texts without filtering them."""
        for sketch in self._sketches(texts):
            self._kept.add(sketch)

    def nearest(self, texts: Sequence[str]) -> list[Match | None]:
        """For each text, the kept one that is most like it."""
        return [self._kept.best(sketch) for sketch in self._sketches(texts)]

    def filter(self, texts: Sequence[str]) -> list[Match | None]:
        """Add each text unless it is like a kept one. Return that Match, or None, for each."""
        matches: list[Match | None] = []
        for sketch in self._sketches(texts):
            matches.append(self._kept.best(sketch))
            if matches[-1] is None:
                self._kept.add(sketch)
        return matches

    def near_duplicates(self, texts: Mapping[int, str]) -> Iterator[tuple[int, int, float]]:
        """For each text that is like an earlier kept one, both their keys and the score.

        No text may have been added before.

        >>> list(Similarity().near_duplicates({4: "a b c d e", 7: "x", 9: "a b c d f"}))
        [(9, 4, 0.8)]
        """
        kept: list[int] = []
        for key, match in zip(texts, self.filter(list(texts.values())), strict=True):
            if match:
                yield key, kept[match.position], match.score
            else:
                kept.append(key)

    def groups(self, texts: Sequence[str]) -> list[int]:
        """For each text, the position of the first that a chain of similar texts links it to."""
        groups, indexed = DisjointSets(len(texts)), _Index(self._threshold)
        positions: list[int] = []  # where each indexed text stands in `texts`
        for position, sketch in enumerate(self._sketches(texts)):
            matches = indexed.similar(sketch)
            for group in {groups.find(positions[index]) for _, _, index in matches}:
                groups.join(position, group)
            # A copy links nothing that its original does not, so it needs no place in the index.
            if not any(score == 1 for _, score, _ in matches):
                indexed.add(sketch)
                positions.append(position)
        return [groups.find(position) for position in range(len(texts))]
