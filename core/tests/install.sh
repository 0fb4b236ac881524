#!/usr/bin/env bash
# Takes a lock from a new project, through the packaged crate and through a git dependency.
set -euo pipefail
crate=$1
ONELOCK=$(cd "$(dirname "$0")/../.." && pwd)
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

take_a_lock() {
    cargo new --quiet --vcs none "$folder/$1"
    cd "$folder/$1"
    shift
    "$@"
    # With the checkout's versions, the dependencies that other installs have compiled serve here too.
    cp "$ONELOCK/Cargo.lock" .
    sed -n '/^\[profile.release\]/,$p' "$ONELOCK/Cargo.toml" >>Cargo.toml
    cat >src/main.rs <<'RUST'
fn main() -> onelock::Result<()> {
    let locks = onelock::blocking::Client::new(&std::env::var("ONELOCK_URL").unwrap())?;
    let lease = locks.acquire("installed", &onelock::LockOptions::new())?;
    assert!(locks.is_held("installed", lease.token())?);
    lease.release()
}
RUST
    "$ONELOCK_TESTBED" single --run cargo run --quiet --release
    echo "took a lock after: $*"
}

tar -xzf "$crate" -C "$folder"
take_a_lock from-crate cargo add onelock --path "$folder/$(basename "$crate" .crate)"
take_a_lock from-git source "$ONELOCK/core/tests/from-git.sh"
