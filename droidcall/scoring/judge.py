"""The one judge of a model's reply, for `evaluate`, `score` and `reward`."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from msgspec import structs

from droidcall.core import drafts
from droidcall.core.conversation import ASK, CALL, UNDECIDED, Call
from droidcall.core.english.actions import words_of
from droidcall.core.english.questions import asks_for, topic_of, words_for
from droidcall.core.jsontext import Object
from droidcall.core.times import NOT_GIVEN, parse_time, resolve
from droidcall.scoring.kinds import (
    NO_CALL,
    SILENCE,
    kind_mistake,
    kind_of_attempt,
    mistake_after_error,
    spoken_text,
    stated_kind,
)
from droidcall.scoring.matched import is_refused, matched
from droidcall.scoring.published import equal, exact, paper
from droidcall.scoring.replies import Attempt
from droidcall.scoring.verdict import Metric, SameMeaning, Tools, Verdict

# Each metric, and the semantic method that it uses unless told otherwise.
METRICS: dict[str, tuple[Metric, str]] = {
    "matched": (matched, "embedding"),
    "exact": (exact, "off"),
    "paper": (paper, "bertscore"),
}
_UNDECIDED = Verdict(0.0, is_undecided=True)


@dataclass(frozen=True)
class Due:
    """A row's label: all that a reply is judged by."""

    calls: list[Call]
    tools: Tools
    kind: str  # of the first reply
    words: str | None = None  # the labelled reply in words
    now: datetime | None = None  # the present, from which times as said are resolved
    draft: list[Call] = field(default_factory=list)  # the unfinished calls of a right question
    missing: list[str] = field(default_factory=list)  # the parameters that it may ask for
    accept: Object | None = None  # other right values of arguments, by their names

    @classmethod
    def of(cls, row: Object, calls: list[Call], draft: list[Call], tools: Tools) -> "Due":
        """The label of these calls, and a row's `kind`, `reply`, `now`, `missing` and `accept`."""
        return cls(
            calls,
            tools,
            kind=stated_kind(row) or (CALL if calls else NO_CALL),
            words=row.get("reply"),
            now=parse_time(str(row.get("now"))),
            draft=draft,
            missing=row.get("missing") or [],
            accept=row.get("accept"),
        )


def judge(attempt: Attempt, due: Due, metric: Metric, same_meaning: SameMeaning) -> Verdict:
    """The verdict on what a model did for one row.

    A dialogue whose last reply was stopped is right only if it had made the labelled calls.
    """
    verdict = _judge_replies(attempt, due, metric, same_meaning)
    if attempt.stopped and not (verdict.score == 1 and attempt.calls):
        return Verdict(verdict.score if attempt.calls else 0.0, (attempt.stopped,))
    return verdict


def replied_kind(attempt: Attempt, due: Due) -> str:
    """The kind of the first reply. One that repeats the labelled words has the label's kind."""
    kind = kind_of_attempt(attempt)
    is_in_words = kind != SILENCE and not attempt.question and due.kind not in (CALL, NO_CALL)
    if is_in_words and attempt.words and spoken_text(attempt.words) == due.words:
        return NO_CALL if due.kind == UNDECIDED else due.kind
    return kind


def may_be_prose(attempt: Attempt, due: Due) -> bool:
    """Whether no call is due, and the reply may only be quoting one."""
    return attempt.may_only_quote and not due.calls


def _judge_replies(
    attempt: Attempt, due: Due, metric: Metric, same_meaning: SameMeaning
) -> Verdict:
    if may_be_prose(attempt, due):
        return _UNDECIDED
    if attempt.error is not None:
        return Verdict(0.0, ("unparsable",))
    findings = [  # each is a mistake, UNDECIDED or None
        kind_mistake(due.kind, replied_kind(attempt, due), bool(due.calls)),
        mistake_after_error(attempt, due.words),
        _question_mistake(attempt, due, same_meaning),
    ]
    mistake = next((code for code in findings if code not in (None, UNDECIDED)), None)
    # `paper` lets any call pass where none is labelled.
    if mistake and not (metric is paper and mistake == "false-call"):
        return Verdict(0.0, (mistake,))
    verdict = _judge_calls(attempt, due, metric, same_meaning)
    return _UNDECIDED if verdict.score == 1 and UNDECIDED in findings else verdict


def _question_mistake(attempt: Attempt, due: Due, same_meaning: SameMeaning) -> str | None:
    """What is wrong with a question where one is due, or UNDECIDED."""
    if due.kind != ASK or replied_kind(attempt, due) != ASK:
        return None
    if attempt.question:
        return _draft_mistake(attempt.question, due, same_meaning)
    text = spoken_text(attempt.words or "")
    return None if text == due.words or _asks_for_missing(text, due) else UNDECIDED


def _asks_for_missing(text: str, due: Due) -> bool:
    """Whether words ask for what is `missing`, or else for what the labelled question does."""
    labels = due.draft or due.calls
    tools = [due.tools[call.name] for call in labels if call.name in due.tools]
    names = [path.rpartition(".")[2] for path in due.missing]
    tools = tools or [tool for tool in due.tools.values() if tool.properties.keys() & names]
    functions = [function.name for function in labels or tools]
    task_words = topic_of(" ".join(word for name in functions for word in words_of(name)))
    texts = [due.words or "", *(tool.description for tool in tools)]
    known = topic_of(" ".join(texts + [str(list(call.arguments.values())) for call in labels]))
    if not names:  # without a labelled question, any question that names something will do
        return asks_for(text, topic_of(due.words or text), known | task_words)
    wanted: set[str] = set()
    given: set[str] = set()
    for tool in tools:
        for name, schema in tool.properties.items():
            if name in names:
                wanted |= words_for(name, schema)
                known |= topic_of(str(schema.get("description", "")))
            else:
                given |= words_for(name, schema)
    wanted = wanted.union(*(words_for(name, {}) for name in names))
    return asks_for(text, wanted, (known - given) | task_words)


def _draft_mistake(question: list[Call], due: Due, same_meaning: SameMeaning) -> str | None:
    """A right draft asks only for what is missing, and has just the values that the user gave."""
    asked = drafts.missing_in(question, due.tools)
    missing = due.missing or drafts.missing_in(due.draft, due.tools)
    if missing and not all(any(_overlap(path, other) for other in missing) for path in asked):
        return "wrong-question"
    if not due.draft:  # the row does not tell which values the user gave
        if due.calls and sorted(c.name for c in due.calls) != sorted(c.name for c in question):
            return "wrong-question"
        has_values = any(call.arguments for call in _given(question, due))
        return UNDECIDED if has_values or due.calls else None

    def verdict(has_days: bool) -> Verdict:
        attempt = Attempt(_given(question, due, has_days), lacks_present=due.now is None)
        label = replace(due, calls=_given(due.draft, due, has_days))
        return _judge_calls(attempt, label, matched, same_meaning)

    strict = verdict(has_days=True)
    if strict.score == 1:
        return None
    # The day of "friday ?" can be told only from a present, and from a draft with its own gaps.
    knows_days = due.now and drafts.missing_in(due.draft, due.tools)
    lenient = strict if knows_days else verdict(has_days=False)
    return UNDECIDED if lenient.is_undecided or lenient.score == 1 else "wrong-question"


def _given(draft: list[Call], due: Due, has_days: bool = True) -> list[Call]:
    """The values that a draft gives, resolved. Of "friday ?" that is the day."""

    def day_of(said: str, _: str) -> str:
        day = said.removesuffix(f" {NOT_GIVEN}")
        return said if day == said else resolve(day, due.now, "date") or day

    calls = drafts.with_times(draft, due.tools, day_of) if has_days else draft
    return drafts.resolved(drafts.without_gaps(calls, due.tools), due.tools, due.now)


def _overlap(path: str, other: str) -> bool:
    """Whether two parameters are the same, or one lies in the other as `guest.pin` in `guest`."""
    return f"{path}.".startswith(f"{other}.") or f"{other}.".startswith(f"{path}.")


def _judge_calls(attempt: Attempt, due: Due, metric: Metric, same_meaning: SameMeaning) -> Verdict:
    calls = _with_accepted(attempt.calls, due)
    verdict = metric(calls, due.calls, due.tools, same_meaning)
    if verdict.score == 1:
        return verdict

    def may_mean_the_same(label: str, prediction: str) -> bool:
        return same_meaning(label, prediction) is not False

    lenient_calls = _with_accepted(attempt.calls, due, is_lenient=True)
    for reading in _readings(lenient_calls, due, attempt.lacks_present):
        if metric(reading, due.calls, due.tools, may_mean_the_same).score == 1:
            return Verdict(verdict.score, is_undecided=True)
    if verdict.mistakes:
        return verdict
    # The published metrics name no mistakes, so `matched` names them.
    named = matched(calls, due.calls, due.tools, same_meaning if metric is paper else _never)
    return Verdict(verdict.score, named.mistakes or ("wrong-form",))


def _readings(calls: list[Call], due: Due, lacks_present: bool) -> Iterator[list[Call]]:
    """What the calls may mean. Without a present, "tomorrow" may be the labelled day."""
    yield calls
    if lacks_present and len(calls) == len(due.calls):
        for now in drafts.possible_presents(calls, due.calls, due.tools):
            yield drafts.resolved(calls, due.tools, now)


def _never(label: str, prediction: str) -> bool:
    return False


def _with_accepted(calls: list[Call], due: Due, is_lenient: bool = False) -> list[Call]:
    """The calls with the labelled value in place of each value that `accept` allows.

    Where several labels have the argument, `accept` could be meant for any. Only a lenient
    reading takes it for each.
    """
    if due.accept is None:
        return calls
    changed: list[Call] = []
    for call in calls:
        arguments, tool = dict(call.arguments), due.tools.get(call.name)
        labels = [label.arguments for label in due.calls if label.name == call.name]
        earlier = sum(other.name == call.name for other in changed)
        for name, value in call.arguments.items():
            holders = [label for label in labels if name in label]
            if is_lenient and len(holders) > 1:
                holders = holders[earlier : earlier + 1]
            is_anothers = not holders and any(name in label.arguments for label in due.calls)
            label = holders[0] if holders else {}
            if (
                len(holders) > 1
                or is_anothers
                or (tool and is_refused(name, arguments, label, tool))
            ):
                continue
            right_values = [*(holder[name] for holder in holders), *(due.accept.get(name) or ())]
            if any(equal(_bare(value), _bare(right)) for right in right_values):
                if holders:
                    arguments[name] = label[name]
                else:
                    del arguments[name]
        changed.append(structs.replace(call, arguments=arguments))
    return changed


def _bare(value: Any) -> Any:
    """Case and end punctuation don't count."""
    return value.strip().rstrip(".,;:!? ").lower() if isinstance(value, str) else value
