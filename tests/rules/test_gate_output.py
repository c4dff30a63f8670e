"""The ends of test runners' output, cut short."""

import pytest

from muster.rules.gate_output import failing_tests, summary
from repositories import repository

MAKE = "\nmake: *** [Makefile:2: test] Error 1\nmake: Leaving directory '/srv/shop'\n"
OUTPUTS = {
    "pytest": (
        "___ test_p[a - b] ___\nE   AssertionError: no - way\n=== short test summary info ===\n"
        "FAILED test_a.py::test_p[a - b] - AssertionError: no - way\nERROR test_b.py\n"
        "=== 1 failed, 1 passed, 1 error in 0.01s ===",
        ["test_a.py::test_p[a - b]", "test_b.py"],
        "1 failed, 1 passed, 1 error in 0.01s",
    ),
    "unittest": (
        "FAIL: test_u (test_a.T.test_u)\n-----\nAssertionError: 1 != 2\n\n-----\n"
        "Ran 2 tests in 0.001s\n\nFAILED (failures=1)",
        ["test_a.T.test_u"],
        "Ran 2 tests in 0.001s: FAILED (failures=1)",
    ),
    "go": (
        "--- FAIL: TestCart (0.00s)\n    --- FAIL: TestCart/empty (0.00s)\nFAIL\n"
        "FAIL\tshop/cart\t0.01s\nok  \tshop/tax\t0.02s\nFAIL",
        ["TestCart/empty"],
        "FAIL shop/cart 0.01s",
    ),
    "cargo": (
        "failures:\n    tests::adds_up\n\ntest result: FAILED. 1 passed; 1 failed\n\n"
        "error: test failed, to rerun pass `--lib`",
        ["tests::adds_up"],
        "test result: FAILED. 1 passed; 1 failed",
    ),
    "jest": (
        "FAIL ./b.spec.js\n  cart\n    ✕ totals (3 ms)\n\n  ● cart › totals\n\n"
        "Test Suites: 1 failed, 1 total\nTests:       1 failed, 1 passed, 2 total\nTime: 0.389 s",
        ["cart › totals"],
        "Tests: 1 failed, 1 passed, 2 total",
    ),
    "vitest": (
        " FAIL  b.spec.js > cart > totals\n Test Files  1 failed (1)\n"
        "      Tests  1 failed | 1 passed (2)\n   Duration  433ms",
        ["b.spec.js > cart > totals"],
        "Tests 1 failed | 1 passed (2)",
    ),
    "tap": (
        "not ok 1 - adds up\nok 2 - fine\nnot ok 3 - later # TODO\n1..3\n# pass 2\n# fail 1",
        ["adds up"],
        "2 passed, 1 failed",
    ),
    "rspec": (
        "2 examples, 1 failure\n\nFailed examples:\n\nrspec ./spec/cart_spec.rb:4 # Cart totals",
        ["Cart totals"],
        "2 examples, 1 failure",
    ),
    "green": ("....\n12 passed in 0.4s", [], "12 passed in 0.4s"),
    "unknown": ("checking\nthe total is off", [], "the total is off"),
    "silent": ("", [], ""),
}


@pytest.mark.parametrize(("output", "tests", "line"), OUTPUTS.values(), ids=OUTPUTS)
def test_the_failing_tests_and_the_telling_line_are_found(output, tests, line):
    assert (failing_tests(output + MAKE), summary(output + MAKE)) == (tests, line)


def test_tests_that_passed_are_not_why_a_gate_failed():
    assert summary(f"12 passed in 0.4s\nWould reformat a.py{MAKE}", failed=True).startswith("Would")


def test_a_red_gate_names_its_test_in_the_hold_and_on_the_next_revision(project):
    gate = "test -e fix || { echo 'FAILED t.py::test_fee - no'; echo '1 failed'; false; }"
    repository(project, "echo x > a", gate=gate, review=["human"], limits={"attempts": 1})
    project.work()
    assert project.task(1)["blocked"].endswith("the gate failed: t.py::test_fee")
    returned = project.json("submit", 1) and project.task(1)["hand_in"]["returned"]
    assert returned == "The gate failed: t.py::test_fee\nThe operator finished it"
