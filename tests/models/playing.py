"""`play` in a thread of this process, on the scripted model of the table of dialogues."""

import json
import threading
import urllib.error
import urllib.request
from contextlib import contextmanager, nullcontext
from pathlib import Path
from queue import Queue
from types import SimpleNamespace
from unittest import mock

from dialogues import FUNCTIONS, reply_to
from helpers import TEXT, call, function, write

import droidcall
from droidcall.builders.options import RowSettings
from droidcall.models.inference.exchange import Reply
from droidcall.models.loopback import LoopbackServer

GUEST = {"type": "object", "properties": {"name": TEXT, "pin": TEXT}, "required": ["name", "pin"]}
TOOLS = [
    *FUNCTIONS,
    function("invite", ["guest"], guest=GUEST, gifts={"type": "array", "items": TEXT}),
]


class Scripted:
    """The longer a request, the surer its reply."""

    def __init__(self):
        self.gate = threading.Semaphore(10**6)

    def complete(self, requests):
        assert self.gate.acquire(timeout=20)
        messages = requests[0].messages
        yield 0, Reply(reply_to(messages), confidence=min(len(messages[-1]["content"]), 99) / 100)


def model_folder():
    recipe = {"format_version": 1, "config": "app", "options": RowSettings().to_json()}
    recipe |= {"tools": TOOLS, "model": "an/encoder", "sources": ["my rows.jsonl"], "tagger": True}
    row = {"request": "Buy two", "kind": "call", "calls": [call("buy", item="two")]}
    write("my rows.jsonl", [row])
    Path("model").mkdir(exist_ok=True)
    Path("model/droidcall.json").write_text(json.dumps(recipe))
    return "model"


def poster(url):
    def post(path, body, **headers):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        headers = {"Content-Type": "application/json"} | headers
        try:
            response = urllib.request.urlopen(urllib.request.Request(url + path, data, headers))
        except urllib.error.HTTPError as error:
            response = error
        with response:
            return response.status, json.load(response)

    return post


@contextmanager
def playing(backend=None, out="real.jsonl", **options):
    """Gives the server's `url`, and `post(path, body)`, which returns a status and JSON."""
    servers, serve = Queue(), LoopbackServer.serve_forever
    model = SimpleNamespace(running=lambda: nullcontext(backend or Scripted()))

    def started(server):
        servers.put(server)
        serve(server, 0.01)

    with (
        mock.patch("droidcall.models.playground.play.model_in", return_value=model),
        mock.patch.object(LoopbackServer, "serve_forever", started),
    ):
        options = {"port": 0} | options
        thread = threading.Thread(target=droidcall.play, args=[model_folder(), out], kwargs=options)
        thread.start()
        server = servers.get(timeout=20)
    try:
        yield SimpleNamespace(
            url=server.url, post=poster(server.url), address=server.server_address
        )
    finally:
        server.shutdown()
        thread.join()
