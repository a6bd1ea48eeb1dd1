# Checks the results against the baseline, and keeps one comment on the pull request up to date.
name: gradeline

on:
  pull_request:
  merge_group:
  # Two pull requests can each pass, and leave the results stale once both are merged.
  push:
    branches: [main, master]

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

env:
  SUITE: .
  DVC_NO_ANALYTICS: "1"
  # With "false", the committed results are checked, and no key is needed. With "true", the evaluation runs here.
  EVALUATE: "false"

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
      - name: Fetch submodules
        # A private one needs a token. If the suite reads nothing of it, the check goes on without it.
        continue-on-error: true
        working-directory: .
        run: |
          git -c url.https://github.com/.insteadOf=git@github.com: submodule update --init --recursive
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - id: install
        run: pip install -r requirements.txt
      - id: pull
        name: Pull the data that DVC keeps
        # Give this step read access to your DVC remote. Forks get no secrets.
        env:
          AWS_ACCESS_KEY_ID: ${{ secrets.GRADELINE_AWS_ACCESS_KEY_ID }}
          AWS_SECRET_ACCESS_KEY: ${{ secrets.GRADELINE_AWS_SECRET_ACCESS_KEY }}
        run: git ls-files -z 'data/*.dvc' 'metrics/*.dvc' | xargs -0 -r dvc pull dvc.yaml
      # A fork's code must never run beside a key. Anyone who can open a pull request can read a cache.
      - id: restore
        if: >-
          env.EVALUATE == 'true' && !github.event.pull_request.head.repo.fork
          && hashFiles(format('{0}/data/cases.dvc', env.SUITE)) == ''
        uses: actions/cache/restore@v4
        with:
          path: ${{ runner.temp }}/calls
          key: ${{ github.workflow }}-calls-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: ${{ github.workflow }}-calls-
      - id: evaluate
        if: env.EVALUATE == 'true' && !github.event.pull_request.head.repo.fork
        env:
          ANTHROPIC_API_KEY: ${{ secrets.GRADELINE_ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.GRADELINE_OPENAI_API_KEY }}
          GRADELINE_MAX_USD: "5"
          GRADELINE_STORE: ${{ runner.temp }}/calls
        run: dvc repro compare
      - name: Keep what was paid for, also after a failure
        if: always() && steps.restore.outcome == 'success'
        uses: actions/cache/save@v4
        with:
          path: ${{ runner.temp }}/calls
          key: ${{ steps.restore.outputs.cache-primary-key }}
      - name: Verify
        env:
          BASE: ${{ env.EVALUATE == 'true' && 'baseline' || 'HEAD~1' }}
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
          if-no-files-found: ignore
    outputs:
      failed: >-
        ${{ steps.install.outcome == 'failure' && 'Installing requirements.txt'
        || steps.pull.outcome == 'failure' && 'Pulling the data from DVC'
        || steps.evaluate.outcome == 'failure' && 'Running the evaluation' || 'A step before the check' }}

  # The job that may write runs none of the pull request's code. A fork's result stands in the job summary.
  comment:
    needs: verify
    if: ${{ !cancelled() && github.event.pull_request.head.repo.full_name == github.repository }}
    runs-on: ubuntu-latest
    permissions:
      pull-requests: write
    steps:
      - uses: actions/download-artifact@v5
        continue-on-error: true
        with:
          name: comment
      - env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
          MARK: <!-- ${{ github.workflow }} -->
          FAILED: ${{ needs.verify.outputs.failed }}
        run: |
          log="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID"
          [ -f comment.md ] || printf '## gradeline: NOT CHECKED\n\n%s failed. See %s\n' "$FAILED" "$log" > comment.md
          { echo "$MARK"; cat comment.md; } > body.md
          issues="repos/$GITHUB_REPOSITORY/issues"
          ours='.[] | select(.user.login == "github-actions[bot]" and (.body | startswith(env.MARK))) | .id'
          id=$(gh api "$issues/$NUMBER/comments" --paginate --jq "$ours" | tail -n 1)
          if [ -n "$id" ]; then
            gh api --silent --method PATCH "$issues/comments/$id" --field body=@body.md
          else
            gh api --silent "$issues/$NUMBER/comments" --field body=@body.md
          fi
