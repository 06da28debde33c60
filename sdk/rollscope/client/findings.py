"""Calls for a run's findings."""

from rollscope.client.calls import path_of
from rollscope.client.columns import ColumnCalls
from rollscope.columns import Column
from rollscope.errors import RollscopeError
from rollscope.findings import Findings, RunFinding
from rollscope.model import Split
from rollscope.rows import Rows


class FindingCalls(ColumnCalls):
    def list_findings(
        self, run: str, *, split: Split | None = None, meaning: bool = False
    ) -> Rows[RunFinding]:
        """Return what the reward is teaching, and what else is amiss, most important first.

        A finding's `where` lists its episodes in `list_episodes`. `meaning` is as in `findings`.
        """
        return Rows(RunFinding, self.findings(run, split, meaning=meaning).findings)

    def findings(
        self, run: str, split: Split | None = None, *, meaning: bool = False, wait: bool = True
    ) -> Findings:
        """Return one split's findings, and the checks that passed or could not run.

        A worker analyses each run and stores the result. Without `wait`, this returns what is
        stored at once, and its `status` says whether that is up to date. `meaning` adds sentence
        embeddings to this run's analysis from now on, and downloads their model.
        """
        path = f"{self._run_path(run)}/findings"
        if meaning:
            self._transport.send("PUT", f"{path}/meaning", None, "")
        found = self._call(Findings, "GET", path, split=split, wait=wait)
        if wait and found.failure:
            raise RollscopeError(f"The analysis failed: {found.failure}")
        return found

    def keep_finding(
        self,
        run: str,
        finding_id: str,
        *,
        split: Split | None = None,
        name: str = "",
        wait: bool = True,
    ) -> Column:
        """Keep a finding as a flag column, named as its `column` says unless `name` is given."""
        path = f"{self._run_path(run)}/{path_of('finding', finding_id)}"
        column = self._call(Column, "POST", f"{path}/column", split=split, name=name)
        return self._wait_for_scan(run, column.name, None) if wait else column
