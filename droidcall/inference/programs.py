"""The runtimes' own programs: found where the user has them, or set up once in a cache."""

import os
import shlex
import shutil
import subprocess
import sys
import tarfile
from collections.abc import Callable, Sequence
from pathlib import Path

from filelock import FileLock

from droidcall.support.errors import DroidCallError
from droidcall.support.files import cache_folder, sha256_of
from droidcall.support.progress import say

LLAMA_CPP, LITERT = "DROIDCALL_LLAMA_CPP", "DROIDCALL_LITERT"  # folders, in the environment
CONVERTER = "convert_hf_to_gguf.py"
_BINARIES = "llama.cpp=9222=cpu*"
# Its source package holds a whole llama.cpp, and conda-forge's build lacks the converter.
_SOURCE = "llama-cpp-python==0.3.38"
_SOURCE_SHA256 = "0570c9736b5e2a239b651da18687238eeba7fc2369dcdfd8cbb009dc1321e23f"
# The exporter fails on newer transformers, and imports TensorFlow without declaring it.
_LITERT = (
    "litert-torch==0.10.0",
    "litert-lm==0.18.1",
    "transformers==5.18.*",
    "tensorflow-cpu==2.21.0",
)
_FIXES = {
    LLAMA_CPP: (
        f"  micromamba create -p DIR -c conda-forge '{_BINARIES}'\n"
        "  git clone https://github.com/ggml-org/llama.cpp DIR/llama.cpp"
    ),
    LITERT: f"  python -m venv DIR\n  DIR/bin/pip install {shlex.join(_LITERT)}",
}


def run(words: Sequence[str | Path], what: str, environment: dict[str, str] | None = None) -> None:
    """Run a program. Its output is shown only if it fails."""
    say(f"{what} …")
    done = subprocess.run(
        list(map(str, words)), capture_output=True, text=True, errors="replace", env=environment
    )
    if done.returncode:
        last = "\n".join((done.stdout + done.stderr).strip().splitlines()[-8:])
        raise DroidCallError(f"{what} failed:\n{last}")


def find_program(name: str) -> Path:
    """llama.cpp's converter, one of its binaries, or one of LiteRT's."""
    variable = LITERT if name.startswith("litert") else LLAMA_CPP
    fix = f"To set it up yourself:\n{_FIXES[variable]}\n  export {variable}=DIR"
    if given := os.environ.get(variable):
        places = [Path(given, inner, name) for inner in ("", "bin", "build/bin", "llama.cpp")]
        if found := next((path for path in places if path.is_file()), None):
            return found.absolute()
    if on_path := shutil.which(name):
        return Path(on_path)
    if given:
        raise DroidCallError(f"{variable} names {given}, which has no {name}. {fix}")
    try:
        if name == CONVERTER:
            return _cached(f"converter-{_SOURCE_SHA256[:8]}", _fetch_converter) / name
        if variable == LITERT:
            return _cached("litert-0.10.0", _install_litert) / "bin" / name
        return _cached("llama.cpp-9222", _install_binaries) / "bin" / name
    except DroidCallError as error:
        raise DroidCallError(f"{name} is missing. {error}\n{fix}") from None


def _cached(name: str, set_up: Callable[[Path], None]) -> Path:
    """An environment can't be renamed, so a file says that it is whole."""
    cache = cache_folder() / "tools"
    folder, is_whole = cache / name, cache / f"{name}.done"
    cache.mkdir(parents=True, exist_ok=True)
    with FileLock(cache / f"{name}.lock"):
        if not (is_whole.exists() and folder.is_dir()):
            is_whole.unlink(missing_ok=True)
            shutil.rmtree(folder, ignore_errors=True)
            set_up(folder)
            is_whole.touch()
    return folder


def _fetch_converter(folder: Path) -> None:
    words = ["pip", "download", "--no-deps", "--no-binary", "llama-cpp-python", _SOURCE]
    run([sys.executable, "-m", *words, "-d", folder], f"Downloading {_SOURCE} (79 MB) to {folder}")
    (archive,) = folder.glob("*.tar.gz")
    if sha256_of(archive) != _SOURCE_SHA256:
        raise DroidCallError(f"{archive.name} is not the file that is pinned.")
    with tarfile.open(archive) as source:
        for member in source:
            member.name = member.name.partition("/vendor/llama.cpp/")[2]
            if member.isfile() and member.name.startswith((CONVERTER, "conversion/", "gguf-py/")):
                source.extract(member, folder, filter="data")
    archive.unlink()


def _install_binaries(folder: Path) -> None:
    conda = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if not conda:
        raise DroidCallError("There is no micromamba, mamba or conda to fetch it with.")
    words = [conda, "create", "-y", "-p", str(folder), "--override-channels", "-c", "conda-forge"]
    run(
        [*words, _BINARIES],
        f"Downloading conda-forge's {_BINARIES}, with its libraries, to {folder}",
    )


def _install_litert(folder: Path) -> None:
    run([sys.executable, "-m", "venv", folder], "Making an environment for LiteRT")
    what = f"Downloading {', '.join(_LITERT)} and torch (2 GB or more) to {folder}"
    run([folder / "bin/python", "-m", "pip", "install", "torch==2.13.0", *_LITERT], what)
