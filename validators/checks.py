"""All checks of one repaired Conversation."""

from datetime import datetime
from functools import lru_cache
from itertools import pairwise

from msgspec.structs import replace

from droidcall.core import conversation as references
from droidcall.core import drafts
from droidcall.core.conversation import Call, Conversation, Turn
from droidcall.core.english.actions import looks_up
from droidcall.core.errors import Problem, clip
from droidcall.core.simulation import SUCCESS, resolve
from droidcall.core.syntax.compact import SKIPPED
from droidcall.validators.arguments import check_call

START, END = "the start", "the end"

# For each role, the roles that may follow it.
RECTIFIED = {
    START: ("system",),
    "system": ("user",),
    "user": ("reasoning",),
    "reasoning": ("tool_call", "answer"),
    "tool_call": ("tool_output", END),  # the end, only if `may_end_at_a_call`
    "tool_output": ("reasoning",),
    "answer": ("user", END),
}
CHAT = {
    START: ("system", "user", "assistant"),
    "system": ("user", "assistant"),
    "user": ("user", "assistant"),
    "assistant": ("user", "assistant", "tool", END),
    "tool": ("tool", "assistant", "user", END),
}

_ANY_PRESENT = datetime(2030, 1, 1)  # whether "friday 3:00pm" is valid does not depend on now


@lru_cache(maxsize=256)
def _check_roles(roles: tuple[str, ...], is_rectified: bool) -> tuple[Problem, ...]:
    """The first step that the shape's table does not allow, if any."""
    table = RECTIFIED if is_rectified else CHAT
    for index, (role, following) in enumerate(pairwise([START, *roles, END])):
        if following not in table[role]:
            allowed = " or ".join(table[role])
            message = f"Message {index}: after {role} comes {following}. It must be {allowed}."
            return (Problem("role-order", message),)
    if "user" not in roles:
        return (Problem("role-order", "The row has no user turn. Add the request."),)
    return ()


def may_end_at_a_call(conversation: Conversation) -> bool:
    """Whether the last request has a look-up whose data the row lacks, so it has no answer."""
    for turn in reversed(conversation.turns):
        if turn.role == "user":
            break
        for call in turn.calls:
            tool = conversation.tool(call.name)
            # An undeclared function is an error of its own.
            if call.result in (None, SUCCESS) and (tool is None or looks_up(tool)):
                return True
    return False


def _check_references(conversation: Conversation, calls: list[Call]) -> list[Problem]:
    """The problems of one turn's call ids and references."""
    ids = [call.id for call in calls if call.id is not None]
    if not ids:
        return []
    if len(set(ids)) < len(ids):
        return [Problem("duplicate-call-id", f"The call ids {ids} repeat. Give each its own.")]
    if not references.numbered(calls):
        return []
    problems = []
    positions = {id: position for position, id in enumerate(ids)}
    returning: set[object] = set()
    for position, call in enumerate(calls):
        for target in references.whole_references(call.arguments):
            if code := _reference_error(positions.get(target), position):
                message = f'Call {call.id} ({call.name}) uses "#{target}". Name an earlier call.'
                problems.append(Problem(code, message))
        for target in references.embedded_references(call.arguments, returning):
            message = (
                f"Call {call.id} ({call.name}) has #{target} inside a longer string. It is read as "
                "that call's result; reword it if it is text."
            )
            problems.append(Problem("embedded-reference", message))
        if (tool := conversation.tool(call.name)) and tool.returns is not None:
            returning.add(call.id)
    return problems


def _reference_error(target: int | None, position: int) -> str | None:
    """The error code for a reference from the call at `position` to the one at `target`."""
    if target is None:
        return "dangling-reference"
    if target == position:
        return "self-reference"
    return "forward-reference" if target > position else None


def check_conversation(conversation: Conversation) -> list[Problem]:
    """Every error and warning of a conversation."""
    is_rectified = conversation.shape == "rectified"
    problems = [*conversation.notes, *_check_roles(tuple(conversation.roles), is_rectified)]
    ends_at_a_call = is_rectified and conversation.roles[-1:] == ["tool_call"]
    if ends_at_a_call and not may_end_at_a_call(conversation):
        message = "The row ends at a call that is no look-up. Add its tool_output and the answer."
        problems.append(Problem("role-order", message))
    names = [tool.name for tool in conversation.tools]
    if len(set(names)) < len(names):
        repeated = sorted({name for name in names if names.count(name) > 1})
        problems.append(Problem("duplicate-tool", f"{clip(repeated)} is declared twice. Keep one."))
    for index, turn in enumerate(conversation.turns):
        if turn.weight == 0:
            message = f"Turn {index} must not be learned. Use `openai`, or `train --config chat`."
            problems.append(Problem("zero-weight", message))
        is_reply = index and turn.role == "assistant" and turn.text
        if is_reply and _lacks_results(conversation.turns[index - 1]):
            cause = f"The calls before turn {index} have no results, so success is assumed"
            problems.append(Problem("invented-result", f"{cause}. Add them."))
        if turn.calls:
            problems += check_calls(conversation, turn.calls)
        elif turn.as_said:
            problems += check_draft(conversation, turn.as_said)
        if not (turn.calls or turn.text.strip()):
            message = f"Turn {index} ({turn.role}) has no text and no call. Fill it or remove it."
            problems.append(Problem("empty-message", message))
    return problems


def _lacks_results(turn: Turn) -> bool:
    return bool(turn.calls) and all(call.result is None for call in turn.calls)


def check_draft(conversation: Conversation, calls: list[Call]) -> list[Problem]:
    """The problems of a question's unfinished calls, apart from the values that they lack."""
    tools = {tool.name: tool for tool in conversation.tools}
    if not drafts.missing_in(calls, tools):
        return [Problem("malformed-row", 'A question\'s `as_said` has no "?". Mark what it lacks.')]
    partial_calls = drafts.resolved(drafts.without_gaps(calls, tools), tools, _ANY_PRESENT)
    problems = check_calls(conversation, references.with_ids(partial_calls))
    problems = [problem for problem in problems if problem.code != "missing-argument"]
    for call, partial in zip(calls, partial_calls, strict=True):
        declared = tools[call.name].properties if call.name in tools else call.arguments
        for name in call.arguments.keys() - partial.arguments.keys() - declared.keys():
            message = f"{call.name} has no parameter {clip(name)} to ask for. Mend its name."
            problems.append(Problem("unknown-argument", message))
    return problems


def check_calls(conversation: Conversation, calls: list[Call]) -> list[Problem]:
    """The problems of one turn's calls, against the conversation's tools."""
    problems = _check_references(conversation, calls)
    has_broken_reference = problems and any(problem.severity == "error" for problem in problems)
    if references.numbered(calls) and not has_broken_reference:
        # A call that was skipped is judged by what the failed one would have returned.
        is_cut_short = any(call.result == SKIPPED for call in calls)
        planned = [replace(call, result=None) for call in calls] if is_cut_short else calls
        calls = [step.call for step in resolve(conversation, planned)]
    for call in calls:
        tool = conversation.tool(call.name)
        if tool is None:
            message = f"{clip(call.name)} is not among the tools. Declare it, or pass a catalogue."
            problems.append(Problem("unknown-function", message))
            continue
        call_problems = check_call(call, tool)
        if has_broken_reference and references.whole_references(call.arguments):
            # The type of a result that doesn't exist can't be wrong.
            call_problems = [problem for problem in call_problems if problem.code != "wrong-type"]
        problems += call_problems
    if len(calls) > 1 and len({call.result is None for call in calls}) > 1:
        message = "Only some calls of a turn have a result. Add the others', or they will succeed."
        problems.append(Problem("missing-result", message))
    return problems
