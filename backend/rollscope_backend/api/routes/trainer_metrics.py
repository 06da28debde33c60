"""Routes for the trainer's own metrics."""

from typing import Annotated

from fastapi import APIRouter, Query

from rollscope.trainer_metrics import MetricSeries, TrainerMetrics
from rollscope_backend.api.dependencies import TheRun, TheRunCache
from rollscope_backend.api.responses import Reply, returns
from rollscope_backend.services import trainer_metrics

router = APIRouter(tags=["runs"])

MaxPoints = Annotated[
    int | None, Query(ge=10, description="Thin a longer series, and keep its extremes.")
]


@router.get("/runs/{run}/metrics", responses=returns(TrainerMetrics))
def list_trainer_metrics(cache: TheRunCache, run: TheRun) -> Reply:
    """A summary of each series that the trainer logged."""
    return Reply(trainer_metrics.list_metrics(cache, run))


@router.get("/runs/{run}/metrics/series", responses=returns(MetricSeries))
def get_metric_series(
    cache: TheRunCache, run: TheRun, name: str, max_points: MaxPoints = None
) -> Reply:
    return Reply(trainer_metrics.metric_series(cache, run, name, max_points))
