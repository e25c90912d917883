"""Programs written against a release keep working. Never edit a snapshot: add one."""

import json
from functools import reduce
from importlib import import_module

import pytest
import snapshot as current
from helpers import ROOT

SNAPSHOTS = [json.loads(path.read_text()) for path in (ROOT / "tests/released").glob("*.json")]
MODULES = [
    pytest.param(name, names, id=name)
    for snapshot in SNAPSHOTS
    for name, names in snapshot.items()
    if name.startswith("droidcall")
]


def takes(old, new):
    """Whether every call that suited the parameters `old` suits `new`."""
    named = [each for each in old if each not in ("*", "**")]
    in_place = [each for each in named if not each.startswith("*")]
    kept = {each.strip("*=") for each in named}
    return (
        all(now in (then, f"{then}=") for then, now in zip(in_place, new, strict=False))
        and kept <= {each.strip("*=") for each in new}
        and all(each[-1] in "=*" for each in new if each.strip("*=") not in kept)
    )


def test_the_comparison_of_signatures():
    assert takes(["a", "b="], ["a=", "b=", "*c="])
    for new in (["a"], ["b=", "a="], ["a", "b"], ["a", "b=", "*c"], ["a", "*b="]):
        assert not takes(["a", "b="], new)


@pytest.mark.parametrize(("module", "names"), MODULES)
def test_each_name_imports_from_its_old_module_and_takes_its_old_arguments(module, names):
    for name, old in names.items():
        value = reduce(getattr, name.split("."), import_module(module))
        assert old is None or takes(old, current.parameters(value)), name


@pytest.mark.parametrize("snapshot", SNAPSHOTS)
def test_flags_and_columns_stay(snapshot):
    flags = current.flags()
    for command, old in snapshot["flags"].items():
        assert old.items() <= flags[command].items(), command
    assert snapshot["columns"].items() <= current.columns().items()


def test_only_the_names_in_all_are_frozen():
    offered = current.offered()
    page = (ROOT / "docs/python.md").read_text(encoding="utf-8").partition("## What is offered")[2]
    assert [module for module in offered if f"`{module}`" not in page] == []
    assert offered["droidcall.audit"].keys() == {"audit"}


def test_an_old_path_gives_the_very_same_module():
    from droidcall.conversation import errors as old
    from droidcall.support import errors

    assert (old, errors.__name__) == (errors, "droidcall.support.errors")
    with pytest.raises(ImportError):
        from droidcall.inference.model import Nothing  # noqa: F401
