"""A source: the files that hold its rows, its credit and licences, and the functions it keeps."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from droidcall.core.conversation import Conversation
from droidcall.core.errors import DroidCallError, clip
from droidcall.core.files import STDOUT, note_input
from droidcall.core.jsontext import Object
from droidcall.core.reports import progress, warn
from droidcall.reading.corrections import Corrections
from droidcall.reading.files.chunks import Chunk, Part
from droidcall.reading.files.folders import note_path, read_note, write_note
from droidcall.reading.files.records import SPLITS, Record, split_named, split_of_file

LICENSE_NAME = "[a-z0-9.-]+"  # what the Hub takes as the name of a licence that is `other`
HUB_LICENSES = """
afl-3.0 agpl-3.0 apache-2.0 apple-amlr apple-ascl artistic-2.0 bigcode-openrail-m
bigscience-bloom-rail-1.0 bigscience-openrail-m bsd bsd-2-clause bsd-3-clause bsd-3-clause-clear
bsl-1.0 c-uda cc cc-by-2.0 cc-by-2.5 cc-by-3.0 cc-by-4.0 cc-by-nc-2.0 cc-by-nc-3.0 cc-by-nc-4.0
cc-by-nc-nd-3.0 cc-by-nc-nd-4.0 cc-by-nc-sa-2.0 cc-by-nc-sa-3.0 cc-by-nc-sa-4.0 cc-by-nd-4.0
cc-by-sa-3.0 cc-by-sa-4.0 cc0-1.0 cdla-permissive-1.0 cdla-permissive-2.0 cdla-sharing-1.0
creativeml-openrail-m deepfloyd-if-license ecl-2.0 epl-1.0 epl-2.0 etalab-2.0 eupl-1.1 eupl-1.2
fair-noncommercial-research-license gemma gfdl gpl gpl-2.0 gpl-3.0 h-research
intel-research isc lgpl lgpl-2.1 lgpl-3.0 lgpl-lr llama2 llama3 llama3.1 llama3.2 llama3.3 llama4
lppl-1.3c mit mpl-2.0 ms-pl ncsa odbl odc-by ofl-1.1 openmdw-1.0 openmdw-1.1 openrail openrail++
osl-3.0 other pddl postgresql unknown unlicense wtfpl zlib
""".split()


@dataclass(frozen=True)
class FunctionFilter:
    """The functions that a build keeps. Any other is neither called nor listed in its rows."""

    only: frozenset[str] = frozenset()  # empty: all
    without: frozenset[str] = frozenset()

    def keeps(self, name: str) -> bool:
        """Whether a function stays."""
        return name not in self.without and (not self.only or name in self.only)

    def keeps_row(self, conversation: Conversation) -> bool:
        """Whether all the functions that a row calls, or asks about, stay."""
        turns = conversation.turns
        return all(self.keeps(call.name) for turn in turns for call in turn.calls + turn.as_said)


@dataclass(frozen=True)
class Origin:
    """A source's credit, licence and repo. For the user's own files, all are unknown."""

    credit: str | None = None
    license: str | list[str] | None = None  # the Hub's ids
    repo: str | None = None
    revision: str | None = None
    license_name: str | None = None  # of a licence that is `other`
    license_link: str | None = None

    @property
    def licenses(self) -> list[str]:
        """The licence ids, as a list."""
        return [self.license] if isinstance(self.license, str) else self.license or []


def one_or_list(ids: Iterable[str]) -> str | list[str] | None:
    """Licence ids as a card gives them: none, one, or a list."""
    distinct = list(dict.fromkeys(ids))
    return distinct if len(distinct) > 1 else next(iter(distinct), None)


def _ids_in(licenses: Any) -> list[str]:
    listed = licenses if isinstance(licenses, list) else [licenses]
    return [str(id).strip().lower() for id in listed if id]


def checked_licenses(licenses: Any, name: str | None, place: str) -> str | list[str] | None:
    """The licences that the user states, checked to be ids that the Hub accepts in a card."""
    ids = _ids_in(licenses)
    for id in ids:
        if id not in HUB_LICENSES:
            nearest = get_close_matches(id, HUB_LICENSES, 1)
            near = f" Did you mean {nearest[0]}?" if nearest else ""
            raise DroidCallError(
                f"{place}: the Hub has no licence {clip(id)}.{near} For one of your own, give "
                "`other` and a `license_name` in a --card file."
            )
    if "other" in ids and not re.fullmatch(LICENSE_NAME, name or ""):
        raise DroidCallError(
            f"{place}: the licence `other` needs a `license_name` of a-z, digits, dots and "
            "hyphens, in a --card file."
        )
    return one_or_list(ids)


def origin_of_card(card: Object, source: str, credit: str | None) -> Origin:
    """What a source's own card states. A licence that the Hub does not know is kept as `other`."""
    ids = _ids_in(card.get("license"))
    name, link = (str(card.get(key) or "") or None for key in ("license_name", "license_link"))
    if unknown := [id for id in ids if id not in HUB_LICENSES]:
        warn(f"{source}: the Hub has no licence {clip(unknown[0])}, so it is kept as `other`.")
        name = name or re.sub(r"[^a-z0-9.]+", "-", " ".join(unknown)).strip("-")
    licenses = one_or_list("other" if id in unknown else id for id in ids)
    return Origin(credit, licenses, license_name=name, license_link=link)


def merged(origins: Iterable[Origin]) -> Origin:
    """The origin of rows that come from all of these. A part without a licence is `unknown`."""
    distinct: list[Origin] = []
    for origin in origins:
        if origin not in distinct:
            distinct.append(origin)
    if len(distinct) < 2:
        return distinct[0] if distinct else Origin()

    def joined(key: str, separator: str) -> str | None:
        values = dict.fromkeys(getattr(origin, key) for origin in distinct)
        return separator.join(filter(None, values)) or None

    ids = [id for origin in distinct for id in origin.licenses or ["unknown"]]
    return Origin(
        joined("credit", "; "),
        one_or_list(ids) if set(ids) != {"unknown"} else None,
        license_name=joined("license_name", "-and-"),
        license_link=next(filter(None, (origin.license_link for origin in distinct)), None),
    )


def keep_origin(
    out: Path,
    origin: Origin,
    folder: Path | None = None,
    split: str = "train",
    tools: list[Object] | None = None,
) -> None:
    """Keep a new file's origin in a hidden file beside it, and its split if that is held out.

    If `out` lies in the `folder` that it was made from, the note says so. Reading that folder
    then skips `out`, which would repeat its rows. With `tools`, the note is its catalogue too.
    """
    if out == STDOUT:
        return
    repeats = bool(folder and out.resolve().is_relative_to(folder.resolve()))
    note: Object = {"origin": asdict(origin), "repeats_folder": repeats}
    if split not in ("train", split_of_file(out.name)):
        note["split"] = split
    if tools:
        note["tools"] = tools
    is_needed = out.exists() and (repeats or origin != Origin() or "split" in note or tools)
    write_note(out, note if is_needed else None)


def kept_split(file: Path, named_split: str) -> str:
    """The split that a file's name gives, or the one that was kept if that is more held out."""
    kept = split_named(read_note(file).get("split", "train"))
    return max(named_split, kept, key=SPLITS.index)


def kept_catalog(file: Path) -> Path | None:
    """A file's note, if `keep_origin` kept a catalogue in it."""
    return note_path(file) if read_note(file).get("tools") else None


def kept_origin(file: Path) -> Origin:
    """The origin that `keep_origin` kept beside a file."""
    return Origin(**read_note(file).get("origin", {}))


@dataclass(frozen=True)
class Source:
    """An opened source, ready to be read any number of times."""

    name: str  # as a command would give it
    parts: list[Part]
    origin: Origin = field(default_factory=Origin)
    catalog: Path | None = None
    expected: dict[str, int] = field(default_factory=dict)  # published counts, by `Tally.seen`
    folder: Path | None = None  # if the source is a local folder
    corrections: Corrections | None = None
    intents: Path | None = None  # the intents file, if the source is a corpus
    is_built: bool = False  # by `build`, so each file holds the rows of just its own split
    functions: FunctionFilter | None = None

    def __post_init__(self) -> None:
        for path in self.paths:
            note_input(path)

    def chunks(self) -> Iterator[Chunk]:
        """The chunks of all parts, in order."""
        for part in self.parts:
            yield from part.chunks()

    def records(self) -> Iterator[tuple[int, str, str, Record]]:
        """Each row's number from 0, its file's name and split, and the row. Shows progress."""
        row = 0
        with progress(f"Reading {self.name}") as bar:
            for chunk in self.chunks():
                for record in chunk.records():
                    yield row, chunk.name, chunk.split, record
                    row += 1
                bar.update(row - bar.n)

    def no_rows_error(self) -> DroidCallError:
        """The error for a source in which no row was found."""
        return DroidCallError(f"{self.name} has no rows. Check that it is the right file.")

    @property
    def paths(self) -> list[Path]:
        """The files that are read."""
        return [part.path for part in self.parts if part.path]
