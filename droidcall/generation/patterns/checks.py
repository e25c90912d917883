"""What a drawn row must pass before it is written."""

import re
from collections.abc import Iterator, Sequence
from datetime import date, datetime
from random import Random
from typing import Any

from msgspec import structs

from droidcall.audit.doubts import find_doubts
from droidcall.core import drafts
from droidcall.core.conversation import Conversation, Turn
from droidcall.core.english.numbers import in_digits, numbers_in
from droidcall.core.english.said import names_a_time
from droidcall.core.english.wordings import bare
from droidcall.core.errors import clip
from droidcall.generation.patterns.book import Book, Pattern
from droidcall.generation.patterns.requests import Request
from droidcall.generation.patterns.sentences import OWN, Sentence, WrongDraw, tidied
from droidcall.generation.patterns.slots import leaves
from droidcall.generation.patterns.timing import check_span
from droidcall.reading.yamltext import error_at
from droidcall.validators.checks import check_calls, check_draft

_PROBES = 16  # draws of each pattern, to find sentences that two patterns share
_MOST_REMEMBERED = 500_000
_WORDS_FOR_A_VALUE = re.compile(r"(?i)@|\b(?:noon|midday|midnight)\b")
_UNITS = {"m": "minutes", "d": "days"}


def check_row(
    turns: list[Turn], requests: Sequence[Request], tools: drafts.Tools, now: datetime
) -> None:
    """Raise WrongDraw if `validate` would find an error in these turns, or `audit` a doubt."""
    row = Conversation(tools=list(tools.values()), turns=turns, now=now.isoformat())
    for turn in turns[1::2]:
        problems = check_calls(row, turn.calls) if turn.calls else check_draft(row, turn.as_said)
        for problem in problems:
            if problem.severity == "error":
                raise WrongDraw(f"It makes an invalid call: {problem.message}")
        if not turn.calls:  # what a question keeps must be right too
            turn.calls = drafts.resolved(drafts.without_gaps(turn.as_said, tools), tools, now)
        for call, request in zip(turn.as_said or turn.calls, requests, strict=True):
            check_span(call, request.pattern, now)
    doubt = next(find_doubts(row), None)
    # The file may define words: "the office" is a number, and "cosy" is 22 degrees.
    if doubt and (defined := [words for request in requests for words in _defined_values(request)]):
        glossed = Turn("user", f"{turns[0].text} ({', '.join(defined)})")
        doubt = next(find_doubts(structs.replace(row, turns=[glossed, *turns[1:]])), None)
    if doubt:
        raise WrongDraw(f"`audit` doubts {clip(turns[0].text)}: {doubt.message}")


def _defined_values(request: Request) -> Iterator[str]:
    """The values that the file gives to words which say no such value themselves."""
    stated: list[tuple[str, Any]] = [(request.sentence.words_of(OWN), request.pattern.fixed)]
    stated += [(part.words, part.value) for _, part in request.sentence.parts if part.is_stated]
    for words, value in stated:
        if numbers_in(words) or _WORDS_FOR_A_VALUE.search(words):
            continue
        for text in map(str, leaves(value)):
            if names_a_time(in_digits(words)):  # "tomorrow morning" defines only the clock
                text = text.rpartition(" ")[2]
            yield re.sub(r"^\+(\d+)([md])\b", lambda it: f"in {it[1]} {_UNITS[it[2]]}", text)


class Meanings:
    """Remembers which pattern drew each sentence, so that none is taught with two labels."""

    def __init__(self, book: Book) -> None:
        self._patterns: dict[int, Pattern] = {}  # by the hash of a sentence
        self._unserved = {id(pattern.text) for pattern in book.unserved}
        choices = Random(0)
        for pattern in (*book.calling, *book.declined):
            for probe in range(_PROBES):
                # Every pattern draws the same values, so that "call {person}" meets its like.
                sentence = Sentence(Random(probe % 2), date(2030, 1, 1), book.language)
                sentence.choices = choices
                pattern.draw(sentence)
                self.note(sentence.text, pattern)

    def is_served(self, text: str) -> bool:
        """Whether a pattern that calls has drawn these very words."""
        pattern = self._patterns.get(hash(bare(text)))
        return bool(pattern and pattern.function)

    def note(self, text: str, pattern: Pattern) -> None:
        """Raise an error that names both lines if another pattern gave the text another label."""
        if not (words := bare(text)):
            return
        other = self._patterns.get(hash(words), pattern)
        if len(self._patterns) < _MOST_REMEMBERED:
            self._patterns[hash(words)] = other
        shared = pattern.fixed.keys() & other.fixed.keys()
        has_same_arguments = all(pattern.fixed[name] == other.fixed[name] for name in shared)
        if pattern.function != other.function or not has_same_arguments:
            is_shipped = {id(pattern.text), id(other.text)} & self._unserved
            fix = "Put that topic under `without`." if is_shipped else "Reword one of them."
            here, there = _label(pattern), f"{_label(other)} at {other.text.place}"
            raise error_at(pattern.text, f"{clip(tidied(text))} {here} here, and {there}. {fix}")


def _label(pattern: Pattern) -> str:
    if not pattern.function:
        return "is declined"
    return f"calls {pattern.function}" + (f" with {clip(pattern.fixed)}" if pattern.fixed else "")
