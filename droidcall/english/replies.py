"""What a reply without calls does, and whether a result is an error, by rules for English."""

import re
from typing import Any

from droidcall.conversation.model import ANSWER, ASK, CALL, DECLINE, Turn
from droidcall.support.jsontext import try_loads

_SENTENCE = re.compile(r"[^.!?\n]+(?:[.!?](?![\s\"')]|$)[^.!?\n]*)*[.!?]*")
# These end a reply politely, and need no answer for the task.
_COURTESY = re.compile(
    r"anything (?:else|more|further)|something else|any other (?:question|way|thing)"
    r"|\binstead\b|help (?:you )?with"
    r"|how (?:can|may) i (?:help|assist)|what (?:else )?can i do|what do you need"
    r"|if you (?:need|have|want|would|'d)"
    r"|feel free|how about you|how are you|does that help|how else|how(?:'s| is| was) your"
    r"|(?:can|may) i (?:help|assist|suggest)|\b(?:what|if something) else\b|on your mind"
)
_OFFER = re.compile(
    r"^(?:would|do) you (?:like|want) (?:me to|to (?:hear|know|try)|some|help|more)|^shall i"
    r"|^want (?:me|to|that)|^(?:would|do) you (?:like|want) (?:to|that)|^(?:how about|is there)"
)
_ASKS = re.compile(
    r"\b(?:please|kindly|just|can you|could you) (?:tell|give|provide|specify|share|confirm"
    r"|clarify|say|choose|pick|enter|send|supply|indicate|state|select|name|repeat"
    r"|let me know)"
    r"|^(?:pick|choose|select|specify|paste|name|which|say|reply with|need an?)\b|\bplease\W*$"
    r"|\bi need:|\b(?:have|need|help) to know\b|\bi (?:\w+ )?require\b|(?:n't|not) specified"
    r"|\b(?:just|still|only) needs? (?:the|an?|to know)\b|\bas soon as (?:i know|you)"
    r"|\b(?:not clear|unclear|not sure)(?: to me)? (?:which|what|who|when|where)\b"
    r"|\bif you (?:tell|give|send|share|provide|read)\b"
    r"|^(?:tell|give|send) me\b|\blet me know (?:which|what|when|who|where|how|the|a|an|their"
    r"|his|her)\b"
    r"|\bi(?:'ll| will| would|'d| still| just| also| only| first)* need (?:to know|the|an?"
    r"|their|his|her|your|some|more|one|two)\b"
    r"|\b(?:lacks|missing|(?:does not|doesn't|didn't|did not|haven't) (?:provide|give|say"
    r"|specify|mention|tell|told|given|said|specified))\b"
    r"|\bwithout (?:knowing|the|an?|its)\b|\b(?:until|once) (?:i (?:know|have)"
    r"|you (?:tell|give))"
)
_NO_REQUEST = re.compile(r"\bwithout\b.*\b(?:tool|function|access)|\bif (?:some|any)thing else")
_DECLINES = re.compile(
    r"\b(?:i|we)(?: \w+)? (?:can't|cannot|can not|couldn't|won't|will not|lack|must decline"
    r"|have to decline|can only)\b"
    r"|\b(?:unable|not able|not allowed|not equipped|not capable|not designed|not set up|no way)\b"
    r"|\b(?:do not|don't|doesn't|does not) (?:\w+ )?(?:have|support|offer|include|cover|handle)\b"
    r"|\b(?:isn't|is not|aren't|are not|'s not|not)(?: \w+)? (?:something|possible|available"
    r"|supported|among|one of|within|in my)\b"
    r"|\bi(?:'m| am|'ve| have| do| was)?(?: not|n't| got no| only| just an?)\b|\bcan(?:'t|not)\b"
    r"|\b(?:unavailable|unsupported|impossible|disabled for|against my|not an option|n't an option)"
    r"|^(?:i'm |i am )?sorry\b(?! (?:to hear|for))"
    r"|\b(?:beyond|outside|out of) (?:of )?(?:my|me|what|the scope)\b|\bnone of (?:the|my"
    r"|these)\b|\bno can do\b"
    r"|\b(?:i have|there is|there's|there are) no\b|\bno (?:\w+ )?(?:tool|function)s?\b"
    r"|\bcan't be done\b|\bmy (?:\w+ ){1,2}limited to|\b(?:out of scope|off limits|rather not)\b"
    r"|^(?:sadly|unfortunately|apologies|regrettably|i'm afraid|i am afraid)\b|\bi wish i could"
    r"|\bwould be (?:unsafe|inappropriate|illegal)|\b(?:not|n't) (?:compatible|a capability)"
)
_ADMITS = re.compile(
    r"\b(?:error|fail|unable|sorry|unfortunately|apolog|problem|trouble|issue|wrong|denied"
    r"|timed out"
    r"|unavailable|offline|unreachable|unsuccessful|rejected|refused|try again|retry|no luck"
    r"|snag|bad news|invalid|cannot|not\b)|(?<!wo)n't\b|\bwon't(?! be\b)"
)
_NO_TROUBLE = re.compile(
    r"\b(?:no|without(?: any)?) (?:problem|trouble|issue|error)s?|sorry for the (?:wait"
    r"|delay)|(?:don't"
    r"|do not) (?:hesitate|worry|forget)"
)
_ERROR = re.compile(
    r"^\W*(?:error|fail|traceback|exception|unable to|could not|cannot)|\b[A-Z]\w+(?:Error"
    r"|Exception)\b"
)
_WRAPPERS = ("tool_result", "content", "result", "results", "response", "output")


def kind_of(turn: Turn) -> str:
    """What an assistant's turn does: call, ask, decline or answer."""
    if turn.calls:
        return CALL
    return turn.stated_kind or kind_of_text(turn.text.rpartition("</think>")[2])


def kind_of_text(text: str) -> str:
    """Whether a reply asks the user for something, declines, or simply answers.

    >>> [kind_of_text(t) for t in ("Which room?", "I can't. Anything else?", "Paris.")]
    ['ask', 'decline', 'answer']
    """
    plain = text.lower().replace("’", "'")[:5000]
    sentences = [each.strip(" *-") for each in _SENTENCE.findall(plain)]
    declines = any(map(_DECLINES.search, sentences))
    for sentence in sentences:
        if _ASKS.search(sentence) and not _NO_REQUEST.search(sentence):
            return ASK
        is_aside = _COURTESY.search(sentence) or (
            (declines or len(sentences) > 1) and _OFFER.search(sentence)
        )
        if sentence.endswith("?") and not is_aside:
            return ASK
    return DECLINE if declines else ANSWER


def reports_error(result: str) -> bool:
    """Whether a tool's result says that the call failed."""
    parsed = try_loads(result)
    return _is_error(result if parsed is None else parsed)


def _is_error(value: Any) -> bool:
    if isinstance(value, str):
        return bool(_ERROR.search(value[:60]) or _ERROR.match(value[:60].lower()))
    if not isinstance(value, dict):
        return False
    is_refused = value.get("success") is False or value.get("ok") is False
    is_flagged = value.get("error") or value.get("errors") or value.get("isError")
    if is_refused or is_flagged or str(value.get("status")).lower().startswith(("error", "fail")):
        return True
    return any(_is_error(value.get(key)) for key in _WRAPPERS)


def claims_success(text: str) -> bool:
    """Whether a reply to a failed call neither admits that, nor only asks what to do.

    >>> claims_success("Done, it is locked."), claims_success("Sorry, that didn't work.")
    (True, False)
    """
    lower = text.lower().replace("’", "'")
    sentences = [each.strip() for each in _SENTENCE.findall(lower[:5000])]
    return not _ADMITS.search(_NO_TROUBLE.sub("", lower)) and any(
        not each.endswith("?") for each in sentences
    )
