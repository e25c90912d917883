"""`droidcall predict`: ask a trained model as its app would. No function is run."""

from collections.abc import Iterable, Iterator
from dataclasses import KW_ONLY, dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Annotated

from droidcall.core.conversation import ASK, CALL, DECLINE, UNDECIDED, Call, Turn
from droidcall.core.english.replies import may_ask
from droidcall.core.errors import DroidCallError
from droidcall.core.jsontext import Object, dumps
from droidcall.core.options import Option, OptionGroup, command
from droidcall.core.reports import Report
from droidcall.core.times import parse_time
from droidcall.models.inference.dialogue import INVALID, Dialogue, Heard, Outcome
from droidcall.models.inference.exchange import Backend
from droidcall.models.inference.options import Constrain, MaxTokens, TrustRemoteCode
from droidcall.models.shipping.app import App, blanks_at, model_in
from droidcall.reading.options import CatalogFile


class Chat:
    """A dialogue with a trained model."""

    def __init__(
        self, app: App, backend: Backend, constrain: bool, max_tokens: int, now: datetime | None
    ) -> None:
        """`now` is the present to state. Without it, that is the time of each turn."""
        self._app, self._backend, self._max_tokens, self._now = app, backend, max_tokens, now
        self._grammar = app.grammar() if constrain else None
        self._dialogue = Dialogue({tool.name: tool for tool in app.tools}, app.is_as_said)

    def say(self, text: str, at: datetime | None = None) -> Object:
        """The model's reply to the user's words, which are said just now or `at` that time."""
        outcome = self.hear(text, at)
        marks = {"is_correction": outcome.is_correction, "drops_question": outcome.drops_question}
        reply: Object = outcome.heard.reply
        return reply | marks

    def hear(self, text: str, at: datetime | None = None) -> Outcome:
        """As `say`, with the turns that the reply rests on."""
        if not (text := self._app.plain(text)):
            raise DroidCallError("The request is empty. Say what the phone should do.")
        at = at or datetime.now().replace(microsecond=0)
        steps = self._dialogue.hear(text, at)
        turns = next(steps)
        while True:
            heard = self._ask(turns, self._now or at)
            try:
                turns = steps.send(heard)
            except StopIteration as end:
                outcome: Outcome = end.value
                return outcome

    def _ask(self, turns: list[Turn], now: datetime) -> Heard:
        request = self._app.request(turns, blanks_at(now), self._max_tokens)
        ((_, reply),) = self._backend.complete([replace(request, grammar=self._grammar)])
        read = {**self._app.read(reply, now), "reply": reply.text, "confidence": reply.confidence}
        kind = read["kind"]
        if kind in (ASK, UNDECIDED):
            kind = ASK if may_ask(Turn("assistant", read["text"])) else UNDECIDED
        written = self._app.plain(reply.text if self._app.is_as_said else read["text"])
        drafted = read.get("as_said") or read.get("draft") or []
        return Heard(kind, written, [Call(**call) for call in drafted], read)


def describe_reply(outcome: Object) -> list[str]:
    """A line for each call, or the model's words."""
    if outcome["kind"] == CALL:
        return [f"{call['name']} {dumps(call['arguments'])}" for call in outcome["calls"]]
    if outcome["kind"] == DECLINE and outcome["drops_question"]:
        return ["decline: The question is dropped."]
    if outcome["kind"] == INVALID:
        return [f"invalid: {outcome['text']}", f"The model wrote: {outcome['reply']}"]
    return [f"{outcome['kind']}: {outcome['text']}"]


@dataclass(frozen=True)
class PredictOptions(OptionGroup):
    """The arguments of `predict`."""

    model: Annotated[
        str | Path, Option("An adapter, a merged model or a package.", "MODEL", words=1)
    ]
    request: Annotated[
        str, Option("What the user says. The command reads lines without it.", "REQUEST", words="?")
    ]
    _: KW_ONLY
    now: Annotated[
        str | datetime | None, Option("The present to state, as YYYY-MM-DDTHH:MM.", "TIME")
    ] = None
    constrain: Constrain = False
    max_tokens: MaxTokens = 512
    catalog: CatalogFile = None
    trust_remote_code: TrustRemoteCode = False


@command(PredictOptions)
def predict(options: PredictOptions) -> Report:
    """Ask a trained model, and return its reply's `kind`, validated `calls` and `text`.

    No function is run. The kind is "call", "ask", "decline", "answer" or "invalid", or it is
    "undecided" for words whose kind no rule can tell. In `app`, a question also has the `missing`
    parameters, and its unfinished calls as `draft`. `confidence` is the probability that the model
    gave this reply, or None where the runtime does not tell. `is_correction` and
    `drops_question` matter only in a dialogue, which the command reads from the terminal.

    Example:
        >>> predict("phone", "Turn on the flashlight.")  # doctest: +SKIP
        turn_on_flashlight {}
    """
    (reply,) = converse(options, [options.request])
    return reply


def converse(options: PredictOptions, requests: Iterable[str]) -> Iterator[Report]:
    """As `predict`, for the turns of a dialogue, with the model loaded once."""
    now = parse_time(options.now) if isinstance(options.now, str) else options.now
    if options.now and not now:
        raise DroidCallError(f"--now is {options.now!r}. Write YYYY-MM-DDTHH:MM.")
    app = App.of(options.model, options.catalog)
    with model_in(options.model, options.trust_remote_code).running() as backend:
        chat = Chat(app, backend, options.constrain, options.max_tokens, now)
        for outcome in map(chat.say, requests):
            yield Report(outcome, describe_reply(outcome), ok=outcome["kind"] != INVALID)
