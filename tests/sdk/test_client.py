import httpx
import pytest

from rollscope import Client, errors


@pytest.fixture
def answer(monkeypatch):
    """Stands in for the network. Returns the list of addresses that were asked for."""

    def install(reply):
        asked = []

        def handle_request(_self, request):
            asked.append(str(request.url))
            if isinstance(reply, Exception):
                raise reply
            return reply

        monkeypatch.setattr(httpx.HTTPTransport, "handle_request", handle_request)
        return asked

    return install


@pytest.mark.parametrize(
    ("given", "base"),
    [
        ("localhost:9000", "http://localhost:9000"),
        ("http://localhost:9000/", "http://localhost:9000"),
        ("http://localhost:9000/api/v1/", "http://localhost:9000"),
        ("https://[::1]/rollscope", "https://[::1]/rollscope"),
    ],
)
def test_an_address_may_be_written_in_the_usual_ways(answer, given, base):
    asked = answer(httpx.Response(200, json=[]))
    assert Client(given).runs() == []
    assert asked == [f"{base}/api/v1/runs"]


@pytest.mark.parametrize(
    "given",
    ["ftp://localhost", "localhost:99999", "localhost:port", "http://", "localhost/episode?id=3"],
)
def test_what_is_no_address_is_refused_before_any_request(given):
    with pytest.raises(errors.InvalidRequestError, match="not a server URL"):
        Client(given)


@pytest.mark.parametrize(
    ("reply", "kind", "words"),
    [
        (httpx.Response(404, json={"detail": "No such run."}), errors.NotFoundError, "No such run"),
        (httpx.Response(409, json={"detail": "Taken."}), errors.ConflictError, "Taken"),
        (httpx.Response(500, text="<html>"), errors.UnavailableError, "answered 500"),
        (
            httpx.Response(200, text="<html>"),
            errors.UnavailableError,
            "not answer like a Rollscope",
        ),
        (
            httpx.Response(200, json={"a": 1}),
            errors.UnavailableError,
            "not answer like a Rollscope",
        ),
        (httpx.ConnectError("refused"), errors.UnavailableError, "Is `rollscope serve` running"),
    ],
)
def test_every_failure_is_one_of_our_errors(answer, reply, kind, words):
    answer(reply)
    with pytest.raises(kind, match=words):
        Client().runs()
