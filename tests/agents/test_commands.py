from itertools import pairwise

import pytest

from muster.agents.presets import Call, command_for, preset_named
from muster.model.settings import PRESETS


def launch(preset, **more):
    return command_for(
        preset, Call("/work dir", "/board", "/run", "/run/prompt.md", env={"PATH": ""}, **more)
    )


@pytest.mark.parametrize("preset", [name for name in PRESETS if name != "acp"])
def test_model_and_args_are_passed_on(preset):
    argv = launch(preset, model="big", args=["--extra", "a b"]).argv
    assert argv[0] == preset_named(preset).PROGRAM
    assert {("--model", "big"), ("--extra", "a b")} <= set(pairwise(argv))
    assert "--model" not in launch(preset).argv


def test_unknown_preset_names_the_known_ones():
    with pytest.raises(ValueError, match="choose from claude, codex"):
        launch("faults")


@pytest.mark.parametrize(
    ("preset", "flag", "author", "reviewer"),
    [
        ("claude", "--permission-mode", "acceptEdits", "default"),
        ("gemini", "--approval-mode", "auto_edit", "default"),
    ],
)
def test_safe_mode_with_the_board_in_reach(preset, flag, author, reviewer):
    assert (flag, author) in pairwise(launch(preset).argv)
    assert (flag, reviewer) in pairwise(launch(preset, reviewer=True).argv)
    assert "/board" in launch(preset).argv
