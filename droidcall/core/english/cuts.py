"""A request without one of its values, as a person who left it out might say it.

A value goes only where the words around it are known to leave such a request. Elsewhere it stays.
"""

import re
from typing import NamedTuple

from droidcall.core.conversation import Call, Tool
from droidcall.core.english import dates
from droidcall.core.english.actions import words_of
from droidcall.core.english.language import is_english
from droidcall.core.english.numbers import in_digits
from droidcall.core.english.parameters import ADDRESS, everyday_noun
from droidcall.core.english.said import names_a_time
from droidcall.core.times import parse_time

# What a request makes or sends.
THINGS = """
event entry reminder meeting appointment file document note list playlist alarm timer task email
message
""".split()
_THING = rf"\b(?:{'|'.join(THINGS)})(?: for me)?"
# Only what is being made can be given a title or a text.
_MAKES = frozenset("create add insert make new set save schedule send write compose draft".split())
_OPEN, _CLOSE = "[\"'“‘]", "[\"'”’]"
_STOP = r"[.?!](?:\s|$)|$"  # the end of a sentence
_DAY = "|".join(dates.DAYS)
_DATE = rf"(?:{'|'.join(dates.MONTHS)}) \d\d?(?:st|nd|rd|th)?(?:,? \d{{4}})?"
# "tomorrow at 3 pm", "next Friday, July 25th, at 9:30AM"
_WHEN = (
    rf"(?:(?:tomorrow|today|(?:next |this |this coming )?(?:{_DAY}))(?:, {_DATE})?|{_DATE}),? "
    r"at \d\d?(?::\d\d)? ?[AaPp][Mm]"
)
# "an event for tomorrow at 3 pm.", "'Yoga' on Friday at 9 am, and"
_TIME_OF_A_THING = re.compile(
    rf"({_THING}|\w{_CLOSE}) (?:for|on) ({_WHEN})(?:,(?= (?:titled|called|named|with)))?"
    rf"(?={_STOP}|,? (?:and|then|for|on|at|with|titled|called|named|saying)\b)"
)

# In the patterns below, § stands for the value with its quotes, and with a "the" before it.
_VALUE = "§"
# Nothing more is said of the value: the request ends, or turns to its next task.
_END = (
    r"(?=(?:,? (?:please|for me|now|right now|right away))?"
    r"(?:[.?!]?$|[.?!] (?:also|and|then|at the same time|after that)\b|, and\b| and (?:also|then)))"
)
# What follows is an order: "Call", "Could you call", "I need to call".
_ORDER = r"((?:^|[.?!,] |\b(?:please|you|and|then|also|(?:need|want|like) to) )"
_MAP = r" on (?:the|a) map"
_DETAIL = r"(?:number|address|e-?mail|details|info|information)"
_FETCH = "look up|pull up|find|get|fetch|retrieve|access|update|edit"
_BODY = r"(?:message body|body text|body|message|text)"
# The words before these can end a sentence, which "it should be" and "a file that is" can't.
_AFTER_A_NOUN = r"(?<!\bbe)(?<!\bis)(?<!'s)(?<!\bit)(?<!\band)(?<!\bone)(?<=[\w'\"”’])"


def _labelled(label: str) -> list[tuple[str, str]]:
    """The cuts of a text that comes with its label, such as "the subject 'Keys'"."""
    text = rf"(?:(?:the|a) )?{label}(?::| is)? §"
    return [
        (rf"{_AFTER_A_NOUN}(?:,|,? and|,? with) {text}(?={_STOP})", ""),
        (rf"(?<=\bwith ){text}(?:,|,? and) (?=(?:the |a )?{_BODY}:? {_OPEN})", ""),
        (rf"({_THING}) with {text}(?= (?:for|on|at)\b)", r"\1"),
    ]


def _sent_to(things: str) -> tuple[str, str]:
    """The cut of "an email to kai@x.org with…"."""
    return rf"\b(an? (?:\w+ )?(?:{things}))(?: over)? to §(?= with| saying| titled|{_STOP})", r"\1"


_NAMED = [
    (rf"({_THING}) (?:titled|entitled|called|named) §(?= (?:for|on|at)\b)", r"\1"),
    (rf"{_AFTER_A_NOUN},? (?:titled|entitled|called|named):? §(?={_STOP})", ""),
]
_WEATHER = (rf"\b((?:weather|forecast|temperature)(?: like)?) (?:in|for|at) §{_END}", r"\1")
# For each everyday noun: the words around such a value, and what is left of them.
_CUTS = {
    "title": [*_NAMED, *_labelled("title")],
    "name": [*_NAMED, *_labelled("name")],
    "subject": _labelled("subject(?: line)?"),
    "description": _labelled("description"),
    "message": [
        (rf"{_AFTER_A_NOUN},? (?:saying|that says):? §(?={_STOP})", ""),
        *_labelled(_BODY),
    ],
    "email address": [_sent_to("e-?mail|message")],
    "phone number": [
        _sent_to("text|message|sms|notification|call"),
        (rf"{_ORDER}(?:dial|key in)) §{_END}", r"\1 a number"),
        (r"\b(put|enter) §(?= in(?:to)? the dialer)", r"\1 a number"),
        (rf"{_ORDER}(?:call|ring|text)) §{_END}", r"\1 someone"),
    ],
    "person": [
        (rf"{_ORDER}(?:call|ring|phone|text|e-?mail|message)) §{_END}", r"\1 someone"),
        (rf"{_ORDER}(?:{_FETCH})) §(?=['’]s (?:\w+ )?{_DETAIL}\b)", r"\1 someone"),
        (
            rf"{_ORDER}(?:{_FETCH}) (?:the )?(?:\w+ )?{_DETAIL}) "
            rf"(?:stored )?(?:for|of) (?:my contact )?§{_END}",
            r"\1 for someone",
        ),
    ],
    "recipient": [
        _sent_to("e-?mail|text|message|note"),
        (rf"\b(an? (?:note|message)) for §{_END}", r"\1"),
    ],
    "place": [
        (rf"\b(show me) §({_MAP}){_END}", r"\1\2"),
        (rf"\b(the location|a map) (?:of|for) §((?:{_MAP})?){_END}", r"\1\2"),
        (rf"\b(me where) § (is(?: located)?{_MAP}){_END}", r"\1 it \2"),
        (rf"{_ORDER}(?:show|see|find|display|locate|pull up)) §({_MAP}){_END}", r"\1 a place\2"),
        (rf"{_ORDER}(?:locate|pinpoint)) §{_END}", r"\1 a place"),
        (rf"\b(search (?:the map|the maps app|maps)) for §{_END}", r"\1"),
        (rf"\b((?:need|get|me) directions) to §{_END}", r"\1"),
        _WEATHER,
    ],
    "city": [_WEATHER],
    "room": [
        (rf"\b(lights?|heating|heater|fan|blinds) in §{_END}", r"\1"),
        (r"\b(on|off|dim|open|close) §(?= (?:lights?|heating|heater|fan|blinds)\b)", r"\1 the"),
    ],
    "duration": [(rf"\b(a (?:timer|countdown)) (?:for|of) §(?= for |{_STOP})", r"\1")],
    "search": [
        (rf"\b(search (?:the web|the internet|online|google)) for §{_END}", r"\1"),
        (rf"\b(an? (?:\w+ )?search) (?:for|on|about) §{_END}", r"\1"),
        (rf"{_ORDER}find(?: me)?) §( online| on the web){_END}", r"\1 something\2"),
        (rf"{_ORDER}(?:search for|google)) §{_END}", r"\1 something"),
        (rf"{_ORDER}look) up §((?: online| on the web)?){_END}", r"\1 something up\2"),
    ],
}
_TEXTS = ("title", "name", "subject", "description", "message")
# These would speak of a person whom the request no longer names.
_PRONOUN = re.compile(r"(?i)\b(?:he|him|his|she|her)\b")
# The last sentence is a question: "Thanks. Could you add an event"
_IN_A_QUESTION = re.compile(r"(?:^|[.?!] )(?:Can|Could|Would|Will) you\b(?:(?![.?!] ).)*$")
_SECOND_STOP = re.compile(rf"(?<=[.?!]{_CLOSE})\.(?=\s|$)")  # the last "." of: 'Hi!'.
# Words that hint at no value.
_COMMON = frozenset(["and", "the", "for", "with", "from", "about", "our", "your", "new"])
_LONGEST_VALUE = 200


class Cut(NamedTuple):
    """A request without one of its values."""

    request: str  # what is left
    noun: str  # what a person calls the value
    value: str  # as the user said it


def cut_of(request: str, name: str, call: Call, calls: list[Call], tool: Tool) -> Cut | None:
    """The request without a call's argument `name`, or None if no natural cut is sure.

    >>> call, tool = Call("add_event", {"title": "Yoga"}), Tool("add_event", "", {})
    >>> cut_of("Add an event titled 'Yoga' for Friday.", "title", call, [call], tool)
    Cut(request='Add an event for Friday.', noun='title', value='Yoga')
    """
    value = call.arguments[name]
    if isinstance(value, list) and len(value) == 1:
        (value,) = value
    text = str(value).strip()
    if type(value) not in (str, int) or not 0 < len(text) <= _LONGEST_VALUE or _VALUE in request:
        return None
    if parse_time(text):
        return _without_time(request)
    is_address = ADDRESS.fullmatch(text)
    noun = "email address" if is_address else everyday_noun(name, tool.properties.get(name, {}))
    if noun not in _CUTS or (noun in _TEXTS and _MAKES.isdisjoint(words_of(tool.name))):
        return None
    values = [str(argument).lower() for other in calls for argument in other.arguments.values()]
    if sum(text.lower() in other for other in values) > 1:
        return None
    cut = _without_value(request, text, noun)
    if noun == "person":
        cut = cut or _without_value(request, text, "recipient")
    if not cut or hints_at(cut.request, text) or is_english(request) is False:
        return None
    if (is_address and "@" in cut.request) or (noun == "person" and _PRONOUN.search(cut.request)):
        return None
    return cut


def _without_time(request: str) -> Cut | None:
    matches = list(_TIME_OF_A_THING.finditer(request))
    if len(matches) != 1:
        return None
    (match,) = matches
    rest = request[: match.end(1)] + request[match.end() :]
    return None if names_a_time(in_digits(rest)) else Cut(rest, "time", match[2])


def _without_value(request: str, value: str, noun: str) -> Cut | None:
    unit = "(?: (?:second|minute|hour)s?)?" if noun == "duration" else ""
    # The value as a whole: not the 7 of "7:30", nor the kim of "kim@x.org".
    whole = rf"(?i)(?<![\w.:-]){re.escape(value)}{unit}(?![\w@]|[.:-]\w)"
    places = list(re.finditer(whole, request))
    if len(places) != 1:
        return None
    (place,) = places
    before, said, after = request[: place.start()], place[0], request[place.end() :]
    if re.match(_OPEN, before[-1:]) and (closing := re.match(f"([.?!,]?){_CLOSE}", after)):
        before, after = before[:-1], closing[1] + after[closing.end() :]
    if said[-1] in ".?!" and re.match(r"$| [A-Z]", after):  # the value ended the sentence too
        after = ("?" if _IN_A_QUESTION.search(before) else ".") + after
    if noun not in _TEXTS and before.endswith(" the "):
        before = before.removesuffix("the ")
        said = said if noun == "search" else f"the {said}"  # a search is answered in quotes
    for pattern, replacement in _CUTS[noun]:
        rest, count = re.subn(pattern, replacement, before + _VALUE + after, flags=re.IGNORECASE)
        if count:
            return Cut(_SECOND_STOP.sub("", rest), noun, said)
    return None


def hints_at(rest: str, value: str) -> bool:
    """Whether a distinctive word of the value is left in the request, and gives it away."""
    stems = {word[:5] for word in re.findall(r"\w{2,}", value.lower()) if word not in _COMMON}
    left = re.findall(r"\w{2,}", rest.lower())
    return any(word[:5] in stems for word in left if len(word) > 2 or not word.isalpha())
