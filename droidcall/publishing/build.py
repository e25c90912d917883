"""`droidcall build`: sources in, a folder that `load_dataset` opens out."""

import re
import shlex
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

from droidcall.builders.config import SideFile
from droidcall.builders.configs import CONFIGS, DEFAULT, config_named
from droidcall.builders.settings import RowSettings
from droidcall.catalogs.entries import catalog_path
from droidcall.files.splits import SPLITS, split_named
from droidcall.pipeline.batch import Job
from droidcall.pipeline.cap import highest_rank
from droidcall.pipeline.convert import convert, require_rows
from droidcall.pipeline.rejects import Reject, Rejects
from droidcall.pipeline.tally import Tally
from droidcall.publishing.card import write_card
from droidcall.publishing.manifest import CARD, MANIFEST, REJECTED, new_manifest, read_manifest
from droidcall.publishing.options import BuildOptions
from droidcall.publishing.own_card import read_own_card
from droidcall.publishing.shards import ShardWriter
from droidcall.sources.catalog import catalog_for
from droidcall.sources.origins import Origin, checked_licenses, one_or_list
from droidcall.sources.source import Source
from droidcall.support.errors import DroidCallError
from droidcall.support.files import json_line, name_of, sha256_of, write_json
from droidcall.support.folders import refuse_foreign_files, replacing_folder
from droidcall.support.jsontext import Object
from droidcall.support.options import as_list
from droidcall.support.progress import say, warn

# The options that the card's command repeats, besides those of the rows.
_REPEATED = (
    "configs splits columns catalog from_config map intents license corrections card max_rows join"
)


def build_folder(options: BuildOptions, settings: RowSettings) -> Object:
    """Build the folder, and return its manifest."""
    out = Path(options.out)
    configs, splits = options.configs or tuple(CONFIGS), options.splits or SPLITS
    options = replace(options, configs=configs, splits=splits)
    card = read_own_card(Path(options.card)) if options.card else {}
    checked_licenses(options.license, card.get("license_name"), "--license")
    opened = options.open_all(options.sources)
    corrections = opened[0].corrections if options.corrections else None
    for path in (path for source in opened for path in source.paths):
        if path.resolve().is_relative_to(out.resolve()):
            raise DroidCallError(f"{out} holds the source {path.name}. Choose another --out.")
    manifest = new_manifest() | {
        "command": _command(opened, options, settings),
        "seed": settings.seed,
        "options": settings.to_json(),
        "columns": as_list(options.columns),
        "sources": [],
        "configs": {},
        "files": {},
    }
    manifest |= {"corrections": corrections.to_json()} if corrections else {}
    with replacing_folder(out, _check_ours) as folder:
        manifest["card"] = card if options.card else _earlier_card(out, opened)
        with (folder / REJECTED).open("wb") as rejected:
            groups = [opened] if options.join else [[source] for source in opened]
            tallies = [
                _add_configs(group, options, settings, folder, rejected, manifest)
                for group in groups
            ]
        if corrections:
            corrections.require_used([match for tally in tallies for match in tally.corrected])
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
    sources: list[Source],
    options: BuildOptions,
    settings: RowSettings,
    folder: Path,
    rejected: BinaryIO,
    manifest: Object,
) -> Tally:
    """Write one set of configs from the rows of all `sources`."""
    prefix = f"{_key(sources[0], manifest)}-" if manifest["sources"] else ""
    configs = tuple(as_list(options.configs))
    writers = {(c, s): ShardWriter(folder, prefix + c, s) for c in configs for s in SPLITS}
    whole, tallies = Tally(), {}
    for source in sources:
        job, tally = _job(source, options, settings), Tally()
        about = _about(source, options, manifest)
        rejects = Rejects(partial(_save, rejected, source.name, prefix))
        for batch in convert(source, job, tally, options.jobs, options.engine, rejects):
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


def _job(source: Source, options: BuildOptions, settings: RowSettings) -> Job:
    job = Job(
        tuple(as_list(options.configs)),
        settings,
        catalog_for(source, options.catalog),
        tuple(map(split_named, as_list(options.splits))),
        "raise" if options.strict else "skip",
        as_arrow=True,
        columns=tuple(as_list(options.columns)),
    )
    if not options.max_rows:
        return job
    highest = highest_rank(source, job.catalog, options.max_rows, job.options.seed)
    return replace(job, highest_rank=highest)


def _save(file: BinaryIO, source: str, prefix: str, reject: Reject) -> None:
    configs = [prefix + name for name in reject.configs]
    file.write(json_line({"source": source, **vars(reject), "configs": configs}))


def _about(source: Source, options: BuildOptions, manifest: Object) -> Object:
    """A source's name, origin and hashes. The user's licence is for what states none."""
    about = {"key": _key(source, manifest), "name": source.name, **asdict(source.origin)}
    card = manifest["card"]
    given = options.license or card.get("license")
    own = checked_licenses(given, card.get("license_name"), "--license")
    stated = source.origin.licenses or ["unknown"]
    if own and "unknown" in stated:
        known = [id for id in stated if id != "unknown"]
        about["license"] = one_or_list(known + Origin(license=own).licenses)
        about |= {key: about[key] or card.get(key) for key in ("license_name", "license_link")}
    about["files"] = [{"name": part.name, "sha256": part.sha256()} for part in source.parts]
    if catalog := options.catalog or source.catalog:
        about["catalog"] = {"name": name_of(catalog), "sha256": sha256_of(catalog_path(catalog))}
    return about


def _account(source: Source, tally: Tally) -> Object:
    profile: Object = {}
    for split, table, name in sorted(tally.profile, key=lambda k: (SPLITS.index(k[0]), k)):
        tables = profile.setdefault(split, {})
        tables.setdefault(table, {})[name] = tally.profile[split, table, name]
    differences = tally.differences(source.expected)
    return {**tally.account(), "differences": differences, "profile": profile}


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
        if side_file := config_named(about["config"]).side_file:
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


def _command(sources: list[Source], options: BuildOptions, settings: RowSettings) -> str:
    """The command that gives the same rows. Local files stand under their bare names."""
    words = ["droidcall", "build", *(source.name for source in sources), "--out", "out"]
    usual = {"configs": list(CONFIGS), "splits": list(SPLITS)}
    given = {name: value for name in _REPEATED.split() if (value := getattr(options, name))}
    for name in given.keys() & {"catalog", "intents", "corrections", "card"}:
        given[name] = name_of(given[name])
    changed = [name for name in given if as_list(given[name]) != usual.get(name)]
    return shlex.join(words + replace(options, **given).as_words(changed) + settings.flags())
