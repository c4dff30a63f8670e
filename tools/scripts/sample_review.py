"""A small git project with code in review, which the sample board has none of."""

import json
import subprocess
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

from muster.cli.main import run
from muster.cli.session import Session

_QUOTE = '''\
"""What a customer pays in the first year."""

from decimal import Decimal

from billing.prices import PER_SITE, SETUP_FEE


def discount(sites: int) -> Decimal:
    """A share of the subscription."""
    if sites > 20:
        return Decimal("0.10")
    return Decimal(0)


def first_year(sites: int) -> Decimal:
    if sites < 1:
        raise ValueError("no sites")
    subscription = PER_SITE * sites * 12
    total = subscription + SETUP_FEE
    return total * (1 - discount(sites))
'''
_TIERED = '''\
"""What a customer pays in the first year."""

from decimal import Decimal

from billing.prices import PER_SITE, SETUP_FEE, TIERS


def discount(sites: int) -> Decimal:
    """A share of the subscription, by volume."""
    for least, share in sorted(TIERS, reverse=True):
        if sites > least:
            return Decimal(share)
    return Decimal(0)


def first_year(sites: int) -> Decimal:
    if sites < 1:
        raise ValueError("a quote needs a site")
    subscription = PER_SITE * sites * 12
    saved = subscription * discount(sites)
    return subscription - saved + SETUP_FEE
'''
_PRICES = "PER_SITE = 45\nSETUP_FEE = 120\n"
_TEST = (
    "from billing.quote import first_year\n\n\ndef test_one():\n    assert first_year(1) == 660\n"
)
_BEFORE = {
    "billing/prices.py": _PRICES,
    "billing/quote.py": _QUOTE,
    "tests/test_quote.py": _TEST,
    "uv.lock": "revision = 1\n",
}
_AFTER = {
    "billing/prices.py": _PRICES + 'TIERS = [(20, "0.10"), (50, "0.15")]\n',
    "billing/quote.py": _TIERED,
    "tests/test_quote.py": _TEST + "\n\ndef test_volume():\n    assert first_year(24) == 11_784\n",
    "uv.lock": "revision = 2\n",
}
_BODY = """\
## Done when
- 10% off from 20 sites, 15% from 50
- The setup fee is never discounted
"""


def _write(folder, files):
    for name, text in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text(text)


def sample_review(root, **settings):
    """Task 1 is handed in, with one comment of the operator's. Returns the board's folder."""
    board = root / "board"

    def muster(*words):
        with redirect_stdout(StringIO()) as said:
            if run(["--board", str(board), "--json", *words], Session()):
                raise SystemExit(f"`muster {words[0]}` failed")
        return json.loads(said.getvalue())

    (board / "active").mkdir(parents=True, exist_ok=True)
    settings = {"name": "Frostline billing", "workspace": "worktree", **settings}
    _write(root, _BEFORE | {"board/muster.yml": json.dumps(settings)})
    muster("add", "Give volume discounts in tiers", "--body", _BODY)
    muster("add", "Show the saving on each quote", "--depends-on", "1")
    git = ["git", "-c", "user.name=Sample", "-c", "user.email=sample@example.com"]
    for words in (["init", "-b", "main"], ["add", "-A"], ["commit", "-m", "Start"]):
        subprocess.run([*git, *words], cwd=root, check=True, capture_output=True)
    muster("worker", "reload")
    _write(muster("next", "--as", "aria")["workdir"], _AFTER)
    muster(
        "submit", "1", "--as", "aria", "--note", "The tiers are in prices.py, for sales to edit."
    )
    muster("comment", "1", "billing/quote.py:11", "Exactly 20 sites should earn it too: use >=")
    return board
