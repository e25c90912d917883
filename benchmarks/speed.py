"""Time and memory of whole processes, as ratios from one run.

    python benchmarks/speed.py eval_reassembled.jsonl [--million]

The rows are made from a file of Mobile Actions rows. Each is distinct, and has its tools,
properties and arguments in an order of its own. Every process starts with empty caches.
"""

import argparse
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

PEERS = [sys.executable, str(Path(__file__).with_name("peers.py"))]
DROIDCALL = [sys.executable, "-m", "droidcall.cli.main"]
LOAD = "import sys; from droidcall_mobile_actions import load; rows = load('rectified', sys.argv[1]"


def make_rows(source: Path, path: Path, count: int) -> None:
    chance = random.Random(0)
    lines = source.read_text(encoding="utf-8").splitlines()
    vocabulary = [w for line in lines for w in json.loads(line)["messages"][1]["content"].split()]

    def shuffled(mapping: dict) -> dict:
        return dict(chance.sample(list(mapping.items()), len(mapping)))

    with path.open("w", encoding="utf-8") as file:
        for number in range(count):
            row = json.loads(lines[number % len(lines)])
            row["metadata"] = "eval" if chance.random() < 0.1 else "train"
            chance.shuffle(row["tools"])
            for tool in row["tools"]:
                parameters = tool["function"]["parameters"]
                parameters["properties"] = shuffled(parameters["properties"])
            _, user, assistant = row["messages"]
            # With a third of the words replaced, few rows are near duplicates.
            said = [
                w if chance.random() > 0.35 else chance.choice(vocabulary)
                for w in user["content"].split()
            ]
            user["content"] = " ".join([*said, str(number)])
            for call in assistant["tool_calls"]:
                arguments = call["function"]["arguments"] = shuffled(call["function"]["arguments"])
                for name in arguments.keys() & {"title", "subject", "query", "last_name"}:
                    arguments[name] += f" {number}"
            file.write(json.dumps(row) + "\n")


def measure(command: list, repeats: int = 1) -> tuple[float, float]:
    """The median seconds, and the peak resident MiB of the largest process."""
    runs = []
    for _ in range(repeats):
        folder = tempfile.mkdtemp()
        environment = {
            **os.environ,
            "HF_HOME": folder,
            "XDG_CACHE_HOME": folder,
            "HF_HUB_OFFLINE": "1",
        }
        environment.pop("HF_DATASETS_CACHE", None)
        with tempfile.TemporaryFile() as log:
            start = time.perf_counter()
            process = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
            log.seek(0)
            if status:
                raise SystemExit(log.read().decode())
        runs.append((seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)))
        shutil.rmtree(folder)
    return median(seconds for seconds, _ in runs), max(memory for _, memory in runs)


def commands(rows: Path) -> dict[str, list]:
    return {
        "recipe": [*PEERS, "recipe", rows, "out.parquet"],
        "floor": [*PEERS, "floor", rows, "out.parquet"],
        "build": [*DROIDCALL, "build", rows, "--out", "out", "--config", "rectified"],
        "load()": [sys.executable, "-c", f"{LOAD})", rows],
        "load(num_proc=2)": [sys.executable, "-c", f"{LOAD}, num_proc=2)", rows],
        "streaming": [sys.executable, "-c", f"{LOAD}, 'train', True); sum(1 for _ in rows)", rows],
        "validate": [*DROIDCALL, "validate", rows],
        "export": [*DROIDCALL, "export", rows, "--config", "rectified", "--out", "out.jsonl"],
        "audit": [*DROIDCALL, "audit", rows],
        "dedupe": [*DROIDCALL, "dedupe", rows, "--out", "out.jsonl"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("--million", action="store_true", help="also 1,000,000 rows (6 GB of disk)")
    arguments = parser.parse_args()
    plan = {9_654: ["recipe", "floor", "build"], 100_000: list(commands(Path()))}
    if arguments.million:
        plan[1_000_000] = ["build", "streaming", "validate", "export"]

    print(f"--help: {measure([*DROIDCALL, '--help'], 5)[0]:.2f} s; {os.cpu_count()} cores\n")
    print("| rows | what | seconds | MiB | times the recipe's speed |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        rows = Path(folder) / "rows.jsonl"
        for count, names in plan.items():
            make_rows(arguments.source, rows, count)
            recipe = None
            for name in names:
                repeats = 3 if count < 10**6 and name in ("recipe", "floor", "build") else 1
                seconds, memory = measure(commands(rows)[name], repeats)
                recipe = seconds if name == "recipe" else recipe
                is_rival = recipe and name.startswith(("recipe", "floor", "build", "load"))
                ratio = f"{recipe / seconds:.1f}" if is_rival else ""
                print(
                    f"| {count:,} | {name} | {seconds:.1f} | {memory:.0f} | {ratio} |", flush=True
                )


if __name__ == "__main__":
    main()
