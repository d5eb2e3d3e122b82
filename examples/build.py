"""Build an example into a git repository: `python examples/build.py shipping`. Prints its path."""

import sys
from pathlib import Path

from fencewalk.batch.examples import build_example
from fencewalk.review.store import folder_in

examples = Path(__file__).resolve().parent
for name in sys.argv[1:]:
    print(build_example(examples / name, folder_in(examples.parent, "examples") / name))
