"""The thoughts, results and answers that a row lacks, and the prompt that asks for them."""

from collections import Counter
from contextlib import suppress
from typing import NamedTuple

from msgspec import structs

from droidcall.builders.configs.single_reply import before_the_reply
from droidcall.core.conversation import ANSWER, Call, Conversation, Turn
from droidcall.core.english.actions import describe
from droidcall.core.errors import RowError
from droidcall.core.jsontext import Object, dumps
from droidcall.core.schemas import inlined, types_of
from droidcall.core.simulation import Step, resolve
from droidcall.core.syntax.tags import split_thought
from droidcall.generation.prompts import object_of

THOUGHT, RESULT = "thought", "result"

_PROMPT = """\
Below, a user talks to an assistant that calls tools. Write the parts that are marked [like_this].

{script}

Reply with one JSON object that has these keys:
{keys}
Write plain sentences in the user's language, without code or tags."""
_BEFORE_CALLS = 'one or two sentences as "I": what the user wants, and what I will do about it'
_BEFORE_WORDS = 'one sentence as "I": what I know now, and what I will tell the user'
_ANSWER = "a short reply that tells the user the outcome, with no new numbers, dates or addresses"


class Blank(NamedTuple):
    """One thing for the teacher to write, and its place."""

    kind: str  # thought, result or answer
    turn: int
    task: str  # what the prompt says about it
    schema: Object
    call: int = 0  # of a result: its call's position in the turn


class Form(NamedTuple):
    """A row with a turn for each answer that it lacks, and its blanks by their keys, in order."""

    conversation: Conversation
    blanks: dict[str, Blank]

    def prompt(self) -> str:
        """The request to fill the blanks."""
        keys = [f'"{key}": {blank.task}' for key, blank in self.blanks.items()]
        return _PROMPT.format(script="\n".join(_script(self)), keys="\n".join(keys))

    def schema(self) -> Object:
        """The JSON Schema of the reply."""
        return object_of(**{key: blank.schema for key, blank in self.blanks.items()})


def steps_by_turn(conversation: Conversation) -> list[list[Step]]:
    """Each turn's calls, with the values and results that a build would give them."""
    steps, calls_so_far = [], 0
    for turn in conversation.turns:
        steps.append(resolve(conversation, turn.calls, calls_so_far))
        calls_so_far += len(turn.calls)
    return steps


def form_of(conversation: Conversation) -> Form:
    """Find what a row lacks. The row itself is not changed."""
    own_turns, corrected = conversation.turns, _corrected_turns(conversation)
    turns: list[Turn] = []
    blanks: list[Blank] = []
    text = {"type": "string"}
    for index, steps in enumerate(steps_by_turn(conversation)):
        turn, later = own_turns[index], own_turns[index + 1 :]
        place = len(turns)
        turns.append(turn)
        is_greeting = index == 0
        if turn.role != "assistant" or turn.weight == 0 or is_greeting or index in corrected:
            continue
        # Words beside calls stand where a thought would.
        if not (turn.reasoning or (turn.text if turn.calls else split_thought(turn.text)[0])):
            blanks.append(Blank(THOUGHT, place, _BEFORE_CALLS if steps else _BEFORE_WORDS, text))
        results = _result_blanks(conversation, steps, place)
        lacks_answer = bool(steps) and (not later or later[0].role == "user")
        # A later turn's call may take a value from a result without a reference to show it.
        may_be_used = results and any(other.calls for other in later)
        if may_be_used or not (results or lacks_answer):
            continue
        blanks += results
        pairs = zip(turn.calls, steps, strict=True)
        calls = [structs.replace(call, result=step.output) for call, step in pairs]
        turns[place] = structs.replace(turn, calls=calls)
        if lacks_answer:
            turns.append(Turn("assistant", weight=turn.weight, stated_kind=ANSWER))
            blanks.append(Blank(THOUGHT, place + 1, _BEFORE_WORDS, text))
            blanks.append(Blank(ANSWER, place + 1, _ANSWER, text))
    return Form(structs.replace(conversation, turns=turns), _by_key(blanks))


def _corrected_turns(conversation: Conversation) -> list[int]:
    """The turns whose calls the user goes on to correct. They were never run."""
    with suppress(RowError):
        earlier = before_the_reply(conversation)
        last_names = [
            call.name for turn in conversation.turns[len(earlier) :] for call in turn.calls
        ]
        names = [[call.name for call in turn.calls] for turn in earlier]
        return [index for index, own in enumerate(names) if own and own == last_names]
    return []


def _result_blanks(conversation: Conversation, steps: list[Step], place: int) -> list[Blank]:
    """The missing results that hold data, and that no call of the turn uses."""
    used = {position for step in steps for position in step.needs}
    return [
        Blank(RESULT, place, _result_task(step.call, schema), schema, position)
        for position, step in enumerate(steps)
        if step.call.result is None and position not in used
        if (schema := _result_schema(conversation, step.call)) is not None
    ]


def _result_schema(conversation: Conversation, call: Call) -> Object | None:
    """The type of a call's result. None where it only acts, and so just reports success."""
    tool = conversation.tool(call.name)
    if tool and tool.returns is not None:
        return None if types_of(tool.returns) == ["null"] else inlined(tool.returns)
    return None if describe(call, tool).looks_up is False else {}


def _result_task(call: Call, schema: Object) -> str:
    form = f"a value that fits {dumps(schema)}" if schema else "a small JSON object"
    return f"realistic data that {call.name} returns, as {form}"


def _by_key(blanks: list[Blank]) -> dict[str, Blank]:
    """The blanks under keys such as "thought_2"."""
    counts: Counter[str] = Counter()
    keyed = {}
    for blank in blanks:
        counts[blank.kind] += 1
        keyed[f"{blank.kind}_{counts[blank.kind]}"] = blank
    return keyed


def _script(form: Form) -> list[str]:
    """The lines of the conversation, with a mark for each blank."""
    conversation = form.conversation
    marks = {(blank.kind, blank.turn, blank.call): f"[{key}]" for key, blank in form.blanks.items()}
    called = {call.name for call in conversation.calls}
    # A reply without calls rests on all the tools that there are.
    tools = [tool for tool in conversation.tools if tool.name in called or not called]
    lines = [f"Tool {tool.name}: {' '.join(tool.description.split())}" for tool in tools]
    if conversation.system:
        lines.append(f"System: {conversation.system.strip()}")
    for place, steps in enumerate(steps_by_turn(conversation)):
        turn = conversation.turns[place]
        if thought := marks.get((THOUGHT, place, 0), turn.reasoning):
            lines.append(f"Assistant thinks: {thought}")
        if text := marks.get((ANSWER, place, 0), turn.text):
            lines.append(f"{turn.role.title()}: {text}")
        for position, step in enumerate(steps):
            lines.append(f"Assistant calls {step.call.name} with {dumps(step.call.arguments)}")
            if result := marks.get((RESULT, place, position), step.call.result):
                lines.append(f"Result: {result}")
    return lines
