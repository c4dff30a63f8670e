"""Which program a command needs, as far as that can be told without running it."""

import re
import shlex

from muster.model.settings import Command

_SHELL_WORDS = ". case cd command eval exec exit export for if read set source trap until while"


def program_of(command: Command | None) -> str | None:
    """The one that must be installed for it."""
    program = _first_program(command) if isinstance(command, str) else command and command[0]
    return program if program and program != "muster" else None


def _first_program(script: str) -> str | None:
    """None where only running the shell would tell."""
    try:
        words = [word for word in shlex.split(script) if not re.match(r"\w+=", word)]
    except ValueError:
        return None
    plain = words and re.fullmatch(r"[\w./+-]+", words[0]) and "PATH=" not in script
    return words[0] if plain and words[0] not in _SHELL_WORDS.split() else None


def program_on_a_node(command: Command | None, path: str | None) -> tuple[str, str | None] | None:
    """With the PATH to look on. One that lies in the repository is there only with a clone."""
    program = program_of(command)
    folders = [program] if program and "/" in program else (path or "/").split(":")
    return (program, path) if program and all(one.startswith("/") for one in folders) else None
