import subprocess
import sys

CHECK = """
from types import SimpleNamespace
from shop import ships_free
assert not ships_free(SimpleNamespace(is_large=False, is_local=True))
"""


def test_in_a_child():
    subprocess.run([sys.executable, "-c", CHECK], check=True, env={})
