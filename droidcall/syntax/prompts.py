"""The wording of the prompts of DroidCall's four configs."""

import re
from dataclasses import dataclass
from pathlib import Path

from droidcall.support.errors import DroidCallError
from droidcall.support.files import read_toml
from droidcall.syntax.listing import REQUEST

SHORT = "Carry out the user's request by calling the listed functions."
_RULES = (
    " Use only those functions, and give every required argument. If none of them can do what is "
    "asked, say so and call nothing."
)
LONG = {
    "code": SHORT
    + _RULES
    + "\n\nWrite the calls as Python between {start} and {end}, one a line, with keyword arguments "
    "only. Assign them to result0, result1 and so on:\n"
    '{start}result0 = first(a="text")\nresult1 = second(b=result0, c=["#0"]){end}\n'
    'To use an earlier result, pass its variable; inside a list, write "#0" for result0.',
    "json": SHORT
    + _RULES
    + "\n\nWrite the calls as one JSON list between {start} and {end}. Each has an id, counted "
    "from 0, a name and its arguments:\n"
    '{start}[{"id": 0, "name": "first", "arguments": {"a": "text"}}, '
    '{"id": 1, "name": "second", "arguments": {"b": "#0"}}]{end}\n'
    'The string "#0" stands for the result of the call with id 0.',
}
USER = "{functions}" + REQUEST + "{query}"


def fill(template: str, **values: str) -> str:
    """Replace `{name}` in one pass, so that braces in the values stay text."""
    return re.sub(r"\{(\w+)\}", lambda match: values.get(match[1], match[0]), template)


@dataclass(frozen=True)
class Prompt:
    """The user's own wording. Without `system`, the config's own is used."""

    system: str | None = None
    user: str = USER


def read_prompt(path: Path) -> Prompt:
    """Read the user's wording from a TOML file."""
    parts = read_toml(path)
    if not parts.keys() <= {"system", "user"} or not all(type(v) is str for v in parts.values()):
        raise DroidCallError(f"{path} may hold only the strings `system` and `user`.")
    prompt = Prompt(**parts)
    for placeholder in ("{functions}", "{query}"):
        if placeholder not in prompt.user:
            raise DroidCallError(f"{path}: `user` lacks {placeholder}. Add it where it belongs.")
    return prompt
