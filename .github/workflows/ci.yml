name: CI
on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          # The last is the default; the tests also review a project on the first.
          python-version: |
            3.15
            3.11
      - uses: actions/setup-node@v6
        with:
          node-version: 22
      - name: Install what the tests run, and let bubblewrap make user namespaces
        run: |
          sudo apt-get update -qq
          sudo apt-get install -qq -y bubblewrap redis-server
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run
