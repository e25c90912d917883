"""The pieces of a GBNF grammar, as llama-server and llguidance both read it."""

from collections.abc import Iterable, Sequence

# Words for the user: one line that starts with a letter, and that no parser takes for a call.
# A call's parenthesis follows its name, so one may open only after a space or a quote.
PROSE = r'[A-Za-z\xc0-\u1fff\u3040-\ud7ff] ([^\x00-\x1f{}<>`(\u273f] | [ \x22] "("+)*'

_LEAP_YEAR = '([12] [0-9] ("0" [48] | [2468] [048] | [13579] [26]) | "2000")'
MONTH_AND_DAY = (
    '(("0" [1-9] | "1" [0-2]) "-" ("0" [1-9] | "1" [0-9] | "2" [0-8])'
    ' | ("0" [13-9] | "1" [0-2]) "-" ("29" | "30") | ("0" [13578] | "1" [02]) "-31")'
)
_DATE = f'([12] [0-9] [0-9] [0-9] "-" {MONTH_AND_DAY} | {_LEAP_YEAR} "-02-29")'
MINUTE = '([01] [0-9] | "2" [0-3]) ":" [0-5] [0-9]'
_SECOND = '":" [0-5] [0-9] ("." [0-9]{1,9})?'
_ZONE = '("Z" | ("+" | "-") [0-2] [0-9] ":" [0-5] [0-9])?'
# For each rule of `times.time_rule`.
TIMES = {
    "date": _DATE,
    "time": f"{MINUTE} {_SECOND} {_ZONE}",
    "date-time": f'{_DATE} "T" {MINUTE} {_SECOND} {_ZONE}',
    "spelled": f'{_DATE} "T" {MINUTE} {_SECOND} {_ZONE}',
    "iso": f'{_DATE} ("T" {MINUTE} ({_SECOND})? {_ZONE})?',
}
INTEGER = '"-"? ("0" | [1-9] [0-9]{0,29})'
NUMBER = f'{INTEGER} ("." [0-9]{{1,24}})? ("e" ("+" | "-")? [0-9]{{1,2}})?'


def _escaped(text: str, also: str = "") -> str:
    return "".join(f"\\x{ord(c):02x}" if c < " " or c in f'"\\\x7f{also}' else c for c in text)


def literal(text: str) -> str:
    """An expression for exactly this text."""
    return f'"{_escaped(text)}"'


def either(choices: Iterable[str]) -> str:
    """An expression for any one of these."""
    return f"({' | '.join(dict.fromkeys(choices))})"


def text_without(tags: Sequence[str], rules: "Rules") -> str:
    """Any text that holds none of these tags, each of which has "<" at its start alone."""

    def not_starting_with(words: list[str]) -> str:
        firsts = sorted({word[0] for word in words})
        choices = [f"[^<{_escaped(''.join(firsts), '[]^-')}] [^<]*"]
        for first in firsts:
            rests = [word[1:] for word in words if word[0] == first]
            choices += [f"{literal(first)} {not_starting_with(rests)}"] if all(rests) else []
        return f"{rules.name(either(choices))}?"

    return f'[^<]* ("<" {not_starting_with([tag[1:] for tag in tags])})*'


def quoted_text(banned: str = "", is_never_a_reference: bool = False) -> str:
    """A JSON string, with only the escapes that we write. `banned` characters must be escaped."""
    escape = r'"\\" ([\x22\x5cnrtbf] | "u00" [01] [0-9a-f] | "u003c")'

    def char(excepted: str = "") -> str:
        return rf"([^\x22\x5c\x00-\x1f{banned}{excepted}] | {escape})"

    body = f"{char()}*"
    if is_never_a_reference:  # "#12" would be one, and "#12b", "#007" and "#1234" are not
        after_hash = f'([0-9]* {char("0-9")} | "0" [0-9] | [0-9]{{4}}) {body}'
        body = f'({char("#")} {body} | "#" ({after_hash})?)?'
    return f'"\\x22" {body} "\\x22"'


class Rules:
    """Named rules. Equal expressions share one."""

    def __init__(self) -> None:
        self._names: dict[str, str] = {}

    def name(self, expression: str) -> str:
        """The name of a rule for this expression."""
        return self._names.setdefault(expression, f"r{len(self._names)}")

    def text(self, root: str) -> str:
        """The whole grammar."""
        root = self.name(root)  # llguidance then reads the whole reply as one regular expression
        named = [(name, expression) for expression, name in self._names.items()]
        rules = [("root", root), *named]
        return "".join(f"{name} ::= {expression}\n" for name, expression in rules)
