"""Whole processes of this checkout and of a release, each installed on its own."""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent


class Run(NamedTuple):
    seconds: float
    cpu: float  # of the process and its workers
    mib: float  # the peak resident size of the largest process
    folder: Path  # where it ran, with its stdout as the file `stdout`


def install(revision: str | None, folder: Path) -> Path:
    """Install a git revision, or the checkout, without its dependencies."""
    source = f"git+{ROOT.resolve().as_uri()}@{revision}" if revision else ROOT
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", folder, source]
    subprocess.run(pip, check=True)
    asked = run(["-c", "from droidcall.cli import main; print(main.__file__)"], folder)
    if not (asked.folder / "stdout").read_text().startswith(str(folder)):
        raise SystemExit(f"Another install hides {folder}, and would be timed in its place.")
    return folder


def run(words: list, site: Path, limit: float = 1800, statuses: tuple = (0,)) -> Run:
    """Run Python with `site` first on its path, in an empty folder and with empty caches."""
    folder = Path(tempfile.mkdtemp(dir=site.parent))
    environment = os.environ | {"PYTHONPATH": str(site), "HF_HUB_OFFLINE": "1"}
    environment |= dict.fromkeys(["HF_HOME", "HF_DATASETS_CACHE", "XDG_CACHE_HOME"], "cache")
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # or each run would compile its imports
    # A process inherits its parent's peak memory, so a small process starts and measures it.
    launcher = [sys.executable, __file__, str(limit), *words]
    told = subprocess.check_output(launcher, cwd=folder, env=environment)
    status, seconds, cpu, mib = json.loads(told)
    if status not in statuses:
        raise SystemExit((folder / "stderr").read_text())
    return Run(seconds, cpu, mib, folder)


def measure(words: list[str], limit: float) -> tuple[int, float, float, float]:
    """A Python process's exit status, seconds, CPU seconds and peak MiB."""
    with open("stdout", "wb") as out, open("stderr", "wb") as err:
        start = time.perf_counter()
        process = subprocess.Popen([sys.executable, *words], stdout=out, stderr=err)
        timer = threading.Timer(limit, process.kill)
        timer.start()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        timer.cancel()
    mib = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return os.waitstatus_to_exitcode(status), seconds, usage.ru_utime + usage.ru_stime, mib


def medians(commands: list[tuple[list, Path]], rounds: int) -> list[Run]:
    """The median run of each command. They take turns, so that a slow spell hits them all."""
    turns = [[run(*each) for each in commands] for _ in range(rounds)]
    return [sorted(runs)[rounds // 2] for runs in zip(*turns, strict=True)]


def side_by_side(words: list, old: Path, new: Path) -> tuple[float, float]:
    """The CPU seconds of a release and of the checkout. They run at the same time, on a core each.

    The checkout runs twice, so that a slow spell during the release's run hits both.
    """
    with ThreadPoolExecutor() as pool:
        released = pool.submit(run, words, old)
        twice = [run(words, new).cpu for _ in range(2)]
        return released.result().cpu, sum(twice) / 2


if __name__ == "__main__":
    print(json.dumps(measure(sys.argv[2:], float(sys.argv[1]))))
