"""One way to pass the arguments of a function whose signature is known."""

import ast

from fencewalk.languages.python.normal.trees import clone, is_pure, is_settled

_STANDARD = {
    "open": "file, mode='r', buffering=-1, encoding=None, errors=None, newline=None",
    "int": "x, /, base",
    "round": "number, ndigits=None",
    "enumerate": "iterable, start=0",
    "re.compile": "pattern, flags=0",
    "re.split": "pattern, string, maxsplit=0, flags=0",
    **dict.fromkeys(("re.sub", "re.subn"), "pattern, repl, string, count=0, flags=0"),
    **dict.fromkeys(
        ("re.match", "re.fullmatch", "re.search", "re.findall", "re.finditer"),
        "pattern, string, flags=0",
    ),
    "warnings.warn": "message, category=None, stacklevel=1",
}
SIGNATURES: dict[str, ast.arguments] = {
    name: ast.parse(f"lambda {parameters}: 0", mode="eval").body.args  # type: ignore[attr-defined]
    for name, parameters in _STANDARD.items()
}


def with_keywords(call: ast.Call, signature: ast.arguments) -> ast.Call:
    """Constant defaults are filled in. Arguments with effects keep their order."""
    positional = [one.arg for one in (*signature.posonlyargs, *signature.args)]
    keyword_only = [one.arg for one in signature.kwonlyargs]
    allowed = {*positional[len(signature.posonlyargs) :], *keyword_only}
    given = dict(zip(positional, call.args, strict=False))
    given |= {one.arg: one.value for one in call.keywords if one.arg and one.arg in allowed}
    is_spread = any(isinstance(one, ast.Starred) for one in call.args)
    if is_spread or len(given) != len(call.args) + len(call.keywords):
        return call
    for name, default in [
        *zip(reversed(positional), reversed(signature.defaults), strict=False),
        *zip(keyword_only, signature.kw_defaults, strict=True),
    ]:
        if isinstance(default, ast.Constant):
            given.setdefault(name, clone(default))
    is_orderless = is_pure(list(given.values()))
    free = sorted(name for name in given if is_orderless or is_settled(given[name]))
    ordered = [*(name for name in given if name not in free), *free]
    return ast.Call(call.func, [], [ast.keyword(name, given[name]) for name in ordered])
