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
    """Patterns that are searched for in one pass. Of two that start alike, the first is taken."""

    def __init__(self, *patterns: str, start: str = r"\b(?=\w)") -> None:
        self._patterns = patterns
        unnamed = (re.sub(r"\(\?P<\w+>", "(?:", pattern) for pattern in patterns)
        self._any = f"{start}(?:{'|'.join(f'({each})' for each in unnamed)})"

    def find(self, text: str, start: int = 0) -> Iterator[Found]:
        """Each match in a text."""
        for match in _compiled(self._any).finditer(text, start):
            form = _compiled(self._patterns[(match.lastindex or 1) - 1])
            yield Found(form.match(text, match.start()) or match)
