import gc

import pytest


@pytest.fixture(autouse=True)
def seldom_collected():
    """Collecting took a sixth of these tests' time. The real cockpit freezes its heap instead."""
    before = gc.get_threshold()
    gc.set_threshold(100_000)
    yield
    gc.set_threshold(*before)
