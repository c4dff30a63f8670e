from muster.git import packs
from muster.runs.node import mirror
from repositories import sh


def test_many_packs_are_joined_and_no_object_is_lost(project, tmp_path):
    """No ref leads to them, which would be reason enough for `git gc`."""
    project.git_init()
    top, store, pack = str(project.root), tmp_path / "objects.git", tmp_path / "pack"
    for number in range(52):
        tip = sh(top, f"echo {number} > file; git add .; git commit -qm More; git rev-parse HEAD")
        packs.write(top, str(pack), [tip], packs.among(top, mirror.had(str(store))))
        mirror.take_in(str(store), "sha1", str(pack), [tip], "")
    mirror.tidy(str(store))
    assert len(list(store.glob("objects/pack/*.pack"))) < 10
    assert sh(store, f"git rev-list --objects {tip}") == sh(top, "git rev-list --objects HEAD")
