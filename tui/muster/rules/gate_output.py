"""What a gate's output says: which tests failed, and its one most telling line."""

import re

from muster.model.text import one_line, printable

_TIME = r"(?: \(?\d[\d.]* ?m?s\)?)?"
# Each runner's patterns, best first. The first that matches names its tests, as most runners
# print a failure more than once, and spell it differently each time.
_FAILURES = (
    (  # pytest
        r"^(?:FAILED|ERROR) ([^\s(]\S*?\.\w+(?:::[^\s\[]+(?:\[.*?\])?)?)(?: - .*)?$",
        r"^(\S+::.+?) (?:FAILED|ERROR)\b",
        r"^_{3,} (?:ERROR (?:at \w+ of|collecting) )?(\S.*?) _{3,}$",
    ),
    (  # unittest
        r"^(?:FAIL|ERROR): \w+ \(([\w.<>]+\.test\w*)\)",
        r"^(?:FAIL|ERROR): (\w+) \([\w.<>]+\)",
    ),
    (r"^\s*--- FAIL: (\S+)", r"^FAIL\t(\S+) \[(?:build|setup) failed\]"),  # go
    (  # cargo and nextest
        r"^\s+FAIL \[ *[\d.]+s\] (?:\(.*?\) )?\S+ (\S+)$",
        r"^    (\S.*)$(?=(?:\n    .+)*\n\ntest result: FAILED)",
        r"^---- (.+) stdout ----$",
        r"^test (.+) \.\.\. FAILED$",
    ),
    (  # vitest, jest and node
        r"^ FAIL  (\S.* > .+)$",
        r"^  ● (?!Console$|Test suite failed to run$)(.+)$",
        rf"^\s*[✕×✖] (?!failing tests:|\d+ problems?\b)(.+?){_TIME}$",
        r"^ ?FAIL +(\S+\.[cm]?[jt]sx?)\b",
    ),
    (  # TAP and prove
        r"^\s*not ok\b(?!.*# *(?i:todo|skip))(?: \d+(?= \S))?(?: -)? (.+?)(?: # .*)?$",
        r"^#\s+Failed test '(.+)'$",
    ),
    (r"^rspec \S+ # (.+)$",),
)
_COUNTS = re.compile(
    r"\b\d+ (?:passed|failed|passing|failing|errors?|examples?|problems?)\b"
    r"|^(?:OK|FAILED)(?: \(.*\))?$|^Result: (?:PASS|FAIL)$|^no tests ran\b"
)
_ALL_PASSED = re.compile(r"^(?!.*\b[1-9]\d* (?:fail|error)).*(?:\b\d+ passed|\b0 failures|\bOK$)")
_ERROR = re.compile(r"(?i)\berror(?:\[\w+\])?:|\w+Error\b|\bnot found$|^FAIL\s+\S")
_NOISE = re.compile(
    r"g?make(?:\[\d+\])?: (?:(?:Entering|Leaving) directory|\*\*\* .*Error \d+|Target .* not rem)"
    r"|npm (?:ERR!|error|notice|warn)|error Command failed|info Visit|Done in |ELIFECYCLE"
    r"|error: (?:\w+ failed, to rerun|could not compile|[Rr]ecipe .* failed)"
    r"|exit status \d+$|(?:FAIL|PASS)$|[\W_]*$"
)
_NOTHING_RAN = "test result: ok. 0 passed; 0 failed"  # cargo says so of each empty target


def failing_tests(output: str) -> list[str]:
    """In the order that they were printed. Empty if no runner's format is recognised."""
    text = "\n".join(line.rstrip() for line in printable(output).split("\n"))
    names: list[str] = []
    for patterns in _FAILURES:
        names += next(filter(None, (re.findall(one, text, re.MULTILINE) for one in patterns)), [])
    parents = {name.rpartition("/")[0] for name in names}  # go fails a subtest's test too
    return list(dict.fromkeys(one_line(name, 200) for name in names if name not in parents))


def summary(output: str, *, failed: bool = False) -> str:
    """The last count of tests or the last error, else the last line that says anything.

    If the gate `failed`, it was after any tests that passed.
    """
    lines = [one_line(line).strip("= ") for line in output.split("\n")]
    lines = [line for line in lines if not (_NOISE.match(line) or line.startswith(_NOTHING_RAN))]
    tally = _tally(lines)
    if tally and not (failed and _ALL_PASSED.search(tally)):
        return tally
    if failed:
        passes = [at for at, line in enumerate(lines, 1) if _ALL_PASSED.search(line)]
        lines = lines[max(passes, default=0) :]
    telling = [line for line in lines if _COUNTS.search(line) or _ERROR.search(line)] or lines
    return one_line(telling[-1], 200) if telling else ""


def _tally(lines: list[str]) -> str:
    """unittest and node spread theirs over several lines."""
    end = "\n".join(lines[-8:])
    if found := re.search(r"(?m)^(Ran \d+ tests? in \S+)\n((?:OK|FAILED).*)\Z", end):
        return f"{found[1]}: {found[2]}"
    if found := re.search(r"(?m)^[#ℹ] pass (\d+)\n[#ℹ] fail (\d+)$", "\n".join(lines)):
        return f"{found[1]} passed" + ("" if found[2] == "0" else f", {found[2]} failed")
    return ""
