"""The reasoning and the confirmation that a source lacks."""

import struct
from itertools import cycle

from droidcall.builders.narration import templates
from droidcall.builders.narration.derivations import Times, derive_from_results
from droidcall.conversation.model import ANSWER, ASK, DECLINE, Conversation, Turn
from droidcall.english import replies
from droidcall.english.actions import Action, describe, join
from droidcall.english.descriptions import words_of
from droidcall.english.replies import kind_of
from droidcall.simulation.steps import SUCCESS, Step
from droidcall.sources.catalog import Catalog

_LONGEST_FINDING = 120
_MOST_IN_DETAIL = 3


class Narrator:
    """Follows the steps taken for one request, and words what comes between them."""

    def __init__(
        self, conversation: Conversation, seed: int, catalog: Catalog | None = None
    ) -> None:
        self._conversation = conversation
        self._request, self._times = conversation.request, Times(conversation)
        self._catalog = catalog.given if catalog else {}
        self._draws = cycle(struct.unpack(">16H", conversation.seed_for(seed, "templates")))
        self._steps: list[Step] = []  # of the whole conversation
        self._taken: list[tuple[Action, str]] = []  # for this request: each action, and its outcome

    def _choose(self, pool: tuple[str, ...]) -> str:
        draw: int = next(self._draws)
        return pool[draw % len(pool)]

    def _describe(self, step: Step) -> Action:
        listed = self._catalog.get(step.call.name)
        has_phrases = listed and "phrases" in listed.extras
        tool = listed if has_phrases else self._conversation.tool(step.call.name)
        return describe(step.call, tool)

    def take(self, step: Step) -> Action:
        """Count a step as taken."""
        action = self._describe(step)
        if step.call.result is not None and replies.reports_error(step.call.result):
            outcome = "failed"
        else:
            outcome = "empty" if action.looks_up and step.output == SUCCESS else "done"
        self._steps.append(step)
        self._taken.append((action, outcome))
        return action

    def before(self, step: Step) -> str:
        """The reasoning before a step, which then counts as taken."""
        thoughts = [*derive_from_results(step, self._steps, self._request)] if self._steps else []
        thoughts += self._times.derive(step.call)
        last, outcome = self._taken[-1] if self._taken else (None, "")
        action = self.take(step)
        if last is None:
            plan = self._choose(templates.BEFORE_FIRST_CALL).format(do=action.do)
            return " ".join([*thoughts, plan])
        do = f"{action.do} again" if action == last else action.do
        if outcome == "done":
            plan = self._choose(templates.BETWEEN_CALLS).format(did=last.did, do=do)
        else:
            pool = templates.AFTER_NO_DATA if outcome == "empty" else (templates.AFTER_FAILURE,)
            plan = self._choose(pool).format(do=do)
        return " ".join([plan, *thoughts])

    def close(self, reply: Turn | None = None) -> tuple[str, str]:
        """The last reasoning and the confirmation. The next step begins a new request.

        `reply` is the source's own reply, if it has one.
        """
        taken, self._taken = self._taken, []
        kind = kind_of(reply) if reply else ANSWER
        outcomes = {outcome for _, outcome in taken}
        if reply and kind == ASK and "failed" not in outcomes:
            wanted = join([f"the {' '.join(words_of(name))}" for name in reply.asks])
            named = templates.BEFORE_NAMED_QUESTION.format(wanted=wanted)
            return named if wanted else templates.BEFORE_QUESTION, ""
        if not taken:
            is_refusal = kind == DECLINE
            return templates.BEFORE_DECLINE if is_refusal else templates.BEFORE_PLAIN_REPLY, ""
        if outcomes != {"done"}:
            return self._bad_news(taken, has_reply=reply is not None)
        actions = [action for action, _ in taken]
        did, steps = _summary(actions, "did"), self._steps[-len(taken) :]
        thought = self._choose(templates.AFTER_LAST_RESULT).format(did=did)
        if any(step.output != SUCCESS for step in steps):
            did = self._with_findings(actions, steps)
        return thought, self._choose(templates.CONFIRMATION).format(did=did)

    def _with_findings(self, actions: list[Action], steps: list[Step]) -> str:
        used = str([step.call.arguments for step in steps])
        found = [_finding(step, action, used) for step, action in zip(steps, actions, strict=True)]
        told = [Action(a.do, a.did + f) if f else a for a, f in zip(actions, found, strict=True)]
        return _summary(told, "did")

    def _bad_news(self, taken: list[tuple[Action, str]], has_reply: bool) -> tuple[str, str]:
        done, empty, failed = (
            [a for a, o in taken if o == each] for each in ("done", "empty", "failed")
        )
        latest = zip(self._steps[-len(taken) :], taken, strict=True)
        steps = [step for step, (_, outcome) in latest if outcome == "done"]
        said = [f"I {self._with_findings(done, steps)}."] if done else []
        if empty:
            said.append(self._choose(templates.NO_DATA).format(do=_summary(empty, "do")))
        if failed:
            said.append(templates.BAD_NEWS.format(do=_summary(failed, "do")))
        no_data = (
            templates.BEFORE_OWN_REPLY if has_reply else self._choose(templates.BEFORE_NO_DATA)
        )
        return templates.BEFORE_BAD_NEWS if failed else no_data, " ".join(said)


def _summary(actions: list[Action], tense: str) -> str:
    """The actions as one phrase. Calls of one tool share its words, and a long list is brief."""
    if len(actions) == 1:
        return str(getattr(actions[0], tense))
    details: dict[str, list[str]] = {}
    for action in actions:
        stem = getattr(action, tense).removesuffix(action.details)
        details.setdefault(stem, []).append(action.details[2:-1])
    phrases = []
    for stem, each in details.items():
        if len(actions) <= _MOST_IN_DETAIL and all(each) and len(set(each)) == len(each):
            phrases.append(f"{stem} ({'; '.join(each)})")
        else:
            phrases.append(stem + {1: "", 2: " twice"}.get(len(each), f" {len(each)} times"))
    return join(phrases)


def _finding(step: Step, action: Action, used: str) -> str:
    """What a look-up found, unless a later call already used it. A URI tells the user nothing."""
    value = step.call.result if action.looks_up and step.value is None else step.value
    text = " ".join(str(value).split())
    is_worth_saying = type(value) in (str, int, float) and "content://" not in text
    is_news = len(text) <= _LONGEST_FINDING and text not in used
    return f" ({text})" if is_worth_saying and is_news else ""
