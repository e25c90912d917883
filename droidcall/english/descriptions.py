"""A tool that we don't know, put into words from its description or else from its name."""

import re
from functools import cache, lru_cache

# Verbs of tools that are called for what they return, and of tools that are called to act.
_LOOKING = """
analyze analyse assess autocomplete browse calculate check classify compare compute convert count
decode decrypt detect determine discover encode encrypt estimate evaluate extract fetch filter find
flatten forecast generate get identify inspect list locate look measure obtain parse
predict project query read recommend retrieve return reverse scan search simulate solve sort
split suggest summarize translate validate verify view expand provide
"""
# These may do either: "performs a search", "performs a reset".
_EITHER = "perform conduct format merge roll"
_ACTING = """
activate add adjust apply archive arm assign block book buy call cancel capture change clean clear
close configure connect control copy create deactivate delete deploy dim disable disconnect
download edit enable end execute export give import initiate insert install invite join launch
lock log make mark modify move mute navigate notify open order pause pay place play post print
publish put record refund register remind remove rename reply reserve reset restart resume ring
run save schedule send set share show skip snooze start stop store submit switch sync take toggle
track transfer turn unlock unmute update upload water write
"""
_LOOKS_UP: dict[str, bool | None] = dict.fromkeys(_EITHER.split())
_LOOKS_UP |= dict.fromkeys(_LOOKING.split(), True) | dict.fromkeys(_ACTING.split(), False)
_IRREGULAR = "buy:bought find:found forecast:forecast get:got give:gave make:made pay:paid put:put "
_IRREGULAR += "read:read reset:reset ring:rang run:ran send:sent set:set split:split take:took "
_IRREGULAR += "write:wrote cancel:canceled control:controlled dim:dimmed log:logged scan:scanned "
_IRREGULAR += "skip:skipped stop:stopped submit:submitted transfer:transferred"
_PAST = dict(pair.split(":") for pair in _IRREGULAR.split())
_AS_THE_CALLER = {"return": "get", "provide": "get"}
# The commonest verbs of looking up also act: "check a guest in", "get a cab to come".
_MAY_ACT = re.compile(
    r"^check (?:(?:\w+ ){0,2}(?:in|out)(?: for\b|$)|in |out )|^list an? |^get an? \w+ to "
)
_NAMED_TO_ACT = re.compile(r"return |\w+ (?:in|out|off|on|up)$")

_PREAMBLE = re.compile(
    r"(?:(?:this|the|an?) )?(?:(?:api|endpoint|function|tool|method) )+(?:is used "
    r"|allows? \w+ |will |can |that )?(?:to )?"
    r"|use this (?:\w+ )?to ",
    re.IGNORECASE,
)
# Where a description turns from what is done to how.
_HOW = re.compile(
    r"[,;:(]|\.(?:\s|$)|\n| - | (?:based on|using|given|via|according to|such as|including"
    r"|optionally|to get"
    r"|(?:with|by|for|from|in|on|of|to|at|within|between|and) (?:an? |the |its |their "
    r"|any )?(?:specified|given|provided|specific|particular|optional|optionally|various)"
    r"|with|by|(?:from|through|via|to|in) (?:the |an? )?[^,]{0,40}?\bAPI)\b"
    r"| (?:and|or) (?:[a-z]+s|return|provide|get|display) (?:the|an?|its?|them|their)\b"
)
_LEAD_IN = re.compile(r"\b(?:an?|the) (?:given|specified|provided|specific)\b")
_DANGLING = re.compile(
    r"(?: (?:and|or|of|for|to|in|on|the|an?|that|is|are|from|about|related|associated|ranked"
    r"|filtered|identified|sorted|ordered|after|before|over|as|for two|matching|if|whether))+$"
)
_MOST_WORDS = 16
_WORD, HUMP = re.compile(r"[^\W_]+"), re.compile(r"(?<=[a-z])(?=[A-Z])")


def words_of(name: str) -> list[str]:
    """The lower-case words of a name such as `getWeather` or `get_weather`."""
    return _WORD.findall(name if name.islower() else HUMP.sub(" ", name).lower())


@lru_cache(maxsize=4096)
def phrase_of(name: str, description: str) -> tuple[str, str, bool | None]:
    """What a tool does, in the present and the past tense, and whether it is a look-up, if known.

    >>> phrase_of("wx", "Fetches the forecast for a given city using the Sky API.")
    ('fetch the forecast', 'fetched the forecast', True)
    """
    text = " ".join(description[:500].split())
    text = text[preamble.end() :] if (preamble := _PREAMBLE.match(text)) else text
    first, _, rest = text.partition(" ")
    # "Fetches and returns the…" is said with its first verb.
    if (second := re.match(r"(?:and|or) (\w+) ", rest)) and known_verb(second[1]):
        rest = rest[second.end() :]
    target = _DANGLING.sub("", _LEAD_IN.sub("the", _HOW.split(f" {rest}", 1)[0])).strip()
    verb = known_verb(first)
    if not (verb and target and "<" not in target and len(target.split()) <= _MOST_WORDS):
        words = words_of(name.rpartition(".")[2])
        verb, target = known_verb(words[0]) if len(words) > 1 else None, _with_article(words[1:])
    if not verb:
        tool = f"the {name if '<' not in name and len(name) < 100 else 'requested'} tool"
        return f"call {tool}", f"called {tool}", _LOOKS_UP.get(known_verb(first) or "")
    may_act = _MAY_ACT.search(f"{verb} {target}") or _NAMED_TO_ACT.match(" ".join(words_of(name)))
    verb = verb if may_act else _AS_THE_CALLER.get(verb, verb)
    past = _PAST.get(verb) or _regular_past(verb)
    looks_up = _LOOKS_UP[verb]
    return f"{verb} {target}", f"{past} {target}", None if looks_up and may_act else looks_up


@lru_cache(maxsize=1024)
def known_verb(word: str) -> str | None:
    """The plain form of a verb that tools are described with, or None for any other word."""
    word = word.lower()
    forms = (word, word.removesuffix("s"), word.removesuffix("es"), word.removesuffix("ies") + "y")
    return next((form for form in forms if form in _LOOKS_UP), None)


@cache
def _regular_past(verb: str) -> str:
    return re.sub(r"(?<![aeiou])y$", "i", verb).removesuffix("e") + "ed"


def _with_article(words: list[str]) -> str:
    particle = words[:1] if words[:1] and words[0] in ("on", "off", "up", "for", "if", "to") else []
    rest = words[len(particle) :]
    article = ["the"] if rest and rest[0] != "all" else []
    return " ".join([*particle, *article, *rest])
