"""Users' words as Markdown that shows them, and does nothing else."""

import re
from collections.abc import Iterable, Sequence


def text(value: object) -> str:
    """A number with its commas, or words on one line."""
    if isinstance(value, int):
        return f"{value:,}"
    one_line = " ".join(str(value).split())
    return re.sub(r"[\\`*\[\]<>|&#!~$]|(?<!\w)_|_(?!\w)", lambda m: f"&#{ord(m[0])};", one_line)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A table whose cells are text."""
    lines = [header, ["---"] * len(header), *([text(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def code_block(code: str, language: str) -> str:
    """A block whose fence is longer than any within it."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}{language}\n{code}\n{fence}"
