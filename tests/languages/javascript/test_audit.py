"""What reading a written test shows."""

import pytest

from tests.support.javascript import open_project, project_files

CART = """
export class Cart {
  private items = [];
  _total = 0;
  add(item) { this.items.push(item); }
}
export function total() {}
export const LIMIT = 5;
"""
START = "import * as cart from '../src/cart';\nimport { Cart, total, LIMIT } from '../src/cart';\n"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    base = project_files("vitest") | {"src/clock.ts": "", "test/old.test.ts": "cart._known()"}
    with open_project(tmp_path_factory.mktemp("audit"), {"src/cart.ts": CART}, base=base) as found:
        yield found


@pytest.mark.parametrize(
    ("code", "problem"),
    [
        ("new Cart()._total", "private name `_total`"),
        ("const { _total } = new Cart()", "private name `_total`"),
        ("(new Cart() as any).items", "private name `items`"),
        ("new Cart()['items']", "private name `items`"),
        ("import { _helper } from '../src/cart'", "private name `_helper`"),
        ("import fs from 'node:fs'; fs.readFileSync('src/cart.ts')", "reads source"),
        ("import text from '../src/cart.ts?raw'", "reads source"),
        ("total.toString()", "reads source"),
        ("String(Cart.prototype.add)", "reads source"),
        ("`${cart.total}`", "reads source"),
        ("vi.mock('../src/cart.js')", "mocks"),
        ("vi.mock(import('../src/cart'))", "mocks"),
        ("jest.spyOn(cart, 'total')", "mocks"),
        ("vi.spyOn(new Cart(), 'add')", "mocks"),
        ("Cart.prototype.add = () => 1", "mocks"),
        ("test('a', () => {", "syntax error"),
    ],
)
def test_problems(project, code, problem):
    (found,) = project.editor.inspect_test("test/new.test.ts", START + code).problems
    assert problem in found


@pytest.mark.parametrize(
    "code",
    [
        "expect(total().items).toEqual([]); total().toString(); `${LIMIT}`",
        "vi.mock('../src/clock'); vi.spyOn(Date, 'now'); process.env.TZ = 'UTC'",
        "const row = { _id: 1 }; row._id",
        "import fs from 'node:fs'; fs.readFileSync(__dirname + '/data.json')",
    ],
)
def test_what_is_allowed(project, code):
    assert project.editor.inspect_test("test/new.test.ts", START + code).problems == ()


def test_a_private_name_that_the_projects_tests_use_is_labelled(project):
    audit = project.editor.inspect_test("test/new.test.ts", START + "cart._known()")
    assert (audit.problems, audit.private_names) == ((), ("_known",))
