//! `run` under an interactive shell, on a pseudo-terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::FromRawFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::mpsc::{self, Receiver};
use std::{ptr, thread};

use onelock_testbed::{PATIENCE, Server};

use crate::support::{PROGRAM, holder};

struct Terminal {
    shell: Child,
    keyboard: File,
    screen: Receiver<String>,
    unread: String,
}

impl Terminal {
    fn open(server: &Server) -> Self {
        let (mut master, mut slave) = (0, 0);
        // SAFETY: `openpty` gives two new descriptors. They are cloned to make them close-on-exec.
        let [keyboard, device] = unsafe {
            assert_eq!(libc::openpty(&mut master, &mut slave, ptr::null_mut(), ptr::null_mut(), ptr::null_mut()), 0);
            [master, slave].map(|fd| File::from_raw_fd(fd).try_clone().unwrap())
        };
        let mut command = Command::new("bash");
        command.args(["--norc", "--noediting", "-i"]).env("ONELOCK_URL", server.url()).env("onelock", &*PROGRAM);
        command
            .env("HISTFILE", "")
            .stdin(device.try_clone().unwrap())
            .stdout(device.try_clone().unwrap())
            .stderr(device);
        // SAFETY: only system calls, which make the terminal the shell's own and undo what a test runner may ignore.
        unsafe {
            command.pre_exec(|| {
                libc::setsid();
                libc::ioctl(0, libc::TIOCSCTTY as _, 0);
                for signal in [libc::SIGINT, libc::SIGTSTP, libc::SIGTTIN, libc::SIGTTOU] {
                    libc::signal(signal, libc::SIG_DFL);
                }
                Ok(())
            });
        }
        let ((show, screen), mut output) = (mpsc::channel(), keyboard.try_clone().unwrap());
        thread::spawn(move || {
            let mut bytes = [0; 1024];
            while let Ok(count @ 1..) = output.read(&mut bytes) {
                let _ = show.send(String::from_utf8_lossy(&bytes[..count]).into_owned());
            }
        });
        Self { shell: command.spawn().unwrap(), keyboard, screen, unread: String::new() }
    }

    /// Types `keys`, and waits until `text` is shown.
    #[track_caller]
    fn expect(&mut self, keys: &str, text: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        while !self.unread.contains(text) {
            let Ok(more) = self.screen.recv_timeout(PATIENCE) else { panic!("no {text:?} in {:?}", self.unread) };
            self.unread += &more;
        }
        self.unread.drain(..self.unread.find(text).unwrap() + text.len());
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.shell.kill();
        let _ = self.shell.wait();
    }
}

/// The quotes keep what it prints apart from the echo of what was typed.
const ASK: &str = r#"$onelock run job -- sh -c 'echo re"ad"y; read x; echo "got $x"'"#;

#[test]
fn the_command_reads_the_terminal_and_then_gives_it_back() {
    let server = Server::start();
    let mut terminal = Terminal::open(&server);
    terminal.expect(&format!("ask() {{ {ASK}; }}; (ask; read y; echo \"then $y\")\n"), "ready");
    terminal.expect("one\n", "got one");
    terminal.expect("two\n", "then two");
}

#[test]
fn in_a_pipeline_whoever_reads_the_terminal_gets_it() {
    let server = Server::start();
    let mut terminal = Terminal::open(&server);
    terminal.expect(&format!("{ASK} | cat\n"), "ready");
    terminal.expect("one\n", "got one");
    let pager = r#"(read line; echo pa"g"er; read x </dev/tty; echo "pager got $x")"#;
    terminal.expect(&format!("$onelock run job -- yes | {pager}\n"), "pager\r");
    terminal.expect("two\n", "pager got two");
}

#[test]
fn ctrl_c_ends_the_command_and_frees_the_lock() {
    let server = Server::start();
    let mut terminal = Terminal::open(&server);
    terminal.expect(&format!("{ASK}; echo status $?\n"), "ready");
    terminal.expect("\x03", "status 130");
    assert!(!server.query::<bool>(&["EXISTS", "job"]));
}

#[test]
fn ctrl_z_and_fg_work() {
    let server = Server::start();
    let mut terminal = Terminal::open(&server);
    terminal.expect(&format!("{ASK}\n"), "ready");
    terminal.expect("\x1a", "Stopped");
    terminal.expect("fg; echo status $?\n", "read x");
    terminal.expect("one\n", "got one");
    terminal.expect("", "status 0");
}

#[test]
fn a_wait_shows_who_holds_the_lock() {
    let server = Server::start();
    let (first, _) = holder(&server.url(), &[]);
    let mut terminal = Terminal::open(&server);
    terminal.expect("$onelock run --wait 1m job -- echo ran\n", "waiting for \"job\", held by ");
    terminal.expect("", &format!("(pid {})", first.child.id()));
    writeln!(first.child.stdin.as_ref().unwrap()).unwrap();
    terminal.expect("", "\r\x1b[Kran");
}
