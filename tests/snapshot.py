"""List what the installed package offers: the names in its `__all__` lists, flags and columns.

At a release, save the list: python tests/snapshot.py > tests/released/<commit>.json
"""

import inspect
import json
import pkgutil
from importlib import import_module


def modules():
    import droidcall

    found = pkgutil.walk_packages(droidcall.__path__, "droidcall.")
    return ["droidcall", "droidcall_mobile_actions", *sorted(each.name for each in found)]


def parameters(value):
    """Each parameter as "name", "name=", "*name=" (keyword only), "*" or "**"."""
    try:
        found = inspect.signature(value).parameters.values()
    except (TypeError, ValueError):
        return None
    return list(map(_written, found))


def _written(parameter):
    if parameter.kind is parameter.VAR_POSITIONAL:
        return "*"
    if parameter.kind is parameter.VAR_KEYWORD:
        return "**"
    name = f"*{parameter.name}" if parameter.kind is parameter.KEYWORD_ONLY else parameter.name
    return name if parameter.default is parameter.empty else f"{name}="


def names_of(module):
    """The names in `__all__`, and the public methods and properties that its classes define."""
    offered = {}
    for name in module.__all__:
        value = getattr(module, name)
        offered[name] = parameters(value) if callable(value) else None
        for member, inner in vars(value).items() if inspect.isclass(value) else ():
            if not member.startswith("_") and hasattr(inner, "__get__"):
                offered[f"{name}.{member}"] = parameters(inner) if callable(inner) else None
    return offered


def offered():
    public = [each for each in map(import_module, modules()) if hasattr(each, "__all__")]
    return {module.__name__: names_of(module) for module in public}


def flags():
    from droidcall.cli.main import make_parser

    return {
        name: {flag: each.nargs for each in parser._actions for flag in each.option_strings}
        for name, parser in make_parser()._subparsers._group_actions[0].choices.items()
    }


def columns():
    from droidcall.builders.configs import CONFIGS

    return json.loads(json.dumps({name: each.columns for name, each in CONFIGS.items()}))


if __name__ == "__main__":
    parts = offered() | {"flags": flags(), "columns": columns()}
    print("{\n" + ",\n".join(f'"{k}": {json.dumps(v)}' for k, v in parts.items()) + "\n}")
