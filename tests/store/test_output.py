"""Following a run's output while its writer goes on."""

import os
from pathlib import Path

import pytest

from muster.store.runs import Output


@pytest.fixture
def output(project):
    found = Output(project.store(), "run")
    os.makedirs(os.path.dirname(found.path))
    return found


def texts(lines):
    return [line.text for line in lines]


def test_a_shorter_log_in_the_same_inode_is_read_from_its_start(output):
    Path(output.path).write_text("12:00:00 said   long ago\n" * 9)
    output.read()
    Path(output.path).write_text("12:00:01 said   now\n")
    assert texts(output.read()) == ["now"]


def test_a_line_that_grows_while_it_is_skipped_loses_nothing_after_it(output, monkeypatch):
    Path(output.path).write_text("12:00:00 said   " + "x" * 100)
    stat = os.fstat

    def stat_then_grow(descriptor):
        info = stat(descriptor)
        monkeypatch.setattr(os, "fstat", stat)
        with open(output.path, "a") as file:
            file.write("xxxx\n12:00:01 said   next\n")
        return info

    monkeypatch.setattr(os, "fstat", stat_then_grow)
    assert texts(output.read(limit=50) + output.read(limit=50)) == ["next"]
