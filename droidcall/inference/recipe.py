"""droidcall.json: how an adapter or a merged model was trained, so that it is prompted alike."""

from pathlib import Path

from droidcall.builders.configs import config_named
from droidcall.conversation.model import Conversation
from droidcall.english.present import current_time
from droidcall.support.errors import DroidCallError
from droidcall.support.jsontext import Object, loads
from droidcall.support.stored import read_stored

FORMAT_VERSION = 1
RECIPE = "droidcall.json"
_MOST_TOOLS = 200  # with more, the rows are not those of one app


def read_recipe(folder: str | Path) -> Object | None:
    """A folder's droidcall.json, or None if it has none."""
    return read_stored(Path(folder) / RECIPE, FORMAT_VERSION)


def describe_app(rows: list[Conversation], config: str) -> Object:
    """The tools that a model learns, and a system text like those that it sees."""
    tools = {tool.name: tool for row in rows for tool in row.tools}
    if len(tools) > _MOST_TOOLS and config_named(config).lists_tools:
        return {}
    dated = (row.system for row in rows if current_time(row.system))
    declared = [tools[name].declaration() for name in sorted(tools)]
    return {"tools": declared, "system": next(dated, rows[0].system)}


def base_model_of(adapter: str | Path) -> str:
    """The model that an adapter was trained from."""
    path = Path(adapter) / "adapter_config.json"
    if not path.is_file():
        raise DroidCallError(
            f"{adapter} has no adapter_config.json. Name what `droidcall train` wrote."
        )
    return str(loads(path.read_bytes())["base_model_name_or_path"])
