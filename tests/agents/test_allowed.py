import subprocess

import pytest

from muster.agents.allowed import LOOKING, covers, is_misquoted_verb, prefixes, simple_commands

ALLOW = ["make test", "cd web && npm run 'lint all'", "pytest $FLAGS > out", "git commit"]
TEXT = "It's #1: $HOME `date` $(date)\n# no comment; rm x"


@pytest.mark.parametrize(
    "command",
    [
        "make test",
        "make test -k 'a b' 2>&1 | tail -n 20",
        "make \\\n  test >/dev/null || true",
        'npm run "lint all"',
        " pytest $FLAGS > out\n",
        "cd /work && git status --short; git diff main..HEAD --stat\nls -l *.py",
        "git diff main HEAD -- a.py",
        "git log --grep='fix$' --oneline",
        "muster note 1 'a\n# b $(date)'",
        'muster note "$MUSTER_TASK" "in ${HOME} for 5$"',
        f"muster note 1 - <<'EOF'\n{TEXT}\nEOF",
        f"cat <<'EOF' | muster note 1 -\n{TEXT}\nEOF\nls",
        "muster note 1 - <<-END\n\tin $HOME\n\tEND\n",
        f"muster note 1 \"$(cat <<'EOF'\n{TEXT}\nEOF\n)\"",
        "git commit -m \"$(cat <<'EOF'\nFix it\nEOF\n)\"",
    ],
)
def test_covered(command):
    assert covers(command, ALLOW)


@pytest.mark.parametrize(
    "command",
    [
        *("", ";", "make", "make tests", "make deploy", "pytest", "musterx", "muster$X", "ls \0"),
        *("make test; rm x", "make test && rm x", "make test | sh", "make test\nrm x", "ls & rm x"),
        *("ls > x", "ls >/dev/null.x", "ls <(rm x)", "ls $(rm x)", "ls `rm x`", "(ls)", "X=1 ls"),
        *("ls # '\nrm x\n# '", "ls 'open", "make test $MORE", "l\\\ns", "echo $KEY"),
        *('muster note 1 "$(rm x)"', 'muster note 1 "`rm x`"', 'muster note 1 "${a:=$(rm x)}"'),
        *("cat .env", "ls | tail .env", "git push", "git -c core.pager=sh log", "git branch -D x"),
        *(
            "git diff --output=x",
            "git log --outp x",
            "git diff --no-index a b",
            "git diff /etc/a b",
        ),
        *(
            "git diff ../a b",
            "git diff ./../a b",
            "cd /etc && git diff a b",
            "git diff '--out'put=x",
        ),
        'git diff "--out\\\nput=x"',
        "git diff \"$(cat <<'EOF'\n--output=x\nEOF\n)\"",
        "muster note 1 - <<EOF\n$(rm x)\nEOF",
        "muster note 1 - <<'EOF'\nnever closed",
        "muster note 1 - <<'EOF'\nEOF\nrm x\nEOF",
        "muster note 1 - <<'EOF' && rm x\ntext\nEOF",
        "muster note 1 - <<EOF-x\nEOF-x\nrm x\nEOF",
        "muster note 1 - <<'EOF'x\nEOFx\nrm x\nEOF",
        "muster note 1 \"$(cat <<'EOF'\nEOF)$(rm x)\nEOF\n)\"",
        "muster note 1 \"$(cat <<'EOF'\ntext\nEOF\nrm x)\"",
        pytest.param("ls " * 100_000, id="too long"),
    ],
)
def test_left_to_a_person(command):
    assert not covers(command, ALLOW)


def test_words_are_those_that_the_shell_makes():
    words = r"""a\ b 'c\d'"e" '' "\$f \" \\ \g \`" h#i \' """ + '"j\\\nk" "l\\\\\nm"'
    printed = subprocess.check_output(["sh", "-c", f"printf '%s\\0' {words}"], text=True)
    assert simple_commands(f"ls {words}") == [["ls", *printed.split("\0")[:-1]]]


def test_prefixes_have_each_simple_command_once_and_any_other_entry_whole():
    own = ["make test", "cd web", "npm run 'lint all'", ALLOW[2], "git commit", "ls *.py"]
    assert prefixes([*ALLOW, "make test; ls", "ls *.py"]) == ["muster", *LOOKING, *own]


def test_only_a_verb_that_the_shell_would_act_on_is_misquoted():
    assert is_misquoted_verb('muster note 1 "see `make`"')
    assert not is_misquoted_verb("muster note 1 'see `make`'")
    assert not is_misquoted_verb("muster show 1 | sh")
    assert not is_misquoted_verb('echo "see `make`"')
