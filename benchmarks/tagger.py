"""What a new user gets from `train --config app` with its defaults, as it is packaged for a phone.

    python benchmarks/tagger.py TASK DATA --out DIR [--seeds 0 1 2] [--model NAME] [--test]

Without --test, only validation rows are scored. It resumes, and uses one core.
"""

import argparse
import os
import time
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from tasks import TASKS, Task

import droidcall

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


def packaged(task: Task, base: str, seed: int, folder: Path) -> Path:
    if not (folder / "phone").exists():
        start = time.process_time()
        droidcall.train(task.train, "app", base, folder / "model", catalog=task.catalog, seed=seed)
        print(f"seed {seed}: {(time.process_time() - start) / 60:.1f} minutes of CPU to train")
        droidcall.package(folder / "model", out=folder / "phone")
    return folder / "phone"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=TASKS)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--model", default=ENCODER)
    parser.add_argument("--test", action="store_true")
    arguments = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"
    out = arguments.out / arguments.task
    out.mkdir(parents=True, exist_ok=True)
    task = TASKS[arguments.task](arguments.data, out, arguments.test)
    results = defaultdict(list)
    for seed in arguments.seeds:
        folder = out / f"{Path(arguments.model).name}-{task.train.stem}-{seed}"
        phone = packaged(task, arguments.model, seed, folder)
        for name, (rows, metric) in task.scored.items():
            options = {"catalog": task.catalog, "metric": metric, "semantic": "off"}
            options |= {"constrain": True, "max_tokens": 320, "out": folder / "runs"}
            # A language model's package would take most of an hour on the dialogues.
            is_slow = (folder / "model/adapter_config.json").exists() and name != "people"
            options |= {"adapter": folder / "model"} if is_slow else {"model": phone}
            results[name].append(result := droidcall.evaluate(rows, **options))
            print(f"seed {seed}, {name}: {describe([result])}", flush=True)
    for name, of_seeds in results.items():
        print(f"mean, {name}: {describe(of_seeds)}")


def describe(results: list[dict]) -> str:
    rows = results[0]["rows"]
    right, wrong, seconds = (
        fmean(result.get(key) or 0 for result in results)
        for key in ("accuracy", "wrong_actions", "seconds_per_request")
    )
    return f"{right:.1%} of {rows} right, {wrong / rows:.1%} wrong actions, {seconds * 1000:.0f} ms"


if __name__ == "__main__":
    main()
