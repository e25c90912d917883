"""This checkout against a release and against the plain recipe, as ratios from one run.

    python benchmarks/speed.py dataset.jsonl xlam.json [--only build similarity]

The two files are Mobile Actions, unpacked, and some rows of xLAM.
"""

import argparse
import json
import tempfile
from itertools import count, islice
from pathlib import Path

import rows
from timing import Run, install, medians, run

PEERS = Path(__file__).with_name("peers.py").resolve()
CLI = ["-m", "droidcall.cli.main"]
BUILD = [*CLI, "build", "--config", "rectified", "--out", "out"]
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
PATIENCE = 30  # seconds, for input that a release may hang on


def table(*header: str) -> None:
    line(*header, start="\n")
    line(*["---"] * len(header))


def line(*cells: str, start: str = "") -> None:
    print(f"{start}| {' | '.join(cells)} |", flush=True)


def against(old: float, new: float) -> list[str]:
    return [f"{old:.1f} s", f"{new:.1f} s", f"{old / new:.1f}"]


class Benchmark:
    def __init__(self, real: Path, xlam: Path, release: str, folder: Path) -> None:
        self.real, self.xlam, self.folder = real.resolve(), xlam, folder
        self.old, self.new = install(release, folder / "old"), install(None, folder / "new")
        self.many = rows.write(folder / "many.jsonl", rows.like_mobile_actions(real), 100_000)

    def both(self, words: list, **how: object) -> tuple[Run, Run]:
        return run(words, self.old, **how), run(words, self.new, **how)

    def build(self) -> None:
        table("rows", "recipe", "floor", "release", "now", "recipe / release", "recipe / now")
        for name, path in [("The real file", self.real), ("100,000", self.many)]:
            peers = [([PEERS, peer, path, "out.parquet"], self.new) for peer in ("recipe", "floor")]
            builds = [([*BUILD, path], site) for site in (self.old, self.new)]
            recipe, _, old, new = seconds = medians(peers + builds)
            times = [f"{each:.1f} s" for each in seconds]
            line(name, *times, f"{recipe / old:.1f}", f"{recipe / new:.1f}")

    def tools(self) -> None:
        table("CPU time", "release", "now", "times as fast")
        path = rows.write(self.folder / "xlam.jsonl", rows.like_xlam(self.xlam), 30_000)
        old, new = self.both([*BUILD, path, "--jobs", "1"])
        line("`build`, 30,000 rows whose tools all differ", *against(old.cpu, new.cpu))

    def similarity(self) -> None:
        def files(done: Run) -> list:
            return [path.read_bytes() for path in sorted(done.folder.glob("out/t*n.jsonl"))]

        def flagged(done: Run) -> set:
            problems = json.loads((done.folder / "stdout").read_bytes())["problems"]
            overlaps = dict.fromkeys(["leak", "same-command", "like-wording"], "overlap")
            kinds = overlaps | {code: code for code in ("duplicate", "near-duplicate")}
            return {(p["row"], kinds[p["code"]]) for p in problems if p["code"] in kinds}

        table("CPU time, 100,000 rows", "release", "now", "times as fast", "same decisions")
        for words, decisions in [
            (["dedupe", "--out", "out/train.jsonl"], files),
            (["split", "--out", "out", "--num-test", "20000"], files),
            (["audit", "--json"], flagged),
        ]:
            old = run([*CLI, *words, self.many], self.old)
            as_before = ["--ignore-labels"] if words[0] == "dedupe" else []
            new = run([*CLI, *words, self.many, *as_before], self.new)
            is_same = decisions(old) and decisions(old) == decisions(new)
            line(f"`{words[0]}`", *against(old.cpu, new.cpu), "yes" if is_same else "NO")

    def streaming(self) -> None:
        table("the first streamed row of", "release", "now", "times as fast")
        built = run([*CLI, "build", self.many, "--config", "cleaned", "--out", "out"], self.new)
        for name, source, split in [
            ("The real file, which is pinned", self.real, ""),
            ("A built folder of 100,000 rows", built.folder / "out", ""),
            ('A file of 100,000 rows, with `split="train"`', self.many, "train"),
            ("The same file, with all its splits", self.many, ""),
        ]:
            old, new = self.both(["-c", STREAM + "next(rows)", source, split])
            line(name, *against(old.seconds, new.seconds))
        alone = run(["-c", BARE_STREAM], self.new)
        print(f"\n`datasets` alone takes {alone.seconds:.1f} s to stream a row that is in memory.")

    def growth(self) -> None:
        table("input", "release", "now")
        cases = [(f"`build`, all configs: a row of {n:,} calls", calls(n)) for n in (500, 5000)]
        cases += [(f"`audit`: three requests of {n} MB", long(self.real, n)) for n in (1, 4)]
        cases += [("`validate`: a `pattern` that backtracks", [backtracking()])]
        for name, found in cases:
            path = rows.write(self.folder / "growth.jsonl", iter(found), len(found))
            words = [*CLI, name.split("`")[1], path] + ["--out", "out"] * ("build" in name)
            runs = self.both(words, limit=PATIENCE, statuses=(0, 1))
            line(name, *(f"{'over ' * each.was_stopped}{each.seconds:.1f} s" for each in runs))

    def patterns(self) -> None:
        table("`generate --patterns`", "time", "peak memory")
        words = [*CLI, "generate", "mobile-actions", "--patterns", "mobile-actions"]
        for number in (10_000, 100_000):
            done = run([*words, "--rows", str(number), "--out", "out.jsonl"], self.new)
            line(f"{number:,} rows", f"{done.seconds:.0f} s", f"{done.mib:.0f} MiB")

    def memory(self) -> None:
        table("peak memory", "10,000 rows", "100,000 rows")
        few = rows.write(self.folder / "few.jsonl", rows.like_mobile_actions(self.real), 10_000)
        for name, before, after in [
            ("`build`", BUILD, []),
            ("`export`", [*CLI, "export", "--config", "rectified", "--out", "out.jsonl"], []),
            ("`validate`", [*CLI, "validate"], []),
            ("Streaming `load`", ["-c", STREAM + "sum(1 for _ in rows)"], ["train"]),
            ("`dedupe`", [*CLI, "dedupe", "--out", "out.jsonl"], []),
            ("`audit`", [*CLI, "audit"], []),
        ]:
            runs = [run([*before, path, *after], self.new) for path in (few, self.many)]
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
    parts = ["build", "tools", "similarity", "streaming", "growth", "patterns", "memory"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mobile_actions", type=Path)
    parser.add_argument("xlam", type=Path)
    parser.add_argument("--release", default="7457b01", help="a git revision (default: 0.1.0's)")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        benchmark = Benchmark(given.mobile_actions, given.xlam, given.release, Path(folder))
        for name in given.only:
            getattr(benchmark, name)()


if __name__ == "__main__":
    main()
