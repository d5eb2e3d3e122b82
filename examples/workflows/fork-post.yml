# The second of two workflows. This one can write, so it checks out nothing and runs nothing of
# the change. GitHub reads it from the default branch, where a fork cannot edit it.
name: Post the review
on:
  workflow_run:
    workflows: [Review]
    types: [completed]

permissions:
  actions: read
  checks: write
  pull-requests: write

concurrency:
  group: fencewalk-post-${{ github.event.workflow_run.head_repository.full_name }}-${{ github.event.workflow_run.head_branch }}

jobs:
  post:
    # A review that refutes its change fails, and still has a record to post.
    if: >-
      github.event.workflow_run.event == 'pull_request' &&
      (github.event.workflow_run.conclusion == 'success' ||
      github.event.workflow_run.conclusion == 'failure')
    runs-on: ubuntu-latest
    steps:
      - uses: actions/download-artifact@v7
        with:
          name: fencewalk
          path: ${{ runner.temp }}/from-the-review
          run-id: ${{ github.event.workflow_run.id }}
          github-token: ${{ github.token }}
      - uses: OWNER/fencewalk@main
        with:
          record: ${{ runner.temp }}/from-the-review/record.json
