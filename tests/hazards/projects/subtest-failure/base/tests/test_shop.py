import unittest
from types import SimpleNamespace

from shop import ships_free


class TestShop(unittest.TestCase):
    def test_orders(self):
        with self.subTest("small"):
            self.assertFalse(ships_free(SimpleNamespace(is_large=False, is_local=True)))
        with self.subTest("fine"):
            pass
