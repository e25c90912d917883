"""SmolLM2-135M-Instruct on the real Mobile Actions, in the `compact` config.

    python benchmarks/mobile_actions.py --out DIR [--source dataset.jsonl] [--steps N]

Every stage resumes, so a run that was cut short can be started again.
"""

import argparse
import json
import random
from pathlib import Path
from statistics import fmean

from msgspec import structs

import droidcall
from droidcall.audit.leaks import find_overlaps
from droidcall.audit.options import THRESHOLD
from droidcall.builders.configs import cleaned
from droidcall.builders.narration import templates
from droidcall.builders.settings import Context
from droidcall.builders.twins.clarifications import clarification_of
from droidcall.conversation.model import Conversation, Turn
from droidcall.evaluation import results
from droidcall.evaluation.dialogue import first_request
from droidcall.inference.template import Template
from droidcall.pipeline.rows import ValidRows, read_valid
from droidcall.scoring import intervals
from droidcall.support.tokenizers import load_tokenizer
from droidcall.training.data import hold_out

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
VALIDATION = 0.01
ASKING = {"max_tokens": 256, "concurrency": 32}
# None of Mobile Actions' seven tools does the job of these.
OTHER_JOBS = ("ALARM", "TIMER", "CAMERA", "CAPTURE", "DOCUMENT", "RINGTONE", "dial")
OTHER_ROWS = Path(__file__).parent / "data" / "android_train.jsonl"


def as_rows(conversations: list[Conversation], split: str) -> list[dict]:
    return [cleaned.build(structs.replace(c, split=split), Context())[0] for c in conversations]


def report(name: str, right: list[bool]) -> None:
    low, high = intervals.wilson(sum(right), len(right))
    print(f"{name}: {sum(right)} of {len(right)}, {fmean(right):.1%} ({low:.1%} to {high:.1%})")


def scored(result: dict) -> dict[int, bool]:
    saved = results.find_result(result["folder"], Path(), result["metric"])
    return {row["row"]: row["score"] == 1 for row in results.rows_of(saved)}


def count_tokens(found: ValidRows) -> None:
    template = Template(load_tokenizer(MODEL))
    for config in ("compact", "functiongemma"):
        asked = [first_request(row, [], config, Context()) for _, row in found.of_split("test")]
        texts = [each.text or template.render(each.messages, [], True) for each in asked]
        print(f"prompt tokens, {config}: {fmean(len(template.encode(t)) for t in texts):.0f}")


def test(source: str, found: ValidRows, out: Path) -> dict[int, bool]:
    """Print the scores, and return which rows are right under `exact`."""
    # With the sides swapped, each test row is looked up among the train rows.
    overlaps = find_overlaps(found.of_split("test"), found.of_split("train"), THRESHOLD)
    leaking = {each.row for each in overlaps if each.code == "leak"}
    for metric in ("matched", "exact"):
        result = droidcall.evaluate(
            source, adapter=out / "adapter", metric=metric, out=out / "runs", **ASKING
        )
        right = scored(result)
        report(metric, list(right.values()))
        report(f"{metric}, without leaks", [right[row] for row in right.keys() - leaking])
    print(result)
    return right


def asking(rows: list[Conversation], count: int, rng: random.Random) -> list[Conversation]:
    twins = [twin for row in rows if (twin := clarification_of(row, rng))]
    return rng.sample(twins, count)


def declining(like: list[Conversation], rng: random.Random) -> list[Conversation]:
    """Model-written requests for other jobs, each with a real row's system text and tools."""
    rows = [
        row
        for _, row in read_valid(OTHER_ROWS, "android").rows
        if all(any(job in call.name for job in OTHER_JOBS) for call in row.calls)
    ]
    rng.shuffle(rows)
    replies = (
        Turn("assistant", rng.choice(templates.DECLINES), stated_kind="decline") for _ in rows
    )
    return [
        structs.replace(rng.choice(like), turns=[row.turns[0], reply])
        for row, reply in zip(rows, replies, strict=True)
    ]


def go_on(train: list[Conversation], found: ValidRows, before: dict[int, bool], out: Path) -> None:
    """Go on from the adapter with rows that ask and decline."""
    rng, test_rows = random.Random(0), found.of_split("test")
    declines = declining(train, rng)
    rows = rng.sample(train, 100) + asking(train, 60, rng) + declines[:40]
    if not (out / "merged").exists():
        droidcall.merge(out / "adapter", out / "merged")
    settings = {"epochs": 1, "learning_rate": 5e-4, "validation": 0, "save_steps": 25}
    droidcall.train(as_rows(rows, "train"), "compact", out / "merged", out / "kinds", **settings)
    groups = {
        "calls": [row for _, row in test_rows[:150]],
        "asks": asking([row for _, row in test_rows], 40, rng),
        "declines": declines[-40:],
    }
    for name, group in groups.items():
        result = droidcall.evaluate(
            as_rows(group, "test"),
            adapter=out / "kinds",
            metric="exact",
            out=out / "runs",
            **ASKING,
        )
        report(f"after going on, {name}", list(scored(result).values()))
        print(json.dumps(result["by_kind"]))
    report("before going on, calls", [before[number] for number, _ in test_rows[:150]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--source", default="mobile-actions")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--steps", type=int, default=750, help="of 4 rows each")
    arguments = parser.parse_args()
    source, out = arguments.source, arguments.out
    found = read_valid(source)
    train, validation = ([row for _, row in side] for side in hold_out(found, VALIDATION, 0))

    settings = {"learning_rate": 1e-3, "validation": VALIDATION, "max_steps": arguments.steps}
    print(droidcall.train(source, "compact", MODEL, out / "adapter", save_steps=250, **settings))
    page = {"html": out / "validation.html", "out": out / "runs", "metric": "exact"}
    print(
        droidcall.evaluate(
            as_rows(validation, "validation"), adapter=out / "adapter", **page, **ASKING
        )
    )
    count_tokens(found)
    go_on(train, found, test(source, found, out), out)


if __name__ == "__main__":
    main()
