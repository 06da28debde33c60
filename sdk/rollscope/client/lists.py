"""Whole lists for a notebook, with filters as arguments and no pages."""

import sys
from dataclasses import replace

from rollscope.audit import AuditFinding
from rollscope.behaviours import Finding
from rollscope.client.analysis import AnalysisCalls
from rollscope.client.conditions import Where, conditions
from rollscope.client.episodes import EpisodeCalls
from rollscope.episodes import EpisodeQuery, EpisodeSummary, SearchScope
from rollscope.groups import GroupQuery, GroupSummary
from rollscope.model import Split
from rollscope.paging import paged
from rollscope.rows import Rows
from rollscope.tasks import TaskKind, TaskQuery, TaskSummary


class ListCalls(EpisodeCalls, AnalysisCalls):
    def list_episodes(
        self,
        run: str,
        *filters: Where,
        where: Where = (),
        search: str = "",
        regex: bool = False,
        match_case: bool = False,
        within: SearchScope = "all",
        sort: str | None = None,
        limit: int | None = None,
        **equal: object,
    ) -> Rows[EpisodeSummary]:
        """All that match: `list_episodes(run, "reward<0.5", outcome="truncated")`."""
        query = EpisodeQuery(
            where=conditions((*filters, where), equal),
            search=search,
            regex=regex,
            match_case=match_case,
            within=within,
            sort=sort,
        )

        def fetch(offset: int, size: int) -> tuple[int, list[EpisodeSummary]]:
            page = self.episodes(run, replace(query, offset=offset, limit=size))
            return page.total, page.episodes

        return Rows(EpisodeSummary, paged(fetch, _at_most(limit)))

    def list_groups(
        self,
        run: str,
        *filters: Where,
        where: Where = (),
        sort: str | None = None,
        limit: int | None = None,
        **equal: object,
    ) -> Rows[GroupSummary]:
        """All that match: `list_groups(run, "train_step>=10", signal="all_wrong")`."""
        query = GroupQuery(where=conditions((*filters, where), equal), sort=sort)

        def fetch(offset: int, size: int) -> tuple[int, list[GroupSummary]]:
            page = self.groups(run, replace(query, offset=offset, limit=size))
            return page.total, page.groups

        return Rows(GroupSummary, paged(fetch, _at_most(limit)))

    def list_tasks(
        self,
        run: str,
        *,
        split: Split | None = None,
        kind: TaskKind | None = None,
        solved_above: float | None = None,
        sort: str | None = None,
        limit: int | None = None,
    ) -> Rows[TaskSummary]:
        query = TaskQuery(split=split, solved_above=solved_above, kind=kind, sort=sort)

        def fetch(offset: int, size: int) -> tuple[int, list[TaskSummary]]:
            page = self.tasks(run, replace(query, offset=offset, limit=size))
            return page.total, page.rows

        return Rows(TaskSummary, paged(fetch, _at_most(limit), lambda row: row.task))

    def list_discoveries(self, run: str, *, split: Split | None = None) -> Rows[Finding]:
        """Phrases that rise, fall, pay or cost. Strongest first."""
        return Rows(Finding, self.discover(run, split).findings)

    def list_audit_findings(self, run: str, *, split: Split | None = None) -> Rows[AuditFinding]:
        return Rows(AuditFinding, self.audit(run, split).findings)


def _at_most(limit: int | None) -> int:
    return sys.maxsize if limit is None else limit
