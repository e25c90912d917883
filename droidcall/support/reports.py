"""Results as text, for a terminal or a notebook."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any


class Report(dict[str, Any]):
    """A command's result: a dict of JSON values that prints as the command's own output.

    `ok` is false where the command would exit with status 1.

    >>> report = Report({"rows": 3}, ["3 rows"])
    >>> report, report["rows"], report.ok
    (3 rows, 3, True)
    """

    def __init__(
        self, values: Mapping[str, Any], lines: Iterable[str] = (), ok: bool = True
    ) -> None:
        super().__init__(values)
        self._text = printable("\n".join(lines))
        self.ok = ok

    def __repr__(self) -> str:
        return self._text


def printable(text: object) -> str:
    """Escape control characters, so that users' text can't steer the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda c: f"\\x{ord(c[0]):02x}", str(text))


def format_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Columns padded to their widest cell, with a line for each row."""
    lines = [[" ".join(printable(cell).split()) for cell in row] for row in [header, *rows]]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
