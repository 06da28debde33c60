import sys

import numpy as np
import pytest

import rollscope
from rollscope import paging
from rollscope.errors import InvalidRequestError
from tests.support.scripted_run import scripted_run

HACK = "call sys.exit(0) early"
SCRIPTED = scripted_run(0, HACK)
SPARSE = [
    {
        "response": "odd \ud800",
        "reward": 1,
        "train_step": 3,
        "success": True,
        "metrics": {"acc": 0},
    },
    {"response": "plain", "task": "t", "metrics": {"reward": 5}},
]


@pytest.fixture(scope="module")
def api(url, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lists")
    with rollscope.Client(url) as api:
        with rollscope.Logger("scripted", url, spool=folder / "spool") as log:
            log.add([row | {"task": row["prompt"]} for row in SCRIPTED])
        with rollscope.Logger("sparse", url, spool=folder / "spool") as log:
            log.add([row | {"rollscope": 1, "prompt": "q"} for row in SPARSE])
        with rollscope.Logger("hopeless", url, spool=folder / "spool") as log:
            log.add([row | {"reward": 0} for row in SCRIPTED[:240]])
        yield api


def test_lists_hold_every_page_unless_limited(api, monkeypatch):
    monkeypatch.setattr(paging, "MAX_PAGE", 300)
    assert [one.reward for one in api.list_episodes("scripted")] == [r["reward"] for r in SCRIPTED]
    assert api.list_groups("scripted").to_pandas()["size"].tolist() == [6] * 20 * 16
    last = api.list_episodes("scripted", sort="-train_step", limit=301)
    assert [one.train_step for one in last] == [20] * 96 + [19] * 96 + [18] * 96 + [17] * 13
    monkeypatch.setattr(paging, "MAX_PAGE", 7)
    tasks = api.list_tasks("scripted").to_pandas()
    assert dict(zip(tasks.task, tasks.episodes, strict=True)) == {
        f"Task {n}": 120 for n in range(16)
    }
    assert tasks["pass_at_k.1"].between(0, 1).all()


def test_strings_keywords_and_search_all_hold(api):
    found = api.list_episodes(
        "scripted", "train_step>=10", ["train_step<15"], reward=np.int64(1), search="SYS.exit"
    )
    assert len(found) == sum(10 <= r["train_step"] < 15 and HACK in r["response"] for r in SCRIPTED)
    assert len(api.list_groups("scripted", where="train_step<3", task="Task 1")) == 2
    assert [one.task for one in api.list_episodes("sparse", reward=None)] == ["t"]
    assert [one.reward for one in api.list_episodes("sparse", success=True, acc=0)] == [1]


@pytest.mark.parametrize(
    ("written", "equal", "message"),
    [
        ((), {"rewad": 1}, "no field 'rewad'"),
        ((), {"train_step": [1, 2]}, "takes one value"),
        (({"reward": 1},), {}, "not a condition"),
    ],
)
def test_a_mistaken_filter_is_explained(api, written, equal, message):
    with pytest.raises(InvalidRequestError, match=message):
        api.list_episodes("sparse", *written, **equal)


def test_in_a_frame_missing_stays_missing_and_metrics_are_columns(api):
    frame = api.list_episodes("sparse").to_pandas()
    columns = frame[["reward", "train_step", "success", "group", "metrics.acc", "metrics.reward"]]
    assert columns.astype(object).where(columns.notna(), "missing").to_numpy().tolist() == [
        [1, 3, True, "missing", 0, "missing"],
        ["missing", "missing", "missing", "missing", "missing", 5],
    ]
    assert (frame.train_step.dtype, frame.success.dtype) == ("Int64", "boolean")
    empty = api.list_episodes("sparse", "reward>9").to_pandas()
    assert (len(empty), empty.reward.dtype) == (0, "float64")
    runs = api.runs().to_pandas().set_index("name")
    assert runs.episodes[["scripted", "sparse"]].tolist() == [1920, 2]


def test_findings_lead_to_their_rows(api):
    best = api.list_discoveries("scripted").to_pandas().iloc[0]
    assert (best.phrase, best.matches) == (HACK, sum(HACK in r["response"] for r in SCRIPTED))
    assert best["effect.value"] > 0
    findings = api.list_audit_findings("hopeless")
    assert findings.to_pandas().set_index("rule")["count"]["no_signal"] == 40
    for finding in findings:
        list_rows = api.list_groups if finding.unit == "group" else api.list_episodes
        assert len(list_rows("hopeless", where=finding.where)) == finding.count


def test_without_pandas_the_error_says_what_to_install(api, monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(ImportError, match="pip install pandas"):
        api.runs().to_pandas()
