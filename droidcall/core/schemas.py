"""JSON Schema: Python's type names in both directions, and local `$ref`s written out."""

import ast
import re
from collections.abc import Mapping
from itertools import count
from typing import Any

from droidcall.core.jsontext import Object, dumps, encode

_JSON_TYPES = {
    name: json_type
    for json_type, names in {
        "string": "str string",
        "integer": "int integer",
        "number": "float number double",
        "boolean": "bool boolean",
        "array": "list array set frozenset tuple sequence iterable",
        "object": "dict object mapping",
        "null": "none null nonetype",
    }.items()
    for name in names.split()
}
_PYTHON_NAMES = {
    "string": "str",
    "integer": "int",
    "number": "float",
    "boolean": "bool",
    "array": "list",
    "object": "Dict[str, Any]",
    "null": "None",
}
_LONGEST_TYPE_NAME = 2000
# What xLAM writes after a type: the ", optional" of "int, optional"
_REMARKS = re.compile(r",\s*(?:optional|required|default)\b(?![^\[]*\]).*")

_MOST_REFS = 200  # references to references can multiply without end
_DEEPEST_REF = 8


def json_type(name: str) -> str | None:
    """JSON Schema's name for a plain type such as `STRING` or `dict`."""
    return _JSON_TYPES.get(name.lower())


def schema_of(type_name: str, named: Mapping[str, Object] | None = None) -> Object:
    """The schema of a Python type. One without a JSON form accepts anything.

    `named` gives the schemas of the user's own types.

    >>> schema_of("Optional[List[str]]")
    {'type': ['array', 'null'], 'items': {'type': 'string'}}
    """
    if len(type_name) > _LONGEST_TYPE_NAME:
        return {}
    try:
        node = ast.parse(_REMARKS.sub("", type_name.strip()), mode="eval").body
        return _schema(node, named or {})
    except (SyntaxError, ValueError, IndexError, RecursionError, MemoryError):
        return {}


def _schema(node: ast.expr, named: Mapping[str, Object]) -> Object:
    if isinstance(node, ast.Constant):
        if isinstance(node.value, str):
            return schema_of(node.value, named)
        return {"type": "null"} if node.value is None else {}
    if isinstance(node, ast.BinOp):
        return _union([_schema(node.left, named), _schema(node.right, named)])
    if not isinstance(node, ast.Subscript):
        name = _last_name(node)
        if name in named:
            return dict(named[name])
        return {"type": plain} if (plain := json_type(name)) else {}

    name = _last_name(node.value)
    inner = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
    if name == "Literal":
        return enum_schema([ast.literal_eval(item) for item in inner])
    if name == "Annotated":
        return _schema(inner[0], named)
    members = [_schema(item, named) for item in inner if ast.unparse(item) != "..."]
    if name in ("Optional", "Union"):
        return _union([*members, {"type": "null"}] if name == "Optional" else members)
    if json_type(name) == "array":
        items = _union(members)
        return {"type": "array", "items": items} if items else {"type": "array"}
    if json_type(name) == "object":
        values = members[-1]
        return {"type": "object", "additionalProperties": values} if values else {"type": "object"}
    return {}


def _last_name(node: ast.expr) -> str:
    return ast.unparse(node).rpartition(".")[2]


def enum_schema(values: list[Any]) -> Object:
    """The schema that allows just these values."""
    types = [json_type(type(value).__name__) for value in values]
    if None in types:
        return {}
    return {**_union([{"type": name} for name in types]), "enum": values}


def _union(members: list[Object]) -> Object:
    """The schema that allows what any member does: a list of types if it can be, else `anyOf`."""
    if not members or not all(members):
        return {}
    distinct = [member for index, member in enumerate(members) if member not in members[:index]]
    if len(distinct) == 1:
        return distinct[0]
    detailed = [member for member in distinct if set(member) != {"type"}]
    if len(detailed) > 1 or any("type" not in member for member in detailed):
        return {"anyOf": distinct}
    merged = dict(detailed[0]) if detailed else {}
    if "enum" in merged:
        if any(member not in (detailed[0], {"type": "null"}) for member in distinct):
            return {"anyOf": distinct}
        merged["enum"] = [*merged["enum"], None]
    merged["type"] = list(dict.fromkeys(name for member in distinct for name in types_of(member)))
    return merged


def types_of(schema: Object) -> list[str]:
    """The JSON types that a schema allows. Empty where it does not say."""
    declared = schema.get("type")
    if declared is not None:
        return [declared] if isinstance(declared, str) else list(declared)
    options = schema.get("anyOf") or schema.get("oneOf") or []
    allowed = [types_of(option) if isinstance(option, dict) else [] for option in options]
    return [name for names in allowed for name in names] if all(allowed) else []


def is_nullable(schema: Object) -> bool:
    """Whether a schema allows null. One without a type does."""
    types = types_of(schema)
    return not types or "null" in types


def without_null(schema: Any) -> Object:
    """The schema without its null branch, where just one other branch is left.

    >>> without_null({"anyOf": [{"type": "string"}, {"type": "null"}], "title": "Room"})
    {'title': 'Room', 'type': 'string'}
    """
    schema = schema if isinstance(schema, dict) else {}
    keyword = "anyOf" if "anyOf" in schema else "oneOf"
    options = [option for option in schema.get(keyword, ()) if option != {"type": "null"}]
    if len(options) != 1 or not isinstance(options[0], dict):
        return dict(schema)
    return {key: item for key, item in schema.items() if key != keyword} | options[0]


def items_of(schema: Object) -> Object:
    """The schema of an array's items, or an empty one."""
    items = schema.get("items")
    return items if isinstance(items, dict) else {}


def type_name(schema: Object) -> str:
    """The Python type nearest to a schema.

    >>> type_name({"type": ["array", "null"], "items": {"type": "string"}})
    'Optional[List[str]]'
    """
    choices = schema.get("enum")
    if isinstance(choices, list) and choices and set(map(type, choices)) <= {str, int}:
        return f"Literal[{dumps(choices)[1:-1]}]"
    types = types_of(schema)
    names = [_single_name(kind, schema) for kind in dict.fromkeys(types) if kind != "null"]
    if not names:
        return "None" if types else "Any"
    name = names[0] if len(names) == 1 else f"Union[{', '.join(names)}]"
    return f"Optional[{name}]" if "null" in types else name


def _single_name(kind: str, schema: Object) -> str:
    if kind == "array" and items_of(schema):
        return f"List[{type_name(items_of(schema))}]"
    if kind == "object" and isinstance(schema.get("additionalProperties"), dict):
        return f"Dict[str, {type_name(schema['additionalProperties'])}]"
    return _PYTHON_NAMES.get(kind, "Any")


def beyond_type_name(schema: Object) -> Object:
    """The constraints of a schema that its `type_name` does not express.

    >>> beyond_type_name({"type": "integer", "minimum": 1, "description": "How many."})
    {'minimum': 1}
    """
    expressed = schema_of(type_name(schema))
    return {
        keyword: value
        for keyword, value in schema.items()
        if expressed.get(keyword) != value and keyword not in ("description", "default")
    }


def inlined(root: Object) -> Object:
    """The schema with its local `$ref`s written out. Validation uses the original.

    A reference that is recursive, or leads nowhere, becomes a schema that accepts anything.
    """
    own = dict(root)
    own.pop("$defs", None)
    own.pop("definitions", None)
    if b'"$ref"' not in encode(own):
        return own
    followed = count()

    def walk(value: Any, path: tuple[str, ...]) -> Any:
        if isinstance(value, list):
            return [walk(item, path) for item in value]
        if not isinstance(value, dict):
            return value
        ref = value.get("$ref")
        if not isinstance(ref, str):
            return {key: walk(item, path) for key, item in value.items()}
        is_fresh = ref not in path and len(path) < _DEEPEST_REF and next(followed) < _MOST_REFS
        beside = {key: item for key, item in value.items() if key != "$ref"}
        return walk({**(_target(root, ref) if is_fresh else {}), **beside}, (*path, ref))

    return dict(walk(own, ()))


def _target(root: Object, ref: str) -> Object:
    for section in ("$defs", "definitions"):
        definition = root.get(section, {}).get(ref.removeprefix(f"#/{section}/"))
        if isinstance(definition, dict):
            return definition
    return {}
