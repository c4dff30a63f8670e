"""The test bed itself."""

import json
import os
import subprocess
import sys

import pytest

from fleet import Fleet, Unavailable
from fleet.system import REPO
from support import wait_for

pytestmark = pytest.mark.e2e


def at_home(fleet, *command, text=""):
    env = os.environ | fleet.env
    return subprocess.run(command, env=env, input=text, capture_output=True, text=True, timeout=60)


def output(fleet, *command, text=""):
    done = at_home(fleet, *command, text=text)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def api(fleet, path, method="GET", body=None):
    command = ["nomad", "operator", "api", "-X", method, f"/v1/{path}"]
    return json.loads(output(fleet, *command, text=json.dumps(body) if body else ""))


def clients(fleet):
    listed = json.loads(fleet.nomad("operator", "api", "/v1/nodes"))
    return {node["Name"]: (node["ID"], node["Status"]) for node in listed}


def start_job(fleet, node, kind="batch"):
    """The ids of a job that idles on that node, of its evaluation and of its allocation."""
    name = f"idle-{os.urandom(4).hex()}"
    task = {"Name": "t", "Driver": "raw_exec", "Config": {"command": "sleep", "args": ["600"]}}
    job = {
        "ID": name,
        "Type": kind,
        "Constraints": [{"LTarget": "${meta.name}", "Operand": "=", "RTarget": node.name}],
        "TaskGroups": [{"Name": "g", "Tasks": [task]}],
    }
    evaluation = api(fleet, "jobs", "POST", {"Job": job})["EvalID"]

    def running():
        listed = api(fleet, f"job/{name}/allocations")
        return [each["ID"] for each in listed if each["ClientStatus"] == "running"]

    return name, evaluation, wait_for(running)[0]


def sleepers(node):
    return [process for process in node.processes() if process.name() == "sleep"]


def test_a_node_has_muster_and_its_own_name_and_home(fleet):
    for node in fleet.nodes:
        script = "hostname >name; echo $HOME; muster --version"
        home, version = output(fleet, "ssh", node.name, script).splitlines()
        assert home == str(node.inside_home)
        assert "muster" in version.lower()
    assert [(node.home / "name").read_text() for node in fleet.nodes] == ["n1\n", "n2\n"]


def test_a_node_shares_no_files_or_processes(fleet, tmp_path):
    output(fleet, "ssh", "n2", "touch /tmp/n2 /dev/shm/n2")
    hidden = [tmp_path, fleet.nodes[1].home, __file__, "/tmp/n2", "/dev/shm/n2"]
    for path in hidden:
        assert at_home(fleet, "ssh", "n1", f"test -e '{path}'").returncode == 1, path
    assert at_home(fleet, "ssh", "n1", f"test -w '{sys.prefix}'").returncode == 1
    assert output(fleet, "ssh", "n1", "cat /proc/1/comm") == "sh"
    orphan = output(fleet, "ssh", "n1", "sh -c 'sleep 0.1 & echo $!'")
    wait_for(lambda: at_home(fleet, "ssh", "n1", f"test -e /proc/{orphan}").returncode == 1)


@pytest.mark.parametrize("kind", ["batch", "sysbatch"])
def test_the_token_runs_enters_and_purges_a_job(fleet, kind):
    node = fleet.nodes[1]
    job, evaluation, allocation = start_job(fleet, node, kind)
    assert [each["ID"] for each in api(fleet, "jobs")] == [job]
    assert api(fleet, f"evaluation/{evaluation}")["JobID"] == job
    assert api(fleet, f"allocation/{allocation}")["NodeName"] == node.name
    script = "hostname; echo $HOME $PATH"
    enter = ["nomad", "alloc", "exec", "-i", "-t=false", "-e", "none", allocation, "sh"]
    assert output(fleet, *enter, text=script) == output(fleet, "ssh", node.name, script)
    api(fleet, f"job/{job}?purge=true", "DELETE")
    wait_for(lambda: not sleepers(node))
    assert "403" in at_home(fleet, "nomad", "node", "status").stderr


def test_a_cut_node_runs_on_and_comes_back(fleet):
    node = fleet.nodes[0]
    start_job(fleet, node)
    node.cut()
    assert at_home(fleet, "ssh", "-o", "ConnectTimeout=1", "n1", "true").returncode == 255
    wait_for(lambda: clients(fleet)["n1"][1] == "down")
    assert sleepers(node)
    fleet.restore()
    assert output(fleet, "ssh", "n1", "hostname") == "n1"
    assert clients(fleet)["n1"][1] == "ready"
    assert api(fleet, "jobs") == []
    wait_for(lambda: not sleepers(node))


def test_a_killed_node_boots_as_itself(fleet):
    node, before = fleet.nodes[0], clients(fleet)
    output(fleet, "ssh", "n1", "setsid --fork sleep 600 >/dev/null 2>&1")
    processes = node.processes()
    node.kill()
    assert processes and not any(process.is_running() for process in processes)
    assert node.processes() == []
    (node.home / "note").write_text("written while off")
    node.boot()
    assert output(fleet, "ssh", "n1", "cat note") == "written while off"
    assert clients(fleet) == before
    start_job(fleet, node)


def test_it_refuses_a_network_that_is_in_use(fleet, tmp_path):
    with pytest.raises(Unavailable, match="another fleet"), Fleet(tmp_path):
        pass


TWICE = """
import sys, psutil
from fleet import Fleet
for folder in sys.argv[1:]:
    with Fleet(folder):
        pass
    assert not psutil.Process().children()
"""


@pytest.mark.usefixtures("fleet")  # to be skipped where there can be none
def test_one_process_can_make_one_after_another(tmp_path):
    command = [REPO / "tools/scripts/no_route.sh", sys.executable, "-c", TWICE]
    subprocess.run([*command, tmp_path / "a", tmp_path / "b"], cwd=REPO / "tools", check=True)
