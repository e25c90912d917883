"""Reads a catalogue: a JSON, Python or Kotlin file, or a shipped one by its name."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from droidcall.core.conversation import Tool
from droidcall.core.errors import DroidCallError, RowError, require
from droidcall.core.jsontext import Object
from droidcall.core.schemas import beyond_type_name, type_name
from droidcall.reading.catalogs.tools import group_in, read_tools
from droidcall.reading.files.chunks import file_records

SHIPPED = {
    "android": Path(__file__).with_name("android.json"),
    "mobile-actions": Path(__file__).with_name("mobile_actions.json"),
}


@dataclass
class Extraction:
    """A module's catalogue entries, and what was missing or left out."""

    entries: list[Object] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    places: dict[str, str] = field(default_factory=dict)  # where each function is declared

    def add(self, entry: Object, place: str) -> None:
        """Add a function. A second one of the same name is refused."""
        if other := self.places.get(entry["name"]):
            raise DroidCallError(f"{place}: a model can't tell it from {other}. Rename one.")
        self.entries.append(entry)
        self.places[entry["name"]] = place


def typed(schema: Object, description: str) -> Object:
    """A parameter or a result in the form of api.jsonl, where its type is a Python type's name.

    What that name can't express goes under `enum` or `schema`.

    >>> typed({"type": "integer", "minimum": 0}, "The hour.")
    {'description': 'The hour.', 'type': 'int', 'schema': {'minimum': 0}}
    """
    description = description or schema.get("description", "")
    named = {"description": " ".join(description.split()), "type": type_name(schema)}
    if schema.keys() - {"description", "default"} == {"type", "enum"}:
        return {**named, "enum": schema["enum"]}
    rest = beyond_type_name(schema)
    return {**named, "schema": rest} if rest else named


def catalog_path(name: str | Path) -> Path:
    """The file of a catalogue, given its path or the name of a shipped one."""
    path = Path(name) if Path(name).is_file() else SHIPPED.get(str(name))
    if path is None:
        choices = f"a .jsonl, .json, .py or .kt file, or one of {', '.join(SHIPPED)}"
        raise DroidCallError(f"There is no catalogue {name}. Give {choices}.")
    return path


def read_code(*paths: Path) -> Extraction:
    """The functions of Kotlin files, or of Python files, which may use each other's types."""
    language = "kotlin" if paths[0].suffix.lower() == ".kt" else "python"
    reader = require(f"droidcall.reading.catalogs.{language}_functions", "generate")
    extraction: Extraction = reader.extract_functions(paths)
    return extraction


def read_entries(name: str | Path) -> list[Object]:
    """A catalogue's entries as they stand, each checked to be a tool."""
    path = catalog_path(name)
    if path.suffix.lower() in (".py", ".kt"):
        return read_code(path).entries
    entries = []
    for record in file_records(path, str(name)):
        try:
            read_tools([record.parsed()], set())
        except RowError as error:
            raise DroidCallError(f"{name}, line {record.line}: {error}") from None
        entries += _ungrouped(record.value)
    if not entries:
        raise DroidCallError(f"The catalogue {name} is empty. List one function a line.")
    return entries


def _ungrouped(entry: Any) -> list[Object]:
    group = group_in(entry)
    return [entry] if group is None else [tool for member in group for tool in _ungrouped(member)]


def read_catalog(name: str | Path) -> list[Tool]:
    """The tools of a catalogue."""
    return read_tools(read_entries(name), set())
