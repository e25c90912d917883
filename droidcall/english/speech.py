"""Text as speech recognition gives it: in lower case, without punctuation, numbers in words."""

import re
from contextlib import suppress
from functools import lru_cache
from typing import Any

import regex

from droidcall.english.addresses import ADDRESS

# A mark within a word or a number stays, and so does the sign of a number.
_PUNCTUATION = regex.compile(r"(?<!\w)(?![-+]\d)[\p{P}--[%&]]+|[\p{P}--[%&]]+(?!\w)", regex.V1)
_NUMBER = re.compile(
    r"(?<![\w.@-])(?:(?P<phone>\+?\(?\d(?:[ ().-]{0,2}\d){6,})|(?P<hour>\d\d?):(?P<minute>\d\d)"
    r"|(?P<ordinal>\d+)(?:st|nd|rd|th)|(?P<plain>-?\d+(?:\.\d+)?))(?=[ap]m\b|(?![\w@]|[.-]\w))"
)
_CLOCK = r"\d\d?(?::\d\d)?"
_SPAN = re.compile(rf"(?<![\w.@-])({_CLOCK}(?: ?[ap]m)?)\.?-(?={_CLOCK} ?[ap]m\b)")
_SIGNS = {"@": " at ", ".": " dot ", "_": " underscore ", "-": " dash ", "+": " plus "}


def bare(text: str) -> str:
    """A text in lower case, without its punctuation."""
    return " ".join(_PUNCTUATION.sub(" ", text.lower()).split())


def as_speech(text: str, language: str | None) -> str:
    """In a language that is not known, numbers stay digits.

    >>> as_speech("Mail a.lee@x.org on the 21st, at 3:05 p.m.!", "en")
    'mail a dot lee at x dot org on the twenty first at three oh five pm'
    """
    text = text.lower()
    if language != "en":
        return re.sub(r"(?<!\S)\d{1,6}(?!\S)", lambda m: in_words(int(m[0]), language), bare(text))
    if "@" in text:
        text = ADDRESS.sub(lambda found: "".join(_SIGNS.get(c, c) for c in found[0]), text)
    text = _SPAN.sub(r"\1 to ", re.sub(r"(?<![a-z])([ap])\.m\b", r"\1m", text))
    text = _NUMBER.sub(_spoken_number, text)
    return bare(text.replace("%", " percent").replace("&", " and "))


def _spoken_number(found: re.Match[str]) -> str:
    if found["hour"]:
        minute = int(found["minute"])
        minutes = (
            f"oh {in_words(minute)}" if 0 < minute < 10 else in_words(minute) if minute else ""
        )
        is_of_24 = not minute and (int(found["hour"]) > 12 or found["hour"].startswith("0"))
        return f"{in_words(int(found['hour']))} {'o’clock' if is_of_24 else minutes} ".replace(
            "’", "'"
        )
    if found["ordinal"]:
        return in_words(int(found["ordinal"]), is_ordinal=True)
    whole, _, fraction = (found["plain"] or "").partition(".")
    if re.fullmatch(r"(?:19|20)[1-9]\d", whole):  # a year
        words = f"{in_words(int(whole[:2]))} {in_words(int(whole[2:]))}"
    elif re.fullmatch(r"-?(?:0|[1-9]\d{0,2}|[1-9]\d{1,5}00)", whole):
        words = in_words(int(whole))
    else:
        words = _one_by_one(whole or found["phone"])
    return f"{words} point {_one_by_one(fraction)} " if fraction else f"{words} "


def _one_by_one(digits: str) -> str:
    signs = {"+": "plus", "-": "minus"}.get(digits[0], "")
    return " ".join([signs, *(in_words(int(digit)) for digit in digits if digit.isdigit())])


@lru_cache(maxsize=4096)
def in_words(number: int, language: str | None = "en", is_ordinal: bool = False) -> str:
    """A whole number in words, or in digits where the language is not known."""
    from unicode_rbnf import FormatPurpose

    if not (engine := language and _engine(language)):
        return str(number)
    purpose = FormatPurpose.ORDINAL if is_ordinal else FormatPurpose.CARDINAL
    return str(engine.format_number(number, purpose).text).replace("-", " ").replace("\xad", "")


@lru_cache(maxsize=8)
def _engine(language: str) -> Any:
    from unicode_rbnf import RbnfEngine

    with suppress(ValueError):
        return RbnfEngine.for_language(language)
    return None


def punctuated(sentence: str) -> str:
    """An English sentence with the mark that ends it."""
    if not sentence[-1:].isalnum():
        return sentence
    is_question = re.match(r"(?i)(?:can|could|would|will|wh\w+|how|is|are|do you|does)\b", sentence)
    return sentence + ("?" if is_question else ".")
