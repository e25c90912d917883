"""A source's train rows, checked against the template and ready for the trainer."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from droidcall.audit.check import check_rendering, take_thought
from droidcall.builders.config import View
from droidcall.builders.configs import config_named
from droidcall.builders.options import Context, RowSettings
from droidcall.builders.turns import refuse_before, refuse_masked
from droidcall.builders.twins import with_twins
from droidcall.core.conversation import Conversation
from droidcall.core.errors import DataError, DroidCallError, RowError
from droidcall.core.jsontext import Object, digest
from droidcall.core.reports import progress, warn
from droidcall.dataset.rows import Row, ValidRows
from droidcall.dataset.tally import describe_each
from droidcall.models.inference.template import THINK, Template, opens_thought, view_of

IGNORED = -100  # the label of a token that the loss leaves out
_PLACEHOLDER = "the place of the reply"
_EMPTY_THOUGHT = re.compile(r"\A\s*(?:<think>)?\s*</think>\s*")


def examples_of(view: View, template: Template) -> list[Object]:
    """One sequence for the conversation, or several where the template rewrites earlier turns.

    Each turn is learned after exactly the prompt that it will get when the model is used.
    """
    examples: list[Object] = []
    so_far = ""
    for prompt, completion in _prompts_and_completions(view, template):
        if not examples or not prompt.startswith(so_far):
            examples.append({"input_ids": [], "labels": []})
            so_far = ""
        add_bos = bool(view.rendered) and not so_far
        prompt_ids = template.encode(prompt[len(so_far) :], add_bos=add_bos)
        completion_ids = template.encode(completion)
        examples[-1]["input_ids"] += prompt_ids + completion_ids
        examples[-1]["labels"] += [IGNORED] * len(prompt_ids) + completion_ids
        so_far = prompt + completion
    return examples


def _prompts_and_completions(view: View, template: Template) -> Iterator[tuple[str, str]]:
    """A pair of texts for each turn that is to be learned."""
    # The new line after a turn's end token is the template's, not the model's.
    for row in view.rendered:
        yield row["prompt"], row["completion"].rstrip("\n")
    for index, message in enumerate(view.messages):
        is_greeting = all(earlier["role"] != "user" for earlier in view.messages[:index])
        if message["role"] != "assistant" or message.get("weight") == 0 or is_greeting:
            continue
        messages = view.messages[: index + 1]
        prompt = template.render(messages[:-1], view.tools, open_reply=True)
        completion = _completion_with_thought(prompt, messages, view.tools, template)
        if opens_thought(prompt):
            completion = completion.removeprefix(THINK)
        yield prompt, completion.rstrip("\n") + template.missing_end


def _completion_with_thought(
    prompt: str, messages: list[Object], tools: list[Object], template: Template
) -> str:
    """The last reply with its reasoning: in the template's place for it, or else in `<think>`."""
    *earlier, reply = messages
    completion = _completion(prompt, messages, tools, template)
    thought, bare_reply = take_thought(reply)

    def has_thought(text: str) -> bool:
        return text.count(thought) > str(bare_reply.get("content")).count(thought)

    if not thought or has_thought(completion):
        return completion
    if "reasoning_content" in reply:  # gpt-oss has another name for it
        renamed = bare_reply | {"thinking": thought}
        if has_thought(completion := _completion(prompt, [*earlier, renamed], tools, template)):
            return completion
    completion = _completion(prompt, [*earlier, bare_reply], tools, template)
    return f"{THINK}{thought}</think>\n{_EMPTY_THOUGHT.sub('', completion).lstrip()}"


def _completion(
    prompt: str, messages: list[Object], tools: list[Object], template: Template
) -> str:
    """The last reply as the template writes it."""
    whole = template.render(messages, tools)
    if problems := check_rendering(whole, template.fit(messages), tools):
        raise RowError(problems[0].code, problems[0].message)
    if whole.startswith(prompt):
        return whole[len(prompt) :]
    return _completion_by_placeholder(whole, messages, tools, template)


def _completion_by_placeholder(
    whole: str, messages: list[Object], tools: list[Object], template: Template
) -> str:
    """The last reply in `whole`, found by rendering a placeholder in its place.

    This is for templates whose prompt is not the start of the finished conversation. Those of
    Qwen3.5 and Gemma 4 end a prompt with an empty thought.
    """
    *earlier, reply = messages
    probe = template.render([*earlier, {"role": "assistant", "content": _PLACEHOLDER}], tools)
    opening, placeholder, closing = probe.rpartition(_PLACEHOLDER)
    if opening and whole.startswith(opening):
        return whole[len(opening) :]
    if reply.keys() != {"role", "content"} or not placeholder:
        raise RowError(
            "template-error",
            "The template writes a reply otherwise than it prompts for one, so this one can't be "
            "told from its prompt. Pass another with --chat-template.",
        )
    return str(reply["content"]) + closing


@dataclass
class Prepared:
    """Tokenized examples, and the numbers of rows that they came from."""

    train: list[Object] = field(default_factory=list)
    validation: list[Object] = field(default_factory=list)
    rows: Counter[str] = field(default_factory=Counter)  # train, validation, set_aside


def prepare(
    valid: ValidRows,
    config: str,
    options: RowSettings,
    template: Template,
    validation_share: float,
    max_length: int,
) -> Prepared:
    """Tokenize the rows. Raises DataError if the template loses text, or a row is too long."""
    prepared = Prepared(rows=Counter(set_aside=len(valid.rejects)))
    context = Context(options, valid.catalog)
    unfit_codes: Counter[str] = Counter()
    faults: list[tuple[int, RowError]] = []
    train, validation = _hold_out(valid, validation_share, options.seed)
    with progress("Tokenizing", len(train) + len(validation)) as bar:
        for split, rows in (("train", train), ("validation", validation)):
            for number, conversation in rows:
                bar.update()
                try:
                    views = views_to_learn(conversation, config, context)
                except RowError as error:
                    unfit_codes[error.code] += 1
                    continue
                try:
                    repeats = valid.repeats.get(number, 1) if split == "train" else 1
                    getattr(prepared, split).extend(
                        _tokenize(views, template, max_length) * repeats
                    )
                    prepared.rows[split] += 1
                except RowError as error:
                    faults.append((number, error))
    if faults:
        raise DataError(_describe_faults(valid.source.name, faults))
    if unfit_codes:
        warn(f"rows that `{config}` can't hold are set aside: {describe_each(unfit_codes)}.")
        prepared.rows["set_aside"] += unfit_codes.total()
    if not prepared.train:
        raise DroidCallError(f"No train row of {valid.source.name} fits `{config}`. Try `chat`.")
    return prepared


def _hold_out(valid: ValidRows, share: float, seed: int) -> tuple[list[Row], list[Row]]:
    """Train and validation rows: the source's own validation split, else a share of train."""
    train, validation = valid.of_split("train"), valid.of_split("validation")
    if not train:
        raise DroidCallError(
            f"{valid.source.name} has no train rows, and held-out rows are never trained on."
        )
    if validation or not share:
        return train, validation
    # By request, so that the copies of one fall on the same side.
    distinct = {row.conversation.request for row in train}
    requests = sorted(distinct, key=lambda text: digest([seed, text]))
    wanted = max(round(share * len(requests)), 1)
    held_out = set(requests[: min(wanted, len(requests) - 1)])  # one always stays to train on
    return (
        [row for row in train if row.conversation.request not in held_out],
        [row for row in train if row.conversation.request in held_out],
    )


def views_to_learn(conversation: Conversation, config: str, context: Context) -> list[View]:
    """The views of a row and its twins. Raises RowError if the config can't hold the row."""
    refuse_before(conversation)
    conversation, twins = with_twins(conversation, config_named(config), context)
    view = view_of(conversation, config, context)
    weights = {message.get("weight") for message in view.messages if message["role"] == "assistant"}
    # A row with a masked turn is learned only if the view keeps the mask, and has another turn.
    if 0 not in weights or weights == {0}:
        refuse_masked(conversation)
    views = [view]
    for twin in twins.values():
        with suppress(RowError):  # a twin that the config can't hold is not added
            views.append(view_of(twin, config, context))
    return views


def _tokenize(views: list[View], template: Template, max_length: int) -> list[Object]:
    examples = [example for view in views for example in examples_of(view, template)]
    length = max(len(example["input_ids"]) for example in examples)
    if length > max_length:
        raise RowError(
            "too-long",
            f"Its {length} tokens pass {max_length}, so labels would be cut. Raise --max-length.",
        )
    return examples


def _describe_faults(source_name: str, faults: list[tuple[int, RowError]]) -> str:
    """A line for each code, with its count and the first row that has it."""
    counts = Counter(error.code for _, error in faults)
    first_faults = {error.code: (number, error) for number, error in reversed(faults)}
    lines = [f"The model would not see {source_name} whole, so nothing was trained."]
    for code, (number, error) in first_faults.items():
        lines.append(f"{code} in {counts[code]:,} rows, as in row {number}: {error}")
    return "\n".join(lines)
