# The first of two workflows for a repository that takes pull requests from forks.
# This one runs the change, so it has no secrets and a token that can only read.
name: Review
on: pull_request

permissions:
  contents: read
  issues: read
  pull-requests: read

concurrency:
  group: fencewalk-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  review:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: python -m venv .venv && .venv/bin/pip install -e . pytest
      - uses: OWNER/fencewalk@main
        with:
          python: .venv/bin/python
          post: false
          annotate: false
