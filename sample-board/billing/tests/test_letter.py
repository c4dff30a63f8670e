from datetime import date
from unittest import TestCase

from billing.letter import letter

TEXT = letter("Oakhollow Bakery", 2, date(2026, 3, 1))


class Letter(TestCase):
    def test_total(self) -> None:
        self.assertIn("First year: $1,320.00", TEXT)
