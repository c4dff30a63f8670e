"""Enough of GitHub's REST API for pull requests, over a bare repository and a Unix socket.

It follows the REST documentation: pages with `Link`, weak ETags, and the refusals of a merge.
"""

import json
import re
import threading
from hashlib import sha256
from http.server import BaseHTTPRequestHandler
from itertools import count
from socketserver import ThreadingUnixStreamServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from repositories import sh

HOST, TOKEN = "github.test", "a-made-up-token-0123456789"
_ROOT = "/api/v3/repos/team/shop"
_PERMISSIONS = {"bot": "admin", "mate": "write", "stranger": "read"}


class MockGitHub:
    def __init__(self, origin, socket_path):
        self.origin, self.ids = origin, count(1000)
        self.pulls, self.reviews, self.line_comments, self.comments = [], [], [], []
        self.statuses, self.check_runs = {}, {}
        self.requests = []  # each one's method, path and status
        self.before = self.after = lambda method, path: None  # `before` may give the reply
        self.refusal = None  # of a merge
        self._lock = threading.RLock()
        self.server = ThreadingUnixStreamServer(str(socket_path), _Handler)
        self.server.daemon_threads, self.server.mock = True, self
        self.server.handle_error = lambda *_: None  # a client that was killed
        threading.Thread(target=self.server.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self.server.shutdown()
        self.server.server_close()

    def git(self, words):
        return sh(self.origin, f"git {words}")

    def answer(self, method, path, query, body):
        with self._lock:
            for pattern, handle in self._routes():
                if found := re.fullmatch(pattern, f"{method} {path}"):
                    return handle(*found.groups(), query=query, body=body)
        return 404, {"message": "Not Found"}

    def _routes(self):
        def listing(items):
            return lambda *_, **__: (200, items)

        return [
            ("GET ", listing({"permissions": {"push": True}, "allow_squash_merge": True})),
            ("GET /pulls", self._list),
            ("POST /pulls", self._open),
            (r"GET /pulls/(\d+)", lambda number, **_: (200, self.pull(number))),
            (r"PATCH /pulls/(\d+)", self.edit),
            (r"PUT /pulls/(\d+)/merge", self._merge),
            (r"GET /pulls/\d+/reviews", listing(self.reviews)),
            (r"GET /pulls/\d+/comments", listing(self.line_comments)),
            (r"GET /issues/\d+/comments", listing(self.comments)),
            (
                r"POST /issues/\d+/comments",
                lambda body, **_: (201, self.comment("bot", body["body"])),
            ),
            (r"GET /commits/(\w+)/statuses", lambda sha, **_: (200, self.statuses.get(sha, []))),
            (r"GET /commits/(\w+)/check-runs", self._check_runs),
            (r"GET /check-runs/\d+/annotations", listing([_ANNOTATION])),
            (r"GET /actions/jobs/\d+/logs", listing(_LOG)),
            ("GET /collaborators/(.+)/permission", self._permission),
        ]

    def pull(self, number):
        pull = self.pulls[int(number) - 1]
        if pull["state"] == "open":
            pull["head"]["sha"] = head = self.git(f"rev-parse {pull['head']['ref']}")
            self.git(f"update-ref refs/pull/{number}/head {head}")
            clean = self.git(f"merge-tree --write-tree main {head} > /dev/null; echo $?") == "0"
            pull["mergeable"] = clean
        return pull

    def _list(self, query, **_):
        branch = query.get("head", "").removeprefix("team:")
        found = [self.pull(one["number"]) for one in self.pulls if one["head"]["ref"] == branch]
        return 200, [one for one in found if query.get("state", "open") in ("all", one["state"])]

    def _open(self, body, **_):
        if self._list({"head": body["head"]})[1]:
            errors = [{"message": "A pull request already exists"}]
            return 422, {"message": "Validation Failed", "errors": errors}
        number = len(self.pulls) + 1
        url = f"https://{HOST}/team/shop/pull/{number}"
        facts = {"number": number, "id": next(self.ids), "state": "open", "html_url": url}
        self.pulls.append(
            body | facts | {"head": {"ref": body["head"]}, "base": {"ref": body["base"]}}
        )
        return 201, self.pull(number)

    def edit(self, number, body, **_):
        self.pull(number).update(body)
        return 200, self.pull(number)

    def _merge(self, number, body, **_):
        pull = self.pull(number)
        if self.refusal or pull["state"] != "open" or not pull["mergeable"]:
            return 405, {"message": self.refusal or "Pull Request is not mergeable"}
        if body.get("sha", pull["head"]["sha"]) != pull["head"]["sha"]:
            return 409, {"message": "Head branch was modified. Review and try the merge again."}
        head, message = pull["head"]["sha"], self.origin / "message"
        message.write_text(
            f"{body.get('commit_title', 'Merged')}\n\n{body.get('commit_message', '')}"
        )
        base = pull["base"]["ref"]
        tree = self.git(f"merge-tree --write-tree {base} {head}")
        second = f"-p {head}" if body["merge_method"] == "merge" else ""
        commit = self.git(f"commit-tree -p {base} {second} -F message {tree}")
        self.git(f"update-ref refs/heads/{base} {commit}")
        pull.update(state="closed", merged_at="2027-01-01T00:00:00Z", merge_commit_sha=commit)
        return 200, {"sha": commit, "merged": True}

    def _check_runs(self, sha, **_):
        runs = self.check_runs.get(sha, [])
        return 200, {"total_count": len(runs), "check_runs": runs}

    def _permission(self, name, **_):
        if name not in _PERMISSIONS:
            return 404, {"message": f"{name} is not a user"}
        return 200, {"permission": _PERMISSIONS[name]}

    # What people do on it

    def all_pulls(self):
        with self._lock:
            return [self.pull(one["number"]) for one in self.pulls]

    def comment(self, by, text):
        self.comments.append({"id": next(self.ids), "user": {"login": by}, "body": text})

    def review(self, by, verdict, text, lines=()):
        states = {"approve": "APPROVED", "changes": "CHANGES_REQUESTED", "draft": "PENDING"}
        signed = {"user": {"login": by}}
        review = {"id": next(self.ids), "state": states.get(verdict, "COMMENTED"), "body": text}
        with self._lock:
            for path, line, said in lines:
                patch = self.git(f"diff main...{self.pull(1)['head']['sha']} -- {path}")
                where = {"path": path, "original_line": line, "side": "RIGHT"}
                facts = {"id": next(self.ids), "pull_request_review_id": review["id"], "body": said}
                self.line_comments.append(
                    signed | where | facts | {"diff_hunk": patch[patch.index("@@") :]}
                )
            self.reviews.append(signed | review | {"commit_id": self.pull(1)["head"]["sha"]})

    def status(self, sha, name, state, said=""):
        status = {"id": next(self.ids), "context": name, "state": state, "description": said}
        self.statuses.setdefault(sha, []).insert(0, status)

    def merge(self, style, number=1):
        assert self.answer("PUT", f"/pulls/{number}/merge", {}, {"merge_method": style})[0] == 200

    def set_state(self, state):
        self.answer("PATCH", "/pulls/1", {}, {"state": state})

    def retarget(self, branch):
        self.pulls[0]["base"] = {"ref": branch}

    def said(self):
        return [one["body"] for one in self.comments]

    def require_an_approval(self):
        self.refusal = "At least 1 approving review is required by reviewers with write access."


_ANNOTATION = {"path": "app.py", "start_line": 7, "message": "Undefined name `fee`"}
_LOG = (
    f"2027-01-01T00:00:01.0Z FAILED test_fee with {TOKEN}\n"
    "2027-01-01T00:00:02.0Z ##[error]Process completed with exit code 1.\n"
    "2027-01-01T00:00:03.0Z Cleaning up orphan processes\n"
)


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def serve(self):
        mock, url = self.server.mock, urlsplit(self.path)
        path, query = url.path.removeprefix(_ROOT), dict(parse_qsl(url.query))
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers.get("Transfer-Encoding") == "chunked":
            while size := int(self.rfile.readline(), 16):
                sent += self.rfile.read(size + 2)[:-2]
        if self.headers.get("Authorization") != f"token {TOKEN}":
            reply = 401, {"message": "Bad credentials"}, {}
        elif not (reply := mock.before(self.command, path)):
            status, value = mock.answer(self.command, path, query, json.loads(sent or "{}"))
            reply = status, *_page(value, url.path, query)
            mock.after(self.command, path)
        self.reply(path, *reply)

    def reply(self, path, status, value, headers):
        is_text = isinstance(value, str)
        data = (value if is_text else json.dumps(value)).encode()
        if self.command == "GET" and status == 200:
            headers["ETag"] = f'W/"{sha256(data).hexdigest()}"'
            if self.headers.get("If-None-Match") == headers["ETag"]:
                status, data = 304, b""
        self.server.mock.requests.append((self.command, path, status))
        self.send_response(status)
        headers["Content-Type"] = "text/plain" if is_text else "application/json; charset=utf-8"
        for name, text in (headers | {"Content-Length": len(data)}).items():
            self.send_header(name, str(text))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_PUT = do_PATCH = serve


def _page(value, path, query):
    if not isinstance(value, list):
        return value, {}
    size, page = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
    link = f'<https://{HOST}{path}?{urlencode(query | {"page": page + 1})}>; rel="next"'
    return value[(page - 1) * size : page * size], {"Link": link} if value[page * size :] else {}
