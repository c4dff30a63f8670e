"""What each version of the stored format wrote still opens whole."""

import json
import shutil
from pathlib import Path

import msgspec
import pytest

STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture(params=sorted(STORED.iterdir()), ids=lambda folder: folder.name)
def stored(request, project):
    shutil.copytree(request.param / "board", project.board, dirs_exist_ok=True)
    return request.param


def cut_to(old, new):
    """`new` without the fields that have been added since `old`."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: cut_to(old[key], new[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(cut_to, old, new))
    return new


def test_commands_answer_as_they_did(project, stored):
    for command, answer in json.loads((stored / "answers.json").read_text()).items():
        assert cut_to(answer, project.json(*command.split())) == answer, command


def test_nothing_in_a_record_is_dropped(project, stored):
    board = project.store().load()
    kept = {f"tasks/{key}.json": record for key, record in board.records.items()}
    kept["control.json"] = board.control
    private = stored / "board/.muster"
    for path in [private / "control.json", *private.glob("tasks/*")]:
        written = json.loads(path.read_text())
        read = json.loads(msgspec.json.encode(kept[str(path.relative_to(private))]))
        assert cut_to(written, read) == written, path.name


@pytest.mark.parametrize("stored", [STORED / "1"], indirect=True)
def test_work_goes_on_from_where_it_stood(project, stored):
    project.ok("retry", 3)
    project.ok("reject", 2, "Not yet")
    assert (project.task(3)["blocked"], project.task(3)["attempts"]) == (None, 0)
    assert (project.status(2), project.task(2)["review_rounds"]) == ("todo", 1)
    assert project.task(1)["spend"]["cost"] == 0.0068


@pytest.mark.parametrize("stored", [STORED / "2"], indirect=True)
def test_a_sealed_artifact_is_still_found(project, stored):
    (copy,) = project.task(2)["inputs"][0]["copies"]
    assert Path(copy).read_text() == "findings\n"
    assert project.json("diff", 1)["artifacts"] == [{"path": "out/report.md", "copy": copy}]


@pytest.mark.parametrize("stored", [STORED / "1"], indirect=True)
def test_a_record_of_version_1_tells_an_older_copy_of_its_finished_task(project, stored):
    project.hand_edit(1, "status: done", "status: todo")
    assert project.task(1)["ready"]
    project.hand_edit(1, "updated: 2026-12-26T07:33:09Z", "updated: 2026-12-26T07:33:02Z")
    assert project.json("why", 1)["code"] == "rewound"
    assert project.json("restore")["status"] == "done"


@pytest.mark.parametrize("stored", [STORED / "2-release"], indirect=True)
def test_a_proposed_plan_and_a_waiting_comment_go_on(project, stored):
    (project.root / "site").mkdir()
    assert "6, 7 may start" in project.ok("approve", 5)
    project.ok("reject", 2)
    assert "Still no date" in project.task(2)["feedback"]
