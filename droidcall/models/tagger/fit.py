"""Training a tagger's encoder and heads with torch. This module is imported late."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from random import Random
from typing import Any

import torch
from torch.nn import ModuleList, functional

from droidcall.core.files import replacing
from droidcall.core.reports import progress, say
from droidcall.models.inference.weights import best_device
from droidcall.models.tagger.examples import Example
from droidcall.models.tagger.heads import MOST_CALLS, NEXT, TAGS, TIME, Heads, Weights
from droidcall.models.tagger.variants import Variants
from droidcall.models.tagger.words import features_of, tokens_of

_HEADS_RATE, _FEATURES_RATE = 4e-3, 6e-2
_WARM_UP = 0.06  # the share of the steps in which the rate rises
_TIMES_A_PASS = 1000
_ROWS_A_RUN, _FEWEST_PASSES, _MOST_PASSES = 16_000, 2, 24
_BORDER_WEIGHT = 0.3  # so that borders learn more slowly than the words of times
_NEVER = -1e4  # a score that a softmax gives no weight
_UNKNOWN = -100  # a target that the loss leaves out
_CHECKPOINTS = 5  # a run


@dataclass(frozen=True)
class Settings:
    """The options of `train` that a tagger takes."""

    epochs: float | None = None  # by default, few rows get more passes than many
    max_steps: int | None = None
    learning_rate: float = 2.2e-4  # the encoder's
    batch_size: int = 16
    save_steps: int | None = None


class Network(torch.nn.Module):
    """The encoder with the linear layer of the heads."""

    def __init__(
        self,
        encoder: Any,
        tokenize: Callable[[str], Sequence[int]],
        heads: Heads,
        columns: dict[str, int],
    ) -> None:
        super().__init__()
        self.encoder, self._tokenize, self._heads, self._columns = encoder, tokenize, heads, columns
        # The lowest third stays as it is. That saves a quarter of the time, and words that no row
        # has stay near the words that mean the same.
        layers = max((part for part in encoder.modules() if isinstance(part, ModuleList)), key=len)
        encoder.requires_grad_(False)
        layers[len(layers) // 3 :].requires_grad_(True)
        self.linear = torch.nn.Linear(heads.width, heads.columns)
        self.features = torch.nn.Embedding(len(heads.features) + 1, heads.columns, padding_idx=0)
        for weights in (*self.linear.parameters(), self.features.weight):
            torch.nn.init.zeros_(weights)
        self._feature_rows = {feature: row for row, feature in enumerate(heads.features, 1)}
        # A word's letters vote only on times, and its borders only on tags. More would let the
        # model learn the train rows' words by heart.
        focuses = [column for key, column in columns.items() if key.startswith(TIME)]
        self._times_start = min(focuses, default=heads.columns)
        reach = torch.zeros(len(heads.features) + 1, heads.columns)
        for feature, row in self._feature_rows.items():
            if len(feature) > 1 and feature[0] in "<>":
                reach[row, : heads.owners] = _BORDER_WEIGHT
            else:
                reach[row, self._times_start :] = 1
        self._reach: torch.Tensor
        self.register_buffer("_reach", reach, persistent=False)

    def weights(self) -> Weights:
        """The heads' weights, as they are stored."""
        tensors = (self.linear.weight, self.linear.bias, (self.features.weight * self._reach)[1:])
        return Weights(*(tensor.detach().cpu().numpy() for tensor in tensors))

    def length_of(self, example: Example) -> int:
        """The number of its tokens."""
        return len(tokens_of(example.words, self._tokenize, self._heads.tokens)[0])

    def fits(self, example: Example) -> bool:
        """Whether the encoder reads all of it."""
        return self.length_of(example) <= self._heads.tokens.most

    def _padded(self, rows: Sequence[Sequence[int]], filler: int) -> torch.Tensor:
        width = max(map(len, rows))
        padded = [[*row, *[filler] * (width - len(row))] for row in rows]
        return torch.tensor(padded, dtype=torch.long, device=self.linear.weight.device)

    def _outputs(self, batch: list[Example]) -> tuple[torch.Tensor, torch.Tensor]:
        """The outputs of each word, and which of them are words and no padding."""
        encoded = [
            tokens_of(example.words, self._tokenize, self._heads.tokens) for example in batch
        ]
        tokens = self._padded([tokens for tokens, _ in encoded], -1)
        states = self.encoder(tokens.clamp(min=0), attention_mask=tokens >= 0).last_hidden_state
        word_of_token = self._padded([[-1, *places, -1] for _, places in encoded], -1)
        places = torch.arange(max(len(example.words) for example in batch), device=tokens.device)
        is_in_word = (word_of_token[:, None] == places[:, None]).float()
        counts = is_in_word.sum(-1, keepdim=True)
        outputs = self.linear(is_in_word @ states / counts.clamp(min=1))
        features = [chain(*features_of(example.words)) for example in batch]
        rows = self._padded(
            [[self._feature_rows.get(name, 0) for name in own] for own in features], 0
        )
        rows = rows.view(*outputs.shape[:2], -1)
        outputs = outputs + (self.features(rows) * self._reach[rows]).sum(2)
        return outputs, counts[..., 0] > 0

    def loss(self, batch: list[Example]) -> torch.Tensor:
        """The negative log probability of all that `decode` is to choose, for an average row."""
        outputs, is_word = self._outputs(batch)
        start, device = self._heads.owners, outputs.device
        calls = torch.tensor([example.calls for example in batch], device=device)
        is_call = torch.arange(MOST_CALLS, device=device) < calls[:, None, None]
        owners = outputs[..., start : start + MOST_CALLS].masked_fill(~is_call, _NEVER)
        owners = owners.log_softmax(-1)
        owner_targets = self._padded(list(map(_owners_of, batch)), _UNKNOWN)
        loss = functional.nll_loss(owners.flatten(0, 1), owner_targets.flatten(), reduction="sum")
        loss += self._tag_loss(outputs, batch)
        loss += self._head_loss(outputs, owners.masked_fill(~is_word[..., None], _NEVER), batch)
        return loss / len(batch)

    def _tag_loss(self, outputs: torch.Tensor, batch: list[Example]) -> torch.Tensor:
        is_allowed = torch.zeros(len(batch), 1, self._heads.owners, dtype=torch.bool)
        is_allowed[..., 0] = True
        targets = []
        for row, example in enumerate(batch):
            for tag in example.tags:
                is_allowed[row, 0, self._columns[tag] : self._columns[tag] + TAGS] = True
            tags = [0] * len(example.words)
            for start, end, _, tag, opening in example.spans:
                tags[start:end] = [self._columns[tag] + NEXT] * (end - start)
                tags[start] = self._columns[tag] + opening
            targets.append(tags)
        scores = outputs[..., : self._heads.owners]
        scores = scores.masked_fill(~is_allowed.to(outputs.device), _NEVER).flatten(0, 1)
        wanted = self._padded(targets, _UNKNOWN).flatten()
        return functional.cross_entropy(scores, wanted, reduction="sum")

    def _head_loss(
        self, outputs: torch.Tensor, owners: torch.Tensor, batch: list[Example]
    ) -> torch.Tensor:
        by_head = defaultdict(list)
        for row, example in enumerate(batch):
            for name, label, call, focus in example.targets:
                if name not in self._heads.heads:  # a text that no row lets borrow
                    continue
                label_place = self._heads.heads[name].labels.index(label)
                by_head[name].append([row, call, self._columns[focus] if focus else 0, label_place])
        loss = outputs.new_zeros(())
        for name, targets in by_head.items():
            head = self._heads.heads[name]
            rows, calls, focuses, labels = self._padded(targets, 0).T
            attention = owners[rows, :, calls]
            if name == "count":  # it is chosen before there are any owners
                attention = torch.where(owners[rows].amax(-1) > _NEVER, 0.0, _NEVER)
            if head.attention is not None:
                attention = attention + outputs[rows, :, head.attention]
            if head.start >= self._times_start:
                attention = attention + outputs[rows, :, focuses]
            votes = outputs[..., head.start : head.start + len(head.labels)][rows]
            scores = (attention.softmax(-1)[..., None] * votes).sum(1)
            loss = loss + functional.cross_entropy(scores, labels, reduction="sum")
        return loss


def _owners_of(example: Example) -> list[int]:
    """The call of each word, as far as that is known. The model works out the rest."""
    owners = [_UNKNOWN] * len(example.words)
    if example.calls > 1:
        in_order = [span.call for span in sorted(example.spans)]
        if in_order == sorted(in_order) and example.words[-1].turn == 0:
            owners[0], owners[-1] = 0, example.calls - 1
        for start, end, call, *_ in example.spans:
            owners[start:end] = [call] * (end - start)
    return owners


def _batches(
    examples: Sequence[Example], size: int, network: Network, rng: Random
) -> list[list[Example]]:
    """One pass, in batches of rows of similar length."""
    variants = Variants(examples)
    varied = [variants.of(example, rng) for example in examples]
    rows = [new if network.fits(new) else old for old, new in zip(examples, varied, strict=True)]
    # The noise mixes the kinds of row, as refusals and drawn times are the shortest.
    rows.sort(key=lambda example: network.length_of(example) * rng.uniform(0.85, 1.15))
    batches = [rows[start : start + size] for start in range(0, len(rows), size)]
    rng.shuffle(batches)
    return batches


def fit(
    network: Network,
    examples: Sequence[Example],
    times: Sequence[Example],
    settings: Settings,
    seed: int,
    checkpoint: Path,
) -> int:
    """Train, or go on from the checkpoint, and return the number of steps."""
    times_a_pass = min(_TIMES_A_PASS, len(times))
    batches_of_rows = math.ceil((len(examples) + times_a_pass) / settings.batch_size)
    passes = _ROWS_A_RUN / (batches_of_rows * settings.batch_size)
    passes = settings.epochs or min(max(passes, _FEWEST_PASSES), _MOST_PASSES)
    # Answers and corrections come twice a pass, since it is hard to take values from two turns.
    examples = [*examples, *(row for row in examples if row.words[-1].turn and any(row.functions))]
    steps_per_pass = math.ceil((len(examples) + times_a_pass) / settings.batch_size)
    steps = settings.max_steps or math.ceil(passes * steps_per_pass)
    network.to(best_device()).train()
    learned = {
        name: weights for name, weights in network.named_parameters() if weights.requires_grad
    }
    rates = {"encoder": settings.learning_rate, "linear": _HEADS_RATE, "features": _FEATURES_RATE}
    groups = [
        {"params": [learned[name] for name in learned if name.startswith(part)]} for part in rates
    ]
    optimizer = torch.optim.Adam(groups, fused=True)
    first_step = 0
    if checkpoint.exists():
        state = torch.load(checkpoint, map_location=best_device())
        network.load_state_dict(state["weights"], strict=False)
        optimizer.load_state_dict(state["optimizer"])
        first_step = state["step"]
        say(f"Going on from step {first_step}.")

    batches: list[list[Example]] = []
    with progress("Training", steps, initial=first_step, unit=" steps") as bar:
        for step in range(first_step, steps):
            epoch, place = divmod(step, steps_per_pass)
            if not (batches and place):
                rng = Random(f"{seed} {epoch}")
                rows = [*examples, *rng.sample(times, times_a_pass)]
                batches = _batches(rows, settings.batch_size, network, rng)
            share = min((step + 1) / (_WARM_UP * steps), (steps - step) / ((1 - _WARM_UP) * steps))
            for group, rate in zip(optimizer.param_groups, rates.values(), strict=True):
                group["lr"] = rate * share
            torch.manual_seed(seed * 1_000_003 + step)  # so that a resumed run drops out alike
            loss = network.loss(batches[place])
            loss.backward()  # type: ignore[no-untyped-call]
            torch.nn.utils.clip_grad_norm_(learned.values(), 5.0)
            optimizer.step()
            optimizer.zero_grad()
            bar.set_postfix(loss=f"{loss.item():.2f}", refresh=False)
            bar.update()
            if (step + 1) % (settings.save_steps or math.ceil(steps / _CHECKPOINTS)) == 0:
                state = {"weights": learned, "optimizer": optimizer.state_dict(), "step": step + 1}
                with replacing(checkpoint) as file:
                    torch.save(state, file)
    return steps
