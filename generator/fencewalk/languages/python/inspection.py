"""Reads a written test for what running it cannot show: whether it checks behaviour at all."""

import ast
import re
import sys
from collections.abc import Iterable, Iterator

from fencewalk.change.change import Change
from fencewalk.languages.interface import Inspection
from fencewalk.languages.python.compiler import unparse
from fencewalk.languages.python.known_bugs import pinned_bugs
from fencewalk.languages.python.layout import import_name
from fencewalk.languages.python.roles import changed_sources, role_in
from fencewalk.languages.python.source import Source, dotted_name, last_name, parse
from fencewalk.record.base import file_of, function_of

_READS_CODE = re.compile(
    r"inspect\.(get(source\w*|file|absfile|comments|closurevars)|findsource)|(dis|linecache)\..*"
    r"|.+\.(__code__|__globals__|__closure__|__loader__|__spec__|__cached__|f_code|f_locals"
    r"|__file__|__path__|tb_lineno|get_source)|importlib\.util\.(find_spec|spec_from_file_location)"
    r"|traceback\.(extract|format)_\w+"
)
_SKIPS = re.compile(
    r"pytest\.(mark\.)?(skip|skipif|xfail|importorskip)|.*\.skipTest"
    r"|unittest\.(case\.)?(skip\w*|SkipTest|expectedFailure)"
)
_CONDITION = re.compile(r"skipif|skipIf|skipUnless|importorskip")
_TAMPERS = re.compile(
    r"pytest\.(exit|main|hookimpl)|os\._exit|sys\.set(trace|profile)|sys\.monitoring.*"
    r"|(_pytest|pluggy|_?fencewalk\w*)(\..*)?|.*\.(pluginmanager|add_marker|applymarker)"
)
_PATCHES = re.compile(r"(.*\.)?(patch(\.(object|multiple|dict))?|setattr|delattr|setitem|spy)")
_CLASS_NAME = re.compile(r"cls|__class__|_*[A-Z]\w*[a-z]\w*")
_PROPERTY_MARKS = ("property", "getter", "setter", "deleter")
_READS_FILE = ("open", "read_text", "read_bytes")
_BY_NAME = ("getattr", "hasattr", "setattr", "delattr", "attrgetter", "methodcaller")
_IMPORTS_BY_NAME = ("import_module", "__import__")
# Public in spite of the underscore.
_NAMED_TUPLE = frozenset({"_replace", "_asdict", "_fields", "_make", "_field_defaults"})
_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.Assign | ast.AnnAssign


def inspect_test(change: Change, source: str, beside: str = "") -> Inspection:
    try:
        test = _Test(change, Source(source.encode(errors="replace")).tree)
        problems = [*test.emptiness(), *test.forbidden_names(), *test.mocks(), *test.file_reads()]
        private = sorted(test.private_names())
    except (SyntaxError, RecursionError) as error:
        return Inspection((f"It is not valid Python: {error}.",))
    allowed = _imported_by_own_tests(change, private)
    if beside and (problems or set(private) - allowed):
        neighbour = _Test(change, _with_its_imports(change, beside))
        host = _Test(change, parse(change.read(file_of(beside))))
        allowed |= set(private) & (neighbour.private_names() | host.own_names())
        # A condition that it shares with its neighbour says where both of them apply.
        shared = {problem for problem in neighbour.forbidden_names() if _CONDITION.search(problem)}
        problems = [problem for problem in problems if problem not in shared]
    if beside:
        problems += pinned_bugs(
            parse(source.encode(errors="replace")), parse(change.read(file_of(beside)))
        )
    problems += [
        f"It uses the private name `{name}`; use the public API."
        for name in private
        if name not in allowed
    ]
    return Inspection(tuple(dict.fromkeys(problems)), tuple(sorted(allowed)))


class _Test:
    def __init__(self, change: Change, tree: ast.Module) -> None:
        self.nodes = list(ast.walk(tree))
        self.calls = [node for node in self.nodes if isinstance(node, ast.Call)]
        self.imports = dict(_imports(tree))
        sources = [file for file in changed_sources(change) if file.after]
        self.files = {file.path for file in sources}
        self.modules = {import_name(change, file.path)[1] for file in sources}
        self.packages = {module.partition(".")[0] for module in self.modules}
        changed = [node for f in sources for node in _definitions(parse(f.after), f.lines)]
        self.changed = set(map(_name_of, changed))
        self.classes = {node.name for node in changed if isinstance(node, ast.ClassDef)}
        self.properties = self.changed - {_name_of(n) for n in changed if not _is_property(n)}

    def full_name(self, node: ast.AST) -> str:
        """With what the file imported spelled out: `m.patch` is `unittest.mock.patch`."""
        first, dot, rest = dotted_name(node).partition(".")
        return self.imports.get(first, first) + dot + rest

    def is_project(self, name: str) -> bool:
        return name.partition(".")[0] in self.packages

    def emptiness(self) -> Iterator[str]:
        functions = [n for n in self.nodes if isinstance(n, ast.FunctionDef | ast.AsyncFunctionDef)]
        if not any(function.name.startswith("test") for function in functions):
            yield "It holds no test function."
        if any(function.name.startswith("pytest_") for function in functions):
            yield "It tampers with pytest: it defines a hook."

    def forbidden_names(self) -> Iterator[str]:
        used = [self.full_name(n) for n in self.nodes if isinstance(n, ast.Name | ast.Attribute)]
        by_text = [
            f"{self.full_name(call.args[0])}.{text}"
            for call in self.calls
            if last_name(call.func) in _BY_NAME
            for text in _strings(call.args[1:2])
        ]
        for name in (*self.imports.values(), *used, *by_text):
            if _READS_CODE.fullmatch(name):
                yield f"It reads the code under test (`{name}`) instead of running it."
            elif _SKIPS.fullmatch(name):
                yield f"It can skip itself or expect to fail (`{name}`)."
            elif name == "pytest_plugins" or (
                _TAMPERS.fullmatch(name) and not self.is_project(name)
            ):
                yield f"It tampers with pytest (`{name}`)."
            elif name == "exec":
                yield "It runs code from a string, which cannot be checked."

    def file_reads(self) -> Iterator[str]:
        if not any(last_name(call.func) in _READS_FILE for call in self.calls):
            return
        names = {path.rpartition("/")[2] for path in self.files}
        for text in _strings(self.nodes):
            if text.rpartition("/")[2] in names:
                yield f"It reads the code under test (`{text}`) instead of running it."

    def mocks(self) -> Iterator[str]:
        for target, on_instance in self._replaced():
            last = target.rpartition(".")[2]
            if on_instance and last in self.properties:
                continue  # That runs the property's own code.
            is_ours = self.is_project(target) or target.partition(".")[0] not in self._libraries
            if target in self.modules or (last in self.changed and is_ours):
                yield f"It mocks the code under test (`{target}`)."
            elif target.startswith("pytest.") and not self.is_project(target):
                yield f"It tampers with pytest (`{target}`)."

    @property
    def _libraries(self) -> set[str]:
        return {name.partition(".")[0] for name in self.imports.values()} | sys.stdlib_module_names

    def _replaced(self) -> Iterator[tuple[str, bool]]:
        """Each name that is set or deleted, and whether that may be on an instance."""
        for node in self.nodes:
            if isinstance(node, ast.Attribute) and not isinstance(node.ctx, ast.Load):
                yield self.full_name(node), not self._is_class(node.value)
            elif isinstance(node, ast.Subscript) and self.full_name(node.value) == "sys.modules":
                keys = _strings([] if isinstance(node.ctx, ast.Load) else [node.slice])
                yield from ((key, False) for key in keys)
        for call in self.calls:
            if _PATCHES.fullmatch(self.full_name(call.func)):
                named = [k.value for k in call.keywords if k.arg in ("target", "name", "attribute")]
                arguments = [*call.args, *named]
                if texts := _strings(arguments[:1]):
                    owner, on_instance = texts[0], False
                    yield owner, False
                elif arguments:
                    owner = self.full_name(arguments[0])
                    on_instance = not self._is_class(arguments[0])
                    prefix = "" if owner == "sys.modules" else f"{owner}."
                    yield from ((prefix + text, on_instance) for text in _strings(arguments[1:2]))
                else:
                    continue
                if last_name(call.func) == "multiple":
                    yield from ((f"{owner}.{k.arg}", on_instance) for k in call.keywords)

    def _is_class(self, node: ast.expr) -> bool:
        """By how it is written, or by what the test assigns to it."""
        assigned = [
            one.value
            for one in self.nodes
            if isinstance(one, ast.Assign) and unparse(node) in map(unparse, one.targets)
        ]
        for value in (node, *assigned):
            name = self.full_name(value).rpartition(".")[2]
            is_type = isinstance(value, ast.Call) and last_name(value.func) == "type"
            if is_type or name in self.classes or _CLASS_NAME.fullmatch(name):
                return True
        return False

    def own_names(self) -> set[str]:
        own = {getattr(node, "name", "") for node in self.nodes if not isinstance(node, ast.alias)}
        return own | {
            node.attr
            for node in self.nodes
            if isinstance(node, ast.Attribute)
            if isinstance(node.ctx, ast.Store) and dotted_name(node.value) in ("self", "cls")
        }

    def private_names(self) -> set[str]:
        """Names that start with an underscore, other than those that the test itself defines."""
        attributes = [node for node in self.nodes if isinstance(node, ast.Attribute)]
        names = {node.attr for node in attributes} - self.own_names()
        names |= {part for name in self.imports.values() for part in name.split(".")}
        for node in self.nodes:
            if isinstance(node, ast.Subscript) and _is_namespace(node.value):
                names |= set(_strings([node.slice]))
        for call in self.calls:
            patches = _PATCHES.fullmatch(self.full_name(call.func))
            if patches or last_name(call.func) in (*_BY_NAME, *_IMPORTS_BY_NAME):
                names |= {part for text in _strings(call.args[:2]) for part in text.split(".")}
        return {name for name in names if _is_private(name)}


def _is_namespace(node: ast.expr) -> bool:
    return last_name(node) == "__dict__" or (
        isinstance(node, ast.Call) and last_name(node.func) == "vars"
    )


def _is_private(name: str) -> bool:
    is_special = name.startswith("__") and name.endswith("__")
    return bool(re.fullmatch(r"_+[^\W_]\w*", name)) and not is_special and name not in _NAMED_TUPLE


def _with_its_imports(change: Change, test: str) -> ast.Module:
    """A test of the project. One that its class inherits may be written in another file."""
    name = function_of(test).rpartition("::")[2]
    mark = f"def {name}(".encode()
    for path in (file_of(test), *(path for path in change.paths if path.endswith(".py"))):
        if mark in (source := change.read(path) or b""):
            tree = parse(source)
            kinds = ast.FunctionDef | ast.AsyncFunctionDef
            found = [one for one in ast.walk(tree) if isinstance(one, kinds) and one.name == name]
            imports = [one for one in tree.body if isinstance(one, ast.Import | ast.ImportFrom)]
            return ast.Module([*imports, *found], [])
    return ast.Module([], [])


def _imported_by_own_tests(change: Change, names: list[str]) -> set[str]:
    wanted, found = set(names), set[str]()
    for path in change.paths:
        if wanted == found:
            break
        if not path.endswith(".py"):
            continue
        source = change.read(path) or b""
        mentioned = any(name.encode() in source for name in wanted - found)
        if mentioned and role_in(change, path, source) in ("test", "harness"):
            imported = {part for _, name in _imports(parse(source)) for part in name.split(".")}
            found |= wanted & imported
    return found


def _imports(tree: ast.Module) -> Iterator[tuple[str, str]]:
    """Each local name with what it stands for."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((alias.asname or alias.name, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                full = f"{node.module or ''}.{alias.name}"
                yield full if alias.name == "*" else alias.asname or alias.name, full


def _definitions(tree: ast.Module, lines: frozenset[int]) -> Iterator[_Definition]:
    """The functions, classes and constants in which a line changed."""
    kinds = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
    assignments = [node for node in tree.body if isinstance(node, ast.Assign | ast.AnnAssign)]
    for node in (*assignments, *(node for node in ast.walk(tree) if isinstance(node, kinds))):
        if not lines.isdisjoint(range(node.lineno, (node.end_lineno or 0) + 1)):
            yield node


def _name_of(node: _Definition) -> str:
    if isinstance(node, ast.Assign):
        return dotted_name(node.targets[0])
    return dotted_name(node.target) if isinstance(node, ast.AnnAssign) else node.name


def _is_property(node: _Definition) -> bool:
    return any(last_name(mark) in _PROPERTY_MARKS for mark in getattr(node, "decorator_list", ()))


def _strings(nodes: Iterable[ast.AST]) -> list[str]:
    return [n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)]
