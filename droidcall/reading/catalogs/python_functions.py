"""Typed Python functions with their docstrings, as entries of DroidCall's api.jsonl.

The file is read, never run.
"""

import ast
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import griffe

from droidcall.core.errors import DroidCallError
from droidcall.core.files import read_text
from droidcall.core.jsontext import Object
from droidcall.reading.catalogs.entries import Extraction, typed
from droidcall.reading.catalogs.python_types import Types
from droidcall.reading.catalogs.tools import MATCH_TYPES

_VARIADIC = (griffe.ParameterKind.var_positional, griffe.ParameterKind.var_keyword)
# What marks a docstring's style: `:param x:`, or an underlined `Parameters`. Any other is Google's.
_STYLES: dict[Any, re.Pattern[str]] = {
    "sphinx": re.compile(r"^\s*:(?:param|returns?)\b", re.MULTILINE),
    "numpy": re.compile(r"^\s*(?:Parameters|Returns)\n\s*---", re.MULTILINE),
}
# Annotated[str, 'semantic']
_MATCH_TYPE = re.compile(rf"Annotated\[.*, '?({'|'.join(MATCH_TYPES)})'?(?:, .*)?\]$")


def extract_functions(paths: Sequence[Path]) -> Extraction:
    """Read the public top-level functions of Python files."""
    modules: dict[Path, Types] = {}
    for path in paths:
        try:
            modules[path] = Types(ast.parse(read_text(path)), modules)
        except SyntaxError as error:
            raise DroidCallError(f"{path}, line {error.lineno}: {error.msg}. Mend it.") from None
    extraction = Extraction()
    for path, types in modules.items():
        _add_functions(extraction, path, types)
    if not extraction.entries:
        files = " or ".join(map(str, paths))
        raise DroidCallError(f"{files} has no public top-level function. Define one.")
    return extraction


def _add_functions(extraction: Extraction, path: Path, types: Types) -> None:
    module = griffe.visit("functions", path, read_text(path))
    for function in module.members.values():
        if isinstance(function, griffe.Function) and not function.name.startswith("_"):
            types.faults.clear()
            place = f"{path}, line {function.lineno}, {function.name}"
            extraction.add(_entry(function, types), place)
            extraction.warnings += [f"{place}: {fault}" for fault in types.faults]
    for member in module.members.values():
        if methods := _public_methods(member):
            warning = f"{path}: the methods of {member.name} are left out: {', '.join(methods)}."
            extraction.warnings.append(warning)


def _public_methods(member: griffe.Object | griffe.Alias) -> list[str]:
    """The public methods of a plain class. One with a base or a decorator is taken for a type."""
    if not isinstance(member, griffe.Class) or member.bases or member.decorators:
        return []
    methods = [method for method in member.members.values() if isinstance(method, griffe.Function)]
    return [method.name for method in methods if not method.name.startswith("_")]


def _sections(docstring: griffe.Docstring) -> dict[str, list[Any]]:
    """A docstring's items by their section, such as "text", "parameters" or "returns"."""
    styles = (style for style, mark in _STYLES.items() if mark.search(docstring.value))
    style: Any = next(styles, "google")
    options = {"warnings": False}
    if style == "google":
        options |= {"returns_multiple_items": False, "returns_named_value": False}
    sections: dict[str, list[Any]] = {}
    for section in docstring.parse(style, **options):
        is_titled = section.kind.value == "admonition"
        kind = str(section.title).lower() if is_titled else section.kind.value
        items = section.value if isinstance(section.value, list) else [section.value]
        sections.setdefault(kind, []).extend(items)
    return sections


def _entry(function: griffe.Function, types: Types) -> Object:
    faults = types.faults
    sections = _sections(function.docstring) if function.docstring else {}
    description = "\n\n".join(sections.get("text", []))
    if not description:
        faults.append("it has no description. Add a docstring.")
    for decorator in function.decorators:  # @server.tool(name="dim", enabled=False)
        call = _parsed(decorator.value)
        if isinstance(call, ast.Call) and (call.args or call.keywords):
            faults.append(f"the arguments of @{decorator.value} are left out.")
    documented = {item.name: item for item in sections.get("parameters", [])}
    for name in documented:
        if name.lstrip("*") not in function.parameters:
            faults.append(f"the docstring describes `{name}`, which is no parameter. Rename it.")
    arguments = {}
    for parameter in function.parameters:
        if parameter.kind in _VARIADIC:
            faults.append(f"`*{parameter.name}` is left out. Name each parameter.")
        else:
            arguments[parameter.name] = _argument(parameter, documented.get(parameter.name), types)

    entry = {"name": function.name, "description": description, "arguments": arguments}
    returned = next(iter(sections.get("returns", [])), None)
    annotation = function.returns or (returned and returned.annotation)
    has_result = bool(returned) if annotation is None else str(annotation) != "None"
    if has_result:
        schema, _ = types.field(_parsed(annotation), None, "the result")
        entry["returns"] = typed(schema, returned.description if returned else "")
    for section in sections.get("phrases", []):
        lines = (line.partition(":") for line in section.description.splitlines())
        phrases: Object = {key.strip(): text.strip() for key, _, text in lines}
        if "looks_up" in phrases:
            phrases["looks_up"] = phrases["looks_up"].lower() == "true"
        entry["phrases"] = phrases
    examples = [text for _, text in sections.get("examples", [])]
    examples += [section.description for section in sections.get("example", [])]
    return {**entry, "examples": examples} if examples else entry


def _parsed(expression: object) -> ast.expr | None:
    with suppress(SyntaxError):
        return None if expression is None else ast.parse(str(expression), mode="eval").body
    return None


def _argument(parameter: griffe.Parameter, documented: Any, types: Types) -> Object:
    annotation = parameter.annotation or (documented and documented.annotation)
    default = _parsed(parameter.default)
    schema, is_required = types.field(_parsed(annotation), default, parameter.name)
    argument = typed(schema, documented.description if documented else "")
    argument["required"] = is_required
    if not argument["description"]:
        types.faults.append(f"`{parameter.name}` is undocumented. Describe it under Args.")
    if annotation is None:
        fault = f"`{parameter.name}` accepts anything. Give it a type with a JSON form."
        types.faults.append(fault)
    if "default" in schema:
        argument["default"] = schema["default"]
    if marked := _MATCH_TYPE.search(str(annotation)):
        argument["match_type"] = marked[1]
    return argument
