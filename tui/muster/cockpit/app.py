"""The application: it holds the scene, shows it through the views, and routes each action."""

import asyncio
import os
import signal
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext, suppress
from functools import partial
from importlib import import_module
from typing import Any, NoReturn

from textual.filter import LineFilter
from textual.screen import ModalScreen, Screen
from textual.timer import Timer

from muster.cockpit import ink, themes
from muster.cockpit.actions import BY_ID, TABS, Action
from muster.cockpit.driver import Terminal, redraw
from muster.cockpit.foreground import await_enter, in_foreground
from muster.cockpit.keyboard import KeysInTurn
from muster.cockpit.lines.requests import next_step
from muster.cockpit.live.absence import absence, last_looked, remember_looking
from muster.cockpit.live.feed import Feed
from muster.cockpit.live.memory import Memory
from muster.cockpit.modals.dialog import Confirm, Question
from muster.cockpit.navigation import Navigator
from muster.cockpit.preferences import load_preferences, save_theme
from muster.cockpit.scene import Act, Narrow, OpenOutput, OpenTask, Refusal, Say, Scene, Selection
from muster.cockpit.screens.view import View
from muster.cockpit.writer import Writer
from muster.model.errors import MusterError, describe
from muster.model.task import Task
from muster.model.text import one_line
from muster.store.store import Store

_AWAY = 15 * 60  # this long without a key, the operator is not looking
_GIT_INTERVAL = 8
_MOST_BELLS = 3
_PATIENCE = 3  # seconds that a key waits for the last one's change, or for what it acts on
_DROPPED = "Keys ignored until esc or a pause"
# Each loads on first use.
_HANDLERS = (
    "team",
    "steering",
    "judging",
    "adding",
    "planning",
    "outside",
    "talking",
    "restarting",
    "landing",
)


class Cockpit(KeysInTurn, inherit_bindings=False):
    CSS_PATH = "app.tcss"
    ENABLE_COMMAND_PALETTE = False  # it opens by the table of actions instead
    ALLOW_SELECT = False

    def __init__(self, store: Store, *, read_only: bool = False, ascii_only: bool = False) -> None:
        super().__init__(driver_class=Terminal)
        self.animation_level = "none"
        theme, keys = load_preferences()
        self._bound = {key: BY_ID[name] for name, bound in keys.items() for key in bound}
        self._depth = (
            None if os.environ.get("NO_COLOR") else self.console.color_system or "standard"
        )
        self._line_filters = [themes.AsciiOnly()] if ascii_only else []
        self._use_theme(theme)

        self.store = store
        self.feed = Feed(store, partial(self.call_later, self._take_snapshot))
        self.writer = Writer(self.feed, self.say, self.call_later)
        self.drafts = Memory(store.root, "drafts", most=200)
        since = last_looked(store.root)
        away = absence(self.feed.latest.board, since) if since else None
        self.scene = Scene(self.feed.latest, keys, read_only, away, ascii_only=ascii_only)
        self.navigator = Navigator(self, store, lambda: self.scene)
        self._message_timer: Timer | None = None
        self._countdown: Timer | None = None
        self._looked = time.time()
        self._shown = False

    def get_default_screen(self) -> Screen[None]:
        return self.navigator.board

    def get_line_filters(self) -> Sequence[LineFilter]:
        """None of Textual's, as each theme already suits the terminal."""
        return self._line_filters

    def refresh_css(self, animate: bool = True) -> None:
        """The first theme is set before any screen, and would have the styles parsed twice."""
        if self.screen_stack:
            super().refresh_css(animate)
        else:
            self.stylesheet.set_variables(self.get_css_variables())

    # Opening and closing

    def on_mount(self) -> None:
        if not self.is_headless:
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, self.exit)

    def on_ready(self) -> None:
        self.set_interval(60, self._tick)
        self.set_interval(_GIT_INTERVAL, self._follow_remote)
        self.call_after_refresh(self._look_at_git)
        self._shown = True
        self.feed.watcher.start()
        self._count_down()
        snapshot = self.scene.snapshot
        if snapshot.health.has_settings and not (snapshot.board.worker or self.scene.read_only):
            self.call_after_refresh(self.act, BY_ID["worker"])

    def on_unmount(self) -> None:
        self.close()

    def close(self) -> None:
        if self._shown:
            self._save()
            self._shown = False
            self.writer.stop()
            self.feed.stop()

    def hang_up(self, *_: object) -> NoReturn:
        """Leave at once: an orderly exit would block on writing to nobody.

        This interrupts any line, even of `close`, so it stops no thread and takes no lock.
        """
        signal.signal(signal.SIGHUP, signal.SIG_IGN)  # a second would cut the saving short
        if self._shown:
            self._save()
        os._exit(0)

    def _save(self) -> None:
        remember_looking(self.store.root, self._looked)
        self.drafts.save()
        self.writer.finish()

    # The scene

    def _change(self, **changes: Any) -> None:
        self.scene = self.scene._replace(**changes)
        if self.screen_stack:
            self.navigator.view.show(self.scene)

    def _take_snapshot(self) -> None:
        """Only the latest, as many may have come while another program had the terminal."""
        if (snapshot := self.feed.latest) is self.scene.snapshot:
            return
        known = {need.key for need in self.scene.snapshot.all_needs}
        shown = {need.key for need in snapshot.needs + snapshot.elsewhere}
        for _ in list(shown - known)[:_MOST_BELLS]:
            self.bell()
        current = filter(None, map(snapshot.current, self.scene.marked))
        marked = tuple(filter(snapshot.shows, current))
        self._change(snapshot=snapshot, marked=marked)
        self._count_down()

    def _count_down(self) -> None:
        """Wake when the time that a request has left next reads differently."""
        snapshot = self.scene.snapshot
        steps = (next_step(one.request, snapshot.now) for one in snapshot.all_needs if one.request)
        if self._countdown:
            self._countdown.stop()
        if due := [step for step in steps if step is not None]:
            self._countdown = self.set_timer(min(due) + 0.05, self._tick)

    def _look_at_git(self) -> None:
        threading.Thread(target=self.feed.look_at_git, daemon=True).start()

    def _follow_remote(self) -> None:
        if self.feed.has_remote:
            self._look_at_git()

    async def _tick(self) -> None:
        await asyncio.to_thread(self.feed.refresh, set(), ages=True)
        if time.time() - self._looked > _AWAY:
            since = self.scene.absence.since if self.scene.absence else self._looked
            self._change(absence=absence(self.scene.snapshot.board, since))

    def say(self, text: str, colour: str) -> None:
        text = one_line(text, 600)
        if self._message_timer:
            self._message_timer.stop()
        seconds = (8 if colour == ink.BAD else 3) + len(text) / 25
        self._message_timer = self.set_timer(seconds, partial(self._change, message=None))
        self._change(message=(text, colour))

    def unmark(self, tasks: Sequence[Task]) -> None:
        keys = {task.key for task in tasks}
        self._change(marked=tuple(task for task in self.scene.marked if task.key not in keys))

    def doubt(self) -> None:
        self._change(doubts=self.scene.doubts + 1)

    # For the handlers

    def ask(self, dialog: ModalScreen[Any], then: Callable[[Any], Any] | None = None) -> bool:
        """A question that comes late must not cut into typing."""
        if free := isinstance(self.screen, View):
            self._change(message=None)
            self.push_screen(dialog, then)
        return free

    def reveal(self, task: Task) -> None:
        if self.scene.snapshot.shows(task):
            self.navigator.reveal_on_board(task)
        else:
            self._narrow("", partial(self.navigator.reveal_on_board, task))

    def _narrow(self, project: str, then: Callable[[], object]) -> None:
        """In turn with the changes, so that the next key acts on what this one shows."""
        self.writer.in_turn(partial(self.feed.narrow, project), lambda _: then())

    def judged(self) -> None:
        self.navigator.view.judged()

    def hand_over(
        self,
        command: list[str],
        folder: str | None = None,
        env: Mapping[str, str] | None = None,
        *,
        linger: bool = False,
    ) -> int:
        """This holds up the UI loop, which has no terminal to draw on meanwhile.

        With `linger`, what a command said as it failed stays on screen until it has been read.
        """
        with nullcontext() if self.is_headless else self.suspend():
            status = in_foreground(command, folder, env)
            if status and linger and not self.is_headless:
                await_enter()
            self.drop_typed_ahead()
        return status

    # Input

    async def before_key(self) -> None:
        self._looked = time.time()
        if self.writer.pending:
            await self.writer.caught_up(_PATIENCE)
            await self.caught_up()

    def refuse_paste(self, limit: int) -> None:
        self.say(f"Not pasted: it is over {limit:,} characters", ink.BAD)

    def say_words_are_dropped(self) -> None:
        text = self.scene.message[0] if self.scene.message else ""
        if not text.startswith(_DROPPED):
            self.say(" · ".join(filter(None, [_DROPPED, text])), ink.WARN)

    async def command(self, key: str, typed_at: float, *, after_escape: bool) -> bool:
        if isinstance(self.screen, Confirm) and self.screen.gives_way_to(key, typed_at):
            self.screen.close()
            await self.caught_up()
        view, action = self.screen, self._bound.get(key)
        if isinstance(view, Question) and view.begins_a_word(key):
            self.drop_words()
        if not isinstance(view, View):
            return False
        if action and after_escape and not action.safe_after_escape:
            self._refuse(action, f"Alt+{key} does nothing; {key} alone is: {action.label}")
        elif action:
            with suppress(TimeoutError):
                async with asyncio.timeout(0 if action.group == "Cockpit" else _PATIENCE):
                    await view.ready_for(action)
            self.act(action, view.selection(typed_at))
        return True

    def on_act(self, message: Act) -> None:
        if isinstance(self.screen, View):
            self._looked = time.time()
            self.act(BY_ID[message.action])

    def on_say(self, message: Say) -> None:
        self.say(message.text, message.colour)

    def on_narrow(self, message: Narrow) -> None:
        self._narrow(message.project, partial(self._switch, "board"))

    def on_open_task(self, message: OpenTask) -> None:
        self.navigator.open("task", message.task)

    def on_open_output(self, message: OpenOutput) -> None:
        self.navigator.open("output", message)

    def act(self, action: Action, chosen: Selection | None = None) -> None:
        view = self.navigator.view
        try:
            if action.writes and self.scene.read_only:
                raise Refusal(f"{action.label}: this cockpit is read-only")
            if view.VIEW not in action.views:
                raise Refusal(
                    f"{action.label}: not in this view, only in {', '.join(action.views)}"
                )
            if method := getattr(view, f"do_{action.id}", None):
                method()
            else:
                chosen = chosen or view.selection(time.monotonic())
                self._method_for(action)(chosen.for_action(action))
        except Refusal as refusal:
            self._refuse(action, str(refusal))
        except (MusterError, OSError) as error:
            self._refuse(action, describe(error), ink.BAD)
        view.update_footer()

    def _refuse(self, action: Action, why: str, colour: str = ink.WARN) -> None:
        self.say(why, colour)
        if action.takes_text:  # words for a box that never opened must not act as keys
            self.drop_words()

    def _method_for(self, action: Action) -> Callable[[Selection], None]:
        if action.id in TABS:
            return lambda _: self._switch(action.id)
        method: Callable[[Selection], None] | None = getattr(self, f"do_{action.id}", None)
        handlers = iter(_HANDLERS)
        while method is None:
            name = next(handlers)
            kind = getattr(import_module(f"muster.cockpit.handlers.{name}"), name.capitalize())
            method = getattr(kind(self, self.writer, self.drafts), f"do_{action.id}", None)
        return method

    # The actions that are the app's own

    def _switch(self, tab: str) -> None:
        if tab != self.navigator.tab:
            self.unmark(self.scene.marked)  # or a key would act on tasks that are out of sight
        self.navigator.switch(tab)

    def do_back(self, _: Selection) -> None:
        self._change(message=None)
        view = self.navigator.view
        if self.scene.away and view.away:
            self._change(absence=None)
        elif self.scene.marked and view.away:
            self.unmark(self.scene.marked)
        elif view.step_back():
            return
        elif self.scene.snapshot.project and self.navigator.at_rest:
            self._narrow("", partial(self.say, "Showing all projects", ink.GOOD))
        else:
            self.navigator.leave()

    def do_mark(self, chosen: Selection) -> None:
        if chosen.task is None:
            raise Refusal("No task is selected")
        if chosen.task.key in self.scene.marks:
            self.unmark([chosen.task])
        else:
            self._change(marked=(*self.scene.marked, chosen.task))

    def do_next_need(self, _: Selection) -> None:
        self.unmark(self.scene.marked)  # the keys that it names are for this task
        self.say(self.navigator.next_need(), ink.NEED)

    def do_output(self, chosen: Selection) -> None:
        self.navigator.open_output(chosen)

    def do_diff(self, chosen: Selection) -> None:
        self.navigator.open_diff(chosen)

    def do_palette(self, chosen: Selection) -> None:
        from muster.cockpit.modals.palette import palette

        def open_task(task: Task) -> None:
            self.reveal(task)
            self.navigator.open("task", task)

        act = partial(self.act, chosen=chosen)
        self.ask(palette(self.scene, self.navigator.view.VIEW, act, open_task, self.post_message))

    def _use_theme(self, wanted: str) -> None:
        name = themes.usable(wanted, self._depth)
        self.register_theme(themes.theme(name, self._depth))
        self.theme = name

    def do_theme(self, _: Selection) -> None:
        if self._depth is None:
            raise Refusal("NO_COLOR is set, so there is only one theme")
        self._use_theme(themes.THEMES[(themes.THEMES.index(self.theme) + 1) % len(themes.THEMES)])
        said = partial(self.say, f"Theme: {self.theme}", ink.GOOD)
        self.writer.in_turn(partial(save_theme, self.theme), lambda _: said())

    def do_redraw(self, _: Selection) -> None:
        self.doubt()
        redraw(self)

    def do_quit(self, _: Selection) -> None:
        self.exit()
