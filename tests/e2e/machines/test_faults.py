"""Real links and real power cuts, under OpenSSH and under Nomad."""

import json

import pytest

from nodes import await_output, kill_home, output, runs
from repositories import repository, why
from support import wait_for
from talker import outcomes

pytestmark = [pytest.mark.e2e, pytest.mark.parametrize("engine", ["ssh", "nomad"])]


def start(home, engine, lease, **settings):
    """Over SSH each node has an agent of its own, and the first has task 1."""
    repository(home, "true")
    if engine == "nomad":
        machines = {"farm": {"nomad": {"memory": "100MB", "meta": {"role": "agents"}}}}
    else:
        machines = {"n1": {"ssh": "n1"}, "n2": {"ssh": "n2"}}
    home.settings(
        agents={f"on-{name}": {"command": ["agent"], "machine": name} for name in machines},
        machines={name: one | {"lease": lease} for name, one in machines.items()},
        **{"workspace": "worktree", "review": "none", "poll_every": "1s"} | settings,
    )
    return home.start_worker()


def finish(home, journal, fleet, *expected):
    journal.signal("go")
    wait_for(lambda: home.status(1) == "done", 90)
    assert "1" in journal.check(home)
    assert [outcome for kind, outcome in outcomes(home) if kind == "work"] == list(expected)
    record = home.store().load().records["1"]
    assert (record.attempts, record.launches) == (0, len(expected) - expected.count("unstarted"))
    wait_for(lambda: json.loads(fleet.nomad("operator", "api", "-X", "GET", "/v1/jobs")) == [])


def assert_every_line(home):
    last = int((home.root / "result-1").read_text().split()[1])
    lines = [line for line in output(home) if line.startswith("line ")]
    assert lines == [f"line {number}" for number in range(1, last + 1)]


def goes_on(journal, seconds):
    """By the agent's own clock."""
    since = journal.entries()[-1][0]
    wait_for(lambda: journal.entries()[-1][0] > since + seconds)


def test_a_dependent_chain_is_gated_there_and_merged(home, journal, fleet, engine):
    journal.signal("go")
    home.write(2, "depends_on: [1]")
    home.write(3, "depends_on: [2]")
    start(home, engine, "5m", gate='test -e "result-$MUSTER_TASK" && test "$HOME" = /home/node')
    wait_for(lambda: home.status(3) == "done", 90)
    assert len(journal.check(home)) == 3
    assert [(home.root / f"result-{n}").read_text().split()[2] for n in (1, 2, 3)] == list("012")
    assert all(run["node"] in ("n1", "n2") for run in runs(home, 3))
    finish(home, journal, fleet, "ok")


def test_a_link_is_cut_for_less_than_the_lease(home, journal, fleet, engine):
    """For long enough that both Muster and Nomad notice."""
    start(home, engine, "40s")
    await_output(home, "line 5")
    (node,) = journal.began()
    node.cut()
    wait_for(lambda: why(home) == "cut_off")
    node.heal()
    wait_for(lambda: why(home) == "working")
    finish(home, journal, fleet, "ok")
    assert_every_line(home)


@pytest.mark.parametrize("fault", ["cut", "kill"])
def test_a_node_is_gone_for_more_than_the_lease(home, journal, fleet, engine, fault):
    journal.signal("deaf")
    start(home, engine, "6s")
    await_output(home, "line 5")
    (node,) = journal.began()
    getattr(node, fault)()
    wait_for(lambda: len(journal.began()) == 2, 90)
    assert journal.began()[1] is not node
    node.heal() if fault == "cut" else node.boot()
    goes_on(journal, 3)  # time for Nomad to run the old job again
    tries = [outcome for kind, outcome in outcomes(home) if kind == "work"][:-1]
    assert tries[0] == "lost" and set(tries[1:]) <= {"unstarted"}
    finish(home, journal, fleet, *tries, "ok")


def test_a_node_reboots_within_the_lease(home, journal, fleet, engine):
    start(home, engine, "30s")
    await_output(home, "line 5")
    (node,) = journal.began()
    node.kill()
    node.boot()
    wait_for(lambda: len(journal.began()) == 2, 90)
    finish(home, journal, fleet, "lost", "ok")


def test_a_node_dies_after_its_hand_in_was_acknowledged(home, journal, fleet, engine):
    journal.signal("go")
    journal.signal("stay")
    start(home, engine, "4s")
    await_output(home, "acknowledged")
    journal.began()[0].kill()
    finish(home, journal, fleet, "lost")


def test_home_is_killed_for_less_than_the_lease(home, journal, fleet, engine):
    worker = start(home, engine, "30s")
    await_output(home, "line 5")
    kill_home(home, worker)
    goes_on(journal, 2)
    home.start_worker()
    finish(home, journal, fleet, "ok")
    assert_every_line(home)


def test_home_is_killed_for_more_than_the_lease(home, journal, fleet, engine):
    worker = start(home, engine, "4s")
    await_output(home, "line 5")
    kill_home(home, worker)
    (node,) = journal.began()
    wait_for(
        lambda: list(node.home.glob(f".local/state/*/node/*/visits/{runs(home)[0]['id']}/ended*"))
    )
    home.start_worker()
    wait_for(lambda: len(journal.began()) == 2)
    assert "home was not heard for 4s" in runs(home)[0]["cause"]
    finish(home, journal, fleet, "lost", "ok")


def test_a_run_is_stopped(home, journal, fleet, engine):
    journal.signal("deaf")
    start(home, engine, "5m")
    await_output(home, "line 5")
    home.ok("stop", 1)
    wait_for(lambda: outcomes(home) == [("work", "stopped")])
    home.ok("unblock", 1)
    wait_for(lambda: len(journal.began()) == 2)
    journal.signal("go")
    wait_for(lambda: home.status(1) == "done")
    assert "1" in journal.check(home)
