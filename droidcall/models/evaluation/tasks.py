"""What a model is evaluated on: one task, or a plan of several models and tasks."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Annotated, Any, TypeVar

from droidcall.builders.configs import config_named
from droidcall.builders.options import TWINS, RowOptions, RowSettings, TwinOptions
from droidcall.core.errors import DroidCallError
from droidcall.core.files import read_toml
from droidcall.core.jsontext import Object
from droidcall.core.options import Option, OptionGroup, declared
from droidcall.core.reports import warn
from droidcall.models.inference.model import Model
from droidcall.models.inference.options import BackendOptions, Constrain, MaxTokens
from droidcall.models.inference.recipe import read_recipe
from droidcall.reading.options import SourceOptions

DEFAULT_CONFIG = "code"  # it explains its syntax, and suits any template
MODES = ("row", "labelled", "all", "retrieved")
MetricName = Annotated[str, Option("How calls are judged.", choices=("matched", "exact", "paper"))]


@dataclass(frozen=True, kw_only=True)
class ScoringOptions(OptionGroup):
    """How replies are scored."""

    heading = "scoring"
    metric: MetricName = "matched"
    semantic: Annotated[
        str | None,
        Option(
            "How free text is compared. Each metric has its default.",
            choices=("embedding", "bertscore", "off"),
        ),
    ] = None


@dataclass(frozen=True, kw_only=True)
class TaskOptions(ScoringOptions, SourceOptions):
    """What a model is asked."""

    heading = "the task"
    config: Annotated[
        str | None, Option("The prompt format. By default as trained, or else code.", once=True)
    ] = None
    split: Annotated[
        str | None, Option("By default test, or else validation, or else train.", once=True)
    ] = None
    limit: Annotated[int | None, Option("Ask only this many rows.", lowest=1)] = None
    tools: Annotated[
        str,
        Option(
            "The functions to offer: the row's own or only the labelled ones, each filled up with "
            "distractors; all; or the nearest by embedding.",
            choices=MODES,
        ),
    ] = "row"
    shots: Annotated[int, Option("How many train rows to show as examples.", lowest=0)] = 0
    examples: Annotated[Any, Option("Their source. By default, the same one.", "SOURCE")] = None
    max_turns: Annotated[int, Option("The most replies that one row gets.", lowest=1)] = 8
    max_tokens: MaxTokens = 512
    constrain: Constrain = False
    name: Annotated[str | None, Option("The task's column in `results`.", "TEXT")] = None


@dataclass(frozen=True)
class Task(TaskOptions):
    """The rows to ask, how they are prompted, and how the replies are scored."""

    source: Any
    # The fields of RowSettings that differ from the model's training.
    options: dict[str, Any] = field(default_factory=dict, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        config_named(self.config or DEFAULT_CONFIG)

    @classmethod
    def of(cls, source: Any, chosen: Mapping[str, Any]) -> "Task":
        """The task of a source and a command's options."""
        own = {name: chosen[name] for name in declared(TaskOptions) if name in chosen}
        task = cls(source, options=RowSettings.chosen_in(chosen), **own)
        if task.corrections or task.intents or task.map:
            return replace(task, source=task.open(source))
        return task

    def prompting(self, model: Model) -> tuple[str, RowSettings]:
        """The config and options: the task's own, else those that the model was trained with."""
        recipe = read_recipe(model.adapter or model.name) or {}
        trained = recipe.get("config")
        if trained and self.config not in (None, trained):
            warn(f"{model.label} was trained on {trained}, and is asked in {self.config}.")
        options = RowSettings.from_json(recipe["options"]) if "options" in recipe else RowSettings()
        config = self.config or trained or DEFAULT_CONFIG
        if config != trained or self.tools != "row":  # a run without distractors gets the default
            options = replace(options, num_tools=options.num_tools or None)
        without_twins: Object = dict.fromkeys(TWINS, 0.0)  # a test asks the rows as they are
        return config, replace(options, **(without_twins | self.options))


_Entry = TypeVar("_Entry")
_PATHS = (
    "source examples catalog corrections intents adapter chat_template prompt system model".split()
)
_MODEL_KEYS = ("name", *declared(BackendOptions))
_ROW_KEYS = (*declared(RowOptions), "failures")
_TASK_KEYS = ("source", *declared(TaskOptions), *_ROW_KEYS)


def read_plan(path: Path, chosen: Mapping[str, Any]) -> list[tuple[Model, Task]]:
    """Every pair of a model and a task in a plan file. The `chosen` options override it."""
    plan = read_toml(path)
    has_only_lists = all(isinstance(value, list) and value for value in plan.values())
    if plan.keys() != {"models", "tasks"} or not has_only_lists:
        raise DroidCallError(f"{path} must have [[models]] and [[tasks]], and nothing else.")

    def entries(kind: str, keys: Sequence[str], make: Callable[[Object], _Entry]) -> list[_Entry]:
        made = []
        for number, entry in enumerate(plan[f"{kind}s"], 1):
            try:
                _check_keys(entry, keys)
                made.append(make(entry))
            except DroidCallError as error:
                raise DroidCallError(f"{path}, {kind} {number}: {error}") from None
        return made

    def model(entry: Object) -> Model:
        own = _located({"model": entry.get("name"), **entry}, path.parent)
        return Model.of({**own, **chosen})

    def task(entry: Object) -> Task:
        return _task(_located(entry, path.parent), chosen)

    models = dict.fromkeys(entries("model", _MODEL_KEYS, model))  # --model may make two alike
    return list(product(models, entries("task", _TASK_KEYS, task)))


def _check_keys(entry: Any, keys: Sequence[str]) -> None:
    if not isinstance(entry, dict):
        raise DroidCallError("It is no table. Write it under [[models]] or [[tasks]].")
    if unknown := sorted(entry.keys() - set(keys)):
        raise DroidCallError(f"`{unknown[0]}` is unknown. The keys are {', '.join(sorted(keys))}.")


def _located(values: Object, folder: Path) -> Object:
    """The values, with each relative path counted from the plan's own folder."""
    paths = {key: folder / values[key] for key in _PATHS if isinstance(values.get(key), str)}
    return values | {key: str(path) for key, path in paths.items() if path.exists()}


def _task(entry: Object, chosen: Mapping[str, Any]) -> Task:
    if "source" not in entry:
        raise DroidCallError("It has no `source`. Name one, such as sample.")
    row_keys = [key for key in _ROW_KEYS if key in entry]
    checked = TwinOptions(**{key: entry[key] for key in row_keys})
    own = RowSettings.chosen_in({key: getattr(checked, key) for key in row_keys})
    if "failures" in own:
        own["failures"] = float(checked.failures)  # as the flag gives it, since it names the run
    task = Task.of(entry["source"], {**entry, **dict.fromkeys(_ROW_KEYS), **chosen})
    return replace(task, options=own | task.options)
