# Checks the committed results, with no model key, and keeps one comment on the pull request up to date.
name: gradeline

on: pull_request

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

env:
  SUITE: .
  DVC_NO_ANALYTICS: "1"

jobs:
  verify:
    runs-on: ubuntu-latest
    defaults:
      run:
        working-directory: ${{ env.SUITE }}
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: pip install -r requirements.txt
      - name: Pull the data, if DVC keeps it
        # Give this step read access to your DVC remote. Forks get no secrets.
        run: if [ -f data/cases.dvc ]; then dvc pull; fi
      - name: Verify
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        run: |
          status=0
          gradeline verify > "$RUNNER_TEMP/comment.md" 2>&1 || status=$?
          { echo; gradeline diff "$BASE" --format md --limit 5 || true; } >> "$RUNNER_TEMP/comment.md"
          cat "$RUNNER_TEMP/comment.md" >> "$GITHUB_STEP_SUMMARY"
          exit "$status"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: comment
          path: ${{ runner.temp }}/comment.md

  # The job that may write runs none of the pull request's code. A fork's result stands in the job summary.
  comment:
    needs: verify
    if: ${{ !cancelled() && github.event.pull_request.head.repo.full_name == github.repository }}
    runs-on: ubuntu-latest
    permissions:
      pull-requests: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: comment
      - env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
          MARK: <!-- ${{ github.workflow }} -->
        run: |
          { echo "$MARK"; cat comment.md; } > body.md
          issues="repos/$GITHUB_REPOSITORY/issues"
          ours='.[] | select(.user.login == "github-actions[bot]" and (.body | startswith(env.MARK))) | .id'
          id=$(gh api "$issues/$NUMBER/comments" --paginate --jq "$ours" | tail -n 1)
          if [ -n "$id" ]; then
            gh api --silent --method PATCH "$issues/comments/$id" --field body=@body.md
          else
            gh api --silent "$issues/$NUMBER/comments" --field body=@body.md
          fi
