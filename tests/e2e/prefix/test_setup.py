"""A node's clone is new for each run, so `setup` meets work that it never would at home."""

import pytest
import yaml

from cockpit.terminals import Terminal
from nodes import await_output, on_node, output
from repositories import WRITE, landed, sh, why, worktrees
from support import MUSTER
from talker import outcomes

pytestmark = pytest.mark.e2e
FAR = "".join(f"{n}\n" for n in range(20))  # an edit at each end does not conflict
PORT = "sed -i 's/^0$/port/' far.txt"


def move_to(project, machine):
    """The task's next run is there."""
    file = project.board / "muster.yml"
    settings = yaml.safe_load(file.read_text())
    settings["agents"]["eng"]["machine"] = machine
    project.settings(**settings)
    project.git("commit", "-qam", "Moved", "--allow-empty")
    sh(project.root, "git config user.name Test; git config user.email test@example.com")


def rework(project, machine):
    project.work()
    project.ok("reject", 1, "Again")
    move_to(project, machine)
    project.work()
    assert (why(project), project.task(1)["attempts"]) == ("needs_review", 0)
    return [one["path"] for one in project.json("diff", 1)["files"]]


@pytest.mark.parametrize("gate_machine", ["home", "box"])
def test_what_setup_made_stays_out_though_the_agent_commits_it(project, node, gate_machine):
    """The next `setup`, here or there, then finds those files among the uncommitted ones."""
    script = "[ -e work ] || { touch work; git add -A; git commit -qm All; exit 1; }"
    setup = "echo $$ > shared.txt; echo $$ > made"
    on_node(project, node, script, setup=setup, gate="test -e made", gate_machine=gate_machine)
    project.work()
    assert landed(project) == ["shared.txt", "work"]
    assert (project.root / "shared.txt").read_text() == "start\n"


@pytest.mark.parametrize("gate_machine", ["home", "box"])
def test_a_later_setup_does_not_write_over_the_work(project, node, gate_machine):
    """Neither for the gate nor for the next run. An edit that leaves the work there stays."""
    (project.root / "far.txt").write_text(FAR)
    setup = f"echo start > shared.txt; echo made > made; {PORT}"
    script = "echo run >> shared.txt; echo run >> made; echo run >> far.txt"
    gate = "grep run shared.txt && grep run made && grep run far.txt && grep port far.txt"
    on_node(
        project, node, script, setup=setup, gate=gate, gate_machine=gate_machine, review="human"
    )
    project.work()
    project.ok("reject", 1, "Again")
    project.work()
    assert (why(project), project.task(1)["attempts"]) == ("needs_review", 0)
    added = [line for line in project.ok("diff", 1).splitlines() if line[:1] in "+-"]
    assert added.count("+run") == 6 and "+port" not in added


@pytest.mark.parametrize(
    ("machine", "then", "handed_in"),
    [
        ("box", "git add -A; git commit -qm Lock", ["deps", "lock"]),
        ("home", "git add -A", ["deps", "lock"]),
        ("box", "cp deps lock", ["deps", "lock"]),
        ("box", "true", ["deps"]),
    ],
)
def test_what_setup_derives_from_the_work_is_the_authors_to_claim(
    project, node, machine, then, handed_in
):
    sh(project.root, "echo a | tee deps > lock")
    setup = "cp deps lock; echo $$ > shared.txt; echo $$ > made"
    script = f"if grep -q b deps; then {then}; else echo b >> deps; fi"
    on_node(project, node, script, setup=setup, review="human")
    assert rework(project, machine) == handed_in


@pytest.mark.parametrize("machine", ["box", "home"])
@pytest.mark.parametrize("then", ["true", "git add -A; git commit -qm All"])
def test_the_review_names_what_setup_did(project, node, machine, then):
    (project.root / "far.txt").write_text(FAR)
    script = f"echo run >> far.txt; {then}"
    on_node(project, node, script, setup=f"touch made; {PORT}", review="human")
    move_to(project, machine)
    project.work()
    said = [line for line in project.ok("diff", 1).splitlines() if line.startswith("Left ")]
    assert said == [f"Left out: what setup did to {name}" for name in ("far.txt", "made")]


@pytest.mark.parametrize("made_at_home", ["true", "echo KEY=setup > .env"])
def test_a_committed_file_of_setups_does_not_bring_in_homes_own(project, node, made_at_home):
    script = "echo run >> work; [ $(wc -l < work) = 1 ] || { git add -A; git commit -qm All; }"
    setup = f'if [ "$HOME" = {node.folder} ]; then echo KEY=node > .env; else {made_at_home}; fi'
    on_node(project, node, script, setup=setup, review="human", gate="true", gate_machine="home")
    project.work()
    worktree = worktrees(project)[0].split()[0]
    sh(worktree, "echo KEY=mine > .env")
    assert rework(project, "box") == ["work"]
    assert sh(worktree, f"cat {worktree}.kept/.env.*") == "KEY=mine"


@pytest.mark.parametrize("machine", ["box", "home"])
@pytest.mark.parametrize("setup", ["git reset -q --hard", "git checkout -q -- ."])
def test_a_setup_that_resets_undoes_no_uncommitted_change(project, node, machine, setup):
    """Not one that goes back to how the task began either, nor one of a mode alone."""
    script = """
        [ -e first ] || { touch first gone; echo run >> shared.txt; exit; }
        [ -e second ] || { touch second; rm gone; echo start > shared.txt; chmod +x first; exit 1; }
    """
    on_node(project, node, script, setup=setup, review="human", limits={"attempts": 1})
    project.work()
    project.ok("reject", 1, "Again")
    project.work()
    move_to(project, machine)
    project.ok("retry", 1)
    project.work()
    project.ok("approve", 1)
    project.work()
    assert landed(project) == ["first", "second", "shared.txt"]
    assert sh(project.root, "test -x first && cat shared.txt") == "start"


def test_a_setup_that_stashes_fails_no_run(project, node):
    script = "echo run >> shared.txt; [ -e first ] || { touch first; exit 1; }"
    on_node(project, node, script, setup="git stash -q", retry_delay=0)
    project.work()
    assert [outcome for kind, outcome in outcomes(project) if kind == "work"].count("failed") == 1
    assert (project.root / "shared.txt").read_text() == "start\nrun\nrun\n"


@pytest.mark.parametrize("machine", ["box", "home"])
@pytest.mark.parametrize("setup", ["git reset -q --hard main", "git commit -qam x --allow-empty"])
def test_a_setup_that_moves_the_branch_drops_no_work(project, node, machine, setup):
    script = "[ -e first ] && touch second || { touch first; echo run >> shared.txt; }"
    setup = f"[ ! -e first ] || {{ echo setup > shared.txt; {setup}; }}"
    on_node(project, node, script, setup=setup, review="human")
    assert rework(project, machine) == ["first", "second", "shared.txt"]
    assert "+run" in (diff := project.ok("diff", 1)) and "+setup" not in diff


@pytest.mark.parametrize("gate_machine", ["box", "home"])
def test_work_that_breaks_setup_goes_back_to_an_author_who_is_told(project, node, gate_machine):
    setup = "if [ -e typo ]; then echo Trailing comma; exit 1; fi"
    script = f"""
        if grep -A9 '^## Setup failed' | grep comma; then rm typo; else touch typo; fi
        {WRITE}
    """
    settings = {"gate": "true", "gate_machine": gate_machine, "retry_delay": 0}
    on_node(project, node, script, setup=setup, **settings)
    project.work()
    assert [kind for kind, outcome in outcomes(project) if outcome == "failed"] == ["gate", "gate"]
    assert landed(project) == ["file-1", "shared.txt"]


@pytest.mark.parametrize("machine", ["box", "home"])
def test_a_conflict_that_breaks_setup_still_reaches_its_author(project, node, machine):
    script = "grep -q '<<<' shared.txt && echo both > shared.txt || echo ours > shared.txt"
    on_node(project, node, script, setup="! grep '<<<' shared.txt", review="human")
    project.work()
    sh(project.root, "echo theirs > shared.txt; git commit -qm Theirs shared.txt")
    move_to(project, machine)
    for _ in range(2):
        project.ok("approve", 1)
        project.work()
    assert (project.root / "shared.txt").read_text() == "both\n"


@pytest.mark.parametrize("machine", ["box", "home"])
@pytest.mark.parametrize("setup", ["git reset -q --hard", PORT])
@pytest.mark.parametrize("then", ["true", "git add -A; git commit -qm Resolved"])
def test_setup_in_a_conflict_changes_nothing_that_lands(project, node, machine, setup, then):
    (project.root / "far.txt").write_text(FAR)
    resolve = "sed -i -e '/^[<=>]/d' -e '/theirs/d' far.txt"
    script = f"if grep -q '<<<' far.txt; then {resolve}; else echo ours >> far.txt; fi; {then}"
    on_node(project, node, script, setup=setup, review="human")
    project.work()
    sh(project.root, "echo theirs | tee -a far.txt new.txt > shared.txt; git add *.txt")
    project.git("commit", "-qm", "Theirs")
    move_to(project, machine)
    for _ in range(2):
        project.ok("approve", 1)
        project.work()
    assert project.status(1) == "done"
    assert sh(project.root, "cat far.txt new.txt shared.txt") == f"{FAR}ours\ntheirs\ntheirs"


def test_no_agent_starts_while_setup_has_never_passed(project, node):
    on_node(project, node, "echo started", setup="exit 1", retry_delay=0)
    project.work()
    assert "setup failed" in project.task(1)["blocked"] and "started" not in output(project)


@pytest.mark.parametrize("fails_once", [False, True])
def test_setup_at_home_deletes_none_of_the_authors_files(project, node, tmp_path, fails_once):
    (project.root / ".gitignore").write_text("dist/\n*.log\n")
    script = "mkdir dist; echo Report > dist/report; touch a.log; echo KEY=1 > .env"
    fails = f"[ ! -e dist ] || ! mkdir {tmp_path}/once" if fails_once else "true"
    on_node(
        project,
        node,
        f"{script}; muster submit 1 --artifact dist/report",
        setup=f"{fails}; status=$?; git clean -qfdx; exit $status",
        gate="test -s dist/report -a -e a.log -a -s .env",
        gate_machine="home",
        review="human",
        retry_delay=0,
    )
    project.work()
    assert (why(project), project.task(1)["attempts"]) == ("needs_review", fails_once)
    assert "Artifact dist/report" in project.ok("diff", 1)
    secret = sh(project.root, "echo KEY=1 | git hash-object --stdin")
    assert secret not in project.git("cat-file", "--batch-all-objects", "--batch-check")


def test_with_no_gate_setup_does_not_run_at_home(project, node):
    on_node(project, node, WRITE, setup=f'test "$HOME" = {node.folder}')
    project.work()
    assert (project.status(1), project.task(1)["attempts"]) == ("done", 0)


def test_take_runs_setup_whose_files_stay_out(project, node):
    on_node(project, node, "touch half; echo begun; sleep 600", setup="touch made", review="human")
    project.start_worker()
    await_output(project, "begun")
    terminal = Terminal([*MUSTER, "--board", str(project.board), "take", "1"], SHELL="/bin/sh")
    try:
        terminal.sees("this is your shell")
        terminal.send("test -e made && touch mine; exit\n")
        terminal.sees("[h]and it in")
        terminal.send("h\n\n")
        assert terminal.exit_status() == 0
    finally:
        terminal.close()
    assert [one["path"] for one in project.json("diff", 1)["files"]] == ["half", "mine"]
