"""Rows that teach a model to admit a failure: one call returns an error, and the answer says so."""

import random

from msgspec import structs

from droidcall.builders.config import Config
from droidcall.builders.narration.narrator import Narrator
from droidcall.builders.options import Context
from droidcall.builders.twins.twin import Twin, is_only_calls
from droidcall.core.conversation import ANSWER, Call, Conversation, Turn
from droidcall.core.english.actions import describe, join
from droidcall.core.jsontext import dumps
from droidcall.core.simulation import resolve
from droidcall.core.syntax.compact import SKIPPED

# What the tool reports, and what the user is told of it. Each suits any tool.
_ERRORS = (
    ("permission denied", "Permission was denied."),
    ("timed out", "It timed out."),
    ("service unavailable", "The service is unavailable right now."),
    ("app not responding", "The app is not responding."),
    ("internal error", "Something went wrong inside the app."),
    ("device busy", "The device is busy."),
)


def _make(
    conversation: Conversation, config: Config, context: Context, rng: random.Random
) -> Conversation | None:
    """Let one call fail, and make no call that needs its result.

    A model that writes all its calls in one reply can't know of the failure yet. There such a call
    stays in the reply, and its result says that it was skipped.
    """
    if not is_only_calls(conversation):
        return None
    request, reply = conversation.turns
    steps = resolve(conversation, reply.calls)
    failing = rng.randrange(len(steps))
    error, explanation = rng.choice(_ERRORS)
    failure = dumps({"status": "error", "error": error})
    without_result = {failing}
    planned: list[Call] = []
    made: list[Call] = []
    skipped_actions: list[str] = []
    for position, (call, step) in enumerate(zip(reply.calls, steps, strict=True)):
        if step.needs & without_result:
            without_result.add(position)
            planned.append(structs.replace(call, result=SKIPPED))
            skipped_actions.append(describe(Call(call.name, {}), conversation.tool(call.name)).do)
        else:
            result = failure if position == failing else step.output
            made.append(structs.replace(call, result=result))
            planned.append(made[-1])
    narrator = Narrator(conversation, context)
    for step in resolve(conversation, made):
        narrator.take(step)
    undone = f" So I did not {join(skipped_actions)}." if skipped_actions else ""
    answer = Turn("assistant", f"{narrator.close()[1]} {explanation}{undone}", stated_kind=ANSWER)
    turns = [request, Turn("assistant", "", planned if config.one_reply else made), answer]
    return structs.replace(conversation, turns=turns)


TWIN = Twin(
    "fail",
    _make,
    row_needs="one request and its calls, without words or results of its own",
    config_needs="shows a model the results of its calls",
    suits=lambda config: config.shows_results,
)
