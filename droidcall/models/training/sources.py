"""Several sources as the rows of one training, in which a small one is not drowned."""

from dataclasses import replace
from pathlib import Path

from droidcall.core.reports import say
from droidcall.dataset.rows import Row, ValidRows, read_valid
from droidcall.reading.source import Source

# A source is repeated until it has this share of the largest one's rows.
_LEAST_SHARE, _MOST_REPEATS = 0.25, 6


def read_together(sources: list[Source], catalog: str | Path | None) -> ValidRows:
    """The valid rows of all the sources. Their numbers run on from one source to the next."""
    each = [read_valid(source, catalog) for source in sources]
    largest = max(each, key=lambda valid: len(valid.of_split("train")))
    name = " and ".join(source.name for source in sources)
    parts = [part for source in sources for part in source.parts]
    together = ValidRows(replace(largest.source, name=name, parts=parts), largest.catalog)
    wanted = _LEAST_SHARE * len(largest.of_split("train"))
    for valid in each:
        first = len(together.rows) + len(together.rejects)
        rows = [Row(first + number, conversation) for number, conversation in valid.rows]
        together.rows += rows
        together.rejects += valid.rejects
        count = len(valid.of_split("train"))
        if count and (repeats := min(round(wanted / count), _MOST_REPEATS)) > 1:
            say(f"Each of the {count:,} rows of {valid.source.name} counts {repeats} times.")
            together.repeats |= {row.number: repeats for row in rows}
    return together
