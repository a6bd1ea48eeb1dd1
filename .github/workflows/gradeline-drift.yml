# Samples the target and the judge afresh each night, and fails if they have moved from the baseline.
# It spends nothing on a hosted model until you add one of the secrets below.
name: gradeline-drift

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

env:
  SUITE: .
  DVC_NO_ANALYTICS: "1"

jobs:
  drift:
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
        continue-on-error: true
        working-directory: .
        run: |
          git -c url.https://github.com/.insteadOf=git@github.com: submodule update --init --recursive
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: pip install -r requirements.txt
      - name: Pull the data that DVC keeps
        env:
          AWS_ACCESS_KEY_ID: ${{ secrets.GRADELINE_AWS_ACCESS_KEY_ID }}
          AWS_SECRET_ACCESS_KEY: ${{ secrets.GRADELINE_AWS_SECRET_ACCESS_KEY }}
        run: git ls-files -z 'data/*.dvc' 'metrics/*.dvc' | xargs -0 -r dvc pull dvc.yaml
      - name: Check for drift
        env:
          ANTHROPIC_API_KEY: ${{ secrets.GRADELINE_ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.GRADELINE_OPENAI_API_KEY }}
          GRADELINE_MAX_USD: "5"
          GRADELINE_ACCOUNT: drift # so that both commands come under the one cap
        run: |
          # Where results are not committed, there is no run to start from.
          gradeline verify > /dev/null 2>&1 || dvc repro compare
          status=0
          gradeline drift > "$RUNNER_TEMP/drift.md" 2>&1 || status=$?
          tee -a "$GITHUB_STEP_SUMMARY" < "$RUNNER_TEMP/drift.md"
          exit "$status"
