//! The `onelock` program.

fn main() {
    std::process::exit(onelock_cli::main(std::env::args_os().collect()));
}
