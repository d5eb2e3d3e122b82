"""A written test's title, which in JavaScript is a sentence."""

import re
from collections.abc import Sequence

from fencewalk.languages.javascript.source import text
from fencewalk.languages.javascript.variants.hosts import Host
from fencewalk.languages.javascript.variants.snippets import arguments_of


def title_of(host: Host, name: Sequence[str]) -> str:
    """`name` is a subject, a verb that ends in "s", and the other words."""
    subject, *predicate = name
    titles = [text(arguments_of(one.call)[0])[1:] for one in host.cases]
    if predicate and 2 * sum(one.lower().startswith("should ") for one in titles) > len(titles):
        verb = "be" if predicate[0] == "is" else re.sub(r"s$", "", predicate[0])
        return " ".join([subject, "should", verb, *predicate[1:]])
    return " ".join(name)
