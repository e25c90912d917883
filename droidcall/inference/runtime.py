"""A packaged model in its real runtime, as a server on loopback that lives as long as we do."""

import ctypes
import os
import signal
import socket
import subprocess
import sys
import time
import weakref
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.request import ProxyHandler, build_opener
from urllib.request import Request as HttpRequest

from droidcall.inference.exchange import Reply, Request
from droidcall.inference.options import ModelOptions
from droidcall.inference.programs import find_program, run
from droidcall.inference.server import Server
from droidcall.support.errors import DroidCallError
from droidcall.support.jsontext import Object, dumps, loads

CONTEXT = 4096  # tokens of a prompt and its reply
NAME = "droidcall"
_PR_SET_PDEATHSIG = 1


class Runtime:
    """A backend that asks llama-server or litert-lm, one request at a time, as a phone would."""

    def __init__(self, model: Path, timeout: float = 120.0) -> None:
        self.is_gguf = model.suffix == ".gguf"
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self._url = f"http://127.0.0.1:{port}"
        options = ModelOptions(
            NAME, base_url=f"{self._url}/v1", concurrency=1, timeout=timeout, retries=0
        )
        self._server, self._home = Server(options), TemporaryDirectory()
        environment = {**os.environ, "LITERT_LM_DIR": self._home.name}  # for its copy of the model
        words: list[str | Path]
        if self.is_gguf:
            words = [find_program("llama-server"), "-m", model, "--offline"]
            words += ["-np", "1", "-c", str(CONTEXT)]
            # In several models, special tokens are the call syntax. The reply is ours to parse.
            words += ["--special", "--jinja", "--reasoning-format", "none", "--skip-chat-parsing"]
        else:
            words = [find_program("litert-lm"), "serve"]
            run([words[0], "import", model.absolute(), NAME], "Loading the model", environment)
        self._log = Path(self._home.name, "log")
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                [*words, "--host", "127.0.0.1", "--port", str(port)],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=environment,
                preexec_fn=_die_with_parent if sys.platform == "linux" else None,
            )
        self.stop = weakref.finalize(self, _stop, self._process, self._home)
        try:
            self._wait(time.monotonic() + timeout)
            self._end = self.ask("/props").get("eos_token") if self.is_gguf else None
        except BaseException:
            self.stop()
            raise

    def __enter__(self) -> "Runtime":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _wait(self, deadline: float) -> None:
        while self._process.poll() is None and time.monotonic() < deadline:
            with suppress(OSError):
                self.ask("/health" if self.is_gguf else "/v1/models")
                return
            time.sleep(0.1)
        last = "\n".join(self._log.read_text(errors="replace").splitlines()[-6:])
        raise DroidCallError(f"The runtime did not start:\n{last}")

    def ask(self, route: str, body: Object | None = None) -> Any:
        """The runtime's answer on one of its own routes."""
        data = body and dumps(body).encode()
        request = HttpRequest(self._url + route, data or None, {"Content-Type": "application/json"})
        with build_opener(ProxyHandler({})).open(request, timeout=30) as response:
            return loads(response.read())

    def complete(self, requests: Sequence[Request]) -> Iterator[tuple[int, Reply]]:
        """Each request's index and reply, with the seconds that it took."""
        for index, request in enumerate(requests):
            if not self.is_gguf and (request.grammar or request.text is not None):
                raise DroidCallError(
                    "LiteRT-LM's server takes no grammar or rendered prompt. Use GGUF."
                )
            start = time.perf_counter()
            ((_, reply),) = self._server.complete([request])
            text = reply.text.removesuffix(self._end or "")
            yield index, replace(reply, text=text, seconds=time.perf_counter() - start)


def _die_with_parent() -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def _stop(process: "subprocess.Popen[bytes]", home: "TemporaryDirectory[str]") -> None:
    process.kill()  # it has nothing to save
    process.wait()
    home.cleanup()
