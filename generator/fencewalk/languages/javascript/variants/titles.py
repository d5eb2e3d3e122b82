"""A written test's title, which in JavaScript is a sentence."""

from collections.abc import Sequence

from fencewalk.languages.javascript.source import text
from fencewalk.languages.javascript.variants.hosts import Host
from fencewalk.languages.javascript.variants.snippets import arguments_of

_INFINITIVES = {"is": "be", "has": "have"}


def title_of(host: Host, name: Sequence[str]) -> str:
    """`name` is a subject and, mostly, a verb that ends in "s" and more words."""
    subject, *predicate = name
    titles = [text(arguments_of(one.call)[0])[1:] for one in host.cases]
    has_verb = bool(predicate) and predicate[0].endswith("s")
    if has_verb and 2 * sum(one.lower().startswith("should ") for one in titles) > len(titles):
        verb = _INFINITIVES.get(predicate[0], predicate[0].removesuffix("s"))
        return " ".join([subject, "should", verb, *predicate[1:]])
    return " ".join(name)
