"""The recorder: takes results over HTTP on loopback, keeps them as files, and shows the table."""

import html
import urllib.request
from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path

from droidcall.core.errors import DroidCallError
from droidcall.core.files import replacing
from droidcall.core.jsontext import Object, digest, encode
from droidcall.core.reports import say
from droidcall.models.evaluation import runs
from droidcall.models.loopback import HOST, LoopbackServer, Response, as_json

PORT = 8989
MAX_POST_BYTES = 32 * 2**20
_PAGE = """<!doctype html><html lang="en"><meta charset="utf-8"><title>Results</title>
<style>body{{font:15px system-ui;margin:2rem}}table{{border-collapse:collapse}}
th,td{{text-align:left;padding:.4rem .8rem;border-bottom:1px solid #8884}}</style>
<h1>Results</h1><p>Accuracy with its 95% interval.
<a href="results.csv">CSV</a></p>{table}</html>"""


def _page(results: list[runs.Result]) -> str:
    if not results:
        return _PAGE.format(table="None yet.")
    header, *lines = runs.table(results)
    rows = [_table_row("th", header), *(_table_row("td", line) for line in lines)]
    return _PAGE.format(table=f"<table>{''.join(rows)}</table>")


def _table_row(tag: str, cells: list[str]) -> str:
    return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}" for cell in cells)


def serve(folder: Path, port: int = PORT) -> None:
    """Run the recorder on loopback until it is interrupted. It keeps results under `folder`."""

    def keep(body: bytes) -> Response:
        result = runs.parse_result(body, "The request's body")
        name = digest([result.run, result.model, result.task]).hex()[:16]
        with replacing(folder / "recorded" / f"result-{name}.json") as file:
            file.write(body)
        return as_json({"run": result.run}, HTTPStatus.CREATED)

    def shown(write: Callable[[list[runs.Result]], str], type: str) -> Response:
        return Response(write(runs.load_results(folder)).encode(), f"{type}; charset=utf-8")

    with LoopbackServer(port, MAX_POST_BYTES) as server:
        server.routes = {
            "POST /results": keep,
            "GET /": lambda _: shown(_page, "text/html"),
            "GET /results.csv": lambda _: shown(runs.to_csv, "text/csv"),
        }
        say(f"Recording into {folder} at {server.url}")
        server.serve_forever()


def record(result: Object, url: str) -> None:
    """Post a result to a recorder."""
    if not url.startswith(("http://", "https://")):
        raise DroidCallError(f"--record must be a URL such as http://{HOST}:{PORT}.")
    body = encode({key: value for key, value in result.items() if key != "folder"})
    address = f"{url.rstrip('/').removesuffix('/results')}/results"
    request = urllib.request.Request(address, body, {"Content-Type": "application/json"})
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        direct.open(request, timeout=30).close()
    except OSError as error:
        raise DroidCallError(
            f"The result is saved in {result['folder']}, but the recorder did not take it "
            f"({error}). Start `droidcall results serve`, and run this again."
        ) from None
