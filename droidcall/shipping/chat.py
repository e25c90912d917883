"""`droidcall predict`: ask a trained model as its app would. No function is run."""

from dataclasses import replace
from datetime import datetime

from droidcall.conversation.model import ASK, CALL, UNDECIDED, Turn
from droidcall.english.replies import may_ask
from droidcall.inference.exchange import Backend
from droidcall.shipping.app import INVALID, App, blanks_at
from droidcall.support.errors import DroidCallError
from droidcall.support.jsontext import Object, dumps


class Chat:
    """A dialogue that remembers only an open question. Any other reply ends a task."""

    def __init__(
        self, app: App, backend: Backend, constrain: bool, max_tokens: int, now: datetime | None
    ) -> None:
        self._app, self._backend, self._max_tokens, self._now = app, backend, max_tokens, now
        self._grammar = app.grammar() if constrain else None
        self._turns: list[Turn] = []

    def say(self, text: str) -> Object:
        """The model's reply to the user's words."""
        if not text.strip():
            raise DroidCallError("The request is empty. Say what the phone should do.")
        turns = [*self._turns, Turn("user", text)]
        request = self._app.request(turns, blanks_at(self._now or datetime.now()), self._max_tokens)
        ((_, reply),) = self._backend.complete([replace(request, grammar=self._grammar)])
        read = self._app.read(reply)
        question = Turn("assistant", read["text"], stated_kind=ASK)
        is_open = read["kind"] in (ASK, UNDECIDED) and may_ask(Turn("assistant", read["text"]))
        self._turns = [*turns, question] if is_open else []
        return {**read, "reply": reply.text}


def describe_reply(read: Object) -> list[str]:
    """A line for each call, or the model's words."""
    if read["kind"] == CALL:
        return [f"{call['name']} {dumps(call['arguments'])}" for call in read["calls"]]
    if read["kind"] == INVALID:
        return [f"invalid: {read['text']}", f"The model wrote: {read['reply']}"]
    return [f"{read['kind']}: {read['text']}"]
