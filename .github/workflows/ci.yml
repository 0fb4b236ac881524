# The checks of .ci/run, in a job for each language.
name: ci

on: [push, pull_request]

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    name: ${{ matrix.name }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - { name: rust, goals: lint-rust test-rust test-deployments test-forgetting install-test-rust }
          - { name: cli, goals: test-cli install-test-cli }
          - { name: c, goals: lint-c test-c install-test-c }
          - { name: python, goals: lint-python test-python install-test-python }
          - { name: node, goals: lint-node test-node install-test-node }
          - { name: java, goals: lint-java test-java install-test-java }
          - { name: spring, goals: lint-spring test-spring install-test-spring }
          - { name: all-languages, goals: lint-bench lint-tools audit demo test-languages test-faults test-docs }
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      # The tests build the last release from the history.
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
      - uses: ./.github/actions/set-up
        with:
          cache: ${{ matrix.name }}
      - run: make --keep-going ${{ matrix.goals }}
