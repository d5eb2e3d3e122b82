"""Writes a script and its one check as a test in the style of the test that it came from."""

import ast
import copy
import io
import re
import textwrap
import tokenize
import unicodedata
from collections.abc import Mapping, Sequence
from keyword import iskeyword

from fencewalk.languages.python.source import last_name, unstarred
from fencewalk.languages.python.variants.code import (
    EXPECT,
    bound,
    last_block,
    literal,
    used,
    write,
)
from fencewalk.languages.python.variants.facts import Facts
from fencewalk.languages.python.variants.functions import parameters
from fencewalk.languages.python.variants.nesting import closed
from fencewalk.languages.python.variants.seeds import Seed, is_table
from fencewalk.languages.variants import EXPECTED, IT, WARNING, Check

# A subject with a longer check gets a line of its own.
MAX_LINE = 76
MAX_REMARK = 71
MAX_INLINED = 40
# These only give a test something to use, so one that does not use them can do without.
_PASSIVE = re.compile(
    r"tmp_?(path|dir)(_factory)?|monkeypatch|mocker|cap(sys|fd|log)|recwarn|request|benchmark"
)
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_METHODS = {
    "equals": "self.assertEqual({look}, {value})",
    "contains": "self.assertIn({value}, {look})",
    "lacks": "self.assertNotIn({value}, {look})",
    "True": "self.assertIs({look}, True)",
    "False": "self.assertIs({look}, False)",
    "None": "self.assertIsNone({look})",
    "is true": "self.assertTrue({look})",
    "is false": "self.assertFalse({look})",
    "same": "self.assertIs({look}, {value})",
    "instance": "self.assertIsInstance({look}, {value})",
    "near": "self.assertAlmostEqual({look}, {value}, places=4)",
    "throws": "self.assertRaises({})",
    "says": "self.assertRaisesRegex({}, {})",
    "warns": "self.assertWarns({})",
    "thrown": "caught.exception",
}
_STATEMENTS = {
    "equals": "assert {look} == {value}",
    "contains": "assert {value} in {look}",
    "lacks": "assert {value} not in {look}",
    "True": "assert {look} is True",
    "False": "assert {look} is False",
    "None": "assert {look} is None",
    "is true": "assert {look}",
    "is false": "assert not {look}",
    "same": "assert {look} is {value}",
    "instance": "assert isinstance({look}, {value})",
    "near": "assert {look} == pytest.approx({value})",
    "throws": "pytest.raises({})",
    "says": "pytest.raises({}, match={})",
    "warns": "pytest.warns({})",
    "thrown": "caught.value",
}
_IN_HEX = {r"\t": r"\x09", r"\n": r"\x0a", r"\r": r"\x0d"}
_NEED_PYTEST = ("throws", "says", "warns", "thrown", "near")


class _Replacing(ast.NodeTransformer):
    """Puts expressions in place of names, and the expected value in place of its mark."""

    def __init__(self, texts: Mapping[str, str]) -> None:
        self._texts = texts

    def visit_Name(self, node: ast.Name) -> ast.AST:
        is_read = node.id in self._texts and not isinstance(node.ctx, ast.Store)
        return ast.parse(self._texts[node.id], mode="eval").body if is_read else node

    def visit_If(self, node: ast.If) -> ast.AST | list[ast.stmt]:
        """A row's value may settle a branch."""
        self.generic_visit(node)
        match node.test:
            case ast.Constant(value):
                return (node.body if value else node.orelse) or ast.Pass()
            case ast.UnaryOp(ast.Not(), ast.Constant(value)):
                return (node.orelse if value else node.body) or ast.Pass()
            case ast.Compare(left, [ast.Eq() | ast.Is()], [right]) if literal(left) and literal(
                right
            ):
                return (node.body if literal(left) == literal(right) else node.orelse) or ast.Pass()
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if last_name(node.func) == EXPECT:
            value = ast.Name(EXPECTED, ast.Load()) if EXPECTED in self._texts else node.args[0]
            return self.visit(value)  # type: ignore[no-any-return]
        self.generic_visit(node)
        node.args = unstarred(node.args)
        node.keywords = [part for one in node.keywords for part in _by_name(one)]
        return node

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.AST:
        """A row's value may settle the whole text."""
        self.generic_visit(node)
        texts = []
        for part in node.values:
            match part:
                case ast.Constant(text) | ast.FormattedValue(ast.Constant(text), -1, None):
                    texts.append(str(text))
                case _:
                    return node
        return ast.Constant("".join(texts))

    def visit_FormattedValue(self, node: ast.FormattedValue) -> ast.AST:
        """Its format must stay an f-string."""
        node.value = self.visit(node.value)
        for part in getattr(node.format_spec, "values", ()):
            self.visit(part)
        return node


def _by_name(keyword: ast.keyword) -> list[ast.keyword]:
    match keyword:
        case ast.keyword(None, ast.Dict(keys, values)):
            names = [str(getattr(key, "value", "")) for key in keys]
            if all(name.isidentifier() and not iskeyword(name) for name in names):
                return list(map(ast.keyword, names, values))
    return [keyword]


def given(code: str, seed: Seed) -> set[str]:
    """The test's arguments that a script reads before it sets them."""
    found, assigned = set[str](), set[str]()
    for node in _Replacing({EXPECTED: "None"}).visit(ast.parse(code)).body:
        found |= used(node) - assigned
        assigned |= bound(node)
    return found & set(seed.arguments)


def body_of(code: str, seed: Seed, facts: Facts, expected: str | None = None) -> list[ast.stmt]:
    """The script by itself: the values of its test's row are written into it."""
    tree = ast.parse(code)
    texts = {EXPECTED: expected} if expected else {}
    reads = [one.id for one in ast.walk(tree) if isinstance(one, ast.Name)]
    opening: list[ast.stmt] = []
    for name in sorted(seed.columns & used(tree)):
        if not (value := facts.values.get(name)):
            continue
        if reads.count(name) == 1 or (len(value) < 12 and name not in bound(tree)):
            texts[name] = value
        elif name in given(code, seed):
            opening += ast.parse(f"{name} = {value}").body
    body = [*opening, *_Replacing(texts).visit(tree).body]
    return [node for node in ast.parse(write(body)).body if not isinstance(node, ast.Pass)]


def call_of(body: list[ast.stmt], look: str) -> str:
    """The last statements on one line, with short values in place of their names."""
    values = {
        target.id: ast.unparse(node.value)
        for node in body[:-1]
        if isinstance(node, ast.Assign) and isinstance(target := node.targets[0], ast.Name)
        if isinstance(node.value, ast.Constant) and target.id not in look
        if sum(target.id in bound(other) for other in body) == 1
    }
    rest = [one for one in body if not (isinstance(one, ast.Assign) and bound(one) & {*values})]
    rest = _Replacing(values).visit(ast.Module(rest, [])).body
    *before, last = [one for one in last_block(rest) if not isinstance(one, ast.ImportFrom)]
    texts = [ast.unparse(one) for one in before[-2:] if not hasattr(one, "body")]
    match [*before[-1:], last]:
        case [ast.Assign([ast.Name(name)], value), ast.Expr(ast.Name(shown))] if name == shown:
            if IT in (look or IT):
                return call_of([*before[:-1], ast.Expr(value)], look)
    if isinstance(last, ast.Expr) and IT in look:
        return "; ".join([*texts, ast.unparse(_looking(look, ast.unparse(last.value)))])
    return "; ".join([*texts, ast.unparse(last), *[look] * (look not in ("", EXPECTED, WARNING))])


def _looking(look: str, subject: str) -> ast.AST:
    return _Replacing({IT: subject}).visit(ast.parse(look, mode="eval"))  # type: ignore[no-any-return]


def write_test(
    seed: Seed,
    body: list[ast.stmt],
    check: Check,
    name: Sequence[str],
    why: str,
    imports: Mapping[str, str],
    warning: str = "",
) -> str:
    """`imports` are for names that the file may lack. `warning` is one that the script causes."""
    forms = _forms(seed)
    block = last_block(body)
    block[-1:] = ast.parse(_ending(block[-1], check, forms, used(ast.Module(body, [])))).body
    heads = [ast.unparse(one) for one in body if isinstance(one, ast.Import | ast.ImportFrom)]
    body = [one for one in body if not isinstance(one, ast.Import | ast.ImportFrom)]
    body = _tidied(_without_stand_ins(body, seed))
    code = closed(write(body))
    if warning:
        # Where the warning is the point, the set-up stays outside.
        is_last = check.look == WARNING and name[0] in ast.unparse(body[-1])
        is_last &= code == write(body)
        *before, warned = [*map(ast.unparse, body)] if is_last else [code]
        expecting = f"with {forms['warns'].format(warning)}:"
        code = "\n".join([*before, expecting, textwrap.indent(warned, "    ")])
    needs = used(ast.parse(code)) - seed.file.names - bound(ast.parse("\n".join([*heads, code])))
    known = {**imports, "pytest": "import pytest"}
    heads += [known[one] for one in sorted(needs) if one in known]
    header = _header(seed, code, _test_name(seed, name))
    inside = textwrap.indent("\n".join([*_remark(seed, why), _visible(code)]), "    ")
    return _requoted("\n".join([*heads, header, inside, ""]), seed.file.quote)


def _forms(seed: Seed) -> Mapping[str, str]:
    """As the neighbour has it: its name for `raises`, its order of values, its check of truth."""
    if not seed.uses_assert_methods:
        bare = [one for one in ("raises", "warns") if seed.file.imports.get(one) == f"pytest.{one}"]
        forms = {
            kind: form.removeprefix("pytest.") if any(one in form for one in bare) else form
            for kind, form in _STATEMENTS.items()
        }
        # A `TestCase` with plain assertions may be in a project that has no pytest.
        if seed.methods and "TestCase" in seed.file.text and "pytest" not in seed.file.names:
            forms |= {kind: _METHODS[kind] for kind in _NEED_PYTEST}
        return forms
    forms = dict(_METHODS)
    calls = [one for one in ast.walk(seed.node) if isinstance(one, ast.Call)]
    pairs = [one.args for one in calls if last_name(one.func) == "assertEqual" and one.args[1:]]
    if sum(len(literal(first)) - len(literal(second)) for first, second, *_ in pairs) > 0:
        forms["equals"] = "self.assertEqual({value}, {look})"
    if any(last_name(one.func) in ("assertTrue", "assertFalse") for one in calls):
        forms |= {"True": forms["is true"], "False": forms["is false"]}
    return forms


def _remark(seed: Seed, why: str) -> list[str]:
    """A docstring where its neighbour has one."""
    if why and ast.get_docstring(seed.node) and not re.search(r'\\|"""', why):
        return textwrap.wrap(f'"""{why}"""', MAX_REMARK, break_on_hyphens=False)
    return textwrap.wrap(why, MAX_REMARK, initial_indent="# ", subsequent_indent="# ")


def _visible(code: str) -> str:
    """`ast.unparse` leaves in a string the marks that only change the character before them."""
    return "".join(
        ascii(one)[1:-1] if unicodedata.category(one).startswith("M") else one for one in code
    )


def _without_stand_ins(body: list[ast.stmt], seed: Seed) -> list[ast.stmt]:
    """A variable that stands for a turn of a loop, and is read once, gives way to its value."""
    assignments = [one for one in ast.walk(seed.node) if isinstance(one, ast.Assign)]
    own = {name for one in assignments for name in bound(one)}
    names = [one.id for node in body for one in ast.walk(node) if isinstance(one, ast.Name)]
    values, kept = dict[str, str](), list[ast.stmt]()
    for node in body:
        match node:
            case ast.Assign([ast.Name(name)], ast.Constant() as value) if (
                name not in own and names.count(name) == 2 and len(ast.unparse(value)) < MAX_INLINED
            ):
                values[name] = ast.unparse(value)
            case _:
                kept.append(_Replacing(values).visit(node) if values else node)
    return ast.parse(write(kept)).body if values else body


def _tidied(body: list[ast.stmt]) -> list[ast.stmt]:
    """Without the names that nothing reads, and with `u` before all of its strings or none."""
    nodes = [node for one in body for node in ast.walk(one)]
    texts = [one for one in nodes if isinstance(one, ast.Constant) and isinstance(one.value, str)]
    if any(one.kind for one in texts):
        for one in texts:
            one.kind = "u"
    read = used(ast.Module(body, []))
    for item in nodes:
        match item:
            case ast.withitem(_, ast.Name(name)) if name not in read:
                item.optional_vars = None
    return _without_unread(body, read)


def _without_unread(body: list[ast.stmt], read: set[str]) -> list[ast.stmt]:
    kept = list[ast.stmt]()
    for node in body:
        match node:
            case ast.Assign([ast.Name(name)], value) if name not in read and node is not body[-1]:
                # An object may have to stay alive, as a receiver of signals does.
                is_object = isinstance(value, ast.Call) and last_name(value.func)[:1].isupper()
                is_call = any(isinstance(one, ast.Call | ast.Await) for one in ast.walk(value))
                kept += [node] if is_object else [ast.Expr(value)] * is_call
            case ast.With() | ast.AsyncWith():
                node.body = _without_unread(node.body, read)
                kept.append(node)
            case ast.Pass() | ast.Expr(ast.Name() | ast.Subscript(ast.Name())) if (
                node is not body[-1]
            ):
                pass
            case _:
                kept.append(node)
    return kept


def _ending(last: ast.stmt, check: Check, forms: Mapping[str, str], taken: set[str]) -> str:
    statement = ast.unparse(last)
    is_unread = check.thrown or check.kind == "runs" or check.look == WARNING
    if is_unread and isinstance(last, ast.Assign) and isinstance(last.targets[0], ast.Name):
        statement = ast.unparse(last.value)
    if is_unread and isinstance(last, ast.Expr) and isinstance(last.value, ast.Attribute):
        statement = f"_ = {statement}"  # Linters refuse an attribute that stands alone.
    if check.kind == "runs" or check.look in (EXPECTED, WARNING):
        return statement
    if check.thrown:
        expecting = forms[check.kind].format(check.thrown, check.value)
        header = f"with {expecting}{' as caught' * bool(check.look)}:"
        detail = _assertion(check, forms["thrown"], forms) if check.look else ""
        return f"{header}\n{textwrap.indent(statement, '    ')}\n{detail}"
    if not isinstance(last, ast.Expr):
        return f"{statement}\n{_assertion(check, '', forms)}"
    is_idle = isinstance(last.value, ast.Name | ast.Attribute)
    if IT not in check.look:
        return f"{statement * (not is_idle)}\n{_assertion(check, '', forms)}"
    whole = _assertion(check, statement, forms)
    if len(whole) <= MAX_LINE or is_idle or check.value in ("True", "False"):
        return whole
    result = "outcome" if "result" in taken else "result"
    return f"{result} = {statement}\n{_assertion(check, result, forms)}"


def _assertion(check: Check, subject: str, forms: Mapping[str, str]) -> str:
    form: str = "equals" if check.kind == "throws" else check.kind
    value, look = check.value, check.look
    if found := re.fullmatch(r"bool\((.*)\)", look):
        form, look = f"is {value.lower()}", found[1]
    elif (found := re.fullmatch(r"isinstance\((.*), ([\w.]+)\)", look)) and value == "True":
        form, look, value = "instance", found[1], found[2]
    elif look.startswith(f"{IT} is ") and value == "True":
        form, look, value = "same", IT, look.rpartition(" ")[2]
    elif value in ("True", "False") and look == IT and _is_comparison(subject):
        form = f"is {value.lower()}"
    elif form == "equals" and value in forms:
        form = value
    elif form == "equals" and re.fullmatch(r"-?\d+\.(?!0$|5$)\d+(e.*)?", value):
        form = "near"
    look = ast.unparse(_looking(look, subject or "None"))
    return forms[form].format(look=f"({look})", value=value)


def _is_comparison(code: str) -> bool:
    return isinstance(ast.parse(code, mode="eval").body, ast.Compare)


def _words_of(name: Sequence[str]) -> list[str]:
    return re.findall(r"[a-z0-9]+", _HUMP.sub(" ", " ".join(name).replace("NaN", "nan")).lower())


def _test_name(seed: Seed, name: Sequence[str]) -> str:
    words = [word for word in _words_of(name) if word not in ("a", "an", "the")]
    if re.fullmatch(r"test[A-Z][A-Za-z0-9]*", seed.node.name):
        return "test" + "".join(word.capitalize() for word in words)
    return "_".join(["test", *words])


def _header(seed: Seed, code: str, name: str) -> str:
    node = copy.deepcopy(seed.node)
    needed, mentioned = given(code, seed), bound(ast.parse(code))
    node.decorator_list = [
        one for one in node.decorator_list if not is_table(one) and "xfail" not in ast.unparse(one)
    ]
    spare = {one for one in seed.arguments if one in mentioned or _only_gives(seed, one, needed)}
    if any("patch" in ast.unparse(one) for one in node.decorator_list):
        spare = set()  # Each patch fills an argument by its place.
    dropped = (spare | seed.columns) - needed
    node.args.args = [one for one in node.args.args if one.arg not in dropped]
    node.name, node.body = name, [ast.Pass()]
    return ast.unparse(node).strip().rpartition("\n")[0]


def _only_gives(seed: Seed, name: str, needed: set[str], depth: int = 0) -> bool:
    """Whether a fixture just makes a value, and touches nothing that the script uses."""
    own = (one for one in seed.methods if one.name == name and one.decorator_list)
    fixture = next(own, seed.file.fixtures.get(name))
    if _PASSIVE.fullmatch(name) or not fixture or depth > 3:
        is_idle = depth == 0 or name.startswith(("tmp", "request"))
        return bool(_PASSIVE.fullmatch(name)) and is_idle
    gives = isinstance(last := fixture.body[-1], ast.Return) and last.value is not None
    is_read = depth > 0 or name in used(ast.Module(seed.node.body, []))
    others = [one.arg for one in parameters(fixture) if one.arg != "self"]
    return (
        gives
        and is_read
        and not re.search(r"\.(objects|save|commit)\b|Factory", ast.unparse(fixture))
        and all(one not in needed and _only_gives(seed, one, needed, depth + 1) for one in others)
    )


def _requoted(code: str, quote: str) -> str:
    """`ast.unparse` prefers single quotes."""
    lines = code.split("\n")
    for token in reversed(list(tokenize.generate_tokens(io.StringIO(code).readline))):
        parts = re.fullmatch(r"([bfu]?)'([^'\"\n]*)'", token.string)
        if token.type == tokenize.STRING and parts:
            (row, start), (_, end) = token.start, token.end
            line, text = lines[row - 1], parts[2]
            if parts[1] == "b" and "\\x00" in text:  # In binary data, 10 is no line break.
                text = re.sub(r"\\.", lambda found: _IN_HEX.get(found[0], found[0]), text)
            lines[row - 1] = f"{line[:start]}{parts[1]}{quote}{text}{quote}{line[end:]}"
    return "\n".join(lines)
