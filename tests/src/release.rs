//! Programs that run on the last release's engine. `tests/release` builds them.

use std::path::PathBuf;

/// The path of `peer` or `worker-rust`.
///
/// # Panics
/// If they have not been built.
pub fn program(name: &str) -> PathBuf {
    let usual = || concat!(env!("CARGO_MANIFEST_DIR"), "/../build/release-0.1.0/bin").into();
    let path = std::env::var_os("ONELOCK_RELEASE_BIN").map_or_else(usual, PathBuf::from).join(name);
    assert!(path.exists(), "{} is missing; `make release-programs` builds it", path.display());
    path
}
