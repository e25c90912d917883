"""The options that decide how rows are written, and the context that gives them to a builder."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, TypeVar

from droidcall.core.conversation import Conversation
from droidcall.core.errors import DroidCallError, Problem
from droidcall.core.files import read_text
from droidcall.core.jsontext import Object
from droidcall.core.options import Option, OptionGroup, Seed, declared
from droidcall.core.syntax import tags
from droidcall.core.syntax.listing import Prompt, read_prompt
from droidcall.reading.catalog import Catalog

_Result = TypeVar("_Result")
USUAL_TOOLS = 4  # as in the DroidCall paper
_FILE_FLAGS = {"prompt": ["--prompt", "prompt.toml"], "system": ["--system", "system.txt"]}
ALL_CONFIGS = "droidcall.builders.configs:config_names"
ConfigName = Annotated[str, Option("The format of the rows.", listed=ALL_CONFIGS, once=True)]


def _twin(behaviour: str) -> Option:
    text = f"The share of train rows that get a twin which {behaviour}."
    return Option(text, "FRACTION", lowest=0, highest=1)


@dataclass(frozen=True, kw_only=True)
class RowOptions(OptionGroup):
    """A builder finds each of these in `context.options`."""

    heading = "how rows are written"
    seed: Seed = 0
    num_tools: Annotated[
        int | None,
        Option(
            "Fill every row's functions up to this number with distractors. By default, rows in "
            "DroidCall's shape and rows without tools are filled up to 4.",
            lowest=0,
        ),
    ] = None
    separators: Annotated[
        tuple[str, str], Option("What a code or json reply stands between.", "START END")
    ] = ("$", "$")
    prompt: Annotated[
        str | Path | None, Option("A TOML file with your own wording for code and json.", "FILE")
    ] = None
    reasoning: Annotated[
        str,
        Option(
            "The thoughts of `rectified`: templates alone, or with worked-out dates, values from "
            "results and the order of calls.",
            choices=("templates", "derived"),
        ),
    ] = "templates"
    system: Annotated[
        str | Path | None,
        Option(
            "A text to replace the system message of `rectified`. {tools} and {system} stand for "
            "the tools and the source's own system text.",
            "FILE",
        ),
    ] = None
    one_call_per_turn: Annotated[
        bool, Option("Give each call a turn of its own, as Llama 3.1's template needs.")
    ] = False


@dataclass(frozen=True, kw_only=True)
class TwinOptions(RowOptions):
    """The table of twins. Each field has a module of the same name in `twins/`."""

    negatives: Annotated[float, _twin("lacks the tool, and declines")] = 0.0
    clarifications: Annotated[float, _twin("lacks a value, and asks for it")] = 0.0
    failures: Annotated[float, _twin("gets an error, and says so")] = 0.0


@dataclass(frozen=True, kw_only=True)
class ReplyOptions(OptionGroup):
    """For the configs `prompts` and `preferences`."""

    heading = RowOptions.heading
    reply_config: Annotated[
        str | None,
        Option(
            "The config whose prompt and syntax `prompts` and `preferences` use (default: chat)."
        ),
    ] = None


TWINS = tuple(name for name, option in declared(TwinOptions).items() if option.owner is TwinOptions)


@dataclass(frozen=True, kw_only=True)
class RowSettings(TwinOptions, ReplyOptions):
    """All the options that decide a row's bytes, with the content of the files that they name."""

    prompt: Prompt = field(default=Prompt())  # type: ignore[assignment]
    system: str = tags.SYSTEM_TEMPLATE

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.negatives and "{tools}" not in self.system:
            raise DroidCallError(
                "The --system file shows no tools, so a twin that lacks one would contradict its "
                "row. Add {tools} to the file, or drop --negatives."
            )

    @property
    def tools_to_show(self) -> int:
        """How many tools a row shows once it is filled up with distractors."""
        return USUAL_TOOLS if self.num_tools is None else self.num_tools

    @staticmethod
    def chosen_in(options: Mapping[str, Any]) -> Object:
        """The settings among a command's options, without those that are None."""
        names = [*declared(TwinOptions), *declared(ReplyOptions)]
        chosen = {name: options[name] for name in names if options.get(name) is not None}
        if "prompt" in chosen:
            chosen["prompt"] = read_prompt(Path(chosen["prompt"]))
        if "system" in chosen:
            chosen["system"] = read_text(Path(chosen["system"])).replace("\r\n", "\n").strip()
        return chosen

    @classmethod
    def of(cls, options: RowOptions) -> "RowSettings":
        """The settings of a command's options."""
        return cls(**cls.chosen_in(vars(options)))

    def flags(self) -> list[str]:
        """The command-line words for what differs from the defaults."""
        defaults, words = RowSettings(), []
        for name in asdict(self):
            if getattr(self, name) != getattr(defaults, name):
                words += _FILE_FLAGS.get(name) or self.as_words([name])
        return words

    def to_json(self) -> Object:
        """The options as a manifest or an adapter stores them."""
        stored = {
            **asdict(self),
            "separators": list(self.separators),
            "num_tools": self.tools_to_show,
            "fill_all": self.num_tools is not None,  # whether the user chose that number
        }
        if not self.reply_config:
            del stored["reply_config"]
        return stored

    @classmethod
    def from_json(cls, stored: Object) -> "RowSettings":
        """Read what `to_json` stored, in this release or an earlier one."""
        options = {
            "system": tags.EARLIER_SYSTEM_TEMPLATE,
            "reasoning": "derived",
            **stored,
            "prompt": Prompt(**stored["prompt"]),
        }
        if not options.pop("fill_all", False) and options["num_tools"] == USUAL_TOOLS:
            options["num_tools"] = None
        return cls(**options)


@dataclass
class Context:
    """The options and the catalogue, and a place for a builder's warnings."""

    options: RowSettings = field(default=RowSettings())
    catalog: Catalog = field(default_factory=Catalog)
    tools_are_chosen: bool = False  # so they are neither filled up nor shuffled again
    warnings: list[Problem] = field(default_factory=list)  # a builder adds to these
    survey: Any = None  # the result of the config's `survey`
    # What a `shared` function has worked out for this row. With None, nothing is kept.
    # `replace` does not copy it, since other options may give other results.
    shared: dict[Any, Any] | None = field(default=None, init=False, repr=False)


def shared(
    function: Callable[[Conversation, Context], _Result],
) -> Callable[[Conversation, Context], _Result]:
    """Run a step once for a row, however many configs need it.

    They all get the same object, so a caller must not change it. The step's warnings come once.
    """

    @wraps(function)
    def once(conversation: Conversation, context: Context) -> _Result:
        if context.shared is None:
            return function(conversation, context)
        key = function, id(conversation)
        if key not in context.shared:
            # The conversation is kept too, so that no other can get its id.
            context.shared[key] = function(conversation, context), conversation
        result: _Result = context.shared[key][0]
        return result

    return once
