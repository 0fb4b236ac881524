//! Gives the shared library the name under which it is installed.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    match std::env::var("CARGO_CFG_TARGET_OS").as_deref() {
        Ok("windows") => {}
        Ok("macos") => println!("cargo::rustc-link-arg-cdylib=-Wl,-install_name,@rpath/libonelock.dylib"),
        // The engine's thread and its exit handler outlive any `dlclose`, so the code has to stay mapped.
        _ => println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libonelock.so,-z,nodelete"),
    }
}
