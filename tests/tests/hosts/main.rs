//! The engine as a guest in a Rust program: cancellation, callbacks, fork, exit, clocks and resources.

mod callbacks;
mod cancelling;
mod process;
#[cfg(target_os = "linux")]
mod resources;
#[cfg(target_os = "linux")]
mod skew;
