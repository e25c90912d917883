"""Where in the user's words a labelled value stands."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from droidcall.models.tagger.heads import FIRST, JOINTS, RESUMED, SPELLED
from droidcall.models.tagger.words import NUMBER_WORDS, SPELLING, Word, number_in, spelled, words_in

# What a said number may be multiplied by: "2 minutes" is 120 seconds.
FACTORS = (1, 60, 3600, 1000, 0.01)
_LONGEST_NUMBER, _LONGEST_SPELLED = 8, 24  # words
_MOST_PIECES = 3
_WIDEST_GAP = 6  # words between two pieces; with more, the label was composed and not copied
_JOINT = re.compile("|".join(sorted(JOINTS, key=len, reverse=True)))


class Piece(NamedTuple):
    """The words from `start` up to `end`, and the tag of the first."""

    start: int
    end: int
    opening: int = FIRST


class Finder:
    """Gives each value words of its own. A later turn counts most, as it corrects an earlier."""

    def __init__(self, turns: Sequence[str], words: Sequence[Word]) -> None:
        self._turns, self._words = turns, words
        self._lowered = [word.text.lower() for word in words]
        self._taken = {place for place, word in enumerate(words) if not word.text}

    def text(self, value: str) -> list[Piece]:
        """The fewest pieces that give a text, in any case. Empty if there are none."""

        def rank(pieces: list[Piece]) -> tuple[int, bool, int, int]:
            start, end = pieces[0].start, pieces[-1].end
            return self._words[start].turn, self._said(start, end) == value, start - end, -start

        value, starts = value.strip(), range(len(self._words))
        copied = (self._ways(value, count, starts) for count in range(1, _MOST_PIECES + 1))
        for ways in chain(copied, [self._spelled_ways(value)]):
            if pieces := max(ways, key=rank, default=None):
                self._taken.update(range(pieces[0].start, pieces[-1].end))
                return pieces
        return []

    def number(self, value: float) -> tuple[int, int, float] | None:
        """Where a number starts and ends, and by what it is to be multiplied to give the value."""
        places = []
        for start, end in self._free_stretches(_LONGEST_NUMBER):
            said = self._said(start, end)
            if (number := number_in(said, NUMBER_WORDS)) is None:
                continue
            if factors := [factor for factor in FACTORS if round(number * factor, 6) == value]:
                # "A" is the number only where nothing else is, and then the last one, as in
                # "a timer for a minute".
                is_article = said.lower() in ("a", "an")
                turn, order = self._words[start].turn, start if is_article else -start
                rank = (turn, not is_article, factors[0] == 1, end - start, order)
                places.append((rank, (start, end, factors[0])))
        if not places:
            return None
        _, (start, end, factor) = max(places)
        self._taken.update(range(start, end))
        return start, end, factor

    def _said(self, start: int, end: int) -> str:
        first, last = self._words[start], self._words[end - 1]
        return self._turns[first.turn][first.start : last.end]

    def _ways(self, text: str, count: int, starts: range) -> Iterator[list[Piece]]:
        """Each way to make a text of this many pieces, of which the first begins at a start."""
        if count == 1:
            yield from ([piece] for piece in self._runs(text, starts))
            return
        for joint in _JOINT.finditer(text):
            runs = list(self._runs(text[: joint.start()], starts))
            if not runs:  # so no longer beginning is there either
                return
            for run in runs:
                after_a_gap = range(run.end + 1, run.end + _WIDEST_GAP + 1)
                for second, *rest in self._ways(text[joint.end() :], count - 1, after_a_gap):
                    if self._taken.isdisjoint(range(run.end, second.start)):
                        opening = RESUMED + JOINTS.index(joint[0])
                        yield [run, second._replace(opening=opening), *rest]

    def _runs(self, text: str, starts: range) -> Iterator[Piece]:
        wanted = [word.text.lower() for word in words_in([text])]
        for start in starts if wanted else ():
            end = start + len(wanted)
            if self._lowered[start:end] != wanted or not self._taken.isdisjoint(range(start, end)):
                continue
            if self._said(start, end).lower() == text.lower():
                yield Piece(start, end)

    def _spelled_ways(self, text: str) -> Iterator[list[Piece]]:
        for start, end in self._free_stretches(_LONGEST_SPELLED):
            if spelled(self._words[start:end], SPELLING, NUMBER_WORDS).lower() == text.lower():
                yield [Piece(start, end, SPELLED)]

    def _free_stretches(self, longest: int) -> Iterator[tuple[int, int]]:
        """The start and the end of each run of words that no value has taken."""
        for start in range(len(self._words)):
            for last in range(start, min(start + longest, len(self._words))):
                if last in self._taken:
                    break
                yield start, last + 1
