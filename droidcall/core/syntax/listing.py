"""The prompts of DroidCall's four configs: their wording, and their list of functions."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from droidcall.core.conversation import Tool
from droidcall.core.errors import DroidCallError, RowError, clip
from droidcall.core.files import read_toml
from droidcall.core.jsontext import Object, dumps, loads
from droidcall.core.schemas import beyond_type_name, type_name
from droidcall.core.syntax.jsoncalls import value_end

OPEN, CLOSE = "<functions>\n", "</functions>"
REQUEST = "\n\nRequest: "

_STRING = r'"(?:\\.|[^"\\])*"'
# The start of a line such as `        days (List[str], optional): The days.`
_PARAMETER = re.compile(
    rf" {{8}}(?P<name>{_STRING}|\w+) \((?P<type>\w+(?:\[(?:{_STRING}|[^\"=():])*\])?)"
)

SHORT = "Carry out the user's request by calling the listed functions."
_RULES = (
    " Use only those functions, and give every required argument. If none of them can do what is "
    "asked, say so and call nothing."
)
LONG = {
    "code": SHORT
    + _RULES
    + "\n\nWrite the calls as Python between {start} and {end}, one a line, with keyword arguments "
    "only. Assign them to result0, result1 and so on:\n"
    '{start}result0 = first(a="text")\nresult1 = second(b=result0, c=["#0"]){end}\n'
    'To use an earlier result, pass its variable; inside a list, write "#0" for result0.',
    "json": SHORT
    + _RULES
    + "\n\nWrite the calls as one JSON list between {start} and {end}. Each has an id, counted "
    "from 0, a name and its arguments:\n"
    '{start}[{"id": 0, "name": "first", "arguments": {"a": "text"}}, '
    '{"id": 1, "name": "second", "arguments": {"b": "#0"}}]{end}\n'
    'The string "#0" stands for the result of the call with id 0.',
}
USER = "{functions}" + REQUEST + "{query}"


def api_entry(tool: Tool) -> Object:
    """A tool in the shape of DroidCall's api.jsonl. `schema` holds what the type name can't."""
    arguments = {}
    for name, schema in tool.properties.items():
        arguments[name] = {**_described(schema), "required": name in tool.required}
        if "default" in schema:
            arguments[name]["default"] = schema["default"]
    entry: Object = {"name": tool.name, "description": tool.description, "arguments": arguments}
    if tool.returns is not None:
        entry["returns"] = _described(tool.returns)
    if tool.examples:
        entry["examples"] = list(tool.examples)
    return entry


def _described(schema: Object) -> Object:
    described = {"description": schema.get("description", ""), "type": type_name(schema)}
    rest = beyond_type_name(schema)
    return {**described, "schema": rest} if rest else described


def write_listing(tools: Sequence[Tool], syntax: str, examples: bool) -> str:
    """The tools between `<functions>` tags, as JSON or like docstrings."""
    return OPEN + "".join(_write_tool(tool, syntax, examples) for tool in tools) + CLOSE


@lru_cache(maxsize=4096)
def _write_tool(tool: Tool, syntax: str, examples: bool) -> str:
    entry = api_entry(tool)
    if not examples:
        entry.pop("examples", None)
    return dumps(entry) + "\n" if syntax == "json" else _docstring(entry)


def _one_line(text: Any) -> str:
    return " ".join(str(text).split())


def _docstring(entry: Object) -> str:
    lines = [f"{_one_line(entry['name'])}:", f"    {_one_line(entry['description'])}".rstrip()]
    if entry["arguments"]:
        lines.append("    Args:")
    for name, argument in entry["arguments"].items():
        notes = "" if argument["required"] else ", optional"
        for key in ("default", "schema"):
            notes += f", {key}={dumps(argument[key])}" if key in argument else ""
        shown = name if re.fullmatch(r"\w+", name) else dumps(name)
        description = _one_line(argument["description"])
        lines.append(f"        {shown} ({argument['type']}{notes}): {description}".rstrip())
    if returns := entry.get("returns"):
        lines += ["    Returns:", f"        {returns['type']}: {_one_line(returns['description'])}"]
    if entry.get("examples"):
        lines.append("    Examples:")
        for example in entry["examples"]:
            lines += [f"        {line}" for line in example.splitlines() if line]
    return "".join(f"{line}\n" for line in lines)


def parse_listing(text: str) -> tuple[list[Any], str] | None:
    """The api.jsonl entries that a prompt lists and the text after them, or None."""
    _, opened, rest = text.partition(OPEN)
    body, closed, after = f"\n{rest}".partition(f"\n{CLOSE}")
    if not (opened and closed):
        return None
    lines = [line for line in body.split("\n") if line]
    is_json = bool(lines) and lines[0].startswith("{")
    entries = [loads(line) for line in lines] if is_json else _parse_docstrings(lines)
    return entries, after.removeprefix(REQUEST)


def _parse_docstrings(lines: list[str]) -> list[Object]:
    entries: list[Object] = []
    section = ""
    for line in lines:
        if not line.startswith(" ") or not entries:
            entries.append({"name": line.removesuffix(":"), "description": "", "arguments": {}})
            section = ""
        elif line in ("    Args:", "    Returns:", "    Examples:"):
            section = line.strip()
        elif section == "Args:":
            name, argument = _parse_parameter(line)
            entries[-1]["arguments"][name] = argument
        elif section == "Returns:":
            returned, _, description = line.strip().partition(":")
            entries[-1]["returns"] = {"type": returned, "description": description.strip()}
        elif not section:
            entries[-1]["description"] = f"{entries[-1]['description']} {line.strip()}".strip()
    return entries


def _parse_parameter(line: str) -> tuple[str, Object]:
    match = _PARAMETER.match(line)
    if not match:
        raise RowError("malformed-row", f"{clip(line)} must read `name (type): description`.")
    rest = line[match.end() :]
    argument: Object = {"type": match["type"], "required": not rest.startswith(", optional")}
    rest = rest.removeprefix(", optional")
    for key in ("default", "schema"):
        if rest.startswith(f", {key}="):
            rest = rest.removeprefix(f", {key}=")
            end = value_end(rest, 0)
            argument[key], rest = loads(rest[:end]), rest[end:]
    argument["description"] = rest.removeprefix("):").strip()
    return loads(match["name"]) if match["name"][0] == '"' else match["name"], argument


@dataclass(frozen=True)
class Prompt:
    """The user's own wording. Without `system`, the config's own is used."""

    system: str | None = None
    user: str = USER


def read_prompt(path: Path) -> Prompt:
    """Read the user's wording from a TOML file."""
    parts = read_toml(path)
    if not parts.keys() <= {"system", "user"} or not all(type(v) is str for v in parts.values()):
        raise DroidCallError(f"{path} may hold only the strings `system` and `user`.")
    prompt = Prompt(**parts)
    for placeholder in ("{functions}", "{query}"):
        if placeholder not in prompt.user:
            raise DroidCallError(f"{path}: `user` lacks {placeholder}. Add it where it belongs.")
    return prompt
