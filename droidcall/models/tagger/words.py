"""The words of a dialogue, their tokens, and the numbers that they spell."""

import re
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from string import digits
from typing import NamedTuple

import regex

from droidcall.models.tagger.heads import WORD, Tokens

_SMALL = """
zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
sixteen seventeen eighteen nineteen
"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
JOINS = -1  # the value of a word that may stand within a number
# They go into the heads' file, so that a client needs no rule on English.
NUMBER_WORDS: dict[str, float] = {
    **{word: number for number, word in enumerate(_SMALL.split())},
    **{word: 10 * tens for tens, word in enumerate(_TENS.split(), 2)},
    **{"hundred": 100, "thousand": 1000, "and": JOINS, "-": JOINS},
    **{"a": 1, "an": 1, "half a": 0.5, "half an": 0.5},  # as in "half an hour"
}
SPELLING = {
    **{word: str(digit) for digit, word in enumerate(_SMALL.split()[:10])},
    **{"oh": "0", "at": "@", "dot": ".", "dash": "-", "underscore": "_", "plus": "+"},
}
# "-3", "19.5", "19,5"
_IN_DIGITS = re.compile(r"-?[0-9]{1,15}(?:\.[0-9]{1,9}|,[0-9]{1,2})?")
# "1,250", "1,250,000"
_GROUPED = re.compile(r"-?[1-9][0-9]{0,2}(?:,[0-9]{3}){1,4}")


class Word(NamedTuple):
    """A word and its place. One without text stands between two turns."""

    text: str
    turn: int
    start: int
    end: int
    is_joined: bool = False  # no space stands before it


def words_in(turns: Sequence[str], pattern: str = WORD) -> list[Word]:
    """The words of the user's turns.

    >>> [word.text for word in words_in(["At 7:30pm", "Ida"])]
    ['At', '7', ':', '30', 'pm', '', 'Ida']
    """
    words = []
    for turn, text in enumerate(turns):
        if turn:
            words.append(Word("", turn, 0, 0))
        last_end = -1
        for match in regex.finditer(pattern, text):
            words.append(Word(match[0], turn, *match.span(), match.start() == last_end))
            last_end = match.end()
    return words


def features_of(words: Sequence[Word]) -> list[tuple[str, str, str]]:
    """For each word, what an encoder blurs or drops: its letters, and the look of its borders.

    >>> features_of(words_in(["Ida's 3"]))[:2]
    [('ida', '<| A', ">A'"), ("'", "<A'", ">'a")]
    """
    edge = Word("", 0, 0, 0)
    borders = [
        _look(left.text) + ("" if right.is_joined else " ") + _look(right.text)
        for left, right in pairwise([edge, *words, edge])
    ]
    return [
        (word.text.lower(), f"<{before}", f">{after}")
        for word, (before, after) in zip(words, pairwise(borders), strict=True)
    ]


def _look(word: str) -> str:
    if not word:
        return "|"
    if word[0].isalpha():
        return "A" if word[0].isupper() else "a"
    return "0" if word[0] in digits else word


def tokens_of(
    words: Sequence[Word], tokenize: Callable[[str], Sequence[int]], special: Tokens
) -> tuple[list[int], list[int]]:
    """The encoder's input, and the word of each token but the first and the last.

    Each word is tokenized alone, since a phone's runtime does not tell where a token stands.
    """
    tokens, word_of_token = [special.first], []
    for place, word in enumerate(words):
        pieces = (tokenize(word.text) or [special.unknown]) if word.text else [special.separator]
        tokens += pieces
        word_of_token += [place] * len(pieces)
    return [*tokens, special.separator], word_of_token


def spelled(
    words: Sequence[Word], spelling: Mapping[str, str], number_words: Mapping[str, float]
) -> str:
    """An address, a phone number or a number, from the words in which it is spoken.

    >>> spoken = ["ida seven at example dot org", "forty seven"]
    >>> [spelled(words_in([text]), SPELLING, NUMBER_WORDS) for text in spoken]
    ['ida7@example.org', '47']
    """
    number = _in_words([word.text.lower() for word in words], number_words)
    if number is not None and number.is_integer():
        return str(int(number))
    return "".join(spelling.get(word.text.lower(), word.text) for word in words)


def number_in(text: str, number_words: Mapping[str, float]) -> float | None:
    """The number that a text is as a whole, in digits or in words, or None.

    >>> [number_in(text, NUMBER_WORDS) for text in ("19.5", "two hundred and six", "six two")]
    [19.5, 206.0, None]
    """
    if _GROUPED.fullmatch(text):
        return float(text.replace(",", ""))
    if _IN_DIGITS.fullmatch(text):
        return float(text.replace(",", "."))
    return _in_words([word.text.lower() for word in words_in([text])], number_words)


def _in_words(words: list[str], number_words: Mapping[str, float]) -> float | None:
    if (whole := number_words.get(" ".join(words), JOINS)) != JOINS:
        return float(whole)
    if not words or not all(word in number_words for word in words):
        return None
    values = [number_words[word] for word in words]
    if JOINS in (values[0], values[-1]) or (0 in values and len(values) > 1):
        return None
    thousands, rest = 0.0, 0.0
    for value in (value for value in values if value != JOINS):
        if value == 1000 and not thousands:
            thousands, rest = (rest or 1) * value, 0
        elif value == 100 and rest < 100:
            rest = (rest or 1) * value
        elif value < 100 and _has_room(rest % 100, value):
            rest += value
        else:
            return None
    return thousands + rest


def _has_room(so_far: float, value: float) -> bool:
    """Whether a number below 100 can go on: "twenty" takes "one", and "six" takes nothing."""
    return so_far == 0 or (so_far >= 20 and so_far % 10 == 0 and value < 10)
