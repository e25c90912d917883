"""A parameter's name as a noun, whatever it is called."""

import re
from functools import lru_cache

from droidcall.english.descriptions import words_of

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
_WORDS = {"num": "number of", "lat": "latitude", "lon": "longitude", "lng": "longitude"}
_WORDS |= {"lang": "language", "info": "information", "max": "maximum", "min": "minimum"}
_WORDS |= {each: each.upper() for each in "id url uri ip api mime isbn".split()}
# A name that starts or ends with one of these is no noun.
_NO_NOUN = frozenset(
    """is has can should use include exclude allow enable enabled disabled skip show with without
    from to in on at by for of per as if and or not the a an after before since until between
    how what which why that this all any only get set add return do lower upper""".split()
)


@lru_cache(maxsize=4096)
def noun_for(parameter: str) -> str:
    """Words that can follow "the".

    >>> [noun_for(each) for each in ("to", "EXTRA_HOUR", "userId", "sort_by")]
    ['recipient', 'hour', 'user ID', 'value of sort_by']
    """
    words = words_of(parameter.removeprefix("EXTRA_"))
    if noun := _NOUNS.get(" ".join(words)):
        return noun
    is_noun = (
        words
        and all(len(w) > 2 or w in (*_WORDS, *_NO_NOUN) for w in words)
        and not {words[0], words[-1]} & _NO_NOUN
    )
    if is_noun and words[-1] != "num" and "".join(words).isalpha() and len(parameter) < 50:
        return " ".join(_WORDS.get(word, word) for word in words)
    return f"value of {parameter}" if re.fullmatch(r"[\w.-]{1,50}", parameter) else "value"
