"""Kotlin functions with their KDoc, as AppFunctions and LiteRT-LM's `@Tool` declare them."""

import re
from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

from tree_sitter import Node

from droidcall.core.errors import DroidCallError
from droidcall.core.jsontext import Object
from droidcall.core.schemas import enum_schema, types_of
from droidcall.reading.catalogs.entries import Extraction, typed
from droidcall.reading.catalogs.kotlin_syntax import (
    LIBRARY_ENUMS,
    UNKNOWN,
    Declaration,
    Name,
    Names,
    child,
    named_arguments,
    read_declarations,
    text_of,
)

_KDOC_LINK = re.compile(r"\[([\w.]+)\](?!\()")  # [Plant.name], but not [text](url)
# "@param name The text" or "@return The text"
_KDOC_TAG = re.compile(r"(?s)(?:@(?:param|property)\s*`?(\w+)`?|(@return)s?)\s*(.*)")

_MARKS = {"AppFunction", "Tool"}
_SCHEMAS: list[tuple[str, Object]] = [
    ("String CharSequence ZoneId", {"type": "string"}),
    ("Char", {"type": "string", "minLength": 1, "maxLength": 1}),
    ("Int Long Short Byte BigInteger", {"type": "integer"}),
    ("UInt ULong UShort UByte", {"type": "integer", "minimum": 0}),
    ("Double Float Number BigDecimal", {"type": "number"}),
    ("Boolean", {"type": "boolean"}),
    (
        "LocalDateTime ZonedDateTime OffsetDateTime Instant",
        {"type": "string", "format": "date-time"},
    ),
    ("LocalDate", {"type": "string", "format": "date"}),
    ("LocalTime", {"type": "string", "format": "time"}),
    ("Duration", {"type": "string", "format": "duration"}),
    ("Uri URI URL", {"type": "string", "format": "uri"}),
    ("UUID Uuid", {"type": "string", "format": "uuid"}),
    ("IntArray LongArray ShortArray", {"type": "array", "items": {"type": "integer"}}),
    ("DoubleArray FloatArray", {"type": "array", "items": {"type": "number"}}),
    ("BooleanArray", {"type": "array", "items": {"type": "boolean"}}),
]
_LIBRARY = {name: schema for names, schema in _SCHEMAS for name in names.split()}
_LIBRARY |= {name: enum_schema(members) for name, members in LIBRARY_ENUMS.items()}
_LISTS = "List MutableList ArrayList Array Collection Iterable".split()
_LISTS += "Set MutableSet HashSet LinkedHashSet EnumSet".split()
_MAPS = ("Map", "MutableMap", "HashMap", "LinkedHashMap")
# The annotations that limit a value, with their parameters in order.
_CONSTRAINTS = {
    "AppFunctionStringValueConstraint": ["enumValues"],
    "AppFunctionIntValueConstraint": ["enumValues"],
    "IntRange": ["from", "to"],
    "FloatRange": ["from", "to", "fromInclusive", "toInclusive"],
    "Size": ["value", "min", "max"],
}
# Such a parameter, and the keywords that it gives.
_KEYWORDS = {
    "enumValues": ["enum"],
    "from": ["minimum"],
    "to": ["maximum"],
    "value": ["minLength", "maxLength"],
    "min": ["minLength"],
    "max": ["maxLength"],
}
_NOT_A_CONSTRAINT = {"ToolParam", "Suppress", "SuppressLint", "JvmField", "NonNull", "Nullable"}


def extract_functions(paths: Sequence[Path]) -> Extraction:
    """Read the marked functions of the files, or their public top-level ones if none is marked."""
    declared = [declaration for path in paths for declaration in read_declarations(path)]
    functions = [item for item in declared if item.node.type == "function_declaration"]
    marked = [function for function in functions if function.annotations.keys() & _MARKS]
    public = [
        function
        for function in functions
        if function.scope == function.file.package
        and not function.modifiers & {"private", "internal"}
    ]
    reader, extraction = _Reader(Names(declared)), Extraction()
    for function in marked or public:
        place = f"{function.file.path}, line {function.node.start_point.row + 1}, {function.name}"
        reader.faults = []
        if reader.is_enabled(function):
            extraction.add(reader.entry(function), place)
        extraction.warnings += [f"{place}: {fault}" for fault in dict.fromkeys(reader.faults)]
    if not extraction.entries:
        raise DroidCallError(
            f"{' or '.join(map(str, paths))} has no @AppFunction or @Tool that is enabled, and no "
            "public top-level function. Mark one."
        )
    return extraction


def _snake_case(name: str) -> str:
    """A name as LiteRT-LM shows it to a model, which splits at every capital.

    >>> _snake_case("openWifiURL")
    'open_wifi_u_r_l'
    """
    return re.sub("(?<=[a-zA-Z])(?=[A-Z])", "_", name).lower()


def _sections(kdoc: str) -> tuple[str, dict[str, str]]:
    """A KDoc's own text, and that of its tags: "@return", or a parameter's name."""
    text, *sections = re.split(r"(?m)^\s*(?=@\w)", _KDOC_LINK.sub(r"\1", kdoc))
    tags = {}
    for section in sections:
        if tag := _KDOC_TAG.match(section):
            tags[tag[1] or tag[2]] = " ".join(tag[3].split())
    return text.strip(), tags


def _parameters(owner: Declaration, parent: Node | None) -> list[Declaration]:
    return [item for item in owner.held_in(parent) if item.node.type.endswith("parameter")]


class _Reader:
    """Makes entries of functions. What fits no schema is named in `faults`."""

    def __init__(self, names: Names) -> None:
        self.faults: list[str] = []
        self._names = names

    def is_enabled(self, function: Declaration) -> bool:
        arguments = named_arguments(function.annotations.get("AppFunction", []), ["isEnabled"])
        if "isEnabled" not in arguments:
            return True
        is_enabled = self._names.value(arguments["isEnabled"], function)
        if is_enabled is False:
            self.faults.append("it is disabled, and so left out. Enable it to have it listed.")
        elif is_enabled is not True:
            self.faults.append("it is listed, but may be disabled. Write isEnabled as a literal.")
        return is_enabled is not False

    def entry(self, function: Declaration) -> Object:
        text, tags = _sections(function.kdoc)
        description = self._description(function, "Tool") or text
        if not description:
            self.faults.append("it has no description. Add a KDoc.")
        if "Deprecated" in function.annotations:
            self.faults.append("it is listed, though it is deprecated.")
        if child(function.node, "."):
            self.faults.append("its receiver is left out. Make that a parameter.")
        parameters = _parameters(function, child(function.node, "function_value_parameters"))
        for name in sorted(tags.keys() - {"@return", *(item.name for item in parameters)}):
            self.faults.append(f"the KDoc describes `{name}`, which is no parameter. Rename it.")
        shown = _snake_case if self._is_tool_of_litert(function) else str
        arguments = {}
        for parameter in parameters:
            if self._is_passed_by_android(parameter):
                continue
            schema = self._member(parameter, tags, ())
            argument = typed(schema, "") | {"required": parameter.value is None}
            if "default" in schema:
                argument["default"] = schema["default"]
            arguments[shown(parameter.name)] = argument
            if not schema.get("description"):
                self.faults.append(f"`{parameter.name}` is undocumented. Describe it with @param.")
        entry = {"name": shown(function.name), "description": description, "arguments": arguments}
        if function.type and text_of(function.type) != "Unit":
            schema = self._schema(function.type, function, "the result", ())
            entry["returns"] = typed(schema, tags.get("@return", ""))
        return entry

    def _is_tool_of_litert(self, function: Declaration) -> bool:
        """Whether it has a @Tool that is not imported from some other library."""
        name = self._names.full_name("Tool", function)
        return "Tool" in function.annotations and (len(name) == 1 or "litertlm" in name)

    def _is_passed_by_android(self, parameter: Declaration) -> bool:
        name = self._names.full_name(text_of(parameter.type).rstrip("?"), parameter)
        if self._names.in_library(name) != "Context":
            return name[-1] == "AppFunctionContext"
        if len(name) == 1 and ("android", "content") not in parameter.file.starred:
            self.faults.append(
                f"`{parameter.name}` is left out as Android's Context, which is not imported. "
                "If the class is your own, give its file too."
            )
        return True

    def _description(self, declaration: Declaration, annotation: str) -> str:
        """The `description` argument of an annotation such as @Tool."""
        arguments = named_arguments(declaration.annotations.get(annotation, []), ["description"])
        text = self._names.value(arguments.get("description"), declaration)
        if "description" in arguments and not isinstance(text, str):
            self.faults.append(f"the text of @{annotation} needs code to run. Write it out.")
        return text if isinstance(text, str) else ""

    def _member(
        self, member: Declaration, tags: dict[str, str], within: tuple[Name, ...]
    ) -> Object:
        """The schema of a parameter. `within` names the classes that hold it."""
        schema = self._schema(member.type, member, f"`{member.name}`", within)
        if "vararg" in member.modifiers:
            schema = {"type": "array", "items": schema}
        for annotation in member.annotations:
            if annotation in _CONSTRAINTS:
                self._constrain(schema, member, annotation)
            elif annotation not in _NOT_A_CONSTRAINT:
                self.faults.append(f"@{annotation} of `{member.name}` is left out.")
        if "@" in text_of(member.type):
            self.faults.append(f"an annotation within the type of `{member.name}` is left out.")
        description = self._description(member, "ToolParam") or tags.get(member.name)
        description = description or " ".join(_sections(member.kdoc)[0].split())
        if description:
            schema["description"] = description
        if (default := self._names.value(member.value, member)) is not UNKNOWN:
            schema["default"] = default
        elif member.value:
            self.faults.append(
                f"the default of `{member.name}` is left out. Write it as a literal."
            )
        return schema

    def _constrain(self, schema: Object, member: Declaration, annotation: str) -> None:
        """Add the limits that one of `_CONSTRAINTS` sets."""
        nodes = named_arguments(member.annotations[annotation], _CONSTRAINTS[annotation])
        values = {name: self._names.value(node, member) for name, node in nodes.items()}
        for name, value in values.items():
            if value is UNKNOWN or name not in _CONSTRAINTS[annotation]:
                fix = " Write it as a literal." if value is UNKNOWN else ""
                self.faults.append(
                    f"a limit of `{member.name}` is left out: `{name}` of @{annotation}.{fix}"
                )
                continue
            for keyword in _KEYWORDS.get(name, []):
                is_exclusive = values.get(f"{name}Inclusive") is False
                _limit(schema, f"exclusive{keyword.title()}" if is_exclusive else keyword, value)

    def _schema(
        self, node: Node | None, user: Declaration, place: str, within: tuple[Name, ...]
    ) -> Object:
        """The schema of a type that is written in the declaration `user`."""
        if node and node.type == "nullable_type":
            schema = self._schema(node.named_children[-1], user, place, within)
            if schema and "null" not in types_of(schema):
                schema["type"] = [*types_of(schema), "null"]
                if "enum" in schema:
                    schema["enum"] = [*schema["enum"], None]
            return schema
        parts = node.children if node and node.type == "user_type" else []
        written = ".".join(text_of(part) for part in parts if part.type == "identifier")
        name = self._names.full_name(written, user)
        declared, in_library = self._names.declaration(name, user), self._names.in_library(name)
        brackets = child(node, "type_arguments")
        type_arguments = brackets.named_children if brackets else []
        inner = [child(item, "user_type", "nullable_type") for item in type_arguments]
        if declared and name not in within and not inner:
            if schema := self._own(declared, place, (*within, name)):
                return schema
        elif in_library in _LIBRARY:
            return deepcopy(_LIBRARY[in_library])
        elif inner and in_library in _LISTS:
            items = self._schema(inner[-1], user, place, within)
            return {"type": "array", "items": items} if items else {"type": "array"}
        elif inner and in_library in _MAPS:
            if self._schema(inner[0], user, place, within) != {"type": "string"}:
                self.faults.append(f"{place} accepts any text as a key of {text_of(node)}.")
            values = self._schema(inner[-1], user, place, within)
            return {"type": "object"} | ({"additionalProperties": values} if values else {})
        self.faults.append(
            f"{place} accepts anything for {text_of(node) or '*'}. Give the file that declares it "
            "too, or use a type that has a JSON form and does not hold itself."
        )
        return {}

    def _own(self, declared: Declaration, place: str, within: tuple[Name, ...]) -> Object:
        """The schema of a class or an alias of these files. It is empty if there is none."""
        if declared.node.type == "type_alias":
            return self._schema(declared.type, declared, place, within)
        if "enum" in declared.modifiers:
            entries = [member for member in declared.members if member.node.type == "enum_entry"]
            for annotation in (name for entry in entries for name in entry.annotations):
                self.faults.append(f"@{annotation} in {declared.name} is left out.")
            return enum_schema([entry.name for entry in entries])
        constructor = child(child(declared.node, "primary_constructor"), "class_parameters")
        if not constructor or declared.modifiers & {"sealed", "abstract"}:
            return {}
        if any(member.node.type == "anonymous_initializer" for member in declared.members):
            self.faults.append(
                f"{place}: any checks in the `init` of {declared.name} are left out."
            )
        parameters, tags = _parameters(declared, constructor), _sections(declared.kdoc)[1]
        properties = {member.name: self._member(member, tags, within) for member in parameters}
        if "value" in declared.modifiers:
            return next(iter(properties.values()), {})
        required = [member.name for member in parameters if member.value is None]
        return {"type": "object", "properties": properties, "required": required}


def _limit(schema: Object, keyword: str, value: Any) -> None:
    """Add a keyword. On a collection, a length counts its items, and the rest hold for each."""
    if keyword.endswith("Length"):
        kinds = types_of(schema)
        counted = "Items" if "array" in kinds else "Properties" if "object" in kinds else "Length"
        schema[keyword.replace("Length", counted)] = value
    elif value != []:
        inner = schema.get("items", schema)
        takes_null = keyword == "enum" and "null" in types_of(inner)
        inner[keyword] = [*value, None] if takes_null else value
