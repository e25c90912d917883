"""ROUGE-L F between requests.

Each token becomes one character. F = 2·LCS / (len a + len b) is then rapidfuzz's normalised Indel
similarity. Few pairs need it: each text has a signature with a bit for each of its tokens, and two
texts differ in at least as many tokens as bits.
"""

import re
import sys
import unicodedata
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from rapidfuzz.distance import Indel
from rapidfuzz.process import cdist, cpdist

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
_BITS = 128
_MANY_PAIRS = 10**5  # below this, the signatures save nothing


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


class _Texts:
    """Encoded texts, with their signatures as the rows of a matrix."""

    def __init__(self, texts: Iterable[str] = ()) -> None:
        self.texts = list(texts)
        self._matrix = np.zeros((0, _BITS + 1), np.float32)
        self._signed = 0

    def signatures(self, slack: float) -> Any:
        """A text's bits, and then how many of them may differ less how many it has."""
        if len(self._matrix) < len(self.texts):
            room = np.zeros((2 * len(self.texts) - len(self._matrix), _BITS + 1), np.float32)
            self._matrix = np.concatenate([self._matrix, room])
        for position in range(self._signed, len(self.texts)):
            text, row = self.texts[position], self._matrix[position]
            bits = list({ord(token) % _BITS for token in text})
            row[bits], row[_BITS] = 1, slack * len(text) - len(bits)
        self._signed = len(self.texts)
        return self._matrix[: self._signed]


class Similarity:
    """Finds texts that score above a threshold. A tie is not above it."""

    def __init__(self, threshold: float = THRESHOLD, tokenize: Tokenizer = words) -> None:
        self.threshold = threshold
        self._tokenize = tokenize
        self._characters: dict[Hashable, str] = {}
        self._kept = _Texts()

    def _encode(self, text: str) -> str:
        tokens = self._tokenize(text) or [object()]  # a text without words is like no other
        for token in tokens:
            if token not in self._characters:
                if len(self._characters) > sys.maxunicode:
                    raise DroidCallError("Over a million distinct words. Compare fewer rows.")
                self._characters[token] = chr(len(self._characters))
        return "".join([self._characters[token] for token in tokens])

    def _scores(self, queries: list[str], among: _Texts) -> Any:
        """Each pair's score where it is above the threshold, else 0."""
        choices, shape = among.texts, (len(queries), len(among.texts))
        if self.threshold >= 1:
            return np.zeros(shape)
        how: dict[str, Any] = {
            "scorer": Indel.normalized_similarity,
            "score_cutoff": min(self.threshold + _TIE, 1.0),
            "dtype": np.float32,
        }
        if shape[0] * shape[1] >= _MANY_PAIRS:
            rows, columns = self._candidates(queries, among)
            if 20 * len(rows) < shape[0] * shape[1]:  # one by one, a pair costs more
                scores = np.zeros(shape, np.float32)
                pairs = [queries[row] for row in rows], [choices[column] for column in columns]
                scores[rows, columns] = cpdist(*pairs, **how) if len(rows) else 0
                return scores
        return cdist(queries, choices, workers=-1 if shape[0] * shape[1] > 10**6 else 1, **how)

    def _candidates(self, queries: list[str], among: _Texts) -> Any:
        """The pairs whose differing bits are fewer than the tokens in which they may differ."""
        slack = 1 - self.threshold
        ours = _Texts(queries).signatures(slack)
        weights = 2 * ours
        weights[:, _BITS] = 1
        margins = weights @ among.signatures(slack).T
        is_near = margins > -0.05 - ours[:, _BITS:]  # with room for float32's rounding
        return np.divmod(np.flatnonzero(is_near), len(among.texts))

    def _blocks(self, texts: Sequence[str]) -> Iterator[list[str]]:
        with progress("Comparing", len(texts)) as bar:
            for start in range(0, len(texts), _BLOCK):
                yield [self._encode(text) for text in texts[start : start + _BLOCK]]
                bar.update(min(_BLOCK, len(texts) - start))

    def add(self, texts: Sequence[str]) -> None:
        """Add texts without filtering them."""
        self._kept.texts += map(self._encode, texts)

    def nearest(self, texts: Sequence[str]) -> list[Match | None]:
        """For each text, the kept one that is most like it."""
        return [_best(row) for b in self._blocks(texts) for row in self._scores(b, self._kept)]

    def filter(self, texts: Sequence[str]) -> list[Match | None]:
        """Add each text unless it is like a kept one. Return that Match, or None, for each."""
        matches: list[Match | None] = []
        for block in self._blocks(texts):
            before = len(self._kept.texts)
            earlier, within = self._scores(block, self._kept), self._scores(block, _Texts(block))
            fresh: list[int] = []
            for index, text in enumerate(block):
                match = _best(earlier[index]) or _best(within[index, fresh], before)
                if match is None:
                    fresh.append(index)
                    self._kept.texts.append(text)
                matches.append(match)
        return matches

    def groups(self, texts: Sequence[str]) -> list[int]:
        """A group number for each text. A chain of similar texts shares one number."""
        labels = np.arange(len(texts))
        seen = _Texts()
        for block in self._blocks(texts):
            start = len(seen.texts)
            seen.texts += block
            for index, row in enumerate(self._scores(block, seen), start):
                linked = labels[np.append(np.flatnonzero(row > 0), index)]
                if linked.min() != linked.max():
                    labels[np.isin(labels, np.unique(linked))] = linked.min()
        return list(map(int, labels))


def _best(scores: Any, offset: int = 0) -> Match | None:
    if not len(scores):
        return None
    position = int(scores.argmax())
    return Match(offset + position, round(float(scores[position]), 4)) if scores[position] else None
