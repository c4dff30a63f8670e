from unittest import TestCase

from billing.quote import first_year


class Quote(TestCase):
    def test_one_site(self) -> None:
        self.assertEqual(first_year(1), 660)

    def test_ten_percent_off(self) -> None:
        self.assertEqual(first_year(24), 14_256)
