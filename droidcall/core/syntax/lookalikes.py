"""Whether a text looks like a call. These tests only raise doubt; a parser reads the calls."""

import re
from contextlib import suppress
from itertools import islice

from droidcall.core.errors import RowError
from droidcall.core.jsontext import try_loads
from droidcall.core.syntax import pythonic
from droidcall.core.syntax.form import Parameters
from droidcall.core.syntax.marked import MARK, read_whole

ASSIGNMENT = re.compile(r"result\d+ *= *")
CODE_EXAMPLE = re.compile(r"```(?!tool_c).*?```|`[^`\n]+`", re.DOTALL)  # ```tool_code is a call

_CODE_BLOCK = re.compile(r"```\w*\n([^`]*)```")
_LINE_START = re.compile(r"^[ \t]*(?=\S)", re.MULTILINE)
_BEFORE_NAME = re.compile(rf"\[\s*|print\(|{ASSIGNMENT.pattern}")
# {"name": "f", or [{"type": "function", "function": {"name": "f"
_JSON_NAME = re.compile(r"""(?:\[\s*)?\{[^{}]{0,200}?(?:\{\s*)?["']name["']\s*:\s*["']([^"'\n]*)""")
_JSON_ARGUMENTS = re.compile(r"""["']arguments["']\s*:""")
# A name or a brace that starts a line, or follows a colon or a fence: "Sure: x = f(".
_STARTS_ALONE = re.compile(
    r"(?:^|: |```\w* ?|[$>])[ \t`]*(?:\w+ ?= ?)?(?:\[\s*)?(?:[\w.]+(?=\()|(?=\{))", re.MULTILINE
)
# A word after a closing bracket, as in "f() is the function".
_SENTENCE_GOES_ON = re.compile(r"[]`$ ,]*[^\W\d_]+(?:[ .,!?]|$)")
# What may precede a function's name in any syntax: `<`, `tool: ` or `"name": "`.
_LABEL = r"""(?:<|^[ \t-]*[\w ]{1,20}[:=][ \t]*["']?|["'][:=] ?["']|=["']|>)"""
# What may follow it: `>`, `: {`, ` --speed` or ` speed=`.
_ARGUMENTS = r"""["']?(?:>|\s*[:=,]?\s*[{\[<|]|:?[ \t]*(?:\n[ \t-]*\w+[ \t]*:|--\w|\w+=))"""
# A key such as `api`, `tool_name` or `action`, and one such as `params` or `action_input`.
_NAME_KEY = re.compile(
    r"(?i)(?:api|tool|function|func|fn|action|command|method|recipient)_?(?:name)?|name"
)
_ARGUMENTS_KEY = re.compile(r"(?i)param|arg|input")
_NAME_IN_MARKUP = re.compile(r"""["'>.]([\w-]+)(?=["'<])""")  # "f", >f< or 'functions.f'
# The name that starts one of ToolACE's rarer forms: `{Get Tide:<'at'--1>}` or `Get Tide|at=1`.
_BRACKETED_NAME = re.compile(
    r"""[\[{<(][\s\[{<("'#]*(\w[\w .-]{2,80}?)["']?\s*(?:[:=|-]+>?\s*)?[\[{<(|]"""
)
_PUNCTUATED_NAME = re.compile(r"(\w[\w .-]{2,80}?)\s*(?:[:=-]+>?\s*)?[\[{<|]")
_MENTIONS_TOOLS = re.compile(r"(?i)\b(?:functions?|tools?|APIs?)\b")


def starts_with_call(
    text: str, position: int, parameters: Parameters, must_be_listed: bool = False
) -> bool:
    """Whether a call as JSON or Python starts at `position`, and is no sentence's subject.

    A function that is not in `parameters` counts only as `[f(a=1)` or `{"name", "arguments"`.

    >>> [starts_with_call(text, 0, {"f": {}}) for text in ("f()", "f() is slow.", "[g(a=1)]")]
    [True, False, True]
    """
    head = text[position : position + 1000]
    if json_name := _JSON_NAME.match(head):
        has_arguments = bool(_JSON_ARGUMENTS.search(head))
        return json_name[1] in parameters or (has_arguments and not must_be_listed)
    prefix = _BEFORE_NAME.match(head)
    named = pythonic.name_at(head, prefix.end() if prefix else 0, parameters)
    if named is None:
        return False
    name, opening = named
    if name not in parameters:
        return not must_be_listed and pythonic.starts_call_list(head, parameters)
    end = pythonic.bracket_end(head, opening)
    return bool(prefix) or end is None or not _SENTENCE_GOES_ON.match(head, end)


def looks_like_a_call(text: str, parameters: Parameters, system: str = "") -> bool:
    """Whether a reply may hold a call, in any syntax, outside its sentences and code examples.

    >>> [looks_like_a_call(text, {"f": {}}) for text in ("Sure.\\nf()", "tool: f", "Try f().")]
    [True, True, False]
    """
    if _is_data_of_a_call(text, parameters) or _starts_with_tool_name(text, parameters, system):
        return True
    is_markup = text.startswith(("{", "[{", "<", "[["))
    if is_markup and any(name in parameters for name in _NAME_IN_MARKUP.findall(text)):
        return True
    prose = CODE_EXAMPLE.sub("", text)
    if any(starts_with_call(prose, line.end(), parameters) for line in _LINE_START.finditer(prose)):
        return True
    lines = [line for line in prose.split("\n") if not line.rstrip().endswith(tuple(".!?。"))]
    return names_a_tool("\n".join(lines), parameters)


def _is_data_of_a_call(text: str, parameters: Parameters) -> bool:
    """Whether a text is, or fences, data such as `[{"api": "f", "parameters": {"a": 1}}]`."""
    if _names_beside_arguments(text):
        return True
    # A code block amid prose is an example, unless it calls a listed tool in an agent's own keys.
    for block in _CODE_BLOCK.findall(text)[:20]:
        names = _names_beside_arguments(block)
        if "name" not in names and any(name in parameters for name in names.values()):
            return True
    return False


def _names_beside_arguments(text: str) -> dict[str, str]:
    """The members that may name a function, if the text is an object with arguments too."""
    value = None
    if text.lstrip().startswith(("{", "[")):
        with suppress(RowError):
            value = read_whole(text.strip())
    call = value[0] if isinstance(value, list) and value else value
    if not isinstance(call, dict) or "description" in call:
        return {}
    if not any(isinstance(call[key], dict) for key in call if _ARGUMENTS_KEY.search(key)):
        return {}
    return {key: call[key] for key in filter(_NAME_KEY.fullmatch, call) if type(call[key]) is str}


def _starts_with_tool_name(text: str, parameters: Parameters, system: str) -> bool:
    named = _BRACKETED_NAME.match(text) or _PUNCTUATED_NAME.match(text)
    if not named or try_loads(text) is not None:
        return False
    if parameters:
        return named[1] in parameters
    # The system text may list the tools, in a form that can't be read either.
    return named[1] in system and bool(_MENTIONS_TOOLS.search(system))


def names_a_tool(text: str, parameters: Parameters) -> bool:
    """Whether a text has one of these functions where a call would have it, in whatever syntax.

    >>> names_a_tool("tool: dial", {"dial": {}}), names_a_tool("I could dial it.", {"dial": {}})
    (True, False)
    """
    for name in parameters:
        if name not in text:
            continue
        function = re.escape(name)
        patterns = [
            rf"""{_LABEL}{function}(?=["'>/<,]|[ \t]*$| \w+=)""",  # tool: dial
            rf"(?<![\w-]){function}{_ARGUMENTS}",  # dial --number
        ]
        if keys := "|".join(map(re.escape, parameters[name])):
            argument = rf"(?:\b(?:{keys})\s*[=:＝：]|:(?:{keys}) )\s*\S"
            patterns.append(rf"(?<![a-z_-]){function}\b.{{0,20}}{argument}")  # dial with number=1
        if re.search("|".join(patterns), text, re.MULTILINE | re.DOTALL):
            return True
    return False


def is_quoted(text: str) -> bool:
    """Whether all that could be a call in a text stands within a sentence.

    >>> is_quoted("Type f(a=1) there."), is_quoted("Sure:\\nf(a=1)")
    (True, False)
    """
    if MARK.search(text):
        return False
    for start in islice(_STARTS_ALONE.finditer(text), 50):
        end = pythonic.bracket_end(text, start.end())
        if end is None or not _SENTENCE_GOES_ON.match(text, end):
            return False
    return True
