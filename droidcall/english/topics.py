"""What a name or a description is about, so that tools and requests can be compared."""

import re
from functools import lru_cache

from droidcall.conversation.model import Tool
from droidcall.english.descriptions import HUMP
from droidcall.english.language import is_english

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
_GENERIC = (
    "a action all an and api by create for from get in info insert intent is it list of off on "
    "open or send set show that the this to turn user v with"
)
_IGNORED = frozenset(_GENERIC.split())
_COMMON = "the and for that its what was one any such with this from new their name string list"
_UNTELLING = frozenset(_COMMON.split())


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
    words = {word for word in re.findall(r"[^\W\d_]+", spaced) if word not in _IGNORED}
    stems = {word.removesuffix("s") for word in words} - _IGNORED
    return frozenset(_TOPICS.get(stem, stem) for stem in stems)


def telling_words(text: object) -> set[str]:
    """The words of a description that can tell what kind of value is meant."""
    words = set(re.findall(r"[a-z]{2,}", str(text).lower())) - _UNTELLING
    return {word.removesuffix("s") for word in words if len(word) > 2 or word == "id"}
