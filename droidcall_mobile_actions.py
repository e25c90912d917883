"""The `datasets` builder, which converts Mobile Actions, DroidCall or your own rows at load time.

    from droidcall_mobile_actions import load
    rows = load("rectified", source="sample")

On datasets 3.6 this file also runs as a loading script, with the package installed:

    load_dataset("droidcall_mobile_actions.py", "rectified", trust_remote_code=True)
"""

# datasets 3.6 scans a script's import lines, and can follow only absolute ones.
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import datasets
import pyarrow as pa

from droidcall.builders import configs
from droidcall.builders.config import JSON_LIST
from droidcall.core.errors import DroidCallError
from droidcall.core.options import command, declared
from droidcall.dataset.load import Conversion, LoadOptions, RowsWarning, with_our_split_names
from droidcall.dataset.options import ConversionOptions
from droidcall.reading.locations import files_source

__all__ = ["DroidCallConfig", "DroidCallMobileActions", "RowsWarning", "load"]

_VERSION = datasets.Version(version("droidcall-mobile-actions"))

_DESCRIPTION = """\
Requests to a phone with the function calls that serve them, from Google's Mobile Actions,
DroidCall or your own rows. Each call is checked against its function's schema.
"""

_CITATION = """\
@misc{google-mobile-actions,
  title = {Mobile Actions},
  author = {Google},
  url = {https://huggingface.co/datasets/google/mobile-actions}
}
@misc{xie2024droidcall,
  title = {DroidCall: A Dataset for LLM-powered Android Intent Invocation},
  author = {Weikai Xie and Li Zhang and Shihe Wang and Rongjie Yi and Mengwei Xu},
  year = {2024},
  eprint = {2412.00402},
  archivePrefix = {arXiv}
}
"""


@dataclass
class DroidCallConfig(datasets.BuilderConfig):  # type: ignore[misc]
    """The keyword arguments of `load_dataset` on this script. `help(load)` describes each."""

    # Where the rows come from. `data_files` or `data_dir` may take the place of `source`.
    source: Any = None
    from_config: str | None = None
    map: dict[str, str] | None = None
    catalog: str | Path | None = None
    corrections: str | Path | None = None
    intents: str | Path | None = None

    # How they are written.
    seed: int = 0
    num_tools: int | None = None
    separators: tuple[str, str] = ("$", "$")
    prompt: str | Path | None = None
    reasoning: str = "templates"
    system: str | Path | None = None
    one_call_per_turn: bool = False
    reply_config: str | None = None
    columns: str | Sequence[str] = ()

    # The shares of train rows that get a twin.
    negatives: float = 0.0
    clarifications: float = 0.0
    failures: float = 0.0

    on_error: str = "skip"
    num_proc: int | None = None
    streaming: bool = False  # a stream is never cached, so its source need not be hashed

    def __deepcopy__(self, memo: object) -> "DroidCallConfig":
        # datasets copies a config to set its fields, and the copy must not keep what was opened.
        return replace(self)

    @cached_property
    def conversion(self) -> Conversion:
        """The opened source, downloaded if need be, with the job of converting it."""
        names = [*declared(ConversionOptions), "on_error", "num_proc"]
        options = {name: getattr(self, name) for name in names}
        return Conversion(LoadOptions(self.name, self._chosen_source(), **options))

    def _chosen_source(self) -> Any:
        if sum(place is not None for place in (self.source, self.data_files, self.data_dir)) > 1:
            raise DroidCallError("Give just one of source, data_files and data_dir.")
        if self.data_files is not None:
            return files_source(datasets.DownloadManager().download, self.data_files)
        return self.source if self.data_dir is None else Path(self.data_dir)

    def create_config_id(self, config_kwargs: dict[str, Any], custom_features: Any = None) -> str:
        """The cache's key. The one that datasets makes ignores the files' content and our code."""
        return f"{self.name}-{'streaming' if self.streaming else self.conversion.cache_key()}"


class DroidCallMobileActions(datasets.ArrowBasedBuilder):  # type: ignore[misc]
    """The builder. It has one config for each format."""

    VERSION = _VERSION
    BUILDER_CONFIG_CLASS = DroidCallConfig
    BUILDER_CONFIGS = [  # noqa: RUF012
        DroidCallConfig(name=name, version=_VERSION) for name in configs.config_names()
    ]
    DEFAULT_CONFIG_NAME = configs.DEFAULT

    _streamed_split: str | None = None  # once it is found, the others need not be looked for

    def _info(self) -> Any:
        row_format = configs.config_named(self.config.name)
        if JSON_LIST in row_format.columns.values() and not hasattr(datasets, "Json"):
            raise DroidCallError(
                f"`{self.config.name}` needs the Json feature, which datasets "
                f"{datasets.__version__} lacks. Load `chat_text`, which has the same rows as JSON "
                "text."
            )
        conversion = self.config.conversion
        return datasets.DatasetInfo(
            description=_DESCRIPTION + row_format.about,
            citation=_CITATION,
            # The rows keep the licence of their source. A user's own file may state none.
            license=", ".join(conversion.source.origin.licenses) or "unknown",
            features=datasets.Features.from_arrow_schema(conversion.schema),
        )

    def _split_generators(self, dl_manager: Any) -> list[Any]:
        conversion = self.config.conversion
        if isinstance(dl_manager, datasets.StreamingDownloadManager):
            files = dict.fromkeys(conversion.splits_to_stream(self._streamed_split))
        elif self.config.streaming:
            raise DroidCallError("A builder with streaming=True can't be cached. Leave that out.")
        else:
            files = conversion.write_into(Path(self._output_dir))
        return [
            datasets.SplitGenerator(name=split, gen_kwargs={"split": split, "file": file})
            for split, file in files.items()
        ]

    def _generate_tables(self, split: str, file: Path | None) -> Iterator[tuple[Any, Any]]:
        batches = _read_and_delete(file) if file else self.config.conversion.stream(split)
        key_class = getattr(datasets.builder, "Key", None)  # datasets 4.4 and later ask for these
        for number, batch in enumerate(batches):
            key = key_class(0, number) if key_class else number
            yield key, pa.Table.from_batches([batch])

    def as_dataset(self, split: Any = None, *arguments: Any, **keywords: Any) -> Any:
        """As in `datasets`. A split may also have another usual name, such as "eval"."""
        rows = super().as_dataset(with_our_split_names(split), *arguments, **keywords)
        self.config.conversion.report_from(Path(self.cache_dir))
        return rows

    def as_streaming_dataset(self, split: Any = None, base_path: str | None = None) -> Any:
        """As in `datasets`. A split may also have another usual name, such as "eval"."""
        split = with_our_split_names(split)
        self._streamed_split = str(split)
        return super().as_streaming_dataset(split, base_path)


def _read_and_delete(path: Path) -> Iterator[Any]:
    with pa.OSFile(str(path)) as file:
        yield from pa.ipc.open_stream(file)
    path.unlink()


@command(LoadOptions)
def load(options: LoadOptions) -> Any:
    """Convert a source at load time, and return what `load_dataset` would.

    Example:
        >>> load("rectified", "sample").num_rows
        {'train': 64, 'test': 16}
    """
    configs.config_named(options.config)  # our error lists the configs in words
    cache = Path(options.cache_dir or datasets.config.HF_DATASETS_CACHE).expanduser()
    try:
        cache.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        fix = "Pass cache_dir, or set HF_HOME."
        raise DroidCallError(f"Can't make the cache: {error}. {fix}") from None
    fields = options.given(LoadOptions)
    for name in ("config", "split", "cache_dir"):
        fields.pop(name, None)
    builder = DroidCallMobileActions(cache_dir=str(cache), config_name=options.config, **fields)
    if options.streaming:
        return builder.as_streaming_dataset(options.split)
    builder.download_and_prepare()
    return builder.as_dataset(options.split)
