import json

from muster.store.backup import Backup


def backup_in(folder):
    return Backup(str(folder / "board"), str(folder), str(folder / ".git"))


def test_a_copy_may_hold_a_name_that_is_not_utf8(tmp_path):
    backup, data = backup_in(tmp_path), json.dumps({"caf\udce9.txt": 1}).encode()
    backup.keep("files.json", data)
    assert backup.read("files.json") == data


def test_a_copy_that_was_cut_short_is_not_used(tmp_path):
    backup = backup_in(tmp_path)
    backup.keep("control.json", b'{"paused": tr')
    assert backup.read("control.json") is None
