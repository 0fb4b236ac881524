# The checks that take too long for every change.
name: long

on:
  schedule:
    - cron: "17 2 * * 0"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  long:
    runs-on: ubuntu-24.04
    timeout-minutes: 350
    steps:
      # The tests build the last release from the history.
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
      - uses: ./.github/actions/set-up
        with:
          cache: long
      # The other versions of Redis and Valkey come from conda-forge.
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: make test-long
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: logs
          path: build/logs
