"""Rows that teach a model to ask: a required value is cut from the request, and given when asked.

A value is cut only together with the English words that lead up to it, and only where nothing that
is left gives it away.
"""

import random
import re
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import structs

from droidcall.conversation import references
from droidcall.conversation.model import ASK, Call, Conversation, Turn
from droidcall.conversation.times import parse_time
from droidcall.english import dates
from droidcall.english.descriptions import words_of

_THING = (
    r"\b(?:event|entry|reminder|file|document|note|list|playlist|alarm|timer|task|email"
    r"|message)(?: for me)?"
)
_OPEN, _CLOSE = "[\"'“‘]", "[\"'”’]"
_NEXT = r"(?=[.?!](?:\s|$)|$|,? (?:and|then|for|on|at|with|titled|called|named|saying)\b)"
_DAY = "|".join(dates.DAYS)
_DATE = rf"(?:{'|'.join(dates.MONTHS)}) \d\d?(?:st|nd|rd|th)?(?:,? \d{{4}})?"
_WHEN = (
    rf"(?:(?:tomorrow|today|(?:next |this |this coming )?(?:{_DAY}))(?:, {_DATE})?|{_DATE}),? "
    r"at \d\d?(?::\d\d)? ?[AaPp][Mm]"
)
_COMMON = frozenset(["and", "the", "for", "with", "from", "about", "our", "your", "new"])

_QUESTIONS = {
    "text": (
        "What should the {name} of the {thing} be?",
        "What {name} should I give the {thing}?",
        "Sure. What is the {name} of the {thing}?",
        "I need a {name} for the {thing}. What should it be?",
    ),
    "address": (
        "Which address should I send the {thing} to?",
        "What address should the {thing} go to?",
        "I need an address for the {thing}. Where should I send it?",
    ),
    "time": (
        "What date and time should I set for the {thing}?",
        "For which day and time is the {thing}?",
        "Sure. When should I schedule the {thing}?",
    ),
}
_ANSWERS = {
    "text": ('"{value}"', 'The {name} is "{value}".', 'Use "{value}".', "Make it '{value}'."),
    "address": ("{value}", "Send it to {value}.", "It's {value}.", "To {value}, please."),
    "time": ("{Value}.", "Make it {value}.", "For {value}, please.", "Set it for {value}."),
}


class _Cut(NamedTuple):
    request: str  # what is left
    kind: str
    value: str  # as the user said it


def clarification_of(conversation: Conversation, rng: random.Random) -> Conversation | None:
    """The twin of a one-request row, or None if no value can be cut cleanly."""
    request, reply = conversation.turns
    choices = [
        (call, name, cut)
        for call in reply.calls
        if (tool := conversation.tool(call.name))
        and sum(c.name == call.name for c in reply.calls) == 1
        for name in sorted(set(tool.required) & call.arguments.keys())
        for cut in _cuts(request.text, name, call, reply.calls)
    ]
    if not choices:
        return None
    call, name, cut = rng.choice(choices)
    thing = " ".join(words_of(call.name)[1:] or words_of(call.name))
    words = {"name": " ".join(words_of(name)), "thing": thing}
    question = re.sub(r"\ba (?=[aeiou])", "an ", rng.choice(_QUESTIONS[cut.kind]).format(**words))
    answer = rng.choice(_ANSWERS[cut.kind]).format(
        value=cut.value, Value=cut.value[0].upper() + cut.value[1:], **words
    )
    asking = Turn("assistant", question, stated_kind=ASK, asks=(name,))
    return structs.replace(
        conversation, turns=[Turn("user", cut.request), asking, Turn("user", answer), reply]
    )


def _cuts(request: str, name: str, call: Call, calls: list[Call]) -> Iterator[_Cut]:
    value = call.arguments[name]
    if not isinstance(value, str) or not value.strip() or len(value) > 200:
        return
    if parse_time(value):
        cuts = list(
            re.finditer(
                rf"({_THING}|\w{_CLOSE}) (?:for|on) ({_WHEN})(?:,(?= (?:titled|called|named"
                rf"|with)))?{_NEXT}",
                request,
            )
        )
        for match in cuts[:1] if len(cuts) == 1 else ():
            rest = request[: match.end(1)] + request[match.end() :]
            if not _names_a_time(rest.lower()):
                yield _Cut(rest, "time", match[2])
        return
    others = [text for each in calls for text in references.strings_in(each.arguments)]
    if request.count(value) != 1 or sum(value in text for text in others) != 1:
        return
    if "@" in value and " " not in value:
        rest, count = re.subn(rf"({_THING}) to {re.escape(value)}(?= with| saying)", r"\1", request)
        if count and "@" not in rest:
            yield _Cut(rest, "address", value)
        return
    quoted = rf"{_OPEN}{re.escape(value)}{_CLOSE}"
    label = rf"(?:the|a) {re.escape(' '.join(words_of(name)))}(?: line)?"
    for pattern, left in [
        (
            rf"({_THING}) (?:titled|entitled|called|named|with {label}) {quoted}(?= (?:for|on"
            rf"|at)\b|[.?]$)",
            r"\1",
        ),
        (
            rf"( with) {label} {quoted},? and(?= (?:the|a) (?:body|message"
            rf"|text)(?: text)? {_OPEN})",
            r"\1",
        ),
        (rf"(\w) with {label} {quoted}(?=[.?]$)", r"\1"),
    ]:
        rest, count = re.subn(pattern, left, request)
        if count == 1 and not _hints_at(rest, value):
            yield _Cut(rest, "text", value)
            return


def _names_a_time(text: str) -> bool:
    return (
        dates.has_relative_date(text)
        or any(dates.written_dates(text, [2000]))
        or any(dates.clock_times(text))
    )


def _hints_at(rest: str, value: str) -> bool:
    """Whether a telling word of the value is still there, so that it could be guessed."""
    stems = {word[:5] for word in re.findall(r"\w{2,}", value.lower()) if word not in _COMMON}
    return not stems.isdisjoint(
        word[:5]
        for word in re.findall(r"\w{2,}", rest.lower())
        if len(word) > 2 or not word.isalpha()
    )
