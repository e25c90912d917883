"""One row's exchange with a model: ask, feed synthetic results back, and collect its calls."""

import re
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from typing import Any

from msgspec import structs

from droidcall.builders.configs import config_named
from droidcall.builders.exchanges import request_places
from droidcall.builders.options import Context
from droidcall.builders.turns import write_messages
from droidcall.core import conversation as references
from droidcall.core.conversation import (
    ASK,
    CALL,
    DECLINE,
    UNDECIDED,
    Call,
    Conversation,
    Turn,
    has_failed,
)
from droidcall.core.english.present import present_of
from droidcall.core.english.replies import kind_of, kind_of_text, may_ask
from droidcall.core.jsontext import Object, dumps
from droidcall.core.simulation import invent, real_value, synthetic_output
from droidcall.core.syntax import gemma
from droidcall.models.inference.dialogue import INVALID, Dialogue, Heard, Steps
from droidcall.models.inference.exchange import Reply, Request
from droidcall.models.inference.template import view_of
from droidcall.reading.shapes.labelled import with_gaps
from droidcall.scoring.judge import Due
from droidcall.scoring.kinds import spoken_text
from droidcall.scoring.replies import Attempt, read_reply
from droidcall.scoring.verdict import Tools

_WITHOUT_PAUSES = datetime(2000, 1, 1)  # each turn is said at this moment, so none is too late


def first_request(
    conversation: Conversation, examples: list[Conversation], config: str, context: Context
) -> Request:
    """The training row of this conversation, cut where the model is first to reply."""
    traits = config_named(config)
    if _is_asked(conversation):
        turns = conversation.turns[: _first_reply(conversation) + 1]
        conversation = structs.replace(conversation, turns=turns)
    if traits.is_as_said:
        conversation = _with_any_reply(conversation)
    solved: list[Object] = []  # the examples' messages, where each example is a row of its own
    if traits.one_reply:
        for example in examples if traits.is_as_said else map(_standalone, examples):
            shown = view_of(example, config, replace(context, tools_are_chosen=False))
            solved += [message for message in shown.messages if message["role"] != "system"]
    else:
        conversation = _after_examples(conversation, examples)
    view = view_of(conversation, config, context)
    stop = traits.syntax.stop if traits.syntax else ()
    if view.rendered:
        prompts = [row["prompt"] for row in view.rendered if row["prompt"].endswith("model\n")]
        return Request(text=prompts[-1], stop=stop)
    messages = view.messages[: request_places(view.messages, traits)[-1] + 1]
    start = 1 if messages[0]["role"] == "system" else 0
    return Request([*messages[:start], *solved, *messages[start:]], view.tools, stop=stop)


def request_for(
    first: Request,
    conversation: Conversation,
    examples: list[Conversation],
    config: str,
    context: Context,
    turns: list[Turn],
) -> Request:
    """A row's `first` request, with other turns in place of the row's own."""
    if config_named(config).is_as_said:  # the model's earlier replies stand as it wrote them
        own = [{"role": turn.role, "content": turn.text} for turn in turns]
        return replace(first, messages=first.messages[: -_first_reply(conversation)] + own)
    row = structs.replace(conversation, turns=[*turns, Turn("assistant", "…")])
    other = first_request(row, examples, config, context)
    return replace(first, messages=other.messages, text=other.text)


def _with_any_reply(conversation: Conversation) -> Conversation:
    """The row with a last reply that `app` can write, so that it is asked whatever its label."""
    prompt = conversation.turns[: _last_request(conversation) + 1]
    is_correction = len(prompt) > 1 and bool(prompt[-2].calls)
    reply = prompt[-2] if is_correction else Turn("assistant", "…", stated_kind=DECLINE)
    return structs.replace(conversation, turns=[*prompt, reply])


def _after_examples(conversation: Conversation, examples: list[Conversation]) -> Conversation:
    """The row with the examples as its earlier turns, and with the tools that they call."""
    tools = {tool.name: tool for tool in conversation.tools}
    for example in examples:
        for call in example.calls:
            if tool := example.tool(call.name):
                tools.setdefault(tool.name, tool)
    turns = [turn for example in examples for turn in _standalone(example).turns]
    return structs.replace(
        conversation, turns=turns + conversation.turns, tools=list(tools.values())
    )


def _standalone(example: Conversation) -> Conversation:
    """An example's system text goes into its request: its label may rest on that date."""
    first, *rest = example.turns
    text = "\n\n".join(filter(None, [example.system.strip(), first.text]))
    return structs.replace(example, system="", turns=[Turn(first.role, text), *rest])


def _last_request(conversation: Conversation) -> int:
    return max(index for index, turn in enumerate(conversation.turns) if turn.role == "user")


def _labelled_calls(conversation: Conversation) -> list[Call]:
    """The calls that answer the user's last turn."""
    turns = conversation.turns[_last_request(conversation) :]
    return [call for turn in turns for call in turn.calls]


def _is_asked(conversation: Conversation) -> bool:
    """Whether the user's last turn answers a question, and the labelled calls rest on that."""
    last, turns = _last_request(conversation), conversation.turns
    if last < 2 or (turns[last - 2].role, turns[last - 1].role) != ("user", "assistant"):
        return False
    return kind_of(turns[last - 1]) == ASK and bool(_labelled_calls(conversation))


def _first_reply(conversation: Conversation) -> int:
    """The position of the first turn that the model has to write."""
    return _last_request(conversation) + (-1 if _is_asked(conversation) else 1)


def _due_of(conversation: Conversation, tools: Tools) -> Due:
    calls = _labelled_calls(conversation)
    first, last = conversation.turns[_first_reply(conversation)], conversation.turns[-1]
    # Prose that only leads up to the calls is no reply of its own.
    starts_in_words = _is_asked(conversation) or not calls
    return Due(
        calls,
        tools,
        kind=(kind_of(first) or UNDECIDED) if starts_in_words else CALL,
        words=spoken_text(first.text if starts_in_words else last.text),
        now=present_of(conversation),
        draft=first.as_said or _draft_of(conversation, calls, tools),
        missing=list(first.asks),
        accept=last.accept,
    )


def _draft_of(conversation: Conversation, calls: list[Call], tools: Tools) -> list[Call]:
    """The calls as far as they were known before the user answered a question."""
    place = _first_reply(conversation)
    missing = conversation.turns[place].asks
    if not missing:
        return []
    known = [Call(call.name, _without(call.arguments, missing), call.id) for call in calls]
    before = Conversation(tools=list(tools.values()), turns=conversation.turns[:place])
    return with_gaps(known, missing, before.request, before)


def _without(arguments: Object, paths: tuple[str, ...]) -> Object:
    """The arguments without the values at these paths, such as `title` or `guest.pin`."""
    kept = {name: value for name, value in arguments.items() if name not in paths}
    for path in paths:
        name, _, rest = path.partition(".")
        if isinstance(kept.get(name), dict):
            kept[name] = _without(kept[name], (rest,))
    return kept


class Trial:
    """The state of one row's exchange: the next request, and the model's attempt so far."""

    def __init__(
        self,
        conversation: Conversation,
        tools: Tools,
        request: Request,
        prompt: Callable[[list[Turn]], Request],
        config: str,
        turns: int,
    ) -> None:
        """The conversation has the tools that the model is shown, and `tools` all that exist.

        `prompt` gives the request for other turns than those of the first `request`.
        """
        self.conversation = conversation
        self.request: Request | None = request  # None once it is over
        self.due = _due_of(conversation, tools)
        self.first_due_turn = conversation.turns[_first_reply(conversation)]
        self.attempt = Attempt()
        self.replies: list[Any] = []
        self.confidences: list[float | None] = []  # of the first reply, and of those that call
        self.request_error: str | None = None
        self.ending = "answer"  # or unparsable, repeat, step-limit, error
        last_request = conversation.turns[_last_request(conversation)]
        self._users_answer = last_request.text if _is_asked(conversation) else None
        self._config = config_named(config)
        self._max_turns = turns
        self._last_calls: list[tuple[str, Object]] = []
        self._results: dict[int, Any] = {}  # what the model was told, by the position of its call
        # The labelled calls that have a result in the source, which the model has not yet got.
        self._recorded = [call for call in self.due.calls if call.result is not None]

        # An app's model hears the earlier turns one by one, as it would on the phone.
        self._prompt, self._dialogue = prompt, Dialogue(tools, self._config.is_as_said)
        self._steps: Steps | None = None
        self.to_say: list[str] = []  # the user's turns that follow, up to the one that is scored
        if self._config.is_as_said or conversation.before:
            own = conversation.turns[: _first_reply(conversation)]
            self.to_say = [
                *conversation.before,
                *(turn.text for turn in own if turn.role == "user"),
            ]
            self._say(self.to_say.pop(0))

    def _say(self, words: str) -> None:
        self._steps = self._dialogue.hear(words, _WITHOUT_PAUSES)
        self.request = self._prompt(next(self._steps))

    def _read(self, reply: Reply) -> Attempt:
        return read_reply(
            reply.calls or reply.text,
            self._config.syntax_name,
            self.due.tools,
            now=self.due.now,
            stopped=reply.stopped,
            labelled=self.due.calls,
        )

    def _heard(self, request: Request, reply: Reply) -> Heard:
        attempt, is_as_said = self._read(reply), self._config.is_as_said
        text = reply.text.strip() if is_as_said else spoken_text(reply.text)
        if attempt.error or attempt.stopped:
            kind = INVALID
        elif attempt.calls:
            kind = CALL
        else:
            asks = attempt.question if is_as_said else text and may_ask(Turn("assistant", text))
            kind = ASK if asks else DECLINE
        return Heard(kind, text, attempt.as_said, (request, reply))

    def advance(self, reply: Reply) -> None:
        """Take the reply to `request`, then set the next request or end the exchange."""
        request, self.request = self.request, None
        assert request is not None
        if reply.error:
            self.request_error, self.ending = reply.error, "error"
            return
        if self._steps is None:
            self._take(request, reply)
            return
        try:
            self.request = self._prompt(self._steps.send(self._heard(request, reply)))
        except StopIteration as end:
            self._steps = None
            if self.to_say:
                self._say(self.to_say.pop(0))
            else:
                self._take(*end.value.heard.reply)

    def _take(self, request: Request, reply: Reply) -> None:
        """Add a reply to the attempt that is scored."""
        attempt, is_first, parsed = self.attempt, not self.replies, self._read(reply)
        self.replies.append(reply.calls or reply.text)
        if is_first:
            attempt.words, attempt.question = parsed.words, parsed.question
            attempt.may_only_quote = parsed.may_only_quote
        attempt.error, attempt.stopped = parsed.error, parsed.stopped
        attempt.lacks_present = parsed.lacks_present

        calls_before = len(attempt.calls)
        if parsed.error is not None:
            self.ending = "unparsable"
        elif parsed.calls and self._config.one_reply:
            self._take_all(request, reply, parsed.calls)
        elif parsed.calls:
            self._take_step(request, reply, parsed.calls)
        elif attempt.after_error is not None:
            attempt.after_error = reply.text
        elif is_first and not reply.stopped and (parsed.question or self._may_ask(reply.text)):
            self._answer_question(request, reply)
        if is_first or len(attempt.calls) > calls_before:
            self.confidences.append(reply.confidence)

    def _may_ask(self, reply: str) -> bool:
        text = spoken_text(reply)
        if not re.search(r"\w", text):
            return False
        return text == self.first_due_turn.text or kind_of_text(text) in (ASK, None)

    def _answer_question(self, request: Request, reply: Reply) -> None:
        """Play the user's answer, if the row has one."""
        if self._users_answer is None:
            return
        if self._config.is_as_said:
            self._say(self._users_answer)
        elif request.text is None:
            question = {"role": "assistant", "content": reply.text, **reply.reasoning}
            added = [question, {"role": "user", "content": self._users_answer}]
            self.request = replace(request, messages=request.messages + added)
        else:
            turn = reply.text.partition(gemma.END_TURN)[0] + f"{gemma.END_TURN}\n"
            answer = gemma.write_request(self._users_answer)
            self.request = replace(request, text=request.text + turn + answer)

    def _take_all(self, request: Request, reply: Reply, calls: list[Call]) -> None:
        """Take all calls at once. The model hears of their results only if one has failed."""
        self.attempt.calls += calls
        if not self._config.shows_results or self.attempt.after_error is not None:
            return
        errors = {call.name: call.result for call in self._recorded if has_failed(str(call.result))}
        names = [call.name for call in calls]
        if errors.keys().isdisjoint(names):
            return
        if names == [call.name for call in self._recorded]:
            answered = self._recorded
        else:
            answered = [Call(name, {}, result=errors.get(name)) for name in names]
        self.attempt.after_error = ""
        self.request = self._with_results(request, reply, answered)

    def _take_step(self, request: Request, reply: Reply, calls: list[Call]) -> None:
        """Take one turn's calls, and ask again with their results."""
        without_ids = [(call.name, call.arguments) for call in calls]
        # Rows of chat and functiongemma end at their calls, so a model trained on them has never
        # seen what follows the results, and often just says the same again.
        if without_ids == self._last_calls and not self._is_still_due(calls[0].name):
            self.ending = "repeat"
            return
        self._last_calls = without_ids
        earlier_results = dict(self._results)
        answered = []
        for call in calls:
            position = len(self.attempt.calls)
            arguments = self._with_references(call, earlier_results)
            self.attempt.calls.append(Call(call.name, arguments, position))
            id = call.id if isinstance(call.id, str) else None
            answered.append(Call(call.name, call.arguments, id, self._result_of(call, position)))
        if len(self.replies) >= self._max_turns:
            self.ending = "step-limit"
        else:
            self.request = self._with_results(request, reply, answered)

    def _is_still_due(self, function: str) -> bool:
        labelled = sum(call.name == function for call in self.due.calls)
        return labelled > sum(call.name == function for call in self.attempt.calls)

    def _with_references(self, call: Call, results: dict[int, Any]) -> Object:
        """A call's arguments, with "#0" where the model passed on the result of call 0."""
        if not references.numbered(self.due.calls):
            return dict(call.arguments)
        labels = [label for label in self.due.calls if label.name == call.name]
        arguments = {}
        for name, value in call.arguments.items():
            labelled_values = [label.arguments.get(name) for label in labels]
            is_expected = bool(references.whole_references(labelled_values))
            arguments[name] = _unresolve(value, results, is_expected)
        return arguments

    def _result_of(self, call: Call, position: int) -> str | None:
        """The row's own result for this function if one is left, and else an invented one."""
        if recorded := next((other for other in self._recorded if other.name == call.name), None):
            self._recorded.remove(recorded)
            if has_failed(str(recorded.result)):
                self.attempt.after_error = ""
            elif references.numbered(self.due.calls):
                self._results[position] = real_value(str(recorded.result))
            return recorded.result
        tool = self.conversation.tool(call.name)
        if tool is None:
            return dumps({"status": "error", "error": "There is no such function."})
        if tool.returns is not None:
            earlier = len(self.conversation.calls) - len(self.due.calls)
            request = self.conversation.request
            self._results[position] = invent(call, tool.returns, request, earlier + position)
        return synthetic_output(self._results.get(position))

    def _with_results(self, request: Request, reply: Reply, calls: list[Call]) -> Request:
        """The request, followed by the reply and the results of its calls."""
        syntax = self._config.syntax
        if syntax is None or syntax.write_results is None:
            text = reply.text if reply.calls else ""
            added = write_messages("", [Turn("assistant", text, calls)])
            # Gemini 3 refuses a call that comes back without the signature of its thought.
            for sent, received in zip(added[0].get("tool_calls", ()), reply.calls, strict=False):
                if received.get("extra_content"):
                    sent["extra_content"] = received["extra_content"]
        elif request.text is not None:
            text = reply.text.partition(syntax.stop[0])[0]
            return replace(request, text=request.text + text + syntax.write_results(calls))
        else:  # a server may have taken the calls out of the text
            text = reply.text + (syntax.write(calls) if reply.calls else "")
            results = syntax.write_results(calls)
            added = [{"role": "assistant", "content": text}, {"role": "user", "content": results}]
        added[0] |= reply.reasoning
        return replace(request, messages=request.messages + added)


def _unresolve(value: Any, results: dict[int, Any], is_expected: bool) -> Any:
    """Put references back in place of results.

    A plain result such as `true` could come from anywhere, so it counts only where the label has
    a reference (`is_expected`). A text with digits, such as a URI, always counts.
    """
    if isinstance(value, list):
        items = [_unresolve(item, results, is_expected) for item in value]
        sources = [position for position, result in results.items() if result == value]
        return f"#{sources[0]}" if sources and items == value else items
    for position, result in reversed(results.items()):
        single = result[0] if isinstance(result, list) else result
        has_digits = isinstance(single, str) and any(map(str.isdigit, single))
        if not (is_expected or has_digits):
            continue
        if type(value) is type(single) and value == single:
            return f"#{position}"
        if isinstance(value, str) and isinstance(single, str) and len(single) > 8:
            value = value.replace(single, f"#{position}")
    if isinstance(value, dict):
        return {key: _unresolve(item, results, is_expected) for key, item in value.items()}
    return value
