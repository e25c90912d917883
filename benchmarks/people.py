"""SmolLM2-135M-Instruct in `app`, on Mobile Actions, pattern rows and people's own words.

    python benchmarks/people.py PEOPLE --out DIR [--source dataset.jsonl] [--share 0.2] [--test]

PEOPLE has `test.jsonl` and the train samples `topv2`, `hwu64` and `clinc150`. Without --test, only
validation rows are scored. Every stage resumes, so a run that was cut short can be started again.
"""

import argparse
import time
from collections import defaultdict
from pathlib import Path

from mix import CATALOG, DATA, read, write_mix

import droidcall
from droidcall.core.files import read_toml
from droidcall.models.evaluation import runs as results
from droidcall.scoring import statistics as intervals

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
HERE = Path(__file__).parent


def report(name: str, right: list[bool]) -> None:
    low, high = intervals.wilson(sum(right), len(right))
    share = f"{sum(right) / len(right):.1%} ({low:.1%} to {high:.1%})"
    print(f"{name}: {sum(right)} of {len(right)}, {share}", flush=True)


def score(name: str, source: object, metric: str, out: Path) -> None:
    """Score the packaged model with its grammar, since that is what ships."""
    model = {"model": out / "phone", "constrain": True}
    given = {"catalog": CATALOG, "metric": metric, "semantic": "off", "max_tokens": 320}
    result = droidcall.evaluate(source, out=out / "runs", **given, **model)
    rows = results.rows_of(results.find_result(result["folder"], Path(), metric))
    by_kind = defaultdict(list)
    for row in rows:
        by_kind[row["kind"]].append(row["score"] == 1)
    report(f"{name}, {metric}", [row["score"] == 1 for row in rows])
    for kind, right in by_kind.items() if len(by_kind) > 1 else ():
        report(f"  {kind}", right)
    wrong = result["wrong_actions"]
    report("  wrong actions", [number < wrong for number in range(len(rows))])
    for share, each in (result.get("by_confidence") or {}).items():
        print(f"  among the surest {share}: {each['accuracy']:.1%}, from {each['threshold']:.2f}")


def dialogues(split: str, out: Path) -> dict:
    drawn = out / f"parts/dialogues_{split}.jsonl"
    given = {"rows": 320, "ask_share": 1, "decline_share": 0}
    droidcall.generate(CATALOG, drawn, patterns=DATA / f"dialogues_{split}.yaml", **given)
    return {"test": [row for row in read(drawn) if len(row["messages"]) == 4][:150]}


def validate(out: Path) -> None:
    score("validation, dialogues", dialogues("validation", out), "matched", out)
    for name, metric in [("people", "matched"), ("mobile_actions", "exact")]:
        score(f"validation, {name}", out / f"validation_{name}.jsonl", metric, out)


def test(source: str, people: Path, out: Path) -> None:
    score("people", people / "test.jsonl", "matched", out)
    sample = HERE.parent / "droidcall/reading/sample/actions.jsonl"
    own = [{key: each for key, each in row.items() if key != "metadata"} for row in read(sample)]
    score("our sample", {"test": own}, "exact", out)
    score("dialogues", dialogues("test", out), "matched", out)
    score("Mobile Actions", source, "exact", out)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("people", type=Path)
    parser.add_argument("--source", default="mobile-actions")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--mix", type=Path, default=HERE / "mix.toml")
    parser.add_argument("--share", type=float, default=1.0)
    parser.add_argument("--test", action="store_true")
    given = parser.parse_args()
    out, mix = given.out, read_toml(given.mix)
    if not (out / "train.jsonl").exists():
        write_mix(mix, given.source, given.people, given.share, out)
    settings = {"catalog": CATALOG, "seed": mix["seed"]}
    start = time.monotonic()
    recipe = droidcall.train(out / "train.jsonl", "app", MODEL, out / "adapter", **settings)
    print(f"{recipe['rows']['train']:,} rows, {(time.monotonic() - start) / 3600:.2f} hours")
    if not (out / "phone").exists():
        print(droidcall.package(out / "adapter", out / "phone"))
    if given.test:
        test(given.source, given.people, out)
    else:
        validate(out)


if __name__ == "__main__":
    main()
