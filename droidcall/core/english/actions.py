"""A call in plain English, such as "turn on the flashlight" and "turned on the flashlight"."""

import re
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from droidcall.core.blanks import split_blanks
from droidcall.core.conversation import Call, Tool
from droidcall.core.english.dates import spoken_clock, spoken_date
from droidcall.core.english.phone_phrases import PHONE_FUNCTIONS, VALUE_NAMES, phone_phrase
from droidcall.core.jsontext import Object
from droidcall.core.times import parse_time

# Verbs of tools that are called for what they return, and of tools that are called to act.
_LOOK_UP_VERBS = """
analyze analyse assess autocomplete browse calculate check classify compare compute convert count
decode decrypt detect determine discover encode encrypt estimate evaluate extract fetch filter find
flatten forecast generate get identify inspect list locate look measure obtain parse
predict project query read recommend retrieve return reverse scan search simulate solve sort
split suggest summarize translate validate verify view expand provide
"""
# These may do either: "performs a search", "performs a reset".
_AMBIGUOUS_VERBS = "perform conduct format merge roll"
_ACTION_VERBS = """
activate add adjust apply archive arm assign block book buy call cancel capture change clean clear
close configure connect control copy create deactivate delete deploy dim disable disconnect
download edit enable end execute export give import initiate insert install invite join launch
lock log make mark modify move mute navigate notify open order pause pay place play post print
publish put record refund register remind remove rename reply reserve reset restart resume ring
run save schedule send set share show skip snooze start stop store submit switch sync take toggle
track transfer turn unlock unmute update upload water write
"""
_LOOKS_UP: dict[str, bool | None] = dict.fromkeys(_AMBIGUOUS_VERBS.split())
_LOOKS_UP |= dict.fromkeys(_LOOK_UP_VERBS.split(), True)
_LOOKS_UP |= dict.fromkeys(_ACTION_VERBS.split(), False)
_IRREGULAR = """
buy:bought find:found forecast:forecast get:got give:gave make:made pay:paid put:put read:read
reset:reset ring:rang run:ran send:sent set:set split:split take:took write:wrote cancel:canceled
control:controlled dim:dimmed log:logged scan:scanned skip:skipped stop:stopped submit:submitted
transfer:transferred format:formatted
"""
_PAST = dict(pair.split(":") for pair in _IRREGULAR.split())
# A tool "returns the forecast", and its caller "gets" it.
_AS_THE_CALLER = {"return": "get", "provide": "get"}
# The commonest verbs of looking up also act: "check a guest in", "get a cab to come".
_MAY_ACT = re.compile(
    r"^check (?:(?:\w+ ){0,2}(?:in|out)(?: for\b|$)|in |out )|^list an? |^get an? \w+ to "
)
# A tool's name that suggests an action: "return book", "check in".
_NAMED_TO_ACT = re.compile(r"return |\w+ (?:in|out|off|on|up)$")

# What a description may have before its verb: "This function is used to ", "Use this tool to ".
_PREAMBLE = re.compile(
    r"(?:(?:this|the|an?) )?(?:(?:api|endpoint|function|tool|method) )+(?:is used "
    r"|allows? \w+ |will |can |that )?(?:to )?"
    r"|use this (?:\w+ )?to ",
    re.IGNORECASE,
)
# Where the object of a description's verb ends: at ", ", " based on ", " for ", " and returns ".
_END_OF_OBJECT = re.compile(
    r"[;:]|\.(?:\s|$)| - |,? (?:based on|optionally|using|given|via|according to|such as|including"
    r"|for|from|with|within|by|in|at|to|between|through|associated|related|available|and returns) "
    r"| (?:of|on|about) (?:an? |the )?(?:specified|given|provided|specific|particular)\b"
)
_ASIDE = re.compile(r" ?\([^()]*\)")  # " (BMI)"
# "a given", "the specified": each becomes "the".
_LEAD_IN = re.compile(r"\b(?:an?|the) (?:given|specified|provided|specific|particular)\b")
# An object with one of these words is a choice or a clause, or is true only with what was cut off.
_UNSURE_WORDS = frozenset(
    """
    and or either both that which who whose what when where why how if whether is are be all every
    each any some more multiple various other another this these those it its their your you me my
    one has have had will would can could should may must taken made
    not only as in to for from with by into than up down out off
    specified given provided specific particular
    """.split()
)
_PREPOSITIONS = frozenset(["of", "on", "about"])
_ADJECTIVES = frozenset("open closed new current active available popular random".split())
# An object of only these words, as in "fetch the details", does not say which tool is meant.
_EMPTY_WORDS = frozenset("the detailed data details info information item result results".split())
_MASS_NOUNS = frozenset(["information", "data", "text", "music", "money"])
_LINKS = _PREPOSITIONS | {"a", "an", "the"}  # an object can't end with one
_PARTICLE = re.compile(r"(?:on|off|up) (?=the |an? )")  # "turn on the lamp"
_PLAIN_WORD = re.compile(r"[A-Za-z][A-Za-z-]+(?:'s)?|[Aa]")
# These are never nouns. "Order details" and "Record of sales" begin with no verb.
_ONLY_VERBS = frozenset(
    """
    activate add adjust analyse analyze apply assess assign browse calculate cancel classify compare
    compute configure connect convert create deactivate decode decrypt delete deploy detect
    determine disable disconnect discover enable encode encrypt evaluate execute extract fetch find
    flatten generate get identify initiate insert inspect install locate modify navigate notify
    obtain parse perform predict provide publish recommend remind remove rename retrieve send set
    simulate solve submit suggest summarize translate turn unlock unmute validate verify write
    """.split()
)
_AFTER_A_VERB = ("a", "an", "the", "for", "if", "whether", "all", "up", "your")
_MOST_WORDS = 7
_WORD, HUMP = re.compile(r"[^\W_]+"), re.compile(r"(?<=[a-z])(?=[A-Z])")

_LONGEST_VALUE = 100
_MOST_ITEMS = 6
# A string that holds JSON or the like: {"a": 1}, ["a"], [1, 2]
_LIKE_DATA = re.compile(r"""[{}]|\[\s*["'\d[]""")


def words_of(name: str) -> list[str]:
    """The lower-case words of a name such as `getWeather` or `get_weather`."""
    return _WORD.findall(name if name.islower() else HUMP.sub(" ", name).lower())


class Action(NamedTuple):
    """A call in words: `do` in the present tense, and `did` in the past."""

    do: str
    did: str
    looks_up: bool | None = False  # its result is wanted, and not its effect; None: unknown
    only_names_tool: bool = False  # as "call the x tool" does


@lru_cache(maxsize=4096)
def phrase_of(name: str, description: str) -> Action:
    """What a tool does, by its description or its name. Unless that is sure, it names the tool.

    >>> phrase_of("wx", "Fetches the forecast for a given city using the Sky API.")[:3]
    ('fetch the forecast', 'fetched the forecast', True)
    >>> phrase_of("wx", "Fetches or clears the forecast.")[:3]
    ('call the wx tool', 'called the wx tool', None)
    """
    text = " ".join(description[:500].split())
    text = _ASIDE.sub("", text) if "(" in text else text
    text = text[preamble.end() :] if (preamble := _PREAMBLE.match(text)) else text
    verb, rest = _leading_verb(text)
    target = _LEAD_IN.sub("the", _END_OF_OBJECT.split(f" {rest}", 1)[0]).strip() if verb else ""
    name_words = words_of(name.rpartition(".")[2])
    is_plain = verb and _is_plain_object(target)
    if not is_plain:
        # The name may give a phrase: get_weather is "get the weather".
        named_verb = known_verb(name_words[0]) if len(name_words) > 1 else None
        is_an_order = named_verb in name_words[:1]  # "get", and not "gets"
        agrees = verb is None or _LOOKS_UP[verb] == _LOOKS_UP.get(named_verb or "")
        if is_an_order and agrees and (named_verb == verb or named_verb in _ONLY_VERBS):
            verb, target = named_verb, _with_article(name_words[1:])
            is_plain = _is_plain_object(target)
    is_look_up = _LOOKS_UP[verb] if verb else None
    is_said_to_act = _MAY_ACT.match(f"{verb} {rest}".lower().rstrip("."))
    may_act = is_said_to_act or _NAMED_TO_ACT.match(" ".join(name_words))
    if is_look_up and may_act:
        is_look_up = None
    if not (verb and is_plain) or is_said_to_act:
        tool = f"the {name if '<' not in name and len(name) < 100 else 'requested'} tool"
        return Action(f"call {tool}", f"called {tool}", is_look_up, only_names_tool=True)
    verb = verb if may_act else _AS_THE_CALLER.get(verb, verb)
    past = _PAST.get(verb) or _regular_past(verb)
    target = _with_determiner(target)
    return Action(f"{verb} {target}", f"{past} {target}", is_look_up)


def _leading_verb(text: str) -> tuple[str | None, str]:
    """The verb that a description surely begins with, and the words after it."""
    first, _, rest = text.partition(" ")
    verb = known_verb(first)
    if not verb:
        return None, rest
    if rest.startswith(("and ", "or ")) and (second := re.match(r"(and|or) (\w+) ", rest)):
        # "Fetches and returns" is said with its first verb. "Starts or stops" may be either.
        is_alike = _LOOKS_UP[verb] and _LOOKS_UP.get(known_verb(second[2]) or "")
        return (verb, rest[second.end() :]) if is_alike else (None, rest)
    following = rest.partition(" ")[0].lower()
    if following == "of":
        return None, rest
    is_sure = verb in _ONLY_VERBS or first.lower() != verb or following in _AFTER_A_VERB
    return (verb if is_sure else None), rest


def _is_plain_object(target: str) -> bool:
    """Whether some words are a short noun phrase, such as "the price of a ticket"."""
    target = target[particle.end() :] if (particle := _PARTICLE.match(target)) else target
    words = target.lower().split()
    return (
        0 < len(words) <= _MOST_WORDS
        and _UNSURE_WORDS.isdisjoint(words)
        and not _EMPTY_WORDS.issuperset(words)
        and words[0] not in _PREPOSITIONS
        and words[-1] not in _LINKS
        and not target.rstrip().endswith(("ed", "ing", "ly"))  # "replies relating" has lost its end
        and all(map(_PLAIN_WORD.fullmatch, target.split()))
    )


@lru_cache(maxsize=1024)
def known_verb(word: str) -> str | None:
    """The plain form of a verb that tools are described with, or None for any other word."""
    word = word.lower()
    forms = (word, word.removesuffix("s"), word.removesuffix("es"), word.removesuffix("ies") + "y")
    return next((form for form in forms if form in _LOOKS_UP), None)


@cache
def _regular_past(verb: str) -> str:
    return re.sub(r"(?<![aeiou])y$", "i", verb).removesuffix("e") + "ed"


def _with_determiner(target: str) -> str:
    """A description may say "retrieves media plan", where a sentence needs "the media plan"."""
    words = target.lower().split()
    head = next((word for word, after in pairwise(words) if after in _PREPOSITIONS), words[-1])
    needs_none = words[0] in _LINKS | {"off", "up"} or head in _MASS_NOUNS or head.endswith("s")
    return target if needs_none else f"the {target}"


def _with_article(words: list[str]) -> str:
    """The object in a tool's name: ["on", "lights"] gives "on the lights"."""
    particle = words[:1] if words[0] in ("on", "off") else []
    nouns = words[len(particle) :]
    is_plain = (
        all(len(word) > 2 and word not in _ONLY_VERBS for word in nouns)
        and not (len(nouns) == 1 and nouns[0] in _ADJECTIVES)
        and not _END_OF_OBJECT.search(f" {' '.join(nouns)}")
    )
    return " ".join([*particle, "the", *nouns]) if is_plain else ""


def describe(call: Call, tool: Tool | None = None) -> Action:
    """Put a call into words: by the tool's own `phrases`, by ours, or from its description."""
    action = _worded(call, tool)
    stated = stated_look_up(tool) if tool and tool.extras else None
    return action if stated is None else action._replace(looks_up=stated)


def looks_up(tool: Tool) -> bool:
    """Whether a tool is known to be called for its result, and not to act."""
    return describe(Call(tool.name, {}), tool).looks_up is True


def stated_look_up(tool: Tool) -> bool | None:
    """A tool's `looks_up`, or MCP's `readOnlyHint`. None if it has neither."""
    for place in (tool.extras.get("phrases"), tool.extras, tool.extras.get("annotations")):
        for key in ("looks_up", "readOnlyHint"):
            if isinstance(place, dict) and isinstance(stated := place.get(key), bool):
                return stated
    return None


def _worded(call: Call, tool: Tool | None) -> Action:
    own = tool.extras.get("phrases") if tool else None
    if own and (do := _filled(own["do"], call)) and (did := _filled(own["did"], call)):
        return Action(do, did)
    if tool and tool.name in PHONE_FUNCTIONS and (phrase := phone_phrase(tool)):
        do, did = phrase.verb.split("/")
        for pattern in phrase.objects.split("|"):
            if target := _filled(pattern, call):
                return Action(f"{do} {target}", f"{did} {target}")
    return phrase_of(call.name, tool.description if tool else "")


def _filled(pattern: str, call: Call) -> str:
    """The pattern with the call's arguments in it, or "" if one of them can't be said."""
    text, blanks = split_blanks(pattern)
    for name, following in blanks:
        if not (value := spoken(name, call.arguments.get(name))):
            return ""
        text += value + following
    return text


def _members_in_words(data: Object) -> list[str]:
    members = []
    for name, value in data.items():
        if isinstance(value, dict):  # its own names say enough
            members += _members_in_words(value)
            continue
        text = _value_in_words(name, value)
        if text and len(text) <= _LONGEST_VALUE and "<" not in text + name:
            members.append(f"{' '.join(words_of(name)) or 'value'}: {text}")
    return members


def _value_in_words(name: str, value: Any) -> str:
    if isinstance(value, list):
        items = [
            "" if isinstance(item, list | dict) else _value_in_words(name, item) for item in value
        ]
        is_short = 0 < len(items) <= _MOST_ITEMS and all(items)
        return join(items) if is_short else f"{len(items)} item{'' if len(items) == 1 else 's'}"
    if isinstance(value, str):
        text = " ".join(value.split())
        quoted = f'"{text}"' if text and not _LIKE_DATA.search(text) else ""
        return spoken(name, value) if parse_time(value) else quoted
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if value is None else str(value)


def in_words(result: Any) -> str:
    """A result that is JSON, without its syntax, or "" if it is too large to be said whole.

    >>> in_words({"room": {"celsius": 14}, "days": ["Sat", "Sun"]})
    'celsius: 14, days: "Sat" and "Sun"'
    """
    if isinstance(result, list) and len(result) == 1:
        result = result[0]
    parts = _members_in_words(result) if isinstance(result, dict) else [_value_in_words("", result)]
    return ", ".join(parts) if len(parts) <= _MOST_ITEMS else ""


def spoken(name: str, value: Any) -> str:
    """A value as a sentence can hold it, or "" where it can't."""
    if isinstance(value, list):
        parts = [spoken(name, item) for item in value]
        return join(parts) if 0 < len(parts) <= 3 and all(parts) else ""
    if type(value) in (int, float):
        return f"{value:02}" if name == "EXTRA_MINUTES" else str(value)
    if not isinstance(value, str) or len(value) > _LONGEST_VALUE or "<" in value:
        return ""
    if value[4:5] == "-" and (when := parse_time(value)):
        has_clock = len(value) > len("YYYY-MM-DD")
        clock = f" at {spoken_clock(when.hour, when.minute)}" if has_clock else ""
        return spoken_date(when) + clock
    if name in VALUE_NAMES:
        value = VALUE_NAMES[name].get(value, value)
    return "" if name == "datetime" else " ".join(value.split()).rstrip(".")


def join(parts: list[str]) -> str:
    """Join phrases as English does: "a, b, and c"."""
    if len(parts) <= 2:
        return " and ".join(parts)
    return f"{', '.join(parts[:-1])}, and {parts[-1]}"


def is_verb(word: str) -> bool:
    """Whether a word is one of the verbs that we know of tools."""
    return word in _LOOKS_UP
