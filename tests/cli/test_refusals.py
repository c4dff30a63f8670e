"""What is unknown gets the nearest match and the help, and a refusal names its field."""

import re
import shlex
from pathlib import Path

import pytest

import muster as package
from support import muster

LONG = "y" * 100_001


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("zzz", "no command 'zzz'; see `muster --help`"),
        ("aprove", "no command 'aprove'; did you mean 'approve'? See `muster --help`"),
        ("create", "no command 'create'; did you mean 'add'? See `muster --help`"),
        ("start", "no command 'start'; did you mean 'worker start'? See `muster --help`"),
        ("worker zzz", "no command 'zzz'; see `muster worker --help`"),
        ("worker strat", "no command 'strat'; did you mean 'start'? See `muster worker --help`"),
        ("--verison", "no option '--verison'; did you mean '--version'? See `muster --help`"),
        ("add x --prio", "no option '--prio'; did you mean '--priority'? See `muster add --help`"),
        ("log -since", "no option '-since'; did you mean '--since'? See `muster log --help`"),
        ("stats --days", "no option '--days'; see `muster stats --help`"),
        ("help kyes", "no command or page 'kyes'; did you mean 'keys'? See `muster help`"),
    ],
)
def test_an_unknown_word_gets_the_nearest_and_the_help(project, line, message):
    assert project.refused(*line.split(), status=2) == {"code": "usage", "error": message}


def test_every_page_that_a_message_points_to_can_be_read_without_a_board():
    sources = "".join(path.read_text() for path in Path(package.__file__).parent.rglob("*.py"))
    pages = set(re.findall(r"`muster help ([a-z-]+)`", sources))
    assert "settings" in pages
    for page in pages:
        assert re.search("(?m)^# ", muster("help", page).out)
        assert page in muster("help").out
    assert muster("help", "worker", "start").out == muster("worker", "start", "--help").out


@pytest.mark.parametrize(
    ("line", "status", "code", "start"),
    [
        ("add x --at 2h --due zz", 2, "bad_time", "due: 'zz'"),
        ("edit 2 --at zz --due 2h", 2, "bad_time", "at: 'zz'"),
        ("log --since tomorrow", 2, "bad_time", "since: 'tomorrow'"),
        ("add x --parent 9", 1, "not_found", "parent: there is no task 9"),
        ("list --parent 9", 1, "not_found", "parent: there is no task 9"),
        ("edit 2 --parent 2", 1, "cycle", "parent: 2 cannot"),
        ("edit 2 --before 9", 1, "not_found", "before: there is no task 9"),
        ("add x --goal --cron '0 9 * * 1'", 2, "usage", "cron: a goal"),
        ("add x --body LONG", 2, "too_long", "the body is over 100,000"),
        ("block 2 LONG", 2, "too_long", "the reason is over"),
        ("submit 1 --as aria --note LONG", 2, "too_long", "the note is over"),
        ("submit 1 --as aria --artifact zz", 1, "bad_artifact", "artifact: there is no file"),
        ("log --limit x", 2, "usage", "--limit takes a whole number, from 0 up; see `muster log"),
        ("approve 1 --revision 0", 2, "usage", "--revision takes a whole number, from 1 up"),
        ("allow 1 --request 1.5", 2, "usage", "--request takes a whole number, from 1 up"),
        ("spend 1 --input 1 --output 9999999999999", 2, "usage", "--output takes"),
        ("next --as a/b", 2, "bad_name", "--as: 'a/b'"),
        ("list --board /no/such", 1, "no_board", "--board: /no/such"),
        ("add --from /no/such", 1, "io_error", "--from: /no/such"),
        ("add --template t --goal", 2, "usage", "a plan takes no --goal"),
        ("add --template t a=1 b=1 b=2", 2, "usage", "'b' is given twice"),
        ("add x --status done --as aria", 1, "not_allowed", "status: aria is an agent"),
        (
            "edit 2 --as mon --priority high --title x --add-dependency 1",
            1,
            "not_allowed",
            "mon is an agent and may not edit a task's title, depends_on;",
        ),
    ],
)
def test_a_refusal_names_the_field(project, line, status, code, start):
    project.settings(agents={"aria": {}, "mon": {"role": "reviewer"}})
    project.write(1)
    project.write(2)
    project.ok("next", "--as", "aria")
    error = project.refused(*shlex.split(line.replace("LONG", LONG)), status=status)
    assert (error["code"], error["error"][: len(start)]) == (code, start)


def test_a_value_from_the_environment_names_its_variable(project, monkeypatch):
    monkeypatch.setenv("MUSTER_AGENT", "a/b")
    assert project.refused("next", status=2)["error"].startswith("MUSTER_AGENT: 'a/b'")


def test_a_value_that_overfills_the_frontmatter_is_named(project):
    assert "from `tags`" in project.refused("add", "x", "--tag", LONG)["error"]


@pytest.mark.parametrize(
    ("header", "words"),
    [
        ("scheduled_for: zz", "scheduled_for: 'zz' is not a time"),
        ("cron_schedule: zz", "cron_schedule: 'zz' is not"),
        ("muster_kind: gaol", "unknown muster_kind 'gaol'; did you mean 'goal'?"),
        ("tags: [a, b", ":3: tags: a bracket"),
        ("assignee: a\x01", ":3: assignee: the control character"),
        ("priorty: high", "`priorty` is not read; did you mean 'priority'? See `muster help"),
        ("project_id: 7\nblocked_at: noon\npriority: low\npriorty: x", "No problems"),
    ],
)
def test_a_fault_in_a_task_names_its_key(project, header, words):
    project.write(1, header)
    assert words in project.run("doctor").out.splitlines()[0]


@pytest.mark.parametrize(
    ("plan", "values", "words"),
    [
        ("---\nzzz: 1\n---\n## A", [], "unknown key 'zzz'; see `muster help plans`"),
        ("---\nproject: {a} b\n---\n## A", [], "not YAML at `project`"),
        ("## A\nzzz: 1", [], "'zzz' (if it is text, put a blank line before it); see `muster"),
        ("## A\ndue: zz", [], ":2: due: 'zz'"),
        ("## A\ndepends_on: 9", [], "no task 9 on the board for `depends_on`"),
        ("## A\nafter: biuld\n## Build", [], "'biuld' for `after`; did you mean 'Build'?"),
        ("---\nparams: [client]\n---\n## A", ["clent=x"], "did you mean 'client'? See `params`"),
    ],
)
def test_a_fault_in_a_plan_names_its_key(project, plan, values, words):
    (path := project.root / "plan.md").write_text(plan)
    assert words in project.refused("add", "--from", path, *values, status=2)["error"]


def test_help_for_a_mistyped_subcommand_has_the_nearest(project):
    assert "did you mean 'start'?" in project.refused("help", "worker", "strat", status=2)["error"]
