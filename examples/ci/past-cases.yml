# Copy this to .github/workflows/. On each pull request, your product answers its past bad cases afresh, and the
# frozen judge reads the answers. It expects these in your repository:
#
#   evals/past-cases.jsonl   from `jurat evaluation past-cases`, or the Regression set page
#   evals/answer.py          yours: reads those lines, and writes each back whole, with an `answer`
#   evals/manifest.json      from `jurat freeze`
#   evals/policy.yaml        the release policy
#   evals/baseline.json      optional: the report.json of a run that you accepted, or the evaluation's JSON
#
# and the variables JURAT_GIT_URL, JURAT_MANIFEST_HASH and JUDGE_BASE_URL, and the secret JUDGE_API_KEY.
name: Past bad cases

on: pull_request

permissions:
  contents: read

concurrency:
  group: past-cases-${{ github.ref }}
  cancel-in-progress: true

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"

      - name: Install Jurat
        env:
          JURAT_GIT_URL: ${{ vars.JURAT_GIT_URL }} # Ending in @ and a commit, so that it cannot change.
        run: pipx install --python python "git+$JURAT_GIT_URL"

      - name: Answer the past bad cases
        run: python evals/answer.py < evals/past-cases.jsonl > answers.jsonl

      - name: Judge the answers
        env:
          # Kept outside the repository, so that a swapped manifest is noticed.
          MANIFEST_HASH: ${{ vars.JURAT_MANIFEST_HASH }}
          JUDGE_BASE_URL: ${{ vars.JUDGE_BASE_URL }}
          JUDGE_API_KEY: ${{ secrets.JUDGE_API_KEY }}
        run: |
          baseline=()
          if [[ -f evals/baseline.json ]]; then baseline=(--baseline evals/baseline.json); fi
          mkdir -p gate
          jurat gate --manifest evals/manifest.json --expect-hash "$MANIFEST_HASH" \
            --cases answers.jsonl --policy evals/policy.yaml "${baseline[@]}" \
            --base-url "$JUDGE_BASE_URL" --key-env JUDGE_API_KEY \
            --json gate/report.json --html gate/report.html --junit gate/junit.xml \
            --markdown "$GITHUB_STEP_SUMMARY"

      - name: Keep the reports
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: gate
          path: gate/
