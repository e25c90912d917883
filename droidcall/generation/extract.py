"""`droidcall extract`: a module's functions into a catalogue file."""

from pathlib import Path

from droidcall.sources.catalog import catalog_path, read_entries
from droidcall.sources.functions import Extraction, extract_functions
from droidcall.support.errors import DroidCallError
from droidcall.support.files import STDOUT, write_jsonl
from droidcall.support.jsontext import Object


def extract(module: str | Path, out: str | Path) -> Extraction:
    """Add the functions to `out`, or update them there. Other entries, and marks, are kept."""
    found = extract_functions(catalog_path(module))
    entries = {} if Path(out) == STDOUT else existing_entries(Path(out))
    for entry in found.entries:
        keep_marks(entry, entries.get(entry["name"]))
        entries[entry["name"]] = entry
    write_jsonl(Path(out), entries.values(), receipt=True)
    return found


def existing_entries(out: Path) -> dict[str, Object]:
    """The catalogue that is about to be updated. Any other file is refused."""
    if out.suffix.lower() != ".jsonl":
        raise DroidCallError(
            f"A catalogue is written as JSONL, and {out} isn't. Pass --out api.jsonl."
        )
    entries = read_entries(out) if out.exists() and out.stat().st_size else []
    if not all(isinstance(entry, dict) and "arguments" in entry for entry in entries):
        raise DroidCallError(f"{out} is not in the shape of api.jsonl. Choose another --out.")
    return {entry["name"]: entry for entry in entries}


def keep_marks(entry: Object, earlier: Object | None) -> None:
    """Copy the match types of an earlier entry into the new one, where they don't conflict."""
    for name, argument in entry["arguments"].items():
        marked = (earlier["arguments"].get(name) if earlier else None) or {}
        if marked.get("match_type") and argument.get("match_type") in (None, marked["match_type"]):
            argument |= {
                key: marked[key] for key in ("match_type", "reason", "marked_by") if key in marked
            }
