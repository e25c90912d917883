"""Progress bars, and messages through the `droidcall` logger."""

import logging
import sys
from typing import Any, NoReturn

from tqdm import tqdm

logger = logging.getLogger("droidcall")


class _Console(logging.Handler):
    """Shows messages on stderr, unless the program's own logging already shows them."""

    def emit(self, record: logging.LogRecord) -> None:
        handlers = logger.handlers + (logging.getLogger().handlers if logger.propagate else [])
        if not any(getattr(each, "stream", None) in (sys.stderr, sys.stdout) for each in handlers):
            prefix = "warning: " if record.levelno >= logging.WARNING else ""
            print(prefix + record.getMessage(), file=sys.stderr)


logger.addHandler(_Console())
logger.setLevel(logger.level or logging.INFO)


def progress(description: str, total: int | None = None, **options: Any) -> "tqdm[NoReturn]":
    """A bar that short work never shows, and that a log file sees only now and then."""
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
