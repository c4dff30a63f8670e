"""GitHub, through `gh api` and so with the user's own login."""

import os
import re
import subprocess
from contextlib import suppress
from tempfile import TemporaryFile

from msgspec import Struct

from muster.forges.api import PATIENCE, REPLY_LIMIT, Reply, Transport
from muster.forges.forge import CheckRun, Forge, Lines, Pull, Remark, Signed, Stance, preferred
from muster.git.messages import Summary
from muster.git.unfit import Refused
from muster.model.pull import CheckState
from muster.model.secrets import redact, without_tokens
from muster.model.settings import MergeMethod
from muster.model.text import one_line

_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
_QUIET = {"GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1", "GH_TELEMETRY": "0"}
_NOISY = ("GH_DEBUG", "DEBUG", "GH_FORCE_TTY", "CLICOLOR_FORCE")
_STANCES = {
    "APPROVED": Stance.APPROVES,
    "CHANGES_REQUESTED": Stance.ASKS_FOR_CHANGES,
    "DISMISSED": Stance.WITHDRAWN,
    "COMMENTED": Stance.NONE,
}
_CONCLUSIONS: dict[str | None, CheckState] = {
    **dict.fromkeys(("success", "neutral", "skipped"), CheckState.PASSED),
    **dict.fromkeys(("failure", "timed_out"), CheckState.FAILED),
    None: CheckState.PENDING,
}
_LOG_LINES, _ANNOTATIONS = 60, 20


class _Review(Signed):
    state: str = ""
    commit_id: str | None = None


class _LineComment(Signed):
    path: str = ""
    diff_hunk: str = ""
    pull_request_review_id: int | None = None
    original_line: int | None = None  # as it was written, which is what the hunk has
    original_start_line: int | None = None
    side: str | None = None
    subject_type: str | None = None


class _Output(Struct):
    title: str | None = None
    summary: str | None = None
    text: str | None = None


class _CheckRun(Struct):
    id: int
    name: str
    output: _Output
    conclusion: str | None = None
    html_url: str | None = None


class _Annotation(Struct):
    path: str
    start_line: int
    message: str | None = None


class _Repository(Struct):
    permissions: dict[str, bool] = {}
    allow_squash_merge: bool = True
    allow_merge_commit: bool = True


class GitHub(Forge):
    PAGE = ("per_page", 100)

    def can_push(self) -> bool:
        return self.api.get("", _Repository).permissions.get("push", True)  # an app is not told

    def find(self, branch: str, target: str) -> Pull | None:
        return preferred(self.all("/pulls", Pull, state="all", head=f"{self.owner}:{branch}"))

    def reviews(self, number: int) -> list[Remark]:
        reviews = self.all(f"/pulls/{number}/reviews", _Review)
        stances = {one.id: _STANCES[one.state] for one in reviews if one.state in _STANCES}
        found = [
            Remark(f"review:{one.id}", one.by, one.body or "", stances[one.id], None, one.commit_id)
            for one in reviews
            if one.id in stances
        ]
        for one in self.all(f"/pulls/{number}/comments", _LineComment):
            review = one.pull_request_review_id
            if stance := Stance.NONE if review is None else stances.get(review):
                last = 0 if one.subject_type == "file" else one.original_line or 0
                first = min(one.original_start_line or last, last)
                lines = Lines(one.path, first, last, one.side == "LEFT", one.diff_hunk)
                found.append(Remark(f"line:{one.id}", one.by, one.body or "", stance, lines))
        return found

    def checks(self, commit: str) -> list[CheckRun]:
        runs = self.all(f"/commits/{commit}/check-runs", _CheckRun, "check_runs")
        return super().checks(commit) + [
            CheckRun(
                f"run:{one.id}",
                one.name,
                _CONCLUSIONS.get(one.conclusion, CheckState.CANCELLED),
                "\n".join(filter(None, [one.output.title, one.output.summary, one.output.text])),
                one.html_url or "",
            )
            for one in runs
        ]

    def explain(self, check: CheckRun) -> str:
        kind, _, number = check.key.partition(":")
        said = [check.said]
        if kind == "run":
            with suppress(Refused):
                notes = self.api.get(f"/check-runs/{number}/annotations", list[_Annotation])
                said += (f"{n.path}:{n.start_line}: {n.message}" for n in notes[:_ANNOTATIONS])
            with suppress(Refused):  # only a job of Actions has one, under the same id
                said.append(_end_of_log(self.api.call("GET", f"/actions/jobs/{number}/logs")))
        return "\n".join(filter(None, said))

    def merge(self, number: int, commit: str, method: MergeMethod | None, told: Summary) -> None:
        if method is None:
            own = self.api.get("", _Repository)
            method = "squash" if own.allow_squash_merge else None
            method = method or ("merge" if own.allow_merge_commit else "rebase")
        words = {"commit_title": f"{told.subject} (#{number})", "commit_message": told.body}
        fields = {"sha": commit, "merge_method": method} | ({} if method == "rebase" else words)
        self.api.call("PUT", f"/pulls/{number}/merge", fields)


def _end_of_log(log: bytes) -> str:
    """Up to the last error, as the job's tidying up follows that."""
    text = log.decode(errors="replace")
    if (error := text.rfind("##[error]")) >= 0:
        text = text[:error] + text[error:].partition("\n")[0]
    lines = text.rsplit("\n", _LOG_LINES)[-_LOG_LINES:]
    return "\n".join(re.sub(r"^\S+Z ", "", line.rstrip()) for line in lines)


def through_gh(host: str, repository: str) -> Transport:
    def send(method: str, path: str, headers: dict[str, str], body: bytes | None) -> Reply:
        argv = ["gh", "api", "--include", "--hostname", host, "--method", method]
        argv += [f"--header={name}: {value}" for name, value in (_HEADERS | headers).items()]
        argv += [*(["--input", "-"] if body else []), f"repos/{repository}{path}"]
        env = {name: value for name, value in os.environ.items() if name not in _NOISY} | _QUIET
        with TemporaryFile() as out:
            try:
                done = subprocess.run(
                    argv,
                    input=body or b"",
                    stdout=out,
                    stderr=subprocess.PIPE,
                    env=env,
                    cwd="/",
                    timeout=PATIENCE,
                )
            except FileNotFoundError:
                raise Refused("GitHub needs `gh`, which is not on the worker's PATH") from None
            except subprocess.TimeoutExpired:
                raise Refused(f"no answer from {host} in {PATIENCE} s") from None
            size = out.tell()
            out.seek(0)
            # Its exit status is 1 for a 304 as for a 404, so the status line decides.
            if not (status := re.match(rb"HTTP/\S+ (\d{3})", out.readline(200))):
                said = redact(without_tokens(done.stderr.decode(errors="replace")))
                raise Refused(f"gh: {one_line(said, 300).removeprefix('gh: ')}")
            lines = iter(lambda: out.readline(2**16).decode(errors="replace").strip(), "")
            got = {name.lower(): v.strip() for name, _, v in (one.partition(":") for one in lines)}
            out.seek(max(out.tell(), size - REPLY_LIMIT))  # of a long log, the end
            return Reply(int(status[1]), got, out.read())

    return send
