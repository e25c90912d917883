"""Plain words for a question that a row gives only as the names of parameters."""

from collections.abc import Sequence

from droidcall.english.actions import join
from droidcall.english.nouns import noun_for


def question_for(parameters: Sequence[str]) -> str:
    """A question that asks for these parameters.

    >>> question_for(["title", "start_time"])
    'What should the title and the start time be?'
    """
    return f"What should {join([f'the {noun_for(name)}' for name in parameters])} be?"
