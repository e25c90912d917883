"""`droidcall build`: sources in, a folder that `load_dataset` opens out."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

from droidcall.builders.config import SideFile
from droidcall.builders.configs import CONFIGS, DEFAULT
from droidcall.builders.options import Options
from droidcall.pipeline.batch import Job
from droidcall.pipeline.convert import convert, require_rows
from droidcall.pipeline.rejects import Reject, Rejects
from droidcall.pipeline.tally import Tally
from droidcall.publishing.card import write_card
from droidcall.publishing.manifest import CARD, MANIFEST, REJECTED, new_manifest, read_manifest
from droidcall.publishing.shards import ShardWriter
from droidcall.sources.catalog import catalog_for, catalog_path
from droidcall.sources.opening import open_sources
from droidcall.sources.source import Source
from droidcall.sources.splits import SPLITS, split_named
from droidcall.support.errors import DroidCallError
from droidcall.support.files import json_line, name_of, sha256_of, write_json
from droidcall.support.jsontext import Object
from droidcall.support.staging import refuse_foreign_files, replacing_folder


@dataclass(frozen=True)
class Settings:
    """The keywords of `build`. `droidcall.build` documents them."""

    configs: Sequence[str] = tuple(CONFIGS)
    splits: Sequence[str] = SPLITS
    options: Options = field(default_factory=Options)
    catalog: str | Path | None = None
    from_config: str | None = None
    license: str | None = None  # for sources that state none
    strict: bool = False
    jobs: int = 1
    engine: str = "local"
    columns: Sequence[str] = ()


def build(sources: Any, out: str | Path, **settings: Any) -> Object:
    """Build `sources` into the folder `out`, and return its manifest. See `Settings`."""
    for key in ("configs", "splits", "columns"):
        if isinstance(settings.get(key), str):
            settings[key] = [settings[key]]
    chosen = Settings(**settings)
    opened = open_sources(sources, chosen.from_config)
    for path in (path for source in opened for path in source.paths):
        if path.resolve().is_relative_to(Path(out).resolve()):
            raise DroidCallError(f"{out} holds the source {path.name}. Choose another --out.")
    manifest = new_manifest() | {
        "command": _command(opened, chosen),
        "seed": chosen.options.seed,
        "options": chosen.options.to_json(),
        "columns": list(chosen.columns),
        "sources": [],
        "configs": {},
        "files": {},
    }
    with replacing_folder(Path(out), _check_ours) as folder:
        with (folder / REJECTED).open("wb") as rejected:
            for source in opened:
                _add_source(source, chosen, folder, rejected, manifest)
        _finish(folder, manifest)
    return manifest


def _check_ours(folder: Path) -> None:
    if not (folder / MANIFEST).exists():
        refuse_foreign_files(folder, set())
        return
    files = read_manifest(folder)["files"]
    refuse_foreign_files(folder, {*files, MANIFEST, REJECTED})
    if (folder / CARD).exists() and sha256_of(folder / CARD) != files.get(CARD):
        raise DroidCallError(f"{folder / CARD} was edited. Move it away, so the edit isn't lost.")


def _add_source(
    source: Source, settings: Settings, folder: Path, rejected: BinaryIO, manifest: Object
) -> None:
    key = _key(source, {each["key"] for each in manifest["sources"]})
    prefix = f"{key}-" if manifest["sources"] else ""
    job = Job(
        tuple(dict.fromkeys(settings.configs)),
        settings.options,
        catalog_for(source, settings.catalog),
        tuple(map(split_named, settings.splits)),
        "raise" if settings.strict else "skip",
        as_arrow=True,
        columns=tuple(dict.fromkeys(settings.columns)),
    )
    files = [{"name": part.name, "sha256": part.sha256()} for part in source.parts]
    writers = {(c, s): ShardWriter(folder, prefix + c, s) for c in job.configs for s in SPLITS}

    def save(reject: Reject) -> None:
        configs = [prefix + name for name in reject.configs]
        rejected.write(json_line({"source": source.name, **vars(reject), "configs": configs}))

    tally, rejects = Tally(), Rejects(save)
    for batch in convert(source, job, tally, settings.jobs, settings.engine, rejects):
        for target, output in batch.outputs.items():
            writers[target].add(output)
    require_rows(source, job, tally, rejects.first)

    for writer in writers.values():
        writer.close()
        manifest["files"] |= writer.hashes
    for config in job.configs:
        shards = {s: writers[config, s].shards for s in SPLITS if writers[config, s].shards}
        about = {"config": config, "source": key, **tally.counts(config), "splits": shards}
        manifest["configs"][prefix + config] = about
    about = {"key": key, "name": source.name, **asdict(source.origin), "files": files}
    about["license"] = source.origin.license or settings.license
    if catalog := settings.catalog or source.catalog:
        about["catalog"] = {"name": name_of(catalog), "sha256": sha256_of(catalog_path(catalog))}
    manifest["sources"].append(about | _account(source, tally))


def _account(source: Source, tally: Tally) -> Object:
    profile: Object = {}
    for split, table, name in sorted(tally.profile, key=lambda k: (SPLITS.index(k[0]), k)):
        tables = profile.setdefault(split, {})
        tables.setdefault(table, {})[name] = tally.profile[split, table, name]
    return {
        **tally.account(),
        "differences": tally.differences(source.expected),
        "profile": profile,
    }


def _key(source: Source, taken: set[str]) -> str:
    """What a source's configs are named after."""
    stem = source.name.partition("@")[0].rpartition("/")[2].partition(".")[0]
    key = base = re.sub(r"[^A-Za-z0-9_]+", "-", stem).strip("-") or "source"
    number = 1
    while key.lower() in map(str.lower, taken):
        number += 1
        key = f"{base}{number}"
    return key


def _finish(folder: Path, manifest: Object) -> None:
    filled = [name for name, about in manifest["configs"].items() if about["splits"]]
    manifest["default_config"] = DEFAULT if DEFAULT in filled else filled[0]
    side_files: dict[SideFile, Object] = {}
    for name, about in manifest["configs"].items():
        if side_file := CONFIGS[about["config"]].side_file:
            for split, shards in about["splits"].items():
                for index, shard in enumerate(shards):
                    key = f"{name}_{split}{f'_{index}' if index else ''}"
                    side_files.setdefault(side_file, {})[key] = side_file.entry(shard["path"])
    for side_file, entries in side_files.items():
        write_json(folder / side_file.name, entries)
        manifest["files"][side_file.name] = sha256_of(folder / side_file.name)
    (folder / CARD).write_bytes(write_card(manifest).encode())
    manifest["files"][CARD] = sha256_of(folder / CARD)
    manifest["files"] = dict(sorted(manifest["files"].items()))
    write_json(folder / MANIFEST, manifest)


def _command(sources: list[Source], settings: Settings) -> str:
    """The command that gives the same rows. Local files stand under their bare names."""
    words = ["droidcall", "build", *(source.name for source in sources), "--out", "out"]
    for flag, given, usual in [
        ("--config", settings.configs, CONFIGS),
        ("--split", settings.splits, SPLITS),
        ("--column", settings.columns, ()),
    ]:
        if list(given) != list(usual):
            words += [word for name in given for word in (flag, name)]
    catalog = settings.catalog and name_of(settings.catalog)
    named = {
        "--catalog": catalog,
        "--from-config": settings.from_config,
        "--license": settings.license,
    }
    words += [word for flag, value in named.items() if value for word in (flag, value)]
    return shlex.join(words + settings.options.flags())
