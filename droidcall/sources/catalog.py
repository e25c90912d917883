"""The functions that exist, beyond those that one row lists."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from droidcall.conversation.model import Tool
from droidcall.sources.chunks import file_chunks
from droidcall.sources.shapes import read_shape, unwrap_raw
from droidcall.sources.source import Source
from droidcall.sources.tools import group_in, read_tools
from droidcall.support.errors import DroidCallError, RowError
from droidcall.support.jsontext import Object

_SHIPPED_FOLDER = Path(__file__).parent / "catalogs"
SHIPPED = {
    "android": _SHIPPED_FOLDER / "android.py",
    "mobile-actions": _SHIPPED_FOLDER / "mobile_actions.py",
}


class Catalog:
    """The given tools, else those seen in the source, which is then read when first needed."""

    def __init__(self, tools: Iterable[Tool] = (), source: Source | None = None) -> None:
        self.given = {tool.name: tool for tool in tools}
        self._source = source

    @cached_property
    def _by_shape(self) -> dict[str, list[Tool]]:
        # A mixed source keeps its shapes apart: both upstreams have a send_email of their own.
        seen: dict[str, dict[str, Tool]] = {"": dict(self.given)}
        for chunk in self._source.chunks() if self._source and not self.given else ():
            for record in chunk.records(keep_tools_encoded=True):
                with suppress(RowError):
                    conversation = read_shape(unwrap_raw(record.value))
                    for tool in conversation.tools:
                        seen.setdefault(conversation.shape, {}).setdefault(tool.name, tool)
                        seen[""].setdefault(tool.name, tool)
        return {shape: [tools[name] for name in sorted(tools)] for shape, tools in seen.items()}

    def tools(self, shape: str = "") -> list[Tool]:
        """The tools that suit a row of this shape, sorted by name."""
        return self._by_shape.get(shape) or self._by_shape[""]

    def find(self, name: str, shape: str = "") -> Tool | None:
        """The tool of this name, from rows of this shape if there is one."""
        return next((each for each in self.tools(shape) + self.tools() if each.name == name), None)

    def detached(self) -> "Catalog":
        """A copy that no longer needs its source, to send to another machine."""
        copy = Catalog(self.given.values())
        copy._by_shape = self._by_shape
        return copy


def catalog_path(name: str | Path) -> Path:
    """The file of a catalogue, given its path or the name of a shipped one."""
    path = Path(name)
    if not path.is_file() and str(name) in SHIPPED:
        return SHIPPED[str(name)]
    if not path.is_file():
        raise DroidCallError(
            f"There is no catalogue {name}. Give a .jsonl, .json or .py file, or one of "
            f"{', '.join(SHIPPED)}."
        )
    return path


def read_entries(name: str | Path) -> list[Object]:
    """A catalogue's entries as they stand, each checked to be a tool."""
    path = catalog_path(name)
    if path.suffix.lower() == ".py":
        from droidcall.sources.functions import extract_functions

        return extract_functions(path).entries
    entries = []
    for chunk in file_chunks(path, str(name), "train"):
        for record in chunk.records():
            try:
                if record.error:
                    raise record.error
                read_tools([record.value], set())
            except RowError as error:
                raise DroidCallError(f"{name}, line {record.line}: {error}") from None
            entries += _ungrouped(record.value)
    if not entries:
        raise DroidCallError(f"The catalogue {name} is empty. List one function a line.")
    return entries


def _ungrouped(entry: Any) -> list[Object]:
    group = group_in(entry)
    return [entry] if group is None else [tool for each in group for tool in _ungrouped(each)]


def read_catalog(name: str | Path) -> list[Tool]:
    """The tools of a catalogue."""
    return read_tools(read_entries(name), set())


def catalog_for(source: Source | None, given: str | Path | None = None) -> Catalog:
    """The given catalogue, or else the source's own, or else the tools in its rows."""
    path = given or (source.catalog if source else None)
    return Catalog(read_catalog(path) if path else (), source)
