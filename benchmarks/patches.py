"""Prints each distinct patch that a sample's reviews offered, and nothing that argues for it.

A reader who has seen no review can then say which of them they would merge as they are.
"""

import argparse

from benchmarks import pairs
from fencewalk.record import load


def listing(options: argparse.Namespace) -> str:
    offered = []
    for pair in pairs.chosen(options):
        if (path := pairs.record_path(options, pair)).exists():
            tests = [each.test for each in load(path).findings if each.test and not each.harmless]
            offered += [(pair.name, test.patch) for test in tests]
    return "".join(
        f"# Patch {number}, for {name}\n\n{patch}\n"
        for number, (name, patch) in enumerate(dict.fromkeys(offered), 1)
    )


if __name__ == "__main__":
    print(listing(pairs.argument_parser(__doc__).parse_intermixed_args()), end="")
