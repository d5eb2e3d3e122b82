"""Git, layout and source text."""

import codecs
import re
import shlex

import pytest

from fencewalk.change.patches import apply_patch
from fencewalk.errors import CannotReview
from tests.support.projects import commit, git, make_repo, review_repo, write_files
from tests.support.shop import AFTER, BEFORE, CHECK, EXPECTED, make_shop, notes, statuses

TEST = {"tests/test_shop.py": CHECK.format(module="shop")}


def test_shallow_clone(tmp_path, review):
    origin = make_shop(tmp_path)
    git(tmp_path, "clone", "-q", "--depth=1", "--no-single-branch", origin.as_uri(), "clone")
    clone = tmp_path / "clone"
    with pytest.raises(CannotReview, match="shallow") as refusal:
        review_repo(clone, base="origin/main")
    git(clone, *shlex.split(re.search("`git (fetch.*?)`", str(refusal.value))[1]))
    assert statuses(review(clone, base="origin/main")) == EXPECTED


def test_binary_rename_delete(tmp_path, review):
    padding = "".join(f"RATE_{number} = {number}\n" for number in range(20))
    base = {**TEST, "old.py": padding + BEFORE, "a.py": "A = 1", "b.py": "B = 2", "c.py": "C = 3"}
    gone = dict.fromkeys(["old.py", "a.py", "b.py", "c.py"])
    head = {**gone, "shop.py": padding + AFTER, "moved.py": "C = 3", "logo.png": b"\x89\0\xff"}
    record = review(make_repo(tmp_path, base, head))
    assert statuses(record) == EXPECTED
    assert {note.path for note in record.not_checked} >= {"a.py", "b.py", "moved.py", "logo.png"}


def test_ignored_build_files(tmp_path, review):
    files = {".gitignore": "_version.py\n*.so\n", "store/__init__.py": "from . import _version\n"}
    repo = make_shop(tmp_path, files, "store/shop.py", "store.shop")
    commit(repo, {"store/fast.c": "int fast;"})
    write_files(repo, {"store/_version.py": "VERSION = 1", "store/fast.so": b"\x7fELF"})
    record = review(repo)
    assert statuses(record) == EXPECTED
    assert "store/fast.c Changed, but the tests ran with the checkout's compiled" in notes(record)


def test_monorepo_subdir(tmp_path, review):
    base = {
        "services/shop/pyproject.toml": "[project]\nname = 'shop'\n",
        "services/shop/shop.py": BEFORE,
        "services/shop/names.py": "import os\n",
        "services/shop/tests/test_shop.py": TEST["tests/test_shop.py"],
        "services/bank/test_bank.py": "import not_installed\n",
    }
    head = {"services/shop/shop.py": AFTER, "services/shop/names.py": "import sys\n"}
    record = review(make_repo(tmp_path, base, head))
    assert statuses(record) == EXPECTED
    assert record.suites[0].root == "services/shop"
    assert "services/shop/names.py Imports and declarations" in notes(record)


def test_submodule(tmp_path, review):
    data = make_repo(tmp_path / "data", {"__init__.py": "RATE = 1"}, {"__init__.py": "RATE = 2"})
    uses = "from data import RATE\n\ndef test_pinned():\n    assert RATE == 2\n"
    repo = make_shop(tmp_path, {"tests/test_data.py": uses})
    git(repo, "-c", "protocol.file.allow=always", "submodule", "add", "-q", str(data), "data")
    commit(repo, {})
    record = review(repo)
    assert statuses(record) == EXPECTED
    assert (record.suites[0].tests, record.suites[0].failing) == (2, [])


@pytest.mark.parametrize(
    ("opening", "encoding"),
    [(codecs.BOM_UTF8, "utf-8"), (b"# coding: latin-1\r\n", "latin-1")],
    ids=["bom", "latin1"],
)
def test_crlf_bom_latin1(tmp_path, review, opening, encoding):
    before, after = (
        opening + f"# café\n{text}".replace("\n", "\r\n").encode(encoding)
        for text in (BEFORE, AFTER)
    )
    repo = make_repo(tmp_path, {**TEST, "shop.py": before}, {"shop.py": after})
    record = review(repo)
    assert statuses(record) == EXPECTED
    edited = {apply_patch(repo, mutant.patch)["shop.py"] for mutant in record.mutants}
    assert edited == {
        after.replace(b"order.is_large", b"True"),
        after.replace(b" and order.is_local", b""),
        before,
    }


def test_form_feed(tmp_path, review):
    opening = "# one\x0c\x1c\x85\u2028 line\n\x0c\n"
    before, after = ((opening + text).encode() for text in (BEFORE, AFTER))
    record = review(make_repo(tmp_path, {**TEST, "shop.py": before}, {"shop.py": after}))
    assert statuses(record) == EXPECTED
    assert {mutant.line for mutant in record.mutants} == {4}


def test_non_ascii_columns(tmp_path, review):
    after = "# coding: latin-1\n" + AFTER.replace("free = ", "'éé\t'; free = ")
    before = "# coding: latin-1\n" + BEFORE
    repo = make_repo(tmp_path, {**TEST, "shop.py": before}, {"shop.py": after.encode("latin-1")})
    record = review(repo)
    assert statuses(record) == EXPECTED
    assert "    'éé\t'; free = True and order.is_local" in [m.after for m in record.mutants]
