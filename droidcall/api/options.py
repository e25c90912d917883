"""From a function's keywords to the settings objects that the work takes.

A function passes its `locals()`, so an option is named once there, and once in its dataclass.
"""

from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from droidcall.support.errors import DroidCallError

if TYPE_CHECKING:
    from droidcall.builders.options import Options
    from droidcall.inference.model import Model
    from droidcall.sources.source import Source

Keywords = Mapping[str, Any]


def fields_in(keywords: Keywords, kind: Any) -> dict[str, Any]:
    """The keywords that are fields of the dataclass `kind`. None stands for "not given"."""
    return {f.name: keywords[f.name] for f in fields(kind) if keywords.get(f.name) is not None}


def row_options_in(keywords: Keywords) -> dict[str, Any]:
    """The fields of `Options` that were given, with the prompt's file read."""
    from droidcall.builders.options import Options
    from droidcall.syntax.prompts import read_prompt

    given = fields_in(keywords, Options)
    if isinstance(given.get("separators"), list):
        given["separators"] = tuple(given["separators"])
    if "num_tools" in given:
        given["fill_all"] = True
    if "prompt" in given:
        given["prompt"] = read_prompt(Path(given["prompt"]))
    return given


def options_from(keywords: Keywords) -> "Options":
    """How rows are written."""
    from droidcall.builders.options import Options

    return Options(**row_options_in(keywords))


def source_from(keywords: Keywords) -> "Source":
    """The opened `source`, with its `corrections`."""
    from droidcall.sources.locations import corrected, open_source

    return corrected(
        open_source(keywords["source"], keywords["from_config"]), keywords["corrections"]
    )


def model_from(keywords: Keywords) -> "Model":
    """The model that `model` or `adapter` names."""
    from droidcall.inference.model import Model
    from droidcall.inference.recipe import base_model_of

    given = fields_in(keywords, Model)
    given |= {key: str(value) for key, value in given.items() if isinstance(value, Path)}
    if not (keywords["model"] or keywords["adapter"]):
        raise DroidCallError("No model is named. Pass --model or --adapter.")
    base = base_model_of(keywords["adapter"]) if keywords["adapter"] else ""
    return Model(**{**given, "name": str(keywords["model"] or base)})
