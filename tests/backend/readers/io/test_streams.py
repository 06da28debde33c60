import bz2
import gzip
import json
import lzma

import pytest
import zstandard

from rollscope.errors import BadInputError, LimitError

ROWS = [{"n": n, "text": "Zoë \u2028 \u0085 😀"} for n in range(3)]
TEXT = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)
PACKERS = [gzip.compress, zstandard.compress, bz2.compress, lzma.compress]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_any_encoding_gives_the_same_records(file_of, encoding, pack):
    file = file_of(pack(TEXT.replace("\n", "\r\n\r\n").encode(encoding)))
    assert [record.fields for record in file.records()] == ROWS


@pytest.mark.parametrize("pack", PACKERS)
def test_compressed_files_joined_with_cat_are_read_to_the_end(file_of, pack):
    assert [one.fields for one in file_of(pack(TEXT.encode()) * 2).records()] == ROWS * 2


@pytest.mark.parametrize("pack", PACKERS)
@pytest.mark.parametrize("indent", [None, 2])
def test_records_before_a_cut_are_kept_and_the_cut_is_reported(file_of, pack, indent):
    whole = pack("".join(json.dumps(row, indent=indent) + "\n" for row in ROWS).encode())
    records = file_of(whole + whole[:14]).records()
    assert [next(records).fields for _ in ROWS] == ROWS
    with pytest.raises(BadInputError, match="cut off"):
        list(records)


@pytest.mark.parametrize("pack", PACKERS)
def test_expansion_stops_at_its_limit(file_of, pack):
    file = file_of(pack(TEXT.encode()) + pack(b"x" * 3_000_000), max_expansion_mb=1)
    with pytest.raises(LimitError, match="ROLLSCOPE_MAX_EXPANSION_MB"):
        list(file.lines())


def test_a_whole_document_is_limited_after_decompression(file_of):
    with pytest.raises(LimitError, match="ROLLSCOPE_MAX_DOCUMENT_MB"):
        file_of(gzip.compress(b"x" * 2_000_000), max_document_mb=1).open_whole()
