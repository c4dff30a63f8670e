import subprocess
import sys

import pytest

from agents.transcripts import Replay, Stderr
from muster.agents.events import Outcome, Usage, as_cause
from muster.model.settings import PRESETS


def test_plain_program_hands_in_its_last_line():
    run = Replay(None, ["working", Stderr("429 rate limit"), "APPROVE", "  "])
    assert run.outcome == Outcome(True, "APPROVE")
    assert [kind for kind, _ in run.shown] == ["said"] * 4
    assert run.usage == Usage(None, None, None, None)


@pytest.mark.parametrize(
    ("lines", "exit_code", "cause"),
    [
        ([Stderr("401 Unauthorized"), "bye"], 3, "exit 3: 401 Unauthorized"),
        (["bye"], 3, "exit 3: bye"),
        ([], 1, "exit 1"),
        (["bye"], -9, "killed by SIGKILL"),
        ([], -200, "killed by signal 200"),
    ],
)
def test_plain_program_failure_is_never_a_fault(lines, exit_code, cause):
    run = Replay(None, lines, exit_code)
    assert (run.verdict, run.outcome.cause) == ((False, None), cause)


@pytest.mark.parametrize(
    "text",
    [
        "GET https://example.com/v1?alt=sse&key=hunter2hunter2 failed",
        "GET https://kim:hunter2@example.com/v1 failed",
        "Incorrect API key provided: hunter2hunter2 failed",
        "Authorization: Bearer hunter2.hunter2 failed",
        "OPENAI_API_KEY=hunter2hunter2 failed",
        '{"api_key": "hunter2hunter2"} failed',
        "sk-ant-hunter2hunter2 failed",
    ],
)
def test_cause_hides_secrets(text):
    assert "hunter2" not in as_cause(text)
    assert as_cause(text).endswith(" failed")


def test_cause_is_one_short_line_and_keeps_ordinary_words():
    assert as_cause("bad token: expired\n basic authentication") == (
        "bad token: expired basic authentication"
    )
    assert len(as_cause("word " * 10**6)) == 300


def modules_after(code):
    prelude = f"import sys; sys.path[:] = {sys.path!r}; "
    script = f"{prelude}{code}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-S", "-c", script], text=True).split())


def test_a_plain_run_imports_next_to_nothing():
    loaded = modules_after("from muster.agents.presets import reader_for; reader_for(None, '.')")
    assert "muster.agents.events" in loaded
    assert not loaded & {"re", "json", "typing", "enum"}


def test_presets_import_nothing_heavy():
    loaded = modules_after(
        f"from muster.agents.presets import reader_for; [reader_for(p, '.') for p in {[*PRESETS]}]"
    )
    assert not loaded & {"typing", "dataclasses", "pathlib", "msgspec", "muster.model.task"}
