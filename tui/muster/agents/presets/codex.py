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
_ASKING = "default_mode_request_user_input"  # without it, only Plan mode may ask a question


def command(call: Call) -> Launch:
    given = Arguments(call)
    relay = None if given.unsandboxed else os.path.join(call.run_dir, layout.RELAY)
    flags = _flags(call, given, relay)
    talk: Conversation
    if call.two_way and not given.others:
        if _ASKING not in table(own_settings(call, given), "features"):
            asking = {f"features.{_ASKING}": True, "suppress_unstable_features_warning": True}
            flags = [*as_flags(asking), *flags]
        argv, talk = ["codex", "app-server", *flags], CodexServer(call, given.model)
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
    flags = [*_flags(call, given, None), *given.model_flag, *given.interactive]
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


def _flags(call: Call, given: Arguments, relay: str | None) -> list[str]:
    """The last setting counts. The sandbox's have already taken in the operator's."""
    sandbox = sandbox_settings(call, given, own_settings(call, given), relay)
    return [*as_flags(_DEFAULTS), *given.shared, *as_flags(sandbox)]
