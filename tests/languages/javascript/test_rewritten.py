"""A refactoring is not undone if the old code is sure to do the same."""

import pytest

from fencewalk.languages.javascript.outline import JavaScriptOutline
from fencewalk.languages.survey import survey

CHAIN = "if (a === 1) { x(); } else if (a === 2 || a === 3) { y(); } else { z(); }"
SWITCH = "switch (a) { case 1: x(); break; case 2: case 3: { y(); break; } default: z(); }"
LEAVES = "if (b) break; x();"
EARLY = "if (a.at(0) === 1) { return 1; } if (a.at(0) === 2) { y(); }"
EARLY_SWITCH = "switch (a.at(0)) { case 1: { return 1; } case 2: { y(); break; } }"


@pytest.mark.parametrize(
    ("old", "new", "is_same"),
    [
        (CHAIN, SWITCH, True),
        (EARLY, EARLY_SWITCH, True),
        ("if (a) { return 1; } else { x(); }", "if (a) return 1; x();", True),
        ("if (!a) return 1; return 2;", "return a ? 2 : 1;", True),
        ("if (a !== 1) x(); else y();", "if (a === 1) y(); else x();", True),
        ("let c = x(); y(c);", "const c = x(); y(c);", True),
        (CHAIN, SWITCH.replace("x(); break;", "x();"), False),
        (CHAIN.replace("===", "=="), SWITCH, False),
        (
            CHAIN.replace("x();", "if (b) break; x();"),
            SWITCH.replace("x();", "if (b) break; x();"),
            False,
        ),
        (EARLY.replace("return 1", "x()"), EARLY_SWITCH.replace("return 1", "x(); break"), False),
        (EARLY.replace(".at", ".pop"), EARLY_SWITCH.replace(".at", ".pop"), False),
        ("if (a) { x(); } else { y(); }", "if (a) x(); y();", False),
        ("if (a) return 1; else { const b = 2; }", "if (a) return 1; const b = 2;", False),
    ],
)
def test_only_a_choice_that_may_differ_is_undone(old, new, is_same):
    base, head = (
        JavaScriptOutline("a.ts", f"function f(a, b) {{ for (;;) {{ {one} end(); }} }}".encode())
        for one in (old, new)
    )
    assert any(one.family == "undo" for one in survey(base, head, [1]).mutations) != is_same
