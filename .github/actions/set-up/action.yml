name: set-up
description: Installs the toolchains, and restores what this job compiled and downloaded the last time.

inputs:
  cache:
    description: The name of the job's cache.
    required: true

runs:
  using: composite
  steps:
    - uses: actions/setup-java@v5
      with:
        distribution: temurin
        java-version: |
          25
          17
    # The oldest and the newest supported interpreter, and last the one that the tools run on.
    - uses: actions/setup-python@v6
      with:
        python-version: |
          3.10
          3.14
          3.12
    - uses: actions/setup-node@v5
      with:
        node-version: 20
    - uses: Swatinem/rust-cache@v2
      with:
        shared-key: ${{ inputs.cache }}
    - uses: actions/cache@v4
      with:
        path: |
          ~/.cache/pip
          ~/.cache/zig
          ~/.m2/repository
          ~/.npm
        key: ${{ inputs.cache }}-downloads-${{ hashFiles('**/pom.xml', '**/package-lock.json', '**/requirements*.txt') }}
        restore-keys: ${{ inputs.cache }}-downloads-
