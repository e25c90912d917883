"""Progress and warnings, on stderr."""

import sys
from typing import Any, NoReturn

from tqdm import tqdm


def progress(description: str, total: int | None = None, **options: Any) -> "tqdm[NoReturn]":
    """A bar that short work never shows, and that a log file sees only now and then."""
    interval = 0.2 if sys.stderr.isatty() else 10.0
    options.setdefault("unit", " rows")
    return tqdm(desc=description, total=total, delay=2, mininterval=interval, **options)


def say(message: str) -> None:
    print(message, file=sys.stderr)
