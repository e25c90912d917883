"""List the names, signatures, flags and columns that the installed package offers.

At a release, save the list: python tests/snapshot.py > tests/released/<commit>.json
"""

import ast
import inspect
import json
import pkgutil
from importlib import import_module
from pathlib import Path


def modules():
    import droidcall

    found = pkgutil.walk_packages(droidcall.__path__, "droidcall.")
    return ["droidcall_mobile_actions", *sorted(each.name for each in found)]


def parameters(value):
    """Each parameter as "name", "name=", "*name=" (keyword only), "*" or "**"."""
    try:
        found = inspect.signature(value).parameters.values()
    except (TypeError, ValueError):
        return None
    variadic = {inspect.Parameter.VAR_POSITIONAL: "*", inspect.Parameter.VAR_KEYWORD: "**"}
    return [
        variadic.get(p.kind)
        or "*" * (p.kind is p.KEYWORD_ONLY) + p.name + "=" * (p.default is not p.empty)
        for p in found
    ]


def _defined(body):
    for node in body:
        targets = getattr(node, "targets", None) or [getattr(node, "target", None)]
        names = [n.id for t in targets if t for n in ast.walk(t) if isinstance(n, ast.Name)]
        for name in [node.name] if hasattr(node, "name") else names:
            if not name.startswith("_"):
                yield name, node


def names_of(module):
    offered = dict.fromkeys(getattr(module, "__all__", ()))
    for name, node in _defined(ast.parse(Path(module.__file__).read_bytes()).body):
        is_called = isinstance(node, ast.FunctionDef | ast.ClassDef)
        offered[name] = parameters(getattr(module, name)) if is_called else None
        for member, inner in _defined(node.body if isinstance(node, ast.ClassDef) else ()):
            if isinstance(inner, ast.FunctionDef):
                offered[f"{name}.{member}"] = parameters(getattr(getattr(module, name), member))
    return offered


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
    parts = {name: names_of(import_module(name)) for name in modules()}
    parts |= {"flags": flags(), "columns": columns()}
    print("{\n" + ",\n".join(f'"{k}": {json.dumps(v)}' for k, v in parts.items()) + "\n}")
