"""The requests of `--requests`: scored in the background, and offered the least certain first."""

import threading
from collections.abc import Callable, Container
from pathlib import Path

from droidcall.core.errors import DroidCallError
from droidcall.core.files import read_text
from droidcall.core.jsontext import Object
from droidcall.core.reports import say
from droidcall.reading.files import sheets

_MOST_BYTES = 64 * 2**20


def read_requests(path: Path, column: str | None) -> list[str]:
    """The distinct lines of a text file, or the distinct cells of a sheet's column."""
    if sheets.is_spreadsheet(path.name):
        texts = sheets.column_in(path, column)
    elif column or path.suffix.lower() in (".json", ".jsonl", ".parquet"):
        raise DroidCallError(
            f"{path} is no sheet. --requests takes a CSV, TSV or xlsx file, or else a text file "
            "with a request on each line and no --column."
        )
    elif path.stat().st_size > _MOST_BYTES:
        raise DroidCallError(f"{path} is over {_MOST_BYTES // 2**20} MiB. Give a part of it.")
    else:
        texts = read_text(path).replace("\r", "\n").split("\n")
    requests = [text.strip() for text in texts if text.strip()]
    if not requests:
        raise DroidCallError(f"{path} has no request. Write one on each line.")
    distinct = list(dict.fromkeys(requests))
    if repeats := len(requests) - len(distinct):
        say(f"{repeats:,} lines of {path} repeat an earlier one, and are offered once.")
    return distinct


class Backlog:
    """Requests that wait for their labels."""

    def __init__(self, requests: list[str], answer: Callable[[str], Object]) -> None:
        self._requests, self._answer = requests, answer
        self._not_begun = requests  # those that no thread is to score, as they have a label
        self._scored: dict[str, Object] = {}
        self._skipped: set[str] = set()
        self._is_stopped = threading.Event()
        self._failure = ""

    def start(self, done: Container[str]) -> None:
        """Score the requests that have no label, unless that has begun before."""
        if fresh := [request for request in self._not_begun if request not in done]:
            self._not_begun = [request for request in self._not_begun if request in done]
            threading.Thread(target=self._score, args=[fresh], daemon=True).start()

    def stop(self) -> None:
        """Ask the model nothing more."""
        self._is_stopped.set()

    def _score(self, requests: list[str]) -> None:
        for request in requests:
            if self._is_stopped.is_set():
                return
            try:
                self._scored[request] = self._answer(request)
            except (DroidCallError, RuntimeError) as error:
                self._failure = f"Scoring has stopped: {error}"
                return

    def skip(self, request: str) -> None:
        """Offer a request no more until the next start."""
        self._skipped.add(request)

    def to_json(self, done: set[str]) -> Object:
        """The counts, and the least certain request that is scored and still waits."""
        scored, passed = self._scored.copy(), done | self._skipped
        waiting = (reply for request, reply in scored.items() if request not in passed)
        return {
            "total": len(self._requests),
            "scored": len(scored),
            "to_score": len(set(self._requests) - done - scored.keys()),
            "done": sum(request in done for request in self._requests),
            "skipped": len(self._skipped - done),
            "failure": self._failure,
            "next": min(waiting, key=_certainty, default=None),
        }


def _certainty(reply: Object) -> float:
    return 1.0 if reply["confidence"] is None else float(reply["confidence"])
