import pytest

from rollscope_backend.tokenizer import RunTokenizer
from tests.support.memagent import (
    FACT,
    SCRIPTS,
    SECTIONS,
    sample,
    tokenizer_json,
    write_group,
    write_tokenizer,
)
from tests.support.site import counts

sqlite_only = pytest.mark.parametrize("database_url", [None])


def texts(site, episode_id, role="assistant"):
    return [
        "".join(part["text"] for part in message["parts"])
        for message in site.get(f"episodes/{episode_id}")["messages"]
        if message["role"] == role
    ]


def give(site, content=None, status=200):
    return site.call("PUT", "runs/run/tokenizer", status, content=content or tokenizer_json())


def decoded(site, record):
    site.add([record])
    give(site)
    return site.get(f"episodes/{site.values('id')[0]}")


def test_a_character_over_several_tokens_goes_to_its_last_and_unknown_ids_show():
    tokenizer = RunTokenizer("tiny", tokenizer_json())
    ids = [*"a雪b".encode(), 999, 256]
    assert tokenizer.pieces(ids) == ["a", "", "", "雪", "b", "\ufffd", "<|end|>"]
    assert tokenizer.decode(ids) == "a雪b\ufffd<|end|>"
    broken = [0xFF] * 40 + [*b"ok", 0xE9]
    assert "".join(tokenizer.pieces(broken)) == "\ufffd" * 40 + "ok\ufffd"
    assert tokenizer.pieces(broken)[-2] == "k"


@sqlite_only
def test_a_tokenizer_among_the_files_decodes_memories_and_counts_their_fates(site):
    write_tokenizer(write_group(site.folder / "in").parent / "tokenizer")
    assert site.add_path(site.folder / "in").report.skipped == []
    kept, lost, never, wrong = ids = site.values("id", sort="number")
    assert [texts(site, one)[:-1] for one in ids] == [script[0] for script in SCRIPTS.values()]
    assert texts(site, kept, "context") == SECTIONS
    assert texts(site, wrong, "memory") == [FACT]
    assert set(site.values("id", search="Snow 雪", within="policy")) == {kept, lost}
    found = {
        one["fate"]: (one["episodes"], site.values("id", where=one["where"]))
        for one in site.get("runs/run/memory")["fates"]
        if one["episodes"]
    }
    assert found == {
        "never_captured": (1, [never]),
        "lost": (1, [lost]),
        "kept_wrong": (1, [wrong]),
        "kept_right": (1, [kept]),
    }
    tracks = {
        one["id"]: one for one in site.get(f"groups/{site.values('group')[0]}/memory")["tracks"]
    }
    assert tracks[lost]["in_memory"] == tracks[lost]["in_section"] == [False, True, False]
    assert (tracks[lost]["captured_at"], tracks[lost]["lost_at"]) == (2, 3)
    assert tracks[kept]["advantage_per_turn"] == pytest.approx(1.499997 / 4)


def test_a_later_tokenizer_keeps_ids_groups_and_notes_and_serves_later_imports(site):
    first = site.add_path(write_group(site.folder / "in", "eval_0.jsonl"))
    before = [(one["id"], one["group"], one["split"], one["advantage"]) for one in site.episodes()]
    site.call("POST", f"episodes/{before[0][0]}/notes", 201, json={"text": "look"})
    assert site.get("runs/run/memory")["undecoded"] == 4
    assert site.values("id", search="Snow 雪.", within="policy") == []

    assert give(site)["decoded"] == give(site)["decoded"] == 4
    assert [(e["id"], e["group"], e["split"], e["advantage"]) for e in site.episodes()] == before
    assert site.get(f"episodes/{before[0][0]}")["notes"][0]["text"] == "look"
    assert len(site.values("id", search="Snow 雪.", within="policy")) == 2
    again = site.add_path(site.folder / "in/eval_0.jsonl", group_size=4)
    assert counts(again) == (0, 0, 4)
    site.add_path(write_group(site.folder / "in", "1.jsonl"))
    site.undo(again.id)
    assert site.undo(first.id)["removed"] == 4
    assert len(site.values("id", where="metrics.fact_lost_at_chunk=3")) == 1


@sqlite_only
def test_a_wrong_tokenizer_is_noticed_and_changes_nothing(site):
    write_tokenizer(write_group(site.folder / "in").parent, shift=1)
    assert "not the policy's tokenizer" in " ".join(site.add_path(site.folder / "in").report.notes)
    assert site.get("runs/run/tokenizer") is None
    give(site)
    right = site.get("runs/run/tokenizer")
    for content, words in ((tokenizer_json(1), "'So \\\\boxed{Pellam}'"), (b"{}", "be loaded")):
        refusal = site.http.put("runs/run/tokenizer", content=content)
        assert refusal.is_client_error and words in refusal.json()["detail"]
    assert site.get("runs/run/tokenizer") == right
    assert site.get("runs/run/memory")["undecoded"] == 0


@sqlite_only
def test_the_hub_is_asked_only_for_a_model_and_a_name_is_never_a_path(site, monkeypatch):
    folder, asked = write_tokenizer(site.folder / "org" / "model"), []
    hub_file = write_tokenizer(site.folder / "hub") / "tokenizer.json"
    monkeypatch.setattr(
        "huggingface_hub.hf_hub_download", lambda name, _: asked.append(name) or hub_file
    )
    monkeypatch.chdir(site.folder)
    path = write_group(site.folder / "in")
    for name in (str(folder), "org/model/tokenizer.json", "../model"):
        assert site.add_path(path, tokenizer=name).report.problem_count == 1
        assert site.http.post("runs/run/tokenizer", json={"model": name}).is_client_error
    assert (asked, site.get("runs/run/tokenizer")) == ([], None)
    assert site.call("POST", "runs/run/tokenizer", json={"model": "org/model"})["decoded"] == 4
    assert asked == ["org/model"]


@sqlite_only
def test_without_turns_the_loss_mask_tells_the_calls_apart(site):
    episode = decoded(site, sample(*SCRIPTS["lost"], train_metadata=None))
    assert texts(site, episode["id"])[:-1] == SCRIPTS["lost"][0]
    assert texts(site, episode["id"], "context") == SECTIONS


@sqlite_only
def test_chunks_beyond_the_limit_are_shown_as_never_read(site):
    episode = decoded(site, sample(*SCRIPTS["never"], unread="More of Pellam."))
    assert texts(site, episode["id"], "context") == [*SECTIONS, " More of Pellam."]


@sqlite_only
@pytest.mark.parametrize("accepted", ["no", "Ida"])
def test_an_answer_whose_mention_proves_nothing_is_given_no_fate(site, accepted):
    metrics = decoded(site, sample(*SCRIPTS["never"], accepted=[accepted]))["metrics"]
    assert [name for name in metrics if name.startswith("fact_")] == ["fact_untraceable"]
