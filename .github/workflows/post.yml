# Posts what review.yml recorded. It checks out the default branch, never the pull request.
name: Post the review
on:
  workflow_run:
    workflows: [Review]
    types: [completed]

permissions:
  contents: read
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
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v7
        with:
          name: fencewalk
          path: ${{ runner.temp }}/from-the-review
          run-id: ${{ github.event.workflow_run.id }}
          github-token: ${{ github.token }}
      - uses: ./
        with:
          record: ${{ runner.temp }}/from-the-review/record.json
