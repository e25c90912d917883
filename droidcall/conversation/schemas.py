"""Local `$ref`s written out, as Pydantic's schemas need before a prompt can list them."""

from itertools import count
from typing import Any

from droidcall.support.jsontext import Object, encode

_MOST_REFS = 200  # references to references can multiply without end
_DEEPEST = 8


def inlined(root: Object) -> Object:
    """A reference that recurs, or leads nowhere, accepts anything. Validation uses the original."""
    own = {key: item for key, item in root.items() if key not in ("$defs", "definitions")}
    if b'"$ref"' not in encode(own):
        return own
    followed = count()

    def walk(value: Any, path: tuple[str, ...]) -> Any:
        if isinstance(value, list):
            return [walk(item, path) for item in value]
        if not isinstance(value, dict):
            return value
        ref = value.get("$ref")
        if not isinstance(ref, str):
            return {key: walk(item, path) for key, item in value.items()}
        is_fresh = ref not in path and len(path) < _DEEPEST and next(followed) < _MOST_REFS
        beside = {key: item for key, item in value.items() if key != "$ref"}
        return walk({**(_target(root, ref) if is_fresh else {}), **beside}, (*path, ref))

    return dict(walk(own, ()))


def _target(root: Object, ref: str) -> Object:
    for section in ("$defs", "definitions"):
        found = root.get(section, {}).get(ref.removeprefix(f"#/{section}/"))
        if isinstance(found, dict):
            return found
    return {}
