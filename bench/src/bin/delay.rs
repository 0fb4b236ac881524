//! A loopback proxy that lengthens every round trip: `bench-delay PORT MICROSECONDS`.
//!
//! Prints the port that it listens on, and ends when its standard input closes.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::time::{Duration, Instant};
use std::{env, error::Error, fs, sync::mpsc, thread};

fn main() -> Result<(), Box<dyn Error>> {
    let [_, port, micros] = &env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: bench-delay PORT MICROSECONDS".into());
    };
    let (port, delay) = (port.parse()?, Duration::from_micros(micros.parse()?));
    // Linux rounds sleeps up by 50 µs unless told not to. Threads inherit the setting.
    if let Err(error) = fs::write("/proc/self/timerslack_ns", "1") {
        eprintln!("bench-delay: sleeps will run a little long: {error}");
    }
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    println!("{}", listener.local_addr()?.port());
    thread::spawn(move || {
        for client in listener.incoming() {
            if let Err(error) = client.and_then(|client| relay(client, port, delay)) {
                eprintln!("bench-delay: {error}");
            }
        }
    });
    io::copy(&mut io::stdin(), &mut io::sink())?;
    Ok(())
}

/// Requests are stamped on arrival and wait in a queue, so that pipelined ones overlap as they do on a wire.
fn relay(client: TcpStream, port: u16, delay: Duration) -> io::Result<()> {
    let server = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let (mut from_client, mut to_server) = (client.try_clone()?, server.try_clone()?);
    let (queue, in_flight) = mpsc::channel();

    thread::spawn(move || pump(&mut from_client, |bytes| queue.send((Instant::now() + delay, bytes.to_vec())).is_ok()));
    thread::spawn(move || {
        for (due, bytes) in in_flight {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            if to_server.write_all(&bytes).is_err() {
                break;
            }
        }
        to_server.shutdown(Shutdown::Both)
    });
    thread::spawn(move || {
        pump(&mut &server, |bytes| (&client).write_all(bytes).is_ok());
        client.shutdown(Shutdown::Both)
    });
    Ok(())
}

/// Hands each chunk to `deliver` until the source ends or `deliver` fails.
fn pump(source: &mut impl Read, mut deliver: impl FnMut(&[u8]) -> bool) {
    let mut buffer = vec![0; 64 * 1024];
    while let Ok(length @ 1..) = source.read(&mut buffer) {
        if !deliver(&buffer[..length]) {
            break;
        }
    }
}
