"""What a SOURCE means: a name, a file, a folder, a Hub id, or rows in memory."""

import hashlib
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sized
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path, PurePath
from typing import Any

from droidcall.core.errors import DroidCallError
from droidcall.core.files import name_of, readable, sha256_of
from droidcall.core.reports import say
from droidcall.reading.files import folders
from droidcall.reading.files.chunks import Part, byte_blocks
from droidcall.reading.files.columns import ColumnMap
from droidcall.reading.files.folders import download, repo_listing
from droidcall.reading.files.records import split_in, split_named, split_of_file
from droidcall.reading.source import (
    Origin,
    Source,
    kept_catalog,
    kept_origin,
    kept_split,
    merged,
    origin_of_card,
)

_SAMPLE = Path(__file__).parent / "sample"
_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*(@\S+)?")  # "google/mobile-actions", "me/rows@v1.0"
_LARGEST_PINNED = 64 * 2**20  # bytes; a larger local file is not hashed to be recognised


@dataclass(frozen=True)
class Pin:
    """A known data set: its origin, its files' hashes, and its published counts."""

    origin: Origin
    hashes: dict[str, str]
    expected: dict[str, int]


# Revisions, hashes and counts are those that public copies and audits report.
PINNED = {
    "mobile-actions": Pin(
        Origin(
            "Google, Mobile Actions",
            "cc-by-4.0",
            "google/mobile-actions",
            "e920309bc2acbc2e99a5e3201cf37df2b9fd9151",
        ),
        {"dataset.jsonl": "91d251ee958cfd295af6c4504c236a3a1ad19517de240c3bc680bacfcbf7e7d9"},
        {
            "train: rows": 8693,
            "test: rows": 961,
            "train: rows with 1 calls": 5794,
            "train: rows with 2 calls": 2888,
            "train: rows with 3 calls": 11,
            "train: calls of create_calendar_event": 3179,
            "train: calls of send_email": 2054,
            "train: calls of create_contact": 1909,
            "train: calls of show_map": 1810,
            "train: calls of open_wifi_settings": 1117,
            "train: calls of turn_on_flashlight": 818,
            "train: calls of turn_off_flashlight": 716,
        },
    ),
    "droidcall": Pin(
        Origin(
            "mllmTeam, DroidCall",
            "apache-2.0",
            "mllmTeam/DroidCall",
            "42563ae614280d2891d57f1e7057c4bc50dd27bd",
        ),
        {
            "DroidCall_train.jsonl": (
                "4cb2d5691c1b95b0908c59efcb361c8a9c9b12f0a4d182acfc2df0ccc92e6d3b"
            ),
            "DroidCall_test.jsonl": (
                "d7e40ce794c98984befb872d2d71ee28511938c0baef881b14098575cda151f2"
            ),
            "annotated_api.jsonl": (
                "29c4791f7a496e587af74b1a1398864bd6c6de9db767cb97606525d62ec05951"
            ),
        },
        {"train: rows": 10071, "test: rows": 200},
    ),
}


def _pinned_source(name: str) -> Source:
    """Download a known data set, and check its hashes."""
    pin = PINNED[name]
    parts, catalog = [], None
    for file, pinned in pin.hashes.items():
        path = download(str(pin.origin.repo), file, pin.origin.revision)
        if (actual := sha256_of(path)) != pinned:
            raise DroidCallError(
                f"{file} of {pin.origin.repo} has the hash {actual}, not the pinned {pinned}. "
                f"Delete {path.resolve()} to download it again, or give that path as the source to "
                "use it as it is."
            )
        if file in folders.CATALOG_FILES:
            catalog = path
        else:
            parts.append(Part(file, split_of_file(file), path))
    return Source(name, parts, pin.origin, catalog, pin.expected)


def _recognised(source: Source) -> Source:
    """Give local copies of pinned files, packed or not, their splits, credit and counts."""
    for pin in PINNED.values():
        file_of_hash = {sha256: file for file, sha256 in pin.hashes.items()}
        # Hashing stops at the first part that is no copy.
        hashes = takewhile(file_of_hash.__contains__, map(_unpacked_hash, source.parts))
        files = [file_of_hash[sha256] for sha256 in hashes]
        if not files or len(files) < len(source.parts):
            continue
        copies = zip(source.parts, files, strict=True)
        parts = [replace(part, split=split_of_file(file)) for part, file in copies]
        splits = tuple(part.split for part in parts)
        is_whole = set(files) >= pin.hashes.keys() - set(folders.CATALOG_FILES)
        expected = {
            key: count for key, count in pin.expected.items() if is_whole or key.startswith(splits)
        }
        return replace(source, parts=parts, origin=pin.origin, expected=expected)
    return source


def _unpacked_hash(part: Part) -> str:
    if part.path is None or part.path.stat().st_size > _LARGEST_PINNED:
        return ""
    hasher, size = hashlib.sha256(), 0
    for block in byte_blocks(part.path, part.name):
        hasher.update(block)
        if (size := size + len(block)) > _LARGEST_PINNED:
            return ""
    return hasher.hexdigest()


def open_source(
    source: Any, from_config: str | None = None, columns: ColumnMap | None = None
) -> Source:
    """Find a source's files, and download them if need be. `columns` is the `--map`."""
    if isinstance(source, Source):
        return source
    if not isinstance(source, str | os.PathLike):
        return _memory_source(source)
    path = Path(source).expanduser()
    if isinstance(source, str) and source in ("sample", *PINNED):
        if path.exists():
            say(f"note: {source} is the built-in source. For the local one, write ./{source}")
        return _sample_source() if source == "sample" else _pinned_source(source)
    if path.is_dir() and str(source):
        return _folder_source(path, from_config, columns)
    if path.is_file():
        part = Part(name_of(path), kept_split(path, split_of_file(path.name)), path.absolute())
        return _recognised(Source(part.name, [part], kept_origin(path), kept_catalog(path)))
    if path.exists() and str(source):
        raise DroidCallError(f"{source} is not a regular file. Save the rows to a file first.")
    is_mistyped_file = path.parent.is_dir() and path.suffix[1:].isalpha()  # such as data/rows.txt
    if is_hub_id(source) and not is_mistyped_file:
        return _repo_source(str(source), from_config, columns)
    raise DroidCallError(
        f"There is no file or folder {source}. A source is a path, a Hub id such as owner/name, "
        f"or one of {', '.join(PINNED)} and sample."
    )


def open_sources(
    sources: Any, from_config: str | None = None, columns: ColumnMap | None = None
) -> list[Source]:
    """Open one source, or each of a list. A list of rows is one source."""
    if not (isinstance(sources, list | tuple) and any(map(_is_source, sources))):
        return [open_source(sources, from_config, columns)]
    if not all(map(_is_source, sources)):
        raise DroidCallError(
            "The list mixes rows and sources. Put the rows in a list of their own."
        )
    return [open_source(source, from_config, columns) for source in sources]


def _is_source(item: Any) -> bool:
    if isinstance(item, Mapping):
        return _holds_splits(item)
    return isinstance(item, Iterable | os.PathLike | Source) or hasattr(item, "with_format")


def _holds_splits(item: Mapping[Any, Any]) -> bool:
    """Tell a DatasetDict, or a dict of lists of rows, from a row."""
    return any(
        hasattr(rows, "with_format")
        or (split_in(str(key)) and isinstance(rows, Sized) and not isinstance(rows, str))
        for key, rows in item.items()
    )


def is_hub_id(spec: object) -> bool:
    """Whether a value reads as owner/name, with or without @revision."""
    is_id = isinstance(spec, str) and _HUB_ID.fullmatch(spec)
    return bool(is_id) and not folders.is_data_file(str(spec))


def _sample_source() -> Source:
    parts = [Part(path.name, "train", path) for path in sorted(_SAMPLE.glob("*.jsonl"))]
    credit = "The sample of droidcall-mobile-actions (model-written rows)"
    return Source("sample", parts, Origin(credit, "apache-2.0"))


def _folder_source(folder: Path, config: str | None, columns: ColumnMap | None) -> Source:
    names, card = folders.list_files(folder), folders.read_card(folder)
    saved_split = folders.saved_split(folder)
    root = folder.absolute()
    parts = [
        Part(readable(name), saved_split or kept_split(folder / name, split), root / name)
        for name, split in folders.choose_files(str(folder), names, card, config)
    ]
    parts = folders.without_other_tables(str(folder), parts, columns or {})
    catalog_name = folders.catalog_among(names)
    catalog = folder / catalog_name if catalog_name else None
    card_origin = origin_of_card(card, str(folder), folders.built_credit(folder))
    notes = [kept_origin(part.path) for part in parts if part.path]
    origin = merged(card_origin if note == Origin() else note for note in notes)
    source = Source(name_of(folder.resolve()), parts, origin, catalog, folder=folder)
    is_built = folders.are_built(folder, parts)
    return replace(source, is_built=True) if is_built else _recognised(source)


def files_source(fetch: Callable[[str], str], data_files: Mapping[str, list[str]]) -> Source:
    """The rows of the paths or URLs that `datasets` lists by split. `fetch` makes one local."""
    parts = [
        Part(readable(PurePath(file).name), split_named(str(split)), Path(fetch(file)))
        for split, files in data_files.items()
        for file in files
    ]
    origin = merged(kept_origin(part.path) for part in parts if part.path)
    return _recognised(Source(", ".join(part.name for part in parts), parts, origin))


def _memory_source(rows: Any) -> Source:
    if isinstance(rows, list | tuple) and rows and isinstance(rows[0], str | os.PathLike):
        raise DroidCallError(
            "A source is one path, or a list of rows. For several files, name their folder."
        )
    if isinstance(rows, Mapping) and not _holds_splits(rows):
        rows = [rows]
    if isinstance(rows, Mapping):  # a DatasetDict
        parts = [
            _memory_part(rows[key], split_in(str(key)) or split_named(str(key))) for key in rows
        ]
    else:
        parts = [_memory_part(rows, split_in(str(getattr(rows, "split", ""))) or "train")]
    return Source("rows", parts)


def _memory_part(rows: Any, split: str) -> Part:
    if hasattr(rows, "to_dict") and hasattr(rows, "iloc"):  # a DataFrame
        rows = rows.to_dict("records")
    if not isinstance(rows, Iterable) and not hasattr(rows, "with_format"):
        raise DroidCallError(
            f"Can't read rows from a {type(rows).__name__}. Give a list or a path."
        )
    # A source is read more than once, which an iterator doesn't allow.
    return Part(f"{split} rows", split, rows=list(rows) if iter(rows) is rows else rows)


def _repo_source(spec: str, config: str | None, columns: ColumnMap | None) -> Source:
    """The rows of `owner/name` or `owner/name@revision`."""
    repo, _, revision = spec.partition("@")
    commit, names = repo_listing(repo, revision or None)
    has_card = "README.md" in names
    card = folders.read_card(download(repo, "README.md", commit).parent) if has_card else {}
    chosen = folders.choose_files(spec, names, card, config)
    parts = [Part(name, split, download(repo, name, commit)) for name, split in chosen]
    parts = folders.without_other_tables(spec, parts, columns or {})
    catalog_name = folders.catalog_among(names)
    catalog = download(repo, catalog_name, commit) if catalog_name else None
    built = download(repo, "manifest.json", commit).parent if "manifest.json" in names else None
    credit = "; ".join(filter(None, [repo, folders.built_credit(built) if built else None]))
    origin = replace(origin_of_card(card, repo, credit), repo=repo, revision=commit)
    is_built = bool(built and folders.are_built(built, parts))
    return Source(f"{repo}@{commit}", parts, origin, catalog, is_built=is_built)
