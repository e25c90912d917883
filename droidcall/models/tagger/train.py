"""`droidcall train` with a sentence encoder as its model."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from random import Random

from droidcall.builders.options import Context, RowSettings
from droidcall.core.conversation import Tool
from droidcall.core.errors import DroidCallError, RowError, require
from droidcall.core.files import write_json, write_jsonl
from droidcall.core.jsontext import Object, digest
from droidcall.core.reports import say, warn
from droidcall.dataset.rows import ValidRows
from droidcall.models.inference.recipe import RECIPE, describe_app, earlier_run
from droidcall.models.runtimes.gguf import warn_if_unshippable
from droidcall.models.tagger.backend import TorchEncoder
from droidcall.models.tagger.examples import Example, drawn_times, examples_in, lay_out
from droidcall.models.tagger.heads import save_heads
from droidcall.models.tagger.words import features_of, tokens_of
from droidcall.models.training.data import views_to_learn

_DRAWN_TIMES = 4000
_LEAST_CONFIDENCE = 0.95  # in a function, where the rows show that the app may decline
_SET_ASIDE = "set-aside.jsonl"
_OTHER_ROUTE = "train a language model, such as HuggingFaceTB/SmolLM2-135M-Instruct, on these rows"


def is_encoder(model: str, trust_remote_code: bool) -> bool:
    """Whether a model reads text and writes none, as BERT does."""
    transformers = require("transformers", "train")
    try:
        config = transformers.AutoConfig.from_pretrained(model, trust_remote_code=trust_remote_code)
    except (OSError, ValueError):
        return False  # loading it as a language model gives our error
    is_masked = type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING
    return is_masked and not (getattr(config, "is_decoder", False) or config.is_encoder_decoder)


def train_tagger(
    valid: ValidRows,
    recipe: Object,
    row_settings: RowSettings,
    chosen_settings: Object,
    out: Path,
    trust_remote_code: bool,
) -> Object:
    """Train a tagger, or go on with it. Returns the recipe, completed."""
    from droidcall.models.tagger.fit import Network, Settings, fit

    if recipe["config"] != "app":
        raise DroidCallError(f"{recipe['model']} is an encoder, which learns only --config app.")
    if unknown := chosen_settings.keys() - asdict(Settings()).keys():
        flag = min(unknown).replace("_", "-")
        raise DroidCallError(f"--{flag} is for a language model, and this is an encoder. Drop it.")
    settings = Settings(**chosen_settings)
    encoder = TorchEncoder(recipe["model"], trust_remote_code)
    warn_if_unshippable(encoder.model, encoder.tokenizer)
    tokens = encoder.special_tokens()

    def fits(example: Example) -> bool:
        return len(tokens_of(example.words, encoder.tokenize, tokens)[0]) <= tokens.most

    rows = _Rows(valid, Context(row_settings, valid.catalog), fits)
    tools = rows.served_tools()
    times = drawn_times(_DRAWN_TIMES, tools, Random(row_settings.seed))
    examples = rows.examples + times
    features = _features(examples, times)
    heads, columns = lay_out(tools, examples, features, tokens, encoder.model.config.hidden_size)
    if any(None in example.functions for example in examples):
        heads.least_confidence = _LEAST_CONFIDENCE
    recipe |= {
        "tagger": True,
        "settings": asdict(settings),
        "data_hash": digest([list(vars(example).values()) for example in examples]).hex(),
        "rows": {"set_aside": len(valid.rejects) + len(rows.set_aside), "train": rows.learned},
        **describe_app([row.conversation for row in valid.of_split("train")], "app"),
    }
    earlier = earlier_run(out, recipe, asdict(Settings()))
    if "result" in earlier and earlier["settings"] == recipe["settings"]:
        say(f"{out} is already trained with these settings.")
        return earlier
    write_json(out / RECIPE, recipe)
    write_jsonl(out / _SET_ASIDE, rows.set_aside)
    if rows.set_aside:
        count, first = len(rows.set_aside), rows.set_aside[0]
        warn(
            f"{count:,} rows that a tagger can't learn are set aside, in {out / _SET_ASIDE}. The "
            f"first is row {first['row']}: {first['message']}"
        )
    say(f"Training a tagger on {rows.learned:,} rows and {len(times):,} drawn times.")

    network = Network(encoder.model, encoder.tokenize, heads, columns)
    checkpoint = out / "checkpoints" / "last.pt"
    steps = fit(network, rows.examples, times, settings, row_settings.seed, checkpoint)
    encoder.model.save_pretrained(out)
    encoder.tokenizer.save_pretrained(out)
    save_heads(out, heads, network.weights())
    recipe["result"] = {"steps": steps, "best_step": None, "validation_loss": None}
    write_json(out / RECIPE, recipe)
    return recipe


def _features(examples: list[Example], times: list[Example]) -> list[str]:
    """The words of the drawn times, and the borders between words that are not rare."""
    borders = Counter(
        border for example in examples for _, *own in features_of(example.words) for border in own
    )
    common = {border for border, count in borders.items() if count >= 5}
    return sorted(common | {word.text.lower() for example in times for word in example.words})


class _Rows:
    """The examples of a source's train rows, and the rows that give none."""

    def __init__(self, valid: ValidRows, context: Context, fits: Callable[[Example], bool]) -> None:
        self.examples: list[Example] = []
        self.set_aside: list[Object] = []
        self.learned = 0
        self._fits, self._source = fits, valid.source.name
        self._tools: dict[str, Tool] = {}
        self._learned_calls: Counter[str] = Counter()
        self._first_refusals: dict[str, str] = {}  # by the function of a row that is set aside
        for number, conversation in valid.of_split("train"):
            self._tools |= {tool.name: tool for tool in conversation.tools}
            repeats = valid.repeats.get(number, 1)
            try:
                view, *twins = views_to_learn(conversation, "app", context)
                self._add(view.messages, repeats)
            except RowError as error:
                entry = {"row": number, "code": error.code, "message": error.message}
                self.set_aside.append(entry | {"request": conversation.request})
                for call in conversation.calls:
                    self._first_refusals.setdefault(call.name, f"Row {number}: {error.message}")
                continue
            self.learned += 1
            for twin in twins:
                with suppress(RowError):
                    self._add(twin.messages, repeats)

    def _add(self, messages: list[Object], repeats: int) -> None:
        examples = examples_in(messages, self._tools)
        if not all(map(self._fits, examples)):
            raise RowError("too-long", "The request has more tokens than the encoder reads.")
        self.examples += examples * repeats
        self._learned_calls.update(name for row in examples for name in row.functions if name)

    def served_tools(self) -> list[Tool]:
        """The functions that are learned. Raises an error if one has rows, but none that fit."""
        if name := min(self._first_refusals.keys() - self._learned_calls.keys(), default=None):
            raise DroidCallError(
                f"A tagger can learn no row of {name}, so nothing was trained. "
                f"{self._first_refusals[name]} Leave that function's rows out, or {_OTHER_ROUTE}."
            )
        if not self._learned_calls:
            raise DroidCallError(
                f"{self._source} has no train row with a call, so nothing was trained."
            )
        if unseen := sorted(self._tools.keys() - self._learned_calls.keys()):
            warn(f"no train row calls {', '.join(unseen)}, so the model never will.")
        return [self._tools[name] for name in sorted(self._learned_calls)]
