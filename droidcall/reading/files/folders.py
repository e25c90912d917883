"""Which files of a folder or a Hub repo hold its rows, and the notes that stand beside them.

A note is a hidden JSON file that says where the rows of a file that droidcall wrote came from.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import Any

from droidcall.core.conversation import strings_in
from droidcall.core.errors import DroidCallError, RowError, first_line, is_hub_error
from droidcall.core.files import read_text, write_json
from droidcall.core.jsontext import Object, loads, try_loads
from droidcall.core.reports import say, warn
from droidcall.core.stored import read_stored
from droidcall.reading.files import sheets
from droidcall.reading.files.chunks import Part
from droidcall.reading.files.columns import ColumnMap
from droidcall.reading.files.records import SPLITS, split_in, split_of_file

FORMAT_VERSION = 1  # of a note
CATALOG_FILES = ("annotated_api.jsonl", "api.jsonl")
# The YAML between the two lines of "---" at the top of a card.
FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)\n(?:---|\.\.\.)[ \t]*(?:\n|$)", re.DOTALL)
# "rows.parquet", "rows.CSV", "rows.jsonl.gz"
_DATA_FILE = re.compile(
    r"\.(parquet|pq|arrow|csv|tsv|xlsx|(json|jsonl|jsonlines|jl|ndjson)(\.gz|\.zst)?)$",
    re.IGNORECASE,
)
# Skipped without a warning: "README.md", "data/LICENSE", "rows.rejected.jsonl"
_IGNORED = re.compile(r"(^|/)(README|LICEN[CS]E)[^/]*$|\.rejected\.jsonl$", re.IGNORECASE)
_HIDDEN = re.compile(r"(?:^|/)(?:\.|__MACOSX)")  # ".git/config", "data/.DS_Store"
_ARROW_CACHE = re.compile(r"cache-[0-9a-f_]+(_of_\d+)?\.arrow")  # `map` leaves "cache-1f3a.arrow"
_NOT_ROWS = {
    "manifest.json",
    "rejected.jsonl",
    "dataset_dict.json",
    "dataset_info.json",
    "dataset_infos.json",
    "state.json",
    *CATALOG_FILES,
}
_MOST_NAMED = 20


def note_path(file: Path) -> Path:
    """The hidden file beside a file of rows that holds its note."""
    return file.with_name(f".{file.name}.droidcall.json")


def write_note(file: Path, note: Object | None) -> None:
    """Write a file's note. None removes an earlier one."""
    if note is None:
        note_path(file).unlink(missing_ok=True)
    else:
        write_json(note_path(file), {"format_version": FORMAT_VERSION, **note})


def read_note(file: Path) -> Object:
    """A file's note, which is empty if it has none."""
    return read_stored(note_path(file), FORMAT_VERSION) or {}


def is_data_file(name: str) -> bool:
    """Whether a file's extension is one that holds rows."""
    return bool(_DATA_FILE.search(name))


def catalog_among(names: Sequence[str]) -> str | None:
    """The name of the catalogue that comes with these files, if one does."""
    return next((name for name in CATALOG_FILES if name in names), None)


def list_files(folder: Path) -> list[str]:
    """The relative paths of all files under a folder, sorted. Links to folders are followed."""
    return sorted(_walk(folder, "", {folder.resolve()}))


def _walk(folder: Path, prefix: str, seen: set[Path]) -> Iterator[str]:
    # Real paths come first, so that a link to one of them is the one that is skipped.
    for path in sorted(folder.iterdir(), key=lambda path: (path.is_symlink(), path.name)):
        name = prefix + path.name
        if path.name.startswith((".", "~$", "__MACOSX")):
            continue
        if not (path.is_file() or path.is_dir()):
            warn(f"{path} is skipped: it is a broken link, or not a regular file.")
        elif _is_output(path):
            say(f"note: {path} is skipped: droidcall wrote it.")
        elif path.is_file():
            yield name
        elif (real := path.resolve()) in seen or (path.is_symlink() and _overlaps(real, seen)):
            say(f"note: {path} is skipped: it links to a folder that is read already.")
        else:
            seen.add(real)
            yield from _walk(path, f"{name}/", seen)


def _overlaps(path: Path, folders: set[Path]) -> bool:
    return any(path.is_relative_to(folder) or folder.is_relative_to(path) for folder in folders)


def _is_output(path: Path) -> bool:
    """Whether a file was exported from the folder, or a subfolder is a build, a run or a model."""
    if path.is_file():
        return bool(read_note(path).get("repeats_folder"))
    is_build = (path / "manifest.json").is_file() and (path / "ids").is_dir()
    return is_build or any((path / name).is_file() for name in ("replies.jsonl", "droidcall.json"))


def read_card(folder: Path) -> Object:
    """The metadata at the top of a folder's README.md."""
    path = folder / "README.md"
    front = FRONT_MATTER.match(read_text(path)) if path.is_file() else None
    if not front:
        return {}
    import yaml

    try:
        metadata = yaml.safe_load(front[1])
    except yaml.YAMLError as error:
        raise DroidCallError(f"{path} starts with invalid YAML: {error}") from None
    return metadata if isinstance(metadata, dict) else {}


def are_built(folder: Path, parts: list[Part]) -> bool:
    """Whether the folder's manifest lists each part as a shard of its split."""
    try:
        configs = loads((folder / "manifest.json").read_bytes())["configs"].values()
        splits = [pair for config in configs for pair in config["splits"].items()]
        listed = {shard["path"]: split for split, shards in splits for shard in shards}
    except (OSError, RowError, AttributeError, KeyError, TypeError):
        return False
    return all(listed.get(part.name) == part.split for part in parts)


def built_credit(folder: Path) -> str | None:
    """The credits in the manifest of a built folder, which a build from that folder repeats."""
    try:
        manifest = loads((folder / "manifest.json").read_bytes())
        credits = [source["credit"] for source in manifest["sources"]]
        credits.append(manifest.get("card", {}).get("credit"))
        return "; ".join(dict.fromkeys(filter(None, credits))) or None
    except (OSError, RowError, KeyError, TypeError):
        return None


def choose_files(
    source: str, names: Sequence[str], card: Object, config: str | None
) -> list[tuple[str, str]]:
    """The files to read among `names`, each with the split of its rows."""
    visible = [name for name in names if not _HIDDEN.search(name)]
    if card.get("configs"):
        try:
            chosen = _files_of_config(source, visible, _choose_config(source, card, config))
            _warn_unlisted(source, visible, card)
            return chosen
        except (KeyError, TypeError, AttributeError):
            raise DroidCallError(
                f"The card of {source} has malformed `configs`. Each needs a config_name, and "
                "data_files with a split and a path."
            ) from None
    if config:
        raise DroidCallError(f"{source} has no configs. Leave out --from-config.")
    return _all_data_files(source, visible)


def _all_data_files(source: str, names: Sequence[str]) -> list[tuple[str, str]]:
    chosen, skipped = [], []
    for name in names:
        base = PurePosixPath(name).name
        if base in _NOT_ROWS or _IGNORED.search(name) or _ARROW_CACHE.fullmatch(base):
            continue
        if is_data_file(name):
            chosen.append((name, split_of_file(name)))
        else:
            skipped.append(name)
    formats = "JSONL, JSON, Parquet, Arrow, CSV, TSV and xlsx"
    _warn_skipped(source, skipped, f"Rows are read from {formats}.")
    if not chosen:
        raise DroidCallError(f"{source} holds no .jsonl, .json or .parquet file of rows.")
    return chosen


def _warn_skipped(source: str, names: Sequence[str], cause: str) -> None:
    if names:
        rest = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
        warn(f"{source}: skipped {', '.join(names[:_MOST_NAMED])}{rest}. {cause}")


def _warn_unlisted(source: str, names: Sequence[str], card: Object) -> None:
    """Warn of the data files that belong to none of the card's configs."""
    unlisted = {
        name for name in names if is_data_file(name) and PurePosixPath(name).name not in _NOT_ROWS
    }
    for config in card["configs"]:
        for pattern in strings_in(config.get("data_files") or "**"):
            unlisted -= {name for name in unlisted if _matches(name, _data_dir(config) + pattern)}
    _warn_skipped(source, sorted(unlisted), "The card's configs do not list them.")


def without_other_tables(source: str, parts: list[Part], columns: ColumnMap) -> list[Part]:
    """The parts, less the spreadsheets that hold something other than requests."""
    tables = [part for part in parts if sheets.is_spreadsheet(part.name)]
    others = [part for part in tables if part.path and not sheets.has_rows(part.path, columns)]
    if len(others) == len(parts):
        return parts  # reading them raises the error that says what they lack
    _warn_skipped(source, [part.name for part in others], "It has no `request` and `function`.")
    return [part for part in parts if part not in others]


def saved_split(folder: Path) -> str | None:
    """The split of a single Dataset that `save_to_disk` wrote here."""
    path = folder / "state.json"
    state = try_loads(read_text(path)) if path.is_file() else None
    return split_in(str(state.get("_split"))) if isinstance(state, dict) else None


def _choose_config(source: str, card: Object, wanted: str | None) -> Any:
    """The wanted config of a card, or else `cleaned`, the card's default, or its only one."""
    configs = {str(config["config_name"]): config for config in card["configs"]}
    defaults = [
        name
        for name, config in configs.items()
        if config.get("default") or name == "default" or len(configs) == 1
    ]
    name = wanted or next((name for name in ["cleaned", *defaults] if name in configs), None)
    if name not in configs:
        raise DroidCallError(
            f"{source} has the configs {', '.join(configs)}. Name one with --from-config."
        )
    return configs[name]


def _data_dir(config: Object) -> str:
    return f"{config['data_dir'].rstrip('/')}/" if config.get("data_dir") else ""


def _files_of_config(source: str, names: Sequence[str], config: Object) -> list[tuple[str, str]]:
    data_dir = _data_dir(config)
    if config.get("data_files") is None:
        return _all_data_files(source, [name for name in names if name.startswith(data_dir)])
    splits: dict[str, str] = {}
    for pattern, split in _patterns(source, config["data_files"]):
        matching = [name for name in names if _matches(name, data_dir + pattern)]
        if not matching:
            raise DroidCallError(f"{source} lacks {pattern}, which its card names. Restore it.")
        for name in matching:
            if splits.get(name, "train") == "train":  # held out stays held out
                splits[name] = split or split_of_file(name)
    return list(splits.items())


def _patterns(source: str, data_files: Any) -> Iterator[tuple[str, str | None]]:
    """Each pattern in a config's `data_files`, with its split if the card gives one."""
    if isinstance(data_files, dict):
        data_files = [{"split": split, "path": path} for split, path in data_files.items()]
    for entry in [data_files] if isinstance(data_files, str) else data_files:
        if isinstance(entry, str):
            yield entry, None
            continue
        split, paths = split_in(entry["split"]), entry["path"]
        if split is None:
            raise DroidCallError(
                f"{source} has the split {entry['split']!r}, which is none of {', '.join(SPLITS)}. "
                "Give its files as the source instead."
            )
        for pattern in [paths] if isinstance(paths, str) else paths:
            yield pattern, split


def _matches(name: str, pattern: str) -> bool:
    """Whether a path fits a glob, in which only `**` crosses folders."""
    pattern = pattern.removeprefix("./")
    if "**" in pattern:
        return fnmatchcase(name, pattern.replace("**/", "*"))
    return name.count("/") == pattern.count("/") and fnmatchcase(name, pattern)


@contextmanager
def _downloading(repo: str, revision: str | None) -> Iterator[None]:
    """Turn an error of the Hub's client into one that gives the fix."""
    try:
        yield
    except Exception as error:
        if not (is_hub_error(error) or type(error) is RuntimeError):  # Xet raises RuntimeError
            raise
        if "GatedRepoError" in (type(error).__name__, type(error.__cause__).__name__):
            raise DroidCallError(
                f"{repo} is gated. Ask for access at https://huggingface.co/datasets/{repo}, then "
                "log in with `hf auth login`."
            ) from error
        if type(error).__name__ == "RevisionNotFoundError" and revision:
            raise DroidCallError(f"{repo} has no revision {revision}. Check the tag.") from error
        raise DroidCallError(
            f"Could not get {repo} from the Hugging Face Hub: {first_line(error)}\n"
            "Check the name and the connection, and log in (`hf auth login`) if it is private. "
            "Or use a local file: give its path as the source, as in `droidcall build "
            'dataset.jsonl --out out` or load("rectified", source="dataset.jsonl").'
        ) from error


def download(repo: str, name: str, revision: str | None) -> Path:
    """Download a file of a data set, or find it in the cache."""
    from huggingface_hub import hf_hub_download

    with _downloading(repo, revision):
        return Path(hf_hub_download(repo, name, repo_type="dataset", revision=revision))


def repo_listing(repo: str, revision: str | None) -> tuple[str, list[str]]:
    """The commit that a revision names, and its files. Offline, the last answer is used."""
    from huggingface_hub import HfApi, cached_assets_path

    # Offline, the cached files alone would not show that one is missing.
    folder = cached_assets_path("droidcall", repo, revision or "main")
    remembered = folder / "listing.json"
    with _downloading(repo, revision):
        try:
            api = HfApi()
            commit = str(api.dataset_info(repo, revision=revision).sha)
            names = sorted(api.list_repo_files(repo, repo_type="dataset", revision=commit))
        except Exception as error:
            was_answered = getattr(error, "response", None) is not None
            if was_answered or not is_hub_error(error) or not remembered.exists():
                raise
            warn(f"the Hub can't be reached, so {repo} is read as it was last cached.")
            commit, names = loads(remembered.read_bytes())
    write_json(remembered, [commit, names])
    return commit, names
