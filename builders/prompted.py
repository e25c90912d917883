"""DroidCall's four configs: code, code_short, json and json_short."""

from functools import partial
from typing import Any

from droidcall.builders.config import Config, View
from droidcall.builders.distractors import offered_tools
from droidcall.builders.options import Context
from droidcall.conversation import references
from droidcall.conversation.model import Call, Conversation, Turn
from droidcall.conversation.problems import Problem
from droidcall.conversation.replies import ASK
from droidcall.conversation.resolve import SUCCESS
from droidcall.support.errors import RowError
from droidcall.support.jsontext import Object
from droidcall.syntax import code, jsoncalls, listing, prompts


def build(conversation: Conversation, context: Context, syntax: str, short: bool) -> list[Object]:
    """The system, user and assistant messages of a request and its calls."""
    start, end = context.options.separators
    wording = context.options.prompt
    system = prompts.SHORT if short else prompts.LONG[syntax]
    system = system if wording.system is None else wording.system
    system = prompts.fill(system, start=start, end=end)
    first, *between = earlier = _before_the_reply(conversation)
    calls = _calls(conversation, conversation.turns[len(earlier) :], context)
    tools = conversation.tools if context.tools_are_chosen else offered_tools(conversation, context)
    functions = listing.write_listing(tools, syntax, not short)
    user = prompts.fill(wording.user, functions=functions, query=first.text, start=start, end=end)
    write = code.write_calls if syntax == "code" else jsoncalls.write_calls
    reply = f"{start}{write(calls)}{end}" if calls else conversation.turns[-1].text
    said = [
        ("system", "\n\n".join(filter(None, [system, conversation.system]))),
        ("user", user),
        *[(turn.role, turn.text) for turn in between],
        ("assistant", reply),
    ]
    return [{"messages": [{"role": role, "content": text} for role, text in said]}]


def _before_the_reply(conversation: Conversation) -> list[Turn]:
    """The request, with any questions about it and the user's answers."""
    roles = [turn.role for turn in conversation.turns]
    count = len(roles) - roles[::-1].index("user") if "user" in roles else 0
    earlier = conversation.turns[:count]
    is_dialogue = roles[:count] == ["user", "assistant"] * (count // 2) + ["user"]
    if (
        not is_dialogue
        or set(roles[count:]) != {"assistant"}
        or any(t.kind != ASK for t in earlier[1::2])
    ):
        raise _unfit("has one request a row, and at most some questions about it")
    return earlier


def _calls(conversation: Conversation, replies: list[Turn], context: Context) -> list[Call]:
    """The calls of the one reply that these configs have, numbered from 0."""
    with_calls = [turn for turn in replies if turn.calls]
    if any(call.result not in (None, SUCCESS) for turn in with_calls[:-1] for call in turn.calls):
        raise _unfit("can't show the result that a later call may rest on")
    has_prose = any(turn.text or turn.reasoning for turn in replies)
    is_whole = not has_prose if with_calls else not replies[0].reasoning
    if len(replies) > 1 or not is_whole or any(c.result is not None for c in conversation.calls):
        message = "Results, reasoning and prose beside calls have no place here; `chat` keeps them."
        context.warnings.append(Problem("calls-only", message))

    calls: list[Call] = []
    for turn in with_calls:
        first = len(calls)
        new_ids = {call.id: first + position for position, call in enumerate(turn.calls)}
        returning: set[Any] = set()
        for position, call in enumerate(turn.calls):
            arguments = call.arguments
            if references.numbered(turn.calls):
                arguments = _renumber(arguments, new_ids, returning)
            elif references.whole_references(arguments) or references.embedded_references(
                arguments, {each.id for each in calls if _returns(conversation, each)}
            ):
                raise _unfit(f"would read the # in {call.name}'s arguments as a reference")
            calls.append(Call(call.name, arguments, first + position))
            if _returns(conversation, call):
                returning.add(call.id)
    return calls


def _returns(conversation: Conversation, call: Call) -> bool:
    tool = conversation.tool(call.name)
    return tool is not None and tool.returns is not None


def _renumber(arguments: Object, new_ids: dict[Any, int], returning: set[Any]) -> Object:
    renamed = {old: f"#{new}" for old, new in new_ids.items()}
    return dict(references.substitute(arguments, renamed, returning))


def _unfit(reason: str) -> RowError:
    return RowError("not-representable", f"This config {reason}. Use `chat` or `rectified`.")


def config(syntax: str, short: bool) -> Config:
    """The config whose replies are in `syntax`. A short one does not explain that syntax."""
    rows = partial(build, syntax=syntax, short=short)
    language = "Python" if syntax == "code" else "JSON"
    return Config(
        {"messages": ("role", "content")},
        rows,
        f"One request, and its calls as {language}, with a {'short' if short else 'long'} prompt.",
        view=lambda conversation, context: View(**rows(conversation, context)[0]),
        syntax=syntax,
        one_reply=True,
        fills_every_row=True,
        shows_results=False,
    )
