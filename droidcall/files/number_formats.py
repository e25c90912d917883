"""A number as a spreadsheet's format shows it."""

import re
from decimal import ROUND_HALF_UP, Decimal

_TOKEN = re.compile(r'"[^"]*"|\\.|\[[^\]]*\]|[_*].|.', re.DOTALL)
_SECTION = re.compile(r'(?:"[^"]*"|\\.|[^;])+')
_UP_TO = re.compile(r"\[<=(\d+)\]")  # the condition of Excel's own format for phone numbers
_DIGITS = ("0", "#", "?")


def plain(number: float) -> str:
    """A number in the format General, with the 15 digits that a spreadsheet keeps."""
    return str(int(number)) if number == int(number) else f"{number:.15g}"


def shown(number: float, form: str) -> str:
    r"""Fractions, exponents and negative numbers come plain.

    >>> shown(1632960417, r"00000\ 000000"), shown(1500.5, '#,##0.00" €"'), shown(0.5, "0%")
    ('01632 960417', '1,500.50 €', '50%')
    """
    if "%" in _TOKEN.findall(form):
        return f"{number * 100:.15g}%"
    limit = _UP_TO.match(form)
    sections = _SECTION.findall(form) or [""]
    tokens = _TOKEN.findall(sections[-1 if limit and number > int(limit[1]) else 0])
    if not 0 <= number < 1e15 or set(tokens) & set("Ee/") or not set(tokens) & set(_DIGITS):
        return plain(number)
    point = tokens.index(".") if "." in tokens else len(tokens)
    places = [token for token in tokens[point:] if token in _DIGITS]
    rounded = Decimal(plain(number)).quantize(Decimal(10) ** -min(len(places), 12), ROUND_HALF_UP)
    whole, _, fraction = f"{rounded:f}".partition(".")
    fraction = fraction.rstrip("0").ljust(places.count("0"), "0")
    after = "".join(_literal(token) for token in tokens[point + 1 :] if token not in _DIGITS)
    return f"{_whole(whole, tokens[:point])}{'.' if fraction else ''}{fraction}{after}".strip()


def _whole(digits: str, tokens: list[str]) -> str:
    """Fill the places from the right. The first takes all digits that are left."""
    places = [index for index, token in enumerate(tokens) if token in _DIGITS]
    parts = ["" if token in (*_DIGITS, ",") else _literal(token) for token in tokens]
    digits = digits.zfill(tokens.count("0"))
    for index in [] if "," in tokens else places[:0:-1]:
        digits, parts[index] = digits[:-1], digits[-1:]
    first = f"{int(digits):,}" if "," in tokens else digits
    parts.insert(places[0] if places else len(parts), first)
    return "".join(parts)


def _literal(token: str) -> str:
    if token.startswith("[$"):  # a currency, and its locale
        return token[2:-1].partition("-")[0]
    if token.startswith(("[", "_", "*")):  # a colour, a condition or padding
        return ""
    return token[1:-1] if token.startswith('"') else token[-1]
