"""Cut a value from a request, with the words that lead to it, where nothing left gives it away."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from droidcall.conversation import references
from droidcall.conversation.model import Call
from droidcall.conversation.times import parse_time
from droidcall.english import dates
from droidcall.english.descriptions import words_of
from droidcall.english.numbers import in_digits
from droidcall.english.said import names_a_time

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


class Cut(NamedTuple):
    """A request without one of its values."""

    request: str  # what is left
    kind: str  # text, address, time, or any for one that a vague word stands in for
    value: str  # as the user said it


def cuts_of(request: str, name: str, call: Call, calls: list[Call]) -> Iterator[Cut]:
    """The ways to take a call's argument `name` out of the request."""
    value = call.arguments[name]
    if not isinstance(value, str) or not value.strip() or len(value) > 200:
        return
    if parse_time(value):
        comma = "(?:,(?= (?:titled|called|named|with)))?"
        pattern = rf"({_THING}|\w{_CLOSE}) (?:for|on) ({_WHEN}){comma}{_NEXT}"
        cuts = list(re.finditer(pattern, request))
        for match in cuts[:1] if len(cuts) == 1 else ():
            rest = request[: match.end(1)] + request[match.end() :]
            if not names_a_time(in_digits(rest)):
                yield Cut(rest, "time", match[2])
        return
    others = [text for each in calls for text in references.strings_in(each.arguments)]
    if request.count(value) != 1 or sum(value in text for text in others) != 1:
        return
    if "@" in value and " " not in value:
        rest, count = re.subn(rf"({_THING}) to {re.escape(value)}(?= with| saying)", r"\1", request)
        if count and "@" not in rest:
            yield Cut(rest, "address", value)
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
        if count == 1 and not hints_at(rest, value):
            yield Cut(rest, "text", value)
            return


def hints_at(rest: str, value: str) -> bool:
    """Whether a telling word of the value is still there, so that it could be guessed."""
    stems = {word[:5] for word in re.findall(r"\w{2,}", value.lower()) if word not in _COMMON}
    left = re.findall(r"\w{2,}", rest.lower())
    return any(word[:5] in stems for word in left if len(word) > 2 or not word.isalpha())
