"""Whether a text is English, and what it is about."""

import re
from functools import lru_cache

from droidcall.core.conversation import Tool
from droidcall.core.english.actions import HUMP, known_verb

_ENGLISH = """
the you your yours this that these those with and please what which who whom when where why how it
its they them their there here would could should can cannot shall must not from about into out up
off our us she his him any anything some something else more much many very just only still already
now today tomorrow tonight yesterday next last morning afternoon evening night day days week month
year hour hours minutes seconds time yes sorry thanks thank hello good great sure done welcome glad
happy help need want like know tell let see think hear wake does did been were if than then too
again because while before after until every each all both other new right back one two three
monday tuesday wednesday thursday friday saturday sunday nothing without unable unfortunately afraid
congratulations course phone number name email called named titled meeting event calendar message
is are have has be of for my we or but by at mail dot underscore
january february march june july august october december
"""
# Other languages have these too, so they show nothing either way.
_SHARED = "a an i in on to so no me do as am pm was will also her had he go ok okay hi com"
_FOREIGN = """
der das und ist nicht ein eine einen ich mit für auf um uhr bitte kann sie zu den dem von mir wie
le la les des du est pas une je pour avec vous et de à au ne que qui el los las una es por para con
un en lo del y il di che non per una sono het een niet ik voor van op não um uma os och att är
jag ikke det nie się jest bir için ve yang dan tidak saya
"""
# A word votes 1 for English, -1 for another language, or 0.
_VOTES = dict.fromkeys(_ENGLISH.split(), 1) | dict.fromkeys(_SHARED.split(), 0)
_VOTES |= dict.fromkeys(_FOREIGN.split(), -1)
_WORD = re.compile(r"[^\W\d_]+(?:'[a-z]+)?")
# A quotation in any quotes, or an email address.
_QUOTED = re.compile(r"""“[^”]{1,500}”|"[^"]{1,500}"|(?<!\w)'[^']{1,500}'(?!\w)|(?<!\S)\S+@\S+""")
_ONLY_ENGLISH = re.compile(r"(?i)\b(?:the|please|with|and|your?|it|this|that|set|give|add)\b")
_CONTRACTED = ("'m", "'re", "'ve", "'ll", "'d", "n't")

# Tools with words of one group in their names can often do each other's job.
_RELATED = (
    "alarm timer event calendar reminder remind schedule",
    "call dial email mail message sms text",
    "camera capture photo image picture video record",
    "contact pick people person",
    "document content file ringtone",
    "flashlight torch light",
    "map location place navigate direction route search web browse",
    "setting wifi bluetooth network",
    "music song track audio play",
    "weather forecast temperature",
)
_TOPICS = {word: group for group in _RELATED for word in group.split()}
_GENERIC_WORDS = frozenset(
    """a action all an and api by create for from get in info insert intent is it list of off on
    open or send set show that the this to turn user v with""".split()
)
_COMMON_WORDS = frozenset(
    "the and for that its what was one any such with this from new their name string list".split()
)


@lru_cache(maxsize=1024)
def is_english(text: str) -> bool | None:
    """Whether a text is English, apart from its quotations and names. None if few words tell.

    >>> [is_english(text) for text in ("Wake me at six.", "Weck mich um sechs.", "Paris.")]
    [True, False, None]
    """
    words = _WORD.findall(_QUOTED.sub(" ", text[:5000].replace("’", "'")))
    english = foreign = unknown = 0
    for place, word in enumerate(words):
        vote = _vote(word.lower())
        if not word.isascii() and max(word) > "\u036f":  # another script, which may have no spaces
            foreign += max(len(word) // 3, 1)
        elif vote == 1:
            english += 1
        elif place == 0 or word.islower():
            foreign += vote == -1 or not word.isascii()
            unknown += vote is None
    if english > foreign and unknown <= 3 * (english - foreign) + 1:
        return True
    return False if foreign > english or (unknown > 5 and not english) else None


def is_surely_english(text: str) -> bool:
    """Whether a text also has a word that hardly any other language has."""
    return bool(is_english(text) and _ONLY_ENGLISH.search(text))


@lru_cache(maxsize=4096)
def _vote(word: str) -> int | None:
    vote = _VOTES.get(word.removesuffix("'s"))
    is_verb = vote is None and (known_verb(word) or (word.endswith("ed") and len(word) > 5))
    return 1 if is_verb or word.endswith(_CONTRACTED) else vote


def could_stand_in(tool: Tool, needed: Tool) -> bool | None:
    """Whether `tool` might do the job of `needed`. None if either is in another language."""
    if tool.name == needed.name or topics_of(tool.name) & topics_of(needed.name):
        return True
    if False in (is_english(tool.description), is_english(needed.description)):
        return None
    ours, theirs = topics_of(tool.description), topics_of(needed.description)
    return bool(ours & theirs) and 2 * len(ours & theirs) >= min(len(ours), len(theirs))


def could_serve(tool: Tool, request: str) -> bool | None:
    """Whether a tool might do what a request asks. None if either is in another language."""
    if topics_of(request) & topics_of(f"{tool.name} {tool.description}"):
        return True
    return None if False in (is_english(request), is_english(tool.description)) else False


@lru_cache(maxsize=8192)
def topics_of(text: str) -> frozenset[str]:
    """The topics that a text touches. Words for related jobs count as one."""
    spaced = HUMP.sub(" ", text).lower()
    words = {word for word in re.findall(r"[^\W\d_]+", spaced) if word not in _GENERIC_WORDS}
    stems = {word.removesuffix("s") for word in words} - _GENERIC_WORDS
    return frozenset(_TOPICS.get(stem, stem) for stem in stems)


def telling_words(text: object) -> set[str]:
    """The distinctive words of a description, in the singular."""
    words = set(re.findall(r"[a-z]{2,}", str(text).lower())) - _COMMON_WORDS
    return {word.removesuffix("s") for word in words if len(word) > 2 or word == "id"}
