"""`generate --patterns`: how many rows of each kind there are, and what never came."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from random import Random

import msgspec

from droidcall.builders.turns import as_function
from droidcall.core.conversation import ASK, CALL, DECLINE
from droidcall.core.errors import DroidCallError, clip
from droidcall.core.files import check_output, json_line, output_file
from droidcall.core.jsontext import encode
from droidcall.core.reports import progress, warn
from droidcall.generation.patterns.book import Book, read_book
from droidcall.generation.patterns.rows import (
    ANSWER,
    CANCEL,
    CORRECT,
    FRAGMENT,
    JOIN,
    NEGATE,
    SWITCH,
    UNRELATED,
    Writer,
)
from droidcall.reading.catalogs.entries import read_catalog
from droidcall.reading.source import Origin, keep_origin
from droidcall.reading.yamltext import Text

# How the kinds divide the rows that end in a question or its answer, in a refusal, and in a call.
_ASKING = {ASK: 0.25, ANSWER: 0.75}
_DECLINING = {DECLINE: 0.52, NEGATE: 0.13, CANCEL: 0.09, UNRELATED: 0.13, FRAGMENT: 0.13}
_CALLING = {CALL: 0.56, CORRECT: 0.26, JOIN: 0.12, SWITCH: 0.06}
# Where the share of a kind of row goes if the patterns can't make it. The order matters.
_FALLBACKS = {
    **dict.fromkeys([NEGATE, CANCEL, UNRELATED, FRAGMENT], DECLINE),
    ANSWER: ASK,
    **dict.fromkeys([ASK, CORRECT, JOIN, SWITCH, DECLINE], CALL),
    CALL: ASK,
}
_SHIPPED_ORIGIN = Origin(
    "The model-written sentence patterns of droidcall-mobile-actions", "apache-2.0"
)
_WARNING_WITHOUT = {
    CALL: "no row calls. Add sentences that give every required value.",
    ASK: "no row asks. Add sentences that leave a required value out.",
    DECLINE: "no row declines a request, so a model would act on any. Add `decline` or `unserved`.",
}
_MOST_NAMED = 5


def write_rows(
    catalog: str | Path,
    patterns: str | Path,
    out: Path,
    functions: Sequence[str],
    rows: int = 2000,
    seed: int = 0,
    ask_share: float = 0.22,
    decline_share: float = 0.28,
    overwrite: bool = False,
) -> dict[str, int]:
    """Write the rows, and return how many there are of each kind."""
    is_shipped = not Path(patterns).is_file()
    tools = read_catalog(catalog)
    book = _only(read_book(patterns, tools), functions)
    check_output(out, overwrite)
    writer = Writer(book, tools, seed)
    shares = _shares(ask_share, decline_share, writer.kinds)
    called = {pattern.function for pattern in book.calling}
    if (uncalled := [tool.name for tool in tools if tool.name not in called]) and not functions:
        warn(f"no pattern calls {', '.join(uncalled[:20])}.")
    if book.language != "en" and not (book.phrases["refusals"] and book.questions):
        warn("without `questions` and `refusals`, replies in words are English. `app` has none.")
    encoded_tools = msgspec.Raw(encode([as_function(tool.declaration()) for tool in tools]))
    rng, counts = Random(f"kinds {seed}"), dict.fromkeys(shares, 0)
    with output_file(out) as file, progress("Generating", rows) as bar:
        for _ in range(rows):
            (kind,) = rng.choices(list(shares), list(shares.values()))
            file.write(json_line({**writer.row(kind), "tools": encoded_tools}))
            counts[kind] += 1
            bar.update()
    keep_origin(out, _SHIPPED_ORIGIN if is_shipped else Origin())
    _say_what_never_came(book, writer.drawn, has_own_values=not (is_shipped or functions))
    return counts


def _say_what_never_came(book: Book, drawn: set[int], has_own_values: bool) -> None:
    def missing(texts: Sequence[Text]) -> list[str]:
        return [f"{clip(text)} ({text.place})" for text in texts if id(text) not in drawn]

    called = {pattern.function for pattern in book.calling if id(pattern.text) in drawn}
    absent = {
        "functions": sorted({pattern.function for pattern in book.calling} - called),
        "sentences": missing([pattern.text for pattern in (*book.calling, *book.declined)]),
        "listed values": missing([*book.lists.items.values()]) if has_own_values else [],
    }
    for what, names in absent.items():
        if names:
            more = f", and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
            warn(f"no row has these {what}: {', '.join(names[:_MOST_NAMED])}{more}. Raise --rows.")


def _only(book: Book, functions: Sequence[str]) -> Book:
    """The book without the patterns of other functions. With none named, all stay."""
    known = dict.fromkeys(pattern.function for pattern in book.calling)
    for name in functions:
        if name not in known:
            raise DroidCallError(f"No pattern calls {name}. Choose from {', '.join(known)}.")
    chosen = [pattern for pattern in book.calling if pattern.function in functions]
    return replace(book, calling=chosen or book.calling)


def _shares(ask: float, decline: float, possible: Sequence[str]) -> dict[str, float]:
    """Each kind's share. That of a kind that the patterns can't make goes to a similar kind."""
    if ask + decline > 1:
        raise DroidCallError("--ask-share and --decline-share add up to over 1. Lower one.")
    totals = [(_CALLING, 1 - ask - decline), (_ASKING, ask), (_DECLINING, decline)]
    shares = {kind: total * part for parts, total in totals for kind, part in parts.items()}
    for kind, fallback in _FALLBACKS.items():
        if kind not in possible:
            if shares[kind] and kind in _WARNING_WITHOUT:
                warn(_WARNING_WITHOUT[kind])
            shares[fallback] += shares[kind]
            shares[kind] = 0
    # The last step may have given a share to a kind that can't be made either.
    shares = {kind: share if kind in possible else 0 for kind, share in shares.items()}
    if not any(shares.values()):
        raise DroidCallError("The patterns give no row. Add sentences that have words.")
    return shares
