"""DroidCall's references: "#0" is the result of call 0 of the same turn."""

import re
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from typing import Any

from droidcall.conversation.model import Call
from droidcall.support.jsontext import dumps

# Short, and without a leading zero: "#008000" is a colour.
_REFERENCE = re.compile(r"(?<![\w&])#(0|[1-9][0-9]{0,2})(?!\w)")


def numbered(calls: Sequence[Call]) -> bool:
    """Only where calls have whole-number ids is "#1" anything but text."""
    return bool(calls) and type(calls[0].id) is int and all(type(c.id) is int for c in calls)


def with_ids(calls: Sequence[Call]) -> list[Call]:
    """The calls with their positions as ids."""
    return [Call(call.name, call.arguments, id, call.result) for id, call in enumerate(calls)]


def target(value: Any) -> int | None:
    """The id that a value refers to, if the whole value is a reference."""
    match = _REFERENCE.fullmatch(value) if isinstance(value, str) else None
    return int(match[1]) if match else None


def strings_in(value: Any) -> Iterator[str]:
    """Every string within a JSON value, except the keys of objects."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            if type(item) is str:  # the commonest case, which needs no generator of its own
                yield item
            else:
                yield from strings_in(item)


def whole_references(value: Any) -> list[int]:
    """The ids that strings such as "#0" within a value refer to."""
    return [found for text in strings_in(value) if (found := target(text)) is not None]


def embedded_references(value: Any, returning: Container[Any]) -> list[int]:
    """References inside longer strings. "Room #12" is text unless call 12 is in `returning`."""
    longer = [text for text in strings_in(value) if target(text) is None]
    numbers = [int(number) for text in longer for number in _REFERENCE.findall(text)]
    return [number for number in numbers if number in returning]


def substitute(value: Any, results: Mapping[Any, Any], returning: Container[Any]) -> Any:
    """Put results in place of the references to them. A list is spliced into a list."""
    if isinstance(value, dict):
        return {key: substitute(item, results, returning) for key, item in value.items()}
    if isinstance(value, list):
        spliced: list[Any] = []
        for item in value:
            new = substitute(item, results, returning)
            spliced += new if isinstance(item, str) and isinstance(new, list) else [new]
        return spliced
    if not isinstance(value, str):
        return value
    if target(value) is not None:
        return results.get(target(value), value)
    return replace_embedded(
        value, lambda number: result_as_text(results[number]) if number in returning else None
    )


def replace_embedded(text: str, replacement: Callable[[int], str | None]) -> str:
    """Replace each "#n" in a text for which `replacement` gives a value."""
    return _REFERENCE.sub(lambda match: replacement(int(match[1])) or match[0], text)


def result_as_text(result: Any) -> str:
    """A result as it reads inside a longer string."""
    if isinstance(result, list):
        return ", ".join(map(result_as_text, result))
    return result if isinstance(result, str) else dumps(result)
