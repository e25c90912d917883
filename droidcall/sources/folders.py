"""The data files of a folder: those that its card names, else all of them."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import Any

from droidcall.sources.splits import SPLITS, split_in, split_of_file
from droidcall.support.errors import DroidCallError, RowError
from droidcall.support.files import read_text
from droidcall.support.jsontext import Object, loads
from droidcall.support.progress import warn

CATALOG_FILES = ("annotated_api.jsonl", "api.jsonl")
_DATA_FILE = re.compile(r"\.(parquet|(json|jsonl|ndjson)(\.gz|\.zst)?)$", re.IGNORECASE)
_UNREAD_DATA = re.compile(r"\.(csv|tsv|txt|bak|xlsx|arrow|zip|gz|zst|bz2|xz)$", re.IGNORECASE)
_NOT_ROWS = {"manifest.json", "rejected.jsonl", "dataset_info.json", "dataset_infos.json"}
_NOT_ROWS |= {"state.json", "dataset_dict.json", *CATALOG_FILES}
_FRONT_MATTER = re.compile(r"\s*---\n(.*?)\n---", re.DOTALL)


def is_data_file(name: str) -> bool:
    """Whether a file's extension is one that holds rows."""
    return bool(_DATA_FILE.search(name))


def list_files(folder: Path) -> list[str]:
    """The relative paths of all files under a folder, sorted."""
    return sorted(p.relative_to(folder).as_posix() for p in folder.rglob("*") if not p.is_dir())


def read_card(folder: Path) -> Object:
    """The metadata at the top of a folder's README.md."""
    path = folder / "README.md"
    front = _FRONT_MATTER.match(read_text(path)) if path.is_file() else None
    if not front:
        return {}
    import yaml

    try:
        metadata = yaml.safe_load(front[1])
    except yaml.YAMLError as error:
        raise DroidCallError(f"{path} starts with invalid YAML: {error}") from None
    return metadata if isinstance(metadata, dict) else {}


def built_credit(folder: Path) -> str | None:
    """Whom a folder that we built credits, so that a build from it does too."""
    try:
        credits = [
            each["credit"] for each in loads((folder / "manifest.json").read_bytes())["sources"]
        ]
        return "; ".join(filter(None, credits)) or None
    except (OSError, RowError, KeyError, TypeError):
        return None


def choose_files(
    source: str, names: Sequence[str], card: Object, config: str | None
) -> list[tuple[str, str]]:
    """The files to read among `names`, each with the split of its rows."""
    visible = [
        name
        for name in names
        if not any(part.startswith((".", "__MACOSX")) for part in PurePosixPath(name).parts)
    ]
    if card.get("configs"):
        try:
            return _files_of_config(source, visible, _choose_config(source, card, config))
        except (KeyError, TypeError, AttributeError):
            raise DroidCallError(
                f"The card of {source} has malformed `configs`. Each needs a config_name, and "
                "data_files with a split and a path."
            ) from None
    if config:
        raise DroidCallError(f"{source} has no configs. Leave out --from-config.")
    return _all_data(source, visible)


def _all_data(source: str, names: Sequence[str]) -> list[tuple[str, str]]:
    chosen = []
    for name in names:
        base = PurePosixPath(name).name
        if is_data_file(name) and base not in _NOT_ROWS and not base.endswith(".rejected.jsonl"):
            chosen.append((name, split_of_file(name)))
        elif _UNREAD_DATA.search(name):
            warn(f"{source}: {name} is not read. Save it as JSONL, JSON or Parquet.")
    if not chosen:
        raise DroidCallError(f"{source} holds no .jsonl, .json or .parquet file of rows.")
    return chosen


def _choose_config(source: str, card: Object, wanted: str | None) -> Any:
    configs = {str(each["config_name"]): each for each in card["configs"]}
    defaults = [name for name, each in configs.items() if each.get("default") or name == "default"]
    if wanted is None and len(configs) == 1:
        defaults = list(configs)
    name = wanted or next((each for each in ["cleaned", *defaults] if each in configs), None)
    if name not in configs:
        raise DroidCallError(
            f"{source} has the configs {', '.join(configs)}. Name one with --from-config."
        )
    return configs[name]


def _files_of_config(source: str, names: Sequence[str], config: Any) -> list[tuple[str, str]]:
    prefix = f"{config['data_dir'].rstrip('/')}/" if config.get("data_dir") else ""
    entries = config.get("data_files")
    if entries is None:
        return _all_data(source, [name for name in names if name.startswith(prefix)])
    if isinstance(entries, dict):
        entries = [{"split": split, "path": path} for split, path in entries.items()]
    chosen: dict[str, str] = {}
    for entry in [entries] if isinstance(entries, str) else entries:
        split = None if isinstance(entry, str) else split_in(entry["split"])
        if split is None and not isinstance(entry, str):
            raise DroidCallError(
                f"{source} has the split {entry['split']!r}, which is none of {', '.join(SPLITS)}. "
                "Give its files as the source instead."
            )
        patterns = entry if isinstance(entry, str) else entry["path"]
        for pattern in [patterns] if isinstance(patterns, str) else patterns:
            found = [name for name in names if _matches(name, prefix + pattern)]
            if not found:
                raise DroidCallError(f"{source} lacks {pattern}, which its card names. Restore it.")
            for name in found:
                if chosen.get(name, "train") == "train":  # held out stays held out
                    chosen[name] = split or split_of_file(name)
    return list(chosen.items())


def _matches(name: str, pattern: str) -> bool:
    pattern = pattern.removeprefix("./")
    if "**" in pattern:
        return fnmatchcase(name, pattern.replace("**/", "*"))
    return name.count("/") == pattern.count("/") and fnmatchcase(name, pattern)
