"""What a parameter holds, going by its name and description, and how to ask for it."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from droidcall.core.conversation import Call, Tool
from droidcall.core.english.actions import join, words_of
from droidcall.core.english.language import is_english
from droidcall.core.english.numbers import in_digits
from droidcall.core.jsontext import Object
from droidcall.core.schemas import items_of
from droidcall.core.times import NOT_GIVEN

_NOUNS = {
    "to": "recipient",
    "when": "time",
    "where": "place",
    "who": "person",
    "datetime": "date and time",
    "on": "state",
    "q": "query",
    "cc": "copy recipients",
    "bcc": "blind copy recipients",
}
_ABBREVIATIONS = {"num": "number of", "lat": "latitude", "lon": "longitude", "lng": "longitude"}
_ABBREVIATIONS |= {"lang": "language", "info": "information", "max": "maximum", "min": "minimum"}
_ABBREVIATIONS |= {word: word.upper() for word in "id url uri ip api mime isbn".split()}
# A name that starts or ends with one of these is no noun.
_NO_NOUN = frozenset(
    """is has can should use include exclude allow enable enabled disabled skip show with without
    from to in on at by for of per as if and or not the a an after before since until between
    how what which why that this all any only get set add return do lower upper""".split()
)

_AN_ADDRESS = r"(?:\S+ ){0,4}e-?mail address"
# For each kind of value: the names of such parameters, such as "work email", and how their
# descriptions begin, such as "the guest's email address".
_KINDS = {
    "email": (r"(?:\w+ )?e ?mail(?: address)?", _AN_ADDRESS),
    "phone_number": (r"(?:\w+ )?(?:tele)?phone(?: number)?|mobile", r"(?:\S+ ){0,3}phone number"),
    "first_name": (r"(?:first|given) ?name", r"(?:\S+ ){0,2}(?:first|given) name"),
    "last_name": (r"(?:last|family|sur) ?name", r"(?:\S+ ){0,2}(?:last |family |sur)name"),
    "person": (
        r"(?:contact|person|recipient|guest|friend|caller)(?: name)?|full name|who",
        r"(?:\S+ ){0,2}(?:full|(?:person|contact)'s) name|(?:the )?name of the (?:person|contact)",
    ),
}
_NOUNS_OF_KINDS = {"email": "email address", "phone_number": "phone number", "person": "person"}
# The everyday noun for a parameter whose name ends so. `first_name` and `user_name` have none.
_EVERYDAY_NAMES = {
    "title": r"(?:\w+ )?title",
    "name": r"(?:(?:initial|new|file|document|list|playlist|event|task) ?)?name",
    "subject": r"(?:\w+ )?subject(?: line)?",
    "description": r"(?:\w+ )?description",
    "message": r"(?:\w+ )?(?:body|message|text|content)",
    "city": r"city(?: name)?",
    "room": r"room(?: name)?",
    "place": r"(?:place|location|destination)(?: name)?|address|where",
    "person": r"to",
}
_QUERY = re.compile(r"q|(?:search )?(?:query|keywords?|terms?)|search (?:string|text)")
_OF_A_PLACE = re.compile(r"\b(?:location|place|landmark|street address)")
_DATE_OR_TIME = re.compile(r" ?\b(?:date and time|date ?time|date|day|time(?:stamp)?)$")
_LENGTH = re.compile(r"\b(?:duration|length|how long|timer|delay)\b")
_UNIT = re.compile(r"\b(second|minute|hour)s\b")
# The unit after a number: " minutes", "-hour"
FOLLOWING_UNIT = r"[\W_]*(?:sec|min|hour|hr)"

# "kai.ng+x@mail.example.org"
ADDRESS = re.compile(r"(?<![\w.+'-])[\w.+'-]{1,64}@[\w-]+(?:\.[\w-]+)+")
_NOT_A_LETTER = re.compile(r"[\W_]+")
_SIGN = "dot|period|point|at sign|at|underscore|dash|hyphen|minus|plus"
_SIGNS = re.compile(rf"\b(?:{_SIGN})\b")
# No " dot org", " com" or ".de" follows.
_NO_ENDING = r"\b(?![ .]?(?:dot|com?|org|net|edu|gov|info|biz|io)\b|\.\w)"
# A word is being spelled: "b as in boy", "with a k", "double l"
_SPELLED = re.compile(r"\b(?:spelled|spelt|as in|double \w\b|with an? \w\b|with 2 \w)")
_TAKES_SEVERAL = re.compile("addresses|separated|recipients", re.IGNORECASE)


@lru_cache(maxsize=4096)
def noun_for(parameter: str) -> str:
    """A parameter's name as a noun that can follow "the".

    >>> [noun_for(name) for name in ("to", "EXTRA_HOUR", "userId", "sort_by")]
    ['recipient', 'hour', 'user ID', 'value of sort_by']
    """
    words = words_of(parameter.removeprefix("EXTRA_"))
    if noun := _NOUNS.get(" ".join(words)):
        return noun
    is_noun = (
        words
        and all(len(word) > 2 or word in (*_ABBREVIATIONS, *_NO_NOUN) for word in words)
        and not {words[0], words[-1]} & _NO_NOUN
    )
    if is_noun and words[-1] != "num" and "".join(words).isalpha() and len(parameter) < 50:
        return " ".join(_ABBREVIATIONS.get(word, word) for word in words)
    return f"value of {parameter}" if re.fullmatch(r"[\w.-]{1,50}", parameter) else "value"


def kind_of_parameter(name: str, schema: Object) -> str | None:
    """One of `_KINDS`, or None where nothing says that it is."""
    if schema.get("format") == "email":
        return "email"
    words = " ".join(words_of(name))
    description = str(schema.get("description", "")).lower()
    for kind, (name_pattern, description_pattern) in _KINDS.items():
        if re.fullmatch(name_pattern, words) or re.match(description_pattern, description):
            return kind
    return None


def everyday_noun(name: str, schema: Object) -> str | None:
    """What a person calls a parameter's value, or None if that is not sure.

    >>> everyday_noun("query", {"description": "The location to show."}), everyday_noun("key", {})
    ('place', None)
    """
    if kind := kind_of_parameter(name, schema):
        return _NOUNS_OF_KINDS.get(kind)
    words = " ".join(words_of(name.removeprefix("EXTRA_")))
    if _QUERY.fullmatch(words):
        is_place = _OF_A_PLACE.search(str(schema.get("description", "")).lower())
        return "place" if is_place else "search"
    for noun, pattern in _EVERYDAY_NAMES.items():
        if re.fullmatch(pattern, words):
            return noun
    return None if unit_of_length(name, schema) is None else "duration"


def unit_of_length(name: str, schema: Object) -> str | None:
    """For a length of time: "seconds", "minutes", "hours", or "" if it names no unit. Else None."""
    text = " ".join([*words_of(name), str(schema.get("description", "")).lower()])
    unit = _UNIT.search(text)
    if not (_LENGTH.search(text) or schema.get("format") == "duration"):
        return None
    return f"{unit[1]}s" if unit else ""


def gives_address(address: str, text: str) -> bool | None:
    """Whether a lower-case text gives an address: written, spoken, or without its punctuation.

    >>> [gives_address("a.lee@x.org", text) for text in ("a dot lee at x dot org", "lee@x.org")]
    [True, False]
    """
    address = address.lower().strip("'")
    before, written, after = text.partition(address)
    is_part = re.match("[a-z0-9._]", before[-1:]) or re.match(r"\.?[a-z0-9]", after)
    if written and (not is_part or address in after):
        return True
    spoken = in_digits(ADDRESS.sub(" … ", text))
    letters = _NOT_A_LETTER.sub("", in_digits(address))
    for words in (spoken, _SIGNS.sub(" ", spoken)):
        if letters in _NOT_A_LETTER.sub("", words):
            return True
    if re.search(_spoken_pattern(address), spoken):
        return True
    name, _, domain = address.partition("@")
    # "Sam at Gmail" leaves the ending to be guessed, and a spelling may be corrected midway.
    is_begun = re.search(_spoken_pattern(f"{name}@{domain.partition('.')[0]}") + _NO_ENDING, spoken)
    return None if is_begun or _SPELLED.search(spoken) else False


def _spoken_pattern(address: str) -> str:
    """Matches an address's letters with spaces, signs or words such as "dot" between them."""
    gap = rf"(?:[\W_]|{_SIGN}){{0,9}}"
    return gap.join(map(re.escape, _NOT_A_LETTER.sub("", address)))


def takes_several(schema: Object) -> bool | None:
    """Whether a parameter says that one text may hold several addresses, if it is in English."""
    if _TAKES_SEVERAL.search(str(schema)):
        return True
    return None if is_english(str(schema.get("description", ""))) is False else False


@lru_cache(maxsize=4096)
def address_parameters(tool: Tool) -> set[str]:
    """The parameters of a tool that hold an email address."""
    is_mail = "mail" in tool.name.lower()
    names = set()
    for name, schema in tool.properties.items():
        description = str(schema.get("description"))
        if (
            "email" in (schema.get("format"), items_of(schema).get("format"), name.lower())
            or (is_mail and name.lower() in ("to", "cc", "bcc"))
            or (re.match(_AN_ADDRESS, description.lower()) and " or " not in description)
        ):
            names.add(name)
    return names


def question_for(parameters: Sequence[str], draft: Sequence[Call] = ()) -> str:
    """A question that asks for these parameters, but not for a day that the draft has already.

    >>> question_for(["title", "datetime"])
    'What should the title and the date and time be?'
    >>> question_for(["datetime"], [Call("book", {"datetime": "friday ?"})])
    'What should the time be?'
    """
    nouns = [_clock_of(name) if has_day(name, draft) else noun_for(name) for name in parameters]
    return f"What should {join([f'the {noun}' for noun in nouns])} be?"


def has_day(parameter: str, draft: Sequence[Call]) -> bool:
    """Whether a missing time such as `trip.start` lacks only its clock: "friday ?"."""
    values: list[Any] = [call.arguments for call in draft]
    for key in parameter.split("."):
        values = [value[key] for value in values if isinstance(value, dict) and key in value]
    return NOT_GIVEN not in values and any(str(value).endswith(f" {NOT_GIVEN}") for value in values)


def _clock_of(parameter: str) -> str:
    """The noun for the clock of a time: "start time" for `start` and for `start_date`."""
    noun = noun_for(parameter)
    if noun.startswith("value"):
        return f"time for {parameter}"
    return f"{_DATE_OR_TIME.sub('', noun)} time".strip()
