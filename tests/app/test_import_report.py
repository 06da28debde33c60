from datetime import UTC, datetime

import pytest

from rollscope import wire
from rollscope.imports import Import, ImportReport, Round
from rollscope_app.components.import_report import progress, rounds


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


def test_thousands_of_rounds_are_listed_a_page_at_a_time() -> None:
    now = datetime.now(UTC)
    job = Import(
        id="i", run="r", run_id="k", source="", status="done", created_at=now, report=ImportReport()
    )
    found = [
        Round(number=n, created_at=now, files=["a"], file_count=1, new=1, updated=0, superseded=0)
        for n in range(3000, 0, -1)
    ]
    drawn = wire.encode(rounds(job, found)).decode()
    assert drawn.count("Undo round") == 50
    assert "import?id=i&undo=3000" in drawn
    assert "Page 1 of 60" in drawn
    assert rounds(job, found[-1:]) is None
