"""A kill at any step of a write loses nothing, and the next run cleans up after it."""

import itertools
import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from helpers import files_of

from droidcall.core.errors import DroidCallError
from droidcall.core.files import refuse_foreign_files, replacing, replacing_folder

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="the kills need os.fork")


def version(text):
    return {".git/HEAD": b"theirs", "a": text, "b": text}


def write_folder(text):
    with replacing_folder(Path("out"), lambda out: refuse_foreign_files(out, {"a", "b"})) as new:
        if text is None:
            raise ValueError("this run fails")
        for name in "ab":
            (new / name).write_bytes(text)


def write_file(text):
    with replacing(Path("out")) as file:
        file.write(text)


def start_with_the_old_folder():
    shutil.rmtree("out", ignore_errors=True)
    write_folder(b"old")
    Path("out/.git").mkdir()
    Path("out/.git/HEAD").write_bytes(b"theirs")


def is_killed(write, step, calls=("mkdir", "link", "fsync", "replace", "unlink", "rmdir")):
    """Write "new" in a child process, which dies before its `step`th call of these."""
    if child := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, 9)
        return status == 9
    steps = itertools.count(1)

    def deadly(function):
        return lambda *args, **kw: os._exit(9) if next(steps) == step else function(*args, **kw)

    try:
        for name in calls:
            setattr(os, name, deadly(getattr(os, name)))
        write(b"new")
        os._exit(0)
    finally:
        os._exit(1)


def test_a_folder_is_whole_after_a_kill_at_any_step():
    survivors = set()
    for step in itertools.count(1):
        start_with_the_old_folder()
        if not is_killed(write_folder, step):
            break
        if Path("out").exists():
            assert files_of("out") in (version(b"old"), version(b"new"))
        with suppress(ValueError):
            write_folder(None)
        text = Path("out/a").read_bytes()
        assert (files_of("out"), os.listdir()) == (version(text), ["out"])
        survivors.add(text)
    assert survivors == {b"old", b"new"}


def test_a_folder_made_after_a_cut_swap_does_not_cost_the_previous_one():
    start_with_the_old_folder()
    assert is_killed(write_folder, 2, calls=["replace"])
    Path("out").mkdir()
    Path("out/a").touch()
    with pytest.raises(DroidCallError, match="Move one of the two away"):
        write_folder(b"third")
    Path("out/a").unlink()
    write_folder(b"third")
    assert (files_of("out"), os.listdir()) == (version(b"third"), ["out"])


def test_a_file_is_whole_after_a_kill_at_any_step():
    survivors = set()
    for step in itertools.count(1):
        write_file(b"old")
        assert list(Path().glob("*.tmp")) == []
        if not is_killed(write_file, step):
            break
        survivors.add(Path("out").read_bytes())
    # Python 3.10's pathlib keeps its own os.unlink, so no kill can follow the rename there.
    assert survivors == ({b"old", b"new"} if sys.version_info >= (3, 11) else {b"old"})


def test_a_second_writer_leaves_the_first_ones_file():
    with replacing(Path("out")) as file:
        file.write(b"first")
        write_file(b"second")
    assert (Path("out").read_bytes(), os.listdir()) == (b"first", ["out"])
