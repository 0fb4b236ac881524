# Builds every package for every platform, and attaches them to a draft release of the tag.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  native:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { target: x86_64-unknown-linux-gnu, runner: ubuntu-24.04 }
          - { target: x86_64-unknown-linux-musl, runner: ubuntu-24.04 }
          - { target: aarch64-unknown-linux-gnu, runner: ubuntu-24.04-arm }
          - { target: aarch64-unknown-linux-musl, runner: ubuntu-24.04-arm }
          - { target: x86_64-apple-darwin, runner: macos-15 }
          - { target: aarch64-apple-darwin, runner: macos-15 }
          - { target: x86_64-pc-windows-msvc, runner: windows-2025 }
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: rustup target add "$TARGET"

      - if: runner.os == 'Linux'
        run: make DIST_TARGET="$TARGET" dist-c dist-cli dist-node dist-python dist-java-native

      - if: runner.os == 'macOS'
        run: |
          make DIST_TARGET="$TARGET" DIST_BUILD="cargo build --release --target $TARGET" \
            dist-c dist-cli dist-node dist-java-native

      - if: runner.os == 'Windows'
        run: |
          cargo build --release --target "$TARGET" -p onelock-c -p onelock-cli -p onelock-java -p onelock-node
          out=target/$TARGET/release
          node bindings-node/scripts/pack.js dist "$TARGET" "$out/onelock_node.dll"
          install -D -t build/java/dist-natives/windows-x86_64 "$out/onelock_java.dll"
          tar -czf "dist/onelock-cli-${GITHUB_REF_NAME#v}-$TARGET.tar.gz" LICENSE-* -C "$out" onelock.exe
          tar -czf "dist/onelock-c-${GITHUB_REF_NAME#v}-$TARGET.tar.gz" LICENSE-* include \
            -C "$out" onelock_c.dll onelock_c.dll.lib onelock_c.lib

      - if: runner.os != 'Linux'
        run: |
          pip install -r bindings-python/requirements-dist.txt
          maturin build --release --target "$TARGET" --out dist

      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          # The packages that list every platform are made once, by the next job.
          path: |
            dist
            build/java/dist-natives
            !dist/onelock-[0-9]*.tgz
            !dist/onelock-[0-9]*.tar.gz

  release:
    needs: native
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - run: |
          make dist-java-jar dist-spring dist-rust
          node bindings-node/scripts/pack.js dist
          pipx run maturin sdist --out dist
          gh release create "$GITHUB_REF_NAME" --draft --notes-file CHANGELOG.md dist/*
        env:
          GH_TOKEN: ${{ github.token }}
