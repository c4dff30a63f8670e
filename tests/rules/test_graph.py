from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from boards import ids, state, task
from muster.rules.dependencies import chain
from muster.rules.outline import branches, outline


def graph_of(edges):
    return state(*(task(number, after=after) for number, after in edges.items())).graph


def test_a_diamond():
    graph = graph_of({1: [], 2: [1], 3: [1], 4: [3, 2], 5: [], 6: [5], 7: []})
    first, last = graph.board.get("1"), graph.board.get("4")
    assert (ids(graph.downstream(first)), ids(graph.upstream(last))) == ([2, 3, 4], [3, 2, 1])
    assert (ids(graph.frees(first)), graph.frees(graph.board.get("2"))) == ([2, 3], [])
    assert (ids(graph.longest_chain), graph.bottleneck) == ([1, 3, 4], first)
    assert [(branches(row.trail) + row.task.id, row.also) for row in outline(graph)] == [
        ("1", ()),
        ("├─ 3", ()),
        ("│  └─ 4", ("2",)),
        ("└─ 2", ()),
        ("5", ()),
        ("└─ 6", ()),
    ]


def test_finished_tasks_are_not_in_it():
    graph = state(task(1, "done", after=[2]), task(2, after=[1])).graph
    assert (outline(graph), graph.suspects, graph.bottleneck) == ([], [], None)


def test_only_the_tasks_of_a_cycle_are_in_it():
    graph = graph_of({1: [3], 2: [1], 3: [2], 4: [3], 5: [4, 5]})
    assert [graph.cycle(one) for one in graph.board.tasks.values()] == [
        "1 -> 3 -> 2 -> 1",
        "2 -> 1 -> 3 -> 2",
        "3 -> 2 -> 1 -> 3",
        None,
        "5 -> 5",
    ]


def test_a_giant_cycle_is_named_briefly():
    graph = graph_of({number: [number - 1 or 3000] for number in range(1, 3001)})
    assert graph.cycle(graph.board.get("7")) == "7 -> 6 -> ... -> 7 (among 3000 tasks)"


def test_a_deep_row_carries_no_more_than_a_shallower_one():
    rows = outline(graph_of({1: []} | {number: [number - 1] for number in range(2, 1001)}))
    assert len(rows[-1].trail) == len(rows[100].trail)
    assert branches(rows[-1].trail) == "   " * 12 + "└─ "


@settings(deadline=None, max_examples=300)
@given(st.lists(st.lists(st.integers(1, 12), max_size=3, unique=True), min_size=12, max_size=12))
def test_it_agrees_with_a_walk_from_every_task(lists):
    edges = dict(enumerate(lists, 1))
    graph = graph_of(edges)
    tasks = list(graph.board.tasks.values())
    for one in tasks:
        back, cycle = chain(graph.board, one.depends_on, one), graph.cycle(one)
        steps = [int(step) for step in cycle.split(" -> ") if step.isdigit()] if cycle else []
        assert bool(cycle) == bool(back)
        if back and len(back) < 12:
            assert len(steps) == len(back) + 1
            assert all(parent in edges[child] for child, parent in pairwise(steps))
    roots = [one for one in tasks if not one.depends_on and graph.downstream(one)]
    assert graph.bottleneck == max(roots, key=lambda one: len(graph.downstream(one)), default=None)
    for asked in (tasks, tasks[::3]):
        counts = graph.held_up_by(asked)
        assert [counts[one.key] for one in asked] == [len(graph.downstream(one)) for one in asked]
    shown = sorted(row.task.key for row in outline(graph))
    assert shown == sorted(graph.parents.keys() | graph.children.keys())
