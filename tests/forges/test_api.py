"""Over a real HTTP server, which gives the replies that a test lines up."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from muster.forges.api import Api, Declined
from muster.forges.forge import Signed
from muster.forges.gitea import over_http
from muster.git.unfit import Refused

TOKEN = "0123456789abcdef"


class Scripted(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append((self.path.removeprefix("/api/v1/repos/a/b"), self.headers))
        status, body, headers = self.server.replies.pop(0)
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with HTTPServer(("127.0.0.1", 0), Scripted) as made:
        made.asked, made.replies = [], []
        send = over_http(f"http://127.0.0.1:{made.server_port}", "a/b", TOKEN)
        made.new_api = lambda: Api("forge", send, str(tmp_path / "pause"), TOKEN)
        threading.Thread(target=made.serve_forever, args=[0.01], daemon=True).start()
        yield made
        made.shutdown()


def test_a_link_is_followed_on_the_same_host_and_an_unchanged_page_is_reused(server):
    link = (
        '<http://elsewhere.invalid/x?after=abc>; rel="next", <http://elsewhere.invalid>; rel="last"'
    )
    server.replies += [(200, [{"id": 1}], {"Link": link, "ETag": '"a"'}), (200, [{"id": 2}], {})]
    server.replies += [(304, b"", {}), (200, [{"id": 3}], {})]
    api = server.new_api()
    found = [[one.id for one in api.pages("/c", Signed, ("limit", 5))] for _ in range(2)]
    assert found == [[1, 2], [1, 3]]
    assert [(path, headers["If-None-Match"]) for path, headers in server.asked[2:]] == [
        ("/c?limit=5", '"a"'),
        ("/c?after=abc", None),
    ]


def test_a_server_that_ignores_the_page_number_is_not_asked_for_ever(server):
    server.replies += [(200, [{"id": 1}, {"id": 2}], {})] * 2
    assert len(server.new_api().pages("/c", Signed, ("limit", 2))) == 2


@pytest.mark.parametrize(
    ("status", "headers", "seconds"),
    [
        (429, {"Retry-After": 120}, 120),
        (429, {}, 60),
        # By the forge's clock, which says that it is 1970.
        (
            403,
            {
                "X-RateLimit-Remaining": 0,
                "X-RateLimit-Reset": 300,
                "Date": "Thu, 01 Jan 1970 00:00:00 GMT",
            },
            301,
        ),
    ],
)
def test_a_rate_limit_is_kept_by_every_process(server, status, headers, seconds):
    server.replies.append((status, {"message": "slow down"}, headers))
    began = time.time()
    for _ in range(2):
        with pytest.raises(Refused, match="rate limit") as refused:
            server.new_api().get("", object)
    assert len(server.asked) == 1
    assert began + seconds <= refused.value.not_before <= time.time() + seconds


def test_the_token_follows_no_redirect_and_is_in_no_message(server):
    server.replies.append((301, b"", {"Location": f"http://127.0.0.1:{server.server_port}/x"}))
    server.replies.append((401, {"message": f"no user has [{TOKEN}]"}, {}))
    server.replies.append((200, b"<html>Sign in</html>", {}))
    api = server.new_api()
    for kind, words in (
        (Declined, "it has moved"),
        (Declined, r"has \[\*\*\*]"),
        (Refused, "JSON"),
    ):
        with pytest.raises(kind, match=words):
            api.get("", object)


def test_a_round_ends_with_the_longest_pause_that_was_asked_for(server):
    server.replies += [(200, {}, {"X-Poll-Interval": 90}), (200, {}, {})]
    api = server.new_api()
    api.get("/a", object), api.get("/b", object)
    assert (api.end_round(), api.end_round()) == (90, 0)
