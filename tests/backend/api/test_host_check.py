import pytest
from starlette.applications import Starlette
from starlette.responses import PlainTextResponse
from starlette.routing import Route, WebSocketRoute
from starlette.testclient import TestClient
from starlette.websockets import WebSocketDisconnect

from rollscope_backend.api.auth.host_check import HostCheckMiddleware


async def greet(socket):
    await socket.accept()
    await socket.send_text("hello")
    await socket.close()


@pytest.fixture
def client():
    routes = [Route("/", lambda _: PlainTextResponse("hello")), WebSocketRoute("/", greet)]
    with TestClient(HostCheckMiddleware(Starlette(routes=routes))) as client:
        yield client


@pytest.mark.parametrize("host", ["localhost", "localhost:9000", "127.0.0.1:8501", "[::1]:8501"])
def test_own_pages_and_scripts_are_let_in(client, host):
    for headers in {"host": host}, {"host": host, "origin": f"http://{host}"}:
        response = client.get("/", headers=headers)
        assert response.text == "hello"
        assert response.headers["content-security-policy"].startswith("default-src 'self'")
        with client.websocket_connect("/", headers=headers) as socket:
            assert socket.receive_text() == "hello"


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "other.test"},
        {"host": "localhost.other.test"},
        {"host": "other.test", "origin": "http://other.test"},
        {"host": "localhost@other.test"},
        {"host": "localhost:8501", "origin": "http://other.test"},
        {"host": "localhost:8501", "origin": "http://localhost:3000"},
        {"host": "localhost:8501", "origin": "null"},
        {"host": "localhost:8501", "origin": "http://["},
    ],
)
def test_other_sites_are_refused_on_http_and_websocket(client, headers):
    assert client.get("/", headers=headers).status_code == 403
    with pytest.raises(WebSocketDisconnect), client.websocket_connect("/", headers=headers):
        pass
