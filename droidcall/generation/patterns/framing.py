"""The words around a request that are not particular to an app, and its negation."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from random import Random

from hassil.expression import ListReference

from droidcall.core.english.actions import is_verb
from droidcall.generation.patterns.book import Book
from droidcall.generation.patterns.sentences import OWN, Draw, Sentence, compile_template, tidied
from droidcall.reading.yamltext import Text

_OPENED, _ASKED_NICELY, _CLOSED = 0.14, 0.14, 0.1  # the shares of requests
_PROBES = 12
# What a pattern may put before its verb: "hey, ", "please ". A verb always follows the group.
_COURTESY = re.compile(
    r"(?i)(?:(?:hey|hi|ok|okay|please|just|kindly),? |((?:can|could|would|will) you "
    r"|I(?: need| want|'d like| would like) you to ))*"
)
_NEGATIVE = re.compile(r"(?i)n't\b|\b(?:not|never|no)\b")
_SEVERAL_CLAUSES = re.compile(r"[,.;:!?] | (?:and|then|so) ")
_REQUEST = "the request that is being negated"  # a key of a sentence's values, and no slot's name


def draw_text(templates: Sequence[Draw], sentence: Sentence) -> str:
    """The words of one of the templates, for the row of this sentence."""
    aside = replace(sentence.aside(), style="plain", values=dict(sentence.values))
    aside.choose(templates)(aside)
    return aside.text


class Frames:
    """Draws from a file's `openings`, `courtesies`, `closings`, `negations` and `cancels`."""

    def __init__(self, book: Book) -> None:
        self._book = book
        self._openings, self._courtesies, self._closings, self.cancels = (
            [book.lists.template(text) for text in book.phrases[name]]
            for name in ("openings", "courtesies", "closings", "cancels")
        )
        self._negations = [
            compile_template(text, book.lists.rules, self._compile_slot)
            for text in book.phrases["negations"]
        ]
        # The file itself shows which of its words are verbs: those that follow "can you".
        self._verbs = set()
        rng = Random(0)
        for pattern in [*book.calling, *book.declined] * _PROBES:
            sentence = Sentence(rng, date(2030, 1, 1), book.language)
            pattern.draw(sentence)
            courtesy = _COURTESY.match(text := tidied(sentence.text))
            if courtesy and courtesy[1]:
                self._verbs.add(text[courtesy.end() :].partition(" ")[0].lower())
        self._verbs -= {"mind", "like", "be", "have", "do"}

    def _compile_slot(self, reference: ListReference, text: Text) -> Draw:
        def add_request(sentence: Sentence) -> None:
            sentence.text += sentence.values[_REQUEST]

        is_request = reference.list_name == "request"
        return add_request if is_request else self._book.lists.filler(reference, text)

    def _command_in(self, sentence: Sentence) -> str | None:
        """An English request from its verb on, if it is a command. Any other request, whole."""
        text = tidied(sentence.text)
        if self._book.language != "en":
            return text
        courtesy = _COURTESY.match(text)
        assert courtesy
        command = text[courtesy.end() :]
        verb = command.partition(" ")[0].lower()
        own_words = sentence.words_of(OWN).lower().split()
        is_command = verb in own_words and (verb in self._verbs or is_verb(verb)) and " " in command
        return command[0].lower() + command[1:] if is_command else None

    def around(self, sentence: Sentence) -> str:
        """The request, now and then with a wake word, a courtesy, a filler or a reason."""
        rng, text = sentence.rng, tidied(sentence.text)
        command = self._command_in(sentence) if self._courtesies else None
        if command and rng.random() < _ASKED_NICELY:
            text = f"{draw_text(self._courtesies, sentence)} {command}"
        if self._openings and rng.random() < _OPENED:
            text = f"{draw_text(self._openings, sentence)} {text}"
        if self._closings and rng.random() < _CLOSED and _may_go_on(sentence):
            text = f"{text} {draw_text(self._closings, sentence)}"
        return text

    def negation(self, sentence: Sentence) -> str | None:
        """Words that forbid the request, or None if it is no plain command."""
        command = self._command_in(sentence) if self._negations else None
        own_words = sentence.words_of(OWN).strip().removeprefix("hey,")
        if not command or _NEGATIVE.search(own_words) or _SEVERAL_CLAUSES.search(own_words):
            return None
        return draw_text(self._negations, replace(sentence, values={_REQUEST: command}))


def _may_go_on(sentence: Sentence) -> bool:
    """Not after a final mark or a courtesy, nor after a dictated text that they could join."""
    spoken = [(slot, part.words.split()) for slot, part in sentence.parts if part.words.strip()]
    slot, words = spoken[-1]
    has_ended = not words[-1][-1].isalnum() or words[-1] in ("please", "thanks", "me", "you")
    return not has_ended and (slot == OWN or len(words) <= 2)
