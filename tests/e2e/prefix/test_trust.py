"""A node can act only as its agent, on its task, and what it sends is checked."""

import json
import textwrap
from pathlib import Path

import pytest

from nodes import await_output, on_node, output
from repositories import WRITE, landed, repository, why
from support import wait_for
from talker import outcomes

pytestmark = pytest.mark.e2e

# In the place of `muster node attach`. `send_parcel` takes what `git` has made in its repository.
_BEFORE = """
import json, tempfile
from muster import __version__
from muster.runs import wire
decoder, waiting, here = wire.Decoder(), [], tempfile.mkdtemp(dir=root)
def send(kind, data=b"", **fields):
    sys.stdout.buffer.write(wire.encode(kind, data, **fields)); sys.stdout.flush()
def hear(*kinds):
    while True:
        while not waiting:
            waiting.extend(decoder.feed(os.read(0, 2**16) or sys.exit()))
        if (message := waiting.pop(0))["kind"] == "file":
            open(f"{here}/{os.path.basename(message['name'])}", "ab").write(message["data"])
        if message["kind"] in kinds:
            return message
def git(*words, stdin=b""):
    who = ["-c", "user.name=Node", "-c", "user.email=node@example.com"]
    out = subprocess.check_output(["git", "-C", here, *who, *words], input=stdin)
    return out if words[0] == "pack-objects" else out.decode().strip()
def blob(data):
    return git("hash-object", "-w", "--stdin", stdin=data)
def tree(*entries):
    raw = b"".join(f"{mode} {name}\\0".encode() + bytes.fromhex(one) for mode, name, one in entries)
    return git("hash-object", "-w", "--literally", "-t", "tree", "--stdin", stdin=raw)
def send_parcel(new=(), **changes):
    listed = "".join(f"{one}\\n" for one in new).encode()
    send("packing")
    send("file", json.dumps(parcel | changes).encode(), name="parcel.json", at=0)
    send("file", git("pack-objects", "--stdout", stdin=listed), name="files.pack", at=0)
    send("parcel", number=1)
    hear("got")
def ask(*words, **more):
    asked = {"words": [word.encode().hex() for word in words], "cwd": "", "stdin": None, **more}
    send("ask", json.dumps(asked).encode(), id=os.urandom(8).hex())
    hear("reply")
    reply = json.load(open(f"{here}/reply")); os.unlink(f"{here}/reply")
    return reply
sys.stdout.buffer.write(wire.GREETING)
me = {"protocol": wire.PROTOCOL, "version": __version__}
hello = hear("hello", "probe")
if hello["kind"] == "probe":
    send("hello", **me, git="2.40.0", trouble="", missing=[], kept=["", 0]); sys.exit()
send("hello", **me, token="mine")
if hello["token"]:
    sys.exit()
send("ready", had=[])
hear("grant")
git("init", "-q"); git("index-pack", "--stdin", stdin=open(f"{here}/history.pack", "rb").read())
parcel, ended = json.load(open(f"{here}/parcel.json")), {"ok": True}
"""
_AFTER = """
send("ended", ended=ended)
hear("done")
send("bye")
"""


def lying_node(project, lies, lease="1m", **settings):
    repository(project, "true")
    command = project.script("liar", _BEFORE + textwrap.dedent(lies) + _AFTER)
    project.settings(
        agents={"eng": {"command": "true", "machine": "box"}},
        machines={"box": {"command": command, "lease": lease}},
        **{"workspace": "worktree", "limits": {"attempts": 1, "launches": 1}} | settings,
    )


def refs(project):
    return project.git("for-each-ref", "--format=%(objectname) %(refname)").splitlines()


def test_its_verbs_reach_only_its_own_task(project, node):
    script = """
        for words in (
            "note 3 Hello", "block 3 No", "spend 3 --cost 9", "submit 3", "show 3", "diff 3",
            "output 3", "log", "list", "status", "next", "note 2 Hello", "edit 2 --priority low",
            "add Part --parent 3", "add Other --project acme", "note 1 Hi --as operator",
            "approve 1", "move 1 done", "worker stop", "node attach", "machines", "mcp",
            "submit 1 --artifact /etc/passwd", "submit 1 --artifact ../board/001-task.md",
            "submit 1 --artifact link", f"note 1 Hi --board {root}",
        ):
            os.path.lexists("link") or os.symlink("/etc/passwd", "link")
            trace(words, muster(*words.split()))
        trace("show 2", muster("show", "2"))
    """
    on_node(project, node, project.script("eng", script), review="human", gate="! muster show 1")
    project.write(1, "depends_on: [2]")
    others = [project.write(2, "status: done"), project.write(3, "status: backlog\nblocked: later")]
    before = [path.read_text() for path in others]
    project.work()
    assert [line for line in project.trace() if not line.endswith(" 1")] == ["show 2 0"]
    assert [project.path(number).read_text() for number in (2, 3)] == before
    assert why(project) == "needs_review" and len(project.json("list", "--all")) == 3


def test_nothing_is_taken_from_a_run_that_was_called_off(project):
    lies = """
        send("output", b'[0, "said", "begun"]\\n', start=0, now=0)
        hear("stop")
        trace(ask("note", "1", "Still here")["err"])
    """
    lying_node(project, lies)
    project.start_worker()
    await_output(project, "begun")
    project.ok("stop", 1)
    wait_for(lambda: outcomes(project)[0][1])
    assert "this run is over" in project.trace()[0]
    assert "Still here" not in project.path(1).read_text()


def test_it_names_no_file_of_homes(project):
    lies = """
        open(f"{root}/plan.md", "w").write("## Read at home")
        trace(ask("add", "--from", f"{root}/plan.md").get("needs_file"))
        for path in (f"{root}/plan.md", "../" * 20 + f"{root}/plan.md"):
            trace(ask("submit", "1", "--artifact", "x", files={"x": path})["err"].strip())
    """
    lying_node(project, lies)
    project.work()
    refusal = "muster: an artifact lies outside the workdir, or links there"
    assert project.trace() == [f"{project.root.parent}/plan.md", refusal, refusal]


def test_it_moves_no_ref_but_its_branch(project, node):
    script = f"{WRITE}; git add .; git commit -qm Mine; git branch -f main; git branch b; git tag t"
    on_node(project, node, script, review="human")
    before = refs(project)
    project.work()
    made = [line.split()[1] for line in refs(project) if line not in before]
    assert made[0] == "refs/heads/muster/1" and all("refs/muster/1-" in one for one in made[1:])
    assert landed(project) == ["shared.txt"]


_INSIDE = "one = blob(b'x'); inner = tree(('100644', 'config', one)); "
BAD_PARCELS = {
    "hasDotgit": _INSIDE
    + "t = tree(('40000', '.git', inner)); send_parcel([one, inner, t], files=t)",
    "hasDotdot": _INSIDE
    + "t = tree(('40000', '..', inner)); send_parcel([one, inner, t], files=t)",
    "did not receive expected object": _INSIDE + "send_parcel([inner], files=inner)",
    "it lacks an object that it names": "send_parcel(head=parcel['files'])",
    "something other than an object": "send_parcel(head='--output=/tmp/x')",
    "in no plain path": _INSIDE + "send_parcel([one], unmerged=[f'100644 {one} 2\\t../../x'])",
    "its list of contents cannot be read": "send_parcel(unresolved=7)",
    "in the place of app": "one = blob(root.encode()); t = tree(('120000', 'app', one)); "
    "send_parcel([one, t], files=t)",
    "over the limit of 1 GiB": "one = blob(bytes(2**24)); "
    "t = tree(*(('100644', f'{n:03}', one) for n in range(65))); send_parcel([one, t], files=t)",
    "of memory": """
        made = [blob(b"x")]
        for mode in ("100644", *["40000"] * 8):
            made.append(tree(*((mode, str(n), made[-1]) for n in range(10))))
        made.append(git("commit-tree", made[-1], "-m", "A billion files"))
        send_parcel(made, head=made[-1])
    """,
}


@pytest.mark.parametrize("cause", BAD_PARCELS)
def test_a_bad_parcel_is_refused_before_it_touches_the_repository(project, cause):
    (project.root / "app").mkdir()
    (project.root / "app/main.py").touch()
    lying_node(project, BAD_PARCELS[cause], workdir="../app")
    objects = project.git("count-objects", "-v")
    project.work()
    assert outcomes(project) == [("work", "failed")] and cause in "\n".join(output(project))
    assert project.git("count-objects", "-v") == objects
    assert project.git("status", "--short", cwd=project.task(1)["workdir"]) == ""


def test_no_file_is_written_through_a_link(project):
    lies = """
        os.mkdir(f"{root}/outside")
        link = blob(f"{root}/outside".encode()); first = tree(("120000", "out", link))
        send_parcel([link, first], files=first)
        one = blob(b"x"); inner = tree(("100644", "x", one)); second = tree(("40000", "out", inner))
        send_parcel([one, inner, second], files=second)
    """
    lying_node(project, lies)
    project.work()
    assert list((project.root.parent / "outside").iterdir()) == []
    assert (Path(project.task(1)["workdir"]) / "out/x").read_text() == "x"


@pytest.mark.parametrize(
    "lie",
    [
        "send('packing'); send('file', b'x', name='../../../../muster.yml', at=0)",
        "send('live', live={'usage': {'cost': -50}, 'requests': [], 'listens': False})",
        "sys.stdout.buffer.write(b'x' * 2**23)",
    ],
)
def test_nonsense_is_not_taken_and_the_lease_is_left_to_lapse(project, lie):
    lying_node(project, lie, lease="2s")
    settings = (project.board / "muster.yml").read_text()
    project.work()
    assert outcomes(project) == [("work", "lost")] and project.task(1)["cost"] is None
    assert (project.board / "muster.yml").read_text() == settings


def test_its_words_stay_text_and_what_is_allowed_is_what_was_shown(project):
    lies = """
        row = json.dumps([0, "\\x1b[2J", "\\x1b]0;title\\x07one\\ntwo"])
        send("output", f"{row}\\n".encode(), start=0, now=0)
        request = {"number": 1, "kind": "command", "text": "ls", "rule": "rm -rf ~", "warning": "",
                   "reason": "", "choices": [], "asked": time.time(), "until": None}
        send("live", live={"conversation": "--evil", "requests": [request], "listens": True})
        hear("answer")
    """
    lying_node(project, lies)
    project.start_worker()
    wait_for(lambda: why(project) == "asking")
    assert project.store().live(project.task(1)["runs"][0]["id"]).conversation is None
    kept = project.ok("allow", 1, "--always").rpartition("take it out of ")[2].rstrip(")\n")
    assert json.loads(Path(kept).read_text()) == ["ls"]
    (log,) = project.board.glob(".muster/runs/*work*/output.log")
    assert " said   one two\n" in log.read_text() and "\x1b" not in log.read_text()


def test_no_secret_of_homes_travels(project, node, monkeypatch):
    monkeypatch.setenv("API_KEY", "home's own")
    (project.root / ".gitignore").write_text(".env\n")
    script = 'test -z "$API_KEY" -a "$GIVEN" = yes -a ! -e .env -a ! -e deploy.key'
    on_node(project, node, script, agent={"env": {"GIVEN": "yes"}}, review="human")
    project.work()
    for name in (".env", "deploy.key"):
        (Path(project.task(1)["workdir"]) / name).write_text("secret")
    project.ok("reject", 1, "Again")
    project.work()
    assert [outcome for kind, outcome in outcomes(project) if kind == "work"] == ["ok", "ok"]
