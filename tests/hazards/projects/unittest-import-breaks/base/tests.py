import unittest

import rates


class Rates(unittest.TestCase):
    def test_loads(self):
        self.assertTrue(rates)
