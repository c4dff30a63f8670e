"""A real Gitea on loopback, which calls nobody, and what people do on it."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

from support import wait_for

PROGRAMS = Path(__file__).parents[3] / ".tools/gitea/bin"
_SETTINGS = """\
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[api]
MAX_RESPONSE_ITEMS = 20
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[picture]
DISABLE_GRAVATAR = true
[log]
LEVEL = Warn
"""
_SCOPES = {
    "owner": "all",
    "bot": "write:repository,write:issue",  # as the manual says
    "mate": "write:repository,write:issue",
    "stranger": "write:repository,write:issue",
}


class Gitea:
    def __init__(self, url, tokens):
        self.url, self.tokens, self._numbers = url, tokens, count()

    def call(self, by, method, path, body=None):
        headers = {"Authorization": f"token {self.tokens[by]}", "Content-Type": "application/json"}
        data = None if body is None else json.dumps(body).encode()
        request = Request(f"{self.url}/api/v1{path}", data, headers, method=method)
        with build_opener(ProxyHandler({})).open(request, timeout=30) as reply:
            return json.loads(reply.read() or "null")

    def new_repository(self, *, organisation=False, bot="write"):
        name, owner, path = f"shop{next(self._numbers)}", "owner", "/user/repos"
        if organisation:
            owner, path = f"{name}-team", f"/orgs/{name}-team/repos"
            self.call("owner", "POST", "/orgs", {"username": owner})
        self.call("owner", "POST", path, {"name": name, "private": True, "default_branch": "main"})
        made = Repository(self, f"{owner}/{name}")
        for user, permission in (("bot", bot), ("mate", "write"), ("stranger", "read")):
            made.call("owner", "PUT", f"/collaborators/{user}", {"permission": permission})
        return made


class Repository:
    """With the same verbs as `MockGitHub`."""

    def __init__(self, gitea, name):
        self.gitea, self.name = gitea, name
        self.url = f"{gitea.url}/{name}.git"
        self.mates_url = self.url.replace("://", f"://mate:{gitea.tokens['mate']}@")

    def call(self, by, method, path, body=None):
        return self.gitea.call(by, method, f"/repos/{self.name}{path}", body)

    def all_pulls(self):
        return self.call("mate", "GET", "/pulls?state=all&sort=oldest")

    def comment(self, by, text):
        self.call(by, "POST", "/issues/1/comments", {"body": text})

    def review(self, by, verdict, text, lines=()):
        events = {"approve": "APPROVED", "changes": "REQUEST_CHANGES", "draft": "PENDING"}
        comments = [{"path": path, "new_position": n, "body": said} for path, n, said in lines]
        review = {"event": events.get(verdict, "COMMENT"), "body": text, "comments": comments}
        head = self.call(by, "GET", "/pulls/1")["head"]["sha"]
        self.call(by, "POST", "/pulls/1/reviews", review | {"commit_id": head})

    def status(self, sha, name, state, said=""):
        status = {"context": name, "state": state, "description": said}
        self.call("mate", "POST", f"/statuses/{sha}", status)

    def merge(self, style, number=1):
        def merged():
            with suppress(HTTPError):  # until it has looked for conflicts
                fields = {"Do": style, "delete_branch_after_merge": True}
                return self.call("mate", "POST", f"/pulls/{number}/merge", fields) or True

        wait_for(merged)

    def set_state(self, state):
        self.call("mate", "PATCH", "/pulls/1", {"state": state})

    def retarget(self, branch):
        self.call("mate", "PATCH", "/pulls/1", {"base": branch})

    def said(self):
        return [one["body"] for one in self.call("mate", "GET", "/issues/1/comments")]

    def require_an_approval(self):
        rule = {"rule_name": "main", "required_approvals": 1}
        self.call("owner", "POST", "/branch_protections", rule)


@contextmanager
def running_gitea():
    assert (PROGRAMS / "gitea").exists(), "run `make e2e`"
    folder = Path(tempfile.mkdtemp(prefix="muster-gitea-"))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (folder / "app.ini").write_text(_SETTINGS.format(folder=folder, port=port))
    shutil.copy(PROGRAMS / "gitea", folder)  # the checkout may be closed to its user
    options = {"cwd": folder, "env": {"HOME": str(folder), "PATH": os.defpath}}
    if os.geteuid() == 0:  # as which it does not run
        options |= {"user": "nobody", "group": "nogroup", "extra_groups": []}
        for path in (folder, folder / "app.ini"):
            shutil.chown(path, "nobody")

    def gitea(*words):
        command = [folder / "gitea", "-c", folder / "app.ini", *words]
        done = subprocess.run(command, capture_output=True, text=True, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.split()[-1] if done.stdout else ""

    gitea("migrate")
    tokens = {}
    for name, scopes in _SCOPES.items():
        facts = ("--username", name, "--email", f"{name}@example.invalid", "--random-password")
        gitea("admin", "user", "create", *facts, "--must-change-password=false")
        tokens[name] = gitea(
            "admin", "user", "generate-access-token", "-u", name, "--scopes", scopes, "--raw"
        )
    with open(folder / "log", "wb") as log:
        command = [folder / "gitea", "-c", folder / "app.ini", "web"]
        server = subprocess.Popen(command, stdout=log, stderr=log, **options)
    try:
        made = Gitea(f"http://127.0.0.1:{port}", tokens)

        def is_up():
            assert server.poll() is None, (folder / "log").read_text()
            with suppress(OSError):
                return made.call("owner", "GET", "/version")

        wait_for(is_up)
        yield made
    finally:
        server.terminate()
        server.wait()
        shutil.rmtree(folder, ignore_errors=True)
