"""Sending alerts through Apprise, to the targets that whoever started the server has set."""

import logging
import time
from importlib import import_module
from typing import Any

from rollscope.errors import InvalidRequestError, UnavailableError
from rollscope_backend.ids import key_of
from rollscope_backend.settings import Settings
from rollscope_db.queries import alerts
from rollscope_db.queries.runs import lock_run
from rollscope_db.store import Store

_DEFAULT_URL = "http://127.0.0.1:8501"
_MAX_TRIES = 8
_FIRST_PAUSE_SECONDS = 5
# Chat services read mentions and links out of plain text. A policy's words must stay words.
_DISARMED = str.maketrans("<>@[]`", "‹›＠［］ˋ")

log = logging.getLogger(__name__)


def targets_of(settings: Settings) -> dict[str, Any]:
    """Return an `Apprise` for each target, by a hash. No error repeats a URL, which is secret."""
    urls = (settings.alert_urls or "").split()
    try:
        apprise = import_module("apprise") if urls else None
    except ImportError:
        raise UnavailableError(
            "ROLLSCOPE_ALERT_URLS needs Apprise. Run: pip install 'rollscope[alerts]'"
        ) from None
    targets = {}
    for place, url in enumerate(urls, 1):
        assert apprise
        logging.getLogger("apprise").setLevel(logging.CRITICAL)
        target = targets[f"{key_of(url):x}"] = apprise.Apprise()
        if not target.add(url):
            raise InvalidRequestError(
                f"ROLLSCOPE_ALERT_URLS: Apprise does not know target {place}. "
                "Write one like slack://TOKEN/#channel or json://host/path."
            )
    return targets


def send_next_alert(store: Store, settings: Settings, targets: dict[str, Any]) -> bool:
    """A target that fails is tried again later. One that has the alert never gets it twice."""
    with store.reading() as connection:
        if (row := alerts.next_due_alert(connection)) is None:
            return False
    with store.writing() as connection:
        run = lock_run(connection, row.run_id)
        if not alerts.claim_alert(connection, row):
            return True
    title = f"Rollscope {row.level}: {_plain(run.name)}"
    body = f"{_plain(row.text)}\n{settings.public_url or _DEFAULT_URL}/{row.link}"
    kind = "failure" if row.level == "critical" else "warning"
    for place, (key, target) in enumerate(targets.items(), 1):
        if key in row.sent_to:
            continue
        if target.notify(body, title, notify_type=kind, body_format="text"):
            row.sent_to.append(key)
        else:
            log.warning("Target %d did not take an alert about run %s.", place, run.name)
    is_over = set(targets) <= set(row.sent_to) or row.tries + 1 >= _MAX_TRIES
    with store.writing() as connection:
        pause = _FIRST_PAUSE_SECONDS * 3**row.tries
        alerts.record_delivery(connection, row, None if is_over else time.time() + pause)
    return True


def _plain(text: str) -> str:
    return " ".join(text.translate(_DISARMED).replace("://", ":\u200b//").split())
