import bz2
import codecs
import gzip
import io
import json
import lzma
import random
import subprocess
import sys
import zlib

import numpy as np
import pytest
import zstandard

from rollscope.errors import BadInputError, LimitError
from rollscope.reading import Problem
from rollscope_backend.ingest.watch.growth import is_plain_text
from rollscope_backend.readers.io.file_slices import end_of_whole_lines, slices_of
from rollscope_backend.settings import Settings
from tests.support.paths import SAMPLES
from tests.support.readers import png

ROWS = [{"n": n, "text": "Zoë \u2028 \u0085 😀"} for n in range(3)]
TEXT = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)
PACKERS = [gzip.compress, zstandard.compress, bz2.compress, lzma.compress]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_byte_order_mark_gives_the_records_and_bytes_of_utf8(file_of, encoding, pack):
    file = file_of(pack(("\ufeff" + TEXT.replace("\n", "\r\n\r\n")).encode(encoding)))
    assert [record.fields for record in file.records()] == ROWS
    assert [record.raw for record in file.records()] == TEXT.encode().splitlines()


def test_utf16_that_stops_in_a_character_keeps_its_earlier_records(file_of):
    records = file_of(TEXT.encode("utf-16") + b"{").records()
    assert [next(records).fields for _ in ROWS] == ROWS
    with pytest.raises(BadInputError, match="the utf-16 text is cut off"):
        next(records)


UTF8 = {
    "cjk after an ascii head": b"ascii\n" * 60_000 + "日本語 😀\n".encode(),
    "a character across the first four bytes": "abc😀\n".encode(),
    "a character across the head's end": b"a\n" * 32_767 + "😀\n".encode(),
    "colours and progress bars": "\x1b[32mé\x1b[0m\n5%|█\r99%|██▌\r\n".encode(),
    "nuls after a crash": b"a\n" + bytes(5000) + "é\n".encode(),
    "a declared charset": '<meta charset="windows-1252">é\n'.encode(),
}


@pytest.mark.parametrize("name", UTF8)
@pytest.mark.parametrize("mark", [b"", codecs.BOM_UTF8])
def test_utf8_is_read_as_it_is_and_stays_seekable(file_of, name, mark):
    file = file_of(mark + UTF8[name])
    with file.open() as stream:
        assert (stream.seekable(), stream.read()) == (True, UTF8[name])
    assert [line.raw for line in file.lines()] == UTF8[name].strip().split(b"\n")


@pytest.mark.parametrize("line", [1, 2, 3])
def test_a_damaged_byte_costs_one_record_and_names_its_line(file_of, line):
    lines = TEXT.encode().splitlines(keepends=True)
    lines[line - 1] = lines[line - 1].replace("ë".encode(), b"\xeb")
    records = list(file_of(b"".join(lines)).records())
    cause = "byte 21 is not UTF-8 text. Save the file as UTF-8."
    assert records.pop(line - 1) == Problem(cause, line)
    assert [record.fields for record in records] == ROWS[: line - 1] + ROWS[line:]


def test_concatenated_files_may_each_keep_their_byte_order_mark(file_of):
    records = file_of(TEXT.encode("utf-8-sig") * 2).records()
    assert [record.fields for record in records] == ROWS * 2


def test_cr_line_ends_are_named_where_the_head_holds_none(file_of):
    (problem,) = file_of(b"{" + b" " * 300_000 + TEXT.replace("\n", "\r").encode()[1:]).records()
    assert problem.cause.startswith("the line ends in CR alone")


@pytest.mark.parametrize(("ending", "count"), [("\n", 2), ("\r", 0)])
def test_a_large_file_is_sliced_only_if_its_lines_end_in_lf(file_of, ending, count):
    content = ("{}".ljust(99) + ending).encode() * 110_000
    assert len(list(slices_of(file_of(codecs.BOM_UTF8 + content)))) == count


@pytest.mark.parametrize(
    ("content", "found"), [(b'{"a": 1}', (11, b"")), (b'{"a', (0, b'{"a')), (b"a\nb", (5, b"b"))]
)
def test_whole_lines_end_past_a_byte_order_mark(file_of, content, found):
    path = file_of(codecs.BOM_UTF8 + content).path
    assert is_plain_text(path)
    with path.open("rb") as file:
        assert end_of_whole_lines(file, 0, Settings()) == found


def test_only_uncompressed_utf8_is_plain_text(file_of):
    assert is_plain_text(file_of(b"a" * 4095 + "😀".encode()).path)
    for content in ("日本".encode("utf-16"), b"\x80\x02}q", *(p(TEXT.encode()) for p in PACKERS)):
        assert not is_plain_text(file_of(content).path)


def test_binary_files_pass_through_untouched(file_of):
    # The bytes of this array are also valid UTF-16.
    np.save(array := io.BytesIO(), np.arange(65, 91, dtype="<i2").repeat(100))
    contents = [array.getvalue(), png(), b"\x81\xa1a\r\x01"]
    for suffix in ("pt", "npz", "parquet", "hdf5", "msgpack", "mp4"):
        contents.append(min(SAMPLES.rglob(f"*.{suffix}")).read_bytes())
    for content in contents:
        with file_of(content).open() as stream:
            assert (stream.seekable(), stream.read()) == (True, content)


def test_a_file_that_starts_with_ascii_does_not_load_chardet(file_of):
    script = (
        "import sys; from rollscope_backend.readers.io import streams\n"
        "print(streams.open_decoded(sys.argv[1], streams.Settings()).encoding)\n"
        "print('chardet' in sys.modules)"
    )
    command = [sys.executable, "-c", script, file_of(TEXT.encode()).path]
    assert subprocess.check_output(command, text=True).split() == ["utf-8", "False"]


def test_a_gzip_file_that_is_still_open_gives_every_flushed_record(file_of):
    packer = zlib.compressobj(wbits=31)
    content = packer.compress(TEXT.encode() * 1000) + packer.flush(zlib.Z_SYNC_FLUSH)
    records = file_of(content).records()
    assert [next(records).fields for _ in range(3000)] == ROWS * 1000
    with pytest.raises(BadInputError, match="cut off"):
        next(records)


def test_a_wrong_checksum_is_reported_after_the_records(file_of):
    whole = gzip.compress(TEXT.encode() * 1000)
    records = file_of(whole[:-8] + bytes(4) + whole[-4:]).records()
    # The checksum fails the read of the last byte, which ends the last record.
    assert [next(records).fields for _ in range(2999)] == (ROWS * 1000)[:-1]
    with pytest.raises(BadInputError, match=r"damaged \(CRC check failed"):
        list(records)


@pytest.mark.parametrize("pack", [bytes, *PACKERS])
def test_position_follows_the_file_on_disk(file_of, pack):
    content = pack(random.Random(0).randbytes(1_500_000).hex().encode())
    file = file_of(content)
    with file.open() as stream:
        stream.read(100)
        assert 0 < file.position < len(content) / 2
        stream.read()
        assert file.position == len(content)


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
