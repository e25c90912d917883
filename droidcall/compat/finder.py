"""Makes the old paths of `moved` importable."""

import sys
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from droidcall.compat.moved import MOVED, RENAMED


class Finder:
    """Imports a module that is gone, and gives one that stayed the names that it lost."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        """The spec of an old module. Any other is left to Python."""
        package, _, old = name.partition(".")
        if package != "droidcall" or old not in MOVED:
            return None
        spec = PathFinder.find_spec(name, path)
        if spec and spec.loader:
            spec.loader.create_module = self.create_module  # type: ignore[method-assign]
            return spec
        return ModuleSpec(name, self, is_package=_is_package(old))  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        """A module that looks elsewhere for what it lacks."""
        module = ModuleType(spec.name)
        vars(module)["__getattr__"] = partial(_find, spec.name.partition(".")[2])
        return module

    def exec_module(self, module: ModuleType) -> None:
        """A module that moved whole is the very same one, so that patches reach it."""
        old = module.__name__.partition(".")[2]
        homes = _homes(old)
        renamed = {each.partition(":")[2] for each in RENAMED if each.startswith(f"{old}:")}
        if len(homes) == 1 and not renamed and not _is_package(old):
            sys.modules[module.__name__] = homes[0]
        else:
            names = renamed.union(*map(vars, homes))
            vars(module)["__all__"] = sorted(each for each in names if not each.startswith("_"))


def _is_package(old: str) -> bool:
    return any(each.startswith(f"{old}.") for each in MOVED)


def _homes(old: str) -> list[ModuleType]:
    return [import_module(f"droidcall.{each}") for each in MOVED[old].split()]


def _find(old: str, name: str) -> Any:
    if renamed := RENAMED.get(f"{old}:{name}"):
        home, _, name = renamed.partition(":")
        return getattr(import_module(f"droidcall.{home}"), name)
    # Python asks a module for __path__, and a package for a submodule before it imports that.
    if not name.startswith("_") and f"{old}.{name}" not in MOVED:
        for module in _homes(old):
            if name in vars(module):
                return vars(module)[name]
    raise AttributeError(f"module 'droidcall.{old}' has no attribute {name!r}")
