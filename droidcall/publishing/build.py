"""`droidcall build`: sources in, a folder that `load_dataset` opens out."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from droidcall.builders.config import SideFile
from droidcall.builders.configs import CONFIGS, DEFAULT
from droidcall.builders.options import Options
from droidcall.catalogs.entries import catalog_path
from droidcall.files.splits import SPLITS, split_named
from droidcall.pipeline.batch import Job
from droidcall.pipeline.cap import highest_rank
from droidcall.pipeline.convert import convert, require_rows
from droidcall.pipeline.rejects import Reject, Rejects
from droidcall.pipeline.tally import Tally
from droidcall.publishing.card import write_card
from droidcall.publishing.manifest import CARD, MANIFEST, REJECTED, new_manifest, read_manifest
from droidcall.publishing.own_card import read_own_card
from droidcall.publishing.shards import ShardWriter
from droidcall.sources.catalog import catalog_for
from droidcall.sources.corrections import read_corrections
from droidcall.sources.locations import open_sources
from droidcall.sources.origins import Origin, checked_licenses, one_or_list
from droidcall.sources.source import Source
from droidcall.support.errors import DroidCallError
from droidcall.support.files import json_line, name_of, sha256_of, write_json
from droidcall.support.folders import refuse_foreign_files, replacing_folder
from droidcall.support.jsontext import Object
from droidcall.support.progress import say, warn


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
    corrections: str | Path | None = None
    join: bool = False
    max_rows: int | None = None
    card: str | Path | None = None


def build(sources: Any, out: str | Path, **settings: Any) -> Object:
    """Build `sources` into the folder `out`, and return its manifest. See `Settings`."""
    for key in ("configs", "splits", "columns"):
        if isinstance(settings.get(key), str):
            settings[key] = [settings[key]]
    chosen = Settings(**settings)
    if chosen.max_rows is not None and chosen.max_rows < 1:
        raise DroidCallError(f"max_rows is {chosen.max_rows}. Give 1 or more.")
    card = read_own_card(Path(chosen.card)) if chosen.card else {}
    checked_licenses(chosen.license, card.get("license_name"), "--license")
    corrections = read_corrections(chosen.corrections) if chosen.corrections else None
    opened = [
        replace(s, corrections=corrections or s.corrections)
        for s in open_sources(sources, chosen.from_config)
    ]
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
    manifest |= {"corrections": corrections.to_json()} if corrections else {}
    with replacing_folder(Path(out), _check_ours) as folder:
        manifest["card"] = card if chosen.card else _earlier_card(Path(out), opened)
        with (folder / REJECTED).open("wb") as rejected:
            groups = [opened] if chosen.join else [[source] for source in opened]
            tallies = [_add_configs(group, chosen, folder, rejected, manifest) for group in groups]
        if corrections:
            corrections.require_used({place for tally in tallies for place in tally.corrected})
        _finish(folder, manifest)
    return manifest


def _earlier_card(out: Path, sources: list[Source]) -> Object:
    """A rebuild from the same sources keeps what the maintainer wrote."""
    earlier = read_manifest(out) if (out / MANIFEST).exists() else {}
    if not earlier.get("card"):
        return {}
    names = [each["name"].partition("@")[0] for each in earlier["sources"]]
    if names != [source.name.partition("@")[0] for source in sources]:
        warn(f"the sources have changed, so {out}'s own card is not kept. Pass --card again.")
        return {}
    say(f"note: {out} keeps the title and notes of its card. --card replaces them.")
    return dict(earlier["card"])


def _check_ours(folder: Path) -> None:
    if not (folder / MANIFEST).exists():
        refuse_foreign_files(folder, set())
        return
    files = read_manifest(folder)["files"]
    refuse_foreign_files(folder, {*files, MANIFEST, REJECTED})
    if (folder / CARD).exists() and sha256_of(folder / CARD) != files.get(CARD):
        raise DroidCallError(f"{folder / CARD} was edited. Move it away, so the edit isn't lost.")


def _add_configs(
    sources: list[Source], settings: Settings, folder: Path, rejected: BinaryIO, manifest: Object
) -> Tally:
    """Write one set of configs from the rows of all `sources`."""
    prefix = f"{_key(sources[0], manifest)}-" if manifest["sources"] else ""
    configs = tuple(dict.fromkeys(settings.configs))
    writers = {(c, s): ShardWriter(folder, prefix + c, s) for c in configs for s in SPLITS}
    whole, tallies = Tally(), {}
    for source in sources:
        job, tally = _job(source, configs, settings), Tally()
        about = _about(source, settings, manifest)
        rejects = Rejects(partial(_save, rejected, source.name, prefix))
        for batch in convert(source, job, tally, settings.jobs, settings.engine, rejects):
            for target, output in batch.outputs.items():
                writers[target].add(output)
        require_rows(source, replace(job, columns=()), tally, rejects.first)
        manifest["sources"].append(about | _account(source, tally))
        tallies[about["key"]] = tally
        whole.add(tally)
    require_rows(sources[0], job, whole, None)  # a column may come from just one of them

    for writer in writers.values():
        writer.close()
        manifest["files"] |= writer.hashes
    for config in configs:
        shards = {s: writers[config, s].shards for s in SPLITS if writers[config, s].shards}
        about = {"config": config, "source": "+".join(tallies), **whole.counts(config)}
        if len(sources) > 1:
            about["by_source"] = {key: tally.counts(config) for key, tally in tallies.items()}
        manifest["configs"][prefix + config] = {**about, "splits": shards}
    return whole


def _job(source: Source, configs: tuple[str, ...], settings: Settings) -> Job:
    job = Job(
        configs,
        settings.options,
        catalog_for(source, settings.catalog),
        tuple(map(split_named, settings.splits)),
        "raise" if settings.strict else "skip",
        as_arrow=True,
        columns=tuple(dict.fromkeys(settings.columns)),
    )
    if not settings.max_rows:
        return job
    return replace(
        job, highest_rank=highest_rank(source, job.catalog, settings.max_rows, job.options.seed)
    )


def _save(file: BinaryIO, source: str, prefix: str, reject: Reject) -> None:
    configs = [prefix + name for name in reject.configs]
    file.write(json_line({"source": source, **vars(reject), "configs": configs}))


def _about(source: Source, settings: Settings, manifest: Object) -> Object:
    """A source's name, origin and hashes. The user's licence is for what states none."""
    about = {"key": _key(source, manifest), "name": source.name, **asdict(source.origin)}
    card = manifest["card"]
    own = checked_licenses(
        settings.license or card.get("license"), card.get("license_name"), "--license"
    )
    stated = source.origin.licenses or ["unknown"]
    if own and "unknown" in stated:
        about["license"] = one_or_list(
            [id for id in stated if id != "unknown"] + Origin(license=own).licenses
        )
        about |= {key: about[key] or card.get(key) for key in ("license_name", "license_link")}
    about["files"] = [{"name": part.name, "sha256": part.sha256()} for part in source.parts]
    if catalog := settings.catalog or source.catalog:
        about["catalog"] = {"name": name_of(catalog), "sha256": sha256_of(catalog_path(catalog))}
    return about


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


def _key(source: Source, manifest: Object) -> str:
    """What a source's configs are named after."""
    stem = source.name.partition("@")[0].rpartition("/")[2].partition(".")[0]
    key = base = re.sub(r"[^A-Za-z0-9_]+", "-", stem).strip("-") or "source"
    number = 1
    while key.lower() in [each["key"].lower() for each in manifest["sources"]]:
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
        "--corrections": settings.corrections and name_of(settings.corrections),
        "--card": settings.card and name_of(settings.card),
        "--max-rows": settings.max_rows,
    }
    words += [word for flag, value in named.items() if value for word in (flag, str(value))]
    words += ["--join"] * settings.join
    return shlex.join(words + settings.options.flags())
