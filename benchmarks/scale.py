"""Generated projects: one of the usual size, then ten times its diff, then ten times its suite."""

import tempfile
from pathlib import Path

from benchmarks.timing import cold_review, plain_run, print_row
from tests.support.projects import make_repo

# Changed modules, and files of other tests.
SIZES = {"usual": (2, 10), "diff x 10": (20, 10), "suite x 10": (2, 102)}
FUNCTIONS_PER_MODULE = 4
# Nothing tests the boundary, so each function has a missed mutant, as real changes do.
FUNCTION = """
def fee_{n}(weight, express):
    price = weight * {rate}
    if weight > 50:
        price -= 5
    if express:
        return price + 7
    return price
"""
TEST = """
@pytest.mark.parametrize(
    ("weight", "express", "extra"), [(2, False, 0), (2, True, 7), (51, False, -5)]
)
def test_fee_{n}(weight, express, extra):
    assert fees.fee_{n}(weight, express) == weight * {rate} + extra
"""
OTHER_TESTS = """
import pytest

@pytest.mark.parametrize("size", range(3000, 3050))
def test_sorting(size):
    assert sorted(range(size), key=str)[0] == 0
"""


def generate(folder: Path, modules: int, other_files: int) -> Path:
    """The changed modules' tests are spread evenly among the others."""
    base = {f"tests/test_{n:03}_other.py": OTHER_TESTS for n in range(other_files)}
    head = {}
    for module in range(modules):
        code, tests = (
            "".join(text.format(n=n, rate=n + 2) for n in range(FUNCTIONS_PER_MODULE))
            for text in (FUNCTION, TEST)
        )
        head[f"shop/fees_{module}.py"] = code
        imports = f"import pytest\nfrom shop import fees_{module} as fees\n"
        place = (2 * module + 1) * other_files // (2 * modules)
        head[f"tests/test_{place:03}_fees_{module}.py"] = imports + tests
    repo: Path = make_repo(folder, {**base, "shop/__init__.py": ""}, head)
    return repo


def report(python: Path, jobs: int) -> None:
    print_row("Project", "Tests", "Plain run", "Mutants", "Missed", "fencewalk", "Peak memory")
    for name, size in SIZES.items():
        with tempfile.TemporaryDirectory(prefix="scale-") as folder:
            repo = generate(Path(folder), *size)
            review = cold_review(repo, python, jobs)
            suite = review.record["suites"][0]["tests"], f"{plain_run(repo, python):.2f} s"
        mutants = len(review.record["mutants"]), review.count("missed")
        print_row(name, *suite, *mutants, f"{review.seconds:.1f} s", f"{review.megabytes:.0f} MB")
