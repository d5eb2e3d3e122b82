# Copy to .github/workflows/. It needs no key.
# A fork's pull request gets the job summary and annotations; see fork-review.yml for the rest.
name: Review
on: pull_request

permissions:
  contents: read
  issues: read
  checks: write
  pull-requests: write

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
      # Install the project as your test job does. For JavaScript: setup-node, then `npm ci`.
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: python -m venv .venv && .venv/bin/pip install -e . pytest
      - uses: OWNER/fencewalk@main
        with:
          python: .venv/bin/python
