"""What a config is: its columns, how its rows are built, and how a model is trained on them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from droidcall.builders.options import Context
from droidcall.core.conversation import Conversation
from droidcall.core.errors import Problem
from droidcall.core.jsontext import Object
from droidcall.core.syntax.form import Syntax

# How a column is stored in Arrow and Parquet. A tuple is a list of objects with those text fields.
TEXT = "text"
JSON_TEXT = "JSON text"  # objects in JSONL; one string in Arrow, which would pad them with nulls
JSON_LIST = "list of Json"
Column = str | tuple[str, ...]


@dataclass(frozen=True)
class View:
    """A row as a model sees it: messages for a chat template, or text that is already rendered."""

    messages: list[Object] = field(default_factory=list)
    tools: list[Object] = field(default_factory=list)
    rendered: list[Object] = field(default_factory=list)  # a prompt and a completion for each turn


@dataclass(frozen=True)
class SideFile:
    """A JSON index that another tool needs beside the rows, with an entry for each data file."""

    name: str
    reader: str  # the tool's name
    entry: Callable[[str], Object]  # takes the data file's path


@dataclass(frozen=True)
class Config:
    """One format of rows. The rest of the package knows a config only by these fields."""

    columns: dict[str, Column]
    # Makes the rows of one conversation. With None, the source's record is copied unread.
    build: Callable[[Conversation, Context], list[Object]] | None
    about: str = ""  # its line in the card
    view: Callable[[Conversation, Context], View] | None = None  # None: `train` can't use it
    syntax: Syntax | None = None  # of a model's reply; None leaves it to the chat template
    one_reply: bool = False  # the model makes all its calls at once, before any result
    marks_turns: bool = False  # its rows can mark a turn as not to be learned
    keeps_before: bool = False  # its rows can hold earlier turns that have no replies
    fills_every_row: bool = False  # every row gets distractors, whatever its shape
    side_file: SideFile | None = None
    # Finds the values of a row that would not survive being stored as Arrow.
    check_arrow: Callable[[Object], list[Problem]] | None = None
    lists_tools: bool = True  # False: the prompt has no tools, and the model learns them
    ends_at_a_reply: bool = False  # a row is a prompt and its first reply, before any result
    # Runs once before the build, on a sample of the train rows. Its result is `Context.survey`.
    survey: Callable[[Iterable[Conversation], Context], Any] | None = None

    def __post_init__(self) -> None:
        for name, kind in self.columns.items():
            if kind not in (TEXT, JSON_TEXT, JSON_LIST) and not isinstance(kind, tuple):
                raise ValueError(f'the column {name} must be "{TEXT}", "{JSON_TEXT}" or a tuple')

    @property
    def syntax_name(self) -> str:
        """The name by which the scorer reads a reply."""
        return self.syntax.name if self.syntax else "auto"

    @property
    def is_as_said(self) -> bool:
        """Whether replies are as in `app`: "?" for a missing value, times as the user said."""
        return bool(self.syntax and self.syntax.is_as_said)

    @property
    def shows_results(self) -> bool:
        """Whether a model ever sees what a call returned."""
        has_results = self.syntax is None or self.syntax.write_results is not None
        return has_results and not self.ends_at_a_reply
