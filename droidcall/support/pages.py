"""Self-contained HTML pages: a template, what all pages share, and the data."""

from pathlib import Path

from droidcall.support.jsontext import Object, compact, escape_tags

_HEAD = Path(__file__).with_name("head.html")


def fill_page(template: Path, data: Object) -> str:
    """The template with `{{head}}` and `{{data}}` filled in."""
    page = template.read_text(encoding="utf-8").replace("{{head}}", _HEAD.read_text("utf-8"))
    return page.replace("{{data}}", escape_tags(compact(data)))
