import pytest

from muster.model.errors import MusterError
from muster.model.settings import allowed_commands
from muster.store.settings_file import parse_settings

CLEAN = """\
agents:
  eng: {preset: codex, count: 3, tags: [api, ui]}
  aria: {}
  monica: {command: [python3, "010", "no"], role: reviewer}
review: [monica, human]
retry_delay: 90s
git_history: true
limits: {daily_cost: 20, run_time: 1h, log_size: 1048576}
"""
AS_TYPED = """\
\ufeff---
Agents:
    eng:
        Preset: Codex
        count: "3"
        tags: API, ui   # ours
    aria:
    monica: {command: [python3, 010, no], role: Reviewer}
Review: @Monica, human
retry-delay: 1m 30s
git_history: Yes
gate:
limits: {dailyCost: $20, run_time: 60 minutes, log_size: 1 MB}
""".replace("\n", "\r\n")


def test_settings_as_typed_read_like_clean_ones():
    settings = parse_settings(CLEAN.encode())
    assert parse_settings(AS_TYPED.encode()) == settings
    assert settings.agents["monica"].command == ("python3", "010", "no")
    assert (settings.retry_delay, settings.limits.run_time, settings.limits.attempts) == (
        90,
        3600,
        3,
    )


def test_allowed_commands_as_people_write_them():
    settings = parse_settings(b"gate: [sh, my tests]\nallow: ['make *', '', ' npm ci ']")
    assert allowed_commands(settings) == ["sh 'my tests'", "make", "npm ci"]


def test_a_limit_can_be_turned_off_but_false_is_still_a_command():
    settings = parse_settings(b"gate: false\nreview: none\nlimits: {silence: off}")
    assert (settings.gate, settings.review, settings.limits.silence) == ("false", (), None)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("agents: {a: {preset: acp}}", "acp needs a `command`"),
        ("agents: {a: {preset: claude, memory: 600}}", "such as 600MB"),
        ("allow: ['Bash(make *)']", "expected a command"),
        ("agnets: {}", "muster.yml:1: agnets: unknown key; did you mean 'agents'?"),
        (
            "agents:\n  rex:\n    comand: x",
            "3: agents.rex.comand: unknown key; did you mean 'command'",
        ),
        ("agents: {a: {preset: cluade}}", "did you mean 'claude'"),
        ("agents: [a, b]", "agents: expected `key: value`"),
        ("agents: {a: {command: []}}", "the list is empty"),
        ("agents: {a: {args: --fast}}", "agents.a.args: expected a list"),
        ("agents: {a: {prices: {input: 1}}}", "expected output"),
        ("agents: {../x: {}}", "expected a name"),
        ("agents: {a: {count: 2}, a-1: {}}", "a-1 is taken"),
        (
            "agents: {monica: {}}\nreview: monika",
            "2: review: expected human, none or an agent, got 'monika'; did you mean 'monica'",
        ),
        ("workspace: worktrees", "workspace: got 'worktrees'; did you mean 'worktree'"),
        ("land: zzz", "land: got 'zzz'; expected one of merge, pull_request, squash"),
        ("notify_on: [zzz]", "notify_on: got 'zzz'; see `muster help projects`"),
        ("zzz: 1", "zzz: unknown key; see `muster help settings`"),
        ("limits: {atempts: 1}", "did you mean 'attempts'? See `muster help settings`"),
        ("machines: {m: {nomad: {zzz: 1}}}", "machines.m.nomad.zzz: unknown key; see `muster help"),
        ("running: 4", "running: unknown key; it belongs under limits; see"),
        ("preset: claude", "it belongs under agents.NAME; see"),
        ("limits: {gate: x}", "limits.gate: unknown key; it belongs at the top"),
        ("agents:\n  a:\n    # old\n    command: echo a: b", "4: agents.a.command: not valid YAML"),
        ("allow: [a\ngate: b", ": allow: not valid YAML"),
        ("limits:\n  running: many", "2: limits.running: expected a whole number, got 'many'"),
        ("limits: {running: 0}", "at least 1"),
        ("limits: {run_time: soon}", "a duration such as"),
        ("limits: {daily_cost: '1,50'}", "a number such as"),
        ("statuses: {qa: reveiw}", "did you mean 'review'"),
        ("gate: a\ngate: b", "2: gate: appears twice"),
        ("agents:\n\trex: {}", "2: a tab"),
        ("gate: echo a: b", "quote"),
        ("```yaml\ngate: a\n```", "1: a markdown code fence"),
        ("just words", "expected `key: value`"),
        ("a: " + "[" * 50_000, "nested"),
        ("#" * 300_000, "256 KiB"),
        ("agents: &a {<<: {<<: *a}}", "nested"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_names_the_key_and_what_was_expected(text, message):
    with pytest.raises(MusterError) as caught:
        parse_settings(text.encode())
    assert message in caught.value.message


def test_no_break_spaces_from_a_web_page_indent_and_separate():
    pasted = parse_settings("limits:\n\xa0\xa0running:\xa02\ngate:\xa0make\n".encode())
    assert (pasted.limits.running, pasted.gate) == (2, "make")


def test_another_encoding_says_so(project):
    (project.board / "muster.yml").write_bytes("name: Café".encode("utf-16"))
    assert "not UTF-8" in project.refused("list")["error"]
