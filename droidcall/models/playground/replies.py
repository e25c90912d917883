"""Asks the model for each tab of the page, one request at a time."""

import time
from concurrent.futures import Executor
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache

from droidcall.core.conversation import ASK, CALL, Call
from droidcall.core.jsontext import Object
from droidcall.models.inference.exchange import Backend
from droidcall.models.playground.forms import Exchange, form_calls
from droidcall.models.shipping.app import App
from droidcall.models.shipping.predict import Chat

_MOST_DIALOGUES = 64


@dataclass
class _Tab:
    chat: Chat
    exchanges: list[Object] = field(default_factory=list)  # those that the last reply rests on


class Replies:
    """The model behind the page. `worker` has one thread, so that each caller gets its turn."""

    def __init__(
        self, app: App, backend: Backend, worker: Executor, constrain: bool, max_tokens: int
    ) -> None:
        self._tools = {tool.name: tool for tool in app.tools}
        self._app, self._worker = app, worker
        self._new_tab = lambda _: _Tab(Chat(app, backend, constrain, max_tokens, None))
        self._tab_of = lru_cache(_MOST_DIALOGUES)(self._new_tab)

    def to(self, request: str, dialogue: str | None = None) -> Object:
        """The reply to a turn of a dialogue, or to a request that stands alone."""
        return self._worker.submit(self._reply, request, dialogue).result()

    def _reply(self, request: str, dialogue: str | None) -> Object:
        tab = (self._tab_of if dialogue else self._new_tab)(dialogue)
        now, start = datetime.now().replace(microsecond=0), time.perf_counter()
        outcome = tab.chat.hear(self._app.plain(request) or "…", now)
        reply, as_said = outcome.heard.reply, outcome.heard.as_said
        calls = form_calls(as_said, self._tools, now) or [Call(**call) for call in reply["calls"]]
        exchange = Exchange(request, calls, as_said).to_json()
        earlier, uses_earlier = tab.exchanges, len(outcome.turns) > 1
        may_go_on = reply["kind"] in (ASK, CALL) and calls
        tab.exchanges = [*(earlier if uses_earlier else ()), exchange] if may_go_on else []
        return exchange | {
            "now": now.isoformat(),
            "kind": reply["kind"],
            "text": reply["text"],
            "confidence": reply["confidence"],
            "milliseconds": round(1000 * (time.perf_counter() - start)),
            "is_correction": outcome.is_correction,
            "drops_question": outcome.drops_question,
            "earlier": earlier,
            "uses_earlier": uses_earlier,
        }
