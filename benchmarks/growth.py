"""How the time to read a reply or a sheet grows at ten times the size.

python benchmarks/growth.py
"""

import json
import logging
import tempfile
import time
from pathlib import Path

import openpyxl

import droidcall

TOOL = {"name": "feed", "parameters": {"type": "object", "properties": {"pet": {"type": "string"}}}}
CALL = '{"name": "feed", "arguments": {"pet": "Rex"}}'
# What a reply repeats, and what ends it.
REPLIES = {
    "Lines that name a function and quote code": ("feed(pet) feeds `one` pet.\n", ""),
    "Quoted code, and then a call": ("Try `one` more. ", f"\n<tool_call>{CALL}</tool_call>"),
    "Calls in tags": (f"<tool_call>{CALL}</tool_call>\n", ""),
    "Calls on bare lines": (f"{CALL}\n", ""),
    "Tags that are only named": ("Calls follow <tool_call> there. ", ""),
    "Brackets that never close": ("feed(pet, (and [more\n", ""),
    "Code blocks": ("```json\n{}\n```\nand\n", ""),
    "Blank lines": ("\n \n", "feed: done."),
    "Quoted control tokens": ("Qwen has `<|im_end|>` ", "too."),
}
REPLY_CHARS, SHEET_LINES = 50_000, 500


def seconds(source: Path, catalog: Path) -> float:
    times = []
    for _ in range(2):
        start = time.process_time()
        droidcall.validate(source, catalog=catalog)
        times.append(time.process_time() - start)
    return min(times)


def reply_file(folder: Path, text: str) -> Path:
    messages = [{"role": "user", "content": "Feed Rex."}, {"role": "assistant", "content": text}]
    (folder / "row.jsonl").write_text(json.dumps({"messages": messages, "tools": [TOOL]}))
    return folder / "row.jsonl"


def sheet_file(folder: Path, lines: int) -> Path:
    book = openpyxl.Workbook()
    book.active.append(["request", "function", "pet"])
    for line in range(2, lines + 2):
        book.active.append([f"Feed pet {line}.", "feed", line])
    for line in range(2, lines + 2, 50):
        book.active.merge_cells(f"B{line}:B{line + 49}")
    book.active["XFD1000000"].number_format = "0.0"  # far away, and empty
    book.save(folder / "rows.xlsx")
    return folder / "rows.xlsx"


def main() -> None:
    logging.disable(logging.WARNING)
    print("| input | CPU time | ten times the size | ratio |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (catalog := folder / "api.jsonl").write_text(json.dumps(TOOL))
        times = {
            name: [
                seconds(
                    reply_file(folder, piece * (size * REPLY_CHARS // len(piece)) + end), catalog
                )
                for size in (1, 10)
            ]
            for name, (piece, end) in REPLIES.items()
        }
        sheets = [seconds(sheet_file(folder, size * SHEET_LINES), catalog) for size in (1, 10)]
        for name, (small, large) in (times | {"A sheet": sheets}).items():
            print(f"| {name} | {small:.3f} s | {large:.3f} s | {large / small:.1f} |")


if __name__ == "__main__":
    main()
