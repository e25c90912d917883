"""The functions that exist, beyond those that one row lists."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from droidcall.core.conversation import Conversation, Tool
from droidcall.core.errors import RowError
from droidcall.reading.catalogs.entries import read_catalog
from droidcall.reading.shapes import read_shape, unwrap_raw
from droidcall.reading.source import FunctionFilter, Source


class Habits(NamedTuple):
    """How a source's rows list their tools. Rows of another kind are made to look alike."""

    omits_tools: bool  # some call a tool, and list none
    lists_distractors: bool  # of those in DroidCall's shape, most list one that they don't call
    shows_catalog: bool  # some are people's rows without tools, which show the whole catalogue


class Catalog:
    """The tools of a catalogue file, or else those that the source's rows list.

    The source is read only when its tools are first needed.
    """

    def __init__(self, tools: Iterable[Tool] = (), source: Source | None = None) -> None:
        self.stated = {tool.name: tool for tool in tools}
        self._source = source

    @cached_property
    def _by_shape(self) -> dict[str, list[Tool]]:
        """The tools of the rows of each shape, and under "" those of all rows."""
        # A mixed source keeps its shapes apart: both upstreams have a send_email of their own.
        seen: dict[str, dict[str, Tool]] = {"": dict(self.stated)}
        if self._source and not self.stated:
            for conversation in _readable_rows(self._source):
                for tool in conversation.tools:
                    seen.setdefault(conversation.shape, {}).setdefault(tool.name, tool)
                    seen[""].setdefault(tool.name, tool)
        functions = (self._source and self._source.functions) or FunctionFilter()
        return {
            shape: [tools[name] for name in sorted(tools) if functions.keeps(name)]
            for shape, tools in seen.items()
        }

    @cached_property
    def habits(self) -> Habits:
        """How the source's rows list their tools. The first use reads the whole source."""
        omitted: set[str] = set()
        majority, shows_catalog = 0, False
        for conversation in _readable_rows(self._source) if self._source else ():
            called = {call.name for call in conversation.calls}
            if not conversation.tools:
                omitted |= called
                shows_catalog |= conversation.shape == "people"
            if called and conversation.has_only_its_tools:
                majority += -1 if conversation.has_no_list_of_its_own else 1
        return Habits(any(map(self.find, omitted)), majority > 0, shows_catalog)

    def tools(self, shape: str = "") -> list[Tool]:
        """The tools that suit a row of this shape, sorted by name."""
        return self._by_shape.get(shape) or self._by_shape[""]

    def find(self, name: str, shape: str = "") -> Tool | None:
        """The tool of this name, from rows of this shape if there is one."""
        return next((tool for tool in self.tools(shape) + self.tools() if tool.name == name), None)

    def detached(self) -> "Catalog":
        """A copy that no longer needs its source, to send to another machine."""
        copy = Catalog(self.stated.values())
        copy._by_shape, copy.habits = self._by_shape, self.habits
        return copy


def _readable_rows(source: Source) -> Iterator[Conversation]:
    for chunk in source.chunks():
        for record in chunk.records():
            with suppress(RowError):
                yield record.usual or read_shape(unwrap_raw(record.value))


def catalog_for(source: Source | None, name: str | Path | None = None) -> Catalog:
    """The named catalogue, or else the source's own, or else the tools in its rows."""
    path = name or (source.catalog if source else None)
    return Catalog(read_catalog(path) if path else (), source)
