import gzip
import io
import stat
import tarfile
import tracemalloc
import zipfile

import pytest

from rollscope.errors import LimitError
from tests.support.readers import png


def zipped(members, compression=zipfile.ZIP_DEFLATED):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return out.getvalue()


def tarred(members, mode="w"):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode=mode) as archive:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            if isinstance(content, str):
                info.type, info.linkname, content = tarfile.SYMTYPE, content, b""
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return out.getvalue()


def contents(tree):
    return {name.removeprefix("in/a/"): path.read_bytes() for name, path in tree.paths.items()}


PACKERS = {
    "zip": zipped,
    "bzip2 zip": lambda members: zipped(members, zipfile.ZIP_BZIP2),
    "lzma zip": lambda members: zipped(members, zipfile.ZIP_LZMA),
    "gzipped zip": lambda members: gzip.compress(zipped(members)),
    "tar": tarred,
    "tar.gz": lambda members: tarred(members, "w:gz"),
    "tar.bz2": lambda members: tarred(members, "w:bz2"),
    "tar.xz": lambda members: tarred(members, "w:xz"),
}


@pytest.mark.parametrize("kind", PACKERS)
def test_members_come_whole_in_natural_order_without_clutter(tree_of, kind):
    long = b"".join(b"%d" % (n * n) for n in range(20_000))
    tree = tree_of(PACKERS[kind]({"r/10": long, "r/2": b"b", "__MACOSX/r/._2": b"c"}))
    assert list(contents(tree).items()) == [("r/2", b"b"), ("r/10", long)]
    assert tree.problems == []


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_no_member_lands_outside_the_import(tree_of, pack):
    tree = tree_of(pack({"../up": b"a", "r/../../up": b"a", "..\\up": b"a", "/root": b"b"}))
    assert contents(tree) == {"root": b"b"}
    assert ["outside" in problem.cause for problem in tree.problems] == [True] * 3


def test_links_are_reported_and_not_followed(tree_of):
    link = zipfile.ZipInfo("link")
    link.external_attr = stat.S_IFLNK << 16
    for content in (zipped({link: "../elsewhere"}), tarred({"link": "../elsewhere"})):
        tree = tree_of(content)
        assert (tree.paths, [problem.file for problem in tree.problems]) == ({}, ["in/a/link"])


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_size_and_count_stop_at_their_limits(tree_of, pack):
    [problem] = tree_of(pack({"a": bytes(2_000_000)}), max_expansion_mb=1).problems
    assert "ROLLSCOPE_MAX_EXPANSION_MB" in problem.cause
    [problem] = tree_of(pack(dict.fromkeys("abc", b"x")), max_archive_files=2).problems
    assert "ROLLSCOPE_MAX_ARCHIVE_FILES" in problem.cause


def test_a_highly_compressed_tar_is_unpacked_in_flat_memory(tree_of):
    content = tarred({"zeros": bytes(40_000_000)}, "w:bz2")
    tracemalloc.start()
    tree = tree_of(content)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert tree.paths["in/a/zeros"].stat().st_size == 40_000_000
    assert peak < 20_000_000


def test_a_tar_header_cannot_claim_any_size(tree_of):
    [problem] = tree_of(tarred({"x" * 2_000_000: b"a"}, "w:gz")).problems
    assert "a header claims" in problem.cause


@pytest.mark.parametrize("size", [1024, 1100, 1800])
def test_a_cut_off_tar_keeps_its_whole_members_and_is_reported(tree_of, size):
    tree = tree_of(tarred({"first": b"a", "second": b"b" * 900})[:size])
    assert contents(tree) == {"first": b"a"}
    assert "cut off" in tree.problems[-1].cause


def test_a_cut_off_zip_is_reported(tree_of):
    [problem] = tree_of(zipped({"a.jsonl": b"{}" * 100})[:-30]).problems
    assert "cut off" in problem.cause


def test_archives_within_archives_are_opened_only_so_deep(tree_of):
    assert contents(tree_of(zipped({"b": tarred({"c": b"x"})}))) == {"b/c": b"x"}
    content = b"x"
    for _ in range(5):
        content = zipped({"z": content})
    assert "only 4 deep" in tree_of(content).problems[0].cause


def test_only_a_real_torch_or_numpy_zip_is_left_packed(tree_of):
    assert list(tree_of(zipped({"m/data.pkl": b"", "m/version": b"3"})).paths) == ["in/a"]
    assert list(tree_of(zipped({"obs.npy": b""})).paths) == ["in/a"]
    for first in ("run/data.pkl", "obs.npy"):
        assert "in/a/run/1.jsonl" in tree_of(zipped({first: b"", "run/1.jsonl": b""})).paths


def test_a_zip_read_as_one_document_is_limited_by_its_unpacked_size(file_of):
    file = file_of(zipped({"m/data.pkl": bytes(2_000_000), "m/version": b"3"}), max_document_mb=1)
    with pytest.raises(LimitError, match="ROLLSCOPE_MAX_DOCUMENT_MB"):
        file.open_whole()


def test_an_image_past_the_limit_is_refused_by_name(file_of):
    with pytest.raises(LimitError, match="ROLLSCOPE_MAX_IMAGE_MEGAPIXELS"):
        file_of(b"", max_image_megapixels=1).image(png(size=(2000, 1000)))
