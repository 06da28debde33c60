import os

import pytest

from rollscope.errors import NotFoundError
from rollscope.listing import list_files


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("x")


def test_a_file_has_the_same_name_alone_and_with_its_folder(tmp_path):
    touch(tmp_path, "val/1.jsonl")
    for given in ("val", "val/1.jsonl", "val/../val"):
        assert list(list_files([tmp_path / given]).paths) == ["val/1.jsonl"]


def test_folders_of_one_name_do_not_hide_each_others_files(tmp_path):
    touch(tmp_path, *(f"{run}/out/1.jsonl" for run in "abc"))
    assert len(list_files([tmp_path / run / "out" for run in "abc"]).paths) == 3


def test_clutter_and_the_data_folder_are_left_out(tmp_path):
    touch(tmp_path, "r/1.jsonl", "r/.git/HEAD", "r/._1.jsonl", "r/data/store.db")
    assert list(list_files([tmp_path / "r"], tmp_path / "r" / "data").paths) == ["r/1.jsonl"]


def test_links_that_lead_out_or_round_and_pipes_are_skipped(tmp_path):
    touch(tmp_path, "r/1.jsonl", "outside")
    for name, target in {"in": "1.jsonl", "out": "../outside", "loop": "loop", "up": "."}.items():
        (tmp_path / "r" / name).symlink_to(target)
    os.mkfifo(tmp_path / "r" / "pipe")
    listing = list_files([tmp_path / "r"])
    assert set(listing.paths) == {"r/1.jsonl", "r/in"}
    assert set(listing.skipped) == {"r/out", "r/loop", "r/up", "r/pipe"}


def test_a_missing_path_is_named(tmp_path):
    with pytest.raises(NotFoundError, match="nowhere"):
        list_files([tmp_path / "nowhere"])
