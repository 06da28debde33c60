import pytest


@pytest.fixture
def analysed(quick_site):
    def analyse(rows, **options):
        quick_site.add(rows)
        return quick_site.client.findings("run", **options)

    return analyse


@pytest.fixture
def listed(quick_site):
    """The places of the episodes that a finding's conditions list."""

    def places(finding):
        episodes = quick_site.client.list_episodes("run", where=finding.where)
        assert len(episodes) == finding.episodes
        return {int(one.id.rpartition("-")[2]) for one in episodes}

    return places
