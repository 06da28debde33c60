from contextlib import closing

from rollscope import ImportOptions
from rollscope_backend.ingest.watch import follower as following
from rollscope_backend.local import LocalClient
from rollscope_backend.settings import Settings
from rollscope_cli.watch.output import WatchOutput
from tests.support.event_files import curves, scalar, write_events
from tests.support.readers import write_jsonl
from tests.support.site import rollout


def test_metrics_are_imported_into_a_run_and_listed(rollscope, tmp_path):
    episodes = write_jsonl(tmp_path / "a.jsonl", [rollout(train_step=n) for n in (0, 1)])
    write_events(tmp_path / "tb", 1, [("actor/entropy", 1, 0.5), ("actor/entropy", 2, 0.25)])
    rollscope("import", episodes, "--run", "r")
    done = rollscope("import", tmp_path / "tb", "--run", "r")
    assert done.status == 0 and "2 points of trainer metrics in 1 file, 2 new" in done.err
    listed = rollscope("metrics", "--run", "r")
    assert listed.out.split()[-6:] == ["actor/entropy", "entropy", "2", "1", "2", "0.25"]
    assert "off by one" in listed.err
    points = rollscope("metrics", "--run", "r", "actor/entropy", "--json").rows
    assert [(one["train_step"], one["value"]) for one in points] == [(1, 0.5), (2, 0.25)]
    assert "Similar: actor/entropy" in rollscope("metrics", "--run", "r", "entropy").err


def test_followed_event_file_adds_its_points_in_rounds(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(following, "_COOLDOWN", 0)
    path, settings = (
        write_events(tmp_path / "job", 1, [("kl", 1, 1)]),
        Settings(data=tmp_path / "d"),
    )
    with closing(LocalClient(settings)) as client:
        options, output = ImportOptions(format="verl"), WatchOutput(as_json=False)
        follower = following.Follower(client, settings, [path.parent], "run", options, output)
        more = scalar("kl", 2, 2) + scalar("kl", 3, 3)
        for piece, steps in (b"", [1]), (more[:-9], [1, 2]), (more[-9:], [1, 2, 3]):
            with path.open("ab") as file:
                file.write(piece)
            follower.step()
            if not piece:
                follower.step()  # A new binary file waits for one poll.
            assert list(curves(client)["kl"]) == steps
        (job,) = client.imports()
        assert (job.report.problems, job.report.metrics[0].points) == ([], 3)
        assert [one.metric_points for one in client.rounds(job.id)] == [1, 1, 1]
        client.undo_import(job.id, round_number=3)
        assert list(curves(client)["kl"]) == [1, 2]
    assert "1 new metric point" in capsys.readouterr().err
