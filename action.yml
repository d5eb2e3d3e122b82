name: fencewalk
description: Reviews a pull request by running it, and suggests the test that it lacks.
branding:
  icon: check-square
  color: green

inputs:
  python:
    description: The interpreter that has the project's dependencies. By default it is found.
  test-args:
    description: Arguments for the test runner, quoted as in a shell.
  working-directory:
    description: The project's folder, if it is not the repository's root.
    default: .
  fail-on:
    description: What fails the step. One of never, claim (which includes a red test) and finding.
    default: claim
  budget:
    description: The most seconds to spend.
  review-args:
    description: Any other options of `fencewalk review`, quoted as in a shell.
  post:
    description: Whether to post the check, the comment and the suggested test.
    default: "true"
  annotate:
    description: Whether this job annotates the lines itself when it posts no check.
    default: "true"
  record:
    description: Post this record and run nothing. For the second workflow of the recipe for forks.
  name:
    description: The name of the check and of the artifact. Give each job of a matrix its own.
    default: fencewalk
  token:
    description: Reads the pull request and its issues, and posts.
    default: ${{ github.token }}
  app-id:
    description: Post as this GitHub App.
  app-private-key:
    description: The App's private key.

outputs:
  record:
    description: The path of the record.
    value: ${{ steps.page.outputs.record }}
  page-url:
    description: The address of the artifact that holds the record and its page.
    value: ${{ steps.upload.outputs.artifact-url }}

# Every value reaches a script through `env`, so that none is ever read as shell code.
runs:
  using: composite
  steps:
    # The project's own interpreter stays first on PATH.
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.11"
        update-environment: false

    - id: install
      name: Install fencewalk
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        home=$(mktemp -d "$RUNNER_TEMP/fencewalk.XXXXXX")
        # Where the tool cache was moved, as in a container, this Python can't find its own library.
        # A launcher names the folder, so that the workflow's later steps don't inherit it.
        libraries=$(dirname "$(dirname "$PYTHON")")/lib
        export LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$libraries"
        # -I keeps the workspace, which holds the change, off the module path.
        "$PYTHON" -I -m venv "$home/venv"
        "$home/venv/bin/pip" install --quiet --disable-pip-version-check \
          --constraint "$GITHUB_ACTION_PATH/constraints.txt" "${GITHUB_ACTION_PATH}[github-app]"
        printf '#!/usr/bin/env bash\nLD_LIBRARY_PATH=%q exec %q "$@"\n' \
          "$LD_LIBRARY_PATH" "$home/venv/bin/fencewalk" > "$home/fencewalk"
        chmod +x "$home/fencewalk"
        echo "fencewalk=$home/fencewalk" >> "$GITHUB_OUTPUT"
        echo "out=$home/out" >> "$GITHUB_OUTPUT"

    - id: sandbox
      name: Get bubblewrap working
      # Docker's seccomp profile refuses namespaces, so in a container the review takes Landlock.
      if: inputs.record == '' && runner.os == 'Linux' && job.container.id == ''
      shell: bash
      run: |
        works() { bwrap --unshare-all --ro-bind / / true 2> /dev/null; }
        as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo -n "$@"; fi; }
        if ! command -v bwrap > /dev/null; then
          as_root apt-get update -qq && as_root apt-get install -qq -y bubblewrap > /dev/null || true
        fi
        # Ubuntu 24.04 forbids user namespaces. Only a throw-away machine has that lifted.
        if ! works && [ "$RUNNER_ENVIRONMENT" = github-hosted ]; then
          as_root sysctl -w kernel.apparmor_restrict_unprivileged_userns=0 || true
        fi
        works || echo "bubblewrap does not work on this runner, so the review takes Landlock."

    # A fork's job may have been edited to keep anything, so it neither gets results nor leaves any.
    - id: results
      name: Find the place of earlier results
      if: inputs.record == ''
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        SOURCE: ${{ github.event.pull_request.head.repo.full_name }}
      run: |
        root=$(git rev-parse --show-toplevel) || exit 0
        if [ -L "$root/.fencewalk" ] || [ -n "$(git -C "$root" ls-files -- ':(icase).fencewalk')" ]; then
          exit 0
        fi
        rm -rf -- "$root/.fencewalk/cache"
        if [ "$SOURCE" = "$GITHUB_REPOSITORY" ]; then
          echo "folder=$root/.fencewalk/cache" >> "$GITHUB_OUTPUT"
        fi

    - id: restore
      if: steps.results.outputs.folder != ''
      uses: actions/cache/restore@v5
      continue-on-error: true
      with:
        path: ${{ steps.results.outputs.folder }}
        key: fencewalk:${{ inputs.name }}:${{ github.event.pull_request.number }}:${{ github.run_id }}:${{ github.run_attempt }}
        restore-keys: "fencewalk:${{ inputs.name }}:${{ github.event.pull_request.number }}:"

    - id: review
      name: Review
      if: inputs.record == ''
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        FENCEWALK: ${{ steps.install.outputs.fencewalk }}
        OUT: ${{ steps.install.outputs.out }}
        GITHUB_TOKEN: ${{ inputs.token }}
        PULL: ${{ github.event.pull_request.html_url }}
        BASE: ${{ github.event.pull_request.base.sha }}
        HEAD: ${{ github.event.pull_request.head.sha }}
        INTERPRETER: ${{ inputs.python }}
        FAIL_ON: ${{ inputs.fail-on }}
        BUDGET: ${{ inputs.budget }}
        REVIEW_ARGS: ${{ inputs.review-args }}
        TEST_ARGS: ${{ inputs.test-args }}
      run: |
        if [ "$GITHUB_EVENT_NAME" != pull_request ]; then
          echo "::error::fencewalk runs a change's code, so it reviews only on pull_request events."
          exit 2
        fi
        args=("$PULL" --base "$BASE" --head "$HEAD" --fail-on "$FAIL_ON" --out "$OUT/record.json")
        if [ -n "$INTERPRETER" ]; then args+=(--python "$INTERPRETER"); fi
        if [ -n "$BUDGET" ]; then args+=(--budget "$BUDGET"); fi
        # xargs splits words as a shell does, and expands nothing.
        words=$(xargs printf '%s\n' <<< "$REVIEW_ARGS -- $TEST_ARGS")
        while IFS= read -r word; do args+=("$word"); done <<< "$words"

        # The runner obeys no command in the output until it sees this token again.
        pause=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
        echo "::stop-commands::$pause"
        status=0
        "$FENCEWALK" review "${args[@]}" 2>&1 || status=$?
        printf '\n::%s::\n' "$pause"
        echo "status=$status" >> "$GITHUB_OUTPUT"
        [ -f "$OUT/record.json" ] || exit "$status"

    # Also after a cancelled review, which the next push then resumes.
    - id: save
      if: always() && steps.results.outputs.folder != ''
      uses: actions/cache/save@v5
      continue-on-error: true
      with:
        path: ${{ steps.results.outputs.folder }}
        key: fencewalk:${{ inputs.name }}:${{ github.event.pull_request.number }}:${{ github.run_id }}:${{ github.run_attempt }}

    - id: page
      name: Write the page and the job summary
      shell: bash
      env:
        FENCEWALK: ${{ steps.install.outputs.fencewalk }}
        OUT: ${{ steps.install.outputs.out }}
        RECORD: ${{ inputs.record }}
      run: |
        pause=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
        echo "::stop-commands::$pause"
        trap 'printf "\n::%s::\n" "$pause"' EXIT
        exec 2>&1
        mkdir -p "$OUT"
        if [ -n "$RECORD" ]; then cp -- "$RECORD" "$OUT/record.json"; fi
        "$FENCEWALK" export "$OUT/record.json" --format html --out "$OUT/page"
        "$FENCEWALK" export "$OUT/record.json" --format markdown >> "$GITHUB_STEP_SUMMARY"
        echo "record=$OUT/record.json" >> "$GITHUB_OUTPUT"

    - id: upload
      uses: actions/upload-artifact@v7
      # It does not run on GitHub Enterprise Server, where the result is posted without a page.
      continue-on-error: ${{ inputs.post == 'true' }}
      with:
        name: ${{ inputs.name }}
        path: ${{ steps.install.outputs.out }}
        overwrite: true

    # The token of a fork's pull request, or of Dependabot's, is read-only.
    - id: post
      name: Post
      if: >-
        inputs.post == 'true' && (inputs.record != '' ||
        github.event.pull_request.head.repo.full_name == github.repository &&
        github.actor != 'dependabot[bot]')
      shell: bash
      env:
        FENCEWALK: ${{ steps.install.outputs.fencewalk }}
        RECORD: ${{ steps.page.outputs.record }}
        NAME: ${{ inputs.name }}
        PAGE_URL: ${{ steps.upload.outputs.artifact-url }}
        GITHUB_TOKEN: ${{ inputs.token }}
        GITHUB_APP_ID: ${{ inputs.app-id }}
        GITHUB_APP_PRIVATE_KEY: ${{ inputs.app-private-key }}
      run: |
        "$FENCEWALK" post "$RECORD" --event "$GITHUB_EVENT_PATH" --name "$NAME" --page-url "$PAGE_URL"

    - id: annotate
      name: Annotate
      if: >-
        !cancelled() && inputs.annotate == 'true' &&
        steps.page.outcome == 'success' && steps.post.outcome != 'success'
      shell: bash
      env:
        FENCEWALK: ${{ steps.install.outputs.fencewalk }}
        RECORD: ${{ steps.page.outputs.record }}
      run: |
        "$FENCEWALK" export "$RECORD" --format annotations

    - id: result
      name: Pass or fail
      if: inputs.record == ''
      shell: bash
      env:
        STATUS: ${{ steps.review.outputs.status }}
      run: |
        if [ "$STATUS" = 5 ]; then
          echo "::error::fencewalk ended before it could answer. Raise the budget, or narrow the tests."
        fi
        exit "$STATUS"
