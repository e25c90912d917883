"""droidcall.json: how an adapter or a merged model was trained, so that it is prompted alike."""

from pathlib import Path

from droidcall.support.errors import DroidCallError, RowError
from droidcall.support.files import check_format
from droidcall.support.jsontext import Object, loads

FORMAT_VERSION = 1
RECIPE = "droidcall.json"


def read_recipe(folder: str | Path) -> Object | None:
    """A folder's droidcall.json, or None if it has none."""
    path = Path(folder) / RECIPE
    if not path.is_file():
        return None
    try:
        recipe = loads(path.read_bytes())
    except RowError as error:
        raise DroidCallError(f"{path}: {error}") from None
    check_format(recipe, FORMAT_VERSION, path)
    return dict(recipe)


def base_model_of(adapter: str | Path) -> str:
    """The model that an adapter was trained from."""
    path = Path(adapter) / "adapter_config.json"
    if not path.is_file():
        raise DroidCallError(
            f"{adapter} has no adapter_config.json. Name what `droidcall train` wrote."
        )
    return str(loads(path.read_bytes())["base_model_name_or_path"])
