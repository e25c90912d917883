"""Does the data teach a model? SmolLM2-135M-Instruct on code_short, before and after LoRA.

    python benchmarks/finetune.py [--test DroidCall_test.jsonl] [--out runs/finetune]

It trains on the model-written rows in data/android_train.jsonl, and tests on DroidCall's 200 real
test rows. Every step resumes, so a run that was cut short can be started again.
"""

import argparse
import json
from pathlib import Path

from droidcall.audit.report import audit
from droidcall.evaluation import results
from droidcall.evaluation.evaluate import evaluate
from droidcall.evaluation.task import Task
from droidcall.inference.backend import Model
from droidcall.pipeline.rows import read_valid
from droidcall.training.settings import Settings
from droidcall.training.train import train

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CONFIG, CATALOG = "code_short", "android"
ROWS = Path(__file__).parent / "data" / "android_train.jsonl"
SETTINGS = Settings(epochs=1, batch_size=2)


def refuse_leaks(test: str) -> None:
    both = read_valid(ROWS, CATALOG)
    held_out = read_valid(test, CATALOG).of_split("test")
    both.rows += [row._replace(number=len(both.rows) + row.number) for row in held_out]
    leaks = [each for each in audit(both)["problems"] if each["code"] == "leak"]
    print(f"{len(leaks)} of the train rows leak into the {len(held_out)} test rows.")
    if leaks or not held_out:
        raise SystemExit("\n".join(f"row {each['row']}: {each['message']}" for each in leaks))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--test", default="droidcall", help="a source with a test split")
    parser.add_argument("--out", type=Path, default=Path("runs/finetune"))
    arguments = parser.parse_args()
    adapter = arguments.out / "adapter"

    refuse_leaks(arguments.test)
    recipe = train(ROWS, CONFIG, MODEL, adapter, SETTINGS, catalog=CATALOG)
    print(json.dumps({key: recipe[key] for key in ("rows", "result")}))

    def run(model: Model, metric: str) -> dict:
        task = Task(arguments.test, config=CONFIG, catalog=CATALOG, max_tokens=256, metric=metric)
        return evaluate(model, task, arguments.out)

    for metric in ("matched", "paper"):
        after = run(Model(MODEL, adapter=str(adapter)), metric)
        before = run(Model(MODEL), metric)
        pair = [results.find_result(r["folder"], arguments.out, metric) for r in (before, after)]
        print(metric, json.dumps(results.compare(*pair)))
    for line in results.table(results.load_results(arguments.out)):
        print(" | ".join(line))


if __name__ == "__main__":
    main()
