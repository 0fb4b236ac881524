//! The engine as a guest in a Rust program: cancellation, callbacks, fork, exit, clocks and resources.

mod blocked_loops;
mod callbacks;
mod cancelling;
mod exit;
mod fork;
mod logging;
mod reentry;
#[cfg(target_os = "linux")]
mod resources;
#[cfg(target_os = "linux")]
mod skew;
mod zones;
