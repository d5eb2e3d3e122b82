"""Which pull request a workflow's event is about."""

import json
from pathlib import Path

from fencewalk.errors import BadInput
from fencewalk.github.api import GitHub
from fencewalk.text import decode, read_input

MAX_EVENT_BYTES = 25_000_000


def find_pull(github: GitHub, repository: str, event_file: Path) -> int | None:
    """The pull request that is still at the event's commit; None if it has moved on.

    A fork's `workflow_run` event lists no pull request, and a number in its artifact could be
    anyone's. The fork, branch and commit in the event are GitHub's own word.
    """
    text = decode(read_input(event_file, what="an event", limit=MAX_EVENT_BYTES))
    try:
        event = json.loads(text)
        if run := event.get("workflow_run"):
            head = f"{run['head_repository']['owner']['login']}:{run['head_branch']}"
            commit, number = run["head_sha"], None
        else:
            commit = event["pull_request"]["head"]["sha"]
            head, number = "", int(event["pull_request"]["number"])
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError):
        raise BadInput(
            f"{event_file} is not a pull_request or workflow_run event. Give --pr instead."
        ) from None
    path = f"/repos/{repository}/pulls"
    pulls = [github.get(f"{path}/{number}")] if number else github.pages(path, head=head)
    numbers = [int(pull["number"]) for pull in pulls if pull["head"]["sha"] == commit]
    if len(numbers) > 1:
        raise BadInput(f"The pull requests {numbers} all have this commit. Choose one with --pr.")
    return numbers[0] if numbers else None
