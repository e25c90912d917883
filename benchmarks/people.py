"""SmolLM2-135M-Instruct in `app`, on Mobile Actions, pattern rows and people's own words.

    python benchmarks/people.py PEOPLE --out DIR [--source dataset.jsonl] [--share 0.2] [--test]

PEOPLE has `test.jsonl` and the train samples `topv2`, `hwu64` and `clinc150`. Without --test, only
validation rows are scored. Every stage resumes, so a run that was cut short can be started again.
"""

import argparse
import json
import random
import re
import time
from collections import defaultdict
from itertools import compress
from operator import not_
from pathlib import Path

import droidcall
from droidcall.english.speech import bare
from droidcall.evaluation import results
from droidcall.files.corpora import corpus_records, read_utterance
from droidcall.scoring import intervals
from droidcall.support.errors import RowError
from droidcall.support.files import read_toml, write_jsonl
from droidcall.support.jsontext import digest

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
HERE = Path(__file__).parent
CATALOG = "mobile-actions"


def read(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def in_app(source: object, out: Path, **options: object) -> list[dict]:
    if not out.exists():
        droidcall.export(source, "app", out, **options)
    return read(out)


def labelled_requests(people: Path, corpora: list[str]) -> list[dict]:
    """The validation labels name their requests by a hash, since the words are the corpora's."""
    texts = {}
    for path in (path for name in corpora for path in sorted((people / name).iterdir())):
        for record in corpus_records(path, path.name):
            try:
                text = read_utterance(record.value).text
            except RowError:
                continue
            texts[digest(text)[:6].hex()] = text
    labels = read(HERE / "data/people_validation.jsonl")
    return [{"request": texts[label.pop("request_hash")], **label} for label in labels]


def chosen(rows: list[dict], count: float, hard: dict, rng: random.Random) -> list[dict]:
    """A sample in which the rows with hard words have their share, as far as there are any."""
    rows = rng.sample(rows, len(rows))
    is_hard = [bool(re.search(hard["words"], str(row["messages"]), re.I)) for row in rows]
    first = list(compress(rows, is_hard))[: round(count * hard["share"])]
    return first + list(compress(rows, map(not_, is_hard)))[: round(count) - len(first)]


def write_mix(mix: dict, source: str, people: Path, share: float, out: Path) -> None:
    rng, parts = random.Random(mix["seed"]), out / "parts"
    parts.mkdir(parents=True, exist_ok=True)
    real = in_app(source, parts / "mobile_actions.jsonl", corrections=CATALOG)
    rng.shuffle(real)
    held = mix["mobile_actions"]["validation"]
    write_jsonl(out / "validation_mobile_actions.jsonl", real[:held])
    validation = labelled_requests(people, list(mix["corpora"]["declines"]))
    write_jsonl(out / "validation_people.jsonl", validation)

    wanted = mix["mobile_actions"]
    rows = chosen(real[held:], wanted["rows"] * share, wanted["hard"], rng)
    for seed in range(files := mix["patterns"]["files"]):
        drawn, count = parts / f"drawn_{seed}.jsonl", round(mix["patterns"]["rows"] * share / files)
        droidcall.generate(CATALOG, drawn, patterns=CATALOG, rows=count, seed=seed)
        rows += in_app(drawn, parts / f"patterns_{seed}.jsonl")
    for name, count in mix["corpora"]["declines"].items():
        corpus = in_app(people / name, parts / f"{name}.jsonl", intents=name)
        declines = [row for row in corpus if row["messages"][1]["content"] == "[]"]
        served = [row for row in corpus if row["messages"][1]["content"] != "[]"]
        served *= mix["corpora"]["repeats"]
        rows += chosen(declines, count * share, mix["corpora"]["hard"], rng)
        rows += rng.sample(served, round(len(served) * share))
    kept_out = {bare(row["request"]) for row in validation}
    kept_out |= {bare(row["messages"][0]["content"]) for row in real[:held]}
    rows = [row for row in rows if bare(row["messages"][0]["content"]) not in kept_out]
    write_jsonl(out / "train.jsonl", rng.sample(rows, len(rows)))


def report(name: str, right: list[bool]) -> None:
    low, high = intervals.wilson(sum(right), len(right))
    share = f"{sum(right) / len(right):.1%} ({low:.1%} to {high:.1%})"
    print(f"{name}: {sum(right)} of {len(right)}, {share}", flush=True)


def score(name: str, source: object, metric: str, out: Path, **model: object) -> None:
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


def test(source: str, people: Path, out: Path) -> None:
    """Score the packaged model with its grammar, since that is what ships."""
    if not (out / "phone").exists():
        print(droidcall.package(out / "adapter", out / "phone"))
    model = {"model": out / "phone", "constrain": True}
    score("people", people / "test.jsonl", "matched", out, **model)
    sample = HERE.parent / "droidcall/sources/sample/actions.jsonl"
    own = [{key: each for key, each in row.items() if key != "metadata"} for row in read(sample)]
    score("our sample", {"test": own}, "exact", out, **model)
    drawn = out / "parts/dialogues.jsonl"
    given = {"rows": 320, "ask_share": 1, "decline_share": 0}
    droidcall.generate(CATALOG, drawn, patterns=HERE / "data/dialogues.yaml", **given)
    dialogues = [row for row in read(drawn) if len(row["messages"]) == 4]
    score("dialogues", {"test": dialogues[:150]}, "matched", out, **model)
    score("Mobile Actions", source, "exact", out, **model)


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
    # The model's own template adds 21 tokens of a system text to each prompt.
    settings = {"chat_template": HERE / "data/chatml.jinja", "validation": 0, "seed": mix["seed"]}
    settings |= {"catalog": CATALOG, **mix["training"]}
    start = time.monotonic()
    recipe = droidcall.train(out / "train.jsonl", "app", MODEL, out / "adapter", **settings)
    print(f"{recipe['rows']['train']:,} rows, {(time.monotonic() - start) / 3600:.2f} hours")
    if given.test:
        test(given.source, given.people, out)
        return
    for name, metric in [("people", "matched"), ("mobile_actions", "exact")]:
        model = {"adapter": out / "adapter", "concurrency": 32}
        score(f"validation, {name}", out / f"validation_{name}.jsonl", metric, out, **model)


if __name__ == "__main__":
    main()
