"""The store that the settings describe."""

from rollscope_backend.settings import MB, Settings
from rollscope_db.blobs.urls import open_blobs
from rollscope_db.store import Store


def open_store(settings: Settings) -> Store:
    blobs = open_blobs(
        settings.data,
        settings.blob_url,
        settings.blob_cache_mb * MB,
        use_role=settings.blob_credentials == "role",
    )
    return Store(settings.data, settings.database_url, blobs)
