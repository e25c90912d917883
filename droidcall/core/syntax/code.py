"""Calls as Python: `result0 = dial(phone_number="555-0100")`, one a line."""

import ast
import keyword
import re
import unicodedata
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from droidcall.core.conversation import Call, Tool, target
from droidcall.core.errors import RowError, clip
from droidcall.core.jsontext import Object, dumps, is_too_deep
from droidcall.core.syntax import grammar as gbnf
from droidcall.core.syntax import pythonic
from droidcall.core.syntax.form import Parameters, Separators, Syntax
from droidcall.core.syntax.grammar import CallGrammar, Dialect
from droidcall.core.syntax.jsoncalls import calls_from
from droidcall.core.syntax.marked import MARK
from droidcall.core.syntax.pythonic import RESULT, value_of

# "dial(" or "result0 = phone.dial("
_CALL_START = re.compile(
    r"(?<![\w.])(?P<variable>[^\W\d]\w*[ \t]*=[ \t]*)?(?P<name>[^\W\d][\w.]*)\("
)
_KEYWORD = re.compile(r"\s*\w+\s*=")
_OTHER_ARGUMENT = re.compile(r"""\s*(?:[)"']|\*\*)""")
# A parenthesis, or a whole string, within which parentheses don't count.
_STRING_OR_BRACKET = re.compile(
    r'''""".*?"""|"(?:\\.|[^"\\])*"?|'(?:\\.|[^'\\])*'?|[()]''', re.DOTALL
)


def _is_name(text: str) -> bool:
    # Python normalises identifiers, which would change a name such as "ﬁle".
    is_normal = unicodedata.is_normalized("NFKC", text)
    return text.isidentifier() and not keyword.iskeyword(text) and is_normal


def write_calls(calls: Sequence[Call]) -> str:
    """Write calls that have whole-number ids."""
    lines = []
    for call in calls:
        if not all(map(_is_name, call.name.split("."))):
            raise RowError(
                "not-representable",
                f"{clip(call.name)} is not a Python name. Rename it, or use a JSON config.",
            )
        arguments = ", ".join(_argument(name, value) for name, value in call.arguments.items())
        lines.append(f"result{call.id} = {call.name}({arguments})")
    return "\n".join(lines)


def grammar(tools: Sequence[Tool], separators: Separators) -> str:
    """The GBNF of a reply: what `write_calls` writes, between the separators, or words."""
    start, end = separators
    text = gbnf.quoted_text(is_never_a_reference=True)
    dialect = Dialect(literal, lambda key: f"{dumps(key)}: ", text, f'{text} ": "', '", "')
    built = CallGrammar(tools, dialect, has_references=True)
    if invalid := [name for tool in tools for name in tool.properties if not _is_name(name)]:
        message = f"{clip(invalid[0])} is not a Python name. Use a JSON config."
        raise RowError("not-representable", message)
    calls = built.calls(
        lambda tool, id: f"result{id} = {tool.name}(",
        lambda tool, earlier: (
            built.members(tool, earlier, "{}=".format, "result{}".format) + ' ")"'
        ),
        r'"\n"',
    )
    parts = [gbnf.literal(start), calls, gbnf.literal(end)]
    return built.rules.text(f"{' '.join(parts)} | {gbnf.PROSE}")


def _argument(name: str, value: Any) -> str:
    call_id = target(value)
    text = literal(value) if call_id is None else f"result{call_id}"
    return f"{name}={text}" if _is_name(name) else f"**{{{dumps(name)}: {text}}}"


def literal(value: Any) -> str:
    """A JSON value as a Python literal."""
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{dumps(k)}: {literal(v)}" for k, v in value.items()) + "}"
    return dumps(value) if isinstance(value, str) else repr(value)


def parse_calls(text: str, parameters: Parameters | None = None) -> list[Call]:
    """Read text that holds calls and nothing else. `parameters` names positional arguments."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # "\d" in a string is the model's business
            statements = ast.parse(text.strip()).body
        return _read(statements, parameters or {})
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        message = f"{clip(text)} is not a list of calls such as result0 = f(a=1): {error}."
        raise RowError("malformed-row", message) from None


def find_calls(text: str, parameters: Parameters) -> list[Call]:
    """Read the calls amid prose, code fences and separators. A broken call raises."""
    spans = list(_call_spans(text, parameters))
    # Beside real statements, a function that the prose names is not one more call.
    has_statement = any(_is_statement(text, start) for start, _ in spans)
    lines, last_end = [], None
    for start, end in spans:
        follows_a_call = last_end is not None and not text[last_end:start].strip(" ,;")
        if not has_statement or follows_a_call or _is_statement(text, start):
            lines.append(text[start:end])
        last_end = end
    return parse_calls("\n".join(lines), parameters)


def _is_statement(text: str, position: int) -> bool:
    """Whether the call at `position` is assigned, or starts its line."""
    call = _CALL_START.match(text, position)
    return bool(call and call["variable"]) or _starts_line(text, position)


def _starts_line(text: str, position: int) -> bool:
    return not _line_before(text, position).strip(" \t$`[")


def _line_before(text: str, position: int) -> str:
    return text[max(position - 200, 0) : position].rpartition("\n")[2]


def _call_spans(text: str, parameters: Parameters) -> Iterator[tuple[int, int]]:
    """The start and end of each call that is known, assigned, has keywords or starts a line."""
    position = 0
    while start := _CALL_START.search(text, position):
        position = start.end()
        if _line_before(text, start.start()).lstrip().startswith(("# ", "def ")):
            continue
        is_known = start["variable"] or start["name"] in parameters
        is_meant = is_known or _KEYWORD.match(text, position)
        stands_alone = _starts_line(text, start.start()) and _OTHER_ARGUMENT.match(text, position)
        if is_meant or stands_alone:
            position = pythonic.bracket_end(text, position - 1, _STRING_OR_BRACKET) or len(text)
            yield start.start(), position


def _read(statements: list[ast.stmt], parameters: Parameters) -> list[Call]:
    parsed = []
    for statement in statements:
        node = statement.value if isinstance(statement, ast.Assign | ast.Expr) else None
        if not isinstance(node, ast.Call):
            raise ValueError(f"line {statement.lineno} is no call")
        variable = ast.unparse(statement.targets[0]) if isinstance(statement, ast.Assign) else ""
        parsed.append((variable, node))
    # `result3` keeps its number, so that "#3" in a list still points at it.
    numbers = [int(m[1]) if (m := RESULT.fullmatch(name)) else None for name, _ in parsed]
    if None in numbers or len(set(numbers)) < len(numbers):
        numbers = list(range(len(parsed)))
    variables: dict[str, int | None] = {}
    calls = []
    for number, (variable, node) in zip(numbers, parsed, strict=True):
        name = ast.unparse(node.func)
        arguments = _arguments(node, list(parameters.get(name, ())), variables)
        calls.append(Call(name, arguments, number))
        variables[variable] = number
    return calls


def _arguments(node: ast.Call, names: Sequence[str], variables: dict[str, int | None]) -> Object:
    if len(node.args) > len(names):
        raise ValueError("an argument has no name")
    by_position = zip(names, node.args, strict=False)
    pairs = [(name, value_of(argument, variables)) for name, argument in by_position]
    for item in node.keywords:
        value = value_of(item.value, variables)
        if item.arg is None and not isinstance(value, dict):
            raise ValueError("** needs a dict")
        pairs += value.items() if item.arg is None else [(item.arg, value)]
    arguments = dict(pairs)
    if len(arguments) < len(pairs) or is_too_deep(arguments):
        raise ValueError("an argument is given twice or nested too deeply")
    return arguments


def _parse_reply(text: str, parameters: Parameters) -> list[Call]:
    if not pythonic.starts_call_list(text.strip(), parameters):
        return find_calls(text, parameters)
    with suppress(RowError):  # it may hold references
        return calls_from(pythonic.read_calls(text.strip(), 0, parameters)[0])
    if calls := find_calls(text, parameters):
        return calls
    raise RowError("malformed-row", f"{clip(text)} starts a call that can't be read.")


def _find(text: str, parameters: Parameters) -> int | None:
    if pythonic.starts_call_list(text.strip(), parameters):
        return 0
    start = next((start for start, _ in _call_spans(text, parameters)), None)
    # Prose may name a function, as in "I'll use dial()", before a marked call.
    if start is not None and MARK.search(text) and not _is_statement(text, start):
        return None
    return start


SYNTAX = Syntax("code", write_calls, _parse_reply, grammar, _find)
