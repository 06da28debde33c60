"""The alert for a live run that has gone silent."""

import time

from rollscope_backend.settings import Settings
from rollscope_db.queries import alerts
from rollscope_db.queries.alerts import AlertRow
from rollscope_db.queries.runs import lock_run
from rollscope_db.store import Store

_NOTICED_SECONDS = 24 * 3600
"""A run that fell silent longer ago than this is history."""


def note_silence(store: Store, settings: Settings) -> None:
    """A run that goes on and falls silent again gets another alert."""
    patience, now = 60 * settings.alert_silence_minutes, time.time()
    with store.reading() as connection:
        live = alerts.live_runs(connection, now - patience - _NOTICED_SECONDS)
    for run_id in (run_id for run_id, updated_at in live.items() if now - updated_at >= patience):
        with store.writing(flush=False) as connection:
            run = lock_run(connection, run_id)
            text = (
                f"No episode has arrived for {settings.alert_silence_minutes:g} minutes, after "
                f"{run.next_episode:,}. The job has finished or stalled."
            )
            subjects = [f"silence/{run.next_episode}"]
            alerts.add_alert(
                connection, AlertRow(run_id, subjects, "warning", text, f"run?run={run.key}")
            )
