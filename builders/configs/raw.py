"""The raw config: each source row as JSON text, unread and unrepaired."""

from droidcall.builders.config import TEXT, Config
from droidcall.core.jsontext import Object
from droidcall.reading.files.records import Record
from droidcall.reading.shapes import unwrap_raw


def row_of(record: Record, split: str) -> Object:
    """The record as it stood. A row that is raw already is not wrapped again."""
    # A row that `read_usual` took is never raw, and need not be parsed to tell.
    is_raw = record.is_parsed and unwrap_raw(record.parsed()) is not record.value
    return {"record": record.value["record"] if is_raw else record.text, "split": split}


CONFIG = Config({"record": TEXT, "split": TEXT}, None, "The source's row as JSON text, unrepaired.")
