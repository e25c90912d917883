"""The app config: every reply is one JSON list of calls, with values copied from the request.

A time stays as the user said it, "?" stands for a value to ask for, and [] declines. The app's own
code then works out the dates and words the questions.
"""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import structs

from droidcall.builders.config import TEXT, Config, View
from droidcall.builders.configs.single_reply import (
    refuse_doubtful_decline,
    single_reply,
    unfit,
)
from droidcall.builders.options import Context
from droidcall.core import drafts
from droidcall.core.conversation import ASK, DECLINE, Call, Conversation, Turn, strings_in
from droidcall.core.english.actions import words_of
from droidcall.core.english.numbers import in_digits
from droidcall.core.english.present import present_of, with_blanks
from droidcall.core.english.replies import kind_of
from droidcall.core.english.said import Request, gap_for_time, turns_about
from droidcall.core.errors import RowError, clip
from droidcall.core.jsontext import Object
from droidcall.core.syntax.app import SYNTAX
from droidcall.core.times import NOT_GIVEN, PATTERNS


def build(conversation: Conversation, context: Context) -> list[Object]:
    """The messages, and the date and time `now` from which their relative times count."""
    earlier, calls = single_reply(conversation, context)
    replies = conversation.turns[len(earlier) :]
    last = next((turn for turn in replies if turn.calls), replies[-1])
    if not (calls or last.as_said):
        if kind_of(last) != DECLINE:
            raise _reply_in_words(last)
        refuse_doubtful_decline(conversation, context)
    turns = [*earlier, structs.replace(last, calls=calls)]
    messages = [
        {"role": turn.role, "content": _content(conversation, turns, place)}
        for place, turn in enumerate(turns)
    ]
    now = present_of(conversation)
    return [{"messages": messages, "now": now.isoformat() if now else ""}]


def _reply_in_words(turn: Turn) -> RowError:
    """The error for a reply that can't be written as a list of calls."""
    if kind_of(turn) == ASK:
        return unfit(
            "asks by an unfinished call, and this row does not say which. Give it in `as_said`"
        )
    return unfit("has no replies in words, and this one is not known to decline")


def _content(conversation: Conversation, turns: list[Turn], place: int) -> str:
    """The text of the message for `turns[place]`."""
    turn = turns[place]
    if turn.role == "user":
        return turn.text
    tools = {tool.name: tool for tool in conversation.tools}
    user_text = "\n".join(user_turn.text for user_turn in turns[:place:2])
    if turn.calls:
        if drafts.missing_in(turn.calls, tools):
            raise unfit(f'would read the value "{NOT_GIVEN}" as a question')
        if drafts.with_blanks_as_gaps(turn.calls, tools) != turn.calls:
            raise unfit("would read a required text that is empty as a question")
        # The source's `as_said` is used only if it resolves to the labelled calls.
        resolved = drafts.resolved(turn.as_said, tools, present_of(conversation))
        calls = turn.as_said if _without_ids(resolved) == _without_ids(turn.calls) else turn.calls
    elif turn.as_said or turn is turns[-1]:
        calls = turn.as_said
    else:
        calls = _question_as_calls(turns[place:], user_text, conversation)
    _refuse_system_values(calls, user_text, conversation)
    ordered = [
        Call(call.name, drafts.in_order(call.arguments, drafts.schema_of(tools.get(call.name))))
        for call in calls
    ]
    return SYNTAX.write(_with_times_as_said(ordered, turns[:place], conversation))


def _without_ids(calls: list[Call]) -> list[tuple[str, Object]]:
    return [(call.name, call.arguments) for call in calls]


def _strings_of(calls: list[Call]) -> list[str]:
    return list(strings_in([call.arguments for call in calls]))


def _question_as_calls(turns: list[Turn], user_text: str, conversation: Conversation) -> list[Call]:
    """The final calls, with "?" for what is still to be asked. `turns` start at the question."""
    question, calls = turns[0], list(turns[-1].calls)
    if not (calls and question.asks):
        raise _reply_in_words(question)
    dictated = _strings_of(calls)
    for path in (path for turn in turns for path in turn.asks):
        parameter = path.partition(".")[0]  # a path may lead into an object: "address.city"
        places = [place for place, call in enumerate(calls) if parameter in call.arguments]
        if len(places) != 1:
            raise unfit(f"can't tell for which call a question asks for {clip(path)}")
        call = calls[places[0]]
        arguments, tool = drafts.with_gap(call.arguments, path), conversation.tool(call.name)
        if not (tool and parameter in tool.required):
            raise unfit(f"asks only for required values, and {clip(path)} is none")
        if tool.time_rules.get(path) not in (None, "date", "time"):
            arguments[path] = gap_for_time(user_text, dictated)
        calls[places[0]] = Call(call.name, arguments)
    return calls


def _with_times_as_said(
    calls: list[Call], earlier: list[Turn], conversation: Conversation
) -> list[Call]:
    """The calls with each time as the user said it, such as "tomorrow" in place of a date."""
    values = list(_leaves([call.arguments for call in calls]))
    request = Request(turns_about(calls, earlier), values, present_of(conversation))
    from_source = _strings_of([call for turn in conversation.turns for call in turn.as_said])

    def as_said(value: str, rule: str) -> str:
        is_asked_for = value.endswith(NOT_GIVEN)
        if is_asked_for or (value in from_source and re.fullmatch(PATTERNS[rule], value)):
            return value
        if said := request.form_of(value, rule):
            return said
        raise unfit(
            f"writes a time as it was said, and no words of the request give {clip(value)} for "
            "sure. Mend the label, or give its form in `as_said`"
        )

    return drafts.with_times(calls, {tool.name: tool for tool in conversation.tools}, as_said)


def _refuse_system_values(calls: list[Call], user_text: str, conversation: Conversation) -> None:
    """This config has no system text, so a value that only stands there could not be learned."""
    system = conversation.own_system
    lowered = system.lower()
    for value in _leaves([call.arguments for call in calls]):
        words = _spaced_words(str(value))
        if (
            words.strip()
            and all(map(lowered.__contains__, words.split()))  # a quick no for most values
            and words in _spaced_words(with_blanks(system))
            and _spaced_words(in_digits(str(value))) not in _spaced_words(in_digits(user_text))
        ):
            raise unfit(f"has no system text, and only that gives {clip(value)}")


def _spaced_words(text: str) -> str:
    """The words with a space on each side, so that `in` finds only whole words."""
    return f" {' '.join(words_of(text.lower()))} "


def _leaves(value: Any) -> Iterator[Any]:
    """Every string and number within a JSON value."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
    elif type(value) in (str, int, float):
        yield value


CONFIG = Config(
    {"messages": ("role", "content"), "now": TEXT},
    build,
    'For an app. Every reply is a JSON list, with times as said, "?" to ask, and [] to decline.',
    view=lambda conversation, context: View(build(conversation, context)[0]["messages"]),
    syntax=SYNTAX,
    one_reply=True,
    lists_tools=False,
)
