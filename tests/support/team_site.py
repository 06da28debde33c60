"""A site with sign-in, joined as `serve --auth` joins it, in the test's own process."""

from functools import cache

from starlette.testclient import TestClient

from rollscope.team import NewToken
from rollscope_app.streamlit_app import create_front
from rollscope_backend.api.app import create_api
from rollscope_backend.services.run_cache import RunCache
from rollscope_cli.asgi_app import create_site, guarded
from tests.support.site import Site, group

HOST = "team.test"
ORIGIN = {"origin": f"http://{HOST}"}
PAGE = {"accept": "text/html"}


@cache
def _front():
    """Streamlit allows one in a process. It is never started here, so it calls no API."""
    return create_front("http://localhost")


class Team(Site):
    """Two groups, of the episodes 0 and 1 and of 2 and 3, and a token named after each role."""

    def __init__(self, folder, database_url=None, **settings):
        super().__init__(folder, database_url, **settings)
        self.add(group("a", [1, 0]) + group("b", [1, 0]))
        self.ids = self.values("id")
        self.group_ids = [one["id"] for one in self.groups()]
        self.secrets = {
            role: self.client.create_token(NewToken(role, role)).secret
            for role in ("viewer", "editor", "admin")
        }
        api = create_api(RunCache(self.store), self.settings, auth=True)
        self.app = create_site(api, _front())
        self._guarded = guarded(self.app, api)

    def browser(self, secret=None, base=f"http://{HOST}"):
        """`secret` is a role, or any bearer secret."""
        secret = self.secrets.get(secret, secret)
        headers = {"authorization": f"Bearer {secret}"} if secret else {}
        return TestClient(self._guarded, base_url=base, headers=headers, follow_redirects=False)

    def signed_in(self, role):
        browser = self.browser()
        browser.post("/sign-in", data={"token": self.secrets[role]}, headers=ORIGIN)
        return browser

    def share(self, target, **fields):
        reply = self.browser("editor").post("/api/v1/shares", json={"target": target, **fields})
        assert reply.status_code == 201, reply.text
        return reply.json()["id"], reply.json()["link"].partition("#")[2]
