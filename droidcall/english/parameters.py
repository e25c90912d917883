"""What a parameter holds, as far as its name and its description say."""

import re

from droidcall.english.descriptions import words_of
from droidcall.support.jsontext import Object

# For each kind of value: the names of such parameters, and how their descriptions begin.
_KINDS = {
    "email": (r"(?:\w+ )?e ?mail(?: address)?", r"(?:\S+ ){0,4}e-?mail address"),
    "phone_number": (r"(?:\w+ )?(?:tele)?phone(?: number)?|mobile", r"(?:\S+ ){0,3}phone number"),
    "first_name": (r"(?:first|given) ?name", r"(?:\S+ ){0,2}(?:first|given) name"),
    "last_name": (r"(?:last|family|sur) ?name", r"(?:\S+ ){0,2}(?:last |family |sur)name"),
    "person": (
        r"(?:contact|person|recipient|guest|friend|caller)(?: name)?|full name|who",
        r"(?:\S+ ){0,2}(?:full|(?:person|contact)'s) name|(?:the )?name of the (?:person|contact)",
    ),
}
_LENGTH = re.compile(r"\b(?:duration|length|how long|timer|delay)\b")
_UNIT = re.compile(r"\b(second|minute|hour)s\b")
FOLLOWING_UNIT = r"[\W_]*(?:sec|min|hour|hr)"


def kind_of_parameter(name: str, schema: Object) -> str | None:
    """One of `_KINDS`, or None where nothing says that it is."""
    words, about = " ".join(words_of(name)), str(schema.get("description", "")).lower()
    if schema.get("format") == "email":
        return "email"
    kinds = (
        k
        for k, (named, told) in _KINDS.items()
        if re.fullmatch(named, words) or re.match(told, about)
    )
    return next(kinds, None)


def unit_of_length(name: str, schema: Object) -> str | None:
    """For a length of time: "seconds", "minutes", "hours", or "" if it names no unit. Else None."""
    said = " ".join([*words_of(name), str(schema.get("description", "")).lower()])
    unit = _UNIT.search(said)
    if not (_LENGTH.search(said) or schema.get("format") == "duration"):
        return None
    return f"{unit[1]}s" if unit else ""
