"""Calls as a Python list, `[f(a=1), g(b="x")]`, and Python's literals in place of JSON.

ToolACE, Llama 3.2 and LFM2 write this. Their names need not be Python's: `Get Tide(from="x")`.
"""

import ast
import math
import re
import warnings
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from droidcall.core.errors import RowError, clip
from droidcall.core.jsontext import Object, is_too_deep
from droidcall.core.syntax.form import Parameters

RESULT = re.compile(r"result(0|[1-9][0-9]{0,2})")
_JSON_CONSTANTS = {"true": True, "false": False, "null": None}
# A bracket, a comma, or a whole string, within which those don't count.
_TOKEN = re.compile(r"""[][(){},]|"(?:\\.|[^"\\])*"?|'(?:\\.|[^'\\])*'?""", re.DOTALL)
# A name before its parenthesis: "Get Tide(" or "default_api.dial("
_NAME = re.compile(r"(?:default_api\.)?(\w[^][(){}<>\"'=,\n]{0,200})(?=\()")
_KEYWORD = re.compile(r"""\s*([^][(){}"'=,*]+?)\s*=(?!=)""")  # "from=" or "x-y ="
_GAP = re.compile(r"(?:[\s,;]|\\n)*")  # some Hermes rows have their line breaks escaped
_FIRST_ARGUMENT = re.compile(r"\(\s*(?:[\w-]+\s*=|\)\s*[],](?!\())")  # "(a=" or "()]"


def parse_value(text: str) -> Any:
    """Read a Python literal that has a JSON form. Nothing is run."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            value = value_of(ast.parse(f"({text}\n)", mode="eval").body, None)
        if is_too_deep(value):
            raise ValueError("it is nested too deeply")
        return value
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise RowError("malformed-row", f"{clip(text)} is not a value: {error}.") from None


def value_of(node: ast.expr, variables: dict[str, int | None] | None) -> Any:
    """The JSON value of a literal. Unless `variables` is None, a result's name gives "#0"."""
    if isinstance(node, ast.Name):
        if variables and node.id in variables:
            return f"#{variables[node.id]}"
        if variables is not None and (match := RESULT.fullmatch(node.id)):
            return f"#{match[1]}"
        if node.id in _JSON_CONSTANTS:
            return _JSON_CONSTANTS[node.id]
    if isinstance(node, ast.List | ast.Tuple):
        return [value_of(item, variables) for item in node.elts]
    if isinstance(node, ast.Dict):
        keys = [key and value_of(key, variables) for key in node.keys]
        if all(isinstance(key, str) for key in keys):
            return {k: value_of(v, variables) for k, v in zip(keys, node.values, strict=True)}
    if isinstance(node, ast.Constant | ast.UnaryOp):
        value = ast.literal_eval(node)
        if isinstance(value, str):
            return value.encode("utf-16", "surrogatepass").decode("utf-16")  # "\ud83d\ude00"
        is_finite = type(value) is float and math.isfinite(value)
        if value is None or isinstance(value, int) or is_finite:
            return value
    raise ValueError(f"{clip(ast.unparse(node))} is neither a JSON value nor a result")


def _depths(text: str, start: int, tokens: re.Pattern[str]) -> Iterator[tuple[re.Match[str], int]]:
    depth = 0
    for token in tokens.finditer(text, start):
        if token[0] in "([{":
            depth += 1
        elif token[0] in ")]}":
            depth -= 1
        yield token, depth


def bracket_end(text: str, start: int, tokens: re.Pattern[str] = _TOKEN) -> int | None:
    """Where the bracket that opens at `start` has closed, or None. Only `tokens` count."""
    return next((token.end() for token, depth in _depths(text, start, tokens) if depth == 0), None)


def name_at(text: str, position: int, parameters: Parameters) -> tuple[str, int] | None:
    """The function that is called at `position`, and the place of its opening parenthesis."""
    for name in parameters:  # a declared name may hold anything, even parentheses
        if text.startswith(f"{name}(", position):
            return name, position + len(name)
    match = _NAME.match(text, position)
    return (match[1].strip(), match.end()) if match else None


def read_calls(text: str, start: int, parameters: Parameters) -> tuple[list[Object], int]:
    """Read one call or a bracketed list of them. Return `{name, arguments}` objects and the end."""
    if not text.startswith("[", start):
        call, end = _read_call(text, start, parameters)
        return [call], end
    calls, position = [], start + 1
    while not text.startswith("]", position := skip_gap(text, position)):
        call, position = _read_call(text, position, parameters)
        calls.append(call)
    return calls, position + 1


def skip_gap(text: str, position: int) -> int:
    """The position after any white space, commas and semicolons."""
    gap = _GAP.match(text, position)
    return gap.end() if gap else position


def _read_call(text: str, start: int, parameters: Parameters) -> tuple[Object, int]:
    named = name_at(text, start, parameters)
    end = named and bracket_end(text, named[1])
    if not (named and end):
        raise _broken(text[start:])
    name, opening = named
    if name == "print" and name not in parameters:  # Gemma 3 and Gemini wrap a call in it
        return _read_call(text, skip_gap(text, opening + 1), parameters)[0], end
    cuts = [opening]
    for token, depth in _depths(text[:end], opening, _TOKEN):
        if (token[0] == "," and depth == 1) or depth == 0:
            cuts.append(token.start())
    pieces = [text[a + 1 : b] for a, b in pairwise(cuts) if text[a + 1 : b].strip()]
    positional = iter(parameters.get(name, ()))
    arguments = {}
    for piece in pieces:
        keyword = _KEYWORD.match(piece)
        key = keyword[1] if keyword else next(positional, None)
        if key is None or key in arguments:
            raise _broken(text[start:end])
        arguments[key] = parse_value(piece[keyword.end() if keyword else 0 :])
    return {"name": name, "arguments": arguments}, end


def read_literal(text: str, start: int) -> tuple[Any, int] | None:
    """The Python dict or list at `start` and its end, or None if it is broken."""
    end = bracket_end(text, start)
    try:
        return (parse_value(text[start:end]), end) if end else None
    except RowError:
        return None


def _broken(text: str) -> RowError:
    return RowError("malformed-row", f"{clip(text)} is no whole call such as f(a=1).")


def starts_call_list(text: str, parameters: Parameters) -> bool:
    """Whether a text starts like `[f(a=1)`, and not like a link or a remark in brackets."""
    start = skip_gap(text, 1)
    named = text.startswith("[") and name_at(text, start, parameters)
    return bool(named and (named[0] in parameters or _FIRST_ARGUMENT.match(text, named[1])))
