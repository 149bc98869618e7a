# Copy this to .github/workflows/. It needs the secret OPENAI_API_KEY, and the variable SWITCHPROOF_BINARY_URL, which says
# where your Linux build of `switchproof` can be downloaded.
name: Compare models

on:
  pull_request:
    paths: [examples/compare.toml, examples/tickets.csv]

permissions:
  contents: read
  pull-requests: write

# Cancelling a job would give up calls that are already paid for.
concurrency:
  group: compare-${{ github.event.pull_request.number }}
  cancel-in-progress: false

jobs:
  compare:
    # A pull request from a fork gets no secrets.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - name: Install Switchproof
        env:
          BINARY_URL: ${{ vars.SWITCHPROOF_BINARY_URL }}
        run: |
          curl --fail --location --output "$RUNNER_TEMP/switchproof" "$BINARY_URL"
          chmod +x "$RUNNER_TEMP/switchproof"

      - name: Compare
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: |
          "$RUNNER_TEMP/switchproof" compare examples/compare.toml --yes --markdown summary.md

      - name: Post the summary
        if: ${{ !cancelled() && hashFiles('summary.md') != '' }}
        env:
          GH_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.pull_request.number }}
        run: |
          cat summary.md >> "$GITHUB_STEP_SUMMARY"
          gh pr comment "$PULL_REQUEST" --body-file summary.md --edit-last --create-if-none
