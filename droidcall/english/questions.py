"""Plain words for a question that a row gives only as the names of parameters."""

from collections.abc import Sequence

from droidcall.english.actions import join
from droidcall.english.descriptions import words_of

# Names that are no nouns.
_NOUNS = {"to": "recipient", "when": "time", "datetime": "date and time", "on": "state"}


def noun_for(parameter: str) -> str:
    """A parameter's name as a sentence can hold it."""
    words = " ".join(words_of(parameter))
    return _NOUNS.get(words, words) or "value"


def question_for(parameters: Sequence[str]) -> str:
    """A question that asks for these parameters.

    >>> question_for(["title", "start_time"])
    'What should the title and the start time be?'
    """
    return f"What should {join([f'the {noun_for(name)}' for name in parameters])} be?"
