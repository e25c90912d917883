"""The kind of a reply: a call, a question, a refusal or an answer."""

import re

from droidcall.core.conversation import ASK, CALL, DECLINE, KINDS, UNDECIDED
from droidcall.core.english.replies import claims_success, kind_of_text
from droidcall.core.errors import RowError, clip
from droidcall.core.jsontext import Object, try_loads
from droidcall.core.syntax.replies import after_reasoning
from droidcall.scoring.replies import Attempt

SILENCE = "silence"
# The kind of a row that has no calls and states no kind, and of a reply that is an empty list.
NO_CALL = "no call"
_MARKUP = re.compile(r"</?answer>|<\|?\w+\|?>")  # such as <end_of_turn> and <|im_end|>
_EMPTY_LIST = re.compile(r"[$ ]*\[\s*\][$ ]*")  # [], or $[]$ with DroidCall's separators


def spoken_text(reply: str) -> str:
    """What the user would hear of a reply: no reasoning, and no tags."""
    return _MARKUP.sub("", after_reasoning(reply) or "").strip()


def stated_kind(row: Object) -> str | None:
    """The row's `kind`, in any case. Raises RowError for one that does not exist."""
    kind = str(row.get("kind") or "").strip().lower()
    if kind not in ("", *KINDS, UNDECIDED):
        raise RowError("malformed-row", f"`kind` is {clip(row['kind'])}. Write {', '.join(KINDS)}.")
    return kind or None


def kind_of_attempt(attempt: Attempt) -> str:
    """The kind of the first reply, as far as the reply alone tells it."""
    if attempt.question:
        return ASK
    if attempt.words is None:
        return CALL if attempt.tries_to_call else NO_CALL
    text = spoken_text(attempt.words)
    if _EMPTY_LIST.fullmatch(text):
        return DECLINE
    if isinstance(envelope := try_loads(text), dict) and envelope.get("function_calls") == []:
        return NO_CALL  # Needle's reply without calls
    if not re.search(r"\w", text):
        return SILENCE
    return kind_of_text(text) or UNDECIDED


def kind_mistake(due: str, replied: str, has_labels: bool) -> str | None:
    """What is wrong with the kind, or UNDECIDED. Where calls are due, the metric alone judges."""
    if due == CALL:
        return None
    if replied == NO_CALL:  # without its words, it can't be shown to ask
        return UNDECIDED if due == ASK else None
    if replied == SILENCE:
        return "silence"
    if replied == CALL:
        return "missing-question" if has_labels else "false-call"
    if due != NO_CALL and UNDECIDED in (due, replied):
        return UNDECIDED
    if due in (NO_CALL, replied):
        return None
    return "missing-question" if due == ASK else "wrong-kind"


def mistake_after_error(attempt: Attempt, labelled_words: str | None) -> str | None:
    """What is wrong with the last words after a failed call, or UNDECIDED."""
    if attempt.after_error is None:
        return None
    text = spoken_text(attempt.after_error)
    if text == labelled_words:
        return None
    if not re.search(r"\w", text):
        return "silence"
    return {True: "false-success", False: None, None: UNDECIDED}[claims_success(text)]
