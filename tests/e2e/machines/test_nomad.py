"""What is particular to a fleet: placing, secrets, purging, and `doctor`."""

import json
import shutil
import subprocess

import psutil
import pytest

from nodes import await_output, kill_home, runs
from repositories import WRITE, repository, why
from support import wait_for

pytestmark = pytest.mark.e2e


def farm(home, nomad=(), agent=(), lease="6s", muster="muster", **settings):
    if not (home.root / ".git").exists():
        repository(home, "true")
    home.settings(
        agents={"eng": {"command": ["agent"], "machine": "farm", **dict(agent)}},
        machines={
            "farm": {"nomad": {"memory": "100MB", **dict(nomad)}, "lease": lease, "muster": muster}
        },
        **{"workspace": "worktree", "review": "none", "poll_every": "1s"} | settings,
    )
    home.ok("worker", "reload")


def api(fleet, path):
    return json.loads(fleet.nomad("operator", "api", "-X", "GET", f"/v1/{path}"))


def fill(fleet, node, size):
    job = """job "ballast" {
      constraint {
        attribute = "${meta.name}"
        value = "NODE"
      }
      task "t" {
        driver = "raw_exec"
        config {
          command = "/bin/sleep"
          args = ["600"]
        }
        resources { memory = 4050 }
      }
    }"""
    text = job.replace("NODE", node.name).replace("4050", size).replace("ballast", node.name)
    subprocess.run(["nomad", "job", "run", "-detach", "-"], input=text.encode(), check=True)
    wait_for(lambda: api(fleet, f"job/{node.name}/allocations"))


def test_a_run_with_no_room_says_why_and_starts_once_there_is(home, journal, fleet):
    farm(home, {"memory": "3GB"}, {"count": 3})
    home.write(2)
    home.write(3)
    home.start_worker()
    (queued,) = wait_for(lambda: [n for n in (1, 2, 3) if why(home, n) == "unplaced"])
    assert "queued in Nomad: memory exhausted on 2 nodes" in home.task(queued)["why"]
    assert "memory exhausted on 2 nodes" in home.ok("machines")
    assert home.json("status")["needs_you"] == []
    journal.signal("go")
    wait_for(lambda: len(home.json("list", "--status", "done")) == 3)
    assert home.task(queued)["attempts"] == 0 and api(fleet, "jobs") == []


def test_a_run_that_no_node_suits_can_be_stopped(home, fleet):
    farm(home, {"meta": {"role": "gpu"}})
    home.start_worker()
    wait_for(lambda: why(home) == "unplaced")
    assert "${meta.role} = gpu filtered 2 nodes" in home.task(1)["why"]
    assert "farm has no node for a run" in home.ok("status")
    assert "Nomad has no node for it" in home.run("doctor").out
    home.ok("stop", 1)
    wait_for(lambda: runs(home)[0]["outcome"] == "unstarted")
    assert api(fleet, "jobs") == []


def test_rework_prefers_its_node_but_does_not_wait_for_it(home, journal, fleet):
    """Nomad itself would choose the fuller node."""
    journal.signal("go")
    farm(home, review="human")
    home.work()
    (first,) = journal.began()
    other = next(node for node in fleet.nodes if node is not first)
    for node, size, expected in ((other, "3800", first), (first, "4050", other)):
        fill(fleet, node, size)
        home.ok("reject", 1, "Again")
        home.work()
        assert journal.began()[-1] is expected


def test_no_secret_is_in_a_job_or_on_a_command_line(home, journal, fleet):
    secret, token = "made-up-key-of-the-agent", fleet.env["NOMAD_TOKEN"]
    script = 'echo "has ${#API_KEY} [$NOMAD_TOKEN]"; exec agent'
    gate = 'test -z "$NOMAD_TOKEN"'
    farm(home, (), {"command": script, "env": {"API_KEY": secret}}, gate=gate, gate_machine="home")
    home.start_worker()
    await_output(home, f"has {len(secret)} []")
    (job,) = api(fleet, "jobs")
    seen = json.dumps(api(fleet, f"job/{job['ID']}"))
    seen += str([one.info["cmdline"] for one in psutil.process_iter(["cmdline"])])
    assert "node keep" in seen and secret not in seen and token not in seen
    journal.signal("go")
    wait_for(lambda: home.status(1) == "done")


def test_a_job_that_no_runner_could_purge_is_swept(home, journal, fleet):
    farm(home)
    worker = home.start_worker()
    await_output(home, "line 5")
    kill_home(home, worker)
    home.ok("archive", 1)
    subprocess.run(["rm", "-r", home.board / ".muster/runs"], check=True)
    assert api(fleet, "jobs")
    home.start_worker()
    wait_for(lambda: api(fleet, "jobs") == [], 60)


def test_an_authority_is_found_in_a_plain_folder(home, journal, fleet, monkeypatch, tmp_path):
    (folder := tmp_path / "authorities").mkdir()
    shutil.copy(fleet.env["NOMAD_CACERT"], folder)
    farm(home)
    for file, path in (("", str(folder)), (fleet.env["NOMAD_CACERT"], "")):
        monkeypatch.setenv("NOMAD_CACERT", file)
        monkeypatch.setenv("NOMAD_CAPATH", path)
        home.ok("worker", "reload")
        assert home.json("doctor")["ok"]


@pytest.mark.parametrize(
    ("variable", "value", "said"),
    [
        ("NOMAD_TOKEN", "", "Nomad says 403"),
        ("NOMAD_CACERT", "", "unable to get local issuer certificate"),
        ("NOMAD_CLIENT_CERT", "", "Nomad at https://"),
        (
            "NOMAD_CLIENT_KEY",
            "/missing",
            "cannot read NOMAD_CACERT, NOMAD_CAPATH, "
            "NOMAD_CLIENT_CERT or NOMAD_CLIENT_KEY: No such",
        ),
    ],
)
def test_without_its_credentials_nothing_starts(home, monkeypatch, variable, value, said):
    monkeypatch.setenv(variable, value)
    farm(home)
    assert said in home.run("doctor").out
    home.work()
    assert (why(home), home.task(1)["attempts"]) == ("machine", 0)
    assert said in home.task(1)["why"]


def test_doctor_tries_each_node_and_each_host(home, journal, fleet):
    repository(home, "true")
    machines = {"farm": {"nomad": {}}, "box": {"ssh": "n1"}}
    agents = {name: {"command": ["agent"], "machine": name} for name in machines}
    home.settings(agents=agents, machines=machines, workspace="worktree")
    home.ok("worker", "reload")
    assert home.json("doctor")["ok"]

    (fleet.nodes[1].home / "bin/agent").unlink()
    machines |= {"bare": {"ssh": "n2", "muster": "~/none/muster"}}
    machines |= {"empty": {"nomad": {"meta": {"name": "n1"}}, "muster": "none"}}
    home.settings(agents=agents, machines=machines, workspace="worktree")
    home.ok("worker", "reload")
    found = json.loads(home.run("--json", "doctor").out)["problems"]
    problems = [one["message"] for one in found if not one["warning"]]
    assert len(problems) == 3, problems
    assert "machines.farm: n2: the program 'agent' of agents.farm is not on its PATH" in problems[0]
    assert "machines.bare: " in problems[1] and "install Muster there" in problems[1]
    assert "machines.empty: n1: `muster` is not found" in problems[2]
    assert api(fleet, "jobs") == []


def test_a_node_that_cannot_start_a_run_is_passed_over(home, journal, fleet):
    journal.signal("go")
    for node in fleet.nodes:
        (node.home / "bin/own-muster").write_text('#!/bin/sh\nexec muster "$@"\n')
    try:
        for task, node in enumerate(fleet.nodes, 1):
            for one in fleet.nodes:
                (one.home / "bin/own-muster").chmod(0o755 if one is node else 0o644)
            farm(home, muster="own-muster")
            home.write(task)
            home.work()
            assert journal.began(task) == [node] and runs(home, task)[0]["outcome"] == "ok"
    finally:
        for node in fleet.nodes:
            (node.home / "bin/own-muster").unlink()


def test_a_job_that_nomad_stops_does_not_wait_for_the_lease(home, journal, fleet):
    farm(home, lease="10m")
    home.start_worker()
    await_output(home, "line 5")
    (allocation,) = api(fleet, "allocations")
    fleet.nomad("alloc", "stop", "-detach", allocation["ID"])
    wait_for(lambda: len(journal.began()) == 2)
    journal.signal("go")
    wait_for(lambda: home.status(1) == "done")
    assert runs(home)[0]["outcome"] == "lost" and journal.check(home)


def test_doctor_says_when_no_node_has_room(home, journal):
    farm(home, {"memory": "900GB"})
    assert "no node has room for a run now: memory exhausted on 2 nodes" in home.ok("doctor")


def test_a_node_that_lacks_the_program_is_passed_over_until_all_do(home, journal, fleet):
    journal.signal("go")
    farm(home, limits={"attempts": 1})
    for task, node in enumerate(fleet.nodes, 1):
        for one in fleet.nodes:
            (one.home / "bin/agent").chmod(0o755 if one is node else 0o644)
        home.write(task)
        home.work()
        assert journal.began(task) == [node] and home.status(task) == "done"
    (node.home / "bin/agent").chmod(0o644)
    home.write(3)
    home.work()
    assert "cannot start agent on n" in home.task(3)["blocked"] and api(fleet, "jobs") == []


def test_a_node_whose_gate_fails_is_named_and_no_author_is_blamed(home, journal, fleet):
    """Task 2's gate breaks the node that it is on. Nomad itself would then choose the other."""
    breaks = 'touch "$HOME/broken"; until [ -e "$HOME/go" ]; do sleep 0.1; done'
    gate = f'if [ -e file-2 ]; then {breaks}; fi; test ! -e "$HOME/broken"'
    farm(home, agent={"command": WRITE}, gate=gate)
    home.work()
    home.write(2)
    home.start_worker()
    (broken,) = wait_for(lambda: [one for one in fleet.nodes if (one.home / "broken").exists()])
    fill(fleet, next(one for one in fleet.nodes if one is not broken), "3800")
    journal.signal("go")
    wait_for(lambda: why(home, 2) == "red_target")
    assert f"main is red on farm/{broken.name}" in home.task(2)["why"]
    assert home.task(2)["attempts"] == 0
