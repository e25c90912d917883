"""`droidcall play`: the command, and what its page may ask of the server."""

import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import KW_ONLY, dataclass
from datetime import datetime
from http import HTTPStatus
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import msgspec

from droidcall.builders.options import Context
from droidcall.builders.turns import as_function
from droidcall.core import drafts
from droidcall.core.errors import DroidCallError, RowError, clip
from droidcall.core.jsontext import Object
from droidcall.core.options import Option, OptionGroup, command
from droidcall.core.reports import Report, fill_page, say
from droidcall.models.inference.options import Constrain, MaxTokens, TrustRemoteCode
from droidcall.models.inference.recipe import read_recipe
from droidcall.models.loopback import LoopbackServer, Response, Routes, as_json
from droidcall.models.playground.backlog import Backlog, read_requests
from droidcall.models.playground.forms import Exchange, field_errors, fields_of
from droidcall.models.playground.hints import requests_to_try, train_command
from droidcall.models.playground.replies import Replies
from droidcall.models.playground.saved import SavedRows, open_saved
from droidcall.models.shipping.app import App, model_in
from droidcall.models.tagger.examples import examples_in
from droidcall.models.training.data import views_to_learn
from droidcall.reading.catalog import catalog_for
from droidcall.reading.files.records import record_from_value
from droidcall.reading.options import CatalogFile
from droidcall.validators.rows import examine

_MOST_BYTES = 2**18  # of one request to the server
_PAGE = Path(__file__).with_name("page.html")
# What follows an error's cause, such as " Use `chat`.". The page has no such keys and configs.
_ADVICE_FOR_FILES = re.compile(r"(?<=\.) [^.]*`.*")


@dataclass(frozen=True)
class PlayOptions(OptionGroup):
    """The arguments of `play`."""

    model: Annotated[
        str | Path, Option("A tagger, an adapter, a merged model or a package.", "MODEL", words=1)
    ]
    out: Annotated[str | Path, Option("The rows that you save. A restart goes on with it.", "FILE")]
    _: KW_ONLY
    requests: Annotated[
        str | Path | None, Option("Requests to label: the lines of a text, or a sheet.", "FILE")
    ] = None
    column: Annotated[
        str | None, Option("The sheet's column, if its header is no usual one.", "HEADER")
    ] = None
    port: Annotated[int, Option("The port on 127.0.0.1, or 0 for any.", lowest=0)] = 8990
    constrain: Constrain = False
    max_tokens: MaxTokens = 512
    catalog: CatalogFile = None
    trust_remote_code: TrustRemoteCode = False


@command(PlayOptions)
def play(options: PlayOptions) -> Report:
    """Serve a page on which to try a model and label requests. At Ctrl-C, return how many `rows`.

    Example:
        >>> play("tagger", "real.jsonl", requests="requests.txt")  # doctest: +SKIP
        real.jsonl has 50 rows.
    """
    app = App.of(options.model, options.catalog)
    requests = read_requests(Path(options.requests), options.column) if options.requests else []
    with ExitStack() as stack:
        saved = stack.enter_context(open_saved(Path(options.out)))
        server = stack.enter_context(LoopbackServer(options.port, _MOST_BYTES))
        backend = stack.enter_context(model_in(options.model, options.trust_remote_code).running())
        worker = stack.enter_context(ThreadPoolExecutor(1))
        replies = Replies(app, backend, worker, options.constrain, options.max_tokens)
        backlog = Backlog(requests, replies.to)
        stack.callback(backlog.stop)
        backlog.start(_labelled(saved.all()))
        server.routes = Desk(app, replies, saved, backlog, _page_data(app, options)).routes()
        say(f"Ctrl-C ends this. Open {server.url}")
        with suppress(KeyboardInterrupt):
            server.serve_forever()
        count = len(saved.all())
    return Report({"rows": count}, [f"{options.out} has {count:,} rows."])


def _labelled(rows: dict[str, Object]) -> set[str]:
    return {row["request"] for row in rows.values() if not row.get("before")}


def _page_data(app: App, options: PlayOptions) -> Object:
    """What does not change while the page is open."""
    recipe = read_recipe(options.model) or {}
    return {
        "model": str(options.model),
        "out": str(options.out),
        "command": train_command(recipe, Path(options.model), Path(options.out)),
        "suggestions": requests_to_try(recipe, app),
        "tools": [
            {"name": tool.name, "fields": fields_of(drafts.schema_of(tool))} for tool in app.tools
        ],
    }


class _Say(msgspec.Struct):
    request: str
    dialogue: str


class _Save(msgspec.Struct):
    exchanges: Annotated[list[Exchange], msgspec.Meta(min_length=1)]  # the last one is labelled
    now: datetime
    replaces: str | None = None


class _Choice(msgspec.Struct):
    """What the list of rows and the backlog are to show, after one row is removed or skipped."""

    remove: str | None = None
    skip: str | None = None
    rows: int = 20


class Desk:
    """Answers the page."""

    def __init__(
        self, app: App, replies: Replies, saved: SavedRows, backlog: Backlog, data: Object
    ) -> None:
        self._app, self._replies, self._saved, self._backlog = app, replies, saved, backlog
        self._tools = {tool.name: tool for tool in app.tools}
        self._declarations = [as_function(tool.declaration()) for tool in app.tools]
        self._page = fill_page(_PAGE, data).encode()

    def routes(self) -> Routes:
        """The page, and the three things that it posts."""
        return {
            "GET /": lambda _: Response(self._page, "text/html; charset=utf-8"),
            "POST /say": _taking(_Say, self._say),
            "POST /save": _taking(_Save, self._save),
            "POST /state": _taking(_Choice, self._state),
        }

    def _say(self, turn: _Say) -> Response:
        if not turn.request.strip():
            raise DroidCallError("The request is empty. Say what the phone should do.")
        return as_json(self._replies.to(turn.request.strip(), turn.dialogue))

    def _state(self, choice: _Choice) -> Response:
        if choice.remove:
            self._saved.remove(choice.remove)
        if choice.skip:
            self._backlog.skip(choice.skip)
        rows = self._saved.all()
        newest = [self._shown(id, rows[id]) for id in islice(reversed(rows), max(choice.rows, 0))]
        labelled = _labelled(rows)
        self._backlog.start(labelled)  # a request whose row was removed waits again
        backlog = self._backlog.to_json(labelled)
        return as_json({"count": len(rows), "rows": newest, "backlog": backlog})

    def _shown(self, id: str, row: Object) -> Object:
        labels = zip(row.get("before", ()), row.get("replies", ()), strict=False)
        earlier = [Exchange.of_label(*pair, self._tools).to_json() for pair in labels]
        own = Exchange.of_label(row["request"], row, self._tools).to_json()
        return own | {"id": id, "now": row["now"], "earlier": earlier, "uses_earlier": True}

    def _save(self, form: _Save) -> Response:
        *earlier, last = form.exchanges
        for call in (call for exchange in form.exchanges for call in exchange.calls):
            if call.name not in self._tools:
                raise DroidCallError(f"This model has no function {clip(call.name)}.")
        if errors := list(field_errors(last.calls, self._tools)):
            answer = {"error": "Nothing was saved. Mend the marked values.", "fields": errors}
            return as_json(answer, HTTPStatus.UNPROCESSABLE_ENTITY)
        row: Object = {"request": last.request, "now": form.now.isoformat()}
        if earlier:
            row["before"] = [exchange.request for exchange in earlier]
            row["replies"] = [exchange.label(self._tools, form.now) for exchange in earlier]
        row |= last.label(self._tools, form.now)
        warning = self._why_not_learned(row | {"tools": self._declarations})
        id = self._saved.save(row, self._declarations, form.replaces)
        return as_json({"id": id, "warning": warning})

    def _why_not_learned(self, row: Object) -> str | None:
        """Why `train` would set a valid row aside. Raises RowError if it is not valid."""
        record = record_from_value("the form", 1, row)
        conversation = examine(record, "train", catalog_for(None)).valid()
        try:
            view, *_ = views_to_learn(conversation, self._app.config, Context(self._app.options))
            if self._app.is_tagger:
                examples_in(view.messages, self._tools)
        except RowError as error:
            cause = _ADVICE_FOR_FILES.sub("", error.message).replace("This config", "The model", 1)
            return f"`evaluate` can use it, but `train` will set it aside. {cause}"
        return None


def _taking(kind: type, answer: Callable[[Any], Response]) -> Callable[[bytes], Response]:
    """A route whose body is JSON of this type."""

    def route(body: bytes) -> Response:
        try:
            return answer(msgspec.json.decode(body, type=kind))
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise DroidCallError(f"The request can't be read: {error}.") from None

    return route
