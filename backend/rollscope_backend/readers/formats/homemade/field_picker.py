"""A file's fields and first records, from which the Import page builds a map."""

from collections.abc import Sequence
from contextlib import suppress

from rollscope.errors import RollscopeError
from rollscope.previews import SourceFields, shortened
from rollscope.reading import File, ImportOptions
from rollscope_backend.readers.formats.homemade.field_map import plan_of
from rollscope_backend.readers.formats.homemade.field_names import TARGETS
from rollscope_backend.readers.io.field_paths import flattened
from rollscope_backend.readers.toolkit import fields

_RECORDS_SHOWN = 3
_PATHS_SHOWN = 200


def source_fields(files: Sequence[File], options: ImportOptions) -> SourceFields | None:
    """Describe a file that holds transcripts, or else the one with the most records."""
    plans = []
    for file in files:
        with suppress(RollscopeError, OSError):
            if (plan := plan_of(file)).rows.sample:
                plans.append(plan)
    if not plans:
        return None
    plan = max(plans, key=lambda one: (one.has_transcript, len(one.rows.sample)))
    paths = list(plan.seen)[:_PATHS_SHOWN]
    records = [
        {
            path: shortened(fields.as_text(value) or "")
            for path, value in flattened(record.fields)
            if path in paths and not isinstance(value, dict)
        }
        for record in plan.rows.sample[:_RECORDS_SHOWN]
    ]
    mapped = plan_of(plan.rows.file, options)
    assumed = {
        target: (plan if target in mapped.given else mapped).paths.get(target) for target in TARGETS
    }
    return SourceFields(file=plan.rows.file.name, records=records, paths=paths, assumed=assumed)
