"""Failures that users are expected to meet. The command line prints them without a traceback."""

import importlib
import re
from types import ModuleType
from typing import Any


class DroidCallError(Exception):
    """The call or the input can't be used. The message gives the cause and the fix."""


class DataError(DroidCallError):
    """The input was read, and its rows have errors."""


class RowError(DroidCallError):
    """One row can't be used. `code` is a key of `problems.CODES`, or a command's own."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise DroidCallError(
            f"This needs the package '{error.name}', which is not installed. "
            f'In a clone, run: pip install ".[{extra}]"; or add [{extra}] to the wheel or URL that '
            "you installed."
        ) from error


def is_hub_error(error: BaseException) -> bool:
    """Whether an error comes from the network or from the Hub's client."""
    # huggingface_hub has used requests, httpx and httpx2, whose errors share no base class.
    library = type(error).__module__.partition(".")[0]
    is_from_client = library.startswith(("httpx", "httpcore", "huggingface_hub"))
    return is_from_client or isinstance(error, OSError)


def rate_limit_wait(response: Any) -> int:
    """The seconds that a 429 of the Hub asks for, which it gives as `RateLimit: "api";r=0;t=55`."""
    limits = response.headers.get("RateLimit", "") if response.status_code == 429 else ""
    return max(map(int, re.findall(r"\bt=(\d{1,9})", limits)), default=0)


def first_line(error: BaseException) -> str:
    """The first line of an error's message, or else the name of its type."""
    return next(iter(str(error).strip().splitlines()), type(error).__name__)
