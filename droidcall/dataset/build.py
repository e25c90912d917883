"""`droidcall build`: sources in, a folder that `load_dataset` opens out."""

import json
import re
import shlex
from dataclasses import asdict, dataclass, replace
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import BinaryIO

from droidcall.builders.configs import CONFIGS, DEFAULT, config_named
from droidcall.builders.options import RowSettings
from droidcall.core.errors import DroidCallError
from droidcall.core.files import (
    json_line,
    name_of,
    refuse_foreign_files,
    replacing_folder,
    sha256_of,
    write_json,
)
from droidcall.core.jsontext import Object
from droidcall.core.options import as_list, command
from droidcall.core.reports import Report, say, warn
from droidcall.dataset.batch import Job
from droidcall.dataset.card import read_own_card, write_card
from droidcall.dataset.columns import require_present, with_pattern
from droidcall.dataset.convert import convert, require_columns, require_rows, warn_of_missing_twins
from droidcall.dataset.manifest import (
    CARD,
    MANIFEST,
    REJECTED,
    ShardWriter,
    new_manifest,
    read_manifest,
    side_file_keys,
)
from droidcall.dataset.options import BuildOptions
from droidcall.dataset.plan import Input, SourcePlan, open_inputs
from droidcall.dataset.rows import highest_rank
from droidcall.dataset.showcase import example_config, example_of, percentiles
from droidcall.dataset.tally import Reject, Rejects, Tally, describe_counts, describe_source
from droidcall.reading.catalog import catalog_for
from droidcall.reading.catalogs.entries import catalog_path
from droidcall.reading.corrections import Corrections, as_one
from droidcall.reading.files.records import SPLITS, split_named
from droidcall.reading.source import Origin, Source, checked_licenses, one_or_list

_PLAN_COMMAND = "droidcall build --plan release.toml --out out"
# The options that the card's command repeats, besides those of `RowSettings`.
_IN_THE_COMMAND = (
    "configs splits columns catalog from_config map intents license corrections card max_rows join"
).split()


@command(BuildOptions)
def build(options: BuildOptions) -> Report:
    """Convert sources into a folder that `load_dataset` opens, and return its manifest.

    Example:
        >>> build("sample", "out", configs="rectified")["configs"]["rectified"]["output_rows"]
        {'train': 64, 'test': 16}
    """
    options, inputs, plan = open_inputs(options)
    configs, splits = options.configs or tuple(CONFIGS), options.splits or SPLITS
    options = replace(options, configs=configs, splits=splits)
    out, settings = Path(str(options.out)), RowSettings.of(options)
    card = read_own_card(Path(options.card)) if options.card else {}
    checked_licenses(options.license, card.get("license_name"), "--license")
    sources = [source for source, _ in inputs]
    require_present(as_list(options.columns), sources)

    manifest = _start_manifest(sources, options, settings, plan)
    with replacing_folder(out, _check_replaceable) as folder:
        manifest["card"] = card if options.card else _earlier_card(out, sources)
        with (folder / REJECTED).open("wb") as rejected:
            writer = _ConfigWriter(options, settings, folder, rejected, manifest)
            groups = [inputs] if options.join else [[single] for single in inputs]
            tallies = [writer.add(group) for group in groups]
        for corrections in _corrections_of(sources):
            corrections.require_used([match for tally in tallies for match in tally.corrected])
        _finish(folder, manifest)
    return _report(manifest, out)


def _corrections_of(sources: list[Source]) -> list[Corrections]:
    """The sources' files of corrections. One that several share comes once."""
    files = [source.corrections for source in sources if source.corrections]
    return list({corrections.sha256: corrections for corrections in files}.values())


def _start_manifest(
    sources: list[Source], options: BuildOptions, settings: RowSettings, plan: str | None
) -> Object:
    """The manifest before any row is converted."""
    manifest = new_manifest() | {
        "command": _PLAN_COMMAND if plan else _command_line(sources, options, settings),
        "seed": settings.seed,
        "options": settings.to_json(),
        "columns": as_list(options.columns),
        "sources": [],
        "configs": {},
        "files": {},
    }
    if plan:
        manifest["plan"] = plan
    if corrections := _corrections_of(sources):
        manifest["corrections"] = as_one(corrections)
    if options.tokenizer:
        manifest["tokenizer"] = _tokenizer_name(options.tokenizer)
    return manifest


def _command_line(sources: list[Source], options: BuildOptions, settings: RowSettings) -> str:
    """The command that gives the same rows. Local files are named without their folders."""
    words = ["droidcall", "build", *(source.name for source in sources), "--out", "out"]
    defaults = {"configs": list(CONFIGS), "splits": list(SPLITS)}
    values = {name: getattr(options, name) for name in _IN_THE_COMMAND if getattr(options, name)}
    for name in values.keys() & {"catalog", "intents", "corrections", "card"}:
        values[name] = name_of(values[name])
    if options.tokenizer:
        values["tokenizer"] = _tokenizer_name(options.tokenizer)
    changed = [name for name in values if as_list(values[name]) != defaults.get(name)]
    return shlex.join(words + replace(options, **values).as_words(changed) + settings.flags())


def _tokenizer_name(tokenizer: str | Path) -> str:
    """A Hub id whole, and of a local path only its last part."""
    return name_of(tokenizer) if Path(tokenizer).exists() else str(tokenizer)


def _check_replaceable(folder: Path) -> None:
    """Raise an error if replacing the folder would lose something that no build wrote."""
    if not (folder / MANIFEST).exists():
        refuse_foreign_files(folder, set())
        return
    files = read_manifest(folder)["files"]
    refuse_foreign_files(folder, {*files, MANIFEST, REJECTED})
    if (folder / CARD).exists() and sha256_of(folder / CARD) != files.get(CARD):
        raise DroidCallError(f"{folder / CARD} was edited. Move it away, so the edit isn't lost.")


def _earlier_card(out: Path, sources: list[Source]) -> Object:
    """What the last build in `out` got from --card, if that build was of the same sources."""
    earlier = read_manifest(out) if (out / MANIFEST).exists() else {}
    if not earlier.get("card"):
        return {}
    earlier_names = [source["name"].partition("@")[0] for source in earlier["sources"]]
    if earlier_names != [source.name.partition("@")[0] for source in sources]:
        warn(f"the sources have changed, so {out}'s own card is not kept. Pass --card again.")
        return {}
    say(f"note: {out} keeps the title and notes of its card. --card replaces them.")
    return dict(earlier["card"])


@dataclass
class _ConfigWriter:
    """Writes shards and rejects into the new folder, and enters them in its manifest."""

    options: BuildOptions
    settings: RowSettings
    folder: Path
    rejected: BinaryIO
    manifest: Object

    def add(self, inputs: list[Input]) -> Tally:
        """Write one set of configs from the rows of all `inputs`, and return their counts."""
        manifest, first_source = self.manifest, inputs[0].source
        # Only the first set has the plain names. Another is named as in "droidcall-rectified".
        prefix = f"{self._unused_key(first_source)}-" if manifest["sources"] else ""
        configs = tuple(as_list(self.options.configs))
        writers = {
            (config, split): ShardWriter(self.folder, prefix + config, split)
            for config in configs
            for split in SPLITS
        }
        asked_for = tuple(as_list(self.options.columns))
        columns = with_pattern(asked_for, (source for source, _ in inputs))
        if columns != asked_for:
            manifest["columns"] = list(columns)
        total, tallies = Tally(), {}
        for source, source_options in inputs:
            job, tally = self._job(source, source_options, columns), Tally()
            entry = self._source_entry(source, source_options)
            rejects = Rejects(partial(self._save_reject, source.name, prefix))
            for batch in convert(
                source, job, tally, self.options.jobs, self.options.engine, rejects
            ):
                for (config, split), output in batch.outputs.items():
                    writers[config, split].add(output)
                    is_example = config == example_config(configs) and split == "train"
                    if is_example and "example" not in manifest:
                        manifest["example"] = example_of(config, output.rows)
            require_rows(source, job, tally, rejects.first)
            manifest["sources"].append(entry | _source_counts(source, tally))
            tallies[entry["key"]] = tally
            total.add(tally)
        require_columns(first_source, asked_for, total)  # it is enough if one source has each
        warn_of_missing_twins(job, total)

        for config in configs:
            manifest["configs"][prefix + config] = _config_entry(config, total, tallies)
        for (config, split), writer in writers.items():
            writer.close()
            manifest["files"] |= writer.hashes
            if writer.shards:
                manifest["configs"][prefix + config]["splits"][split] = writer.shards
        return total

    def _job(
        self, source: Source, source_options: SourcePlan | BuildOptions, columns: tuple[str, ...]
    ) -> Job:
        options = self.options
        job = Job(
            tuple(as_list(options.configs)),
            self.settings,
            catalog_for(source, source_options.catalog),
            splits=tuple(map(split_named, as_list(options.splits))),
            on_error="raise" if options.strict else "skip",
            as_arrow=True,
            columns=columns,
            counts_lengths=True,
            tokenizer=str(options.tokenizer) if options.tokenizer else None,
        )
        if not source_options.max_rows:
            return job
        cap = highest_rank(source, job.catalog, source_options.max_rows, self.settings.seed)
        return replace(job, highest_rank=cap)

    def _save_reject(self, source_name: str, prefix: str, reject: Reject) -> None:
        configs = [prefix + name for name in reject.configs]
        self.rejected.write(json_line({"source": source_name, **vars(reject), "configs": configs}))

    def _source_entry(self, source: Source, source_options: SourcePlan | BuildOptions) -> Object:
        """A source's name, origin and hashes. The user's licence applies where it states none."""
        entry = {"key": self._unused_key(source), "name": source.name, **asdict(source.origin)}
        card = self.manifest["card"]
        chosen = source_options.license or self.options.license or card.get("license")
        chosen = checked_licenses(chosen, card.get("license_name"), "--license")
        stated = source.origin.licenses or ["unknown"]
        is_in_plan = isinstance(source_options, SourcePlan) and source_options.license
        if chosen and "unknown" in stated:
            known = [id for id in stated if id != "unknown"]
            entry["license"] = one_or_list(known + Origin(license=chosen).licenses)
            for key in ("license_name", "license_link"):
                entry[key] = entry[key] or card.get(key)
        elif is_in_plan and chosen not in stated:
            warn(f"{source.name} states the licence {', '.join(stated)}, which it keeps.")
        entry["files"] = [{"name": part.name, "sha256": part.sha256()} for part in source.parts]
        if catalog := source_options.catalog or source.catalog:
            entry["catalog"] = {
                "name": name_of(catalog),
                "sha256": sha256_of(catalog_path(catalog)),
            }
        return entry

    def _unused_key(self, source: Source) -> str:
        """A short name that no earlier source has: "you/my rows.jsonl@v1" gives "my-rows"."""
        stem = source.name.partition("@")[0].rpartition("/")[2].partition(".")[0]
        key = base = re.sub(r"[^A-Za-z0-9_]+", "-", stem).strip("-") or "source"
        used = {entry["key"].lower() for entry in self.manifest["sources"]}
        number = 1
        while key.lower() in used:
            number += 1
            key = f"{base}{number}"
        return key


def _source_counts(source: Source, tally: Tally) -> Object:
    """The rest of a source's entry in the manifest, which is known once it has been read."""
    profile: Object = {split: {} for split in SPLITS}
    # Sorting by one text at a time is far quicker than by tuples, where tools all differ.
    for split, table, line in sorted(sorted(tally.profile, key=itemgetter(2)), key=itemgetter(1)):
        profile[split].setdefault(table, {})[line] = tally.profile[split, table, line]
    profile = {split: tables for split, tables in profile.items() if tables}
    differences = tally.differences(source.expected)
    return {**tally.account(), "differences": differences, "profile": profile}


def _config_entry(config: str, total: Tally, tallies: dict[str, Tally]) -> Object:
    """A config's entry in the manifest, still without shards. `tallies` are by source."""
    entry = {"config": config, "source": "+".join(tallies), **total.counts(config)}
    if len(tallies) > 1:
        entry["by_source"] = {key: tally.counts(config) for key, tally in tallies.items()}
    lengths = {length: rows for (name, length), rows in total.lengths.items() if name == config}
    return entry | {"lengths": percentiles(lengths), "splits": {}}


def _finish(folder: Path, manifest: Object) -> None:
    """Write the side files, the card and the manifest."""
    with_rows = [name for name, entry in manifest["configs"].items() if entry["splits"]]
    manifest["default_config"] = DEFAULT if DEFAULT in with_rows else with_rows[0]
    for file_name, index in _side_files(manifest).items():
        write_json(folder / file_name, index)
        manifest["files"][file_name] = sha256_of(folder / file_name)
    (folder / CARD).write_bytes(write_card(manifest).encode())
    manifest["files"][CARD] = sha256_of(folder / CARD)
    manifest["files"] = dict(sorted(manifest["files"].items()))
    write_json(folder / MANIFEST, manifest)


def _side_files(manifest: Object) -> dict[str, Object]:
    """Each index that another tool needs, by file name, since several configs may share one."""
    indexes: dict[str, Object] = {}
    for name, entry in manifest["configs"].items():
        if side_file := config_named(entry["config"]).side_file:
            for split, shards in entry["splits"].items():
                for key, shard in zip(side_file_keys(name, split, shards), shards, strict=True):
                    indexes.setdefault(side_file.name, {})[key] = side_file.entry(shard["path"])
    return indexes


def _report(manifest: Object, out: Path) -> Report:
    for source in manifest["sources"]:
        if not source["license"]:
            fix = "Give one with --license, or as `license` in a plan or a --card file."
            warn(f"{source['name']} states no licence, so the card has none. {fix}")
    lines = [describe_counts(name, counts) for name, counts in manifest["configs"].items()]
    for source in manifest["sources"]:
        lines += describe_source(source["name"], source)
    if any(counts["rows_set_aside"] for counts in manifest["configs"].values()):
        lines.append(f"The rows set aside are in {out / REJECTED}.")
    arguments = f"{json.dumps(str(out))}, {json.dumps(manifest['default_config'])}"
    return Report(manifest, [*lines, f"Open it with load_dataset({arguments})."])
