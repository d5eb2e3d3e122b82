"""The rarer forms of a string that is in a well-known format, such as a URL with a port."""

import re
from collections.abc import Iterator

from fencewalk.search.variation import Variation

_URL = re.compile(
    r"(?P<scheme>(?:[a-z][a-z\d+.-]*:)?//|(?=[\w-]+(?:\.[\w-]+)+(?::\d+|/)))"
    r"(?P<user>[^/@\s]*@)?(?P<host>[\w.-]+)(?P<port>:\d+)?"
    r"(?P<path>/[^?#\s]*)?(?P<query>\?[^#\s]*)?(?P<fragment>#\S*)?"
)
_PATH = re.compile(
    r"(?P<folder>(?:[\w.*-]*/)+|(?=[\w*-]+\.[a-z]\w{0,3}$))(?P<stem>[\w*-]*)(?P<suffix>\.[\w.]+)?"
)
_EMAIL = re.compile(r"(?P<name>[\w.+-]+)@(?P<domain>[\w.-]+)")
_TIME = re.compile(
    r"(?P<date>\d{4}-\d\d-\d\d)(?P<clock>[T ]\d\d:\d\d:\d\d)(?P<fraction>\.\d+)?(?P<zone>\S+)?"
)
_NUMBER = re.compile(r"(?P<sign>-?)(?P<all>(?P<whole>\d+)(?P<fraction>\.\d+)?)")
# For each format: a part of it, what that becomes, and the words for that. `{}` is what it was.
_FORMS: dict[re.Pattern[str], tuple[tuple[str, str, str], ...]] = {
    _URL: (
        ("user", "user:pass@", "credentials"),
        ("port", ":8080", "port"),
        ("host", "[::1]", "ipv6 host"),
        ("host", "Example.COM", "uppercase host"),
        ("path", "", "no path"),
        ("path", "/a%20b/", "escaped path"),
        ("query", "?a=1&a=2&b=", "query"),
        ("fragment", "#top", "fragment"),
    ),
    _EMAIL: (
        ("name", "{}+tag", "plus"),
        ("name", "First.Last", "dotted name"),
        ("domain", "mail.{}", "subdomain"),
    ),
    _TIME: (
        ("date", "2024-02-29", "leap day"),
        ("date", "1969-12-31", "early date"),
        ("fraction", ".050", "milliseconds"),
        ("zone", "Z", "utc"),
        ("zone", "-03:30", "offset"),
    ),
    _NUMBER: (
        ("sign", "-", "minus"),
        ("whole", "0{}", "leading zero"),
        ("all", "NaN", "nan"),
        ("fraction", ".5", "fraction"),
        ("fraction", "{}e3", "exponent"),
    ),
    _PATH: (
        ("folder", "{}sub/", "subfolder"),
        ("folder", "./{}", "leading dot"),
        ("folder", "{}sub/../", "parent folder"),
        ("stem", "my {}", "space"),
        ("stem", ".{}", "hidden file"),
        ("suffix", "", "no suffix"),
        ("suffix", ".tar{}", "two suffixes"),
        ("suffix", "{}/", "trailing slash"),
    ),
}


def other_forms(text: str) -> Iterator[Variation]:
    """By the first format that the whole string fits."""
    found = next(filter(None, (pattern.fullmatch(text) for pattern in _FORMS)), None)
    if not found:
        return
    for part, form, words in _FORMS[found.re]:
        # A part that is absent belongs where the one before it ends.
        earlier = range(found.re.groupindex[part], 0, -1)
        end = max(found.end(group) for group in earlier)
        own = found[part] or ""
        edited = text[: end - len(own)] + form.format(own) + text[end:]
        yield Variation(edited, "an edited string", f"{words} in {{}}", 1.1, 0.4, f"form {part}")
