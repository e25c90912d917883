"""Build, check and use data that teaches a small model to operate a phone.

Each command is a function here. `audit` is in `droidcall.audit`, because a folder has that name.
"""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from droidcall.audit.check import check as check
    from droidcall.core.errors import DataError as DataError
    from droidcall.core.errors import DroidCallError as DroidCallError
    from droidcall.core.reports import Report as Report
    from droidcall.dataset.build import build as build
    from droidcall.dataset.diff import diff as diff
    from droidcall.dataset.export import export as export
    from droidcall.dataset.inspection import show as show
    from droidcall.dataset.inspection import validate as validate
    from droidcall.dataset.push import push as push
    from droidcall.generation.annotate import annotate as annotate
    from droidcall.generation.dedupe import dedupe as dedupe
    from droidcall.generation.extract import extract as extract
    from droidcall.generation.generate import generate as generate
    from droidcall.generation.narrate import narrate as narrate
    from droidcall.generation.split import split as split
    from droidcall.models.evaluation.evaluate import evaluate as evaluate
    from droidcall.models.evaluation.results import results as results
    from droidcall.models.evaluation.reward import reward as reward
    from droidcall.models.evaluation.score import score as score
    from droidcall.models.playground.play import play as play
    from droidcall.models.shipping.package import package as package
    from droidcall.models.shipping.predict import predict as predict
    from droidcall.models.training.merge import merge as merge
    from droidcall.models.training.train import train as train
    from droidcall_mobile_actions import load as load

# Where git makes no symlinks, `builders` and `validators` are text files here, and the real
# folders are one level up.
if (Path(__file__).parent / "builders").is_file():
    __path__.append(str(Path(__file__).parent.parent))

# A name's module is imported on first use, so that building a data set loads no model code.
_MODULES = {
    "DataError": "droidcall.core.errors",
    "DroidCallError": "droidcall.core.errors",
    "Report": "droidcall.core.reports",
    "build": "droidcall.dataset.build",
    "export": "droidcall.dataset.export",
    "show": "droidcall.dataset.inspection",
    "validate": "droidcall.dataset.inspection",
    "diff": "droidcall.dataset.diff",
    "push": "droidcall.dataset.push",
    "check": "droidcall.audit.check",
    "extract": "droidcall.generation.extract",
    "annotate": "droidcall.generation.annotate",
    "generate": "droidcall.generation.generate",
    "narrate": "droidcall.generation.narrate",
    "dedupe": "droidcall.generation.dedupe",
    "split": "droidcall.generation.split",
    "train": "droidcall.models.training.train",
    "merge": "droidcall.models.training.merge",
    "evaluate": "droidcall.models.evaluation.evaluate",
    "score": "droidcall.models.evaluation.score",
    "results": "droidcall.models.evaluation.results",
    "reward": "droidcall.models.evaluation.reward",
    "package": "droidcall.models.shipping.package",
    "predict": "droidcall.models.shipping.predict",
    "play": "droidcall.models.playground.play",
    "load": "droidcall_mobile_actions",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'droidcall' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return [*globals(), *_MODULES]
