"""The options that say how a source is read."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from droidcall.support.options import Option, OptionGroup

if TYPE_CHECKING:
    from droidcall.sources.source import Source

_SOURCE = "mobile-actions, droidcall, sample, a file, a folder, owner/repo[@revision], or rows."
OneSource = Annotated[Any, Option(_SOURCE, "SOURCE", words=1)]
Sources = Annotated[Any, Option(f"One or several of {_SOURCE}", "SOURCE", words="+")]
CATALOG_HELP = "All the functions: a .jsonl, .json or .py file, android or mobile-actions."
CatalogFile = Annotated[str | Path | None, Option(CATALOG_HELP, "FILE")]


@dataclass(frozen=True, kw_only=True)
class ReadOptions(OptionGroup):
    """For commands that take rows as they stand."""

    heading = "the source"
    from_config: Annotated[
        str | None, Option("The config to read of a folder or repo that has several.")
    ] = None


@dataclass(frozen=True, kw_only=True)
class CatalogOptions(ReadOptions):
    """For commands that check each call against its function."""

    catalog: CatalogFile = None


@dataclass(frozen=True, kw_only=True)
class SourceOptions(CatalogOptions):
    """For commands that may correct rows too."""

    corrections: Annotated[
        str | Path | None, Option("A file that drops or mends rows, or mobile-actions.", "FILE")
    ] = None
    intents: Annotated[
        str | Path | None,
        Option(
            "Read a voice assistant's corpus by this file, or topv2, hwu64 or clinc150.", "FILE"
        ),
    ] = None

    def open(self, source: Any) -> "Source":
        """The opened source, with its intents and its corrections."""
        from droidcall.sources.locations import corrected, open_source

        return corrected(self.as_corpus(open_source(source, self.from_config)), self.corrections)

    def as_corpus(self, source: "Source") -> "Source":
        """The source as its intents file reads it, if there is one."""
        if not self.intents:
            return source
        from droidcall.sources.intents.rows import with_intents

        return with_intents(source, self.intents, self.catalog)
