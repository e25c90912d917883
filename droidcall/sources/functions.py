"""Typed Python functions with Google-style docstrings, as entries of DroidCall's api.jsonl.

The file is read, never run.
"""

import ast
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import griffe

from droidcall.conversation.typenames import beyond_type_name, enum_schema, schema_of, type_name
from droidcall.sources.tools import MATCH_TYPES
from droidcall.support.errors import DroidCallError
from droidcall.support.files import read_text
from droidcall.support.jsontext import Object, compact, loads

_VARIADIC = (griffe.ParameterKind.var_positional, griffe.ParameterKind.var_keyword)
_UNKNOWN = object()
_MARK = re.compile(rf"Annotated\[.*, '?({'|'.join(MATCH_TYPES)})'?\]$")


@dataclass
class Extraction:
    """A module's catalogue entries, and what was missing or left out."""

    entries: list[Object] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@dataclass
class _Names:
    """What the module's own names stand for."""

    types: dict[str, Object] = field(default_factory=dict)
    values: dict[str, Any] = field(default_factory=dict)


def extract_functions(path: Path) -> Extraction:
    """Read the public top-level functions of a Python file."""
    try:
        module = griffe.visit("functions", path, read_text(path), docstring_parser="google")
    except SyntaxError as error:
        raise DroidCallError(f"{path}, line {error.lineno}: {error.msg}. Mend it.") from None
    names = _own_names(module)
    extraction = Extraction()
    for function in module.members.values():
        if isinstance(function, griffe.Function) and not function.name.startswith("_"):
            faults: list[str] = []
            extraction.entries.append(_entry(function, names, faults))
            place = f"{path}, line {function.lineno}, {function.name}"
            extraction.warnings += [f"{place}: {fault}" for fault in faults]
    if not extraction.entries:
        raise DroidCallError(f"{path} has no public top-level function. Define one.")
    return extraction


def _own_names(module: griffe.Module) -> _Names:
    names = _Names()
    for name, member in module.members.items():
        if isinstance(member, griffe.Class) and any("Enum" in str(base) for base in member.bases):
            values = _enum_values(member, names)
            names.values |= {f"{name}.{key}": value for key, value in values.items()}
            names.types[name] = enum_schema(list(values.values()))
        elif isinstance(member, griffe.Attribute | griffe.TypeAlias) and member.value is not None:
            names.values[name] = _constant(member.value, names)
            if names.values[name] is _UNKNOWN:
                names.types[name] = schema_of(str(member.value), names.types)
    return names


def _enum_values(enum: griffe.Class, names: _Names) -> Object:
    values: Object = {}
    is_text = any("StrEnum" in str(base) for base in enum.bases)
    for name, member in enum.members.items():
        if isinstance(member, griffe.Attribute) and member.value and not name.startswith("_"):
            value = _constant(member.value, names)
            if value is _UNKNOWN:  # auto()
                last = next(reversed(values.values()), 0)
                value = last + 1 if type(last) is int and not is_text else name.lower()
            values[name] = value
    return values


def _constant(expression: object, names: _Names) -> Any:
    text = str(expression).removesuffix(".value")
    if text in names.values:
        return names.values[text]
    with suppress(ValueError, SyntaxError, TypeError):
        value = ast.literal_eval(str(expression))
        return loads(compact(sorted(value) if isinstance(value, set) else value))
    return _UNKNOWN


def _entry(function: griffe.Function, names: _Names, faults: list[str]) -> Object:
    sections: dict[str, list[Any]] = {}
    if function.docstring:
        options = {"warnings": False, "returns_multiple_items": False, "returns_named_value": False}
        for section in function.docstring.parse("google", **options):
            is_titled = section.kind.value == "admonition"
            kind = str(section.title).lower() if is_titled else section.kind.value
            value = section.value
            sections.setdefault(kind, []).extend(value if isinstance(value, list) else [value])
    description = "\n\n".join(sections.get("text", []))
    if not description:
        faults.append("it has no description. Add a docstring.")
    documented = {each.name: each for each in sections.get("parameters", [])}
    for name in documented:
        if name.lstrip("*") not in function.parameters:
            faults.append(f"the docstring describes `{name}`, which is no parameter. Rename it.")
    arguments = {}
    for parameter in function.parameters:
        if parameter.kind in _VARIADIC:
            faults.append(f"`*{parameter.name}` is left out. Name each parameter.")
        else:
            about = documented.get(parameter.name)
            arguments[parameter.name] = _argument(parameter, about, names, faults)

    entry = {"name": function.name, "description": description, "arguments": arguments}
    returned = next(iter(sections.get("returns", [])), None)
    annotation = function.returns or (returned and returned.annotation)
    if str(annotation) != "None" or (returned and annotation is None):
        entry["returns"] = _typed(annotation, returned.description if returned else "", names)
    for section in sections.get("phrases", []):
        lines = (line.partition(":") for line in section.description.splitlines())
        phrases: Object = {key.strip(): text.strip() for key, _, text in lines}
        entry["phrases"] = phrases | {
            k: phrases[k].lower() == "true" for k in phrases.keys() & {"looks_up"}
        }
    examples = [text for _, text in sections.get("examples", [])]
    examples += [each.description for each in sections.get("example", [])]
    return {**entry, "examples": examples} if examples else entry


def _argument(parameter: griffe.Parameter, about: Any, names: _Names, faults: list[str]) -> Object:
    if about is None or not about.description:
        faults.append(f"`{parameter.name}` is undocumented. Describe it under Args.")
    annotation = parameter.annotation or (about and about.annotation)
    argument = _typed(annotation, about.description if about else "", names)
    if argument["type"] == "Any" and not str(annotation).endswith("Any"):
        faults.append(f"`{parameter.name}` accepts anything. Give it a type with a JSON form.")
    argument["required"] = parameter.default is None
    if parameter.default is not None:
        default = _constant(parameter.default, names)
        if default is _UNKNOWN:
            faults.append(f"the default of `{parameter.name}` is left out. Write it as a literal.")
        else:
            argument["default"] = default
    if marked := _MARK.search(str(annotation)):
        argument["match_type"] = marked[1]
    return argument


def _typed(annotation: object, description: str, names: _Names) -> Object:
    schema = schema_of(str(annotation or "Any"), names.types)
    typed = {"description": " ".join(description.split()), "type": type_name(schema)}
    if "enum" in schema:
        return {**typed, "enum": schema["enum"]}
    rest = beyond_type_name(schema)
    return {**typed, "schema": rest} if rest else typed
