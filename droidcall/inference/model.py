"""A model, and the backend that answers for it."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from droidcall.inference.exchange import Backend
from droidcall.inference.local import LocalModel
from droidcall.inference.options import ModelOptions
from droidcall.inference.packages import read_package
from droidcall.inference.runtimes import runtime_named
from droidcall.inference.runtimes.runtime import Runtime
from droidcall.inference.server import Server


@dataclass(frozen=True)
class Model(ModelOptions):
    """A local or served model. Nothing is loaded or contacted until `open`."""

    def open(self) -> Backend:
        """Load the weights, start a package's runtime, or make the server's client."""
        if self.is_local and (package := read_package(self.name)):
            return runtime_named(package["format"])(
                Path(self.name) / package["model"], self.timeout
            )
        return LocalModel(self) if self.is_local else Server(self)

    @contextmanager
    def running(self) -> Iterator[Backend]:
        """The opened backend. A runtime that it started is stopped at the end."""
        backend = self.open()
        with backend if isinstance(backend, Runtime) else nullcontext():
            yield backend
