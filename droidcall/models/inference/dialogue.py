"""What carries a dialogue from turn to turn, for `predict`, `evaluate` and `play`.

The Kotlin client's `Assistant` does the same, and both pass the table in tests/models/dialogues.py.
"""

from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

import regex

from droidcall.core import drafts
from droidcall.core.conversation import ASK, CALL, DECLINE, Call, Turn
from droidcall.core.jsontext import Object
from droidcall.core.schemas import items_of, without_null
from droidcall.core.times import NOT_GIVEN, time_rule

INVALID = "invalid"
# How long the user has to correct a call, and to answer a question.
SECONDS_TO_CORRECT, SECONDS_TO_ANSWER = 60, 300
# A whole turn such as "Oh, never mind." or "no, cancel that please". A model that has seen no such
# row would take it for the missing value.
CANCEL = (
    r"(?i)\P{L}*(?:(?:oh|no|nah|actually|sorry|ok|okay|just|please)\P{L}+)*"
    r"(?:never ?mind|cancel|forget(?: about)?|scratch|abort|no thanks|no thank you)"
    r"(?:\P{L}+(?:it|that|then|please|thanks))*[ .!,]*"
)
# A whole turn such as "No, turn it off" or "make them pink instead". Alone it would be a whole
# call, but without the room that the last one had.
AMENDMENT = (
    r"(?is)\P{L}*(?:(?:oh|um|er|hmm)\P{L}+)*"
    r"(?:no|nope|nah|not|actually|wait|sorry|oops|i meant?)\P{L}.*|.*\P{L}instead\P{L}*"
)


@dataclass(frozen=True)
class Heard:
    """A model's reply, and what it is to the dialogue."""

    kind: str  # call, ask, decline or invalid. Any other ends the matter.
    text: str  # as it stands in a later prompt
    as_said: list[Call] = field(default_factory=list)  # in `app`: its calls, finished or not
    reply: Any = None  # whatever the caller wants back


@dataclass(frozen=True)
class Outcome:
    """The reply that counts for one turn of the user."""

    heard: Heard
    turns: list[Turn]  # those that the reply rests on, up to the user's
    is_correction: bool = False  # its calls replace the last ones
    drops_question: bool = False  # a question was open, and this is no answer to it


Steps = Generator[list[Turn], Heard, Outcome]


class Dialogue:
    """Remembers an open question, and in `app` the last calls, which the user may correct."""

    def __init__(self, tools: drafts.Tools, is_as_said: bool) -> None:
        self._tools, self._is_as_said = tools, is_as_said
        self._last: Outcome | None = None
        self._until = datetime.min

    def hear(self, words: str, now: datetime) -> Steps:
        """Yield each list of turns that the model is to be asked, and take its reply."""
        last, self._last = self._last if now <= self._until else None, None
        request = Turn("user", words)
        if last and last.heard.kind == ASK:
            outcome = yield from self._after_question(last, request)
        else:
            outcome = Outcome((yield [request]), [request])
            if last:
                outcome = yield from self._after_calls(last, outcome)
        kind = outcome.heard.kind
        if kind == ASK or (kind == CALL and self._is_as_said):
            seconds = SECONDS_TO_ANSWER if kind == ASK else SECONDS_TO_CORRECT
            self._last, self._until = outcome, now + timedelta(seconds=seconds)
        return outcome

    def _after_question(self, last: Outcome, request: Turn) -> Steps:
        """The turn is first taken as the answer, since "coffee" might also be a request."""
        answer = None
        if not regex.fullmatch(CANCEL, request.text):
            turns = [*last.turns, Turn("assistant", last.heard.text, stated_kind=ASK), request]
            heard = yield turns
            answer = Outcome(heard, turns, last.is_correction, heard.kind == DECLINE)
            if not self._is_as_said or self._goes_on(last.heard, heard, request):
                return answer
        alone = yield [request]
        if answer and answer.heard.kind == INVALID and alone.kind == DECLINE:
            return answer  # it has the cause, such as a number out of bounds
        return Outcome(alone, [request], drops_question=True)

    def _after_calls(self, last: Outcome, alone: Outcome) -> Steps:
        """A turn such as "make it four" means nothing alone, or too little for a call."""
        (request,) = alone.turns
        seems_partial = alone.heard.kind == ASK or regex.fullmatch(AMENDMENT, request.text)
        is_part_of_a_call = seems_partial and _names(alone.heard) == _names(last.heard)
        if alone.heard.kind != DECLINE and not is_part_of_a_call:
            return alone
        turns = [*last.turns, Turn("assistant", last.heard.text), request]
        heard = yield turns
        if heard.as_said != alone.heard.as_said and self._goes_on(last.heard, heard, request):
            return Outcome(heard, turns, is_correction=True)
        return alone

    def _goes_on(self, earlier: Heard, later: Heard, request: Turn) -> bool:
        """Whether a reply calls the same functions, changes a value, and invents no text."""
        if later.kind not in (CALL, ASK) or _names(later) != _names(earlier):
            return False
        if later.as_said == earlier.as_said:
            return False
        said = "".join(_letters(request.text))
        old_words = {word for text in self._texts(earlier) for word in _letters(text)}
        words = (word for text in self._texts(later) for word in _letters(text))
        return all(word in old_words or word in said for word in words)

    def _texts(self, heard: Heard) -> Iterator[str]:
        for call in heard.as_said:
            yield from _free_texts(call.arguments, drafts.schema_of(self._tools.get(call.name)))


def _names(heard: Heard) -> list[str]:
    return [call.name for call in heard.as_said]


def _letters(text: str) -> list[str]:
    """The runs of letters. Digits and signs may be spelled out in speech, as in "at" for "@"."""
    return regex.findall(r"\p{L}+", text.lower())


def _free_texts(value: Any, schema: Object) -> Iterator[str]:
    """The texts within a value that are copied, and not chosen or written as a time."""
    if isinstance(value, dict):
        for name, member in value.items():
            yield from _free_texts(member, without_null(schema.get("properties", {}).get(name)))
    elif isinstance(value, list):
        for item in value:
            yield from _free_texts(item, without_null(items_of(schema)))
    elif isinstance(value, str) and value != NOT_GIVEN:
        options = [schema, *schema.get("anyOf", ()), *schema.get("oneOf", ())]
        is_chosen = any(option.keys() & {"enum", "const"} for option in map(without_null, options))
        if not (is_chosen or time_rule(schema)):
            yield value
