"""Tools that a system text lists, and the sentences there that order a syntax for calls.

Each config lists the tools and names its own syntax, so both are taken out of the text.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from droidcall.support.errors import RowError
from droidcall.syntax import gemma_tools, marked

_OPENING = re.compile(r"""(?:\[\s*)?\{\s*["']""")
_MOST_BROKEN = 50
_SCHEMA_KEYS = ("parameters", "inputSchema", "input_schema", "arguments")
_NAMES = "tools?|functions?|available_tools"
_GAP = "\0"  # stands where a list of tools stood
_WRAPPED_GAP = re.compile(
    rf"(?:(?:<(?:{_NAMES})>|\[AVAILABLE_TOOLS\]|```\w*|<\|im_system\|>tool_declare<\|im_middle\|>|<\|tool_list_start\|>)\s*)*"
    rf"\0[\0\s,]*(?<=\S)(?:\s*(?:</(?:{_NAMES})>|\[/AVAILABLE_TOOLS\]|```|<\|im_end\|>|<\|tool_list_end\|>))*\.?",
    re.IGNORECASE,
)
_SENTENCE = re.compile(r"\0|[^\0\n]*?(?:(?<!e\.g)[.!?]+(?: +|(?=[A-Z][a-z]+ ))|\n|(?=\0)|$)")
_TOPIC = re.compile(r"\b(?:functions?|tools?|APIs?|calls?)\b", re.IGNORECASE)
_FORM = re.compile(
    r"\b(?:JSON|XML|tags?|syntax|signatures?|(?:the|this|following|in) format)\b", re.IGNORECASE
)
_FAILURE = re.compile(
    r"\b(?:fail|error)", re.IGNORECASE
)  # what to do then is the source's own rule
_ORDER = re.compile(
    r"""</?(?:tool_\w+|tools|toolcall|function\w*)>|\[[\w.]+\(|\{\s*["'](?:tool_)?(?:name|arguments|properties)["']"""
    r"|\b(?:no|any) other text\b|\b(?:if|should) you (?:decide|choose) to (?:return|invoke|call)"
    r"|\bonly (?:return|output) the function call|^#+ (?:tools|functions)\s*$"
    r"|\bexample format\b|\bcalls an empty list\b|\(more tool calls|^\s*\{tool_call\}\s*$",
    re.IGNORECASE,
)
_DATE = re.compile(
    r"\b(?:19|20)\d\d\b|\b(?:to|mon|tues|wednes|thurs|fri|satur|sun)day\b", re.IGNORECASE
)


def split_system(system: str) -> tuple[str, list[Any]]:
    """A system text without the tools that it lists, and those tools as JSON values.

    >>> split_system('Be brief. Use these tools:\\n[{"name": "f", "parameters": {}}]')
    ('Be brief.', [{'name': 'f', 'parameters': {}}])
    """
    if "{" not in system or _GAP in system:
        return system, []
    if "namespace functions {" in system:
        message = "The system text lists its tools as TypeScript. Keep them only in `tools`."
        raise RowError("malformed-row", message)
    tools: list[Any] = gemma_tools.parse_declarations(system)
    text = gemma_tools.DECLARATION.sub(_GAP, system)
    found = list(_json_values(text))
    has_schema = any(_has_schema(item) for _, _, items in found for item in items)
    for start, end, items in reversed(found):
        is_tagged = re.search(rf"<(?:{_NAMES})>\s*$", text[max(start - 50, 0) : start], re.I)
        if items and all(map(_is_tool, items)) and (has_schema or is_tagged):
            tools = items + tools
            text = text[:start] + _GAP + text[end:]
    return (without_orders(_WRAPPED_GAP.sub(_GAP, text)), tools) if tools else (system, [])


def _json_values(text: str) -> Iterator[tuple[int, int, list[Any]]]:
    position, broken = 0, 0
    while broken < _MOST_BROKEN and (opening := _OPENING.search(text, position)):
        position, broken = opening.end(), broken + 1
        with suppress(RowError):
            value, position = marked.read_json(text, opening.start())
            broken -= 1
            if isinstance(value, dict) and value.keys() in ({"tools"}, {"functions"}):
                (value,) = value.values()
            yield opening.start(), position, value if isinstance(value, list) else [value]


def _body(item: Any) -> dict[str, Any]:
    body = item.get("function", item) if isinstance(item, dict) else None
    return body if isinstance(body, dict) and isinstance(body.get("name"), str) else {}


def _has_schema(item: Any) -> bool:
    """An example of a call has `parameters` too, but they hold values and not schemas."""
    body = _body(item)
    schemas = [body[key] for key in _SCHEMA_KEYS if isinstance(body.get(key), dict)]
    if "description" in body:
        return bool(schemas)
    return "arguments" not in body and any(not each or "properties" in each for each in schemas)


def _is_tool(item: Any) -> bool:
    return _has_schema(item) or "description" in _body(item)


def orders_a_syntax(system: str) -> bool:
    """Whether a system text names a tag for calls, and speaks of how to use it."""
    return "<" in system and bool(marked.MARK.search(system) and _FORM.search(system))


def without_orders(system: str) -> str:
    """The text without the sentences that announce a list of tools or order a syntax for calls."""
    sentences = [each for each in _SENTENCE.findall(system) if each]
    kept = []
    announces = False
    for sentence in reversed(sentences):
        is_order = _ORDER.search(sentence) or (
            _TOPIC.search(sentence) and _FORM.search(sentence) and not _FAILURE.search(sentence)
        )
        is_intro = announces and sentence.rstrip().endswith((":", "-")) and _TOPIC.search(sentence)
        is_dropped = sentence == _GAP or ((is_order or is_intro) and not _DATE.search(sentence))
        kept.append("\n" * (sentence[-1] in "\n\0") if is_dropped else sentence)
        announces = is_dropped or (announces and not sentence.strip())
    text = "".join(reversed(kept))
    return (
        system if text == system else re.sub(r"(?m)(?:^[][{}.,\s]*\n)+", "\n", text + "\n").strip()
    )
