"""Python's literals as JSON values. Nothing is run."""

import ast
import math
import re
import warnings
from typing import Any

from droidcall.conversation.problems import clip
from droidcall.support.errors import RowError
from droidcall.support.jsontext import is_too_deep

RESULT = re.compile(r"result(0|[1-9][0-9]{0,2})")
_JSON_CONSTANTS = {"true": True, "false": False, "null": None}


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
    """Without `variables`, no name is a reference."""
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
