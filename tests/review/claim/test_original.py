from fencewalk.change import open_change
from fencewalk.languages.interface import Hints
from fencewalk.languages.python.language import Python
from fencewalk.review.claim.original import SOURCE_CHARACTERS, Original
from tests.support.projects import lean_python, make_repo


def test_the_code_that_a_claim_names_is_found_in_a_large_project(tmp_path):
    methods = "".join(f"    def step_{n}(self):\n        return {n}\n\n" for n in range(2000))
    files = {f"shop/part{n}.py": "# The total of an order is wrong when...\n" for n in range(20)}
    files |= {
        "shop/cart.py": f"import math\n\nclass Cart:\n{methods}    def add_tax(self): pass\n",
        "tests/test_cart.py": "def test_tax(): Cart().add_tax()\n",
        "tests/test_login.py": "def test_login(): pass\n",
    }
    repo = make_repo(tmp_path, files, {"shop/cart.py": None})
    claim = "The total of an order is wrong after add_tax"
    with open_change(repo, base="main", head="change", patch=None) as change:
        [project] = Python().discover(change, [], Hints(python=lean_python()))
        original = Original(project)
        sources = original.sources(claim)
        assert original.nearest_test_path(claim) == "tests/test_cart.py"
    assert sources[0].path == "shop/cart.py"
    assert all(text in sources[0].text for text in ("import math", "class Cart:", "def add_tax"))
    assert sum(len(source.text) for source in sources) < SOURCE_CHARACTERS
