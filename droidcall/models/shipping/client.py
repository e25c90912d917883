"""A package's `kotlin/` folder: the fixed sources, the data classes and the model's facts."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from droidcall.core.conversation import ASK, Tool, Turn
from droidcall.core.files import sha256_of
from droidcall.core.jsontext import Object, compact, digest
from droidcall.core.reports import warn
from droidcall.core.schemas import inlined, without_null
from droidcall.core.times import time_rule
from droidcall.models.inference import dialogue
from droidcall.models.inference.template import Template
from droidcall.models.shipping.app import App
from droidcall.models.shipping.kotlin_classes import is_closed, literal, package_name, write_classes

CONFIGS = ("app", "compact")
_SOURCES = Path(__file__).with_name("kotlin")
OWN_PACKAGE = "com.example.assistant"  # as the sources have it
# The keywords of JSON Schema that Schema.kt checks, and those that it does not.
_CHECKED = (
    "type enum required pattern minimum maximum exclusiveMinimum exclusiveMaximum multipleOf "
    "minLength maxLength minItems maxItems uniqueItems".split()
)
_UNCHECKED = (
    "$ref not if prefixItems contains patternProperties propertyNames minProperties maxProperties "
    "dependentRequired dependentSchemas dependencies".split()
)
_PLACEHOLDER = "\ue000turn\ue000"  # private-use characters, so that no template has it
TAGGER_JOINTS = ["", "\n", "\n", ""]  # its engine reads the turns, and no prompt


def prompt_joints(app: App, template: Template) -> list[str] | None:
    """The four texts that the chat template puts around the turns of a dialogue.

    They stand before the first request, before a reply, before a later request, and after the last
    request. The client builds its prompts from them. None if the template is less regular.
    """

    def texts_around(requests: int) -> list[str]:
        exchange = [Turn("user", _PLACEHOLDER), Turn("assistant", _PLACEHOLDER, stated_kind=ASK)]
        turns = (exchange * requests)[:-1]
        return template.prompt_text(app.request(turns, {})).split(_PLACEHOLDER)

    opening, *between, closing = texts_around(2)
    is_regular = all(
        texts_around(requests) == [opening, *between * (requests - 1), closing]
        for requests in (1, 3)
    )
    return [opening, *between, closing] if is_regular and len(between) == 2 else None


def write_client(
    folder: Path, app: App, joints: list[str], package: str, model_files: Sequence[Path] = ()
) -> None:
    """Write the folder, for a model in one of `CONFIGS`. The model's own file comes first."""
    package_line = f"package {package_name(package)}\n"
    files = {}
    for path in _SOURCES.rglob("*.*"):
        text = path.read_text(encoding="utf-8").replace(OWN_PACKAGE, package)
        text = text.replace(f"package {package}\n", package_line)
        # The JNI file names its class as com/example/assistant/….
        text = text.replace(OWN_PACKAGE.replace(".", "/"), package.replace(".", "/"))
        files[path.relative_to(_SOURCES)] = text
    if any(path.suffix == ".litertlm" for path in model_files):  # the module builds llama.cpp
        del files[Path("build.gradle")], files[Path("consumer-rules.pro")]
    head = f"// `droidcall package` wrote this file for one model. Don't edit it.\n{package_line}\n"
    files[Path("Functions.kt")] = head + write_classes(app.tools)
    files[Path("Trained.kt")] = head + _trained_object(app, joints, model_files)
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(text.encode())


def _trained_object(app: App, joints: list[str], model_files: Sequence[Path]) -> str:
    def list_of(texts: Iterable[str]) -> str:
        return f"listOf<String>({', '.join(map(literal, texts))})"

    facts = {
        "const val IS_AS_SAID": str(app.is_as_said).lower(),
        "const val SECONDS_TO_CORRECT": f"{dialogue.SECONDS_TO_CORRECT}L",
        "const val SECONDS_TO_ANSWER": f"{dialogue.SECONDS_TO_ANSWER}L",
        "val amendment": f"Regex({literal(dialogue.AMENDMENT)})",
        "val cancel": f"Regex({literal(dialogue.CANCEL)})",
        "val modelFiles": list_of(path.name for path in model_files),
        "val modelHash": literal(digest(list(map(sha256_of, model_files))).hex()[:16]),
        "val joints": list_of(joints),
        "val system": literal(app.system),
        "val specialTokens": list_of(app.special_tokens),
        "val returning": list_of(tool.name for tool in app.tools if tool.returns is not None),
        "val schemas": literal(compact({tool.name: _tool_schema(tool) for tool in app.tools})),
        "val grammar": literal("" if app.is_tagger else app.grammar()),
    }
    lines = "".join(f"    {name} = {value}\n" for name, value in facts.items())
    return f"/** How the model was trained to be asked. */\ninternal object Trained {{\n{lines}}}\n"


def _tool_schema(tool: Tool) -> Object:
    """A tool's schema as Schema.kt reads it. A keyword that it does not know gets a warning."""
    unchecked: set[str] = set()
    schema = _simplified(inlined(tool.parameters), unchecked)
    if unchecked:
        names = ", ".join(sorted(unchecked))
        warn(f"the Kotlin client does not check {names} in {tool.name}. Check that in your app.")
    return {**schema, "type": "object", "additionalProperties": False}


def _simplified(original: Any, unchecked: set[str]) -> Any:
    """A schema in the keywords that Schema.kt checks. Those that it can't go into `unchecked`."""
    if not isinstance(original, dict):  # `true` or `false`
        return original
    schema = without_null(original)
    unchecked.update(schema.keys() & _UNCHECKED)
    kept = {keyword: schema[keyword] for keyword in _CHECKED if keyword in schema}
    if "const" in schema:
        kept["enum"] = [schema["const"]]
    if (rule := time_rule(schema)) and "enum" not in kept:
        kept["time"] = rule
    for keyword in ("items", "additionalProperties"):
        if keyword in schema:
            kept[keyword] = _simplified(schema[keyword], unchecked)
    if is_closed(schema):
        kept["additionalProperties"] = False
    if "properties" in schema:
        kept["properties"] = {
            name: _simplified(member, unchecked) for name, member in schema["properties"].items()
        }
    for keyword, checked_as in {"anyOf": "anyOf", "oneOf": "anyOf", "allOf": "allOf"}.items():
        if keyword in schema:
            kept[checked_as] = [_simplified(member, unchecked) for member in schema[keyword]]
    takes_null = {"type": "null"} in [*original.get("anyOf", ()), *original.get("oneOf", ())]
    return {"anyOf": [{"type": "null"}, kept]} if takes_null else kept
