"""The HTML that every page starts from: Streamlit's own, told where its server is."""

import posixpath
import re
from collections.abc import Awaitable, Callable, Iterable
from pathlib import Path

import streamlit
from starlette.requests import Request
from starlette.responses import HTMLResponse
from starlette.routing import Route

from rollscope_app.pages import PAGES
from rollscope_app.static_files import ASSETS, FOLDER

# Left to guess, Streamlit tries each page's own path as the server's root, and logs the 404s.
_CONFIGURATION = """<script>
window.__streamlit = {
  BACKEND_BASE_URL: new URL(".", location.href).href,
  HOST_CONFIG: { allowedOrigins: [location.origin], useExternalAuthToken: false },
};
</script>"""


_IMPORT = re.compile(r'^import (?:.* from )?"(.+)";$', re.MULTILINE)
_FIRST_VIEWS = (
    "views/replay",
    "views/notes",
    "views/source",
    "views/neighbours",
    "views/compare_menu",
)
_PRELOADED = {"episode": (*_FIRST_VIEWS, "replay/transcript")}


def shell_routes() -> list[Route]:
    return [Route("/", _shell("runs")), *(Route(f"/{page}", _shell(page)) for page in PAGES)]


def _shell(page: str) -> Callable[[Request], Awaitable[HTMLResponse]]:
    original = Path(streamlit.__file__).with_name("static") / "index.html"
    scripts = _with_imports(f"{name}.js" for name in ("mount", *_PRELOADED.get(page, ())))
    sheets = (path.name for path in sorted(FOLDER.glob("styles/*.css")))
    head = [
        "<title>Rollscope</title>",
        _CONFIGURATION,
        *(f'<link rel="stylesheet" href="{ASSETS}/styles/{name}">' for name in sheets),
        *(f'<link rel="modulepreload" href="{ASSETS}/{name}">' for name in scripts),
    ]
    html = re.sub("<title>.*?</title>", "\n".join(head), original.read_text(encoding="utf-8"))
    html = html.replace("./favicon.png", f"{ASSETS}/logo.svg")

    async def shell(_request: Request) -> HTMLResponse:
        return HTMLResponse(html, headers={"Cache-Control": "no-cache"})

    return shell


def _with_imports(scripts: Iterable[str]) -> list[str]:
    """Add the scripts' imports, which a browser would otherwise fetch one level at a time."""
    found = list(scripts)
    for name in found:
        for target in _IMPORT.findall((FOLDER / name).read_text(encoding="utf-8")):
            path = posixpath.normpath(posixpath.join(posixpath.dirname(name), target))
            if path not in found:
                found.append(path)
    return found
