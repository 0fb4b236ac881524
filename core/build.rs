//! Finds, for each cluster slot, the smallest decimal hash tag that lands in it.

use std::{env, fs, path::Path};

const SLOTS: usize = 16384;

fn main() {
    let mut tags = [None; SLOTS];
    let mut missing = SLOTS;
    let mut tag = 0_u32;
    while missing > 0 {
        let slot = usize::from(crc16::State::<crc16::XMODEM>::calculate(tag.to_string().as_bytes())) % SLOTS;
        if tags[slot].is_none() {
            tags[slot] = Some(tag);
            missing -= 1;
        }
        tag += 1;
    }
    let table = format!("{:?}", tags.map(Option::unwrap));
    fs::write(Path::new(&env::var("OUT_DIR").unwrap()).join("tags.rs"), table).unwrap();
    println!("cargo::rerun-if-changed=build.rs");
}
