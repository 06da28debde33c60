"""Calls about the trainer's own metrics."""

from rollscope.client.calls import Calls
from rollscope.rows import Rows
from rollscope.trainer_metrics import MetricPoint, MetricSeries, TrainerMetrics


class TrainerMetricCalls(Calls):
    def trainer_metrics(self, run: str) -> TrainerMetrics:
        """Return a summary of each series that the trainer logged, such as its entropy."""
        return self._call(TrainerMetrics, "GET", f"{self._run_path(run)}/metrics")

    def metric_series(self, run: str, name: str, max_points: int | None = None) -> MetricSeries:
        """Return one series of the trainer's metrics.

        One that is longer than `max_points` (at least 10) is thinned to its ends and to the lowest
        and highest point of each stretch, so that no spike is lost.
        """
        path = f"{self._run_path(run)}/metrics/series"
        return self._call(MetricSeries, "GET", path, name=name, max_points=max_points)

    def list_metric_points(self, run: str, *names: str) -> Rows[MetricPoint]:
        """Return every point of the trainer's metrics with these names, or of all of them."""
        wanted = names or [one.name for one in self.trainer_metrics(run).metrics]
        points = (
            MetricPoint(series.name, step, value, series.not_finite.get(step))
            for series in (self.metric_series(run, name) for name in wanted)
            for step, value in zip(series.steps, series.values, strict=True)
        )
        return Rows(MetricPoint, points)
