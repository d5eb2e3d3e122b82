import unittest
from types import SimpleNamespace

from shop import ships_free

OPEN = []


class InOpenShop(unittest.TestSuite):
    def run(self, result):
        OPEN.append(True)
        super().run(result)
        OPEN.clear()


class Shop(unittest.TestCase):
    def test_small_order(self):
        self.assertTrue(OPEN)
        with self.subTest("small"):
            self.assertFalse(ships_free(SimpleNamespace(is_large=False, is_local=True)))
        with self.subTest("fine"):
            pass


def load_tests(loader, tests, pattern):
    return InOpenShop(tests)
