"""Labels that break no schema and still look wrong."""

import re
from collections import Counter
from collections.abc import Iterator

from droidcall.core.conversation import Call, Conversation, Tool, strings_in, target
from droidcall.core.english.grounding import find_wrong_weekday, judge_values
from droidcall.core.english.parameters import ADDRESS, address_parameters, takes_several
from droidcall.core.errors import Problem, clip
from droidcall.core.jsontext import Object
from droidcall.core.syntax.marked import MARK
from droidcall.dataset.rows import ValidRows
from droidcall.reading.corrections import variant_of

DOUBTS = {
    "no-request": "The user's turn is only calls.",
    "answer-in-request": "The request holds its own answer.",
    "value-not-in-request": "A labelled address, number or clock time is not in the request.",
    "date-mismatch": "A labelled date does not follow from the request.",
    "no-current-date": "A labelled date needs the current date, which the row lacks.",
    "weekday-mismatch": "A labelled date falls on another weekday than the request names.",
    "not-an-address": "An email parameter does not hold one address.",
    "empty-value": "A required argument is empty.",
}
# A text that is all in brackets, tags or a code fence: `[{"name": "dial"}]`.
_ONLY_MARKUP = re.compile(r"(?s)(?:[\[{<]|```).*(?:[]}>]|```)")


def find_doubts(conversation: Conversation) -> Iterator[Problem]:
    """What looks wrong in a valid row's labels."""
    return filter(None, judge_labels(conversation))


def judge_labels(conversation: Conversation) -> Iterator[Problem | None]:
    """The doubts, and None for each value that could not be checked."""
    yield from _answer_in_request(conversation)
    wrong_weekdays = list(find_wrong_weekday(conversation))
    yield from wrong_weekdays
    reported = set()
    for problem in judge_values(conversation):
        if problem is None:
            yield None
        elif problem not in reported and not (wrong_weekdays and problem.code == "date-mismatch"):
            reported.add(problem)
            yield problem
    for call in conversation.calls:
        if tool := conversation.tool(call.name):
            yield from _doubtful_values(call, tool)


def _answer_in_request(conversation: Conversation) -> Iterator[Problem]:
    request = conversation.request
    names = "|".join(re.escape(call.name) for call in conversation.calls if call.name in request)
    # A call in JSON or in prose: `"dial", "arguments"`, `"dial": {` or `"dial". Parameters`.
    quoted_call = rf"""["'`](?:{names})["'`]\s*[,:.]\s*(?:[{{"']|What|Arg|Param)"""
    code_call = rf"\b(?:{names})\((?:\w+=|\))"  # `dial(number=` or `dial()`
    has_call = MARK.search(request) or (names and re.search(f"{quoted_call}|{code_call}", request))
    if conversation.calls and has_call:
        if _ONLY_MARKUP.fullmatch(request.strip()):
            message = "The user's turn is only calls. Write a request, or drop it."
            yield Problem("no-request", message)
        else:
            yield Problem("answer-in-request", "The request holds its own calls. Cut them out.")


def _doubtful_values(call: Call, tool: Tool) -> Iterator[Problem]:
    for name, value in call.arguments.items():
        place = f"{call.name}({name})"
        is_empty = not value.strip() if isinstance(value, str) else value in ([], {})
        if is_empty and name in tool.required:
            yield Problem("empty-value", f"{place} is required, and empty. Fill it in.")
        elif name in address_parameters(tool):
            for text in strings_in(value):
                if len(ADDRESS.findall(text)) > 1 and takes_several(tool.properties[name]) is False:
                    message = f"{place}: {clip(text)} is several addresses. Make a call for each."
                    yield Problem("not-an-address", message)
                elif text and not ADDRESS.search(text) and target(text) is None:
                    message = f"{place}: {clip(text)} is no email address. Write one."
                    yield Problem("not-an-address", message)


def draft_corrections(problems: list[Object], valid: ValidRows) -> list[Object]:
    """A line of a corrections file for each row that has an error, a doubt or a leak.

    A line changes nothing until the user fills in its `drop`, `request`, `calls` or `arguments`.
    """
    conversations = dict(valid.rows) | valid.invalid
    variants = {(row.identity, variant_of(row)) for row in conversations.values()}
    variant_counts = Counter(identity for identity, _ in variants)
    drafts: dict[tuple[str, str, str], Object] = {}
    for problem in problems:
        is_serious = problem["code"] in (*DOUBTS, "leak") or problem["severity"] == "error"
        conversation = conversations.get(problem["row"])
        if not (is_serious and conversation):
            continue
        variant = variant_of(conversation)
        blank: Object = {"row_id": conversation.identity, "split": conversation.split, "reason": ""}
        if variant_counts[conversation.identity] > 1:
            blank["variant"] = variant
        blank |= {"drop": False, "request": None, "calls": None, "arguments": None}
        blank["found"] = {
            "row": problem["row"],
            "system": conversation.system,
            "request": conversation.request,
            "calls": [call.to_json() for call in conversation.calls],
        }
        draft = drafts.setdefault((conversation.identity, conversation.split, variant), blank)
        if problem["message"] not in draft["reason"]:
            draft["reason"] = f"{draft['reason']} {problem['code']}: {problem['message']}".strip()
    return list(drafts.values())
