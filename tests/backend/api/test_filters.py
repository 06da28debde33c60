from tests.support.site import group, numbered, rollout

ROWS = [
    rollout("0", 1, train_step=2, group="g", task="b", success=True, metrics={"acc": 1}),
    rollout("1", -1, train_step=2, group="g", task="b", success=False, outcome="truncated",
            stop_reason="token_limit"),
    rollout("2", None, task="a", prompt="p", split="eval", metrics={"acc": 0, "reward": 5}),
    rollout("3", 0, train_step=10, task="c", prompt="r", outcome="completed"),
]  # fmt: skip


def found(site, **params):
    return "".join(site.values("ending", **params))


def test_every_kind_of_field_filters(site):
    site.add(ROWS)
    expected = {
        "reward<0.5": "13", " reward >= 0 ": "03", "reward==0": "3", "reward!=0": "012",
        "reward=null": "2", "reward!=null": "013", "train_step>2": "3", "advantage>0": "0",
        "advantage=null": "23", "success=true": "0", "success=False": "1", "success=null": "23",
        "split=eval": "2", "outcome == truncated": "1", "outcome=error": "",
        "stop_reason=null": "023", "task=b": "01", "task!=b": "23", "signal=mixed": "01",
        "group=null": "23", f"group={site.values('group')[0]}": "01", "acc=0": "2",
        "metrics.acc=null": "13", "metrics.reward=5": "2",
    }  # fmt: skip
    assert {where: found(site, where=where) for where in expected} == expected
    assert found(site, where=["train_step=2", "reward<0"]) == "1"


def test_missing_values_sort_last_either_way_and_ties_keep_their_order(site):
    site.add(ROWS)
    expected = {
        "reward": "1302", "-reward": "0312", "train_step": "0132", "-train_step": "3012",
        "acc": "2013", "-metrics.acc": "0213", "outcome": "3102", "-stop_reason": "1023",
        "task": "2013", "-advantage": "0123", "-success": "0123", "-number": "3210",
    }  # fmt: skip
    assert {sort: found(site, sort=sort) for sort in expected} == expected
    for sort, order in expected.items():
        assert "".join(found(site, sort=sort, offset=n, limit=1) for n in range(5)) == order
    assert site.get("runs/run/episodes", limit=0, sort="reward") == {
        "total": 4,
        "episodes": [],
        "unsearched": 0,
        "unfilled": [],
    }


def test_any_name_can_be_filtered_by(site):
    names = ["pass@k>=1", "a=b", "a", "x=", "wow!", "x<", " padded ", "-minus", "长度", "q\"'\\%"]
    site.add([rollout(reward=n, metrics={name: 1}) for n, name in enumerate(names)])
    for n, name in enumerate(names):
        assert site.values("reward", where=f"metrics.{name}=1") == [n], name
        assert site.values("reward", sort=f"-metrics.{name}")[0] == n
    tasks = ["null", " lead", "lead", "=1+1", "a<b", "two\nlines"]
    site.add([rollout(reward=n, task=task) for n, task in enumerate(tasks)], "b.jsonl")
    for n, task in enumerate(tasks):
        assert site.values("reward", where=f"task={task}") == [n], task


def test_senseless_query_says_what_is_wrong(site):
    site.add(numbered(1))
    for params, words in [
        ({"where": "reward"}, "not a condition"),
        ({"where": "rewrd<1"}, "no field 'rewrd'"),
        ({"where": "reward<high"}, "is a number"),
        ({"where": "reward=nan"}, "reward=null"),
        ({"where": "split<eval"}, "not a number"),
        ({"where": "group=7"}, "not a group id"),
        ({"sort": "-rewrd"}, "no field 'rewrd'"),
        ({"limit": 5001}, "limit"),
        ({"offset": -1}, "offset"),
    ]:
        assert words in site.get("runs/run/episodes", 400, **params)["detail"]
    assert site.episodes(offset=10**30) == site.episodes(offset=10**30, sort="reward") == []


def test_fields_offer_only_what_the_run_has(site):
    site.add(ROWS)
    fields = {one["name"]: (one["kind"], one["choices"]) for one in site.get("runs/run/fields")}
    assert fields["outcome"] == ("choice", ["completed", "truncated", "unknown"])
    assert [fields[name][0] for name in ("success", "task", "metrics.acc")] == [
        "flag", "text", "number",
    ]  # fmt: skip
    assert not {"frames", "logged_advantage"} & fields.keys()


def test_groups_filter_and_sort(site):
    site.add([*group("a", [0, 0]), *group("b", [0, 1]), *group("c", [1, None, 1])])

    def rewards(**params):
        return [one["rewards"] for one in site.groups(**params)]

    assert rewards(sort="-spread") == [[1, 0], [0, 0], [1, 1, None]]
    assert rewards(where="signal=all_wrong") == [[0, 0]]
    assert rewards(where="uneven=true") == rewards(where="signal=all_right") == [[1, 1, None]]
    assert [(one["mean"], one["spread"]) for one in site.groups()] == [(0, 0), (0.5, 0.5), (1, 0)]
