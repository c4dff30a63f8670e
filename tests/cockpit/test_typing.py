"""Input that was not meant as a command never acts as one, and what was acts in order."""

import itertools
import string

import pytest
from textual.events import Key

from cockpit.driving import cockpit
from cockpit.test_key_stream import REPLIES

SMALL = (80, 24)
ALT = "\x1b"
LEFT, UP, HOME, END = "\x1b[D", "\x1b[A", "\x1b[H", "\x1b[F"
CLOSE, UNDO = "\x03", "\x1a"


def notes(project, task_id=1):
    return project.task(task_id)["body"].partition("operator: ")[2].replace("\n  > ", "\n").strip()


async def test_alt_enter_in_a_rejection_is_a_new_line(project):
    project.write(1, "status: review")
    async with cockpit(project, SMALL) as ui:
        await ui.send(f"rNot yet{ALT}\ra\x1b[13;3ua\x1b[13;2ua\nadd tests")
        assert project.status(1) == "review"
        assert ui.app.focused.text == "Not yet\na\na\na\nadd tests"
        await ui.send("\r")
    assert project.status(1) == "todo"
    assert "add tests" in project.task(1)["body"]


@pytest.mark.parametrize("opener", "cn/:")
async def test_alt_with_any_key_edits_or_does_nothing(project, opener):
    path = project.write(1)
    before = path.read_bytes()
    keys = [key for key in string.printable[:95] + "\r\t\x7f" if key not in "[]OPX^_"]
    async with cockpit(project, SMALL) as ui:
        await ui.send(opener)
        box = ui.app.focused
        await ui.send("".join(ALT + key for key in keys) + "\x1b[97;3u\x1b[100;3;100u")
        for key in "[]OPX^_":  # each also begins a reply, so it is known only after a pause
            await ui.send(ALT + key)
        assert ui.app.focused is box
        assert not (box.text if opener == "c" else box.value).strip()
    assert path.read_bytes() == before


async def test_alt_with_a_key_on_the_board_changes_nothing(project):
    path = project.write(1)
    before = path.read_bytes()
    async with cockpit(project, SMALL) as ui:
        await ui.send(f"\x1b[100;3u{ALT}q{ALT}+{ALT}d")
        await ui.sees("Alt+d does nothing")
    assert path.read_bytes() == before


async def test_a_terminals_replies_are_neither_keys_nor_text(project):
    project.write(1)
    replies = "".join(REPLIES)
    async with cockpit(project, SMALL) as ui:
        await ui.send(f"{replies}cone{replies} two\r")
    assert (project.status(1), notes(project)) == ("todo", "one two")


async def test_a_phrase_arrives_whole_in_a_box_and_does_nothing_outside_one(project):
    project.write(1)
    async with cockpit(project, SMALL) as ui:
        await ui.send("add登录")
        await ui.send("\x1b[0;;97:100:100u")
        await ui.send("n\x1b[32;;20462:22797:30331:24405:39029u bug 修复\r")
        await ui.send("/登录\r")
        assert "Task 1" not in ui.screen
    assert (project.status(1), project.task(2)["title"]) == ("todo", "修复登录页 bug 修复")


EDITS = [
    (f"one{UNDO * 5}two", "two"),
    (f"one two{ALT}\x7fsix", "one six"),
    ("one two\x17six", "one six"),
    (f"one two{ALT}bsix ", "one six two"),
    ("one two\x1b[1;5Dsix ", "one six two"),
    (f"one two\x01{ALT}d\x05!", "two!"),
    (f"one two{HOME}{ALT}f{ALT}f!", "one two!"),
    ("one two\x02\x02\x06\x0b", "one tw"),
    ("one\x15two\x08", "tw"),
    (f"one two\x17{UNDO}!", "one two!"),
    ("one two\x15\x1f!", "one two!"),
]


@pytest.mark.parametrize("opener", "cn")
async def test_a_box_has_word_motion_and_undo(project, opener):
    project.write(1)
    async with cockpit(project, SMALL) as ui:
        await ui.send(opener)
        box = ui.app.focused
        for sent, text in EDITS:
            await ui.send(sent)
            assert (box.text if opener == "c" else box.value).strip() == text, ascii(sent)
            await ui.send(f"{END}\x15")


async def test_several_lines_are_edited_in_a_note_and_in_the_form(project):
    project.write(1)
    lines = f"one{ALT}\rtwo{UP}{END}!"
    async with cockpit(project, SMALL) as ui:
        await ui.send(f"c{lines}\rnTitle{UP}{UP}{lines}\tfirst{ALT}\rsecond\r")
    assert notes(project) == "one!\ntwo"
    assert project.task(2)["body"].endswith("\none!\ntwo\n\n## Done when\n- first\n- second\n")


@pytest.mark.parametrize("opener", "cn")
async def test_a_click_beside_a_box_leaves_the_keys_in_it(project, opener):
    project.write(1)
    async with cockpit(project, SMALL) as ui:
        await ui.type(opener)
        await ui.click("project")
        await ui.click("enter ")
        await ui.type("dad")
        await ui.sees("dad")
    assert project.status(1) == "todo"


async def test_a_closed_box_keeps_its_draft_for_that_task_until_it_is_saved(project):
    project.write(1)
    project.write(2)
    async with cockpit(project, SMALL) as ui:
        await ui.type("cone\x1bjcother\rkc two\x1b")
        await ui.send(f"bunrelated{CLOSE}c three")
    async with cockpit(project, SMALL) as ui:
        await ui.type("c four\rc")
        assert ui.app.focused.text == ""
    assert (notes(project), notes(project, 2)) == ("one two three four", "other")


async def test_so_does_the_form(project):
    async with cockpit(project, SMALL) as ui:
        await ui.send(f"nHalf a\thigh{UP}{UP}It works{CLOSE}")
    async with cockpit(project, SMALL) as ui:
        await ui.type("n title\rn")
        assert "It works" not in ui.screen
    task = project.task(1)
    assert (task["title"], task["priority"]) == ("Half a title", "high")
    assert "- It works" in task["body"]


# What opens the dialog, and what answers it.
DIALOGS = {
    "note": ("cWords", "\r"),
    "block": ("bWords", "\r"),
    "reject": ("rWords", "\r"),
    "move": ("mbacklog", "\r"),
    "assign": ("@rex", "\r"),
    "approve": (":approve", "\r"),
    "archive": (":archive", "\r"),
    "force": ("mdone\r", "y"),
}


async def test_a_dialog_never_acts_on_another_task_that_took_the_id(project):
    async def arrives(title, status):
        path = project.write(1, f"title: {title}\nstatus: {status}\ncreated: 2020-01-{next(days)}")
        await ui.until(lambda: ui.view.selected and ui.view.selected.title == title)
        return path

    days = itertools.count(10)
    async with cockpit(project, SMALL) as ui:
        for name, (opening, answer) in DIALOGS.items():
            status = "todo" if name == "force" else "review"
            await arrives(name, status)
            await ui.type(opening)
            assert ui.app.screen is not ui.view, name
            path = await arrives("Newcomer", status)
            before = path.read_bytes()
            await ui.type(answer)
            await ui.sees(f"nothing was done to '{name}'")
            assert path.read_bytes() == before, name
        await ui.press("c")
        assert "Words" not in ui.screen  # nor does a draft pass to it


async def test_it_follows_its_task_to_a_new_id(project):
    project.write(1, "title: Mine\ncreated: 2020-01-01 10:00")
    async with cockpit(project, SMALL) as ui:
        await ui.type("cFor mine")
        project.write(2, "title: Mine\ncreated: 2020-01-01 10:00")
        project.write(1, "title: Newcomer\ncreated: 2020-01-02 10:00")
        await ui.type("\r")
    assert (notes(project, 1), notes(project, 2)) == ("", "For mine")


async def test_a_mark_does_not_pass_to_the_task_that_took_the_id(project):
    project.write(1, "created: 2020-01-01 10:00")
    async with cockpit(project, SMALL) as ui:
        await ui.type(" ")
        await ui.sees("1 marked")
        project.write(1, "title: Newcomer\ncreated: 2020-01-02 10:00")
        await ui.sees("Newcomer")
        assert "marked" not in ui.screen


async def test_keys_typed_ahead_act_in_order_through_every_kind_of_dialog(project):
    project.write(1)
    async with cockpit(project, SMALL) as ui:
        await ui.type(
            "nadd a draft\rcadd\r@rex\r?x4:board\r/draft\r\r:comment\rdad\r\x1b\x1b"
            "k+mdone\ry:#2\rbadded\r"
        )
    first, second = project.task(1), project.task(2)
    assert (first["status"], first["priority"], notes(project)) == ("done", "high", "")
    assert (second["title"], second["assignee"]) == ("add a draft", "rex")
    assert (second["status"], second["blocked"]) == ("todo", "added")
    assert second["body"].index(": add\n") < second["body"].index(": dad\n")


@pytest.mark.parametrize("sent", ["rdad\r", "xdo it\r", "\r/dad\r", f"{ALT}bdad\r"], ids=ascii)
async def test_words_typed_ahead_for_a_box_that_is_refused_are_not_keys(project, sent):
    project.write(1)
    async with cockpit(project, SMALL) as ui:
        await ui.send(sent)
        assert project.status(1) == "todo"
        await ui.press("+")
    assert project.task(1)["priority"] == "high"


@pytest.mark.parametrize(
    ("gaps", "ending", "priority"),
    [
        (0.5, ["ctrl+w", "ctrl+u", "delete", "ctrl+j", "home", "left", "d"], "medium"),
        (0.5, ["enter"], "high"),
        (0.5, ["down"], "high"),
        (5, [], "high"),
    ],
)
async def test_words_typed_slowly_for_a_refused_box_are_not_keys(project, gaps, ending, priority):
    project.write(1)
    async with cockpit(project, SMALL) as ui:
        ui.app.post_message(Key("r", "r"))
        await ui.until(lambda: ui.app.scene.message)
        typed_at = ui.app._deaf_until
        for name, gap in [*((one, 0.5) for one in ["b", "a", "d", *ending]), ("+", gaps)]:
            key = Key(name, name if len(name) == 1 else None)
            key.time = typed_at = typed_at + gap
            ui.app.post_message(key)
        await ui.settle()
        assert priority == "high" or "Keys ignored" in ui.screen
    assert (project.status(1), project.task(1)["priority"]) == ("todo", priority)


async def test_no_key_gets_past_the_question_whether_to_force_a_move(project):
    project.write(1)
    async with cockpit(project, SMALL) as ui:
        await ui.type("mdone\rd+")
        assert "Move it anyway?" in ui.screen
    assert (project.status(1), project.task(1)["priority"]) == ("todo", "medium")


@pytest.mark.parametrize(
    ("said", "status"),
    [
        *((said, "review") for said in ("no wait", "n, bad", "maybe", "why", "cancel", "quit dad")),
        *((said, "done") for said in ("yes do", "y do")),
    ],
)
async def test_an_answer_that_is_spelled_out_is_only_an_answer(project, said, status):
    project.write(1, "status: review")
    async with cockpit(project, SMALL) as ui:
        await ui.type(f"mdone\r{said}")
        assert not ui.app.in_text_box
    assert project.status(1) == status and "approve" not in project.ok("log")


async def test_a_refused_project_name_is_asked_for_again(project):
    project.write(1)
    async with cockpit(project, SMALL) as ui:
        await ui.type("#!!\r")
        await ui.sees("a project's name is up to")
        await ui.type("dad\r")
    assert (project.status(1), project.task(1)["project"]) == ("todo", "dad")


async def test_the_form_goes_back_to_the_field_that_was_refused(project):
    async with cockpit(project, SMALL) as ui:
        await ui.type("nPaint\tzzz\t\t\r")
        await ui.sees("unknown priority")
        await ui.type("high\r")
    assert (project.task(1)["title"], project.task(1)["priority"]) == ("Paint", "high")
