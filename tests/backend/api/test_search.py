from rollscope_db import prepared_rows
from tests.support.site import rollout

TEXTS = ["call sys.exit(0) now", "SYS.EXIT(0)", "sysXexit0", "答案是四十二", "École\nend", "why?"]


def test_substrings_patterns_case_and_cjk(site):
    site.add([rollout(text, n) for n, text in enumerate(TEXTS)])
    for params, expected in [
        ({"search": "sys.exit(0)"}, [0, 1]),
        ({"search": "sys.exit(0)", "match_case": True}, [0]),
        ({"search": "sys.exit(0)", "regex": True}, [2]),
        ({"search": "四十"}, [3]),
        ({"search": "éCOLE"}, [4]),
        ({"search": "^end$", "regex": True}, [4]),
        ({"search": "now\nSYS"}, []),
        ({"search": "exit", "where": "reward>0"}, [1, 2]),
    ]:
        assert site.values("reward", **params) == expected, params


def test_scopes_tell_policy_prompts_and_tools_apart(site):
    roles = ["assistant", "user", "tool"]
    site.add(
        [
            {"rollscope": 1, "reward": n, "messages": [{"role": role, "content": "needle"}]}
            for n, role in enumerate(roles)
        ]
    )
    expected = {"policy": [0], "prompts": [1], "tools": [2], "all": [0, 1, 2]}
    assert {one: site.values("reward", search="needle", within=one) for one in expected} == expected


def test_count_is_of_all_episodes_across_blocks_and_later_imports(site, monkeypatch):
    monkeypatch.setattr(prepared_rows, "TARGET_BYTES", 2000)
    rows = [rollout("miss" if n % 3 else "hit hit", n) for n in range(90)]
    for size in 30, 90:
        site.add(rows[:size])
        page = site.get("runs/run/episodes", search="hit", limit=2, sort="-reward")
        assert page["total"] == size // 3
        assert [one["reward"] for one in page["episodes"]] == [size - 3, size - 6]


def test_snippet_shows_the_match_as_written_with_its_surroundings(site):
    site.add([rollout(f"{'前' * 300}Needle{'后' * 300}"), rollout("a needle")])
    assert site.values("snippet", search="needle") == [
        {"before": f"…{'前' * 50}", "match": "Needle", "after": f"{'后' * 110}…"},
        {"before": "a ", "match": "needle", "after": ""},
    ]


def test_bad_pattern_is_explained(site):
    site.add([rollout()])
    for pattern in "(", "(?=a)", r"(a)\1":
        assert "RE2" in site.get("runs/run/episodes", 400, search=pattern, regex=True)["detail"]


def test_search_with_a_time_limit_gives_its_first_hits_and_carries_on(site):
    for file in range(3):
        site.add([rollout(f"needle {file}", 1), rollout("hay", 0)], f"{file}.jsonl")
    pages = [site.get("runs/run/episodes", search="needle", seconds=1e-9) for _ in range(4)]
    seen = [(page["total"], len(page["episodes"]), page["unsearched"]) for page in pages]
    assert seen == [(1, 1, 4), (2, 2, 2), (3, 3, 0), (3, 3, 0)]
