"""The schemas of a module's own types: enums, dataclasses, TypedDicts and pydantic models.

The module is only parsed. Whatever has no place in a schema is named in `faults`.
"""

import ast
import copy
import operator
import sys
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import griffe

from droidcall.core.jsontext import Object, compact, loads
from droidcall.core.schemas import enum_schema, json_type, schema_of, types_of
from droidcall.reading.catalogs.tools import MATCH_TYPES

UNKNOWN: Any = object()  # a value that only running the code would give
_ENUMS = {"Enum", "IntEnum", "StrEnum", "Flag", "IntFlag"}
# An enum with one of these methods computes its values.
_REMAKES_VALUES = {"__new__", "_generate_next_value_"}
_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
}
_LARGEST = 10**15
_Defined = Mapping[str, ast.ClassDef | ast.expr]  # a module's top-level names

# Types of the standard library and of pydantic.
_FORMATS = {
    "date-time": "datetime AwareDatetime NaiveDatetime",
    "date": "date",
    "time": "time",
    "duration": "timedelta",
    "uuid": "UUID",
    "email": "EmailStr",
    "uri": "AnyUrl HttpUrl",
}
_LIBRARY: dict[str, Object] = {
    name: {"type": "string", "format": form}
    for form, names in _FORMATS.items()
    for name in names.split()
}
_LIBRARY |= {
    "Path": {"type": "string"},
    "Decimal": {"type": "number"},
    "PositiveInt": {"type": "integer", "exclusiveMinimum": 0},
    "NonNegativeInt": {"type": "integer", "minimum": 0},
    "PositiveFloat": {"type": "number", "exclusiveMinimum": 0},
    "NonNegativeFloat": {"type": "number", "minimum": 0},
}
# The arguments of pydantic's `Field`, and JSON Schema's keywords for them.
_KEYWORDS = {
    "ge": "minimum",
    "le": "maximum",
    "gt": "exclusiveMinimum",
    "lt": "exclusiveMaximum",
    "multiple_of": "multipleOf",
    "min_length": "minLength",
    "max_length": "maxLength",
    "pattern": "pattern",
    "regex": "pattern",
    "description": "description",
}
# annotated_types gives one bound by position, as in Ge(0).
_ONE_BOUND = {
    "Ge": "ge",
    "Le": "le",
    "Gt": "gt",
    "Lt": "lt",
    "MultipleOf": "multiple_of",
    "MinLen": "min_length",
    "MaxLen": "max_length",
}
_CONSTRAINED = {"conint": "int", "confloat": "float", "constr": "str"}
_NOT_A_CONSTRAINT = {"default", "default_factory", "title", "repr", "compare", "kw_only", "frozen"}
_GENERICS = ("Optional", "Union", "Any")
_LIBRARY_MODULES = {*sys.stdlib_module_names, "pydantic", "typing_extensions"}
_WRAPPERS = ("Required", "NotRequired", "ReadOnly", "Final")


def _evaluate(node: ast.expr, names: Mapping[str, Any]) -> Any:
    """The value of a literal, a known name, or arithmetic on those. Otherwise ValueError."""
    if isinstance(node, ast.Name) and (value := names.get(node.id, UNKNOWN)) is not UNKNOWN:
        return value
    if isinstance(node, ast.BinOp) and type(node.op) in _OPERATORS:
        sides = [_evaluate(side, names) for side in (node.left, node.right)]
        if all(type(side) in (int, float) and abs(side) < _LARGEST for side in sides):
            with suppress(ZeroDivisionError):
                return _OPERATORS[type(node.op)](*sides)
    return ast.literal_eval(node)


@dataclass
class Enum:
    """A class, and its members if it is an enum."""

    name: str
    bases: set[str]  # all of them, also through the module's own classes
    members: Object = field(default_factory=dict)  # a value may be UNKNOWN

    @property
    def is_enum(self) -> bool:
        """Whether it is an enum. A base from another module counts if "Enum" is in its name."""
        return any("Enum" in base or base in _ENUMS for base in self.bases)

    @property
    def is_flag(self) -> bool:
        """Whether it is a Flag, whose members can be combined into further values."""
        return bool(self.bases & {"Flag", "IntFlag"})

    def fault(self) -> str | None:
        """Why its values can't be listed."""
        unknown = [name for name, value in self.members.items() if value is UNKNOWN]
        if self.is_flag or (self.members and not unknown):
            return None
        if not unknown:
            return f"{self.name} has no members."
        return f"{self.name}.{unknown[0]} is known only by running code. Write it as a literal."

    def schema(self) -> Object:
        """Its values, or else only the type that they must have."""
        if not (self.is_flag or self.fault()):
            values = list(self.members.values())
            distinct = [value for index, value in enumerate(values) if value not in values[:index]]
            return enum_schema(distinct)
        if self.is_flag or self.bases & {"int", "IntEnum"}:
            return {"type": "integer"}
        return {"type": "string"} if self.bases & {"str", "StrEnum"} else {}


def _read_enum(node: ast.ClassDef, defined: _Defined, constants: Object) -> Enum:
    """Read a class of a module whose top-level names are `defined`."""
    classes = [node]
    bases: set[str] = set()
    for child in classes:  # the list grows by each parent that the module defines
        for name in {ast.unparse(base).rpartition(".")[2] for base in child.bases} - bases:
            bases.add(name)
            if isinstance(parent := defined.get(name), ast.ClassDef):
                classes.append(parent)
    enum = Enum(node.name, bases)
    methods = {getattr(statement, "name", "") for owner in classes for statement in owner.body}
    outside = {base for base in bases if base not in defined}
    is_plain = not methods & _REMAKES_VALUES and outside <= {*_ENUMS, "str", "int"}
    for name, expression in _public_assignments(node):
        if ast.unparse(expression).rpartition(".")[2] == "auto()":
            value = _auto(enum, name) if is_plain else UNKNOWN
        else:
            value = _known(expression, ChainMap(enum.members, constants))
        is_remade = "__new__" in methods or not name.isidentifier()
        enum.members[name] = UNKNOWN if is_remade else _as_base_type(value, bases)
    return enum


def _public_assignments(node: ast.ClassDef) -> Iterator[tuple[str, ast.expr]]:
    for statement in node.body:
        if isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value:
            targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
            for name in map(ast.unparse, targets):
                if not name.startswith("_"):
                    yield name, statement.value


def _known(node: ast.expr, names: Mapping[str, Any]) -> Any:
    """The JSON value of an expression, or UNKNOWN."""
    with suppress(ValueError, SyntaxError, TypeError):
        value = _evaluate(node, names)
        return loads(compact(sorted(value) if isinstance(value, set) else value))
    return UNKNOWN


def _auto(enum: Enum, name: str) -> Any:
    """The value that `auto()` gives an enum's next member."""
    if "StrEnum" in enum.bases:
        return name.lower()
    numbers = [0, *enum.members.values()]
    if "str" in enum.bases:
        numbers = [int(value) if str(value).isdecimal() else value for value in numbers]
    # Python's versions agree only where the last value is a whole number, and the highest.
    are_whole = all(type(number) is int for number in numbers)
    if enum.is_flag or not are_whole or numbers[-1] < max(numbers):
        return UNKNOWN
    return numbers[-1] + 1


def _as_base_type(value: Any, bases: set[str]) -> Any:
    if "str" in bases and type(value) is int:
        return str(value)
    if bases & {"str", "StrEnum"}:
        return value if isinstance(value, str) else UNKNOWN
    if bases & {"int", "IntEnum"}:
        return value if isinstance(value, int) else UNKNOWN
    return value


def _name(node: ast.expr) -> str:
    """The last name of `a.b`, `a.b[c]` or `a.b(c)`."""
    if isinstance(node, ast.Call | ast.Subscript):
        node = node.func if isinstance(node, ast.Call) else node.value
    return ast.unparse(node).rpartition(".")[2]


def _imports(module: ast.Module) -> Iterator[tuple[str, list[str]]]:
    """Each name that a module imports, with the parts of its full name."""
    for node in ast.walk(module):
        if isinstance(node, ast.ImportFrom):
            source = ("." * node.level + (node.module or "")).split(".")
            yield from ((item.asname or item.name, [*source, item.name]) for item in node.names)
        elif isinstance(node, ast.Import):
            for item in node.names:
                parts = item.name.split(".")
                yield (item.asname, parts) if item.asname else (parts[0], parts[:1])


def _is_field(node: ast.expr | None) -> bool:
    return isinstance(node, ast.Call) and _name(node) in ("Field", "field")


class Types:
    """Reads annotations and defaults in the light of one module's top-level names."""

    def __init__(self, module: ast.Module, modules: Mapping[Path, "Types"]) -> None:
        """`modules` are all that are read together. They share one list of `faults`."""
        self.faults: list[str] = next((other.faults for other in modules.values()), [])
        self._modules, self._imports = modules, list(_imports(module))
        self._defined: dict[str, ast.ClassDef | ast.expr] = {}
        self._open: list[str] = []  # the names being read, to notice one that holds itself
        for node in module.body:
            targets = getattr(node, "targets", [getattr(node, "name", None)])  # or `type X = …`
            target = getattr(node, "target", targets[0])
            if isinstance(node, ast.ClassDef):
                self._defined[node.name] = node
            elif isinstance(node, ast.AugAssign):
                self._defined.pop(ast.unparse(node.target), None)
            elif isinstance(target, ast.Name) and (value := getattr(node, "value", None)):
                self._defined[target.id] = value

    @cached_property
    def _imported(self) -> dict[str, list[str]]:
        """The full name of each imported one, such as ["datetime", "date"] for "date"."""
        imported = {}
        for name, parts in self._imports:
            if name != "*":
                imported[name] = parts
            elif len(parts) > 1 and (other := self._module(parts[-2])):
                imported |= {own: [*parts[:-1], own] for own in other._defined}
        return {name: parts for name, parts in imported.items() if name not in self._defined}

    @cached_property
    def _constants(self) -> Object:
        named = self._defined.items()
        return {name: _known(node, {}) for name, node in named if isinstance(node, ast.expr)}

    def _module(self, name: str) -> "Types | None":
        named = [
            types
            for path, types in self._modules.items()
            if name == (path.parent.name if path.stem == "__init__" else path.stem)
        ]
        return named[0] if len(named) == 1 else None

    def _full_name(self, node: ast.expr) -> list[str]:
        """The parts of an imported name such as `dt.date`. They are none for anything else."""
        first, *rest = ast.unparse(node).split(".")
        is_imported = isinstance(node, ast.Name | ast.Attribute) and first in self._imported
        return [*self._imported[first], *rest] if is_imported else []

    def _in_other_module(self, node: ast.expr) -> "tuple[Types, ast.expr] | None":
        """The module that defines an imported name, and the name as it is written there."""
        parts = self._full_name(node)
        for index in range(1, len(parts)):
            other = self._module(parts[index - 1])
            if other and parts[index] in other._defined:
                return other, ast.parse(".".join(parts[index:]), mode="eval").body
        return None

    def field(
        self, annotation: ast.expr | None, default: ast.expr | None, path: str
    ) -> tuple[Object, bool]:
        """The schema of a parameter or a field, with its default, and whether it is required."""
        schema = self.schema(annotation, path) if annotation else {}
        if isinstance(default, ast.Call) and _is_field(default):
            schema = self._bounded(schema, default, path)
            keywords = {keyword.arg: keyword.value for keyword in default.keywords}
            if "default_factory" in keywords:
                return schema, False
            default = keywords.get("default") or next(iter(default.args), None)
        if default is None or ast.unparse(default) == "...":
            return schema, True
        if (value := self.constant(default)) is UNKNOWN:
            self.faults.append(f"the default of `{path}` is left out. Write it as a literal.")
            return schema, False
        return {**schema, "default": value}, False

    def constant(self, node: ast.expr) -> Any:
        """The JSON value of a literal, a constant or an enum's member; or else UNKNOWN."""
        if imported := self._in_other_module(node):
            return imported[0].constant(imported[1])
        owner, _, member = ast.unparse(node).removesuffix(".value").partition(".")
        defined = self._defined.get(owner)
        if isinstance(defined, ast.ClassDef):
            return self._enum(defined).members.get(member, UNKNOWN)
        return _known(defined if defined and not member else node, {})

    def _enum(self, node: ast.ClassDef) -> Enum:
        return _read_enum(node, self._defined, self._constants)

    def _literal_values(self, node: ast.Subscript, path: str) -> list[Any]:
        """The values of a Literal, which may hold another Literal or the alias of one."""
        values: list[Any] = []
        for item in _items(node):
            value = self.constant(item)
            inner = self._defined.get(_name(item), item)
            if value is UNKNOWN and isinstance(inner, ast.Subscript) and _name(inner) == "Literal":
                values += self.schema(item, path).get("enum", [UNKNOWN])
            else:
                values.append(value)
        return values

    def schema(self, annotation: ast.expr, path: str) -> Object:
        """The schema of an annotation."""
        stand_ins: dict[str, Object] = {}
        plain = self._plain(copy.deepcopy(annotation), stand_ins, path)
        return schema_of(ast.unparse(plain), stand_ins)

    def _plain(self, node: ast.expr, stand_ins: dict[str, Object], path: str) -> ast.expr:
        """The annotation with a stand-in name for each part that `schema_of` does not know."""
        if isinstance(node, ast.Constant):
            if not isinstance(node.value, str):
                return node
            with suppress(SyntaxError):  # a type in quotes
                return self._plain(ast.parse(node.value, mode="eval").body, stand_ins, path)
        name = _name(node)
        if isinstance(node, ast.BinOp):
            node.left = self._plain(node.left, stand_ins, path)
            node.right = self._plain(node.right, stand_ins, path)
            return node
        is_library = not self._is_defined(node) and self._is_of_a_library(node)
        if not (is_library and (json_type(name) or name in _GENERICS)):
            stand_ins[key := f"_{len(stand_ins)}"] = self._own(node, name, path)
            return ast.Name(key)
        if isinstance(node, ast.Subscript):
            node.slice = ast.Tuple([self._plain(item, stand_ins, path) for item in _items(node)])
        return node

    def _is_defined(self, node: ast.expr) -> bool:
        """Whether this module defines it. It does not define `other.Mode` by its own `Mode`."""
        return _name(node) in self._defined and not self._full_name(node)

    def _is_of_a_library(self, node: ast.expr) -> bool:
        """Whether it may be a type that we know. `from shapes import Path` is not pathlib's."""
        parts = self._full_name(node)
        return not parts or (parts[0] in _LIBRARY_MODULES and not self._in_other_module(node))

    def _own(self, node: ast.expr, name: str, path: str) -> Object:
        """The schema of a type that `schema_of` does not know."""
        if imported := self._in_other_module(node):
            return imported[0].schema(imported[1], path)
        original = (self._full_name(node) or [name])[-1]  # before any `import … as`
        if isinstance(node, ast.Subscript) and name in ("Annotated", *_WRAPPERS):
            inner, *notes = _items(node)
            schema = self.schema(inner, path)
            for note in notes:
                schema = self._bounded(schema, note, path)
            return schema
        if isinstance(node, ast.Subscript) and name == "Literal":
            if UNKNOWN not in (values := self._literal_values(node, path)):
                return enum_schema(values)
        elif isinstance(node, ast.Call) and name in _CONSTRAINED:
            return self._bounded(schema_of(_CONSTRAINED[name]), node, path)
        elif name in self._open and self._is_defined(node):
            fault = f"`{path}` holds {name} within itself, and accepts any object there."
            self.faults.append(fault)
            return {"type": "object"}
        elif self._is_defined(node):
            defined = self._defined[name]
            self._open.append(name)
            read: Any = self._class if isinstance(defined, ast.ClassDef) else self.schema
            schema = dict(read(defined, path))
            self._open.pop()
            return schema
        elif self._is_of_a_library(node) and original in _LIBRARY:
            return dict(_LIBRARY[original])
        cause = f"{ast.unparse(node)} is not defined in the files given, or has no JSON form"
        self.faults.append(f"`{path}` accepts anything: {cause}.")
        return {}

    def _bounded(self, schema: Object, note: ast.expr, path: str) -> Object:
        """The schema with what a `Field(…)` or another note of `Annotated` adds."""
        if ast.unparse(note) in MATCH_TYPES:  # griffe drops the quotes of "semantic"
            return schema
        if isinstance(text := self.constant(note), str):
            return schema if text in MATCH_TYPES else {**schema, "description": text}
        passed = note.keywords if isinstance(note, ast.Call) else []
        arguments = {str(argument.arg): argument.value for argument in passed}
        if isinstance(note, ast.Call) and _name(note) in _ONE_BOUND and note.args:
            arguments[_ONE_BOUND[_name(note)]] = note.args[0]
        elif not (arguments or _is_field(note)):
            self.faults.append(f"`{path}`: {ast.unparse(note)} is left out.")
        bounds = {}
        for key, node in arguments.items():
            if key in _KEYWORDS and (value := self.constant(node)) is not UNKNOWN:
                keyword = _KEYWORDS[key]
                is_array = "array" in types_of(schema)
                bounds[keyword.replace("Length", "Items") if is_array else keyword] = value
            elif key not in _NOT_A_CONSTRAINT:
                self.faults.append(f"`{path}`: {key}={ast.unparse(node)} is left out.")
        return schema | bounds

    def _class(self, node: ast.ClassDef, path: str) -> Object:
        if (enum := self._enum(node)).is_enum:
            if fault := enum.fault():
                self.faults.append(f"`{path}` lists no values: {fault}")
            return enum.schema()
        properties: Object = {}
        required: Object = {}
        for base in node.bases:
            if _name(base) not in ("BaseModel", "TypedDict", "NamedTuple", "Struct", "object"):
                inherited = self.schema(base, path)
                properties |= inherited.get("properties", {})
                required |= dict.fromkeys(inherited.get("required", []), True)
        is_total = "total=False" not in map(ast.unparse, node.keywords)
        described = _attributes(node)
        for member in node.body:
            if isinstance(member, ast.FunctionDef) and _is_validator(member):
                fault = f"`{path}`: the checks in {node.name}.{member.name} are left out."
                self.faults.append(fault)
            if not isinstance(member, ast.AnnAssign) or _name(member.annotation) == "ClassVar":
                continue
            if not (name := ast.unparse(member.target)).startswith("_") and name != "model_config":
                schema, is_required = self.field(member.annotation, member.value, f"{path}.{name}")
                properties[name] = described.get(name, {}) | schema
                marked = {"Required": True, "NotRequired": False}.get(_name(member.annotation))
                required[name] = is_required and (is_total if marked is None else marked)
        if not properties:
            self.faults.append(f"`{path}` accepts anything: {node.name} has no typed fields.")
            return {}
        schema = {"type": "object", "properties": properties, "additionalProperties": False}
        needed = [name for name in required if required[name]]
        return {**schema, "required": needed} if needed else schema


def _is_validator(method: ast.FunctionDef) -> bool:
    decorators = map(_name, method.decorator_list)
    return method.name == "__post_init__" or any("validator" in name for name in decorators)


def _items(node: ast.Subscript) -> list[ast.expr]:
    return node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]


def _attributes(node: ast.ClassDef) -> dict[str, Object]:
    """The descriptions that a class's docstring gives its fields."""
    sections = griffe.Docstring(ast.get_docstring(node) or "").parse("google", warnings=False)
    return {
        item.name: {"description": " ".join(item.description.split())}
        for section in sections
        if section.kind.value in ("attributes", "parameters")
        for item in section.value
    }
