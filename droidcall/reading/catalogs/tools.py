"""Tool declarations in the forms of OpenAI, Anthropic, Gemini, MCP, DroidCall and xLAM."""

import re
from functools import lru_cache
from typing import Any

import msgspec

from droidcall.core.conversation import Tool
from droidcall.core.errors import RowError, clip
from droidcall.core.jsontext import Object, encode, flattened, is_empty, loads, one_of
from droidcall.core.schemas import is_nullable, json_type, schema_of
from droidcall.core.syntax.marked import read_whole

MATCH_TYPES = ("strict", "semantic", "ignore")

# JSON Schema's keywords that hold schemas by name, a list of schemas, or one schema.
_SCHEMA_MAPS = {"properties", "patternProperties", "$defs", "definitions"}
_SCHEMA_LISTS = {"anyOf", "oneOf", "allOf", "prefixItems"}
_SCHEMA_VALUES = {"items", "additionalProperties", "not"}
# The keywords that a schema of parameters may have without a `type` or `properties`.
_KEYWORDS = "$schema $ref $defs definitions anyOf oneOf allOf required additionalProperties".split()

# The keys of a tool, and of a wrapper around a list of tools.
_SCHEMA_KEYS = (
    "parameters arguments input_schema inputSchema parametersJsonSchema parameters_json_schema"
).split()
_RESULT_KEYS = (
    "returns return outputSchema output_schema responseJsonSchema response_json_schema".split()
)
_KNOWN_KEYS = {"type", "name", "description", "required", "examples", "match_types"}
_KNOWN_KEYS |= {*_SCHEMA_KEYS, *_RESULT_KEYS}
_USUAL_KEYS = {"name", "description", "parameters"}
_GROUP_KEYS = ("tools", "functions", "functionDeclarations", "function_declarations")
_NAMES_A_SCHEMA = re.compile(r"schema|param|arg|input|propert", re.IGNORECASE)  # "args_schema"

# The keys of a parameter in the form of DroidCall and xLAM that are not copied into its schema.
_REMARKS = {"reason", "marked_by"}  # `annotate` writes these
_NOT_SCHEMA = {"type", "description", "required", "default", "match_type", "schema", *_REMARKS}
_OPTIONAL = re.compile("optional|default", re.IGNORECASE)  # in a type such as "int, optional"

_decode_items = msgspec.json.Decoder(list[msgspec.Raw]).decode
_OBJECT_OR_NULL = frozenset([dict, type(None)])
_LARGEST_CACHED = 2**14
_Read = tuple[list[Tool], frozenset[str], frozenset[str]]  # tools, repairs, and names left out


def _invalid(keyword: str, value: Any, wanted: str) -> RowError:
    return RowError("invalid-schema", f"A schema's `{keyword}` is {clip(value)}. Write {wanted}.")


def repair_schema(schema: Any, repairs: set[str]) -> Any:
    """A copy of a schema without null padding, and with JSON Schema's type names."""
    if not isinstance(schema, dict):
        return schema
    repaired: Object = {}
    for keyword, value in schema.items():
        if value is None and keyword not in ("default", "const"):
            repairs.add("null-properties")
        elif keyword == "type":
            repaired.update(_repair_type(value, repairs))
        elif keyword in _SCHEMA_MAPS:
            if not isinstance(value, dict):
                raise _invalid(keyword, value, "an object")
            kept = without_nulls(value)
            if len(kept) < len(value):
                repairs.add("null-properties")
            repaired[keyword] = {
                name: repair_schema(inner, repairs) for name, inner in kept.items()
            }
        elif keyword in _SCHEMA_LISTS or keyword == "enum":
            if not isinstance(value, list):
                raise _invalid(keyword, value, "a list")
            if keyword != "enum":
                value = [repair_schema(inner, repairs) for inner in value]
            repaired[keyword] = value
        elif keyword == "required" and not _is_list_of_text(value):
            raise _invalid(keyword, value, "a list of names")
        elif keyword in _SCHEMA_VALUES:
            repaired[keyword] = repair_schema(value, repairs)
        else:
            repaired[keyword] = value
    if repaired.get("nullable") is True and isinstance(repaired.get("type"), str):
        del repaired["nullable"]
        repaired["type"] = list(dict.fromkeys([repaired["type"], "null"]))
        repairs.add("types")
    for keyword in ("default", "const"):
        if keyword in repaired and repaired[keyword] is None and not is_nullable(repaired):
            del repaired[keyword]
            repairs.add("null-fields")
    return repaired


def _is_list_of_text(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def _repair_type(declared: Any, repairs: set[str]) -> Object:
    repaired: Object = {}
    if _is_list_of_text(declared) and declared and all(map(json_type, declared)):
        repaired = {"type": [json_type(name) for name in declared]}
    elif isinstance(declared, str):
        repaired = schema_of(declared)
    if not repaired and str(declared).lower() != "any":
        raise _invalid("type", declared, "a JSON Schema type such as string")
    if repaired != {"type": declared}:
        repairs.add("types")
    return repaired


def read_tools(declared: Any, repairs: set[str], left_out: set[str] | None = None) -> list[Tool]:
    """Read a list of tools, or its JSON text. Add to `repairs` and `left_out` what was done."""
    if isinstance(declared, str):
        declared = _split(declared) if declared.strip() else None
    if declared is None:
        return []
    if isinstance(declared, dict) and group_in(declared) is not None:
        declared = [declared]
    if not isinstance(declared, list):
        raise RowError("malformed-row", f"`tools` is {clip(declared)}. Write a list of tools.")
    tools = []
    for declaration in declared:
        # Rows repeat their tools, and encoding one is far quicker than reading it.
        encoded = encode(declaration)
        read = _read_cached if len(encoded) < _LARGEST_CACHED else _read
        own_tools, own_repairs, own_left_out = read(encoded)
        tools += own_tools
        repairs |= own_repairs
        if own_left_out and left_out is not None:
            left_out |= own_left_out
    return tools


def _split(text: str) -> Any:
    """The value of JSON text. The items of a list stay text, which is the key of the cache."""
    try:
        return _decode_items(text)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return loads(text)


def group_in(declared: Any) -> list[Any] | None:
    """The tools of a wrapper such as MCP's `{"tools": […]}`, or None for anything else."""
    if not isinstance(declared, dict):
        return declared if isinstance(declared, list) else None
    if "jsonrpc" in declared:
        return group_in(declared.get("result"))
    group = one_of(declared, _GROUP_KEYS)
    is_row = declared.keys() & {"messages", "query", "conversations", "function", "parameters"}
    return group if isinstance(group, list) and not is_row else None


def _read(encoded: bytes) -> _Read:
    declared = loads(encoded)
    if isinstance(declared, str):  # a Json column, or SmolLM3's Python text
        declared = read_whole(declared)
    repairs: set[str] = set()
    left_out: set[str] = set()
    is_usual = type(declared) is dict and declared.keys() == _USUAL_KEYS
    if not is_usual and (group := group_in(declared)) is not None:
        others = declared.keys() - {*_GROUP_KEYS} if isinstance(declared, dict) else ()
        left_out |= {f"tool.{key}" for key in others if not is_empty(declared[key])}
        return read_tools(group, repairs, left_out), frozenset(repairs), frozenset(left_out)
    body = declared if is_usual else flattened(declared)
    if not isinstance(body, dict) or not body.get("name") or not isinstance(body["name"], str):
        raise RowError("malformed-row", f"The tool {clip(declared)} needs a `name` that is text.")
    try:
        tool = _tool(body, repairs)
    except RowError as error:
        raise RowError(error.code, f"Tool {clip(body['name'])}: {error.message}") from None
    if tool.extras:
        left_out = {f"tool.{key[:80]}" for key in tool.extras.keys() - {"phrases", "looks_up"}}
    return [tool], frozenset(repairs), frozenset(left_out)


_read_cached = lru_cache(maxsize=4096)(_read)
_schema_of = lru_cache(maxsize=256)(schema_of)  # tools that all differ still share their types


def _extras(body: Object) -> Object:
    """A tool's other keys, which only `cleaned` keeps. Raises if one may hold the parameters."""
    extras = {
        key: value for key, value in body.items() if key not in _KNOWN_KEYS and value is not None
    }
    if "phrases" in extras:
        _check_phrases(extras["phrases"])
    for key, value in extras.items():
        has_properties = isinstance(value, dict) and "properties" in value
        is_schema = has_properties and not one_of(body, _SCHEMA_KEYS)
        if is_schema or (_NAMES_A_SCHEMA.search(key) and value and "example" not in key):
            message = f"the unknown key {clip(key)} could be its schema. Name that `parameters`."
            raise RowError("unknown-key", message)
    return extras


def _check_phrases(phrases: Any) -> None:
    tenses = [phrases.get("do"), phrases.get("did")] if isinstance(phrases, dict) else [None]
    is_whole = all(isinstance(phrase, str) for phrase in tenses)
    if not (is_whole and phrases.keys() <= {"do", "did", "looks_up"}):
        message = '`phrases` must be like {"do": "water {plant}", "did": "watered {plant}"}.'
        raise RowError("invalid-schema", message)


def _field(body: Object, kind: type, *keys: str) -> Any:
    """The value under any of these keys, checked to be a `kind`. An absent one is empty."""
    if len(keys) == 1 and type(body.get(keys[0])) is kind:
        return body[keys[0]]
    value = one_of(body, keys)
    if kind is dict and isinstance(value, str):
        value = loads(value)
    if value is not None and not isinstance(value, kind):
        key = next(key for key in keys if body.get(key) is not None)
        raise RowError("invalid-schema", f"`{key}` is {clip(value)}. Write a {kind.__name__}.")
    return kind() if value is None else value


def _tool(body: Object, repairs: set[str]) -> Tool:
    match_types: Object = {}
    description, declared = body.get("description"), body.get("parameters")
    if len(body) == len(_USUAL_KEYS) and type(description) is str and type(declared) is dict:
        parameters = _parameters(declared, match_types, repairs)
        return Tool(body["name"], description, parameters, match_types=match_types)
    declared = _field(body, dict, *_SCHEMA_KEYS)
    match_types = without_nulls(_field(body, dict, "match_types"))
    parameters = _parameters(declared, match_types, repairs)
    if body.get("required") is not None:  # beside `parameters`, where some data sets put it
        beside = repair_schema({"required": body["required"]}, repairs)["required"]
        own = parameters.get("required", []) if _is_json_schema(declared) else []
        parameters["required"] = list(dict.fromkeys([*own, *beside]))
    return Tool(
        name=body["name"],
        description=_field(body, str, "description"),
        parameters=parameters,
        returns=_returns(body, repairs),
        examples=tuple(map(str, _field(body, list, "examples"))),
        match_types=match_types,
        extras=_extras(body),
    )


def _parameters(declared: Object, match_types: Object, repairs: set[str]) -> Object:
    """The schema of parameters in any form. It adds their own `match_type` to `match_types`."""
    if _is_json_schema(declared):
        _refuse_bare_parameters(declared)
        parameters = {"type": "object", **repair_schema(declared, repairs)}
        parameters.setdefault("properties", {})
    else:
        parameters = _from_python_types(declared, repairs)
        for name, parameter in declared.items():
            if parameter and parameter.get("match_type"):
                match_types[name] = parameter["match_type"]
    for match_type in match_types.values():
        if match_type not in MATCH_TYPES:
            raise RowError("invalid-schema", f"match_type must be one of {MATCH_TYPES}.")
    return parameters


def without_nulls(values: Object) -> Object:
    """An object without the keys that are only null padding."""
    return {key: value for key, value in values.items() if value is not None}


def _refuse_bare_parameters(declared: Object) -> None:
    """Refuse parameters such as `{"pet": "string"}`, which would pass for a schema without any."""
    if declared.get("properties") is not None or declared.get("type"):
        return
    for key, value in declared.items():
        if key not in _KEYWORDS and value is not None:
            fix = 'Write each as {"type": "string"}.'
            raise RowError("invalid-schema", f"the parameter {clip(key)} is {clip(value)}. {fix}")


def _is_json_schema(declared: Object) -> bool:
    # In the other forms, `type` and `properties` can be the names of parameters.
    if not _OBJECT_OR_NULL.issuperset(map(type, declared.values())):
        return True
    properties = declared.get("properties")
    if properties is None:
        return False
    return _OBJECT_OR_NULL.issuperset(map(type, properties.values()))


def _from_python_types(declared: Object, repairs: set[str]) -> Object:
    """The schema of parameters in DroidCall's and xLAM's form: `{"hour": {"type": "int"}}`."""
    properties, required = {}, []
    marks_required = False
    for parameter in filter(None, declared.values()):
        marks_required |= parameter.get("required") is True
    for name, parameter in declared.items():
        if parameter is None:
            repairs.add("null-properties")
            continue
        is_required = parameter.get("required")
        if not isinstance(is_required, bool):  # xLAM marks only the optional ones
            is_optional = "default" in parameter or _OPTIONAL.search(str(parameter.get("type")))
            is_required = not (marks_required or is_optional)
        schema = _python_schema(parameter, repairs)
        default = parameter.get("default")
        is_null = default is None and "default" in parameter
        if default is not None or (is_null and is_nullable(schema) and not is_required):
            schema["default"] = default
        properties[name] = schema
        if is_required:
            required.append(name)
    parameters = {"type": "object", "properties": properties}
    return {**parameters, "required": required} if required else parameters


def _python_schema(parameter: Object, repairs: set[str]) -> Object:
    repairs.add("types")
    schema = dict(_schema_of(str(parameter.get("type") or "Any")))
    if "schema" in parameter or not parameter.keys() <= _NOT_SCHEMA:
        keywords = {key: value for key, value in parameter.items() if key not in _NOT_SCHEMA}
        stated = without_nulls(keywords) | _field(parameter, dict, "schema")
        schema |= repair_schema(stated, repairs)
    if description := _field(parameter, str, "description"):
        schema["description"] = description
    return schema


def _returns(body: Object, repairs: set[str]) -> Object | None:
    declared = one_of(body, _RESULT_KEYS)
    if not declared:
        return None
    if not isinstance(declared, dict):
        return {"description": str(declared)}
    try:
        keywords = {key: value for key, value in declared.items() if key != "schema"}
        schema = repair_schema(keywords, repairs)
        schema |= repair_schema(_field(declared, dict, "schema"), repairs)
    except RowError:
        schema = _python_schema(declared, repairs)  # a type without a JSON form
    return None if schema.get("type") == "null" else dict(sorted(schema.items(), reverse=True))
