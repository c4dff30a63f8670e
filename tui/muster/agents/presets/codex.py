"""Codex: `codex app-server`, or one-way, `codex exec --json`."""

from __future__ import annotations

import os

from muster.agents.conversation import Conversation
from muster.agents.presets import Call, Launch
from muster.agents.presets.codex_exec import CodexExec
from muster.agents.presets.codex_sandbox import sandbox_settings
from muster.agents.presets.codex_server import CodexServer
from muster.agents.presets.codex_settings import Arguments, as_flags, own_settings, table
from muster.store import run_layout as layout

PROGRAM = "codex"
MEMORY = 200
REPORTS_COST = False  # tokens only
PRINTS_AS_IT_WORKS = True

# A login shell can reset PATH (Debian's does), and `muster` would not be found.
_DEFAULTS = {"allow_login_shell": False}
_APPROVALS = ("approval_policy", "approvals_reviewer")
_ASKING = "default_mode_request_user_input"  # without it, only Plan mode may ask a question


def command(call: Call) -> Launch:
    given = Arguments(call)
    own = own_settings(call, given)
    relay = None if given.unsandboxed else os.path.join(call.run_dir, layout.RELAY)
    sandbox = sandbox_settings(call, given, own, relay)
    flags = _flags(given, sandbox)
    talk: Conversation
    if call.two_way and not given.others:
        if _ASKING not in table(own, "features"):
            asking = {f"features.{_ASKING}": True, "suppress_unstable_features_warning": True}
            flags = [*as_flags(asking), *flags]
        rules = sandbox | {key: own[key] for key in _APPROVALS if key in own}
        argv, talk = ["codex", "app-server", *flags], CodexServer(call, given.model, rules)
    else:
        argv = ["codex", "exec", *flags, *given.model_flag, *given.others]
        argv += ["--json", "--skip-git-repo-check"]
        argv += ["resume", "--", call.resume, "-"] if call.resume else ["--", "-"]
        talk = CodexExec(call.used if call.resume else None)
    return Launch(argv, relayed=bool(relay), resumes=bool(call.resume), conversation=talk)


def reader(run_dir: str) -> Conversation:
    return CodexExec()


def interactive(call: Call) -> Launch:
    """A background server would stay the thread's one writer after the person has left."""
    given = Arguments(call)
    sandbox = sandbox_settings(call, given, own_settings(call, given), None)
    flags = [*_flags(given, sandbox), *given.model_flag, *given.interactive]
    flags += ["--no-daemon", "--cd", call.workdir]
    argv = ["codex", "resume", *flags, call.resume] if call.resume else ["codex", *flags]
    return Launch(argv, resumes=bool(call.resume))


def why_one_way(call: Call) -> str | None:
    import subprocess

    if others := Arguments(call).others:
        return f"`codex app-server` does not take {others[0].partition('=')[0]}, which is in `args`"
    try:
        asked = ["codex", "app-server", "--help"]
        shown = subprocess.run(asked, env=call.env, input=b"", capture_output=True, timeout=20)
    except (OSError, subprocess.TimeoutExpired):
        return None  # that is no matter of protocol
    return None if b"codex app-server" in shown.stdout else "this version has no `codex app-server`"


def _flags(given: Arguments, sandbox: dict[str, object]) -> list[str]:
    """The last setting counts. The sandbox's have already taken in the operator's."""
    return [*as_flags(_DEFAULTS), *given.shared, *as_flags(sandbox)]
