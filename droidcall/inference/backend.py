"""A model, and the backend that answers for it."""

from dataclasses import dataclass

from droidcall.inference.exchange import Backend
from droidcall.inference.local import LocalModel
from droidcall.inference.options import ModelOptions
from droidcall.inference.server import Server


@dataclass(frozen=True)
class Model(ModelOptions):
    """A local or served model. Nothing is loaded or contacted until `open`."""

    def open(self) -> Backend:
        """Load the weights, or make the server's client."""
        return LocalModel(self) if self.is_local else Server(self)
