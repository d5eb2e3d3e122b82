"""Real tests for the search to start from, read from text."""

import textwrap

from fencewalk.languages.python.variants import seeds

PATH = "tests/test_lib.py"


def seed_of(text, test="test_it", files=None):
    """`files` are the repository's other files, by path."""
    data = {
        path: textwrap.dedent(one).encode() for path, one in {PATH: text, **(files or {})}.items()
    }
    conftests = [one for path, one in data.items() if path.endswith("conftest.py")]
    return seeds.TestFile(data[PATH], conftests, PATH, data.get).seed(f"{PATH}::{test}")


def seed_with(body, arguments=""):
    return seed_of(f"def test_it({arguments}):\n{textwrap.indent(body, '    ')}")


def any_body(luck, depth=0):
    """A test's body of the statements that real ones have, nested in every way."""
    values = ["1", "'a\\n\"é'", "x", "[x, 2]", "{'k': (1,)}", "f(x, k=None)", "f'{g(1)}'", "()"]
    values += ["x[1, 2:3]", "x.y(*z)", "[n for n in x]", "lambda: 3", "-1.5", "9" * 400]
    simple = ["x = {}", "z = f({})", "x.add({})", "assert f({}) == {}", "assert {} in x", "return"]
    simple += ["self.assertEqual(*{})", "self.assertRaises(E, *{})", "assert_ok({}, {})", "pass"]
    simple += ["import os", "assert not x.y({})", "x.assert_called_with({})", "y = list({})[0]"]
    headers = ["with pytest.raises(E):", "with f({}) as z:", "with self.subTest(), g():", "if {}:"]
    headers += ["for x in [{}, {}]:", "for x, z in {}:", "while x:", "def g():", "class C:"]
    lines = []
    for _ in range(luck.randint(1, 4)):
        is_block = depth < 2 and luck.random() < 0.35
        lines.append(
            luck.choice(headers if is_block else simple).format(*luck.choices(values, k=2))
        )
        lines += [textwrap.indent(any_body(luck, depth + 1), "    ")] if is_block else []
    return "\n".join(lines)
