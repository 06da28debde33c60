from datetime import UTC, datetime

import pytest

from rollscope import wire
from rollscope.imports import Import, ImportReport
from rollscope_app.components.import_report import progress


@pytest.mark.parametrize(
    ("error", "words"), [(None, "Waiting in the queue"), ("The disk is full.", "The disk is full.")]
)
def test_a_queued_import_says_what_it_waits_for(error, words):
    job = Import(
        id="i",
        run="r",
        run_id=None,
        source="",
        status="queued",
        created_at=datetime.now(UTC),
        report=ImportReport(error=error),
    )
    assert words in wire.encode(progress(job)).decode()
