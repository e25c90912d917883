"""Replace a folder in one step, so that a build that dies leaves the previous one whole."""

import ctypes
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from droidcall.support.errors import DroidCallError
from droidcall.support.files import refuse_stdout

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2
# What git and file managers put into a folder. A new folder inherits these from the old one.
_KEPT = (".git", ".gitattributes", ".gitignore", ".DS_Store", "Thumbs.db", "desktop.ini")


@contextmanager
def replacing_folder(out: Path, check_ours: Callable[[Path], None]) -> Iterator[Path]:
    """Give an empty folder that becomes `out` on success. `check_ours` guards an existing one."""
    from filelock import FileLock, Timeout

    refuse_stdout(out)
    out = out.resolve()
    if Path.cwd().is_relative_to(out):
        raise DroidCallError(f"{out} holds the working directory. Name a folder of its own.")
    if out.exists() and not out.is_dir():
        raise DroidCallError(f"{out} is a file. Name a folder.")
    work = out.with_name(f".{out.name}.droidcall")
    new, old = work / "new", work / "old"
    work.mkdir(parents=True, exist_ok=True)
    lock = FileLock(work / "lock", timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise DroidCallError(f"Another process is writing {out}. Wait for it to end.") from None
    try:
        _recover(out, old)
        for leftover in (new, old):
            shutil.rmtree(leftover, ignore_errors=True)
        _check(out, check_ours)
        new.mkdir()
        yield new
        _sync(new)
        _check(out, check_ours)  # a file may have come while we built
        if not out.exists():
            new.rename(out)
            return
        _inherit(out, new)
        if not _exchange(new, out):
            out.rename(old)
            new.rename(out)
    finally:
        _recover(out, old)
        shutil.rmtree(work, ignore_errors=True)
        lock.release()


def _check(out: Path, check_ours: Callable[[Path], None]) -> None:
    if out.exists() and any(out.iterdir()):
        check_ours(out)


def _inherit(old: Path, new: Path) -> None:
    """By hard links, so that the old folder stays whole until the swap."""
    shutil.copymode(old, new)
    for path in _entries(old):
        target = new / path.relative_to(old)
        if path.name in _KEPT and target.parent.is_dir():
            if path.is_dir() and not path.is_symlink():
                shutil.copytree(path, target, symlinks=True, copy_function=_link)
            else:
                _link(path, target)


def _link(source: str | Path, target: str | Path) -> None:
    try:
        os.link(source, target)
    except OSError:  # a file system without hard links
        shutil.copy2(source, target)


def _entries(folder: Path) -> Iterator[Path]:
    """The files and links under a folder. `.git` counts as one."""
    for path in sorted(folder.iterdir()):
        if path.is_dir() and not path.is_symlink() and path.name not in _KEPT:
            yield from _entries(path)
        else:
            yield path


def _recover(out: Path, old: Path) -> None:
    """Undo a swap that was cut between its two renames."""
    if old.exists() and not out.exists():
        old.rename(out)


def _sync(folder: Path) -> None:
    for path in folder.rglob("*"):
        if path.is_file():
            with path.open("r+b") as file:
                os.fsync(file.fileno())


def _exchange(first: Path, second: Path) -> bool:
    """Swap two folders atomically, where the system can."""
    swap = getattr(ctypes.CDLL(None), "renameat2", None) if sys.platform == "linux" else None
    paths = (_AT_FDCWD, os.fsencode(first), _AT_FDCWD, os.fsencode(second))
    return swap is not None and bool(swap(*paths, _RENAME_EXCHANGE) == 0)


def refuse_foreign_files(folder: Path, ours: set[str]) -> None:
    """Raise an error if the folder holds a file that is not among `ours`."""
    files = (path for path in _entries(folder) if path.name not in _KEPT)
    names = (path.relative_to(folder).as_posix() for path in files)
    if foreign := next((name for name in names if name not in ours), None):
        fix = "Move it away, or choose another folder."
        raise DroidCallError(f"{folder} holds {foreign}, which droidcall did not write. {fix}")
