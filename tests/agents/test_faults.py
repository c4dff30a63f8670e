from datetime import datetime

import pytest

from muster.agents.presets.faults import Trouble, reset_time

NOW = datetime(2026, 12, 25, 18, 17, 20).timestamp()


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("You've hit your weekly limit · resets 6pm", "limit"),
        ("API Error: Request rejected (429)", "limit"),
        ("You exceeded your current quota. See https://ai.google.dev/rate-limits", "limit"),
        ("You exceeded your current quota, please check your plan and billing details", "login"),
        ("Credit balance is too low", "login"),
        ("Not logged in · Please run /login", "login"),
        ("API key not valid. Please pass a valid API key.", "login"),
        ("The prompt is 429 tokens too long", None),
        ("429 Request too large for tokens per min", None),
        ("stream disconnected, url: http://127.0.0.1:4290/v1, request id: 401", None),
    ],
)
def test_whose_fault(text, fault):
    assert Trouble(text).fault == fault


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        ("Please try again in 20s.", NOW + 20),
        ("Please retry in 1m30.5s", NOW + 90.5),
        ("try again in 500ms", NOW + 0.5),
        ("Try again in 2 days 3 hours.", NOW + 51 * 3600),
        ("Try again at 6:17 PM.", datetime(2026, 12, 25, 18, 18).timestamp()),
        ("Try again at 6:15 PM.", datetime(2026, 12, 25, 18, 16).timestamp()),
        ("resets 12am", datetime(2026, 12, 26, 0, 1).timestamp()),
        ("resets Jan 2 at 9am", datetime(2027, 1, 2, 9, 1).timestamp()),
        ("Try again at Dec 28th, 2026 12:05 PM.", datetime(2026, 12, 28, 12, 6).timestamp()),
        ("Try again later.", None),
    ],
)
def test_reset_time(text, moment):
    assert reset_time(text, NOW) == moment


def test_a_quoted_response_body_gives_way_to_its_message():
    text = 'API Error: 429 {"type":"error","error":{"type":"x","message":"Slow \\"down\\""}}'
    assert Trouble(text).cause == 'API Error: 429 Slow "down"'
