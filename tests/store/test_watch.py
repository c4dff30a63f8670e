import errno
import shutil

import pytest
import watchfiles

from muster.store.watch import Watcher
from support import save, wait_for


@pytest.fixture
def watching(project):
    """Starts a watcher, and returns it with the titles that it last saw."""
    watchers = []

    def start():
        store, seen = project.store(), {}

        def look(paths):
            seen["titles"] = sorted(task.title for task in store.load(paths).tasks.values())

        store.load()
        watchers.append(Watcher(store, look))
        watchers[0].start()
        wait_for(lambda: seen)
        return watchers[0], lambda *titles: wait_for(lambda: seen["titles"] == list(titles))

    yield start
    watchers[0].stop()


def test_every_atomic_save_is_an_event_and_swap_files_are_no_tasks(project, watching, monkeypatch):
    monkeypatch.setattr(Watcher, "_rescan_interval", lambda _: 1000)
    project.write(1)
    _, sees = watching()
    (project.board / "active/.001-task.md.swp").write_text("x")
    for title in ("One", "Two"):
        project.write(1, f"title: {title}")
        sees(title)


def test_events_go_on_after_the_folder_is_replaced(project, watching, monkeypatch):
    monkeypatch.setattr(Watcher, "_rescan_interval", lambda _: 1000)
    project.write(1)
    _, sees = watching()
    shutil.rmtree(project.board / "active")
    project.write(1, "title: Back")
    sees("Back")
    project.write(1, "title: Edited")
    sees("Edited")


def test_it_polls_when_the_watcher_cannot_start(project, watching, monkeypatch):
    def out_of_watches(*_, **__):
        raise OSError(errno.EMFILE, "Too many open files")

    monkeypatch.setattr(watchfiles, "watch", out_of_watches)
    watcher, sees = watching()
    project.write(1)
    sees("Task 1")
    assert watcher.polling


def test_the_rescan_catches_what_events_miss(project, watching, monkeypatch):
    def deaf(*_, stop_event, **__):
        while not stop_event.wait(0.05):
            yield set()

    monkeypatch.setattr(watchfiles, "watch", deaf)
    path = project.write(1, "title: A")
    _, sees = watching()
    for title in "BC":
        save(path, f"---\nid: 1\ntitle: {title}\n---\n")
    sees("C")
