"""The API client, against servers on loopback."""

import threading

import pytest

from registry.forge.client import ForgeClient, ForgeError
from tests.support.github import LoopbackServer
from tests.support.pull_requests import TOKEN


@pytest.fixture
def start_server():
    servers = []

    def start(respond):
        servers.append(LoopbackServer(respond))
        return servers[-1]

    yield start
    for server in servers:
        server.close()


@pytest.mark.parametrize(
    ("response", "expected"),
    [
        ((401, {}, {"message": f"bad token {TOKEN}"}), "invalid or has expired"),
        ((403, {}, {}), "lacks the permission"),
        (
            (403, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "60"}, {}),
            "after 1970-01-01T00:01",
        ),
        ((403, {}, {"message": "a secondary rate limit"}), "rate limit is exceeded"),
        ((429, {"Retry-After": "7"}, b""), "in 7 s"),
        ((404, {}, {}), "does not exist"),
        ((502, {}, b"<html>"), "HTTP 502"),
        ((200, {}, b"<html>"), "not JSON"),
        ((200, {}, {"message": "x"}), "not a list"),
        ((200, {}, [1]), "more than 200 pages"),
    ],
)
def test_failure_names_its_cause_and_not_the_token(start_server, response, expected):
    server = start_server(lambda *request: response)
    with pytest.raises(ForgeError, match=expected) as raised:
        ForgeClient(server.url, TOKEN).read_list("/items")
    assert TOKEN not in str(raised.value)


@pytest.mark.parametrize("headers", [{"X-Total-Count": "101"}, {"Link": '</x>; rel="next"'}])
def test_paging_continues_after_a_short_or_empty_page(start_server, headers):
    pages = {"1": ({}, [1]), "2": (headers, []), "3": ({}, [2]), "4": ({}, None)}
    server = start_server(lambda path, query, _: (200, *pages[query["page"][0]]))
    assert ForgeClient(server.url, TOKEN).read_list("/items") == [1, 2]


def test_redirect_is_followed_only_within_the_origin(start_server):
    other = start_server(lambda *request: (200, {}, {"id": 1}))
    targets = {"/users/renamed": "/users/ana", "/users/moved": other.url + "/users/ana"}
    server = start_server(
        lambda path, *_: (
            (301, {"Location": targets[path]}, b"") if path in targets else (200, {}, {"id": 7})
        )
    )
    client = ForgeClient(server.url, TOKEN)
    assert client.read_account_id("renamed") == 7
    assert server.requests[-1] == ("/users/ana", f"Bearer {TOKEN}")
    with pytest.raises(ForgeError, match="another origin"):
        client.read_account_id("moved")
    assert other.requests == []


def test_timeout(start_server):
    release = threading.Event()
    server = start_server(lambda *request: release.wait() and (200, {}, b""))
    try:
        with pytest.raises(ForgeError, match=r"timeout after 0\.05 s"):
            ForgeClient(server.url, TOKEN, timeout_seconds=0.05).read_object("/item")
    finally:
        release.set()


@pytest.mark.parametrize(
    ("url", "token"),
    [("file:///x", TOKEN), (f"http://{TOKEN}@127.0.0.1", ""), ("http://127.0.0.1", f"{TOKEN}\nx")],
)
def test_invalid_setting_is_rejected_without_being_printed(url, token):
    with pytest.raises(ForgeError) as raised:
        ForgeClient(url, token)
    assert TOKEN not in str(raised.value)
