"""Ten times the board costs each view about ten times as much, counted rather than timed."""

from msgspec.structs import replace

from bench import touring
from bench.shaped_boards import write_settings, write_task
from boards import NOW, state, task
from counting import Lines, loaded, outgrown
from muster.cockpit.lines.facts import related
from muster.cockpit.live.absence import absence
from muster.cockpit.live.snapshot import Health, Snapshot
from support import Project


def test_every_view_is_about_linear(tmp_path, monkeypatch):
    """A third of the tasks are in review, task 1 waits on them all, and a chain follows it."""
    monkeypatch.setattr("bench.touring.ROWS", 16)  # so that the smaller board fills the screen too

    def tour(size):
        project, lines = Project(tmp_path / str(size)), Lines()
        write_settings(project.board)
        write_task(project.board, 1, list(range(2, size + 1)))
        for number in range(2, 3 * size):
            waits = [] if number <= size else [number - 1 if number > size + 1 else 1]
            status = "blocked" if waits else "review"
            write_task(project.board, number, waits, status=status, project=f"p{number // 10}")
        touring.tour(loaded(project), "2", lines)
        return lines

    assert outgrown(tour(10), tour(100)) == {}


def test_so_is_what_happened_in_many_projects_meanwhile():
    def summary(size):
        tasks = (task(n, "done", completed=NOW, project=f"p{n // 5}") for n in range(5 * size))
        board, lines = state(*tasks).board, Lines()
        with lines("absence"):
            assert len(absence(board, NOW - 1).by_project) == size
        return lines

    assert outgrown(summary(5), summary(50)) == {}


def test_listing_what_a_hub_waits_on_does_not_compare_every_pair():
    compared = []

    class Watched(str):
        __hash__ = str.__hash__

        def __eq__(self, other):
            compared.append(other)
            return str.__eq__(self, other)

    hub = task(101, after=range(1, 101))
    spokes = [replace(task(number), id=Watched(number)) for number in range(1, 101)]
    assert len(related(Snapshot(state(hub, *spokes).board, NOW, Health()), hub)) == 100
    assert len(compared) < 1000
