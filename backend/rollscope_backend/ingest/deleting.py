"""Deleting a run, with all that was kept for it outside the database."""

from rollscope_backend.media.expiry import clear_deleted_runs
from rollscope_backend.settings import Settings
from rollscope_db import removal, spares
from rollscope_db.store import Store


def delete_run(store: Store, settings: Settings, run_id: int) -> None:
    with spares.freeing(store, run_id):
        removal.delete_run(store, run_id)
    clear_deleted_runs(store, settings)
