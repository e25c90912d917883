"""Build, check and use data that teaches a small model to operate a phone."""

from pathlib import Path

from droidcall import _moved

# Where git makes no symlinks, `builders` and `validators` are text files here, and the real
# folders are one level up.
if (Path(__file__).parent / "builders").is_file():
    __path__.append(str(Path(__file__).parent.parent))

_moved.install()
