import unittest


class Broken(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        raise ValueError("no shop")

    def test_a(self):
        pass

    def test_b(self):
        pass


class Skipped(Broken):
    @classmethod
    def setUpClass(cls):
        raise unittest.SkipTest("closed")
