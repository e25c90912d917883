"""Which pattern a row gets, so that each function and each sentence has its turn."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from random import Random

from droidcall.generation.patterns.book import Book, Pattern

# A function with sixteen times as many sentences gets twice as many rows.
_EVENNESS = 0.75


class Pool:
    """Patterns, to draw by their weights once each of them has been drawn."""

    def __init__(self, patterns: Sequence[Pattern], rng: Random) -> None:
        self.patterns, self._rng = patterns, rng
        sentences = Counter(pattern.function for pattern in patterns)
        weights = [
            pattern.weight / sentences[pattern.function] ** _EVENNESS for pattern in patterns
        ]
        self._weights = list(accumulate(weights))
        # The first sentence of every function comes before the second of any.
        ranked: list[tuple[int, Pattern]] = []
        ranks: Counter[str] = Counter()
        for pattern in rng.sample(patterns, len(patterns)):
            ranked.append((ranks[pattern.function], pattern))
            ranks[pattern.function] += 1
        self._unseen = [pattern for _, pattern in sorted(ranked, key=lambda entry: -entry[0])]

    def draw(self) -> Pattern:
        """The next row's pattern."""
        if self._unseen:
            return self._unseen.pop()
        return self._rng.choices(self.patterns, cum_weights=self._weights)[0]


def declined_patterns(book: Book) -> list[Pattern]:
    """Half of the draws are the file's own, unless it has so few that they would only repeat."""
    own = [replace(pattern, weight=1 / max(len(book.declined), 10)) for pattern in book.declined]
    shipped = [replace(pattern, weight=1 / len(book.unserved)) for pattern in book.unserved]
    return own + shipped


def partners(patterns: list[Pattern], size: int) -> dict[str, list[Pattern]]:
    """The few patterns that may share a row with each one.

    `split` keeps patterns that share a row on one side. If any two could, it could hold none out.
    """
    groups = [patterns[start : start + size] for start in range(0, len(patterns), size)]
    return {pattern.id: group for group in groups for pattern in group}
