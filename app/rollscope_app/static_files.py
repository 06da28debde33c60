"""The files that the browser loads: ours and Streamlit's."""

import gzip
import hashlib
import mimetypes
import os
from functools import lru_cache
from pathlib import Path

import streamlit
from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

FOLDER = Path(__file__).with_name("assets")

_CONTENT = b"".join(path.read_bytes() for path in sorted(FOLDER.rglob("*.*")))
ASSETS = f"assets/{hashlib.sha256(_CONTENT).hexdigest()[:10]}"
"""Where `FOLDER` is served. The URL changes with the content."""

# Windows takes types from its registry, which may call a script plain text.
_TYPES = {".js": "text/javascript", ".css": "text/css"}


class _CachedFiles(StaticFiles):
    """Compressed once and cached forever. Streamlit would send its 4.7 MB of Plotly as is."""

    def file_response(
        self,
        full_path: str | os.PathLike[str],
        stat_result: os.stat_result,
        scope: Scope,
        status_code: int = 200,
    ) -> Response:
        path = Path(full_path)
        kind = _TYPES.get(path.suffix) or mimetypes.guess_type(path)[0]
        headers = {"Cache-Control": "max-age=31536000, immutable", "Vary": "Accept-Encoding"}
        if path.suffix in _TYPES and "gzip" in Headers(scope=scope).get("accept-encoding", ""):
            headers["Content-Encoding"] = "gzip"
            return Response(_compressed(path, stat_result.st_mtime_ns), 200, headers, kind)
        return Response(path.read_bytes(), 200, headers, kind)


@lru_cache(maxsize=1024)
def _compressed(path: Path, _modified: int) -> bytes:
    return gzip.compress(path.read_bytes(), compresslevel=4)


def static_mounts() -> dict[str, StaticFiles]:
    bundles = Path(streamlit.__file__).with_name("static") / "static"
    return {
        f"/{ASSETS}": _CachedFiles(directory=FOLDER),
        "/static": _CachedFiles(directory=bundles),
    }
