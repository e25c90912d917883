"""Whether a candidate becomes a row."""

from typing import Any

from droidcall.audit.similarity import Similarity
from droidcall.conversation import references
from droidcall.conversation.model import Conversation, Tool
from droidcall.sources.catalog import Catalog
from droidcall.sources.records import Record
from droidcall.support.errors import RowError
from droidcall.support.jsontext import Object, try_loads
from droidcall.syntax.listing import api_entry
from droidcall.validators.records import examine

REASONS = {
    "no-rows": "The reply holds no row.",
    "broken-json": "The reply's JSON breaks off. Its whole rows are still judged.",
    "off-target": "The row has no call, or a complex row has one call or no reference.",
    "similar": "The query is above the threshold against an accepted row or an example.",
    "surplus": "The function already has its number of rows.",
}


def accept(candidate: Object, tools: list[Tool], similarity: Similarity, model: str) -> Object:
    """The candidate as a DroidCall row. Raises RowError with the reason for a reject."""
    given = {"query": candidate.get("query"), "answers": _numbered(candidate.get("answers"))}
    examined = examine(Record(1, b"", given), "train", Catalog(tools))
    conversation = examined.valid()
    for problem in examined.problems:
        if problem.code == "doubtful-time":
            raise RowError(problem.code, problem.message)
    _check_target(conversation, tools)
    if match := similarity.filter([conversation.request])[0]:
        raise RowError("similar", f"Its ROUGE-L against an earlier query is {match.score:.2f}.")
    return {
        "query": conversation.request,
        "answers": [call.to_json() for call in conversation.calls],
        "tools": [_marked_entry(tool) for tool in conversation.tools],
        "model": model,
    }


def _numbered(answers: Any) -> Any:
    """Models often leave the ids out, and count the calls from 0 all the same."""
    calls = try_loads(answers) if isinstance(answers, str) else answers
    if isinstance(calls, list) and all(type(c) is dict and c.get("id") is None for c in calls):
        return [{**call, "id": position} for position, call in enumerate(calls)]
    return answers


def _check_target(conversation: Conversation, tools: list[Tool]) -> None:
    calls = conversation.calls
    if not references.numbered(calls):
        raise RowError("off-target", "A row needs calls, with whole-number ids.")
    has_reference = references.whole_references([call.arguments for call in calls])
    if len(tools) > 1 and (len({call.name for call in calls}) < 2 or not has_reference):
        raise RowError("off-target", "A complex row needs two functions and a reference.")


def _marked_entry(tool: Tool) -> Object:
    entry = api_entry(tool)
    for name in tool.match_types.keys() & entry["arguments"].keys():
        entry["arguments"][name]["match_type"] = tool.match_types[name]
    return entry | {key: tool.extras[key] for key in tool.extras.keys() & {"phrases"}}
