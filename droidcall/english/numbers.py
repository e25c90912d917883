"""Numbers in English text, as digits or as words."""

import re

_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
_SMALL += "fifteen sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
CARDINALS = {word: n for n, word in enumerate(_SMALL.split())}
CARDINALS |= {word: 10 * n for n, word in enumerate(_TENS.split(), 2)}
_SCALES = {"hundred": 100, "thousand": 10**3, "k": 10**3, "million": 10**6, "billion": 10**9}
ORDINALS = {word: n for n, word in enumerate(_ORDINALS.split(), 1)}
_OTHERS = ORDINALS | {"half": 0.5, "quarter": 0.25, "dozen": 12}
_OTHERS |= dict.fromkeys(("couple", "pair", "both", "twice"), 2)

NUMBER_WORD = (
    rf"(?:{_TENS.replace(' ', '|')})(?:[- ](?:{'|'.join(_SMALL.split()[1:10])})\b)?"
    rf"|{_SMALL.replace(' ', '|')}"
)
_NUMBER = re.compile(
    rf"(?P<number>\d+(?:,\d{{3}}\b)*(?:\.\d+)?(?:e-?\d\d?\b)?|\b(?:{NUMBER_WORD}"
    rf"|{'|'.join(_OTHERS)}|a(?= (?:hundred|thousand|million)))\b)"
    rf"(?: ?(?P<scale>{'|'.join(_SCALES)})\b)?"
)


def number_of(word: str) -> float | None:
    """The value of digits or of a number word, such as "twenty-one".

    >>> number_of("twenty-one"), number_of("1,500.5"), number_of("a")
    (21, 1500.5, None)
    """
    if word[:1].isdigit():
        return float(word.replace(",", ""))
    parts = [CARDINALS.get(part) for part in re.split("[- ]", word)]
    return _OTHERS.get(word) if None in parts else sum(filter(None, parts))


def numbers_in(text: str) -> list[float]:
    """The size of each number in a lower-case text.

    >>> numbers_in("two hundred eggs for 3.5 days")
    [200, 3.5]
    """
    values = [(number_of(m["number"]), _SCALES.get(m["scale"], 1)) for m in _NUMBER.finditer(text)]
    return [scale if value is None else value * scale for value, scale in values]
