# fencewalk reviews its own pull requests, with the code of the pull request. post.yml posts it.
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
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install the project and what its tests use
        run: |
          python -m venv .venv
          .venv/bin/pip install --quiet --constraint constraints.txt --editable '.[dev]'
          npm ci --prefix tests/github
          npm ci --prefix tests/support/npm
      - uses: ./
        with:
          python: .venv/bin/python
          budget: 1200
          post: false
          annotate: false
