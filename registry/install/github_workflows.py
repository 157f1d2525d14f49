"""The templates of the GitHub Actions workflows. `%name` is a field."""

INSTALL_STEPS = """\
      - uses: actions/setup-python@v7
        id: python
        with:
          python-version: "%python_version"
      - name: Install contracts
        env:
          # Without --python, pipx uses the interpreter that it was installed with.
          PYTHON: ${{ steps.python.outputs.python-path }}
          SOURCE: %source
        run: |
          # From outside the change, so that it has no say in what checks it.
          %change_directory
          pipx install "$SOURCE" --python "$PYTHON"
"""

CHECK_WORKFLOW = (
    """\
%mark Make this job a required check, and
# have CODEOWNERS guard this file: a pull request runs its own copy of it.
name: contracts

on:
  pull_request:
    # A change of the base branch counts as `edited`.
    types: [opened, synchronize, reopened, edited]
  merge_group:

permissions:
  contents: read
  pull-requests: read

jobs:
  contracts:
    runs-on: ubuntu-latest
    env:
      BASE: %base
    steps:
      # It keeps its read-only credentials, to fetch a reviewed commit after a force push.
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
"""
    + INSTALL_STEPS
    + """\
      - name: Check the change
        env:
          GITHUB_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.pull_request.number }}
          QUEUE_REF: ${{ github.event.merge_group.head_ref }}
        run: |
          if [[ $QUEUE_REF =~ /pr-([0-9]+)-[0-9a-f]+$ ]]; then
            PULL_REQUEST=${BASH_REMATCH[1]}
          fi
          options=(--base "$BASE" ${PULL_REQUEST:+--pull-request "$PULL_REQUEST"})
          contracts check "${options[@]}" --format markdown >> "$GITHUB_STEP_SUMMARY" || true
          contracts check "${options[@]}" --format github
      - name: Verify the records
        run: |
          %verify_commands
"""
)

REVIEW_WORKFLOW = """\
%mark A review of a fork's pull request gets a
# read-only token, so this workflow only triggers the `rerun` job of contracts-record.yml.
name: contracts-review

on:
  pull_request_review:
    types: [submitted, dismissed]

permissions: {}

jobs:
  trigger-rerun:
    if: github.event.review.state != 'commented'
    runs-on: ubuntu-latest
    steps:
      - run: "true"
"""

RECORD_WORKFLOW = (
    """\
%mark These jobs can write. They run from the
# default branch, and never check out a pull request.
name: contracts-record

on:
  pull_request_target:
    types: [closed]
  workflow_run:
    workflows: [contracts-review]
    types: [completed]

permissions: {}

jobs:
  # A new run would leave the failed one beside it, so the required check itself runs again.
  rerun:
    if: github.event_name == 'workflow_run' && github.event.workflow_run.conclusion != 'skipped'
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      actions: write
    concurrency: contracts-rerun-${{ github.event.workflow_run.head_sha }}
    steps:
      - name: Run the check again
        env:
          GH_TOKEN: ${{ github.token }}
          HEAD_SHA: ${{ github.event.workflow_run.head_sha }}
        run: |
          actions="repos/$GITHUB_REPOSITORY/actions"
          # Only the newest run: an older one may be for another base branch.
          run_id=$(gh api --jq '.workflow_runs[0].id // empty' \\
            "$actions/workflows/contracts.yml/runs?event=pull_request&head_sha=$HEAD_SHA")
          [ -n "$run_id" ] || exit 0
          while status=$(gh api --jq .status "$actions/runs/$run_id"); do
            [ "$status" != completed ] || break
            sleep 10
          done
          gh api --method POST "$actions/runs/$run_id/rerun"

  record:
    if: >-
      github.event.pull_request.merged &&
      github.event.pull_request.base.ref == github.event.repository.default_branch
    runs-on: ubuntu-latest
    # Keep CONTRACTS_SIGNING_KEY in this environment, and limit it to the default branch.
    environment: contracts
    permissions:
      contents: write
      pull-requests: read
    env:
      BASE: HEAD
    steps:
      - uses: actions/checkout@v7
        with:
          ref: ${{ github.event.repository.default_branch }}
          fetch-depth: 0
"""
    + INSTALL_STEPS
    + """\
      - name: Record the reviews
        env:
          BRANCH: ${{ github.event.repository.default_branch }}
          GITHUB_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.pull_request.number }}
          SIGNING_KEY: ${{ secrets.CONTRACTS_SIGNING_KEY }}
        run: |
          git config user.name 'github-actions[bot]'
          git config user.email '41898282+github-actions[bot]@users.noreply.github.com'
          if [ -n "$SIGNING_KEY" ]; then
            (umask 077; printenv SIGNING_KEY > "$RUNNER_TEMP/contracts-key")
            git config contracts.signingkey "$RUNNER_TEMP/contracts-key"
          fi
          # Another merge may move the branch meanwhile.
          for _ in 1 2 3; do
            git fetch --quiet origin "refs/heads/$BRANCH"
            git reset --quiet --hard FETCH_HEAD
            start=$(git rev-parse HEAD)
            %record_commands
            [ "$(git rev-parse HEAD)" != "$start" ] || exit 0
            if git push origin "HEAD:refs/heads/$BRANCH"; then exit 0; fi
          done
          git push --force origin "HEAD:refs/heads/contracts-record/$PULL_REQUEST"
          echo "::warning::The push was refused. Open a pull request from the branch" \\
            "contracts-record/$PULL_REQUEST to land the records."
"""
)

WORKFLOWS = {
    ".github/workflows/contracts.yml": CHECK_WORKFLOW,
    ".github/workflows/contracts-review.yml": REVIEW_WORKFLOW,
    ".github/workflows/contracts-record.yml": RECORD_WORKFLOW,
}
