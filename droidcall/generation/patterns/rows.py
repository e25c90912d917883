"""Seeded rows of each kind: those that call, ask and decline, and dialogues of two turns."""

import re
import zlib
from collections import Counter, deque
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from random import Random

from droidcall.builders.narration.templates import DECLINES
from droidcall.builders.turns import as_function
from droidcall.core import drafts
from droidcall.core.conversation import ASK, CALL, DECLINE, Call, Tool, Turn
from droidcall.core.english.parameters import has_day, question_for
from droidcall.core.english.wordings import as_speech, punctuated
from droidcall.core.jsontext import Object
from droidcall.core.times import resolve
from droidcall.generation.patterns.book import Book, Pattern
from droidcall.generation.patterns.checks import Meanings, check_row
from droidcall.generation.patterns.framing import Frames, draw_text
from droidcall.generation.patterns.pools import Pool, declined_patterns, partners
from droidcall.generation.patterns.requests import FollowUps, Request
from droidcall.generation.patterns.sentences import Decks, Draw, Sentence, WrongDraw, tidied
from droidcall.generation.patterns.slots import leaves
from droidcall.generation.patterns.timing import check_joined_days
from droidcall.reading.yamltext import as_items, error_at

ANSWER, CORRECT, JOIN, NEGATE = "answer", "correct", "join", "negate"
# After a call or a question: "never mind", another request that is served, and one that is not.
CANCEL, SWITCH, UNRELATED = "cancel", "switch", "unrelated"
FRAGMENT = "fragment"  # a correction with nothing before it, which is declined
_FIRST_DAY, _DAYS = date(2025, 1, 1), 6 * 365  # the current dates that rows get
_STYLES = ("spoken", "plain", "tidy", "tidy")
_TRIAL_DRAWS = 24  # to learn whether a pattern can make a kind of row
_DRAWS_BEFORE_AN_ERROR = 1000
_DRAWS = 60  # of one pattern for one row, before another pattern is tried
_PATTERNS_FOR_A_ROW = 200
_MOST_REPEATS = 2  # after this many repeats of earlier rows, a repeat is accepted
_NO_WORDS = "It can be drawn as no words at all. Require some."
_ASKS_FOR_DAY = re.compile(r"(?i)\b(?:day|date)\b")
_SEEN_BYTES = 2**22


@dataclass
class _Dialogue:
    """What the user says in each turn, and the calls that answer it. With no calls, it declines."""

    patterns: Sequence[Pattern]
    turns: list[tuple[str, list[Call]]]
    requests: Sequence[Request] = ()
    sentences: Sequence[Sentence] = ()  # those of its patterns
    unframed: str = ""  # its first turn as the pattern drew it, if other words were put around it
    then: "_Dialogue | None" = None  # a further request, which has nothing to do with this one

    @property
    def parts(self) -> list["_Dialogue"]:
        return [self, self.then] if self.then else [self]


class Writer:
    """Draws the rows of one patterns file."""

    def __init__(self, book: Book, tools: list[Tool], seed: int) -> None:
        self._book = book
        self._follow_ups, self._frames = FollowUps(book), Frames(book)
        self._decks: Decks = {}
        self.drawn: set[int] = set()  # the ids of the sentences and listed values that rows have
        self._rng = Random(f"patterns {seed}")
        self._today, self._style = _FIRST_DAY, "plain"  # of the row that is being drawn
        self._tools = {tool.name: tool for tool in tools}
        self._meanings = Meanings(book)
        self._faults: deque[str] = deque(maxlen=_DRAWS_BEFORE_AN_ERROR)  # why draws were wrong
        self._seen = bytearray(_SEEN_BYTES)  # a bit for each hash of a dialogue, so memory is flat
        self._joins = [book.lists.template(text) for text in book.phrases["joins"]]
        self._refusals = [book.lists.template(text) for text in book.phrases["refusals"]]
        self._questions = {
            str(name): [book.lists.template(text) for text in as_items(texts)]
            for name, texts in book.questions.items()
        }
        self._makers: dict[str, Callable[[Pattern], _Dialogue | None]] = {
            CALL: self._call,
            ASK: self._ask,
            ANSWER: self._answer,
            CORRECT: self._correct,
            JOIN: self._join,
            DECLINE: self._decline,
            NEGATE: self._negate,
            CANCEL: self._cancel,
            SWITCH: self._switch,
            UNRELATED: self._unrelated,
            FRAGMENT: self._fragment,
        }
        self._pools = {
            kind: self._pool(kind, book.calling) for kind in (CALL, ASK, ANSWER, CORRECT)
        }
        callers, askers = self._pools[CALL].patterns, self._pools[ASK].patterns
        shuffled = self._rng.sample(book.calling, len(book.calling))
        self._asking = {pattern.id for pattern in askers}
        self._partners = partners(shuffled, max(book.most_joined, 2))
        self._pools[JOIN] = self._pool(JOIN, callers if book.most_joined > 1 else [])
        self._pools[SWITCH] = self._pool(SWITCH, book.calling)
        self._pools[NEGATE] = self._pool(NEGATE, book.calling)
        self._pools[CANCEL] = self._pool(CANCEL, askers or callers)
        self._pools[FRAGMENT] = self._pool(FRAGMENT, self._pools[CORRECT].patterns)
        declined = declined_patterns(book)
        self._pools[DECLINE] = Pool(declined, self._rng)
        # Each declined pattern always follows the same one, for the sake of `split`. After a
        # question there is most to learn, since any words might be the answer.
        kinds_of_lead = [askers or callers, book.calling]
        leads = [self._rng.choice(kinds_of_lead[place % 2]) for place in range(len(declined))]
        self._leads = {pattern.id: lead for pattern, lead in zip(declined, leads, strict=True)}
        self._pools[UNRELATED] = Pool(declined, self._rng)

    @property
    def kinds(self) -> list[str]:
        """The kinds of row that the patterns allow."""
        return [kind for kind, pool in self._pools.items() if pool.patterns]

    def _pool(self, kind: str, patterns: Sequence[Pattern]) -> Pool:
        """The patterns that can make this kind of row. Trying them finds their faults early."""
        return Pool([pattern for pattern in patterns if self._can_make(kind, pattern)], self._rng)

    def _can_make(self, kind: str, pattern: Pattern) -> bool:
        """Whether trials give a right row. It is an error if a pattern's calls are all wrong."""
        self._faults.clear()
        for trial in range(_DRAWS_BEFORE_AN_ERROR):
            # A pattern that only asks may have a wrong draw now and then.
            seems_faulty = kind == CALL and len(self._faults) > trial / 10
            if trial >= _TRIAL_DRAWS and not seems_faulty:
                return False
            self._start_row()
            if self._draw_row(kind, pattern, attempts=1, must_be_new=False):
                return True
        raise error_at(pattern.text, Counter(self._faults).most_common(1)[0][0])

    def _start_row(self) -> None:
        self._today = _FIRST_DAY + timedelta(self._rng.randrange(_DAYS))
        self._style = self._rng.choice(_STYLES)

    def row(self, kind: str) -> Object:
        """A row of this kind, without its tools."""
        for _ in range(_PATTERNS_FOR_A_ROW):
            self._start_row()
            pattern = self._pools[kind].draw()
            if row := self._draw_row(kind, pattern, _DRAWS, must_be_new=True):
                return row
        raise error_at(pattern.text, f"It hardly ever gives a right `{kind}` row. Add sentences.")

    def _draw_row(
        self, kind: str, pattern: Pattern, attempts: int, must_be_new: bool
    ) -> Object | None:
        """The first draw that passes the checks. A pattern repeats itself only when it must."""
        repeats = 0
        for _ in range(attempts):
            try:
                dialogue = self._makers[kind](pattern)
                if not dialogue:
                    continue
                if must_be_new and not self._is_new(dialogue) and repeats < _MOST_REPEATS:
                    repeats += 1
                    continue
                row = self._as_row(dialogue)
                if must_be_new and kind not in (NEGATE, FRAGMENT):
                    self._note_what_came(dialogue)
                return row
            except WrongDraw as fault:
                self._faults.append(str(fault))
        return None

    def _note_what_came(self, dialogue: _Dialogue) -> None:
        for part in dialogue.parts:
            self.drawn.update(id(pattern.text) for pattern in part.patterns)
            for sentence in part.sentences:
                self.drawn.update(map(id, sentence.items))

    def _is_new(self, dialogue: _Dialogue) -> bool:
        """Whether no earlier row had these words. From now on, one has."""
        texts = [text for part in dialogue.parts for text, _ in part.turns]
        hashed = zlib.crc32("\n".join(texts).lower().encode())
        byte, bit = divmod(hashed % (8 * _SEEN_BYTES), 8)
        was_seen = self._seen[byte] & (1 << bit)
        self._seen[byte] |= 1 << bit
        return not was_seen

    def _sentence(self) -> Sentence:
        return Sentence(self._rng, self._today, self._book.language, self._style, decks=self._decks)

    def _request(self, pattern: Pattern, is_complete: bool) -> Request | None:
        """A request that gives every required value, or one that doesn't. None if a draw fails."""
        sentence = self._sentence()
        sentence.omits_clock = not is_complete and self._rng.random() < 0.7
        request = Request(pattern, sentence)
        if not sentence.text.strip():
            raise WrongDraw(_NO_WORDS)
        self._meanings.note(sentence.text, pattern)
        self._follow_ups.note_contexts(request)
        gives_all = not request.missing
        return request if gives_all == is_complete else None

    def _call(self, pattern: Pattern, is_complete: bool = True) -> _Dialogue | None:
        if not (request := self._request(pattern, is_complete)):
            return None
        drawn, text = tidied(request.sentence.text), self._frames.around(request.sentence)
        turns, unframed = [(text, [request.call])], drawn if text != drawn else ""
        return _Dialogue([pattern], turns, [request], [request.sentence], unframed)

    def _ask(self, pattern: Pattern) -> _Dialogue | None:
        return self._call(pattern, is_complete=False)

    def _answer(self, pattern: Pattern) -> _Dialogue | None:
        return _with_follow_up(self._ask(pattern), self._follow_ups.answer)

    def _correct(self, pattern: Pattern) -> _Dialogue | None:
        return _with_follow_up(self._call(pattern), self._follow_ups.correction)

    def _first_turn(self, pattern: Pattern, ask_share: float = 0.75) -> _Dialogue | None:
        """A question or a call, after which the user says something else."""
        may_ask = pattern.id in self._asking
        return self._call(pattern, is_complete=not may_ask or self._rng.random() > ask_share)

    def _cancel(self, pattern: Pattern) -> _Dialogue | None:
        if not self._frames.cancels or not (first := self._first_turn(pattern, 0.85)):
            return None
        cancel = self._declined(pattern, self._draw_text(self._frames.cancels))
        if cancel is None or self._rng.random() < 0.25:  # an app may also send these words alone
            return cancel
        return replace(first, then=cancel)

    def _switch(self, pattern: Pattern) -> _Dialogue | None:
        other = self._rng.choice(self._partners[pattern.id])
        if other.function == pattern.function or not (first := self._first_turn(pattern)):
            return None
        second = self._first_turn(other, 0.2)
        return second and replace(first, then=second)

    def _unrelated(self, pattern: Pattern) -> _Dialogue | None:
        first = self._first_turn(self._leads[pattern.id])
        return first and replace(first, then=self._decline(pattern))

    def _negate(self, pattern: Pattern) -> _Dialogue | None:
        request = self._request(pattern, is_complete=True)
        text = request and self._frames.negation(request.sentence)
        if not text or not (negation := self._declined(pattern, text)):
            return None
        lead = self._rng.choice(self._partners[pattern.id])
        first = self._first_turn(lead) if self._rng.random() < 0.2 else None
        return replace(first, then=negation) if first else negation

    def _fragment(self, pattern: Pattern) -> _Dialogue | None:
        corrected = self._correct(pattern)
        return corrected and self._declined(pattern, corrected.turns[1][0])

    def _declined(self, pattern: Pattern, text: str) -> _Dialogue | None:
        """A refusal of words that no pattern drew, unless the file's own patterns serve them."""
        return None if self._meanings.is_served(text) else _Dialogue([pattern], [(text, [])])

    def _join(self, pattern: Pattern) -> _Dialogue | None:
        if len(group := self._partners[pattern.id]) < 2:
            return None
        patterns = self._rng.sample(group, self._rng.randint(2, len(group)))
        text = ""
        requests: list[Request] = []
        for partner in patterns:
            sentence = self._sentence()
            if text:
                conjunction = self._draw_text(self._joins) if self._joins else "."
                sentence.text = f"{tidied(text).rstrip('.?!')} {conjunction} "
            request = Request(partner, sentence)
            is_silent = not any(part.words.strip() for _, part in sentence.parts)
            if request.missing or is_silent or any(_clash(other, request) for other in requests):
                return None
            text = sentence.text
            requests.append(request)
        calls = [request.call for request in requests]
        check_joined_days(calls, self._tools)
        return _Dialogue(patterns, [(text, calls)], requests, [part.sentence for part in requests])

    def _decline(self, pattern: Pattern) -> _Dialogue:
        sentence = self._sentence()
        pattern.draw(sentence)
        if not sentence.text.strip():
            raise error_at(pattern.text, _NO_WORDS)
        self._meanings.note(sentence.text, pattern)
        return _Dialogue([pattern], [(self._frames.around(sentence), [])], sentences=[sentence])

    def _as_row(self, dialogue: _Dialogue) -> Object:
        """Raises WrongDraw unless the row passes the checks."""
        now = self._now(
            [call for part in dialogue.parts for _, calls in part.turns for call in calls]
        )
        messages: list[Object] = []
        for part in dialogue.parts:
            turns: list[Turn] = []
            for text, calls in part.turns:
                turns.append(Turn("user", self._styled(tidied(text), calls, is_first=not turns)))
                turns.append(self._reply(calls, now))
            messages += map(_as_message, turns)
            if part.unframed:  # the added words might keep `audit` from reading the request
                first = Turn("user", self._styled(part.unframed, part.turns[0][1], is_first=True))
                plain_turns = [first, *map(copy, turns[1:])]
                check_row(plain_turns, part.requests, self._tools, now)
            if part.requests:
                check_row(turns, part.requests, self._tools, now)
        pattern_ids = "+".join(
            dict.fromkeys(pattern.id for part in dialogue.parts for pattern in part.patterns)
        )
        return {"messages": messages, "now": now.isoformat(), "pattern": pattern_ids}

    def _now(self, calls: list[Call]) -> datetime:
        """A time of the row's day, before any that the calls name on it."""
        midnight = datetime.combine(self._today, time())
        minutes = [24 * 60]

        def note_if_today(said: str, rule: str) -> str:
            resolved = resolve(said, midnight, rule) or ""
            may_be_tomorrow = " " not in said and said.endswith("m")  # "6:30am", and "+90m"
            if ":" in said and not may_be_tomorrow and resolved.startswith(f"{self._today}T"):
                minutes.append(int(resolved[11:13]) * 60 + int(resolved[14:16]))  # …THH:MM
            return said

        drafts.with_times(calls, self._tools, note_if_today)
        return midnight + timedelta(minutes=self._rng.randrange(min(minutes) or 1))

    def _styled(self, text: str, calls: list[Call], is_first: bool) -> str:
        if self._style == "spoken":
            values = list(leaves([call.arguments for call in calls]))
            return as_speech(text, self._book.language, values) or text
        if self._style == "tidy" and is_first:
            if "@" not in text.partition(" ")[0]:  # an email address keeps its case
                text = text[:1].upper() + text[1:]
            if self._book.language == "en" and self._rng.random() < 0.6:
                text = punctuated(text)
        return text

    def _draw_text(self, templates: Sequence[Draw]) -> str:
        return draw_text(templates, self._sentence())

    def _reply(self, as_said: list[Call], now: datetime) -> Turn:
        """A refusal, a question for missing values, or the calls."""
        if not as_said:
            return Turn("assistant", self._refusal(), stated_kind=DECLINE)
        if missing := drafts.missing_in(as_said, self._tools):
            question = self._question(missing, as_said)
            return Turn("assistant", question, stated_kind=ASK, asks=(*missing,), as_said=as_said)
        calls = drafts.resolved(as_said, self._tools, now)
        return Turn("assistant", calls=calls, as_said=as_said if calls != as_said else [])

    def _refusal(self) -> str:
        own = tidied(self._draw_text(self._refusals)) if self._refusals else ""
        return own or self._rng.choice(DECLINES)

    def _question(self, missing: list[str], draft: list[Call]) -> str:
        questions = [self._own_question(name, has_day(name, draft)) for name in missing]
        return " ".join(questions) if all(questions) else question_for(missing, draft)

    def _own_question(self, name: str, lacks_only_clock: bool) -> str:
        """The file's question for a parameter, or "" if it has none that fits."""
        if lacks_only_clock and f"{name}.clock" in self._questions:
            name = f"{name}.clock"
        elif name not in self._questions:
            return ""
        question = tidied(self._draw_text(self._questions[name]))
        asks_for_day = not name.endswith(".clock") and _ASKS_FOR_DAY.search(question)
        return "" if lacks_only_clock and asks_for_day else question


def _as_message(turn: Turn) -> Object:
    message = {
        "role": turn.role,
        "content": turn.text,
        "kind": turn.stated_kind,
        "asks": list(turn.asks),
        "tool_calls": [as_function(call.to_json()) for call in turn.calls],
        "as_said": [call.to_json() for call in turn.as_said],
    }
    return {key: value for key, value in message.items() if value}


def _with_follow_up(
    first: _Dialogue | None, follow_up: Callable[[Request], str | None]
) -> _Dialogue | None:
    """The request and a second turn, if that turn changes the call and leaves nothing missing."""
    if first is None:
        return None
    (request,) = first.requests
    first_call = request.call
    if not (second_text := follow_up(request)):
        return None
    request.update()
    if request.missing or request.call == first_call:
        return None
    return replace(first, turns=[*first.turns, (second_text, [request.call])])


def _clash(first: Request, second: Request) -> bool:
    """Whether two requests act on the same thing, as in "turn the hall on and the hall off".

    That thing is taken to be the first argument.
    """
    ours, theirs = first.call.arguments, second.call.arguments
    subject = next((name for name in first.slots.tool.properties if name in ours), "")
    return first.call.name == second.call.name and ours.get(subject) == theirs.get(subject)
