"""Evaluates an expression and its mutant in a live frame, and runs none of the project's code.

Whatever might have an effect, such as a property or an `__eq__`, raises instead. Built-in functions
are bound here, as a test may mock them.
"""

from __future__ import annotations

import ast
import contextlib
import operator
import warnings
from builtins import all, getattr, isinstance, len, type  # noqa: UP029
from collections.abc import Callable, Sequence
from types import FrameType, MemberDescriptorType, ModuleType
from typing import Any

_SCALARS = (type(None), bool, int, float, str, bytes)
_COLLECTIONS = (tuple, list, set, frozenset)
_BUILT_IN = (object, type, dict, ModuleType, BaseException, *_SCALARS, *_COLLECTIONS)
_LARGEST = 100
_IS_FUNCTION = 1  # `inspect.CO_OPTIMIZED`
_ON_SCALARS: dict[type, Any] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_, ast.USub: operator.neg, ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv, ast.Lt: operator.lt, ast.LtE: operator.le,
    ast.Gt: operator.gt, ast.GtE: operator.ge,
}  # fmt: skip
# On a string, these could fill the memory.
_ON_NUMBERS: dict[type, Any] = {ast.Mult: operator.mul, ast.Mod: operator.mod}
_FUNCTIONS = (abs, min, max, any, all, int, round)
_TEXT_METHODS = (
    "startswith", "endswith", "strip", "lstrip", "rstrip", "lower", "upper", "casefold", "find",
    "count", "isdigit", "isspace", "isalpha",
)  # fmt: skip


class Unknown(Exception):
    """Only running the project's code would tell."""


def comparer(pairs: Sequence[Sequence[Any]]) -> Callable[[FrameType], bool]:
    """Says whether a mutant surely does as the original does, at this moment of a frame."""
    parsed = []
    for old, new, is_truth in pairs:
        with contextlib.suppress(SyntaxError):
            parsed.append((_parse(old), _parse(new), is_truth))

    def is_same(frame: FrameType) -> bool:
        for old, new, is_truth in parsed:
            try:
                value = Values(frame).of
                one, other = value(old), value(new)
                if _truth(one) is _truth(other) if is_truth else _same(one, other):
                    return True
            except Exception:
                continue
        return False

    return is_same


def _parse(text: str) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse(f"({text})", mode="eval").body


def _same(one: Any, other: Any) -> bool:
    """`repr` tells 0.0 from -0.0."""
    if one is other:
        return True
    return type(one) is type(other) and _is(one, _SCALARS) and one.__repr__() == other.__repr__()


class Values:
    def __init__(self, frame: FrameType) -> None:
        _require(frame.f_code.co_flags & _IS_FUNCTION)
        self._frame, self._locals = frame, frame.f_locals

    def of(self, node: Any) -> Any:
        return getattr(self, f"_{type(node).__name__.lower()}")(node)

    def _constant(self, node: Any) -> Any:
        return node.value

    def _index(self, node: Any) -> Any:  # Python 3.8
        return self.of(node.value)

    def _name(self, node: Any) -> Any:
        name, frame, code = _unmangled(node.id), self._frame, self._frame.f_code
        if name in code.co_varnames or name in code.co_cellvars or name in code.co_freevars:
            return self._locals[name]
        _require(type(frame.f_globals) is dict)
        return frame.f_globals[name] if name in frame.f_globals else frame.f_builtins[name]

    def _attribute(self, node: Any) -> Any:
        owner, name = self.of(node.value), _unmangled(node.attr)
        _require(_has_built_in(owner, "__getattribute__"))
        is_class = type in type(owner).__mro__
        for kind in (type(owner), *[owner] * is_class):
            held = _lookup(kind, name)[1]
            _require(type(held) is MemberDescriptorType or not _lookup(type(held), "__get__")[0])
        return (type if is_class else object).__getattribute__(owner, name)

    def _subscript(self, node: Any) -> Any:
        owner, key = self.of(node.value), self.of(node.slice)
        _require(_is(owner, (dict, list, tuple, str, bytes)))
        _require(type(key) is slice or _is_plain(key))
        _require(type(key) is not slice or _are((key.start, key.stop, key.step), _SCALARS))
        return owner[key]

    def _slice(self, node: Any) -> Any:
        return slice(*(part and self.of(part) for part in (node.lower, node.upper, node.step)))

    def _list(self, node: Any) -> Any:
        return [self.of(part) for part in node.elts]

    def _tuple(self, node: Any) -> Any:
        return tuple(self._list(node))

    def _set(self, node: Any) -> Any:
        parts = self._list(node)
        _require(_is_plain(parts))
        return set(parts)

    def _boolop(self, node: Any) -> Any:
        for part in node.values[:-1]:
            value = self.of(part)
            if _truth(value) is isinstance(node.op, ast.Or):
                return value
        return self.of(node.values[-1])

    def _ifexp(self, node: Any) -> Any:
        return self.of(node.body if _truth(self.of(node.test)) else node.orelse)

    def _unaryop(self, node: Any) -> Any:
        value = self.of(node.operand)
        return not _truth(value) if isinstance(node.op, ast.Not) else _calculate(node.op, value)

    def _binop(self, node: Any) -> Any:
        return _calculate(node.op, self.of(node.left), self.of(node.right))

    def _compare(self, node: Any) -> Any:
        left = self.of(node.left)
        for sign, part in zip(node.ops, node.comparators):
            right = self.of(part)
            if not _holds(left, sign, right):
                return False
            left = right
        return True

    def _call(self, node: Any) -> Any:
        given = [self.of(part) for part in node.args]
        if isinstance(node.func, ast.Attribute):
            owner, name = self.of(node.func.value), node.func.attr
            is_text = _is(owner, (str, bytes)) and name in _TEXT_METHODS
            _require((is_text or (type(owner) is dict and name == "get")) and _is_plain(given))
            return getattr(owner, name)(*given)
        function = self.of(node.func)
        if function is isinstance:
            kinds = given[1] if type(given[1]) is tuple else given[1:]
            _require(all(_has_built_in(kind, "__instancecheck__") for kind in kinds))
            _require(_has_built_in(given[0], "__getattribute__", "__class__"))
        elif function is len or function is bool:
            _require(_has_built_in(given[0], "__len__", "__bool__"))
        else:
            _require(any(function is known for known in _FUNCTIONS))
            _require(all(_are(one if _is(one, _COLLECTIONS) else [one], _SCALARS) for one in given))
        return function(*given)


def _holds(left: Any, sign: Any, right: Any) -> bool:
    if isinstance(sign, (ast.Is, ast.IsNot)):
        return (left is right) is isinstance(sign, ast.Is)
    if isinstance(sign, (ast.Eq, ast.NotEq)):
        _require(_is_plain(left) and _is_plain(right))
        return (left == right) is isinstance(sign, ast.Eq)
    if isinstance(sign, (ast.In, ast.NotIn)):
        is_hashed = _is(right, (dict, set, frozenset))
        _require(_is_plain(left) and (is_hashed or _is_plain(right)))
        _require(_is(right, (dict, str, bytes, *_COLLECTIONS)))
        return (left in right) is isinstance(sign, ast.In)
    return _truth(_calculate(sign, left, right))


def _calculate(sign: Any, *values: Any) -> Any:
    if type(sign) in _ON_NUMBERS:
        _require(_are(values, (bool, int, float)))
        return _ON_NUMBERS[type(sign)](*values)
    _require(_are(values, _SCALARS))
    return _ON_SCALARS[type(sign)](*values)


def _truth(value: Any) -> bool:
    _require(_is(value, _SCALARS) or _has_built_in(value, "__bool__", "__len__"))
    return not not value  # noqa: SIM208


def _is_plain(value: Any) -> bool:
    """Whether comparing and hashing it runs only Python's own code."""
    if _is(value, _SCALARS):
        return True
    if _is(value, _COLLECTIONS):
        return len(value) <= _LARGEST and all(_is_plain(one) for one in value)
    return all(_lookup(type(value), name)[0] is object for name in ("__eq__", "__ne__", "__hash__"))


def _is(value: Any, kinds: Sequence[type]) -> bool:
    """Exactly: a subclass may do anything, and even `in` would ask its metaclass."""
    kind = type(value)
    return type(kind) is type and kind in kinds


def _are(values: Any, kinds: Sequence[type]) -> bool:
    return len(values) <= _LARGEST and all(_is(value, kinds) for value in values)


def _has_built_in(value: Any, *methods: str) -> bool:
    for method in methods:
        owner = _lookup(type(value), method)[0]
        if owner is not None and not (type(owner) is type and owner in _BUILT_IN):
            return False
    return True


def _lookup(kind: Any, name: str) -> tuple[Any, Any]:
    """The class that defines a name for `kind`, and the definition."""
    read = type.__getattribute__
    for base in read(kind, "__mro__"):
        if name in read(base, "__dict__"):
            return base, read(base, "__dict__")[name]
    return None, None


def _unmangled(name: str) -> str:
    _require(not name.startswith("__"))
    return name


def _require(is_safe: object) -> None:
    if not is_safe:
        raise Unknown
