"""This checkout against a release and against the plain recipe, as ratios from one run.

    python benchmarks/speed.py dataset.jsonl xlam.json [--only build calls]

The two files are Mobile Actions, unpacked, and some rows of xLAM.
"""

import argparse
import json
import tempfile
from itertools import count, islice
from pathlib import Path

import rows
from timing import Run, install, medians, run, side_by_side

RECIPE = Path(__file__).with_name("recipe.py").resolve()
CLI = ["-m", "droidcall.cli.main"]
OUT = ["--out", "out"]
BUILD = [*CLI, "build", "--config", "rectified", *OUT]
STREAM = """
import sys
from droidcall_mobile_actions import load
rows = load("rectified", sys.argv[1], sys.argv[2] or None, streaming=True)
rows = iter(rows if sys.argv[2] else rows["train"])
"""
BARE_STREAM = """
from datasets import IterableDataset
next(iter(IterableDataset.from_generator(lambda: [{"a": 1}])))
"""
COUNTED = """
import cProfile, pathlib, pstats, sys
from droidcall.cli.main import main
with cProfile.Profile() as profile:
    assert main(sys.argv[1:]) == 0
pathlib.Path("calls").write_text(str(pstats.Stats(profile).total_calls))
"""


def table(*header: str) -> None:
    line(*header, start="\n")
    line(*["---"] * len(header))


def line(*cells: str, start: str = "") -> None:
    print(f"{start}| {' | '.join(cells)} |", flush=True)


class Benchmark:
    def __init__(self, real: Path, xlam: Path, release: str, rounds: int, folder: Path) -> None:
        self.real, self.rounds, self.folder = real.resolve(), rounds, folder
        self.old, self.new = install(release, folder / "old"), install(None, folder / "new")
        self.many = rows.write(folder / "many.jsonl", rows.like_mobile_actions(real), 100_000)
        self.differing = rows.write(folder / "xlam.jsonl", rows.like_xlam(xlam), 100_000)
        self.few = rows.write(folder / "few.jsonl", rows.like_mobile_actions(real), 10_000)
        tiny = rows.write(folder / "tiny.jsonl", rows.like_mobile_actions(real), 100)
        # These runs compile the bytecode of all that the timed ones import.
        self.both([*CLI, "build", tiny, *OUT])
        run([RECIPE, tiny, "out.parquet"], self.new)

    def both(self, words: list) -> tuple[Run, Run]:
        return run(words, self.old), run(words, self.new)

    def build(self) -> None:
        table("100,000 rows", "cores", "time", "times the recipe's speed", "peak memory")
        commands = {("The recipe", 1): ([RECIPE, self.many, "out.parquet"], self.new)}
        commands["`build` of the release", 1] = ([*BUILD, self.many, "--jobs", "1"], self.old)
        for jobs in (1, 2):
            commands["`build`", jobs] = ([*BUILD, self.many, "--jobs", str(jobs)], self.new)
        recipe, *_ = runs = medians(list(commands.values()), self.rounds)
        for (name, cores), each in zip(commands, runs, strict=True):
            ratio = f"{recipe.seconds / each.seconds:.1f}"
            line(name, str(cores), f"{each.seconds:.1f} s", ratio, f"{each.mib:.0f} MiB")

    def release(self) -> None:
        table("CPU time for 100,000 rows", "release", "now", "times as fast")
        for name, words in [
            ("`rectified`, of rows whose tools all differ", [*BUILD, self.differing]),
            ("All configs, of rows like Mobile Actions", [*CLI, "build", self.many, *OUT]),
        ]:
            old, new = side_by_side([*words, "--jobs", "1"], self.old, self.new)
            line(name, f"{old:.0f} s", f"{new:.0f} s", f"{old / new:.2f}")

    def calls(self) -> None:
        """What 1,000 more rows add, so that imports and the card do not count."""
        table("function calls a row", "release", "now")
        for name, source in [
            ("Mobile Actions", self.many),
            ("Tools that all differ", self.differing),
        ]:
            counts = []
            for number in (1000, 2000):
                with source.open(encoding="utf-8") as file:
                    path = rows.write(self.folder / "counted.jsonl", map(json.loads, file), number)
                runs = self.both(["-c", COUNTED, *BUILD[2:], path, "--jobs", "1"])
                counts.append([int((each.folder / "calls").read_text()) for each in runs])
            line(
                name,
                *(f"{(more - fewer) / 1000:,.0f}" for fewer, more in zip(*counts, strict=True)),
            )

    def similarity(self) -> None:
        table("100,000 rows", "CPU time", "peak memory")
        for words in (
            ["dedupe", "--out", "out/train.jsonl"],
            ["split", "--out", "out", "--num-test", "20000"],
            ["audit"],
        ):
            done = run([*CLI, *words, self.many], self.new)
            line(f"`{words[0]}`", f"{done.cpu:.1f} s", f"{done.mib:.0f} MiB")

    def streaming(self) -> None:
        table("the first streamed row of", "time", "times that of `datasets` alone")
        built = run([*CLI, "build", self.many, "--config", "cleaned", "--out", "out"], self.new)
        alone = run(["-c", BARE_STREAM], self.new).seconds
        for name, source, split in [
            ("The real file, which is pinned", self.real, ""),
            ("A built folder of 100,000 rows", built.folder / "out", ""),
            ('A file of 100,000 rows, with `split="train"`', self.many, "train"),
            ("The same file, with all its splits", self.many, ""),
        ]:
            seconds = run(["-c", STREAM + "next(rows)", source, split], self.new).seconds
            line(name, f"{seconds:.1f} s", f"{seconds / alone:.1f}")

    def growth(self) -> None:
        table("input", "time")
        cases = [(f"`build`, all configs: a row of {n:,} calls", calls(n)) for n in (500, 5000)]
        cases += [(f"`audit`: three requests of {n} MB", long(self.real, n)) for n in (1, 4)]
        cases += [("`validate`: a `pattern` that backtracks", [backtracking()])]
        for name, found in cases:
            path = rows.write(self.folder / "growth.jsonl", iter(found), len(found))
            words = [*CLI, name.split("`")[1], path] + ["--out", "out"] * ("build" in name)
            line(name, f"{run(words, self.new, statuses=(0, 1)).seconds:.1f} s")

    def patterns(self) -> None:
        table("`generate --patterns`", "time", "peak memory")
        words = [*CLI, "generate", "mobile-actions", "--patterns", "mobile-actions"]
        for number in (2_000, 20_000):
            done = run([*words, "--rows", str(number), "--out", "out.jsonl"], self.new)
            line(f"{number:,} rows", f"{done.seconds:.0f} s", f"{done.mib:.0f} MiB")

    def memory(self) -> None:
        table("peak memory", "10,000 rows", "100,000 rows")
        for name, before, after in [
            ("`build`", BUILD, []),
            ("`export`", [*CLI, "export", "--config", "rectified", "--out", "out.jsonl"], []),
            ("`validate`", [*CLI, "validate"], []),
            ("Streaming `load`", ["-c", STREAM + "sum(1 for _ in rows)"], ["train"]),
        ]:
            runs = [run([*before, path, *after], self.new) for path in (self.few, self.many)]
            line(name, *(f"{each.mib:.0f} MiB" for each in runs))


def calls(number: int) -> list[dict]:
    """Every tenth call takes the result of the one before it."""
    types = {"room": {"type": "string"}, "level": {"type": "integer"}}
    tool = {"name": "dim", "description": "Dim a room.", "parameters": {"properties": types}}
    tool["parameters"]["type"] = "object"
    rooms = (f"#{id - 1}" if id % 10 == 9 and id < 1000 else f"room {id}" for id in count())
    answers = [
        {"id": id, "name": "dim", "arguments": {"room": room, "level": id}}
        for id, room in enumerate(islice(rooms, number))
    ]
    return [{"query": "Dim every room.", "answers": answers, "tools": [tool]}]


def long(real: Path, megabytes: int) -> list[dict]:
    """Real rows, each with many other requests in front of its own."""
    made = rows.like_mobile_actions(real)
    found = list(islice(made, 3))
    for row in found:
        others = islice(made, 6000 * megabytes)
        text = " ".join(each["messages"][1]["content"] for each in others)
        row["messages"][1]["content"] = (
            f"{text[: megabytes * 10**6]} {row['messages'][1]['content']}"
        )
    return found


def backtracking() -> dict:
    title = {"type": "string", "pattern": r"^(\w+\s?)*$"}
    parameters = {"type": "object", "properties": {"title": title}}
    call = {
        "name": "note",
        "arguments": {"title": "Remember the quarterly planning meeting today!"},
    }
    tool = {"name": "note", "description": "Keep a note.", "parameters": parameters}
    return {"query": "Make a note.", "answers": [call], "tools": [tool]}


def main() -> None:
    parts = ["build", "release", "calls", "similarity", "streaming", "growth", "patterns", "memory"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mobile_actions", type=Path)
    parser.add_argument("xlam", type=Path)
    parser.add_argument("--release", default="283b14e", help="a git revision (default: 0.3.0's)")
    parser.add_argument("--rounds", type=int, default=3, help="turns of each timed build")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        benchmark = Benchmark(
            given.mobile_actions, given.xlam, given.release, given.rounds, Path(folder)
        )
        for name in given.only:
            getattr(benchmark, name)()


if __name__ == "__main__":
    main()
