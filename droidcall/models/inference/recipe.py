"""The records in a model's folder.

The recipe, droidcall.json, says how the model was trained and so how to prompt it. A package also
has a manifest, droidcall-package.json, which describes its files.
"""

from collections import Counter
from datetime import datetime
from pathlib import Path

from droidcall.builders.configs import config_named
from droidcall.core.conversation import Conversation
from droidcall.core.english.present import is_only_present, sentences_of, state_time, with_blanks
from droidcall.core.errors import DroidCallError
from droidcall.core.files import sha256_of
from droidcall.core.jsontext import Object, loads
from droidcall.core.reports import warn
from droidcall.core.stored import read_stored

FORMAT_VERSION = 1
RECIPE = "droidcall.json"
PACKAGE_VERSION = 1
PACKAGE_MANIFEST = "droidcall-package.json"
# A rerun may change these and go on. Any other change is another run.
_MAY_CHANGE = ("epochs", "max_steps", "save_steps", "max_length")
_MOST_TOOLS = 200  # with more, the rows are not those of one app


def read_recipe(folder: str | Path) -> Object | None:
    """A folder's droidcall.json, or None if it has none."""
    recipe = read_stored(Path(folder) / RECIPE, FORMAT_VERSION)
    if recipe is None or "options" not in recipe or "fill_all" in recipe["options"]:
        return recipe
    # Release 0.1 wrote no `fill_all`, and added distractors only in DroidCall's four configs.
    if recipe["config"] not in ("code", "code_short", "json", "json_short"):
        recipe["options"]["num_tools"] = 0
    return recipe


def earlier_run(out: Path, recipe: Object, default_settings: Object) -> Object:
    """The recipe of the run in `out`, or {} if there is none. Refuses one that can't be resumed."""
    if not out.exists() or (out.is_dir() and not any(out.iterdir())):
        return {}
    earlier = read_recipe(out)
    if earlier is None or earlier.get("merged"):
        raise DroidCallError(
            f"{out} exists, and is no `droidcall train` run. Choose another --out."
        )
    # An earlier release may have stored fewer settings, or others.
    stored = earlier["settings"]
    earlier["settings"] = {
        name: stored.get(name, usual) for name, usual in default_settings.items()
    }
    before, now = _fixed_parts(earlier), _fixed_parts(recipe)
    if changed := [name for name in now if before.get(name) != now[name]]:
        raise DroidCallError(
            f"{out} holds a run with another {', '.join(changed)}. Choose another --out."
        )
    return earlier


def _fixed_parts(recipe: Object) -> Object:
    """What a rerun must share with a run to go on from it."""
    settings = recipe["settings"]
    return {
        "model": recipe["model"],
        "config": recipe["config"],
        "data": recipe["data_hash"],
        **{name: settings[name] for name in settings if name not in _MAY_CHANGE},
    }


def describe_app(rows: list[Conversation], config: str) -> Object:
    """The tools that a model learns, and the system text to give it."""
    tools = {tool.name: tool for row in rows for tool in row.tools}
    if len(tools) > _MOST_TOOLS and config_named(config).lists_tools:
        return {}
    declarations = [tools[name].declaration() for name in sorted(tools)]
    system = "" if config_named(config).is_as_said else _shared_system(rows)
    return {"tools": declarations, "system": system}


def _shared_system(rows: list[Conversation]) -> str:
    """The sentences that all rows' system texts have, with blanks such as {{date}} for the present.

    A sentence that only some rows have may hold a user's name or address, so it must not ship.
    """
    counts = Counter(with_blanks(row.system) for row in rows)
    texts = [sentences_of(text) for text, _ in counts.most_common()]
    shared = set.intersection(*({sentence.strip() for sentence in text} for text in texts))

    def may_ship(sentence: str) -> bool:
        return sentence.strip() in shared or ("{{" in sentence and is_only_present(sentence))

    if not all(may_ship(sentence) for text in texts for sentence in text):
        warn(f"the train rows' system texts differ, and {RECIPE} keeps only what all of them say.")
    dated_text = next((text for text in texts if "{{date}}" in "".join(text)), [])
    system = "".join(filter(may_ship, dated_text or texts[0]))
    if len(texts) > 1:
        system = system.rstrip(" ")
    if dated_text and "{{date}}" not in system:  # the date stood in a sentence that was dropped
        return f"{with_blanks(state_time(datetime.now()))}\n{system}".strip()
    return system


def base_model_of(adapter: str | Path) -> str:
    """The model that an adapter was trained from."""
    path = Path(adapter) / "adapter_config.json"
    if not path.is_file():
        raise DroidCallError(
            f"{adapter} has no adapter_config.json. Name what `droidcall train` wrote."
        )
    return str(loads(path.read_bytes())["base_model_name_or_path"])


def has_tokenizer(adapter: str | Path) -> bool:
    """Whether an adapter was saved with its tokenizer, which has the template of its training."""
    return Path(adapter, "tokenizer_config.json").exists()


def read_package(folder: str | Path) -> Object | None:
    """A package's manifest, or None if the folder is no package."""
    path = Path(folder) / PACKAGE_MANIFEST
    if not (manifest := read_stored(path, PACKAGE_VERSION)):
        return None
    model = path.with_name(Path(str(manifest.get("model"))).name)
    if not model.is_file() or model.stat().st_size != manifest.get("model_bytes"):
        raise DroidCallError(f"{model} is missing or changed. Copy the whole package again.")
    for name in manifest.get("heads", ()):  # those of another training would decode in silence
        file = path.with_name(Path(name).name)
        if not file.is_file() or sha256_of(file) != manifest["files"].get(name):
            raise DroidCallError(f"{file} is missing or changed. Copy the whole package again.")
    return {**manifest, "model": model.name}


def shipped_bytes(folder: str | Path, manifest: Object) -> int:
    """The size of a package's model on a phone. That of a tagger includes its heads."""
    names = [manifest["model"], *manifest.get("heads", ())]
    return sum(Path(folder, name).stat().st_size for name in names)
