"""However a file was saved, every reader gives the same episodes, or says why it cannot."""

import bz2
import gzip
import io
import json
import lzma
import pickle
import tarfile
import zipfile

import pytest
import zstandard

from rollscope.reading import ImportOptions
from rollscope.text import text_of_message
from rollscope_backend.settings import Settings
from tests.support.readers import png, read, sample_rows, turns_of

CHAT = [{"role": "user", "content": "q"}, {"role": "assistant", "content": "a"}]
SLIME = {"group_index": 0, "prompt": "q", "response_length": 1, "status": "completed"}
# For the formats with one reply and one reward a record.
MAKERS = {
    "rollscope": lambda text, reward: {"prompt": "q", "response": text, "reward": reward},
    "verl": lambda text, reward: {"input": "q", "output": text, "score": reward},
    "slime": lambda text, reward: SLIME | {"response": text, "reward": reward},
    "homemade": lambda text, reward: {"Question": "q", "Reply": text, "Score": reward},
    "chat": lambda text, reward: {
        "messages": [CHAT[0], CHAT[1] | {"content": text}],
        "score": reward,
    },
}
SOURCES = {name: [make("é", 1), make("b", 0), make("b", 0)] for name, make in MAKERS.items()} | {
    case: sample_rows(case)[:8]
    for case in (
        *("negotiation/http_pairs", "negotiation/ws_frames_directed", "openenv/collect"),
        *("openenv/ws_frames", "openadapt/standalone_rollouts"),
    )
}


def lines(rows, ending="\n", **style):
    return "".join(json.dumps(row, **style) + ending for row in rows).encode()


def zipped(content):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a", content)
    return out.getvalue()


def tarred(content):
    out, member = io.BytesIO(), tarfile.TarInfo("a")
    member.size = len(content)
    with tarfile.open(fileobj=out, mode="w") as archive:
        archive.addfile(member, io.BytesIO(content))
    return out.getvalue()


FORMS = {
    "bom": lambda rows: b"\xef\xbb\xbf" + lines(rows),
    "crlf": lambda rows: lines(rows, "\r\n"),
    "cr": lambda rows: lines(rows, "\r"),
    "cr in gzip": lambda rows: gzip.compress(lines(rows, "\r")),
    "cr in indented objects": lambda rows: lines(rows, indent=2).replace(b"\n", b"\r"),
    "utf-16": lambda rows: lines(rows, "\r\n", ensure_ascii=False).decode().encode("utf-16"),
    "blank lines": lambda rows: b"\n" + lines(rows, "\n \n\n"),
    "no final newline": lambda rows: lines(rows)[:-1],
    "array": lambda rows: json.dumps(rows).encode(),
    "indented array": lambda rows: json.dumps(rows, indent=2).encode(),
    "indented objects": lambda rows: lines(rows, indent=2),
    "gzip": lambda rows: gzip.compress(lines(rows)),
    "zstd": lambda rows: zstandard.compress(lines(rows)),
    "zip": lambda rows: zipped(lines(rows)),
    "bzip2": lambda rows: bz2.compress(lines(rows)),
    "xz": lambda rows: lzma.compress(lines(rows)),
    "xz in zip": lambda rows: zipped(lzma.compress(lines(rows))),
    "tar.gz": lambda rows: gzip.compress(tarred(lines(rows))),
    "tar.zst": lambda rows: zstandard.compress(tarred(lines(rows))),
    "utf-16 in gzip in tar": lambda rows: tarred(gzip.compress(FORMS["utf-16"](rows))),
}


@pytest.fixture
def read_bytes(tmp_path):
    def run(content, name="a.jsonl", **limits):
        (tmp_path / name).write_bytes(content)
        return read(tmp_path / name, Settings(**limits))

    return run


@pytest.mark.parametrize("source", SOURCES)
def test_every_form_gives_the_episodes_of_the_clean_file(read_bytes, source):
    rows = SOURCES[source]
    clean = read_bytes(lines(rows))
    assert clean.episodes
    others = {form: read_bytes(save(rows)) for form, save in FORMS.items()}
    others |= {name: read_bytes(lines(rows), name) for name in ("a", "a.csv", "a.gz", "a.pt")}
    others |= {name: read_bytes(FORMS["zstd"](rows), name) for name in ("b", "b.gz", "b.zst")}
    for form, found in others.items():
        assert (found.episodes, found.problems) == (clean.episodes, []), form


@pytest.mark.parametrize("source", MAKERS)
def test_rewards_may_be_text_flags_lists_or_dicts(read_bytes, source):
    rewards = ["0.5", "True", False, [0, 0.25, 0.5], {"score": 2, "format": 1}]
    found = read_bytes(lines(MAKERS[source]("a", reward) for reward in rewards))
    assert [one.reward for one in found.episodes] == [0.5, 1, 0, 0.75, 2]


@pytest.mark.parametrize("source", MAKERS)
def test_odd_characters_survive_and_unusable_rewards_are_flagged(site, source):
    texts = ["a\u2028b\x85c", "a\0b", "a\ud800b"]
    rows = map(MAKERS[source], texts, map(float, ("nan", "inf", "-inf")))
    raw = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    path = site.folder / "a.jsonl"
    path.write_bytes(raw.encode("utf-8", "backslashreplace"))
    assert any("NaN or infinite" in note for note in site.add_path(path).report.notes)
    assert site.values("reward") == [None] * 3
    stored = [site.client.episode(one) for one in site.values("id")]
    assert [text_of_message(turns_of(one)[0]) for one in stored] == texts


@pytest.mark.parametrize("source", MAKERS)
def test_broken_and_oversized_lines_are_named_and_their_neighbours_kept(read_bytes, source):
    good, large = (lines([MAKERS[source](text, 1)]) for text in ("a", "a" * 20_000))
    found = read_bytes(good + good[:9] + b"\n" + large + good + good[:9], max_record_mb=0.01)
    assert len(found.episodes) == 2
    assert [problem.line for problem in found.problems] == [2, 3, 5]
    causes = [problem.cause for problem in found.problems]
    assert "cut off" in causes[0]
    assert "ROLLSCOPE_MAX_RECORD_MB" in causes[1]


def test_an_oversized_row_of_a_table_is_refused_by_name(read_bytes):
    content = b"question,reply,score\nq,a,1\nq,%s,2\nq,b,3\n" % (b"a" * 20_000)
    found = read_bytes(content, max_record_mb=0.01)
    assert [one.reward for one in found.episodes] == [1, 3]
    assert [(p.line, "ROLLSCOPE_MAX_RECORD_MB" in p.cause) for p in found.problems] == [(3, True)]


def test_a_file_that_holds_no_rollouts_is_named_for_what_it_is(site):
    causes = {
        b"": "it is empty",
        b"\xef\xbb\xbf \r\n": "it is empty",
        b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n": "Git LFS pointer",
        pickle.dumps([{"reward": 1}]): "a raw pickle",
        pickle.dumps([{"reward": 1}], 0): "a raw pickle",
        png(): "a PNG image",
        '{"reward": 1}'.encode("utf-16-le"): "UTF-16 with no byte order mark",
        b"P*M\x18\4\0\0\0": "pzstd",
        b"%PDF-1.7\n": "a PDF",
        b"<!DOCTYPE html>\n<title>Sign in, please</title>": "a web page",
        b"PAR1\0\0": "Parquet file is cut off",
        b"question,reply,score\n": "header but no rows",
        b"step,loss\n1,2\n": "its columns are step, loss",
    }
    path = site.folder / "a.jsonl"
    for content, cause in causes.items():
        path.write_bytes(content)
        report = site.client.preview_paths([path], ImportOptions()).report
        (said,) = [one.cause for one in report.problems] + [one.reason for one in report.skipped]
        assert cause in said
