"""The HTML that every page starts from: Streamlit's own, told where its server is."""

import re
from pathlib import Path

import streamlit
from starlette.requests import Request
from starlette.responses import HTMLResponse
from starlette.routing import Route

from rollscope_app.pages import PAGES
from rollscope_app.static import ASSETS, FOLDER

# Left to guess, Streamlit tries each page's own path as the server's root, and logs the 404s.
_CONFIGURATION = """<script>
window.__streamlit = {
  BACKEND_BASE_URL: new URL(".", location.href).href,
  HOST_CONFIG: { allowedOrigins: [location.origin], useExternalAuthToken: false },
};
</script>"""


def shell_routes() -> list[Route]:
    original = Path(streamlit.__file__).with_name("static") / "index.html"
    sheets = (path.name for path in sorted(FOLDER.glob("styles/*.css")))
    head = [
        "<title>Rollscope</title>",
        _CONFIGURATION,
        f'<link rel="modulepreload" href="{ASSETS}/mount.js">',
        *(f'<link rel="stylesheet" href="{ASSETS}/styles/{name}">' for name in sheets),
    ]
    html = re.sub("<title>.*?</title>", "\n".join(head), original.read_text(encoding="utf-8"))
    html = html.replace("./favicon.png", f"{ASSETS}/logo.svg")

    async def shell(_request: Request) -> HTMLResponse:
        return HTMLResponse(html, headers={"Cache-Control": "no-cache"})

    return [Route(path, shell) for path in ("/", *(f"/{page}" for page in PAGES))]
