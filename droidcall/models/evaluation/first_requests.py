"""From a task's source to each row's first request, with its functions and examples."""

import random
from dataclasses import replace
from functools import partial
from itertools import takewhile

from msgspec import structs

from droidcall.builders.configs import config_named
from droidcall.builders.distractors import (
    as_catalogued,
    draw_tools,
    harmless_tools,
    offered_tools,
    with_distractors,
)
from droidcall.builders.options import Context
from droidcall.builders.turns import refuse_before, refuse_masked
from droidcall.builders.twins import drawn_twin
from droidcall.core.conversation import Conversation, Tool
from droidcall.core.errors import DroidCallError, RowError
from droidcall.core.jsontext import digest
from droidcall.core.reports import warn
from droidcall.dataset.rows import Row, ValidRows, read_valid
from droidcall.models.evaluation.tasks import Task
from droidcall.models.evaluation.trial import Trial, first_request, request_for
from droidcall.models.inference.template import grammar_of, view_of
from droidcall.models.inference.weights import embed
from droidcall.reading.files.records import SPLITS, split_named
from droidcall.scoring.verdict import definitions


def offer(conversation: Conversation, mode: str, config: str, context: Context) -> list[Tool]:
    """The functions to show. In the mode `row`, they are those that training shows."""
    traits, shown = config_named(config), context.options.tools_to_show
    if not traits.lists_tools:  # the model may call any tool that it has learned
        if mode not in ("row", "all"):
            raise DroidCallError(f"`{config}` shows no tools, so none can be chosen. Drop --tools.")
        return _by_name(*context.catalog.tools(conversation.shape), *conversation.tools)
    if mode == "row":
        if traits.fills_every_row:
            return offered_tools(conversation, context)
        return with_distractors(conversation, context).tools
    if mode == "labelled":
        if not conversation.calls:
            return draw_tools(conversation, context, shown or len(conversation.tools))
        called = {call.name for call in conversation.calls}
        labelled = [tool for tool in conversation.tools if tool.name in called]
        return offered_tools(structs.replace(conversation, tools=labelled), context)
    pool = harmless_tools(conversation, context.catalog.tools(conversation.shape))
    return _by_name(*pool, *as_catalogued(conversation, context))


def _by_name(*tools: Tool) -> list[Tool]:
    """The tools sorted by name. Of two with one name, the later counts."""
    return sorted({tool.name: tool for tool in tools}.values(), key=lambda tool: tool.name)


def _nearest(conversations: list[Conversation], count: int) -> list[Conversation]:
    """The rows, each with the `count` of its tools that are nearest to its request."""
    texts = sorted({_text(tool) for row in conversations for tool in row.tools} | {""})
    vectors = dict(zip(texts, embed(texts), strict=True))
    requests = embed([conversation.request for conversation in conversations])
    narrowed = []
    for conversation, request in zip(conversations, requests, strict=True):
        closeness = {tool: float(vectors[_text(tool)] @ request) for tool in conversation.tools}
        nearest = sorted(conversation.tools, key=closeness.__getitem__, reverse=True)
        narrowed.append(structs.replace(conversation, tools=nearest[:count]))
    return narrowed


def _text(tool: Tool) -> str:
    return f"{tool.name.replace('_', ' ').lower()}: {tool.description}"


def choose_examples(
    conversation: Conversation, pool: list[Conversation], shots: int, seed: int
) -> list[Conversation]:
    """Draw `shots` examples, seeded by the request. Prefer those that use the offered functions."""
    rng = random.Random(digest([seed, "examples", conversation.request]))
    offered, request = {tool.name for tool in conversation.tools}, conversation.request
    sample = rng.sample(pool, min(len(pool), 200 + shots))
    examples = [example for example in sample if example.request != request]
    examples.sort(key=lambda example: any(call.name not in offered for call in example.calls))
    return examples[:shots]


def choose_rows(valid: ValidRows, task: Task) -> tuple[str, list[Row]]:
    """The split to ask, and its rows up to the task's limit."""
    present = [split for split in SPLITS if valid.of_split(split)]
    split = split_named(task.split) if task.split else present[-1]
    if split not in present:
        raise DroidCallError(f"{valid.source.name} has no {split} rows, only {', '.join(present)}.")
    if split == "train" and not task.split:
        warn(f"{valid.source.name} has no held-out rows, so its train rows are used.")
    return split, valid.of_split(split)[: task.limit]


def open_trials(
    valid: ValidRows, rows: list[Row], task: Task, config: str, context: Context
) -> tuple[dict[int, Trial], int]:
    """A trial for each row's number, and how many rows the config can't hold."""
    conversations = [row.conversation for row in rows]
    if context.options.failures:
        traits = config_named(config)
        if not traits.shows_results:
            raise DroidCallError(
                f"`{config}` shows the model no results, so no call can fail. Use `chat`."
            )
        conversations = [
            drawn_twin("failures", row, traits, context) or row for row in conversations
        ]
    pool = _example_pool(valid, task, config, context)
    trials, unfit = {}, []
    offered: dict[int, Conversation] = {}
    for row, whole in zip(rows, conversations, strict=True):
        try:
            tools = offer(whole, task.tools, config, context)
            offered[row.number] = structs.replace(whole, tools=tools)
        except RowError as error:
            unfit.append(f"row {row.number}: {error}")
    if task.tools == "retrieved" and offered:
        nearest = _nearest(list(offered.values()), context.options.tools_to_show)
        offered = dict(zip(offered, nearest, strict=True))
    chosen = replace(context, tools_are_chosen=True)
    for row, whole in zip(rows, conversations, strict=True):
        if (shown := offered.get(row.number)) is None:
            continue
        tools = shown.tools
        examples = choose_examples(shown, pool, task.shots, context.options.seed) if pool else []
        try:
            _refuse_masked_label(shown)
            request = first_request(shown, examples, config, chosen)
            if task.constrain:
                request = replace(request, grammar=grammar_of(config, tools, context.options))
        except RowError as error:
            unfit.append(f"row {row.number}: {error}")
            continue
        request = replace(request, max_tokens=task.max_tokens)
        not_offered = [tool for tool in whole.tools if not shown.tool(tool.name)]
        known = definitions([*tools, *not_offered], valid.catalog.stated)
        prompt = partial(request_for, request, shown, examples, config, chosen)
        trials[row.number] = Trial(shown, known, request, prompt, config, task.max_turns)
    if not trials:
        raise DroidCallError(f"No row can be asked in {config}. The first, {unfit[0]}")
    if unfit:
        warn(f"{len(unfit):,} rows can't be asked in {config}. The first, {unfit[0]}")
    return trials, len(unfit)


def _refuse_masked_label(conversation: Conversation) -> None:
    for turn in takewhile(lambda turn: turn.role != "user", reversed(conversation.turns)):
        if turn.weight == 0:
            raise RowError(
                "masked-turn", "Its reply is marked as not to be learned, so it is no label."
            )


def _example_pool(
    valid: ValidRows, task: Task, config: str, context: Context
) -> list[Conversation]:
    if not task.shots:
        return []
    source = read_valid(task.examples, task.catalog) if task.examples else valid
    held_out = {row.conversation.request for row in valid.of_split("test")}
    pool = []
    for _, conversation in source.of_split("train"):
        if conversation.request not in held_out and _fits(conversation, config, context):
            pool.append(conversation)
    if len(pool) < task.shots:
        raise DroidCallError(
            f"{source.source.name} has {len(pool)} train rows for {task.shots} examples, and "
            "held-out rows are never shown. Name a source with --examples."
        )
    return pool


def _fits(conversation: Conversation, config: str, context: Context) -> bool:
    try:
        refuse_masked(conversation)
        refuse_before(conversation)
        view_of(conversation, config, context)
    except RowError:
        return False
    return True
