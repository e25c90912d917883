"""ROUGE-L F between requests.

Each token becomes one character. F = 2·LCS / (len a + len b) is then rapidfuzz's normalised Indel
similarity, which it computes for many pairs at once.
"""

import re
import sys
import unicodedata
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from rapidfuzz.distance import Indel
from rapidfuzz.process import cdist

from droidcall.support.errors import DroidCallError
from droidcall.support.progress import progress

THRESHOLD = 0.75
Tokenizer = Callable[[str], Sequence[Hashable]]

# Thai, Lao, Myanmar, Khmer, kana and Han are written without spaces.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff"
    "\uff66-\uff9f\U00020000-\U0003ffff"
)
_TIE = 1e-6  # above float32's error, and below the gap between two scores
_BLOCK = 128


@cache
def _token_pattern() -> re.Pattern[str]:
    # Python's \w leaves out combining marks, and would cut Hindi words at each vowel sign.
    marks = "".join(chr(n) for n in range(0x300, 0x1E00) if unicodedata.category(chr(n))[0] == "M")
    return re.compile(rf"(?=\w)[{_UNSPACED}]|(?:(?![{_UNSPACED}])[\w{marks}])+")


def words(text: str) -> list[str]:
    """The lower-cased tokens of a text.

    >>> words("Call Zoë, 打电话!")
    ['call', 'zoë', '打', '电', '话']
    """
    if text.isascii():
        return re.findall(r"\w+", text.lower())
    return _token_pattern().findall(unicodedata.normalize("NFC", text).lower())


class Match(NamedTuple):
    """A similar text: its position among the kept texts, and its ROUGE-L."""

    position: int
    score: float


class Similarity:
    """Finds texts that score above a threshold. A tie is not above it."""

    def __init__(self, threshold: float = THRESHOLD, tokenize: Tokenizer = words) -> None:
        self.threshold = threshold
        self._tokenize = tokenize
        self._characters: dict[Hashable, str] = {}
        self._kept: list[str] = []

    def _encode(self, text: str) -> str:
        tokens = self._tokenize(text) or [object()]  # a text without words is like no other
        for token in tokens:
            if token not in self._characters:
                if len(self._characters) > sys.maxunicode:
                    raise DroidCallError("Over a million distinct words. Compare fewer rows.")
                self._characters[token] = chr(len(self._characters))
        return "".join([self._characters[token] for token in tokens])

    def _scores(self, queries: list[str], choices: list[str]) -> Any:
        """Each pair's score where it is above the threshold, else 0."""
        return (
            cdist(
                queries,
                choices,
                scorer=Indel.normalized_similarity,
                score_cutoff=min(self.threshold + _TIE, 1.0),
                dtype=np.float32,
                workers=-1 if len(queries) * len(choices) > 10**6 else 1,
            )
            if self.threshold < 1
            else np.zeros((len(queries), len(choices)))
        )

    def _blocks(self, texts: Sequence[str]) -> Iterator[list[str]]:
        with progress("Comparing", len(texts)) as bar:
            for start in range(0, len(texts), _BLOCK):
                yield [self._encode(text) for text in texts[start : start + _BLOCK]]
                bar.update(min(_BLOCK, len(texts) - start))

    def add(self, texts: Sequence[str]) -> None:
        """Add texts without filtering them."""
        self._kept += map(self._encode, texts)

    def nearest(self, texts: Sequence[str]) -> list[Match | None]:
        """For each text, the kept one that is most like it."""
        return [_best(row) for b in self._blocks(texts) for row in self._scores(b, self._kept)]

    def filter(self, texts: Sequence[str]) -> list[Match | None]:
        """Add each text unless it is like a kept one. Return that Match, or None, for each."""
        matches: list[Match | None] = []
        for block in self._blocks(texts):
            before = len(self._kept)
            earlier, within = self._scores(block, self._kept), self._scores(block, block)
            fresh: list[int] = []
            for index, text in enumerate(block):
                match = _best(earlier[index]) or _best(within[index, fresh], before)
                if match is None:
                    fresh.append(index)
                    self._kept.append(text)
                matches.append(match)
        return matches

    def groups(self, texts: Sequence[str]) -> list[int]:
        """A group number for each text. A chain of similar texts shares one number."""
        labels = np.arange(len(texts))
        seen: list[str] = []
        for block in self._blocks(texts):
            start = len(seen)
            seen += block
            for index, row in enumerate(self._scores(block, seen), start):
                linked = labels[np.append(np.flatnonzero(row), index)]
                if linked.min() != linked.max():
                    labels[np.isin(labels, np.unique(linked))] = linked.min()
        return list(map(int, labels))


def _best(scores: Any, offset: int = 0) -> Match | None:
    if not len(scores):
        return None
    position = int(scores.argmax())
    return Match(offset + position, round(float(scores[position]), 4)) if scores[position] else None
