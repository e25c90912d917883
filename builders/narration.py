"""The reasoning and the confirmation that a source lacks."""

import struct
from collections import Counter
from itertools import cycle

from droidcall.builders import templates
from droidcall.builders.actions import Action, describe, join
from droidcall.conversation.model import Conversation
from droidcall.conversation.resolve import Step
from droidcall.support.jsontext import try_loads


class Narrator:
    """Follows the steps taken for one request, and words what comes between them."""

    def __init__(self, conversation: Conversation, seed: int) -> None:
        self._draws = cycle(struct.unpack(">16H", conversation.seed_for(seed, "templates")))
        self._taken: list[tuple[Step, Action]] = []
        self._failed: list[Action] = []

    def _choose(self, pool: tuple[str, ...]) -> str:
        draw: int = next(self._draws)
        return pool[draw % len(pool)]

    def before(self, step: Step) -> str:
        """The reasoning before a step, which then counts as taken."""
        action = describe(step.call)
        if not self._taken:
            thought = self._choose(templates.BEFORE_FIRST_CALL).format(do=action.do)
        elif self._failed and self._failed[-1] is self._taken[-1][1]:
            thought = templates.AFTER_FAILURE.format(do=action.do)
        else:
            last = self._taken[-1][1]
            do = f"{action.do} again" if action == last else action.do
            thought = self._choose(templates.BETWEEN_CALLS).format(did=last.did, do=do)
        self._taken.append((step, action))
        if step.call.result is not None and _reports_error(step.call.result):
            self._failed.append(action)
        return thought

    def close(self) -> tuple[str, str]:
        """The last reasoning and the confirmation. The next step begins a new request."""
        taken, failed, self._taken, self._failed = self._taken, self._failed, [], []
        if not taken:
            return templates.BEFORE_PLAIN_REPLY, ""
        if failed:
            done = _summary([each.did for _, each in taken if not any(each is f for f in failed)])
            news = templates.BAD_NEWS.format(do=_summary([action.do for action in failed]))
            return templates.BEFORE_BAD_NEWS, f"I {done}. {news}" if done else news
        done = _summary([action.did for _, action in taken])
        thought = self._choose(templates.AFTER_LAST_RESULT).format(did=done)
        if any(step.value is not None for step, _ in taken):
            used = str([step.call.arguments for step, _ in taken])
            done = _summary([action.did + _finding(step, used) for step, action in taken])
        return thought, self._choose(templates.CONFIRMATION).format(did=done)


def _summary(phrases: list[str]) -> str:
    if len(set(phrases)) == len(phrases):
        return join(phrases)
    times = {1: "", 2: " twice"}
    return join([p + times.get(n, f" {n} times") for p, n in Counter(phrases).items()])


def _finding(step: Step, used: str) -> str:
    """What a look-up found, unless a later call already used it. A URI tells the user nothing."""
    value = step.value
    is_worth_saying = type(value) in (str, int, float) and "content://" not in str(value)
    return f" ({value})" if is_worth_saying and str(value) not in used else ""


def _reports_error(result: str) -> bool:
    parsed = try_loads(result)
    if not isinstance(parsed, dict):
        return result.lstrip().lower().startswith(("error", "fail", "traceback"))
    status = str(parsed.get("status")).lower()
    is_refused = parsed.get("success") is False or parsed.get("ok") is False
    return is_refused or bool(parsed.get("error")) or status.startswith(("error", "fail"))
