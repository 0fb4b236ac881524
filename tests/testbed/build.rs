//! Builds the library that makes a server look old. It works on Linux; elsewhere each new server costs a grace.

use std::env;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=aged.c");
    if env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux") {
        let library = format!("{}/aged.so", env::var("OUT_DIR").unwrap());
        let built =
            Command::new("cc").args(["-shared", "-fPIC", "-Wall", "-Werror", "aged.c", "-o", &library]).status();
        assert!(built.expect("the testbed needs a C compiler").success());
    }
}
