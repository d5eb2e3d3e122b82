"""A written test's title, which in JavaScript is a sentence."""

from collections.abc import Sequence

from fencewalk.languages.javascript.source import text
from fencewalk.languages.javascript.variants.hosts import Host
from fencewalk.languages.javascript.variants.snippets import arguments_of

_INFINITIVES = {"is": "be", "has": "have"}
_PREPOSITIONS = ("without", "when", "for", "after")


def title_of(host: Host, name: Sequence[str]) -> str:
    """`name` is a subject and then, mostly, a verb that ends in "s" or a word such as "with".

    In place of a subject it may start with a whole title.
    """
    subject, *predicate = name
    if " " in subject:
        return " ".join(name)
    if predicate[:1] == ["with"]:
        predicate = ["handles", *predicate[1:]]
    elif not predicate or predicate[0] in _PREPOSITIONS:
        predicate = ["works", *predicate]
    titles = [text(arguments_of(one.call)[0])[1:] for one in host.cases]
    if 2 * sum(one.lower().startswith("should ") for one in titles) > len(titles):
        verb, *rest = predicate
        infinitive = _INFINITIVES.get(verb, verb.removesuffix("s"))
        predicate = ["should", infinitive, *rest] if verb.endswith("s") else predicate
    return " ".join([subject, *predicate])
