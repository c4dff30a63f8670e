"""Claude Code's command line: `claude -p`, with its own stream both ways where that can be."""

from __future__ import annotations

import os
import re

from muster.agents import allowed
from muster.agents.conversation import Conversation
from muster.agents.presets import Call, Launch
from muster.agents.presets.claude_output import ClaudeOutput
from muster.agents.presets.claude_stream import FLAGS, ClaudeStream

PROGRAM = "claude"
MEMORY = 200
REPORTS_COST = True
PRINTS_AS_IT_WORKS = True

# With this variable inherited, Claude Code takes itself for a nested session.
_UNSET = ("CLAUDECODE",)
_OWN_INPUT = ("--input-format", "--permission-prompt-tool")
_OWN_CONVERSATION = (
    *("--continue", "-c", "--resume", "-r", "--session-id", "--from-pr"),
    "--no-session-persistence",
)
# Those that need `-p`, and how many values each takes.
_PRINT_ONLY = {
    **dict.fromkeys((*_OWN_INPUT, "--output-format", "--permission-prompts", "--json-schema"), 1),
    **dict.fromkeys(("--max-budget-usd", "--max-turns"), 1),
    **dict.fromkeys(("-p", "--print", "--no-session-persistence", "--allow-account-switch"), 0),
    **dict.fromkeys(("--include-partial-messages", "--include-hook-events"), 0),
    **dict.fromkeys(("--replay-user-messages", "--forward-subagent-text"), 0),
}


def command(call: Call) -> Launch:
    two_way = call.two_way and not _one_way_argument(call)
    resume = _resume(call)
    argv = [PROGRAM, "-p", *_permissions(call, asks=two_way), *resume]
    argv += ["--output-format", "stream-json", "--verbose"]
    argv += [word for flag in FLAGS for word in flag] if two_way else []
    return Launch(
        [*argv, *call.options(), *(_budget_left(call) if resume else [])],
        env={"CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS": "1"} if two_way else {},
        unset=_UNSET,
        resumes=bool(resume),
        conversation=(ClaudeStream if two_way else ClaudeOutput)(call.used if resume else None),
    )


def reader(run_dir: str) -> Conversation:
    return ClaudeOutput()


def interactive(call: Call) -> Launch:
    resume = _resume(call)
    argv = [PROGRAM, *_permissions(call, asks=True), *resume]
    options = iter(call.options())
    for option in options:
        flag, joined, _ = option.partition("=")
        if flag not in _PRINT_ONLY:
            argv.append(option)
        elif _PRINT_ONLY[flag] and not joined:
            next(options, None)
    return Launch(argv, unset=_UNSET, resumes=bool(resume))


def why_one_way(call: Call) -> str | None:
    import subprocess

    if argument := _one_way_argument(call):
        return f"its args have {argument}"
    try:
        shown = subprocess.run(
            [PROGRAM, "--help"],
            env=call.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=30,
            check=True,
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return None  # it will not run at all
    listed = (flag for flag, *_ in FLAGS if flag != "--permission-prompt-tool")
    missing = next((flag for flag in listed if flag.encode() not in shown), None)
    return missing and f"this version of Claude Code has no {missing}; update it"


def _one_way_argument(call: Call) -> str | None:
    # The stream would pass over a prompt on the command line.
    for before, arg in zip(("--", *call.args), call.args, strict=False):
        if before in ("--", "-p", "--print") and not arg.startswith("-"):
            return "a prompt"
    return next((flag for flag in _OWN_INPUT if call.sets(flag)), None)


def _resume(call: Call) -> list[str]:
    return ["--resume", call.resume] if call.resume and not call.sets(*_OWN_CONVERSATION) else []


def _budget_left(call: Call) -> list[str]:
    """Claude Code counts one process, so each attempt would spend it again. The last flag wins."""
    caps = re.findall(r"(?:^|\0)--max-budget-usd[=\0](\d*\.?\d+)(?=\0|$)", "\0".join(call.args))
    if not (caps and call.used.cost):
        return []
    return [f"--max-budget-usd={max(float(caps[-1]) - call.used.cost, 1e-6):.6f}"]  # it refuses 0


def _permissions(call: Call, *, asks: bool) -> list[str]:
    """These add to the user's rules, of which those that deny or ask come first."""
    # Claude Code knows the commands that only look, and which of their options would write.
    starts = dict.fromkeys([*allowed.prefixes(call.allow), *map(str.strip, call.allow)])
    allow = [f"{_literal(one, '*')} *" for one in starts if one not in allowed.LOOKING]
    # A rule for Edit holds for every tool that writes, and for the shell's file commands.
    paths = (re.sub("[()]", "?", _literal(path, "[]*?")) for path in call.protected)
    deny = [*(f"Edit(/{path})" for path in paths), *_shell_rules(_removals(call))]
    mode = "acceptEdits"
    if call.reviewer:
        deny += ["Edit", "Write", "NotebookEdit"]
        mode = "default" if asks else "dontAsk"
    return [
        *(f"--allowedTools={rule}" for rule in _shell_rules(allow)),
        *(f"--disallowedTools={rule}" for rule in deny),
        *("--add-dir", call.board),
        # Last, a flag that takes one value: the others would take the operator's first argument.
        *("--permission-mode", mode),
    ]


def _removals(call: Call) -> list[str]:
    """`acceptEdits` lets `rm` take a folder whatever is in it, so name those around the board."""
    names, folder = [call.board], call.board
    while folder.startswith(os.path.join(call.workdir, "")) and folder != call.workdir:
        inside = os.path.relpath(folder, call.workdir)
        names += [folder, inside, f"./{inside}"]
        folder = os.path.dirname(folder)
    ends = ("", "/", " *", "/ *")
    return [f"rm * {_literal(name, '*')}{end}" for name in dict.fromkeys(names) for end in ends]


def _shell_rules(patterns: list[str]) -> list[str]:
    """A bracket would end a rule early, even an escaped one. Such a command is asked about."""
    return [f"Bash({pattern})" for pattern in patterns if not re.search("[()]", pattern)]


def _literal(text: str, special: str) -> str:
    return re.sub(rf"[\\{re.escape(special)}]", r"\\\g<0>", text)
