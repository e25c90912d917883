"""Classes whose fields release 0.1 took by position. Importing this lets them do so again."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass, field
from inspect import Parameter
from pathlib import Path
from typing import Any

from droidcall.builders.configs import CONFIGS
from droidcall.builders.settings import RowSettings
from droidcall.evaluation import tasks
from droidcall.files.splits import SPLITS
from droidcall.generation.options import GenerationOptions
from droidcall.inference import model
from droidcall.publishing.build import build_folder
from droidcall.publishing.options import BuildOptions
from droidcall.training.options import TrainingSettings


def _by_position(kind: Any, names: str) -> Any:
    """Give the class itself a wider constructor, so that old and new instances are alike."""
    order, by_keyword = names.split(), kind.__init__
    parameters = dict(inspect.signature(by_keyword).parameters)

    def initialise(self: Any, *values: Any, **keywords: Any) -> None:
        by_keyword(self, **dict(zip(order[: len(values)], values, strict=True)), **keywords)

    kind.__init__, in_place = initialise, Parameter.POSITIONAL_OR_KEYWORD
    placed = [parameters.pop(name).replace(kind=in_place) for name in ["self", *order]]
    vars(initialise)["__signature__"] = inspect.Signature([*placed, *parameters.values()])
    return kind


RowOptions = _by_position(
    RowSettings, "seed num_tools separators prompt one_call_per_turn negatives"
)
Model = _by_position(
    model.Model,
    "name backend base_url api_key_env adapter chat_template concurrency timeout retries",
)
Task = _by_position(
    tasks.Task,
    "source name config options split catalog from_config tools shots examples limit max_turns "
    "max_tokens metric semantic",
)
Training = _by_position(
    TrainingSettings,
    "epochs max_steps learning_rate rank alpha batch_size max_length validation save_steps",
)
Generation = _by_position(
    GenerationOptions,
    "rows complex_rows combinations functions examples threshold tokenizer rows_per_request "
    "max_tokens temperature request_budget token_budget patience seed",
)


@dataclass(frozen=True)
class Building:
    """The keywords of `build`."""

    configs: Sequence[str] = tuple(CONFIGS)
    splits: Sequence[str] = SPLITS
    options: RowSettings = field(default_factory=RowSettings)
    catalog: str | Path | None = None
    from_config: str | None = None
    license: str | None = None
    strict: bool = False
    jobs: int = 1
    engine: str = "local"


def build(sources: Any, out: str | Path, **settings: Any) -> dict[str, Any]:
    """Build `sources` into the folder `out`, and return its manifest."""
    rows = settings.pop("options", RowSettings())
    return build_folder(BuildOptions(sources, out, **settings), rows)[0]
