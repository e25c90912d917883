"""`droidcall merge`: a base model and its adapter as one standalone folder."""

import shutil
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Annotated, Any

from droidcall.core.errors import DroidCallError, require
from droidcall.core.files import refuse_foreign_files, replacing_folder, write_json
from droidcall.core.jsontext import loads
from droidcall.core.options import Option, OptionGroup, command
from droidcall.core.reports import Report
from droidcall.core.tokenizers import load_tokenizer
from droidcall.models.inference.options import TrustRemoteCode
from droidcall.models.inference.recipe import (
    FORMAT_VERSION,
    RECIPE,
    base_model_of,
    has_tokenizer,
    read_recipe,
)
from droidcall.models.inference.weights import load_model

_SENTENCEPIECE = "tokenizer.model"
_MTP_LAYERS = ("mtp_num_hidden_layers", "num_nextn_predict_layers")
# transformers reads both names of a Granite's layer, but llama.cpp knows only the published one.
_GRANITE_LAYERS = {"linear_attention": "mamba", "full_attention": "attention"}


@dataclass(frozen=True)
class MergeOptions(OptionGroup):
    """The arguments of `merge`."""

    adapter: Annotated[str | Path, Option("What `train` wrote.", "ADAPTER", words=1)]
    out: Annotated[str | Path, Option("The folder to write.", "DIR")]
    _: KW_ONLY
    model: Annotated[str | Path | None, Option("The base model, if it has moved.")] = None
    dtype: Annotated[
        str,
        Option("Half precision rounds the weights.", choices=("float32", "bfloat16", "float16")),
    ] = "float32"
    trust_remote_code: TrustRemoteCode = False


@command(MergeOptions)
def merge(options: MergeOptions) -> Report:
    """Fold an adapter into its base model, and return the `folder` of the standalone model.

    Example:
        >>> merge("adapter", "merged")  # doctest: +SKIP
        The merged model is in merged.
    """
    adapter, trust_remote_code = options.adapter, options.trust_remote_code
    if "tagger" in (read_recipe(adapter) or {}):
        raise DroidCallError(
            f"{adapter} is a tagger, which is a whole model and has nothing to merge. "
            "`predict`, `evaluate --model` and `package` take its folder as it is."
        )
    recorded_base = base_model_of(adapter)  # refuses a folder that is no adapter
    base = str(options.model or recorded_base)
    recipe = read_recipe(adapter) or {"format_version": FORMAT_VERSION, "model": base}
    with replacing_folder(Path(options.out), _check_ours) as folder:
        merged = load_model(base, adapter, "float32", trust_remote_code)
        merged.to(getattr(require("torch", "local"), options.dtype)).save_pretrained(folder)
        _mend_config(folder / "config.json", merged)
        tokenizer_source = adapter if has_tokenizer(adapter) else base
        tokenizer = load_tokenizer(tokenizer_source, None, trust_remote_code)
        tokenizer.save_pretrained(folder)
        _keep_sentencepiece(base, tokenizer, folder)
        files = filter(Path.is_file, folder.rglob("*"))
        names = sorted(path.relative_to(folder).as_posix() for path in files)
        write_json(folder / RECIPE, {**recipe, "merged": names})
    return Report({"folder": str(options.out)}, [f"The merged model is in {options.out}."])


def _mend_config(path: Path, model: Any) -> None:
    """Make the saved config say what converters need to hear."""
    config = loads(path.read_bytes())
    # transformers does not load the layers that predict several tokens, so they were not saved.
    if not any("mtp" in name.split(".") for name in model.state_dict()):
        config |= {key: 0 for key in _MTP_LAYERS if config.get(key)}
    if config["model_type"] == "granitemoehybrid":
        config["layer_types"] = [_GRANITE_LAYERS.get(name, name) for name in config["layer_types"]]
    write_json(path, config)


def _keep_sentencepiece(base: str, tokenizer: Any, folder: Path) -> None:
    """Save tokenizer.model and `added_tokens_decoder`, which transformers 5 leaves out.

    The converters for phones read Gemma's vocabulary from those two.
    """
    try:
        original = require("transformers.utils", "local").cached_file(base, _SENTENCEPIECE)
    except OSError:  # most models have no such file
        return
    shutil.copyfile(original, folder / _SENTENCEPIECE)
    added_tokens = {
        str(token_id): token.__getstate__()
        for token_id, token in tokenizer.added_tokens_decoder.items()
    }
    path = folder / "tokenizer_config.json"
    write_json(path, loads(path.read_bytes()) | {"added_tokens_decoder": added_tokens})


def _check_ours(folder: Path) -> None:
    """Refuse to replace a folder that holds anything but an earlier merge."""
    files = (read_recipe(folder) or {}).get("merged")
    refuse_foreign_files(folder, {*files, RECIPE} if files else set())
