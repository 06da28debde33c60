"""Calls for what is computed from a run: statistics, tasks, behaviours and the audit."""

from dataclasses import asdict

from rollscope.audit import Audit
from rollscope.behaviours import Behaviour, Discovery, NewTracker, Tracker, TrackQuery
from rollscope.client.calls import Calls, path_of
from rollscope.memory import GroupMemory, RunMemory
from rollscope.model import Split
from rollscope.overview import DescriptorMap, Overview
from rollscope.tasks import Comparison, ComparisonQuery, TaskDetail, TaskMap, TaskQuery


class AnalysisCalls(Calls):
    def overview(self, run: str, split: Split | None = None) -> Overview:
        return self._call(Overview, "GET", f"{self._run_path(run)}/overview", split=split)

    def descriptors(
        self, run: str, split: Split = "train", x: int = 0, y: int = 1
    ) -> DescriptorMap:
        path = f"{self._run_path(run)}/descriptors"
        return self._call(DescriptorMap, "GET", path, split=split, x=x, y=y)

    def run_memory(self, run: str, split: Split | None = None) -> RunMemory:
        return self._call(RunMemory, "GET", f"{self._run_path(run)}/memory", split=split)

    def group_memory(self, group_id: str) -> GroupMemory:
        return self._call(GroupMemory, "GET", f"{path_of('group', group_id)}/memory")

    def tasks(self, run: str, query: TaskQuery | None = None) -> TaskMap:
        params = asdict(query or TaskQuery())
        return self._call(TaskMap, "GET", f"{self._run_path(run)}/tasks", **params)

    def task(
        self, run: str, task: str, split: Split | None = None, solved_above: float | None = None
    ) -> TaskDetail:
        path = f"{self._run_path(run)}/task"
        params = {"task": task, "split": split, "solved_above": solved_above}
        return self._call(TaskDetail, "GET", path, **params)

    def compare_runs(self, query: ComparisonQuery) -> Comparison:
        params = {"run": query.runs, "split": query.split, "by": query.by, "limit": query.limit}
        return self._call(Comparison, "GET", "comparison", **params)

    def audit(self, run: str, split: Split | None = None) -> Audit:
        return self._call(Audit, "GET", f"{self._run_path(run)}/audit", split=split)

    def track(
        self, run: str, query: TrackQuery, split: Split | None = None, seconds: float | None = None
    ) -> Behaviour:
        """With `seconds`, it may have scanned only a part. The next call carries on."""
        path = f"{self._run_path(run)}/track"
        return self._call(Behaviour, "GET", path, **asdict(query), split=split, seconds=seconds)

    def discover(self, run: str, split: Split | None = None) -> Discovery:
        return self._call(Discovery, "GET", f"{self._run_path(run)}/discover", split=split)

    def trackers(self, run: str) -> list[Tracker]:
        return self._call(list[Tracker], "GET", f"{self._run_path(run)}/trackers")

    def save_tracker(self, run: str, tracker: NewTracker) -> Tracker:
        return self._call(Tracker, "POST", f"{self._run_path(run)}/trackers", tracker)

    def delete_tracker(self, tracker_id: str) -> None:
        self._delete(path_of("tracker", tracker_id))
