"""The reasoning and the confirmation that a source lacks."""

import re
import struct
from collections import Counter
from itertools import cycle

import msgspec

from droidcall.builders.narration import templates
from droidcall.builders.narration.derivations import (
    Times,
    derive_from_results,
    list_in_order,
    several_calls,
)
from droidcall.builders.options import Context
from droidcall.core.conversation import ANSWER, ASK, DECLINE, Call, Conversation, Turn, has_failed
from droidcall.core.english.actions import Action, describe, in_words, join, stated_look_up
from droidcall.core.english.parameters import noun_for
from droidcall.core.english.replies import kind_of
from droidcall.core.jsontext import try_loads
from droidcall.core.simulation import SUCCESS, Step
from droidcall.core.syntax.marked import MARK

# How a call went. UNCLEAR is also for a look-up whose result has no data.
DONE, FAILED, UNCLEAR = "done", "failed", "unclear"
_BEFORE_NEXT_CALL = {
    DONE: templates.BETWEEN_CALLS,
    FAILED: (templates.AFTER_FAILURE,),
    UNCLEAR: templates.AFTER_A_RESULT,
}
_BEFORE_WORDS = {ANSWER: templates.BEFORE_PLAIN_REPLY, DECLINE: templates.BEFORE_DECLINE}
_LONGEST_FINDING = 120
_LONGEST_REPORT = 300
_LONGEST_ERROR = 60
_as_numbers = struct.Struct(">16H").unpack


class _Taken(msgspec.Struct):
    step: Step
    action: Action
    outcome: str


class Narrator:
    """Follows the steps taken for one request, and words what comes between them."""

    def __init__(self, conversation: Conversation, context: Context) -> None:
        options = context.options
        self._conversation, self._stated = conversation, context.catalog.stated
        self._times = Times(conversation) if options.reasoning == "derived" else None
        self._draws = cycle(_as_numbers(conversation.seed_for(options.seed, "templates")))
        self._steps: list[Step] = []  # of the whole conversation
        self._taken: list[_Taken] = []  # for this request

    def _choose(self, pool: tuple[str, ...]) -> str:
        draw: int = next(self._draws)
        return pool[draw % len(pool)]

    def _describe(self, call: Call) -> Action:
        listed = self._stated.get(call.name)
        says_more = listed and ("phrases" in listed.extras or stated_look_up(listed) is not None)
        return describe(call, listed if says_more else self._conversation.tool(call.name))

    def take(self, step: Step) -> Action:
        """Count a step as taken."""
        action = self._describe(step.call)
        self._steps.append(step)
        self._taken.append(_Taken(step, action, _outcome(step, action)))
        return action

    def before(self, step: Step, planned: list[Call]) -> str:
        """The reasoning before a step, which then counts as taken. `planned` are its turn's."""
        last = self._taken[-1] if self._taken else None
        steps = self._derivation(self._times, step, planned) if self._times else ""
        action = self.take(step)
        do = action.do
        if last is None:
            return self._choose(templates.BEFORE_FIRST_CALL).format(do=do, steps=steps)
        if action == last.action:
            do = f"{do} again" if action.only_names_tool else f"make another call to {do}"
        template = self._choose(_BEFORE_NEXT_CALL[last.outcome])
        return template.format(did=last.action.did, do=do, steps=steps)

    def _derivation(self, times: Times, step: Step, planned: list[Call]) -> str:
        sentences = []
        if not self._taken and len(planned) > 1:
            sentences += list_in_order([self._describe(Call(call.name, {})) for call in planned])
        sentences += derive_from_results(step, self._steps, self._conversation.request)
        sentences += times.derive(step.call)
        return "".join(f"{sentence} " for sentence in sentences)

    @property
    def has_nothing_to_report(self) -> bool:
        """Whether the request wants what a look-up finds, and the row has no such data."""
        lacks_data = False
        for taken in self._taken:
            if taken.outcome == FAILED:
                return False
            lacks_data |= bool(taken.action.looks_up) and taken.step.output == SUCCESS
        return lacks_data and self._taken[-1].step.call.result is None

    def _before_question(self, reply: Turn) -> str:
        if not reply.asks:
            return templates.BEFORE_QUESTION
        wanted = join([f"the {noun_for(name)}" for name in reply.asks])
        names = {call.name for call in reply.as_said or self._conversation.calls}
        tools = filter(None, map(self._conversation.tool, names))
        fitting = [tool for tool in tools if tool.properties.keys() >= set(reply.asks)]
        if len(fitting) != 1:
            return templates.BEFORE_NAMED_QUESTION.format(wanted=wanted)
        do = self._describe(Call(fitting[0].name, {})).do
        return self._choose(templates.BEFORE_QUESTION_FOR_A_CALL).format(do=do, wanted=wanted)

    def close(self, reply: Turn | None = None) -> tuple[str, str]:
        """The last reasoning and the confirmation. The next step begins a new request.

        `reply` is the source's own reply, if it has one.
        """
        taken, self._taken = self._taken, []
        kind = kind_of(reply) if reply else ANSWER
        outcomes = {call.outcome for call in taken}
        if reply and kind == ASK and FAILED not in outcomes:
            return self._before_question(reply), ""
        if reply and reply.lacks:
            return self._choose(templates.BEFORE_NAMED_DECLINE).format(do=join(reply.lacks)), ""
        if not taken:
            return _BEFORE_WORDS.get(str(kind), templates.BEFORE_ANY_REPLY), ""
        if outcomes != {DONE}:
            return self._mixed_news(taken, has_reply=reply is not None)
        did = _summary(taken)
        thought = self._choose(templates.AFTER_LAST_RESULT).format(did=did)
        return thought, self._choose(templates.CONFIRMATION).format(did=_findings(taken) or did)

    def _mixed_news(self, taken: list[_Taken], has_reply: bool) -> tuple[str, str]:
        done, unclear, failed = (
            [call for call in taken if call.outcome == outcome]
            for outcome in (DONE, UNCLEAR, FAILED)
        )
        sentences = [f"I {_findings(done) or _summary(done)}."] if done else []
        sentences += _reports(unclear)
        thought = templates.BEFORE_OWN_REPLY if has_reply else templates.BEFORE_REPORT
        if failed:
            tried = join(list(dict.fromkeys(call.action.do for call in failed)))
            sentences.append(templates.BAD_NEWS.format(do=tried))
            thought = templates.BEFORE_BAD_NEWS
            if len(failed) == 1 and (error := _error_of(failed[0].step)):
                thought = self._choose(templates.BEFORE_NAMED_FAILURE).format(do=tried, error=error)
        return thought, " ".join(sentences)


def _error_of(step: Step) -> str:
    """A result's own words for its error, if they are short and plain."""
    result = try_loads(step.output)
    error = result.get("error") if isinstance(result, dict) else None
    is_plain = isinstance(error, str) and re.fullmatch(rf"[\w ,.:'-]{{1,{_LONGEST_ERROR}}}", error)
    return str(error).rstrip(".") if is_plain else ""


def _result_in_words(result: str) -> str:
    """A result as a sentence can hold it, or "" where it can't."""
    data = try_loads(result)
    text = in_words(data) if isinstance(data, dict | list) else " ".join(result.split())
    return "" if re.search(r"[<{}]", text) or MARK.search(text) else text


def _outcome(step: Step, action: Action) -> str:
    has_error = False if step.call.result is None else has_failed(step.call.result)
    if has_error:
        return FAILED
    lacks_data = action.looks_up and step.output == SUCCESS
    return UNCLEAR if has_error is None or action.looks_up is None or lacks_data else DONE


def _reports(taken: list[_Taken]) -> list[str]:
    """That each call was made, and what came back. Calls that went alike share a sentence."""
    sentences = []
    counts = Counter((call.action, call.step.output) for call in taken)
    for (action, output), count in counts.items():
        if count > 1:
            asked, subject = f"made {several_calls(count, action)}", "each"
        else:
            asked = action.did if action.only_names_tool else f"made a call to {action.do}"
            subject = "it"
        result = f"{subject} reported success" if output == SUCCESS else _what_came_back(output)
        sentences.append(templates.REPORT.format(asked=asked, result=result))
    return sentences


def _what_came_back(output: str) -> str:
    text = _result_in_words(output)
    if output.strip() in ("", "{}", "[]"):
        return "an empty result came back"
    if not text or len(text) > _LONGEST_REPORT:
        return "a result came back that I can't quote here"
    return f"this came back: “{text}”"


def _summary(taken: list[_Taken]) -> str:
    """What was done, as one phrase."""
    if len(taken) == 1:
        return taken[0].action.did
    counts: dict[Action, int] = {}  # a Counter takes longer to make than all the rest
    for call in taken:
        counts[call.action] = counts.get(call.action, 0) + 1
    phrases = [
        action.did if count == 1 else f"made {several_calls(count, action)}"
        for action, count in counts.items()
    ]
    return join(phrases)


def _findings(taken: list[_Taken]) -> str:
    """What was done, with a sentence for each call that found something. "" without results."""
    if {call.step.output for call in taken} == {SUCCESS}:
        return ""
    arguments = str([call.step.call.arguments for call in taken])
    plain, findings = [], []
    for call in taken:
        text = _finding(call.step, call.action)
        if text and text not in arguments:  # a value that a later call has used is no news
            findings.append(f"{call.action.did} and got “{text}”")
        else:
            plain.append(call)
    return ". I ".join([_summary(plain), *findings] if plain else findings)


def _finding(step: Step, action: Action) -> str:
    """What a call found, or "" if that is too long to say. A URI tells the user nothing."""
    value = step.call.result if action.looks_up and step.value is None else step.value
    if isinstance(value, dict | list):
        text = in_words(value)
    else:
        text = "" if value is None else _result_in_words(str(value))
    return text if "content://" not in text and len(text) <= _LONGEST_FINDING else ""
