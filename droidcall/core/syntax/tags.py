"""The tags of the rectified config. `<tool_call>` is also Hermes' and Qwen's."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from droidcall.core.blanks import split_blanks
from droidcall.core.conversation import Call, Tool
from droidcall.core.english.actions import stated_look_up
from droidcall.core.errors import RowError, clip
from droidcall.core.jsontext import dumps, escape_tags, loads, try_loads
from droidcall.core.syntax import grammar as gbnf
from droidcall.core.syntax.form import Parameters, Separators, Syntax
from droidcall.core.syntax.grammar import CallGrammar, Dialect
from droidcall.core.syntax.jsoncalls import calls_from, value_end
from droidcall.core.syntax.marked import MARK, find_marked

PROTOCOL = (
    "Before each step, reason inside <think></think>. If a step needs a tool, make one call at a "
    "time, as a JSON object with its name and arguments inside <tool_call></tool_call>; its result "
    "comes back inside <tool_response></tool_response>. When nothing is left to do, reply inside "
    "<answer></answer>."
)
# The source's text often ends by announcing the tools, so they come last.
SYSTEM_TEMPLATE = PROTOCOL + "\n\n{system}\n\n{tools}"
# Rows and models of releases up to 0.3 have this one.
_EARLIER_PROTOCOL = (
    "You operate a device by calling the tools below. Before each step, reason inside "
    "<think></think>. Make one call at a time, as a JSON object with its name and arguments inside "
    "<tool_call></tool_call>; its result comes back inside <tool_response></tool_response>. When "
    "nothing is left to do, reply inside <answer></answer>."
)
EARLIER_SYSTEM_TEMPLATE = _EARLIER_PROTOCOL + "\n\n{tools}\n\n{system}"
PROTOCOLS = (PROTOCOL, _EARLIER_PROTOCOL)
_TAG_NAMES = ("think", "tool_call", "tool_response", "answer", "tools")
_NAMES = rf"/?(?:{'|'.join(_TAG_NAMES)})\b"
_TAG = re.compile(f"<{_NAMES}>")
# The "<" of <think>, and the "&" of a text that already reads &lt;think>.
_TO_ESCAPE = re.compile(f"(<|&(?=(?:amp;)*lt;{_NAMES}))(?:(?<=&)|(?={_NAMES}))")
_TO_UNESCAPE = re.compile(f"&lt;(?={_NAMES})|&amp;(?=(?:amp;)*lt;{_NAMES})")
# What `write_system` makes of our two templates. Each tool is a line of JSON.
_TOOLS = r"\n\n<tools>\n(?P<tools>(?:\{[^\n]*\}\n)*)</tools>"
_SYSTEMS = [
    re.compile(pattern, re.DOTALL)
    for pattern in (
        rf"{re.escape(PROTOCOL)}(?:\n\n(?P<system>.*?))??(?:{_TOOLS})?",
        rf"{re.escape(_EARLIER_PROTOCOL)}{_TOOLS}(?:\n\n(?P<system>.*))?",
    )
]
_LEADING_THOUGHT = re.compile(r"\s*<think>(.*?)</think>\s*", re.DOTALL)


def write_text(tag: str, text: str) -> str:
    """Wrap prose. One of our tags within it is written `&lt;tag>`, which `parse_text` undoes."""
    if "<" in text or "&" in text:
        text = _TO_ESCAPE.sub(lambda match: "&lt;" if match[0] == "<" else "&amp;", text)
    return f"<{tag}>{text}</{tag}>"


def parse_text(tag: str, content: str) -> str:
    """The prose within a tag, as it was before `write_text`."""
    text = _inside(tag, content)
    if stray := _TAG.search(text):
        raise RowError("bad-tag", f"{stray[0]} stands inside <{tag}>. Give it its own message.")
    return _TO_UNESCAPE.sub(lambda match: "<" if match[0] == "&lt;" else "&", text)


def write_call(call: Call) -> str:
    """A call within `<tool_call>` tags."""
    body = dumps({"name": call.name, "arguments": call.arguments})
    return f"<tool_call>{escape_tags(body)}</tool_call>"


def grammar(tools: Sequence[Tool], _: Separators) -> str:
    """The GBNF of a turn: a thought, and then one call or the answer."""

    def write(value: Any) -> str:
        return escape_tags(dumps(value))

    text = gbnf.quoted_text(banned="<")
    dialect = Dialect(write, lambda key: f"{write(key)}: ", text, f'{text} ": "', '", "')
    built = CallGrammar(tools, dialect, has_references=False)
    head = '{{"name": {}, "arguments": {{'
    heads = [(gbnf.literal(head.format(write(tool.name))), tool) for tool in tools]
    call = gbnf.either(f"{opening} {built.members(tool)}" for opening, tool in heads)
    ours = [f"<{end}{name}>" for name in _TAG_NAMES for end in ("", "/")]
    words = built.rules.name(gbnf.text_without(ours, built.rules))
    step = f'"<tool_call>" {call} "}}}}</tool_call>" | "<answer>" {words} "</answer>"'
    return built.rules.text(f'"<think>" {words} "</think>\\n" ({step})')


def parse_calls(content: str) -> list[Any]:
    """The calls of a message of one or more `<tool_call>`, as JSON values."""
    calls: list[Any] = []
    rest = content.strip()
    while rest or not calls:
        opening = re.match(r"<tool_call>\s*", rest)
        end = opening and value_end(rest, opening.end())
        closing = end and re.match(r"\s*</tool_call>\s*", rest[end:])
        if not (opening and end and closing):
            raise RowError("bad-tag", f"{clip(rest)} must be one call inside <tool_call> tags.")
        calls.append(loads(rest[opening.end() : end]))
        rest = rest[end + closing.end() :]
    return calls


@lru_cache(maxsize=256)
def write_response(output: str) -> str:
    """Wrap a tool's reply: a JSON object or list as it is, other text as a JSON string."""
    body = output if isinstance(try_loads(output), dict | list) else dumps(output)
    return f"<tool_response>{escape_tags(body)}</tool_response>"


def parse_response(content: str) -> str:
    """Read a message that is exactly one `<tool_response>`."""
    body = _inside("tool_response", content)
    value = try_loads(body)
    if value is None and _TAG.search(body):
        raise RowError("bad-tag", "A tool_output must hold exactly one <tool_response>.")
    if isinstance(value, str):
        return value
    return dumps(value) if value is not None and "\\u003c" in body else body


def parse_responses(content: str) -> list[str]:
    """Read a message of one or more `<tool_response>`."""
    is_one = try_loads(_inside("tool_response", content)) is not None
    between = r"(?<=</tool_response>)\s*(?=<tool_response>)"
    parts = [content] if is_one else re.split(between, content)
    return list(map(parse_response, parts))


def _inside(tag: str, content: str) -> str:
    text = content.strip()
    if not (text.startswith(f"<{tag}>") and text.endswith(f"</{tag}>")):
        raise RowError("bad-tag", f"{clip(content)} must stand wholly inside <{tag}>…</{tag}>.")
    return text[len(tag) + 2 : -len(tag) - 3].strip()


def split_thought(text: str) -> tuple[str, str]:
    """Separate a reply's leading `<think>` block from the rest."""
    match = _LEADING_THOUGHT.match(text)
    return (match[1].strip(), text[match.end() :]) if match else ("", text)


@lru_cache(maxsize=4096)
def _tool_line(tool: Tool) -> str:
    declaration = tool.declaration()
    # A row may end at the call of a look-up, so that mark has to read back.
    if tool.extras and stated_look_up(tool):
        declaration["looks_up"] = True
    return escape_tags(dumps(declaration)) + "\n"


def write_system(tools: Sequence[Tool], system: str, template: str = SYSTEM_TEMPLATE) -> str:
    """The system message: the template, with the tools and the source's own text in its blanks."""
    listing = f"<tools>\n{''.join(map(_tool_line, tools))}</tools>" if tools else ""
    values = {"tools": listing, "system": system}
    text, blanks = split_blanks(template)
    parts = [text]
    for name, following in blanks:
        if not (value := values.get(name, f"{{{name}}}")):  # the empty line before it goes too
            parts[-1] = parts[-1].removesuffix("\n\n")
        parts += (value, following)
    return "".join(parts).lstrip("\n")


def parse_system(content: str) -> tuple[list[Any], str] | None:
    """The tools and the source's text of a message from our own template. None for any other."""
    for pattern in _SYSTEMS:
        if match := pattern.fullmatch(content):
            lines = filter(None, (match["tools"] or "").split("\n"))
            return list(map(loads, lines)), match["system"] or ""
    return None


def _parse_reply(text: str, parameters: Parameters) -> list[Call]:
    return [call for span in find_marked(text, parameters) for call in calls_from(span.calls)]


def _find(text: str, _: Parameters) -> int | None:
    if text.lstrip().startswith("<answer>"):
        return 0
    mark = MARK.search(text)
    return mark.start() if mark else None


SYNTAX = Syntax(
    "tags",
    lambda calls: "".join(map(write_call, calls)),
    _parse_reply,
    grammar,
    _find,
    write_results=lambda calls: "\n".join(write_response(str(call.result)) for call in calls),
    holds_results=lambda before, _: before.endswith("</tool_call>"),
    stop=("<tool_response>",),
)
