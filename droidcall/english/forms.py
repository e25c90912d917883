"""Several ways of writing one thing, whose patterns give their groups the same names."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache

_compiled = cache(re.compile)


class Found(defaultdict[str, str]):
    """The groups of a match, where one that took no part is "". `words` is all that matched."""

    def __init__(self, match: re.Match[str]) -> None:
        super().__init__(str, match.groupdict(""))
        self.words, self.start, self.end = match[0], match.start(), match.end()


class Forms:
    """Patterns that are searched for in one pass. Of two that start alike, the first is taken.

    A `cue` is quicker to search for. Each match has one, at most `reach` characters from its start.
    """

    def __init__(
        self, *patterns: str, start: str = r"\b(?=\w)", cue: str = "", reach: int = 0
    ) -> None:
        self._patterns, self._cue, self._reach = patterns, cue, reach
        unnamed = (re.sub(r"\(\?P<\w+>", "(?:", pattern) for pattern in patterns)
        self._any = f"{start}(?:{'|'.join(f'({each})' for each in unnamed)})"

    def find(self, text: str, start: int = 0) -> Iterator[Found]:
        """Each match in a text."""
        find_cue, find_any = _compiled(self._cue).search, _compiled(self._any).search
        while cue := find_cue(text, start):
            if not (match := find_any(text, max(start, cue.start() - self._reach))):
                return
            start = match.end()
            form = _compiled(self._patterns[(match.lastindex or 1) - 1])
            yield Found(form.match(text, match.start()) or match)
