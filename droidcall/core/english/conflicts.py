"""Whether two texts differ in a number, a name or a "not", which embeddings barely notice."""

import re

from droidcall.core.english.dates import DAYS, MONTHS
from droidcall.core.english.language import is_english
from droidcall.core.english.numbers import in_digits
from droidcall.core.times import NEAR_DAYS

# "may" is far more often the verb.
_NAMED_TIMES = [word.lower() for word in DAYS + MONTHS if word != "May"]
# Words that name a time or a number, each with the one spelling by which it is compared.
_FACTS = {form: word for word in _NAMED_TIMES for form in (word, word[:3])}
_FACTS |= {word: word for word in NEAR_DAYS}
_FACTS |= {"tonight": "today", "noon": "12", "dozen": "12", "twice": "2", "half": "30"}
# "not", "unavailable", "can't", "gluten-free"
_NEGATION = re.compile(
    r"\b(?:not|no|never|without|cannot|unable|forget|nobody|nothing|none|cancell?ed|dont|cant|wont"
    r"|un(?:well|available|happy|paid)|non)\b|n['’]t\b|-free\b"
)
_OPPOSITES = (
    "on/off up/down open/close accept/decline/reject approve/reject/deny pass/fail start/stop "
    "enable/disable include/exclude increase/decrease before/after early/late add/remove buy/sell "
    "confirm/cancel allow/forbid am/pm morning/afternoon/evening next/last/this north/south "
    "east/west second/minute/hour/day/week/month/year"
)
_NEGATING_PREFIXES = ("un", "dis", "in", "im", "de", "non")
_BEFORE_A_NAME = ("with", "to", "for", "from", "at", "in", "near", "dr", "mr", "ms", "mrs")
_WORD = re.compile(r"[^\W\d_]+|\d+")


def contradicts(first: str, second: str) -> bool | None:
    """Whether two texts differ in a negation, a number, a day or a name. None in another language.

    >>> contradicts("Tea with Sam", "Tea with Kim"), contradicts("Tea with Sam", "Sam, for tea")
    (True, False)
    """
    lower = first.lower(), second.lower()
    ours, theirs = (set(_WORD.findall(text)) for text in lower)
    is_negated = len({len(_NEGATION.findall(text)) % 2 for text in lower}) == 2
    our_facts, their_facts = map(_facts, lower)
    if our_facts - their_facts and their_facts - our_facts:
        return True
    if False in (is_english(first), is_english(second)):
        return None
    has_other_names = _has_other_name(first, theirs) and _has_other_name(second, ours)
    return has_other_names or is_negated != _are_opposed(ours - theirs, theirs - ours)


def _facts(text: str) -> set[str]:
    """The numbers, days and months of a lower-case text."""
    # "1,000" is 1000, and "7:00" is 7.
    words = _WORD.findall(re.sub(r"(?<=\d),(?=\d{3})|:00\b", "", in_digits(text)))
    numbers = {word.lstrip("0") or "0" for word in words if word.isdigit()}
    return numbers | {_FACTS[word] for word in words if word in _FACTS}


def _inflections(word: str) -> set[str]:
    return {word, *(word + end for end in ("s", "d", "ed", "led", "ped"))}


def _are_opposed(ours: set[str], theirs: set[str]) -> bool:
    """Whether a word that only one text has is the opposite of one that only the other has."""
    for group in _OPPOSITES.split():
        our_words = {word for word in group.split("/") if _inflections(word) & ours}
        their_words = {word for word in group.split("/") if _inflections(word) & theirs}
        if our_words and their_words and our_words != their_words:
            return True
    return any(
        prefix + word in other and not _NEGATION.match(prefix + word)
        for side, other in [(ours, theirs), (theirs, ours)]
        for word in side
        for prefix in _NEGATING_PREFIXES
        if len(word) > 2
    )


def _has_other_name(text: str, others: set[str]) -> bool:
    """Whether a capitalised word is missing from the other text, also as an abbreviation."""
    words = list(_WORD.finditer(text))
    long_words = [match[0] for match in words if len(match[0]) > 4 and match[0].isalpha()]
    is_title = all(word.istitle() for word in long_words) and len(long_words) > 1
    is_only_change = sum(match[0].lower() not in others for match in words) == 1
    stems = [other for other in others if len(other) > 2]
    for index, match in enumerate(words):
        word = match[0].lower()
        earlier = words[index - 1][0].lower() if index else ""
        if not match[0][0].isupper() or len(word) < 2 or word in others or _facts(word):
            continue
        if any(word.startswith(stem) or stem.startswith(word) for stem in stems):
            continue
        if earlier in _BEFORE_A_NAME or earlier.isdigit():
            return True
        starts = not index or text[: match.start()].rstrip()[-1] in ".!?:\n"
        # A first word has a capital anyway, and counts only if nothing else was changed.
        is_possessive = text.startswith(("'s", "’s"), match.end())
        if not (starts or is_title) or is_possessive or (is_only_change and len(words) > 2):
            return True
    return False
