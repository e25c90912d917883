"""What a model is evaluated on."""

from dataclasses import dataclass, field, replace
from typing import Any

from droidcall.builders.configs import config_named
from droidcall.builders.options import TWINS, Options
from droidcall.evaluation.offers import MODES
from droidcall.evaluation.score import check_choices
from droidcall.inference.model import Model
from droidcall.inference.recipe import read_recipe
from droidcall.support.errors import DroidCallError
from droidcall.support.progress import warn

DEFAULT_CONFIG = "code"  # it explains its syntax, and suits any template


@dataclass(frozen=True)
class Task:
    """The rows to ask, how they are prompted, and how the replies are scored."""

    source: Any
    name: str | None = None  # its column in the table of results
    config: str | None = None  # by default, the one that the model was trained on
    options: dict[str, Any] = field(default_factory=dict)  # fields of Options, likewise
    split: str | None = None  # by default test, else the only one
    catalog: str | None = None
    from_config: str | None = None
    tools: str = "row"
    shots: int = 0
    examples: Any = None  # a source; by default, the train split of `source`
    limit: int | None = None
    max_turns: int = 8
    max_tokens: int = 512
    metric: str = "matched"
    semantic: str | None = None
    constrain: bool = False

    def __post_init__(self) -> None:
        check_choices(self.metric, self.semantic)
        config_named(self.config or DEFAULT_CONFIG)
        if self.tools not in MODES:
            raise DroidCallError(f"tools is {self.tools!r}. Choose from {', '.join(MODES)}.")

    def prompting(self, model: Model) -> tuple[str, Options]:
        """The config and options: the task's own, else those that the model was trained with."""
        recipe = read_recipe(model.adapter or model.name) or {}
        trained = recipe.get("config")
        if trained and self.config not in (None, trained):
            warn(f"{model.label} was trained on {trained}, and is asked in {self.config}.")
        options = Options.from_json(recipe["options"]) if "options" in recipe else Options()
        config = self.config or trained or DEFAULT_CONFIG
        if config != trained or self.tools != "row":
            options = replace(options, fill_all=True)
        elif "fill_all" not in recipe["options"] and not config_named(config).one_reply:
            options = replace(options, num_tools=0)  # version 0.1 gave these rows no distractors
        return config, replace(options, **{**dict.fromkeys(TWINS, 0.0), **self.options})
