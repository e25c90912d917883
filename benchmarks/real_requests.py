"""What labelled real requests add to the home app's tagger, by how they are chosen.

    python benchmarks/real_requests.py DATA --out DIR [--seeds 0]

HWU64's requests stand for what an app's users said, and its labels for those given in `play`. Some
are never chosen, and are scored beside the test rows. It can share --out with tagger.py.
"""

import argparse
import os
from pathlib import Path
from random import Random

from mix import read
from tagger import ENCODER, describe
from tasks import home

import droidcall
from droidcall.core.files import write_jsonl

HELD_OUT = 300


def confidences(model: Path, rows: list[dict], catalog: Path, out: Path) -> list[float]:
    result = droidcall.evaluate(rows, model=model, catalog=catalog, semantic="off", out=out)
    predictions = read(Path(result["folder"], "predictions.jsonl"))
    by_number = {row["row"]: row["confidence"] for row in predictions}
    return [by_number.get(number, 1.0) for number in range(len(rows))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--sizes", type=int, nargs="+", default=[50, 200])
    arguments = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"
    out = arguments.out / "home"
    out.mkdir(parents=True, exist_ok=True)
    task, test = home(arguments.data, out, True), arguments.data / "apps/home/test.jsonl"
    real = read(out / "validation.jsonl")
    held_out, pool = real[:HELD_OUT], real[HELD_OUT:]

    def report(name: str, sources: list[Path], folder: Path, seed: int) -> None:
        droidcall.train(sources, "app", ENCODER, folder / "model", catalog=task.catalog, seed=seed)
        options = {"model": folder / "model", "catalog": task.catalog, "semantic": "off"}
        for rows_name, rows in (("test", test), ("HWU64", held_out)):
            result = droidcall.evaluate(rows, out=folder / "runs", **options)
            print(f"seed {seed}, {name}, {rows_name}: {describe([result])}", flush=True)

    for seed in arguments.seeds:
        first = out / f"{Path(ENCODER).name}-{task.train.stem}-{seed}"
        report("none", [task.train], first, seed)
        sureness = confidences(first / "model", pool, task.catalog, first / "runs")
        ranked = sorted(range(len(pool)), key=sureness.__getitem__)
        orders = {
            "least certain": [pool[number] for number in ranked],
            "by chance": Random(seed).sample(pool, len(pool)),
        }
        for size in arguments.sizes:
            for name, order in orders.items():
                folder = out / f"{name.replace(' ', '-')}-{size}-{seed}"
                write_jsonl(folder / "real.jsonl", order[:size])
                report(f"{size} {name}", [task.train, folder / "real.jsonl"], folder, seed)


if __name__ == "__main__":
    main()
