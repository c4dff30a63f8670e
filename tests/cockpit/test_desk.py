"""Reviewing real hand-ins by keyboard."""

import time

import pytest

from cockpit.driving import cockpit
from repositories import for_pulling, landed, pull, sh
from reviewing import LINES, changes

SMALL = (80, 24)
CODE = "def total(prices):\n    return sum(prices)\n"


def handed_in(project, script, files=None, **settings):
    for name, text in ({"a.txt": LINES, "b.py": CODE} if files is None else files).items():
        (project.root / name).write_text(text)
    for_pulling(project, **settings)
    return pull(project, script)


@pytest.fixture(autouse=True)
def no_worker(monkeypatch):
    monkeypatch.setattr("muster.cockpit.handlers.team.Team.do_worker", lambda *_: None)


def cursor(ui):
    left, top, _, _ = ui.view.diff.region
    return next(line for line in ui.screen.splitlines()[top:] if "▌" in line[left:])


async def readable(ui):
    await ui.until(lambda: not ui.view.selection(time.monotonic()).unseen)


async def test_comments_go_with_the_verdict_and_come_back_beside_what_changed(project):
    workdir = handed_in(project, "sed -i 's/^line [12]0$/& edited/' a.txt; echo x > other.txt")
    async with cockpit(project, (100, 40)) as ui:
        await ui.type("3}jVjcnot both\r}}jcleave this\r")
        assert "goes with your verdict" in ui.line_with("you on lines 10-11")
        saved = [(one.comment.location, one.comment.code) for one in changes(project).comments]
        assert saved == [
            ("a.txt:10-11", "line 10 edited\nline 11"),
            ("a.txt:20", "line 20 edited"),
        ]
        await ui.type("r\r")
        await ui.sees("Nothing waits for review")
        text = project.path(1).read_text()
        assert "a.txt:10-11" in text and "10 | line 10 edited" in text and "> not both" in text

        sh(project.root, "echo theirs > theirs.txt; git add theirs.txt; git commit -qm theirs")
        pull(project, "git merge -q main; sed -i 's/^line 10 edited/line ten/' a.txt")
        await ui.sees("Since your verdict on revision 1", "↩ ", "line ten", "file 1/1")
        assert "changed since" in ui.line_with("lines 10-11 of revision 1")
        assert "was  line 10 edited" in ui.screen and "was  line 11" not in ui.screen
        assert "not changed" in ui.line_with("line 20 of revision 1")
        assert "theirs" not in ui.screen and "other.txt" not in ui.screen
        await ui.type("W")
        await ui.sees("The whole diff", "other.txt")
        await readable(ui)
        await ui.type("a")
    project.work()
    assert "other.txt" in landed(project) and not workdir.exists()
    async with cockpit(project, (100, 40)) as ui:
        await ui.type("D")
        assert ui.screen.index("line ten") < ui.screen.index("┃ not both")


async def test_a_comment_is_amended_withdrawn_or_put_on_a_removed_line_or_a_file(project):
    handed_in(project, "sed -i 's/sum/max/' b.py")
    async with cockpit(project, (160, 45)) as ui:
        await ui.type("3}")
        assert "sum(prices)" in cursor(ui) and "max(prices)" in cursor(ui)
        await ui.type("hcwhy\rj\r not\r")
        (old,) = (one.comment for one in changes(project).comments)
        assert (old.old_side, old.code, old.text) == (True, "    return sum(prices)", "why not")
        await ui.type("c")
        await ui.press("ctrl+u", "enter")
        await ui.type("\tcall of it\r")
        assert [one.comment.location for one in changes(project).comments] == ["b.py"]


async def test_changed_words_are_marked_in_coloured_code(project, monkeypatch):
    monkeypatch.setenv("COLORTERM", "truecolor")
    handed_in(project, "sed -i 's/sum/max/' b.py")
    async with cockpit(project, SMALL) as ui:
        await ui.type("3")
        style = ui.frame.style_of
        assert len({style(word).bgcolor for word in ("def", "return", "sum", "max")}) == 4
        assert len({style(word).color for word in ("def", "total", "prices")}) == 3
        assert "max" not in ui.line_with("sum(")
        await ui.type("s")
        assert "max" in ui.line_with("sum(")


async def test_jumps_search_and_context(project):
    script = "sed -i 's/^line [13]0$/& edited/' a.txt; mv b.py c.py; seq 500 > uv.lock"
    handed_in(project, script)
    async with cockpit(project, (80, 40)) as ui:
        await ui.type("3")
        assert "file 1/3 a.txt" in ui.screen and "b.py → c.py" in ui.screen
        assert "generated" in ui.line_with("▸ uv.lock") and "line 17" not in ui.screen
        await ui.type("}}")
        assert "30- line 30" in cursor(ui)
        await ui.type("E")
        assert "line 17" in ui.screen and "line 40" in ui.screen and "line 6 " not in ui.screen
        await ui.type("gj\r")
        assert "line 6 " in ui.screen
        await ui.type("]]]")
        assert "file 3/3 uv.lock" in ui.screen and "no later file" in ui.screen
        await ui.type("g/499\r")
        assert "499+ 499" in cursor(ui) and "1 of 1 matching" in ui.screen
        await ui.type("/nowhere\r")
        assert "0 matching" in ui.screen
        await ui.type("/EDITED\r")
        assert "line 10 edited" in cursor(ui)
        await ui.type(",")
        assert "line 30 edited" in cursor(ui) and "2 of 2 matching" in ui.screen
        await ui.type("\tj")
        assert "file 2/3 c.py" in ui.screen


async def test_a_viewed_mark_outlasts_the_cockpit_but_not_a_change_to_its_file(project):
    handed_in(project, "echo more | tee -a a.txt >> b.py")
    async with cockpit(project, SMALL) as ui:
        await ui.type("3v")
        assert "viewed" in ui.line_with("▸ a.txt") and "file 2/2" in ui.screen
        await ui.type("v")
        await ui.sees("Every file is viewed")
    project.ok("reject", 1, "again")
    pull(project, "echo again >> b.py")
    async with cockpit(project, SMALL) as ui:
        await ui.type("3W")
        assert "viewed" in ui.line_with("▸ a.txt") and "viewed" not in ui.line_with("▾ b.py")


async def test_documents_read_as_documents_with_a_word_diff(project):
    files = {
        "a.md": "# Plan\n\nWe ship the **blue** model in spring, to every shop in the north.\n",
        "b.csv": 'name,price\napple,12\n"pear, ripe",3\n',
    }
    script = "sed -i s/spring/autumn/ a.md; sed -i s/12/11/ b.csv; head -c 2000 /dev/zero > c.png"
    handed_in(project, script, files)
    async with cockpit(project, (50, 30)) as ui:
        await ui.type("3")
        assert "blue model in spring→autumn," in ui.screen and "# Plan" not in ui.screen
        assert ui.frame.style_of("spring").strike and not ui.frame.style_of("autumn").strike
        assert "12→11" in ui.line_with("apple").split("│")[2] and "pear, ripe " in ui.screen
        assert "binary file, 2" in ui.screen
        await ui.type("}cwhy later\rM")
        assert "**blue**" in ui.screen and "why later" in ui.screen
    assert [one.comment.location for one in changes(project).comments] == ["a.md:3"]


async def test_a_fix_in_the_editor_is_the_next_revision(project, monkeypatch):
    workdir = handed_in(project, "sed -i 's/sum/mux/' b.py")
    async with cockpit(project, SMALL) as ui:
        await ui.type("3}")
        aborting = "sh -c 'sed -i s/mux/mix/ $0; false'"
        for editor, said in ((aborting, "Your text is kept"), ("true", "did not save")):
            monkeypatch.setenv("VISUAL", editor)
            await ui.type("e")
            assert said in ui.screen and "revision 2" not in ui.screen
        monkeypatch.setenv("VISUAL", "sed -i s/mix/max/")
        await ui.type("e")
        await ui.sees("revision 2", "max(prices)", "own fix")
        assert "revision 2 · you" in ui.screen and "2- " in cursor(ui)
    assert "Handed in as revision 2: The operator's own fix to b.py" in project.path(1).read_text()
    assert "max" in (workdir / "b.py").read_text() and project.status(1) == "review"


@pytest.mark.parametrize("size", [(80, 24), (40, 20)])
async def test_the_first_screen_shows_the_change_and_names_a_failing_test(project, size):
    gate = "echo 'FAILED tests/test_a.py::test_rounding - no'; echo '1 failed, 3 passed'; false"
    long = "".join(f"{n} {'word ' * 60}\n" for n in range(9))
    handed_in(project, "sed -i 's/^5 .*/the change/;/^5/d' a.txt", {"a.txt": long}, gate=gate)
    project.work()
    pull(project, "true")
    async with cockpit(project, size) as ui:
        await ui.type("3")
        assert "test_rounding" in ui.screen and "6- 5 word" in ui.screen
        await ui.type("z")
        assert ui.screen.startswith("╭─ file 1/1")


async def test_the_queue_puts_first_what_holds_up_most_and_moves_on_after_a_verdict(project):
    handed_in(project, "echo 1 > one")
    project.add("Second")
    project.add("Waits", "--depends-on", 2)
    pull(project, "echo 2 > two", task=2)
    async with cockpit(project, SMALL) as ui:
        await ui.type("3a")
        assert ui.selected == "2" and "was not on screen yet" in ui.screen
        await ui.type("aa")
        await ui.sees("file 1/1 one")
        held_until = time.monotonic() + 1.5
        while time.monotonic() < held_until:
            await ui.type("a")
    project.work()
    assert [project.status(n) for n in (1, 2)] == ["review", "done"]


async def test_a_reason_typed_ahead_of_the_desk_reaches_its_box(project):
    handed_in(project, "echo 1 > one")
    async with cockpit(project, SMALL) as ui:
        await ui.type("3rbad name\r")
    assert project.status(1) == "todo" and "bad name" in project.path(1).read_text()


async def test_work_that_changes_under_an_open_box_is_not_judged(project):
    handed_in(project, "echo first > one")
    async with cockpit(project, SMALL) as ui:
        await ui.type("3rno good")
        project.ok("reject", 1, "from the shell")
        pull(project, "echo second > one")
        await ui.type("\r")
        await ui.sees("✗ ", "second")
        assert project.status(1) == "review"
        await ui.type("r")
        assert "no good" in ui.screen


async def test_any_task_shows_its_changes(project):
    for_pulling(project, review="none")
    workdir = project.json("next", "--as", "aria")["workdir"]
    sh(workdir, "echo early > one")
    async with cockpit(project, SMALL) as ui:
        await ui.type("D")
        assert "As it stands" in ui.screen and "1+ early" in ui.screen
        await ui.type("jV")
        sh(workdir, "sed -i 1ifirst one")
        await ui.press("ctrl+l")
        await ui.type("clook here\r")
        await ui.sees("1+ first")
        assert "On one:1 `early`: look here" in project.path(1).read_text()
        await ui.type("v")
        await ui.sees("▸ one")
        sh(workdir, "echo late > one")
        await ui.press("ctrl+l")
        await ui.sees("1+ late")
        project.ok("submit", 1, "--as", "aria")
        project.work()
        await ui.until(lambda: "As it stands" not in ui.screen and "done" in ui.screen)
        assert "1+ late" in ui.screen
        await ui.type("\x1b")
        assert ui.view.VIEW == "board"


async def test_a_document_far_down_the_diff_is_rendered_when_it_is_reached(project):
    script = 'for n in 1 2 3; do seq -f "**bold** $n-%g" 40 | sed G > $n.md; done'
    handed_in(project, script, {})
    async with cockpit(project, SMALL) as ui:
        await ui.type("3\tG")
        assert "79+ bold 3-40" in cursor(ui)
        await ui.type("/2-17\r")
        assert "33+ bold 2-17" in cursor(ui)
        await ui.type("M")
        assert "33+ **bold** 2-17" in cursor(ui)


async def test_a_refused_comments_draft_follows_its_code(project):
    workdir = handed_in(project, "sed -i 's/^line 20/new/' a.txt")
    async with cockpit(project, SMALL) as ui:
        await ui.type("3}jcmy words")
        sh(workdir, "sed -i '1i a\\nb' a.txt")
        project.ok("submit", 1)
        await ui.type("\r")
        await ui.sees("revision 2", "✗ ")
        await ui.type("}}jc")
        assert "a.txt:22" in ui.screen and "my words" in ui.screen
