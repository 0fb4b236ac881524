//! The floor: SET NX and a release script, encoded once and written to a bare socket.

use std::env;
use std::net::TcpStream;

use crate::Result;

/// A request, and the only reply that counts as success.
pub type Exchange = (Vec<u8>, &'static [u8]);

/// The acquire and the release of `name`.
pub fn exchanges(name: &str) -> Result<[Exchange; 2]> {
    let (script, token) = (env::var("FLOOR_SCRIPT")?, env::var("FLOOR_TOKEN")?);
    Ok([
        (encode(&["SET", name, &token, "NX", "PX", "30000"]), b"+OK\r\n"),
        (encode(&["EVALSHA", &script, "1", name, &token]), b":1\r\n"),
    ])
}

/// Connects to `redis://host:port`.
pub fn connect(url: &str) -> Result<TcpStream> {
    let socket = TcpStream::connect(url.trim_start_matches("redis://"))?;
    socket.set_nodelay(true)?;
    Ok(socket)
}

/// Fails unless Redis gave the expected reply.
pub fn expect(expected: &[u8], reply: &[u8]) -> Result<()> {
    if reply == expected { Ok(()) } else { Err(format!("Redis answered {:?}", String::from_utf8_lossy(reply)).into()) }
}

fn encode(words: &[&str]) -> Vec<u8> {
    let body: String = words.iter().map(|word| format!("${}\r\n{word}\r\n", word.len())).collect();
    format!("*{}\r\n{body}", words.len()).into_bytes()
}
