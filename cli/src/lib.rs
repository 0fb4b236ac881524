//! The `onelock` command.

use std::ffi::OsString;

/// Runs the command line `args`, whose first item is the program's name, and returns the exit status.
pub fn main(args: Vec<OsString>) -> i32 {
    eprintln!("onelock: no subcommand is built yet: {args:?}");
    2
}
