"""A corrections file to fill in, with a line for each row that `audit` doubts."""

from collections.abc import Iterator

from droidcall.audit.doubts import DOUBTS
from droidcall.pipeline.rows import ValidRows
from droidcall.support.jsontext import Object


def draft_corrections(report: Object, found: ValidRows) -> Iterator[Object]:
    """No line applies until its `drop`, `request`, `calls` or `arguments` is filled in."""
    conversations = dict(found.rows) | found.invalid
    drafts: dict[tuple[str, str], Object] = {}
    for problem in report["problems"]:
        is_grave = problem["code"] in (*DOUBTS, "leak") or problem["severity"] == "error"
        if not (is_grave and (conversation := conversations.get(problem["row"]))):
            continue
        blank: Object = {"row_id": conversation.identity, "split": conversation.split, "reason": ""}
        blank |= {"drop": False, "request": None, "calls": None, "arguments": None}
        calls = [call.to_json() for call in conversation.calls]
        shown = {"row": problem["row"], "system": conversation.system}
        blank["found"] = shown | {"request": conversation.request, "calls": calls}
        draft = drafts.setdefault((conversation.identity, conversation.split), blank)
        if problem["message"] not in draft["reason"]:
            draft["reason"] = f"{draft['reason']} {problem['code']}: {problem['message']}".strip()
    yield from drafts.values()
