"""Cuts a test into scripts that assert nothing, and a script into shorter ones."""

import ast
import copy
import functools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from fencewalk.languages.python.source import dotted_name, last_name
from fencewalk.languages.python.variants.code import (
    EXPECT,
    INSIDE,
    Block,
    Import,
    bound,
    is_script,
    literal,
    read,
    used,
    write,
)
from fencewalk.languages.python.variants.functions import parameters
from fencewalk.languages.python.variants.nesting import opened
from fencewalk.languages.python.variants.seeds import Seed

MAX_SCRIPTS = 24
MAX_TURNS = 6
# For a test that gives no other script: new calls can still start from its fixtures.
IDLE = "None"
_EXPECTS_ERROR = re.compile(r"raises|assert_?[rR]aises\w*|failUnlessRaises")
_ONLY_CHECKS = re.compile(r"warns|deprecated_call|assert\w+|subTest|test")
_COMPARES = re.compile(
    r"assert_?(Not|not_)?_?(Almost|Count|Dict|List|Tuple|Set|Sequence|MultiLine|Query[Ss]et|HTML"
    r"|JSON|array_|frame_|series_|almost_)?([eE]quals?|[iI]s|IsNot|Greater\w*|Less\w*|allclose)"
    r"|eq_|ne_|is_"
)
_CHECKS_FIRST = re.compile(
    r"assert_?(True|False|true|false|Is(Not)?None|(Not)?IsInstance|(Not)?Regex\w*|(Not)?Contains"
    r"|Redirects|Template\w+|FormError|that|)|ok_"
)
_HELPER = re.compile(r"_*(assert|check|verify|expect)\w*")
# What tests spell an expected value with.
_BUILDERS = re.compile(r"textwrap|dedent|set|dict|OrderedDict|[dD]ecimal|datetime|timedelta")
_EXPECTED = re.compile(r"expect|want|result|output|answer", re.IGNORECASE)


@dataclass(frozen=True)
class _Step:
    """A statement, or the header of a block around the deeper steps after it."""

    node: ast.stmt
    depth: int
    # It was the subject of an assertion, and is kept only for what it may change.
    was_checked: bool = False


def cut(seed: Seed) -> list[str]:
    body = [*seed.row, *seed.node.body]
    if any(map(_is_too_new, ast.walk(seed.node))):
        return [IDLE]
    body = opened(body, _Cutter(seed, set()).is_check)
    cutter = _Cutter(seed, bound(ast.Module(body, [])))
    steps = cutter.walk(body, [], 0)
    if steps and not cutter.found:
        cutter.found.append(steps)
    local = cutter.assigned | set(seed.arguments)
    codes = list(dict.fromkeys(write(_nested(_needed(one, local))) for one in cutter.found))
    codes = list(filter(is_script, codes[:: -(-len(codes) // MAX_SCRIPTS) or 1]))
    codes += filter(is_script, [own for code in codes[:2] for own in _with_own_set_up(seed, code)])
    codes = ["\n".join([*seed.imports_for(used(read(code).tree)), code]) for code in codes]
    return [write(read(code).tree.body) for code in codes] or [IDLE]


class _Cutter:
    def __init__(self, seed: Seed, assigned: set[str]) -> None:
        self._seed, self.assigned = seed, assigned
        self.found: list[list[_Step]] = []

    def walk(self, body: Sequence[ast.stmt], steps: list[_Step], depth: int) -> list[_Step]:
        """Adds to `found`, and returns the steps that later statements come after."""
        for node in body:
            if len(self.found) > 4 * MAX_SCRIPTS:
                break
            if (subjects := self._subjects(node)) is not None:
                subjects = [one for one in subjects if not self._is_given(one)] or subjects
                for subject in [part for one in subjects for part in (*_within(one), one)]:
                    self.found.append([*steps, _Step(ast.Expr(self._whole(subject)), depth)])
                kept = [one for one in subjects if self._may_change_state(one)]
                steps = [*steps, *(_Step(ast.Expr(one), depth, True) for one in kept)]
            elif isinstance(node, Block):
                steps = self._block(node, steps, depth)
            elif self._checks_within(node):
                for branch in _branches(node):
                    self.walk(branch, steps, depth)
            elif not _is_idle(node):
                steps = [*steps, _Step(node, depth)]
        return steps

    def is_check(self, node: ast.stmt) -> bool:
        return self._subjects(node) is not None

    def _block(self, node: Block, steps: list[_Step], depth: int) -> list[_Step]:
        called = [last_name(getattr(item.context_expr, "func", None)) for item in node.items]
        header = copy.copy(node)
        header.items = [
            item
            for item, name in zip(node.items, called, strict=True)
            if not (_EXPECTS_ERROR.fullmatch(name) or _ONLY_CHECKS.fullmatch(name))
        ]
        opened = [*steps, _Step(header, depth)] if header.items else steps
        inside = self.walk(node.body, opened, depth + bool(header.items))
        if len(inside) == len(opened):
            return steps
        if len(header.items) < len(node.items):
            self.found.append(inside)
        return steps if any(map(_EXPECTS_ERROR.fullmatch, called)) else inside

    def _checks_within(self, node: ast.stmt) -> bool:
        return isinstance(node, ast.If | ast.For | ast.Try | ast.While) and any(
            isinstance(one, ast.Return | Block) or self.is_check(one)
            for one in ast.walk(node)
            if isinstance(one, ast.stmt)
        )

    def _subjects(self, node: ast.stmt) -> list[ast.expr] | None:
        """What an assertion is about. None for any other statement."""
        match node:
            case ast.Assert(test):
                return _actual(test)
            case ast.Expr(ast.Call(func, arguments, keywords) as call):
                name = last_name(func)
            case _:
                return None
        if _EXPECTS_ERROR.fullmatch(name):
            rest = arguments[2 if re.search("Regex|Message", name) else 1 :]
            return [ast.Call(rest[0], rest[1:], keywords)] if rest else []
        if _COMPARES.fullmatch(name):
            return _sides(arguments[:2])
        if _CHECKS_FIRST.fullmatch(name):
            return _actual(arguments[0]) if arguments else []
        if re.fullmatch(r"assert_?(Not)?In", name):
            return arguments[1:2]
        if re.match(r"assert_(called|not_called|has_calls|any_call|awaited)", name):
            return [func.value] if isinstance(func, ast.Attribute) else []
        if name == "fail":
            return []
        is_own = isinstance(func, ast.Name) or dotted_name(func) == f"self.{name}"
        if is_own and (name in self._seed.home.checkers or _is_helper(func)):
            # What it is given is a subject too, as it may hide what it compares that with.
            given = [one for one in arguments[:1] if isinstance(one, ast.Attribute | ast.Call)]
            return [self._expecting(call), *given]
        return None

    def _expecting(self, call: ast.Call) -> ast.Call:
        """A helper's call, with its expected value marked: by name, or else the last of several."""
        call = copy.deepcopy(call)
        helper = self._seed.home.checkers.get(last_name(call.func))
        names = [one.arg for one in parameters(helper) if one.arg != "self"] if helper else []
        named = [at for at, name in enumerate(names[: len(call.args)]) if _EXPECTED.search(name)]
        for keyword in call.keywords:
            if re.fullmatch("expected|want|result|output", keyword.arg or ""):
                keyword.value = ast.Call(ast.Name(EXPECT), [keyword.value], [])
                return call
        for at in named[:1] or [len(call.args) - 1] * (len(call.args) > 1):
            if not isinstance(call.args[at], ast.Starred):
                call.args[at] = ast.Call(ast.Name(EXPECT), [call.args[at]], [])
        return call

    def _is_given(self, side: ast.expr) -> bool:
        """Such as `[name, 2]`, `dedent("a")` or a column of the test's table: no result."""
        is_display = isinstance(side, ast.List | ast.Tuple | ast.Set | ast.Dict | ast.JoinedStr)
        has_call = any(isinstance(one, ast.Call) for one in ast.walk(side))
        is_spelled = (is_display and not has_call) or all(map(_BUILDERS.fullmatch, used(side)))
        return is_spelled or (isinstance(side, ast.Name) and side.id in self._seed.columns)

    def _whole(self, subject: ast.expr) -> ast.expr:
        """A variable in place of one of its parts: every part is looked at."""
        if isinstance(subject, ast.Attribute) and subject.attr == "__dict__":
            subject = subject.value
        root = subject
        while isinstance(root, ast.Attribute | ast.Subscript):
            root = root.value
        return root if isinstance(root, ast.Name) and root.id in self.assigned else subject

    def _may_change_state(self, subject: ast.expr) -> bool:
        match subject:
            case ast.Call(ast.Attribute(ast.Name(owner))) | ast.Call(
                ast.Name("next"), [ast.Name(owner)]
            ):
                return owner in self.assigned
        return False


def _is_too_new(node: ast.AST) -> bool:
    """Only a newer Python than ours can write it."""
    return vars(ast).get(type(node).__name__) is not type(node)


def _is_helper(func: ast.expr) -> bool:
    name = last_name(func)
    is_method = isinstance(func, ast.Attribute)
    return bool(_HELPER.fullmatch(name)) and (is_method or name.startswith("assert"))


def _is_idle(node: ast.stmt) -> bool:
    match node:
        case ast.Pass() | ast.Return() | ast.Continue() | ast.Break() | ast.Raise():
            return True
        case ast.Expr(ast.Constant() | ast.Call(ast.Name("print"))):
            return True
    return False


def _branches(node: ast.stmt) -> Iterator[list[ast.stmt]]:
    """Each way through a statement that asserts; for a loop, each of its first turns."""
    if not isinstance(node, ast.For):
        yield from filter(None, (getattr(node, "body", []), getattr(node, "orelse", [])))
        return
    turns = getattr(node.iter, "elts", None) or [
        ast.parse(f"list({ast.unparse(node.iter)})[{turn}]", mode="eval").body for turn in range(3)
    ]
    for value in turns[:MAX_TURNS]:
        pairs = [(node.target, value)]
        names, parts = (getattr(one, "elts", ()) for one in pairs[0])
        if names and len(names) == len(parts):
            pairs = list(zip(names, parts, strict=True))
        yield [*(ast.Assign([target], one) for target, one in pairs), *node.body]


def _actual(test: ast.expr) -> list[ast.expr]:
    match test:
        case ast.Compare(_, [ast.In() | ast.NotIn()], [container]) if not literal(container):
            return [container]
        case ast.Compare(left, _, rights):
            return _sides([left, *rights])
        case ast.BoolOp(_, parts):
            return [one for part in parts for one in _actual(part)]
        case ast.UnaryOp(ast.Not(), inner) | ast.Call(ast.Name("isinstance"), [inner, _]):
            return _actual(inner)
        case ast.Call(ast.Attribute(inner, "startswith" | "endswith")):
            return [inner]
    return [test]


def _within(subject: ast.expr) -> list[ast.expr]:
    """The result of which an assertion looks at only a part."""
    match subject:
        case ast.Call(ast.Name("len" | "bool" | "type"), [inner]) | ast.Call(
            ast.Attribute(inner, "strip" | "lower" | "upper" | "split"), []
        ):
            return [inner]
    return []


def _sides(sides: Sequence[ast.expr]) -> list[ast.expr]:
    """Those that are not plainly the expected value."""
    open_sides = [part for one in sides if not literal(one) for part in _unnegated(one)]
    return [one for one in open_sides if not re.search(r"expect|approx\(", ast.unparse(one))]


def _unnegated(side: ast.expr) -> list[ast.expr]:
    is_negated = isinstance(side, ast.UnaryOp) and isinstance(side.op, ast.Not)
    return _actual(side) if is_negated else [side]


def _needed(steps: Sequence[_Step], local: set[str]) -> list[_Step]:
    """Drops what the last step can't depend on, by the names in each."""
    kept, wanted = [steps[-1]], used(steps[-1].node)
    for step in reversed(steps[:-1]):
        node = step.node
        if isinstance(node, Block):
            is_needed = kept[-1].depth > step.depth
            parts: Sequence[ast.AST] = node.items
        else:
            touched, assigned = used(node) & local, bound(node)
            acts = any(isinstance(one, ast.Call) for one in ast.walk(node)) or not assigned
            is_shared = bool(touched & (wanted | {"self"})) or not (assigned or step.was_checked)
            is_needed = (
                bool(assigned & wanted) or (acts and is_shared) or isinstance(node, ast.ClassDef)
            )
            is_needed |= bool(getattr(node, "decorator_list", None))
            parts = [node]
            if is_needed and isinstance(node, ast.Assign):
                wanted -= assigned
        if is_needed:
            kept.append(step)
            wanted |= {name for part in parts for name in used(part)}
    return kept[::-1]


def _nested(steps: Sequence[_Step]) -> list[ast.stmt]:
    blocks: list[list[ast.stmt]] = [[]]
    for step in steps:
        del blocks[step.depth + 1 :]
        node = copy.copy(step.node)
        blocks[-1].append(node)
        if isinstance(node, Block):
            node.body = []
            blocks.append(node.body)
    return blocks[0]


def _flat(body: Sequence[ast.stmt], depth: int = 0) -> Iterator[_Step]:
    for node in body:
        yield _Step(node, depth)
        if isinstance(node, Block):
            yield from _flat(node.body, depth + 1)


def _with_own_set_up(seed: Seed, code: str) -> Iterator[str]:
    """The script making for itself what a short fixture or `setUp` gave it, so that it can vary."""
    for name in sorted(used(read(code).tree) & set(seed.arguments) & set(seed.file.fixtures)):
        fixture = seed.file.fixtures[name]
        *before, last = fixture.body
        needs = {one.arg for one in parameters(fixture)} - set(seed.arguments)
        if isinstance(last, ast.Return) and last.value and len(before) < 5 and not needs:
            made = [one for one in before if not _is_idle(one)]
            if dotted_name(last.value) != name:
                made.append(ast.Assign([ast.Name(name)], last.value))
            yield f"{write(made)}\n{code}"
    set_up = [one for one in seed.methods if one.name in ("setUp", "setup_method")]
    for node in set_up[0].body if set_up else ():
        match node:
            case ast.Assign([ast.Attribute(ast.Name("self"), name)], ast.Call() as value):
                own = re.sub(rf"\bself\.{name}\b", name, code)
                if own != code and name not in used(read(code).tree):
                    yield f"{name} = {ast.unparse(value)}\n{own}"


def with_turns(code: str, values: Mapping[str, str | None]) -> str:
    """With the values that a turn of a loop had, in place of the code that picked them."""
    if "= list(" not in code:
        return code
    tree = ast.parse(code)
    for body in [tree.body, *(one.body for one in ast.walk(tree) if isinstance(one, Block))]:
        for place, node in reversed(list(enumerate(body[:-1]))):
            match node:
                case ast.Assign([target], ast.Subscript(ast.Call(ast.Name("list")))):
                    names = [one.id for one in ast.walk(target) if isinstance(one, ast.Name)]
                    names = [name for name in names if name in used(tree)]
                    if all(values.get(name) for name in names):
                        texts = [f"{name} = {values[name]}" for name in names]
                        body[place : place + 1] = ast.parse("\n".join(texts)).body
    plainer = write(_nested(_fed(list(_flat(tree.body)), list(_flat(read(code).tree.body)))))
    # A loop over the results of the tested call can't do without that call.
    has_call = any(isinstance(one, ast.Call) for one in ast.walk(read(plainer).tree))
    return plainer if has_call else code


def with_spread(code: str, values: Mapping[str, str | None]) -> str:
    """With the items of `*arguments` and `**options` written out, so that each can be varied."""
    if "*" not in code:
        return code
    tree = ast.parse(code)

    def spelled(node: ast.expr) -> ast.expr:
        is_given = isinstance(node, ast.Name) and node.id not in bound(tree)
        text = values.get(ast.unparse(node)) if is_given else None
        return ast.parse(text, mode="eval").body if text and is_script(text) else node

    def arguments(one: ast.expr) -> list[ast.expr]:
        items = spelled(one.value) if isinstance(one, ast.Starred) else one
        is_spread = items is not one and isinstance(items, ast.List | ast.Tuple)
        return list(getattr(items, "elts", ())) if is_spread else [one]

    def keywords(one: ast.keyword) -> list[ast.keyword]:
        table = one.value if one.arg else spelled(one.value)
        if table is one.value or not isinstance(table, ast.Dict):
            return [one]
        names = [str(name) for key in table.keys for name in literal(key)]
        is_whole = len(names) == len(table.keys)
        return list(map(ast.keyword, names, table.values)) if is_whole else [one]

    for call in [one for one in ast.walk(tree) if isinstance(one, ast.Call)]:
        call.args = [part for one in call.args for part in arguments(one)]
        call.keywords = [part for one in call.keywords for part in keywords(one)]
    spread = write(tree.body)
    return spread if is_script(spread) and spread != write(read(code).tree.body) else code


@functools.lru_cache(maxsize=512)
def shortened(code: str) -> list[str]:
    steps = list(_flat(read(code).tree.body))
    plain = [at for at, step in enumerate(steps[:-1]) if not isinstance(step.node, Block | Import)]
    actions = [at for at in plain if not bound(steps[at].node)]
    # What is checked may be left by the statement before the last.
    cuts = [set(plain) - _sources(steps), set(actions)]
    cuts += [{len(steps) - 1}] * (len(steps) - 2 in plain)
    cuts += [set(actions[:end]) for end in range(len(actions) - 1, 1, -2)]
    cuts += [{at} for at in plain]
    rests = [_fed([one for at, one in enumerate(steps) if at not in cut], steps) for cut in cuts]
    from_outside = _free(steps)
    found = [write(_nested(rest)) for rest in rests if _free(rest) <= from_outside]
    for at, header in enumerate(steps):
        if isinstance(header.node, Block) and INSIDE not in used(header.node.items[0]):
            end = next(
                (n for n in range(at + 1, len(steps)) if steps[n].depth <= header.depth), None
            )
            inside = [_Step(one.node, one.depth - 1) for one in steps[at + 1 : end]]
            found.insert(2, write(_nested([*steps[:at], *inside, *steps[end or len(steps) :]])))
    # What is checked may be there since the set-up.
    found[3:3] = list(dict.fromkeys(re.findall(r"\bself\.[a-z]\w*(?=\.)", code)))[:1]
    found += without_arguments(code)
    return [one for one in dict.fromkeys(found) if one != code and is_script(one)]


def _free(steps: Sequence[_Step]) -> set[str]:
    """The names that are read before any step has set them."""
    found, known = set(), set[str]()
    for step in steps:
        for part in step.node.items if isinstance(step.node, Block) else [step.node]:
            found |= used(part) - known
            known |= bound(part)
    return found


def _sources(steps: Sequence[_Step]) -> set[int]:
    """The places of the steps that last set what the last step reads, and so on backwards."""
    found, wanted = set(), used(steps[-1].node)
    for at in reversed(range(len(steps) - 1)):
        node = steps[at].node
        if isinstance(node, Block):
            wanted |= {name for item in node.items for name in used(item)}
        elif bound(node) & wanted:
            found.add(at)
            wanted = (wanted - bound(node)) | used(node)
            wanted |= bound(node) if isinstance(node, ast.AugAssign) else set()
    return found


def _fed(kept: Sequence[_Step], before: Sequence[_Step]) -> list[_Step]:
    """Without the definitions that only fed what was cut, and without empty blocks."""
    once_used = {name for step in before for name in used(step.node)}
    found, wanted = [kept[-1]], used(kept[-1].node)
    for step in reversed(kept[:-1]):
        if isinstance(step.node, Block):
            if found[-1].depth > step.depth:
                found.append(step)
                wanted |= {name for item in step.node.items for name in used(item)}
        elif not (names := bound(step.node)) or names & wanted or not names & once_used:
            found.append(step)
            wanted |= used(step.node)
    return found[::-1]


def without_arguments(code: str) -> Iterator[str]:
    """Each call without one of its keyword arguments."""
    parsed = read(code)
    for call in parsed.inputs():
        for keyword in call.keywords if isinstance(call, ast.Call) else ():
            assert isinstance(call, ast.Call)
            rest = [one for one in call.keywords if one is not keyword]
            yield parsed.replaced(call, ast.unparse(ast.Call(call.func, call.args, rest)))
