"""The old paths of modules and names that have moved, so that released programs keep working."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

# Both sides are relative to `droidcall`. A colon parts a module from one of its names.
MOVED = {
    "audit.rendering": "support.tokenizers",
    "builders.arrow": "pipeline.arrow",
    "builders.batch": "pipeline.batch",
    "builders.cluster": "pipeline.cluster",
    "builders.configs:Column": "builders.config:Column",
    "builders.configs:JSON_LIST": "builders.config:JSON_LIST",
    "builders.configs:JSON_TEXT": "builders.config:JSON_TEXT",
    "builders.configs:TEXT": "builders.config:TEXT",
    "builders.convert": "pipeline.convert",
    "builders.negatives:could_stand_in": "builders.distractors:could_stand_in",
    "builders.rows": "pipeline.rows",
    "builders.tally": "pipeline.tally",
    "builders.workers": "pipeline.workers",
    "cli.models:chosen_model": "retired:chosen_model",
    "cli.shared:CONFIG_NAMES": "retired:CONFIG_NAMES",
    "cli.shared:given_options": "retired:given_options",
    "cli.shared:print_table": "retired:print_table",
    "cli.shared:printable": "support.printing:printable",
    "cli.shared:row_options": "retired:row_options",
    "conversation.errors": "support.errors",
    "conversation.fiction": "conversation.synthetic",
    "conversation.files": "support.files",
    "conversation.jsontext": "support.jsontext",
    "conversation.limits": "support.limits",
    "conversation.progress": "support.progress",
    "inference.backend:Reply": "inference.exchange:Reply",
    "inference.backend:Request": "inference.exchange:Request",
    "inference.backend:SERVICES": "inference.options:SERVICES",
    "inference.journal": "support.journal",
    "inference.views:NATIVE": "builders.config:NATIVE",
    "inference.views:ONE_REPLY": "retired:ONE_REPLY",
    "inference.views:SYNTAX": "retired:SYNTAX",
    "inference.views:to_stock_roles": "builders.rectified:to_stock_roles",
    "publishing.staging": "support.staging",
    "sources.shapes.transcript:ROW_KEYS": "retired:ROW_KEYS",
    "sources.shapes.transcript:add_result": "sources.shapes.results:add_result",
    "sources.shapes.transcript:note_stray_keys": "retired:note_stray_keys",
    "sources.shapes.transcript:open_calls": "sources.shapes.results:open_calls",
    "support.staging:refuse_strangers": "support.staging:refuse_foreign_files",
    "syntax.gemma:write_declaration": "syntax.gemma_tools:write_declaration",
}
_LOST_NAMES = {old.partition(":")[0] for old in MOVED if ":" in old}


def _find(path: str) -> Any:
    module, _, name = path.partition(":")
    found = import_module(f"droidcall.{module}")
    return getattr(found, name) if name else found


class _Finder:
    """Imports a moved module under its old name, and gives a module back the names that it lost."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        package, _, old = name.partition(".")
        if package != "droidcall":
            return None
        if old in MOVED:
            return ModuleSpec(name, self)  # type: ignore[arg-type]
        spec = PathFinder.find_spec(name, path) if old in _LOST_NAMES else None
        if spec and spec.loader:
            spec.loader.create_module = _with_lost_names  # type: ignore[method-assign]
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        # The very same module, so that classes and patches are shared between the two paths.
        sys.modules[module.__name__] = _find(MOVED[module.__name__.partition(".")[2]])


def _with_lost_names(spec: ModuleSpec) -> ModuleType:
    def lost(name: str) -> Any:
        if new := MOVED.get(f"{spec.name.partition('.')[2]}:{name}"):
            return _find(new)
        raise AttributeError(f"module {spec.name!r} has no attribute {name!r}")

    module = ModuleType(spec.name)
    vars(module)["__getattr__"] = lost
    return module


def install() -> None:
    """Make the old paths importable."""
    sys.meta_path.insert(0, _Finder())
