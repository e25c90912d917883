"""What a builder gets besides the conversation."""

from dataclasses import asdict, dataclass, field

from droidcall.conversation.problems import Problem
from droidcall.sources.catalog import Catalog
from droidcall.support.errors import DroidCallError
from droidcall.support.jsontext import Object
from droidcall.syntax.prompts import Prompt

TWINS = ("negatives", "clarifications", "failures")  # the options that add rows


@dataclass(frozen=True)
class Options:
    """Everything but the source that decides a row's bytes."""

    seed: int = 0
    num_tools: int = 4  # a row's tools are filled up to this with distractors
    separators: tuple[str, str] = ("$", "$")
    prompt: Prompt = field(default_factory=Prompt)
    one_call_per_turn: bool = False
    negatives: float = 0.0
    clarifications: float = 0.0
    failures: float = 0.0
    fill_all: bool = False  # fill rows of every shape, as when the user gives `num_tools`

    def __post_init__(self) -> None:
        for name in TWINS:
            if not 0 <= (share := getattr(self, name)) <= 1:
                raise DroidCallError(f"{name} is {share}. Give a fraction from 0 to 1.")
        if isinstance(self.separators, str) or len(self.separators) != 2:
            raise DroidCallError('separators must be a start and an end, such as ("$", "$").')
        if self.num_tools < 0:
            raise DroidCallError(f"num_tools is {self.num_tools}. Give 0 or more.")

    def flags(self) -> list[str]:
        """The command-line words for what differs from the defaults."""
        words = {
            "seed": ["--seed", str(self.seed)],
            "num_tools": ["--num-tools", str(self.num_tools)],
            "separators": ["--separators", *self.separators],
            "prompt": ["--prompt", "prompt.toml"],
            "one_call_per_turn": ["--one-call-per-turn"],
        } | {name: [f"--{name}", str(getattr(self, name))] for name in TWINS}
        changed = [name for name in words if getattr(self, name) != getattr(Options(), name)]
        changed += ["num_tools"] * (self.fill_all and "num_tools" not in changed)
        return [word for name in changed for word in words[name]]

    def to_json(self) -> Object:
        """The options as a manifest or an adapter stores them."""
        return {**asdict(self), "separators": list(self.separators)}

    @classmethod
    def from_json(cls, stored: Object) -> "Options":
        """Read what `to_json` stored, in this release or an earlier one."""
        start, end = stored["separators"]
        return cls(**{**stored, "separators": (start, end), "prompt": Prompt(**stored["prompt"])})


@dataclass
class Context:
    """The options and the catalogue, and a place for a builder's warnings."""

    options: Options = field(default_factory=Options)
    catalog: Catalog = field(default_factory=Catalog)
    tools_are_chosen: bool = False  # so they are neither filled up nor shuffled again
    warnings: list[Problem] = field(default_factory=list)  # a builder adds to these
