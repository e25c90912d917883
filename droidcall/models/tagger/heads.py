"""The one definition of a tagger's heads. Python and the Kotlin client both decode from its file.

The encoder gives a vector for each word, and one linear layer turns that into a row of outputs.
Everything here is a column of that row:

- Tags. Column 0 is a word that is no value. A slot that is copied has one for the first word of
  its value, and one for the others. A text may also be spelled out, or go on after a gap.
- Owners. Three columns say to which of the calls a word belongs.
- Heads. Each word votes for a head's labels, and the votes are averaged by the head's attention.
"""

from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from droidcall.core.errors import DroidCallError
from droidcall.core.files import replacing, write_json
from droidcall.core.stored import read_stored

FORMAT_VERSION = 1
HEADS_FILE, WEIGHTS_FILE = "heads.json", "heads.bin"
MOST_CALLS = 3
# A Chinese character, a run of letters, a run of digits, or any other sign: "7", ":", "30", "pm".
WORD = r"\p{script=Han}|[^\P{L}\p{script=Han}][\p{L}\p{M}]*|[0-9]+|[^\s\p{Z}\p{C}]"
# What may stand between the pieces of a text, as when "'Luna' in Rome" gives "Luna in Rome".
JOINTS = (" ", ", ")
FIRST, NEXT, SPELLED, RESUMED = range(4)  # a tag's distance from its slot's first column
TAGS = RESUMED + len(JOINTS)
TEXT, NUMBER, CHOICE, TIME = "text", "number", "choice", "time"

Floats = NDArray[np.float32]


class Head(msgspec.Struct):
    """A choice among labels, whose votes are in the columns from `start` on."""

    labels: list[Any]
    start: int
    attention: int | None  # None gives each word the same weight


class Slot(msgspec.Struct, omit_defaults=True):
    """How one parameter gets its value."""

    name: str
    kind: str
    is_required: bool = False
    is_list: bool = False
    tag: int = 0  # of a text or a number: the first of its tags' columns
    # A choice has one head, and a list of choices one for each. Their label None gives no value.
    # A number has one for its factor, as "2 minutes" may be 120 seconds. A text may have one that
    # names another call's parameter to take the value from, as for "save it, and mail her".
    heads: list[str] = []
    is_integer: bool = False
    focus: int = 0  # of a time: the column that draws the shared heads to this slot's words
    pattern: str = ""  # of a time: the forms that it allows


class Tokens(msgspec.Struct):
    """The encoder's special tokens, and how many tokens it reads."""

    first: int
    separator: int  # ends each of the user's turns
    unknown: int
    most: int


class Heads(msgspec.Struct):
    """The columns, and all else that decoding needs."""

    columns: int
    owners: int  # the first of their columns
    heads: dict[str, Head]
    functions: dict[str, list[Slot]]
    features: list[str]  # each adds a row of its own to the outputs of a word that has it
    number_words: dict[str, float]
    spelling: dict[str, str]  # the signs that words stand for in a text that is spelled out
    tokens: Tokens
    width: int  # of the encoder's vectors
    word: str = WORD
    least_confidence: float = 0.0  # in its functions, below which a call gives way to a refusal


class Weights(msgspec.Struct):
    """The linear layer. The file has these in turn, row by row, as little-endian 32-bit floats."""

    matrix: Floats  # columns x width
    bias: Floats  # columns
    features: Floats  # features x columns


def save_heads(folder: Path, heads: Heads, weights: Weights) -> None:
    """Write both files into a model's folder."""
    with replacing(folder / WEIGHTS_FILE) as file:
        for array in msgspec.structs.astuple(weights):
            file.write(array.astype("<f4").tobytes())
    stored = {"format_version": FORMAT_VERSION, **msgspec.to_builtins(heads)}
    write_json(folder / HEADS_FILE, stored)


def has_heads(folder: str | Path) -> bool:
    """Whether a model's folder or a package holds a tagger."""
    return Path(folder, HEADS_FILE).is_file()


def load_heads(folder: Path) -> tuple[Heads, Weights]:
    """Read what `save_heads` wrote."""
    heads = msgspec.convert(read_stored(folder / HEADS_FILE, FORMAT_VERSION), Heads)
    numbers = np.fromfile(folder / WEIGHTS_FILE, "<f4")
    matrix_end = heads.columns * heads.width
    bias_end = matrix_end + heads.columns
    if len(numbers) != bias_end + len(heads.features) * heads.columns:
        raise DroidCallError(f"{folder / WEIGHTS_FILE} is damaged. Copy the whole folder again.")
    return heads, Weights(
        numbers[:matrix_end].reshape(heads.columns, heads.width),
        numbers[matrix_end:bias_end],
        numbers[bias_end:].reshape(len(heads.features), heads.columns),
    )
