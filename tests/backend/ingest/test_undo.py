import random

from sqlalchemy import func, select

from rollscope_db.tables import RUN_TABLES
from tests.support.readers import png_base64
from tests.support.site import counts, numbered, rollout


def outcome(undone):
    return undone["removed"], undone["kept"], undone["run_deleted"]


def test_a_dry_run_counts_the_notes_and_the_run_that_would_go(site):
    job = site.add(numbered(3))
    site.note(site.values("id")[0])
    plan = site.client.undo_import(job.id, dry_run=True)
    assert (plan.removed, plan.notes, plan.run_deleted, plan.is_destructive) == (3, 1, True, True)
    assert (len(site.episodes()), site.get("imports")[0]["status"]) == (3, "done")


def test_undo_removes_only_what_no_other_import_supplied(site):
    first, grown = site.add(numbered(3)), site.add(numbered(5))
    ids = site.values("id")
    assert outcome(site.undo(grown.id)) == (2, 3, False)
    assert site.values("id") == ids[:3]
    assert site.get("runs/run")["mean_reward"] == 1
    assert "undone already" in site.undo(grown.id, 409)["detail"]
    again = site.add(numbered(5))
    assert counts(again) == (2, 0, 3)
    site.get(f"episodes/{ids[4]}", 404)
    assert outcome(site.undo(first.id)) == (0, 3, False)
    assert outcome(site.undo(again.id)) == (5, 0, True)
    assert site.get("runs") == []
    assert [job["status"] for job in site.get("imports")] == ["undone"] * 3


def test_run_always_holds_the_longest_remaining_copy_of_each_file(site):
    rng, standing = random.Random(3), {}
    site.add([rollout(reward=-1)], "anchor.jsonl")
    for _ in range(30):
        if standing and rng.random() < 0.45:
            import_id = rng.choice(list(standing))
            site.undo(import_id)
            del standing[import_id]
        else:
            name, size = rng.choice("ab"), rng.randint(1, 8)
            job = site.add([rollout(name, n // 2) for n in range(size)], f"{name}.jsonl")
            standing[job.id] = name, size
        expected = {(name, n) for name, size in standing.values() for n in range(size)}
        found = site.episodes(where="reward>=0", search="^[ab]$", regex=True)
        assert sorted((one["ending"], one["reward"]) for one in found) == sorted(
            (name, n // 2) for name, n in expected
        )


def test_deleted_run_leaves_no_row_and_only_shared_pictures(site):
    site.add([rollout(screenshots=[png_base64(1), png_base64(2)])])
    site.add([rollout(screenshots=[png_base64(1)])], run="other")
    (old,) = site.values("id")
    site.call("DELETE", "runs/run", 204)
    assert len(site.files_in("blobs")) == 1
    site.call("DELETE", "runs/other", 204)
    assert site.files_in("blobs") == []
    with site.store.reading() as connection:
        for table in RUN_TABLES:
            assert connection.scalar(select(func.count()).select_from(table)) == 0
    site.add(numbered(1))
    site.get(f"episodes/{old}", 404)


def test_undo_frees_its_pictures_and_tasks(site):
    site.add([rollout(task="kept")])
    job = site.add([rollout(task="gone", screenshots=[png_base64()])], "b.jsonl")
    site.undo(job.id)
    assert site.files_in("blobs") == []
    assert [one["task"] for one in site.get("runs/run/overview")["tasks"]] == ["kept"]
