//! What is sent to Redis and what its replies mean. It does no I/O and reads no clock.

pub(crate) mod keys;
pub(crate) mod scripts;
