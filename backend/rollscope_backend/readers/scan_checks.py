"""Checking a scan's definition, whether it was typed or came with an export."""

from rollscope.columns import RUN_BY_WORKERS, Scan
from rollscope.errors import InvalidRequestError
from rollscope.wire import printable
from rollscope_backend.analysis.features.bank import feature_keyed
from rollscope_backend.analysis.text_search import search_of
from rollscope_backend.readers.io.field_paths import plain_path

MAX_DEFINITION = 4000


def checked_scan(scan: Scan) -> Scan:
    if printable(scan.text + scan.digest) != scan.text + scan.digest:
        raise InvalidRequestError("Text with a NUL cannot be saved. In a regex, write it as \\x00.")
    if len(scan.text + scan.digest) > MAX_DEFINITION:
        raise InvalidRequestError(f"A scan's definition has at most {MAX_DEFINITION:,} characters.")
    if scan.kind == "source":
        scan = Scan("source", plain_path(scan.text))
    if scan.kind in RUN_BY_WORKERS and not scan.text:
        raise InvalidRequestError("Give the path of a source field, or a pattern.")
    if scan.kind == "regex":
        search_of(scan).check()
    if scan.kind == "feature":
        feature_keyed(scan.text)
    return scan
