import os
import subprocess
import sys

import pytest

from muster.cli.main import SECTIONS
from support import muster, wait_for

VERBS = [verb for section in SECTIONS.values() for verb in section]
PROBE = """
import sys
from muster.cli.main import run, Session
run(sys.argv[1:], Session())
print(*sorted({name.partition('.')[0] for name in sys.modules}), file=sys.stderr)
"""


def loaded(project, *arguments):
    command = [sys.executable, "-c", PROBE, "--board", str(project.board), *arguments]
    return set(subprocess.run(command, capture_output=True, text=True).stderr.split())


@pytest.mark.parametrize("arguments", [["add", "x"], ["status"], ["worker", "run", "--until-idle"]])
def test_only_the_cockpit_loads_textual(project, arguments):
    modules = loaded(project, *arguments)
    assert "muster" in modules
    assert not modules & {"textual", "rich", "apprise", "mcp"}


@pytest.mark.parametrize(
    "arguments",
    [["list"], ["show", "1"], ["add", "x"], ["note", "1", "x"], ["next", "--as", "rex"]],
)
def test_everyday_commands_load_nothing_that_only_a_hand_in_needs(project, arguments):
    project.settings(agents={"rex": {}})
    project.write(1)
    modules = loaded(project, *arguments)
    assert "muster" in modules
    assert not modules & {"psutil", "tempfile", "shutil", "urllib"}


def test_a_warm_list_parses_no_yaml(project):
    project.settings(agents={"rex": {}})
    project.write(1)
    assert "yaml" in loaded(project, "list")
    wait_for(lambda: "yaml" not in loaded(project, "list"), timeout=20)


@pytest.mark.parametrize("verb", VERBS)
def test_help_has_examples(verb):
    shown = muster(verb, "--help").out
    assert "muster" in shown.partition("Examples:")[2]
    assert all(option in shown for option in ("--board", "--as", "--json"))


@pytest.mark.parametrize(
    ("words", "offered"),
    [("muster unb", ["unblock"]), ("muster show 1", ["12"]), ("muster move 12 re", ["review"])],
)
def test_completion_in_a_real_bash(project, words, offered):
    project.write(12)
    script = f"""eval "$(muster completion bash)"
        COMP_WORDS=({words}); COMP_CWORD={words.count(" ")}
        _muster_completion muster; echo "${{COMPREPLY[@]}}" """
    env = os.environ | {"PATH": f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"}
    done = subprocess.run(
        ["bash", "-c", script], cwd=project.root, env=env, capture_output=True, text=True
    )
    assert done.stdout.split() == offered


def test_names_are_utf8_in_any_locale(project, monkeypatch):
    command = project.script("rex", "open(os.environ['MUSTER_TASK_FILE'], 'rb').close()")
    project.settings(agents={"rex": {"command": command}}, review="none")
    project.add("Résumé")
    for name, value in {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}.items():
        monkeypatch.setenv(name, value)
    _, err = project.spawn("add", "Café 東京", "--depends-on", "1").communicate()
    assert err == ""
    project.work()
    assert (project.path(2).name, project.status(2)) == ("002-café-東京.md", "done")


@pytest.mark.parametrize("verb", ["show", "heartbeat"])
def test_a_claimants_commands_parse_no_yaml_and_start_no_git(project, verb):
    project.settings(agents={"rex": {}})
    project.write(1, body="Text")
    project.git_init()
    project.ok("next", "--as", "rex")
    wait_for(lambda: not loaded(project, verb, "1", "--as", "rex") & {"yaml", "subprocess"}, 20)
    assert "muster" in loaded(project, verb, "1", "--as", "rex")
