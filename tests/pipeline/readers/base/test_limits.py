import bz2
import gzip
import json
import lzma
import tracemalloc
import zipfile

import pyarrow as pa
import pytest
import zstandard
from reading import as_jsonl, as_parquet, as_tar, as_zip, read, warc_record, warc_response

from corpusmith.pipeline.readers.base import limits

MIB = 1 << 20


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr(limits, "MAX_RECORD_BYTES", 2 * MIB)
    monkeypatch.setattr(limits, "RATIO_FREE_BYTES", 32 * MIB)


def long_record(name):
    records = [{"text": "a"}, {"text": "x" * 24 * MIB}, {"text": "b"}]
    if name == "a.warc":
        return b"".join(warc_record("conversion", record["text"].encode()) for record in records)
    return as_jsonl(records) if name == "a.jsonl" else json.dumps(records).encode()


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.warc"])
def test_a_record_past_the_limit_is_rejected_alone_without_being_held(name, small_limits):
    read(name, b"[{}]")  # imports and compiling are not the reader's memory
    content = long_record(name)
    tracemalloc.start()
    found = read(name, content)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.reasons == [None, "too_large", None]
    assert peak < 20 * MIB


def test_the_limit_holds_in_every_other_format(small_limits):
    text = "x" * 3 * MIB
    assert read("a.txt", text).reasons == ["too_large"]
    assert read("a.csv", f"id,text\n1,a\n2,{text}\n").reasons == [None, "too_large"]
    assert read("a.parquet", as_parquet([{"text": "a"}, {"text": text}])).reasons == [None, "too_large"]
    assert read("a.warc", warc_response(gzip.compress(text.encode()), "Content-Encoding: gzip")).reasons == [
        "too_large"
    ]


@pytest.mark.parametrize(
    "compress", [bz2.compress, lambda content: lzma.compress(content, preset=0), zstandard.compress]
)
def test_reading_stops_at_the_ratio(compress, small_limits):
    member = compress(b" " * 16 * MIB)
    found = read("a.jsonl", compress(b'{"text": "a"}\n') + member * 1000)
    assert found.reasons == [None, "too_large"] and "1,000 times" in found.details


@pytest.mark.parametrize("line", [b"\n", b"{}\n"])
@pytest.mark.parametrize("compress", [bz2.compress, zstandard.compress])
def test_a_bomb_of_tiny_lines_is_rejected_before_its_lines_are_read(line, compress, small_limits):
    found = read("a.jsonl", compress(b'{"text": "a"}\n') + compress(line * MIB) * 40)
    assert found.texts == ["a"] and found.reasons[-1] == "too_large"
    assert found.rows[-1]["record"] < 100_000


def test_a_repetitive_file_within_the_ratio_is_read_whole(small_limits):
    texts = ["a", "la " * (MIB // 2), "b"]
    content = gzip.compress(as_jsonl([{"text": text} for text in texts]))
    assert read("a.jsonl", content).texts == texts
    assert read("a.jsonl", content[:-4]).reasons == [None, None, None, "truncated"]


def test_a_bomb_in_a_zip_archive_costs_only_itself(small_limits):
    content = as_zip([("a.txt", b" " * 40 * MIB), ("b.txt", b"fine")], zipfile.ZIP_BZIP2)
    assert read("a.zip", content).reasons == ["too_large", None]


def test_layers_of_compression_share_one_allowance(small_limits):
    inner = gzip.compress(b" " * 8 * MIB)
    found = read("a.tgz", gzip.compress(as_tar([(f"{n}.jsonl.gz", inner) for n in range(50)])))
    assert "1,000 times" in found.details


def test_a_parquet_dictionary_cannot_multiply_a_long_value(small_limits):
    texts = pa.DictionaryArray.from_arrays([0] * 10_000, ["x" * MIB])
    assert read("a.parquet", as_parquet(pa.table({"text": texts}), store_schema=False)).reasons == ["too_large"]


def test_one_long_first_row_does_not_cost_its_row_group(small_limits):
    texts = ["word " * 100_000, *map(str, range(500))]
    assert read("a.parquet", as_parquet([{"text": text} for text in texts], compression="zstd")).texts == texts


@pytest.mark.parametrize(("depth", "reason"), [(90, None), (110, "too_large"), (200_000, "too_large")])
def test_nested_fields(depth, reason):
    line = '{"text": "a", "x": ' + "[" * depth + "]" * depth + "}\n"
    assert read("a.jsonl", line + '{"text": "b"}\n').reasons == [reason, None]


@pytest.mark.parametrize(("depth", "reason"), [(4094, None), (4095, "too_large"), (100_000, "too_large")])
def test_nested_elements(depth, reason):
    """`html` and `body` are two of the 4,096 levels."""
    assert read("a.html", "<div>" * depth + "text").reasons == [reason]


@pytest.mark.parametrize("nested", ["<svg><style>" + "<g>" * 5000, "<svg>" + "<link>" * 5000, "<frameset>" * 5000])
def test_elements_that_nest_only_in_some_places_count_too(nested):
    assert read("a.html", nested).reasons == ["too_large"]


@pytest.mark.parametrize(("count", "reason"), [(10_000, None), (10_001, "too_large"), (200_000, "too_large")])
def test_nested_templates(count, reason):
    assert read("a.html", "<p>text</p>" + "<TEMPLATE>" * count).reasons == [reason]


def test_nested_archives():
    content, reasons = b"text", []
    for _ in range(5):
        content = as_zip([("inner", content)])
        reasons += read("a.zip", content).reasons
    assert reasons == [None] * 4 + ["too_large"]
