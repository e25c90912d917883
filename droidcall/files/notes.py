"""The hidden note beside an exported file: where its rows came from."""

from pathlib import Path

from droidcall.support.files import check_format, write_json
from droidcall.support.jsontext import Object, try_loads

FORMAT_VERSION = 1


def _note_path(file: Path) -> Path:
    return file.with_name(f".{file.name}.droidcall.json")


def write_note(file: Path, note: Object | None) -> None:
    """Write a file's note. None removes an earlier one."""
    if note is None:
        _note_path(file).unlink(missing_ok=True)
    else:
        write_json(_note_path(file), {"format_version": FORMAT_VERSION, **note})


def read_note(file: Path) -> Object:
    """A file's note, which is empty if it has none."""
    path = _note_path(file)
    if not path.is_file():
        return {}
    note = try_loads(path.read_text(encoding="utf-8", errors="replace"))
    check_format(note, FORMAT_VERSION, path)
    return dict(note)
