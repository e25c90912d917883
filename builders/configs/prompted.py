"""DroidCall's four configs: code, code_short, json and json_short."""

from functools import cache, partial

from droidcall.builders.config import Config, View
from droidcall.builders.configs.single_reply import single_reply, text_of
from droidcall.builders.distractors import offered_tools
from droidcall.builders.options import Context
from droidcall.builders.turns import prose
from droidcall.core.blanks import fill
from droidcall.core.conversation import Call, Conversation
from droidcall.core.jsontext import Object
from droidcall.core.syntax import listing
from droidcall.core.syntax.replies import REPLY_SYNTAXES


def build(conversation: Conversation, context: Context, syntax: str, short: bool) -> list[Object]:
    """The system, user and assistant messages of a request and its calls."""
    start, end = context.options.separators
    wording = context.options.prompt
    system = _system(wording.system, syntax, short, start, end)
    earlier, calls = single_reply(conversation, context)
    tools = conversation.tools if context.tools_are_chosen else offered_tools(conversation, context)
    functions = listing.write_listing(tools, syntax, not short)
    query = earlier[0].text
    user = fill(wording.user, functions=functions, query=query, start=start, end=end)

    def write(calls: list[Call]) -> str:
        return f"{start}{REPLY_SYNTAXES[syntax].write(calls)}{end}"

    reply = write(calls) if calls else conversation.turns[-1].text
    messages = [
        ("system", prose(system, conversation.system)),
        ("user", user),
        *[(turn.role, text_of(conversation, turn, write)) for turn in earlier[1:]],
        ("assistant", reply),
    ]
    return [{"messages": [{"role": role, "content": text} for role, text in messages]}]


@cache
def _system(own: str | None, syntax: str, short: bool, start: str, end: str) -> str:
    """The user's own wording or ours, with the separators in it."""
    ours = listing.SHORT if short else listing.LONG[syntax]
    return fill(ours if own is None else own, start=start, end=end)


def config(syntax: str, short: bool) -> Config:
    """The config whose replies are in `syntax`. A short one does not explain that syntax."""
    build_rows = partial(build, syntax=syntax, short=short)
    language = "Python" if syntax == "code" else "JSON"
    return Config(
        {"messages": ("role", "content")},
        build_rows,
        f"One request, and its calls as {language}, with a {'short' if short else 'long'} prompt.",
        view=lambda conversation, context: View(**build_rows(conversation, context)[0]),
        syntax=REPLY_SYNTAXES[syntax],
        one_reply=True,
        fills_every_row=True,
    )
