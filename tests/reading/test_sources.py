import gzip
import json
from pathlib import Path

import datasets
import pyarrow as pa
import pyarrow.feather
import pytest
from helpers import built, call, convert_all, droid, numbered_rows, read, texts, write
from hypothesis import given
from hypothesis import strategies as st

from droidcall.core.errors import MAX_ROW_BYTES, DroidCallError
from droidcall.dataset.rows import read_valid
from droidcall.reading.catalogs.entries import read_catalog
from droidcall.reading.files.chunks import file_records
from droidcall.reading.files.jsonrows import split_rows


def zstd(data):
    return pa.compress(data, "zstd", asbytes=True)


ROWS = [droid(call("dial", number=f"Zoë {n}\u2028"), query=f"Ring 妈妈 {n}") for n in range(3)]
LINES = [json.dumps(row, ensure_ascii=False) for row in ROWS]
CLEAN = "\n".join(LINES) + "\n"
SAVED = {
    "bom.jsonl": CLEAN.encode("utf-8-sig"),
    "utf16.jsonl": CLEAN.encode("utf-16"),
    "utf16be.jsonl": CLEAN.encode("utf-16-be"),
    "crlf.jsonl": CLEAN.replace("\n", "\r\n").encode(),
    "cr.jsonl": CLEAN.replace("\n", "\r").encode(),
    "blank.jsonl": ("\n \n" + "\n\n".join(LINES)).encode(),
    "joined.jsonl": "".join(LINES).encode(),
    "cat.jsonl": b"".join(f"{line}\n".encode("utf-8-sig") for line in LINES),
    "pretty.jsonl": "\n".join(json.dumps(row, indent=2) for row in ROWS).encode(),
    "array.jsonl": json.dumps(ROWS).encode(),
    "array.json": json.dumps(ROWS, indent=4).encode(),
    "UPPER.JSONL": CLEAN.encode(),
    "BOM.JSON.GZ": gzip.compress(json.dumps(ROWS).encode("utf-8-sig")),
    "rows.jsonl.gz": gzip.compress(CLEAN.encode("utf-16")),
    "rows.jsonl.zst": b"".join(zstd(f"{line}\n".encode()) for line in LINES),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_reads_alike_however_it_was_saved(tmp_path, name):
    (tmp_path / name).write_bytes(SAVED[name])
    assert built(name, "cleaned") == built(tmp_path, "cleaned") == built(ROWS, "cleaned")


LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n"


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("rows.jsonl", CLEAN.encode("cp1252", "replace"), "line 1: the bytes are not UTF-8"),
        ("rows.jsonl", CLEAN.encode() + b'{"a": "\xc3', "line 4: the bytes are not UTF-8"),
        ("rows.jsonl", CLEAN.encode("utf-16") + b"{", "line 4: the bytes are not UTF-16"),
        ("rows.jsonl.gz", gzip.compress(b"{}\n" * 3 + b"\xff"), "line 4: the bytes are not UTF-8"),
        ("rows.jsonl", b"query,answers\nhi,[]\n", "end its name in .csv"),
        ("rows.jsonl", gzip.compress(CLEAN.encode(), mtime=0), "add .gz or .zst"),
        ("rows.jsonl", zstd(CLEAN.encode()), "add .gz or .zst"),
        ("rows.jsonl", b"PAR1\x15\x04\n{}\n\xff", ".parquet"),
        ("rows.jsonl.gz", CLEAN.encode(), "not compressed as its name says"),
        ("rows.jsonl", LFS_POINTER, "Git LFS pointer"),
        ("rows.jsonl.gz", LFS_POINTER, "Git LFS pointer"),
        ("rows.parquet", LFS_POINTER, "Git LFS pointer"),
        ("rows.arrow", LFS_POINTER, "Git LFS pointer"),
        ("rows.jsonl", b"<!DOCTYPE html>", "web page"),
        ("rows.parquet", b"PAR1 and no more", "damaged Parquet"),
        ("rows.arrow", b"ARROW1 and no more", "damaged Arrow"),
        ("rows.jsonl.gz", gzip.compress(CLEAN.encode())[:-20], "cut short"),
        ("rows.jsonl.zst", zstd(CLEAN.encode())[:-5], "cut short"),
        ("rows.json", json.dumps(ROWS).encode()[:-30], "array breaks"),
        ("rows.jsonl", b'{"query": "' + b"a" * (MAX_ROW_BYTES + 1) + b'"}', "8 MiB"),
        ("rows.jsonl.zst", zstd(b'{"a": 1}\n{"query": "' + b"a" * 10**8), "line 2: no row ends"),
        ("rows.jsonl.gz", gzip.compress(b" " * 3 * MAX_ROW_BYTES), "8 MiB"),
        ("rows.jsonl", b"", "no rows"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unusable_file_is_refused_with_its_cause(run, name, data, cause):
    Path(name).write_bytes(data)
    error = run("build", name, "--out", "out", status=2).err
    assert name in error
    assert cause in error
    assert [path.name for path in Path().iterdir()] == [name]


@pytest.mark.parametrize(("name", "pack"), [("a.jsonl.gz", gzip.compress), ("a.jsonl.zst", zstd)])
def test_an_archive_that_is_cut_anywhere_is_refused(name, pack):
    packed = pack(CLEAN.encode())
    for size in range(1, len(packed)):
        Path(name).write_bytes(packed[:size])
        with pytest.raises(DroidCallError, match="cut short"):
            list(file_records(Path(name), name))


@pytest.mark.parametrize("name", ["rows.arrow", "rows.feather"])
def test_an_arrow_file_reads_like_its_rows(name):
    pyarrow.feather.write_feather(pa.Table.from_pylist(ROWS), name)
    assert built(name, "code") == built(ROWS, "code")


def test_broken_lines_are_set_aside_with_their_numbers():
    deep = '{"query": ' + "[" * 5000 + "]" * 5000 + "}"
    lines = [LINES[0][:40], LINES[0], "", "oops", deep, LINES[1], "7", LINES[2][:-1]]
    Path("rows.jsonl").write_bytes("\n".join(lines).encode())
    rows, rejects = convert_all("rows.jsonl", "cleaned")
    assert len(rows) == 2
    assert [(reject.line, reject.row, reject.code) for reject in rejects] == [
        (1, 0, "invalid-json"),
        (4, 2, "invalid-json"),
        (5, 3, "too-deep"),
        (7, 5, "unknown-shape"),
        (8, 6, "invalid-json"),
    ]
    assert [reject.text for reject in rejects] == [lines[reject.line - 1] for reject in rejects]


def test_places_hold_across_chunks():
    rows = numbered_rows(5000)
    rows[4321] = {"nothing": 1}
    _, rejects = convert_all(write("rows.jsonl", rows), "cleaned")
    assert [(reject.line, reject.row) for reject in rejects] == [(4322, 4321)]


@given(
    st.lists(
        st.dictionaries(
            texts, texts | st.lists(st.dictionaries(texts, texts), max_size=2), max_size=3
        ),
        max_size=4,
    ),
    st.sampled_from([None, 0, 2]),
    st.sampled_from(["\n", "", "\r\n", "array"]),
)
def test_any_rows_in_any_layout_come_back(rows, indent, between):
    parts = [json.dumps(row, indent=indent, ensure_ascii=False) for row in rows]
    text = json.dumps(rows, indent=indent) if between == "array" else between.join(parts)
    assert [record.value for record in split_rows(iter(text), "rows")] == rows


@pytest.mark.parametrize(
    ("path", "stated", "split"),
    [
        ("rows.jsonl", {}, "train"),
        ("TestData.jsonl", {}, "test"),
        ("contest.jsonl", {}, "train"),
        ("DroidCall_test.jsonl", {}, "test"),
        ("train_and_test.jsonl", {}, "test"),
        ("dev/rows.jsonl", {}, "validation"),
        ("train.jsonl", {"metadata": "eval"}, "test"),
        ("rows.jsonl", {"metadata": "Eval", "split": "train"}, "test"),
        ("rows.jsonl", {"metadata": "speed test app"}, "train"),
        ("test.jsonl", {"metadata": "about a train"}, "test"),
        ("test.jsonl", {"split": "val"}, "validation"),
    ],
)
def test_splits(path, stated, split):
    write(f"test_folder/{path}", [ROWS[0] | stated])
    assert built("test_folder", "raw")[0]["split"] == split


def test_a_card_gives_the_split_and_one_config_is_read():
    write("data/a.jsonl", ROWS[:1])
    write("data/b.jsonl", ROWS[1:])
    configs = [
        {"config_name": "cleaned", "data_files": [{"split": "eval", "path": "a.*"}]},
        {"config_name": "other", "data_files": "b.jsonl"},
    ]
    Path("data/README.md").write_text(f"---\n{json.dumps({'configs': configs})}\n---\n")
    assert [row["split"] for row in built("data", "raw")] == ["test"]
    assert len(read_valid("data", from_config="other").rows) == 2
    with pytest.raises(DroidCallError, match="has the configs cleaned, other"):
        read_valid("data", from_config="third")


def test_a_padded_dataset_in_memory_reads_like_its_file():
    rows = [droid(call("dial", number="1")), droid(call("mail", body="Hi", files=["a"]))]
    padded = datasets.DatasetDict(test=datasets.Dataset.from_list(rows))
    assert built(padded, "code") == built(write("test.jsonl", rows), "code")


def test_a_split_may_be_named_by_the_constant_of_datasets():
    splits = {datasets.Split.TEST: [droid(call("dial", number="1"))]}
    assert [row["split"] for row in built(splits, "raw")] == ["test"]


def test_raw_keeps_a_line_as_it_stood():
    Path("rows.jsonl").write_text('{"b":1,  "a": 1e0, "big": 1180591620717411303424}\n')
    assert built("rows.jsonl", "raw") == [
        {"record": Path("rows.jsonl").read_text().strip(), "split": "train"}
    ]


def test_the_sample_is_varied_and_uses_the_catalogues():
    sample = read_valid("sample")
    rows = [row.conversation for row in sample.rows]
    assert (len(rows), len(sample.of_split("test")), sample.rejects) == (80, 16, [])
    assert {len(row.calls) for row in rows} >= {1, 2, 3}
    for shape, name in [("droidcall", "android"), ("mobile-actions", "mobile-actions")]:
        used = {
            tool.name: tool.declaration()
            for row in rows
            if row.shape == shape
            for tool in row.tools
        }
        assert used == {tool.name: tool.declaration() for tool in read_catalog(name)}


def test_the_mobile_catalogue_has_upstreams_parameters(shared):
    def facts(tools):
        return {
            t.name: ({k: v["type"] for k, v in t.properties.items()}, t.required) for t in tools
        }

    upstream = read_valid(read(shared / "mobile_actions/rows.jsonl")).rows[0].conversation.tools
    assert facts(read_catalog("mobile-actions")) == facts(upstream)
