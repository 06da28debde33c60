def test_audit_prints_one_finding_a_line_that_leads_to_its_groups(rollscope, sums):
    rollscope("import", sums, "--run", "sums")
    found = {one["rule"]: one for one in rollscope("audit", "--run", "sums", "--json").rows}
    assert {rule: one["count"] for rule, one in found.items()} == {
        "no_signal": 1,
        "uneven_groups": 1,
    }
    (where,) = found["no_signal"]["where"]
    groups = rollscope("groups", "--run", "sums", "--where", where, "--json").rows
    assert [group["rewards"] for group in groups] == [[1, 1]]
    lines = rollscope("audit", "--run", "sums").out.splitlines()
    assert len(lines) == 2
    assert "no learning signal (1 of 2 groups)" in lines[0]
