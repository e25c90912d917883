"""What users see: results, messages, progress bars and HTML pages."""

import logging
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn

from tqdm import tqdm

from droidcall.core.jsontext import Object, compact, escape_tags

logger = logging.getLogger("droidcall")

_HEAD = Path(__file__).with_name("head.html")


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


class _Console(logging.Handler):
    """Shows messages on stderr, unless the program's own logging already shows them."""

    def emit(self, record: logging.LogRecord) -> None:
        handlers = logger.handlers + (logging.getLogger().handlers if logger.propagate else [])
        streams = [getattr(handler, "stream", None) for handler in handlers]
        if sys.stderr not in streams and sys.stdout not in streams:
            prefix = "warning: " if record.levelno >= logging.WARNING else ""
            print(prefix + record.getMessage(), file=sys.stderr)


logger.addHandler(_Console())
logger.setLevel(logger.level or logging.INFO)


def progress(description: str, total: int | None = None, **options: Any) -> "tqdm[NoReturn]":
    """A progress bar that appears after two seconds, and updates rarely if stderr is a file."""
    interval = 0.2 if sys.stderr.isatty() else 10.0
    options.setdefault("unit", " rows")
    options.setdefault("disable", not logger.isEnabledFor(logging.INFO))
    return tqdm(desc=description, total=total, delay=2, mininterval=interval, **options)


def say(message: str) -> None:
    """Log what the user should know, but need not act on."""
    logger.info(message)


def warn(message: str) -> None:
    """Log a warning."""
    logger.warning(message)


def fill_page(template: Path, data: Object) -> str:
    """The template with `{{head}}`, `{{data}}` and each `{{name.js}}` beside it filled in."""
    page = template.read_text(encoding="utf-8").replace("{{head}}", _HEAD.read_text("utf-8"))
    page = re.sub(
        r"\{\{(\w+\.js)\}\}", lambda name: template.with_name(name[1]).read_text("utf-8"), page
    )
    return page.replace("{{data}}", escape_tags(compact(data)))
