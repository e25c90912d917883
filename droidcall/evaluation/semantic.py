"""Whether two different strings mean the same, for arguments marked `semantic`."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

from droidcall.support.errors import DroidCallError, require

Pair = tuple[str, str]  # the label, and the prediction

COSINE = 0.7
BERTSCORE_F1 = 0.85
_NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve"
_NUMBERS = {word: str(number) for number, word in enumerate(_NUMBER_WORDS.split())}
_DATES = "monday tuesday wednesday thursday friday saturday sunday today tomorrow yesterday "
_DATES += "january february march april june july august september october november december"
_DATE_WORDS = frozenset(_DATES.split())
_NEGATION = re.compile(r"\b(?:not|no|never|without|cannot|unable|forget)\b|n['’]t\b")


def contradicts(first: str, second: str) -> bool:
    """Embeddings barely notice another number, another day or a "not", so those are read off."""
    first, second = first.lower(), second.lower()
    if len(_NEGATION.findall(first)) % 2 != len(_NEGATION.findall(second)) % 2:
        return True
    ours, theirs = _facts(first), _facts(second)
    return bool(ours - theirs and theirs - ours)


def _facts(text: str) -> set[str]:
    words = re.findall(r"[a-z]+|[0-9]+", re.sub(r"(?<=\d),(?=\d{3})|:00\b", "", text))
    return {
        _NUMBERS.get(word, word.lstrip("0") or "0")
        for word in words
        if word.isdigit() or word in _NUMBERS or word in _DATE_WORDS
    }


def by_embedding(pairs: list[Pair]) -> list[bool]:
    """For each pair, whether the embeddings are close and no fact conflicts."""
    from droidcall.inference.embedding import embed

    texts = sorted({text for pair in pairs for text in pair}, key=lambda text: (len(text), text))
    vectors = dict(zip(texts, embed(texts), strict=True))
    return [float(vectors[a] @ vectors[b]) > COSINE and not contradicts(a, b) for a, b in pairs]


@cache
def _bert_scorer() -> Any:
    from droidcall.support.tokenizers import loading

    model = "FacebookAI/roberta-large"
    with loading(model):
        # Layer 17 is the one that BERTScore uses for English.
        return require("bert_score", "bertscore").BERTScorer(model_type=model, num_layers=17)


def by_bertscore(pairs: list[Pair]) -> list[bool]:
    """For each pair, whether BERTScore's F1 passes upstream's threshold."""
    labels, predictions = zip(*pairs, strict=True)
    _, _, f1 = _bert_scorer().score(list(predictions), list(labels))
    return [score > BERTSCORE_F1 for score in f1.tolist()]


METHODS: dict[str, Callable[[list[Pair]], list[bool]]] = {
    "embedding": by_embedding,
    "bertscore": by_bertscore,
    "off": lambda pairs: [False] * len(pairs),
}


class Meanings:
    """Answers in batches: a pair that is not yet known is noted, and counts as different.

    Score, call `settle`, and score again until it has nothing new.
    """

    def __init__(self, method: str) -> None:
        self._decide = METHODS[method]
        self._known: dict[Pair, bool] = {}
        self._asked: dict[Pair, None] = {}

    def __call__(self, label: str, prediction: str) -> bool:
        """Whether the two are known to mean the same."""
        if (label, prediction) not in self._known and label.strip() and prediction.strip():
            self._asked[label, prediction] = None
        return self._known.get((label, prediction), False)

    def settle(self) -> bool:
        """Decide the noted pairs, and tell whether any of them matched."""
        pairs, self._asked = list(self._asked), {}
        try:
            answers = self._decide(pairs) if pairs else []
        except DroidCallError as error:
            raise DroidCallError(f"{error}\nOr compare text strictly: --semantic off.") from error
        self._known.update(zip(pairs, answers, strict=True))
        return any(self._known[pair] for pair in pairs)
