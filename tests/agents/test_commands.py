import json
import tomllib
from itertools import pairwise

import pytest

from muster.agents.presets import Call, command_for, preset_named
from muster.model.settings import PRESETS


def launch(preset, **more):
    return command_for(preset, Call("/work dir", "/board", "/run", "/run/prompt.md", **more))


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
        ("claude", "--permission-mode", "acceptEdits", "dontAsk"),
        ("codex", "--sandbox", "workspace-write", "workspace-write"),
        ("gemini", "--approval-mode", "auto_edit", "default"),
    ],
)
def test_safe_mode_with_the_board_in_reach(preset, flag, author, reviewer):
    assert (flag, author) in pairwise(launch(preset).argv)
    assert (flag, reviewer) in pairwise(launch(preset, reviewer=True).argv)
    assert "/board" in launch(preset).argv


def test_gemini_policy_allows_muster_and_the_operators_mode_is_not_doubled():
    started = launch("gemini", args=["--approval-mode=yolo"])
    [(name, policy)] = started.files.items()
    assert ("--policy", f"/run/{name}") in pairwise(started.argv)
    assert [rule["commandPrefix"] for rule in tomllib.loads(policy)["rule"]] == ["muster"]
    assert "--approval-mode" not in started.argv


def test_opencode_allows_muster_after_denying_the_rest():
    permission = json.loads(launch("opencode", reviewer=True).env["OPENCODE_PERMISSION"])
    assert list(permission["bash"].items()) == [("*", "deny"), ("muster *", "allow")]
    assert permission["edit"] == "deny"


def test_openclaw_layers_the_operators_config_over_a_guarded_shell(tmp_path, monkeypatch):
    own = tmp_path.resolve() / "own.json"
    own.write_text("{}")
    monkeypatch.setenv("OPENCLAW_CONFIG_PATH", str(own))
    monkeypatch.delenv("OPENCLAW_INCLUDE_ROOTS", raising=False)
    started = launch("openclaw")
    defaults, last = json.loads(started.files["openclaw.json"])["$include"]
    assert json.loads(started.files[defaults])["tools"]["exec"]["mode"] == "auto"
    assert (last, started.env) == (str(own), {"OPENCLAW_INCLUDE_ROOTS": str(own.parent)})
    assert "--config" not in launch("openclaw", args=["--isolated"]).argv
