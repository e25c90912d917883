"""The data set's card: dataset_card.md, filled in from a manifest and the maintainer's own text."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path
from typing import Any

import msgspec
import yaml

from droidcall import builders
from droidcall.builders.options import TWINS
from droidcall.core.english.phone_phrases import PHONE_FUNCTIONS
from droidcall.core.errors import DroidCallError
from droidcall.core.files import read_text, read_toml
from droidcall.core.jsontext import Object
from droidcall.dataset import recipes, showcase
from droidcall.dataset.showcase import code_block, escaped, table
from droidcall.dataset.tally import describe_each
from droidcall.reading.corrections import SHIPPED_CORRECTIONS
from droidcall.reading.files.folders import FRONT_MATTER
from droidcall.reading.source import Origin, checked_licenses, merged

# The template stands beside builders/, both in a checkout and in an installed package.
_TEMPLATE = Path(builders.__file__).resolve().parent.parent / "dataset_card.md"
_MOST_TOOLS = 20
_MOST_CORRECTIONS = 10
# What a thought of ours holds, for each value of --reasoning.
_THOUGHTS = {
    "templates": "a sentence from a fixed pool of templates, filled in from the calls",
    "derived": (
        "a sentence from a fixed pool of templates, and what a model can't copy from the request: "
        "how a date or time is worked out, which result gives a value, and the order of several "
        "calls"
    ),
}
# Names of functions that only a phone has, such as "ACTION_SET_ALARM" or "turn_on_flashlight".
_ONLY_ON_A_PHONE = re.compile(r"^ACTION_|^INTENT_|flashlight|wifi_settings|^dial$")
_BLANK = re.compile(r"\{\{(\w+)\}\}")  # in the template: {{title}}


def write_card(manifest: Object) -> str:
    """The README.md of a built folder."""
    own, is_phone = manifest.get("card", {}), _is_phone_data(manifest)
    default_title = "Phone function calls" if is_phone else "Function calls"
    plan = manifest.get("plan")
    values = {
        "title": escaped(own.get("title") or default_title),
        "subject": "Requests to a phone" if is_phone else "Requests",
        "notes": "".join(f"{part}\n\n" for part in _own_parts(own)),
        "corrections": _corrections(manifest.get("corrections")),
        "version": manifest["version"],
        "default_config": manifest["default_config"],
        "configs": _configs(manifest),
        "size": showcase.size(manifest),
        "example": showcase.example(manifest),
        "columns": showcase.columns(manifest),
        "training": recipes.training(manifest),
        "lengths": showcase.lengths(manifest),
        "credits": _credits(manifest),
        "plan": f"Save this as `release.toml`.\n\n{code_block(plan, 'toml')}\n\n" if plan else "",
        "thoughts": _THOUGHTS[manifest["options"].get("reasoning", "derived")],
        "functions": _functions(manifest),
        "sources": "\n".join(_source_line(source, manifest) for source in manifest["sources"]),
        "command": manifest["command"].replace("\n", " "),
    }
    body = _BLANK.sub(lambda match: values[match[1]], _TEMPLATE.read_text(encoding="utf-8"))
    front = yaml.safe_dump(
        card_metadata(manifest), sort_keys=False, default_flow_style=None, width=200
    )
    return f"---\n{front}---\n\n{body}"


def _is_phone_data(manifest: Object) -> bool:
    """Whether each source mostly calls functions that a phone has, and one that only it has."""
    for source in manifest["sources"]:
        calls = _calls_by_function([source])
        phone_calls = sum(count for name, count in calls.items() if name in PHONE_FUNCTIONS)
        if phone_calls <= calls.total() / 2 or not any(map(_ONLY_ON_A_PHONE.search, calls)):
            return False
    return True


def _calls_by_function(sources: list[Object]) -> Counter[str]:
    calls: Counter[str] = Counter()
    for source in sources:
        for tables in source["profile"].values():
            calls.update(tables.get("calls", {}))
    return calls


def _rows_by_split(profile: Object) -> dict[str, int]:
    return {split: sum(tables["calls_per_row"].values()) for split, tables in profile.items()}


def _own_parts(own: Object) -> Iterator[str]:
    """The paragraphs from --card. Its notes are the maintainer's Markdown, and are not escaped."""
    if own.get("notes"):
        yield own["notes"].strip()
    if own.get("credit"):
        yield f"This version is by {escaped(own['credit'])}. Each source's own credit is below."
    if own.get("versions"):
        yield "## Versions\n\n" + table(["version", "changes"], own["versions"].items())


def _corrections(corrections: Object | None) -> str:
    if not corrections or not corrections["rows"]:
        return ""
    rows = [[row["row_id"], row["action"], row["reason"]] for row in corrections["rows"]]
    unlisted = len(rows) - _MOST_CORRECTIONS
    rest = f"\n\nmanifest.json has the other {unlisted:,}." if unlisted > 0 else ""
    labelled_by = "".join(
        f" Those of {name} are model-labelled."
        for name in corrections["name"].split(", ")
        if name in SHIPPED_CORRECTIONS
    )
    return (
        f"## Corrections\n\nThe corrections of {escaped(corrections['name'])}, {len(rows):,} in "
        f"all, apply to every config but `raw`.{labelled_by}\n\n"
        f"{table(['row', 'change', 'reason'], rows[:_MOST_CORRECTIONS])}{rest}\n\n"
    )


def _origin(stored: Object) -> Origin:
    return Origin(**{field.name: stored.get(field.name) for field in fields(Origin)})


def card_metadata(manifest: Object) -> Object:
    """The YAML at the top of the card, which the Hub and `load_dataset` read."""
    configs = []
    for name, entry in manifest["configs"].items():
        files = [
            {"split": split, "path": _paths(shards)} for split, shards in entry["splits"].items()
        ]
        default = {"default": True} if name == manifest["default_config"] else {}
        if files:
            configs.append({"config_name": name, **default, "data_files": files})
    own = manifest.get("card", {})
    origins = [_origin(source) for source in manifest["sources"]]
    licence = {}
    if all(origin.license for origin in origins):  # or it would seem to cover the others too
        whole = merged([*origins, _origin(own)] if own.get("license") else origins)
        licence = {key: getattr(whole, key) for key in ("license", "license_name", "license_link")}
    tags = ["function-calling", "tool-use"] + (["android"] if _is_phone_data(manifest) else [])
    metadata = {
        "pretty_name": own.get("title"),
        **licence,
        "language": own.get("language"),
        "task_categories": ["text-generation"],
        "tags": list(dict.fromkeys(tags + own.get("tags", []))),
        "size_categories": [showcase.size_category(manifest)],
        "configs": configs,
    }
    return {key: value for key, value in metadata.items() if value}


def _paths(shards: list[Object]) -> str | list[str]:
    """A lone path stands without a list, so that its split takes one line of YAML."""
    paths: list[str] = [shard["path"] for shard in shards]
    return paths[0] if len(paths) == 1 else paths


def _configs(manifest: Object) -> str:
    rows = [
        [
            name,
            *(entry[key] for key in ("rows_read", "rows_written", "rows_set_aside")),
            *(entry.get(kind, 0) for kind in TWINS),
            describe_each(entry["output_rows"]) or "none",
        ]
        for name, entry in showcase.listed_configs(manifest).items()
    ]
    return table(["config", "read", "written", "set aside", *TWINS, "rows by split"], rows)


def _credits(manifest: Object) -> str:
    rows = [
        [
            source["name"],
            describe_each(_rows_by_split(source["profile"])),
            source["credit"] or "not stated",
            _licence(source) or "not stated",
        ]
        for source in manifest["sources"]
    ]
    return table(["source", "valid rows", "credit", "licence"], rows)


def _licence(source: Object) -> str:
    origin = _origin(source)
    return ", ".join(filter(None, [*origin.licenses, origin.license_name, origin.license_link]))


def _functions(manifest: Object) -> str:
    """The functions that the sources call most, in one sentence."""
    calls = _calls_by_function(manifest["sources"])
    if not calls:
        return "No row calls a function."
    names = sorted(calls, key=lambda name: (-calls[name], name))
    commonest = escaped(describe_each({name: calls[name] for name in names[:_MOST_TOOLS]}))
    rarer = len(names) - _MOST_TOOLS
    rest = f" manifest.json has the other {rarer:,}." if rarer > 0 else ""
    return f"Calls of each function in the sources: {commonest}.{rest}"


def _source_line(source: Object, manifest: Object) -> str:
    """Where a source came from, and what happened to its rows."""
    default, facts = showcase.default_format(manifest), []
    if source["repo"]:
        address = f"https://huggingface.co/datasets/{source['repo']}"
        facts.append(f"From <{address}>, revision `{source['revision']}`.")
    counts = {
        "Differs from the published counts": "; ".join(source["differences"]),
        "Train rows left out by the cap": source["rows_over_cap"],
        "Rows left out with their functions": source["rows_filtered"],
        "Rows with repairs": describe_each(source["repairs"]),
        "Rows with values left out": describe_each(source["left_out"]),
        "Rows with warnings": describe_each(source["warnings"]),
        f"Rows set aside in `{default}`": describe_each(_set_aside(source, manifest, default)),
    }
    facts += [f"{label}: {escaped(value)}." for label, value in counts.items() if value]
    return f"- **{escaped(source['name'])}**: {' '.join(facts) or 'Nothing needed repair.'}"


def _set_aside(source: Object, manifest: Object, config: str) -> Counter[str]:
    """The rows of a source that a config set aside, by code."""
    codes: Counter[str] = Counter()
    for entry in manifest["configs"].values():
        by_source = entry.get("by_source", {entry["source"]: entry})
        if entry["config"] == config and source["key"] in by_source:
            codes.update(by_source[source["key"]]["set_aside"])
    return codes


class _Card(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    """What a maintainer can state in the file of --card."""

    title: str | None = None
    tags: list[str] | None = None
    language: str | list[str] | None = None
    credit: str | None = None
    license: str | list[str] | None = None
    license_name: str | None = None
    license_link: str | None = None
    notes: str | None = None
    versions: dict[str, str] | None = None  # each tag, and what changed in it


def read_own_card(path: Path) -> Object:
    """Read Markdown notes with the other fields as YAML at the top; or all as TOML or YAML."""
    try:
        card = msgspec.convert(_read_fields(path), _Card)
    except (yaml.YAMLError, msgspec.ValidationError) as error:
        keys = ", ".join(_Card.__struct_fields__)
        raise DroidCallError(f"{path} is not a card: {error}. Its keys are {keys}.") from None
    card.license = checked_licenses(card.license, card.license_name, str(path))
    return dict(msgspec.to_builtins(card))


def _read_fields(path: Path) -> Any:
    if path.suffix.lower() == ".toml":
        return read_toml(path)
    text = read_text(path)
    # This loader leaves every value text, so that the version 1.10 is not 1.1.
    if path.suffix.lower() in (".yaml", ".yml", ".json"):
        return yaml.load(text, yaml.BaseLoader)
    front_matter: Any = {}
    notes = text.strip()
    if match := FRONT_MATTER.match(text):
        front_matter = yaml.load(match[1], yaml.BaseLoader) or {}
        notes = text[match.end() :].strip()
    if notes and isinstance(front_matter, dict):
        notes_above = front_matter.get("notes", "")
        if isinstance(notes_above, str):  # any other type is reported by the caller
            front_matter["notes"] = f"{notes_above}\n\n{notes}".strip()
    return front_matter
