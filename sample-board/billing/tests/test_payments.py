from decimal import Decimal
from unittest import TestCase

from billing.payments import payments


class Payments(TestCase):
    def test_at_once(self) -> None:
        self.assertEqual(payments(Decimal(660)), [660])
