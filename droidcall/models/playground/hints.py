"""What the page suggests: some requests to try, and the command that trains on the saved rows."""

import shlex
from contextlib import suppress
from itertools import islice
from pathlib import Path

from droidcall.core.conversation import Conversation
from droidcall.core.errors import DroidCallError
from droidcall.core.jsontext import Object
from droidcall.models.shipping.app import App
from droidcall.reading.catalog import Catalog
from droidcall.reading.locations import open_source
from droidcall.validators.rows import examine_source

_SUGGESTIONS, _ROWS_READ = 4, 400


def _sources_of(recipe: Object) -> list[str]:
    return list(recipe.get("sources") or [recipe.get("source", "ROWS")])  # a package names none


def train_command(recipe: Object, model: Path, out: Path) -> str:
    """The model's own training again, with the saved rows as one more source."""
    sources = [name for name in _sources_of(recipe) if Path(name).resolve() != out.resolve()]
    words = ["droidcall", "train", *sources, str(out), "--config", recipe["config"]]
    words += ["--model", recipe.get("model", "BASE_MODEL")]
    words += ["--catalog", recipe["catalog"]] if recipe.get("catalog") else []
    name = model.resolve().name
    folders = (f"{name}-{number}" for number in range(2, 1000))
    return shlex.join([*words, "--out", next(new for new in folders if not Path(new).exists())])


def requests_to_try(recipe: Object, app: App) -> list[str]:
    """A short train request for each of a few functions, or else those functions' descriptions.

    A model's folder stores no request, since it may be passed on.
    """
    by_function: dict[str, list[Conversation]] = {}
    for row in _first_rows(Path(_sources_of(recipe)[0]), app):
        if len(row.turns) == 2 and len(row.calls) == 1 and row.split == "train":
            by_function.setdefault(row.calls[0].name, []).append(row)
    requests = []
    for rows in sorted(by_function.values(), key=len, reverse=True):
        with_values = [row for row in rows if row.calls[0].arguments] or rows
        by_length = sorted((row.request for row in with_values), key=len)
        requests.append(by_length[len(by_length) // 4])
    described = [(tool.description or tool.name).splitlines()[0] for tool in app.tools]
    return (requests or described)[:_SUGGESTIONS]


def _first_rows(path: Path, app: App) -> list[Conversation]:
    with suppress(DroidCallError, OSError):
        if path.exists():
            examined = islice(examine_source(open_source(path), Catalog(app.tools)), _ROWS_READ)
            return [row.valid() for *_, row in examined if not row.error]
    return []
