//! The C interface. The doc comments of exported items become include/onelock.h, and cbindgen.toml states the
//! conventions that they share.
//!
//! Arguments have Rust types that are laid out as C's pointers are: `Option<&T>` borrows a handle, `Option<Box<T>>`
//! takes one back, and `Option<&mut MaybeUninit<T>>` is an output. So NULL cannot be overlooked.

mod acquire;
mod callback;
mod client;
mod client_options;
mod convert;
mod events;
mod inspect;
mod lease;
mod options;
mod schedule;
mod status;
