"""Several models and tasks from one TOML file. Every model is run on every task."""

from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from droidcall.builders.options import Options
from droidcall.evaluation.tasks import Task
from droidcall.inference.model import Model
from droidcall.inference.recipe import base_model_of
from droidcall.support.errors import DroidCallError
from droidcall.support.files import read_toml
from droidcall.support.jsontext import Object
from droidcall.syntax.prompts import read_prompt

_Entry = TypeVar("_Entry", Model, Task)
_PATHS = ("source", "examples", "catalog", "adapter", "chat_template", "prompt")
_OPTIONS = {each.name for each in fields(Options)} - {"negatives", "clarifications", "fill_all"}


def read_plan(path: Path) -> list[tuple[Model, Task]]:
    """Every pair of a model and a task in a plan file."""
    plan = read_toml(path)
    is_list = [isinstance(plan.get(key), list) and plan[key] for key in ("models", "tasks")]
    if plan.keys() != {"models", "tasks"} or not all(is_list):
        raise DroidCallError(f"{path} must have [[models]] and [[tasks]], and nothing else.")
    models = [_entry(Model, each, path, number) for number, each in enumerate(plan["models"], 1)]
    tasks = [_entry(Task, each, path, number) for number, each in enumerate(plan["tasks"], 1)]
    return [(model, task) for model in models for task in tasks]


def _entry(kind: type[_Entry], given: Any, path: Path, number: int) -> _Entry:
    try:
        values = _located(msgspec.convert(given, dict[str, Any]), path.parent, kind is Model)
        options = {key: values.pop(key) for key in _OPTIONS & values.keys() if kind is Task}
        known = {each.name for each in fields(kind)} - {"options"}
        if unknown := sorted(values.keys() - known):
            choices = sorted(known | _OPTIONS if kind is Task else known)
            raise DroidCallError(f"`{unknown[0]}` is unknown. The keys are {', '.join(choices)}.")
        if kind is Model and "adapter" in values and "name" not in values:
            values["name"] = base_model_of(values["adapter"])
        entry = msgspec.convert(values, kind)
        if isinstance(entry, Task):
            entry.options.update(_options(options))
        return entry
    except (msgspec.ValidationError, DroidCallError) as error:
        raise DroidCallError(f"{path}, {kind.__name__.lower()} {number}: {error}") from None


def _located(values: Object, folder: Path, is_model: bool) -> Object:
    """A path counts from the file's own folder."""
    keys = (*_PATHS, "name") if is_model else _PATHS
    return {
        key: str(folder / value)
        if key in keys and isinstance(value, str) and (folder / value).exists()
        else value
        for key, value in values.items()
    }


def _options(given: Object) -> Object:
    prompt = {"prompt": read_prompt(Path(str(given.pop("prompt"))))} if "prompt" in given else {}
    checked = msgspec.convert(given, Options)
    return {key: getattr(checked, key) for key in given} | prompt
