import pytest

from fencewalk.languages.statements import ignored_lines

# `@` stands for the mark, and a line that starts with `!` must come out as ignored.
CASES = [
    ("a.py", " a = 1\n!b = 2  @\n c = 3"),
    ("a.py", "!if a:  @\n!    b()\n!\n!    c()\n else:\n     d()\n e()"),
    ("a.py", " if a:\n     b()\n!else:  @\n!    d()\n e()"),
    ("a.py", " if a:\n     b()\n!elif c:  @\n!    d()\n else:\n     e()"),
    ("a.py", " if a:\n!    b()  @\n     c()"),
    ("a.py", "!if (a and\n!        b):  @\n!    c('''\n!text''')\n!    d()\n e()"),
    ("a.py", " try:\n     a()\n!except E:  @\n!    b()\n c()"),
    ("a.py", " class A:\n!    def f(\n!        self,\n!    ):  @\n!        return 1\n     b = 2"),
    ("a.py", " @\n!def f():\n!    return 1\n g = 2"),
    ("a.py", "!a = f(\n!    1,\n!)  @\n b = 2"),
    ("a.py", " a = {\n!    1: [  @\n!        2,\n     ],\n     3: 4,\n }"),
    ("a.py", "!if a ?? b:  @\n!    c()\n d()"),
    ("a.js", "!if (a) { @\n!  b();\n } else {\n   c();\n }"),
    ("a.js", " if (a) {\n   b();\n!} else { @\n!  c();\n }\n d();"),
    ("a.js", "!if (a) @\n!  b();\n c();"),
    ("a.ts", "!items.forEach((item: Item) => { @\n!  use(item);\n });\n c();"),
]


@pytest.mark.parametrize(("path", "picture"), CASES)
def test_a_mark_covers_the_statement_or_block_that_it_stands_on(path, picture):
    rows = picture.split("\n")
    mark = f"{'#' if path.endswith('.py') else '//'} fencewalk: ignore"
    source = "".join(f"{row[1:]}\n" for row in rows).replace("@", mark).encode()
    expected = {number for number, row in enumerate(rows, 1) if row.startswith("!")}
    assert ignored_lines(path, source) == expected
